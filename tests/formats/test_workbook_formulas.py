import io
import re
import struct
from datetime import date

import openpyxl
import pytest
import xlwt
from openpyxl.formula.translate import Translator

from citewell.ingest.formats.sheets.formula_text import Pattern, as_shown
from citewell.ingest.formats.sheets.formula_tokens import Targets, spelled
from citewell.ingest.formats.sheets.workbook import convert
from citewell.ingest.formats.values import Original, UnreadableError
from tests.support.office_files import compound_file
from tests.support.workbook_files import built_workbook, with_parts, workbook, write_rows

SHEET = "xl/worksheets/sheet1.xml"


def read(data):
    (document,) = convert(Original("book.xlsx", data))
    return document


def statements(document):
    return [
        line[2:] for chunk in document.chunks if chunk.heading.endswith("Formulas") for line in chunk.text.split("\n")
    ]


def orders(count):
    rows = [[f"O{row}", row, (f"=B{row}*Factor", row * 2)] for row in range(2, count + 2)]
    return [["Order", "Units", "Adjusted total"], *rows]


def test_a_formula_has_its_cell_label_and_saved_value():
    rows = [["Inputs"], [], ["Price", 100], ["With tax", ("=B3*1.07", 107)], ["Share", ("=B3/0", "#DIV/0!")]]
    assert statements(read(workbook({"Q1 plan": rows}))) == [
        "'Q1 plan'!B4 (With tax) is calculated as =B3*1.07; saved value: 107",
        "'Q1 plan'!B5 (Share) is calculated as =B3/0; saved value: #DIV/0!",
    ]


def test_a_formula_that_was_never_calculated_is_not_zero():
    rows = [["Price", 100], ["With tax", "=B1*1.07"]]
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.title = "S"
    for row in rows:
        book.active.append(row)
    book.save(saved)
    for document in (read(saved.getvalue()), read(workbook({"S": rows}))):
        assert "- With tax: (no saved value) (B2)" in document.text
        assert statements(document) == ["S!B2 (With tax) is calculated as =B1*1.07; no saved value"]


def test_a_result_of_zero_that_excel_saved_is_zero():
    data = workbook({"S": [["Refunds", ("=1-1", 0)]]})
    calculated = with_parts(data, {"xl/workbook.xml": lambda xml: xml.replace(' fullCalcOnLoad="1"', "")})
    assert statements(read(calculated)) == ["S!B1 (Refunds) is calculated as =1-1; saved value: 0"]


def test_a_filled_formula_is_one_statement_and_the_text_keeps_each():
    document = read(workbook({"Orders": orders(499)}))
    assert statements(document) == [
        "Orders!C2:C500 (Adjusted total) is calculated as =B2*Factor, filled down; saved values: 4 in C2, 1000 in C500"
    ]
    assert all(f"C{row}: =B{row}*Factor (saved value: {row * 2})" in document.text for row in range(2, 501))


def test_cells_that_break_the_pattern_stay_visible():
    rows = orders(30)
    rows[10][2], rows[20][2], rows[30][2] = 55, ("=B21*1.5", 31.5), 9
    assert [line.partition(";")[0] for line in statements(read(workbook({"S": rows})))] == [
        "S!C2:C30 (Adjusted total), except C11 and C21, is calculated as =B2*Factor, filled down",
        "S!C11 (O11, Adjusted total) holds the typed value 55, not a formula like =B10*Factor in C10",
        "S!C21 (O21, Adjusted total) is calculated as =B21*1.5, which breaks the pattern of C2:C30",
        "S!C31 (O31, Adjusted total) holds the typed value 9, not a formula like =B30*Factor in C30",
    ]


def test_a_short_run_folds_around_its_exception():
    rows = orders(5)
    rows[3][2] = ("=B4*3", 12)
    assert statements(read(workbook({"S": rows}))) == [
        "S!C2:C6 (Adjusted total), except C4, is calculated as =B2*Factor, filled down; "
        "saved values: 4 (O2), 6 (O3), 10 (O5), 12 (O6)",
        "S!C4 (O4, Adjusted total) is calculated as =B4*3, which breaks the pattern of C2:C6; saved value: 12",
    ]


def test_a_run_across_folds_around_its_exception():
    taxes = [(f"={column}1*{3 if column == 'C' else 2}", 1) for column in "BCDE"]
    found = statements(read(workbook({"S": [["Sales", 1, 2, 3, 4], ["Tax", *taxes]]})))
    assert found[0].startswith("S!B2:E2 (Tax), except C2, is calculated as =B1*2, filled across") and len(found) == 2


