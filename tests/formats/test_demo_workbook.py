from pathlib import Path

import openpyxl
import pytest

import citewell
from citewell.app.demo_workbook import write_workbook
from citewell.ingest.formats.sheets import vba, workbook
from citewell.ingest.formats.values import Original


@pytest.fixture
def path(tmp_path):
    write_workbook(tmp_path)
    return tmp_path / "finance" / "revenue-forecast.xlsx"


def test_it_is_the_same_file_each_time(path, tmp_path):
    write_workbook(tmp_path / "again")
    assert (tmp_path / "again" / "finance" / path.name).read_bytes() == path.read_bytes()


def test_saved_values_follow_from_the_inputs(path):
    book = openpyxl.load_workbook(path, data_only=True)
    price, volume, contingency, factor = (cell.value for (cell,) in book["Assumptions"]["B4:B7"])
    assert factor == round((1 + price) * (1 + volume) * (1 - contingency), 4)
    *months, total = book["Forecast"].iter_rows(min_row=4, values_only=True)
    assert [row[3] for row in months] == [round(base * factor + launches) for _, base, launches, _ in months]
    assert total[3] == sum(row[3] for row in months)


def test_one_line_says_where_the_factor_is_calculated_and_one_where_it_is_used(path):
    (document,) = workbook.convert(Original(path.name, path.read_bytes()))
    lines = {line: chunk.locator for chunk in document.chunks for line in chunk.text.split("\n")}
    calculated = "- Assumptions!B7 (Adjustment factor, named AdjustmentFactor) is calculated as =ROUND((1+B4)*(1+B5)*(1-B6),4); saved value: 1.0700"
    assert lines[calculated] == "Assumptions!B7"
    used = "- Forecast!D4:D15 (Forecast) is calculated as =ROUND(B4*AdjustmentFactor+C4,0), filled down;"
    assert any(line.startswith(used) for line in lines)
    assert (document.updated, document.notices) == ("2025-11-04", ())


def test_its_macro_reads_the_warehouse_and_applies_the_factor():
    path = Path(citewell.__file__).parent / "sample" / "company" / "finance" / "RefreshForecast.bas"
    (document,) = vba.convert(Original(path.name, path.read_bytes()))
    code = {chunk.heading: chunk.text for chunk in document.chunks}
    assert "fct_daily_revenue" in code["RefreshForecast > LoadBaseYear"]
    assert "AdjustmentFactor" in code["RefreshForecast > FreezeForBoardPack"]
