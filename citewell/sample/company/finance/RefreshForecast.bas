Attribute VB_Name = "RefreshForecast"
Option Explicit

Private Const DATA_SOURCE As String = "DSN=Larkspout"

' Refills the base column of the Forecast sheet with the same months of the base year.
Public Sub LoadBaseYear()
    Dim warehouse As Object, sql As String, firstDay As Date
    firstDay = Range("BaseYearStart").Value

    sql = "select sum(net_revenue) as base "
    sql = sql & "from marts.fct_daily_revenue "
    sql = sql & "where report_date >= '" & Format(firstDay, "yyyy-mm-dd") & "' " & _
                "group by date_trunc('month', report_date) " & _
                "order by min(report_date) limit 12"

    Set warehouse = CreateObject("ADODB.Connection")
    warehouse.Open DATA_SOURCE
    Worksheets("Forecast").Range("B4").CopyFromRecordset warehouse.Execute(sql)
    warehouse.Close
End Sub

' Applies the factor once and pastes plain values, so that the board pack's copy stays as it was sent.
Public Sub FreezeForBoardPack()
    Dim factor As Double, r As Long
    factor = Range("AdjustmentFactor").Value

    With Worksheets("Forecast")
        .Range("F3").Value = "Board pack"
        For r = 4 To 15
            .Cells(r, "F").Value = Round(.Cells(r, "B").Value * factor + .Cells(r, "C").Value, 0)
        Next r
    End With
End Sub