def test_formulas_that_alternate_or_lie_under_two_headers_are_not_one_run():
    alternating, stacked = orders(5), orders(7)
    alternating[2][2], alternating[4][2] = ("=B3*3", 9), ("=B5*3", 15)
    stacked[4] = ["Order", "Boxes", "Weight"]
    assert len(statements(read(workbook({"S": alternating})))) == 5
    assert [line.partition(" is")[0] for line in statements(read(workbook({"S": stacked})))] == [
        "S!C2:C4 (Adjusted total)",
        "S!C6:C8 (Weight)",
    ]


def test_a_formula_filled_across_goes_by_its_row():
    rows = [
        ["Line", "Jan", "Feb", "Mar"],
        ["Sales", 10, 20, 30],
        ["Tax", *((f"={c}2*$F$1", n) for n, c in enumerate("BCD", 1))],
    ]
    assert statements(read(workbook({"S": rows}))) == [
        "S!B3:D3 (Tax) is calculated as =B2*$F$1, filled across; saved values: 1 (Jan), 2 (Feb), 3 (Mar)"
    ]


def test_a_shared_formula_reads_as_if_each_cell_had_its_own():
    def share(xml):
        xml = xml.replace("<f>B2*Factor", '<f t="shared" si="0" ref="C2:C9">B2*Factor')
        return re.sub("<f>.*?</f>", '<f t="shared" si="0"/>', xml)

    data = workbook({"S": orders(8)})
    assert read(with_parts(data, {SHEET: share})).text == read(data).text


def test_arrays_spills_and_data_tables_cover_their_results():
    def fill(book):
        sheet = book.add_worksheet("S")
        sheet.write_array_formula("A1:A2", "{=F1:F2*2}", None, 4)
        sheet.write_dynamic_array_formula("A4:A5", "=UNIQUE(F1:F9)", None, 2)
        sheet.write_formula("A7", "=WHATIF", None, 9)

    table = '<f t="dataTable" ref="A7:B8" dt2D="1" dtr="1" r1="F1" r2="F2"/>'
    assert statements(
        read(with_parts(built_workbook(fill), {SHEET: lambda xml: xml.replace("<f>WHATIF</f>", table)}))
    ) == [
        "S!A1:A2 is calculated as {=F1:F2*2}; saved value: 4 in A1",
        "S!A4:A5 is calculated as =UNIQUE(F1:F9); saved value: 2 in A4",
        "S!A7:B8 is calculated as {=TABLE(F1,F2)}; saved value: 9 in A7",
    ]


def test_a_formula_of_several_lines_is_exact_in_the_text_and_one_line_in_a_chunk():
    formula = '=IF(C1,\n    "Late. Call them",\n    "")'
    document = read(built_workbook(lambda book: write_rows(book.add_worksheet("S"), [["Flag", (formula, "Late")]])))
    assert formula in document.text
    assert statements(document) == ['S!B1 (Flag) is calculated as `=IF(C1, "Late. Call them", "")`; saved value: Late']


@pytest.mark.parametrize(
    "formula",
    [
        "=SUM($A2:B$3,C:D,4:$5)*LOG10(E6)",
        "=IF(A1=\"A1\",'Q1 B2'!A1,Sales[Q1]&Tax_A1)",
        "=Sheet1!A1+1E5+Rate.A1+ATAN2(A1,2)",
    ],
)
def test_filling_moves_references_as_openpyxl_does(formula):
    assert Pattern.of(formula, (2, 2)).at((5, 4)) == Translator(formula, "B2").translate_formula("D5")


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ('_xlfn._xlws.FILTER(_xlfn.ANCHORARRAY(A1),B1="_xlfn.[1]")', 'FILTER(A1#,B1="_xlfn.[1]")'),
        ("_xlfn.LET(_xlpm.x,2,_xlpm.x)", "LET(x,2,x)"),
        ("T[[#This Row],[Units]]*T[[#This Row],[Unit price]]", "T[@Units]*T[@[Unit price]]"),
        ("[1]Rates!A1+T[1]", "[fx.xlsx]Rates!A1+T[1]"),
    ],
)
def test_stored_spellings_become_those_of_the_formula_bar(stored, shown):
    assert as_shown(stored, ["fx.xlsx"]) == shown


