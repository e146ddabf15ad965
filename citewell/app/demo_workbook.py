"""The sample company's forecast workbook, whose logic is written down nowhere else."""

import io
from datetime import date, datetime
from pathlib import Path
from typing import Any

import xlsxwriter

_SAVED_ON = datetime(2025, 11, 4)
_PRICE_RISE, _VOLUME_GROWTH, _CONTINGENCY = 0.03, 0.06, 0.02
_FACTOR = round((1 + _PRICE_RISE) * (1 + _VOLUME_GROWTH) * (1 - _CONTINGENCY), 4)
# From November, when the financial year begins: the base, and what planned launches add to it.
_MONTHS = (
    (1_176_000, 0), (1_482_000, 40_000), (1_158_000, 0), (1_071_000, 0), (1_189_000, 0), (1_146_000, 12_000),
    (1_172_000, 12_000), (1_104_000, 25_000), (1_121_000, 25_000), (1_133_000, 25_000), (1_168_000, 12_000),
    (1_274_000, 12_000),
)  # fmt: skip
_FIRST_ROW = 4


def write_workbook(folder: Path) -> None:
    """Always the same bytes, so that running the demo again finds the file unchanged."""
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved, {"in_memory": True}) as book:
        book.set_properties({"title": "FY26 forecast workbook", "company": "Larkspout", "created": _SAVED_ON})
        _add_assumptions(book)
        _add_forecast(book)
    path = folder / "finance" / "revenue-forecast.xlsx"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(saved.getvalue())


def _add_assumptions(book: Any) -> None:
    sheet = book.add_worksheet("Assumptions")
    sheet.set_column("A:B", 22)
    sheet.write("A1", "Planning assumptions", book.add_format({"bold": True}))
    sheet.write_column("A3", ["Base year starts", "Price rise", "Volume growth", "Contingency", "Adjustment factor"])
    sheet.write_datetime("B3", date(2024, 11, 1), book.add_format({"num_format": "d mmm yyyy"}))
    sheet.write_column("B4", [_PRICE_RISE, _VOLUME_GROWTH, _CONTINGENCY], book.add_format({"num_format": "0%"}))
    sheet.write_formula("B7", "=ROUND((1+B4)*(1+B5)*(1-B6),4)", book.add_format({"num_format": "0.0000"}), _FACTOR)
    sheet.write_comment("B6", "Held back in case the Brazilian harvest is poor.")
    book.define_name("BaseYearStart", "=Assumptions!$B$3")
    book.define_name("AdjustmentFactor", "=Assumptions!$B$7")


def _add_forecast(book: Any) -> None:
    sheet = book.add_worksheet("Forecast")
    bold, month, pounds = map(book.add_format, ({"bold": True}, {"num_format": "mmm yyyy"}, {"num_format": "£#,##0"}))
    sheet.set_column("A:D", 14)
    sheet.write("A1", "Plan by month", bold)
    sheet.write_row("A3", ["Month", "Base", "Launches", "Forecast"], bold)
    total = 0
    for at, (base, launches) in enumerate(_MONTHS):
        row, forecast = _FIRST_ROW + at, round(base * _FACTOR + launches)
        years, months = divmod(10 + at, 12)
        sheet.write_datetime(f"A{row}", date(2025 + years, months + 1, 1), month)
        sheet.write_row(f"B{row}", [base, launches], pounds)
        sheet.write_formula(f"D{row}", f"=ROUND(B{row}*AdjustmentFactor+C{row},0)", pounds, forecast)
        total += forecast
    beyond = _FIRST_ROW + len(_MONTHS)
    sheet.write(f"A{beyond}", "Full year", bold)
    sheet.write_formula(f"D{beyond}", f"=SUM(D{_FIRST_ROW}:D{beyond - 1})", pounds, total)