def old_workbook(*formulas):
    book = xlwt.Workbook()
    sheet = book.add_sheet("S")
    book.add_sheet("Old rates").visibility = 1
    for row, formula in enumerate(formulas):
        sheet.write(row, 0, xlwt.Formula(formula))
    return book


def saved(book):
    return compound_file({"Workbook": book.get_biff_data()})


def test_an_old_workbook_has_the_same_tables():
    book = old_workbook()
    sheet = book.get_sheet(0)
    sheet.write_merge(0, 0, 1, 2, "Q1")
    for row, cells in enumerate([["Day", "Plan", "Actual", "Active"], [None, None, 0, False]], 1):
        for column, cell in enumerate(cells):
            if cell is not None:
                sheet.write(row, column, cell)
    sheet.write(2, 0, date(2026, 3, 9), xlwt.easyxf(num_format_str="d-mmm-yy"))
    sheet.write(2, 1, 0.125, xlwt.easyxf(num_format_str="0%"))
    document = read(saved(book))
    assert "| Day | Q1 Plan | Q1 Actual | Active |" in document.text
    assert "| 2026-03-09 | 12.5% | 0 | FALSE | 3 |" in document.text
    assert "# Old rates (hidden sheet)" in document.text


def test_an_old_workbook_marks_struck_cells():
    book = old_workbook()
    book.get_sheet(0).write(0, 0, "Withdrawn", xlwt.easyxf("font: struck_out on"))
    assert "~~Withdrawn~~" in read(saved(book)).text


def test_an_old_workbook_marks_struck_and_raised_parts_of_a_cell():
    book = old_workbook()
    plain, void, high = map(xlwt.easyfont, ("", "struck_out on", "escapement superscript"))
    book.get_sheet(0).write_rich_text(0, 0, ["Pay in ", ("90", void), (" 45", plain), ("1", high)])
    assert "Pay in ~~90~~ 45^1" in read(saved(book)).text


def test_an_old_workbook_has_its_formulas_spelled_exactly():
    formulas = [
        "B1-(C1-$D$1)/(2*E$1)",
        "-B1^2+5%+1.25",
        'IF(B1<>"say ""hi""",SUM(B1:B9),ROUND(PI(),2))&"é"',
        "AND(B1,TRUE,'Old rates'!B2,SUM('Old rates'!$A1:C3))",
        "VLOOKUP(B1,C1:D9,2,)",
    ]
    document = read(saved(old_workbook(*formulas)))
    assert [re.search("as =(.*);", line)[1] for line in statements(document)] == formulas
    assert document.notices == ()


def test_an_old_shared_formula_is_relative_to_its_cell():
    up_one_left_two = struct.pack("<BHH", 0x4C, 0xFFFF, 0xC0FE)
    tokens = up_one_left_two + struct.pack("<BI", 0x43, 1) + b"\x05"
    assert spelled(tokens, len(tokens), Targets(["Factor"], {}, {}), (9, 5), is_relative=True) == "C8*Factor"


def test_an_old_name_that_xlrd_cannot_evaluate_is_read():
    tokens = struct.pack("<B4H", 0x2D, 0, 1, 0xC000, 0xC000)
    name = struct.pack("<HxBH8x", 0, 4, len(tokens)) + b"\0Here" + tokens
    stream = old_workbook().get_biff_data()
    # In place of a record of the same size, so that the sheets stay where they are said to be.
    author = stream.index(struct.pack("<HH", 0x5C, 112))
    stream = stream[:author] + struct.pack("<HH", 0x18, 112) + name.ljust(112, b"\0") + stream[author + 116 :]
    assert "The name Here refers to =A1:A2" in read(compound_file({"Workbook": stream})).text


def test_an_old_formula_that_is_not_understood_is_named_rather_than_guessed():
    stream = old_workbook("B1+4660").get_biff_data().replace(b"\x1e\x34\x12", b"\x18\x34\x12")
    document = read(compound_file({"Workbook": stream}))
    assert statements(document) == []
    assert document.notices[0].startswith("only the saved value is read of 1 formula, first at A1 on sheet S")


def test_an_old_workbook_that_is_encrypted_or_cut_says_so():
    stream = old_workbook("1+1").get_biff_data()
    password = struct.pack("<HH", 0x2F, 6) + bytes(6)
    with pytest.raises(UnreadableError, match="encrypted"):
        read(compound_file({"Workbook": stream[:20] + password + stream[20:]}))
    with pytest.raises(UnreadableError, match="cut short"):
        read(compound_file({"Workbook": stream[:-200]}))
