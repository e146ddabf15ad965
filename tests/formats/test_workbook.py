import base64
import io
import re
import struct
import zipfile
from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from citewell.ingest.formats import limits
from citewell.ingest.formats.sheets.sheet import area_at
from citewell.ingest.formats.sheets.workbook import convert
from citewell.ingest.formats.values import Original, UnreadableError
from tests.support.workbook_files import built_workbook, with_parts, workbook, write_rows

SHEET, LINKS = "xl/worksheets/sheet1.xml", "xl/_rels/workbook.xml.rels"
RATES = [["Region", "Rate", "Cap"], ["North", 5, 10], ["South", 6, 12]]


def read(data, name="book.xlsx", **options):
    (document,) = convert(Original(name, data, **options))
    return document


def tables(document):
    """Each table chunk's locator and lines, less its rule."""
    return {
        chunk.locator: [line for line in chunk.text.split("\n") if not line.startswith("| ---")]
        for chunk in document.chunks
        if chunk.text.startswith("|")
    }


def linked(kind, target):
    link = f'<Relationship Id="{kind}" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}" Target="{target}"/>'
    return lambda xml: xml.replace("</Relationships>", f"{link}</Relationships>")


def test_zero_and_false_are_kept_and_each_row_has_its_number():
    document = read(workbook({"Q1 plan": [[], ["shop", "refunds", "active"], ["Leeds", 0, False]]}))
    assert tables(document) == {
        "'Q1 plan'!A2:C3": ["| shop | refunds | active | Sheet row |", "| Leeds | 0 | FALSE | 3 |"]
    }


@pytest.mark.parametrize(
    ("value", "number_format", "expected"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (100.1 - 100, "General", "0.1"),
        (0.0755, "0%", "7.55%"),
        (0.07, "0.0%", "7.0%"),
        (-1234.5, "[$£-809]#,##0.00;[Red](#,##0.00)", "-£1,234.50"),
        (1234.567, '#,##0.0 "kg"', "1,234.567 kg"),
        (1_500_000, '0.0,,"m"', "1500000"),
        (-0.05, "+0.0%;-0.0%", "-5.0%"),
        (0.05, "+0.0%;-0.0%", "+5.0%"),
        (0, "▲0%;▼0%;0%", "0%"),
        (-5, '$0" gain";$0" loss"', "-$5"),
        (0, '$0;($0);"-"', "$0"),
        (420, "00000", "00420"),
        (0.00001234, "0.00E+00", "0.00001234"),
        (1234567890123456, "General", "1234567890123456"),
        (date(2026, 3, 9), "m/d/yy", "2026-03-09"),
        (datetime(2026, 3, 9, 14, 30), "d mmm", "2026-03-09 14:30"),
        (0.25, "h:mm", "06:00"),
        (1.5, "[h]:mm", "36:00:00"),
        (1e9, "yyyy-mm-dd", "1000000000"),
        ("net_x0041_rev", "@", "net_x0041_rev"),
    ],
)
def test_values_read_as_shown_with_nothing_rounded_away(value, number_format, expected):
    def fill(book):
        write_rows(book.add_worksheet(), [["Value"]]).write("B1", value, book.add_format({"num_format": number_format}))

    assert f"- Value: {expected} (B1)" in read(built_workbook(fill)).text


def test_dates_may_count_from_1904():
    data = workbook({"S": [["Start", date(2022, 1, 1)]]})
    in_1904 = with_parts(data, {"xl/workbook.xml": lambda xml: xml.replace("<workbookPr", '<workbookPr date1904="1"')})
    assert "2026-01-02" in read(in_1904).text


def test_every_sheet_is_named_and_hidden_ones_are_marked():
    def fill(book):
        write_rows(book.add_worksheet("Rates"), RATES)
        book.add_worksheet("Blank")
        write_rows(book.add_worksheet("Old"), [["Kept for audit"]]).hide()
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=Rates!$B$2:$B$3"})
        chart.set_title({"name": "Rate by region"})
        book.add_chartsheet("Trend").set_chart(chart)

    document = read(built_workbook(fill))
    assert re.findall("^# (.*)", document.text, re.M) == ["Rates", "Blank", "Old (hidden sheet)", "Trend (chart sheet)"]
    assert "Kept for audit" in document.text and "Chart: Rate by region" in document.text
    assert document.notices == ()


@pytest.mark.parametrize("is_merged", [True, False])
def test_both_levels_of_a_header_name_a_column(is_merged):
    def fill(book):
        rows = [["Region", "Q1", None, "Q2"], [None, "Plan", "Actual", "Plan", "Actual"], ["North", 1, 2, 3, 4]]
        sheet = write_rows(book.add_worksheet("S"), rows)
        for area, text in {"A1:A2": "Region", "B1:C1": "Q1", "D1:E1": "Q2"}.items() if is_merged else ():
            sheet.merge_range(area, text)

    header = "| Region | Q1 Plan | Q1 Actual | Q2 Plan | Q2 Actual | Sheet row |"
    assert tables(read(built_workbook(fill))) == {"S!A1:E3": [header, "| North | 1 | 2 | 3 | 4 | 3 |"]}


@pytest.mark.parametrize(("area", "labels"), [("B1:C1", [["Region"], ["North"]]), ("A1:B1", [[], []])])
def test_a_lone_merged_cell_over_figures_is_a_level_of_the_header(area, labels):
    def fill(book):
        write_rows(book.add_worksheet(), [[], [*labels[0], "Plan", "Actual"], [*labels[1], 1, 2]]).merge_range(
            area, "Q1"
        )

    assert "| Q1 Plan | Q1 Actual |" in read(built_workbook(fill)).text


def test_a_merged_title_heads_the_table_and_a_label_merged_down_is_in_each_row():
    def fill(book):
        sheet = write_rows(
            book.add_worksheet("S"), [[], ["Region", "Shop", "Staff"], [None, "Leeds", 3], [None, "York", 4]]
        )
        sheet.merge_range("A1:C1", "Staffing")
        sheet.merge_range("A3:A4", "North")

    (chunk,) = read(built_workbook(fill)).chunks
    assert chunk.heading == "S > Staffing"
    assert chunk.text.startswith("| Region | Shop | Staff |") and "| North | York | 4 | 4 |" in chunk.text


def test_tables_side_by_side_and_stacked_keep_their_own_headers_and_titles():
    rows = [
        ["Rates 2025"],
        [*RATES[0], None, "Product", "Price"],
        [*RATES[1], None, "Assam", 4.5],
        [*RATES[2], None, "Sencha", 6],
        [],
        ["Rates 2026"],
        RATES[0],
        ["North", 7, 14],
        [],
        ["Prepared by", "Ada"],
        ["Tolerance", 3],
    ]
    chunks = read(workbook({"S": rows})).chunks
    assert [(chunk.locator, chunk.heading, chunk.text.split("\n")[-1]) for chunk in chunks] == [
        ("S!A2:C4", "S > Rates 2025", "| South | 6 | 12 | 4 |"),
        ("S!E2:F4", "S > Other cells", "| Sencha | 6 | 4 |"),
        ("S!A7:C8", "S > Rates 2026", "| North | 7 | 14 | 8 |"),
        ("S!A10:B11", "S > Other cells", "- Tolerance: 3 (B11)"),
    ]
    assert chunks[-1].text.startswith("- Prepared by: Ada (B10)")


def test_empty_rows_and_columns_within_a_table_do_not_split_it():
    rows = [["Region", None, "Rate", "Cap"], [], ["North", None, 5, 10], [], [], ["South", None, 6, 12]]
    assert tables(read(workbook({"S": rows}))) == {
        "S!A1:D6": ["| Region | Rate | Cap | Sheet row |", "| North | 5 | 10 | 3 |", "| South | 6 | 12 | 6 |"]
    }


@pytest.mark.parametrize(
    ("rows", "header"),
    [
        ([["Shop", 2025, 2026], ["Leeds", 5, 6]], "| Shop | 2025 | 2026 |"),
        ([[None, date(2026, 1, 1), date(2026, 2, 1)], ["Leeds", 5, 6]], "| Column A | 2026-01-01 | 2026-02-01 |"),
        ([[1, 2], [3, 4]], "| Column A | Column B |"),
        ([["Amount"], [1], [2]], "| Amount |"),
        ([["Owner", "Ada"], ["Start", date(2026, 1, 1)], ["Cap", 5]], "- Owner: Ada (B1)"),
    ],
)
def test_only_a_row_that_names_columns_is_a_header(rows, header):
    assert read(workbook({"S": rows})).chunks[0].text.startswith(header)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["Tea", "Jan", "Feb"], ["Tea", "Mar", "Apr"]),
        (["Tea", "Jan", "Feb"], ["Coffee", "Q1", "Q2"]),
        (["Tea", "Price", "Stock"], ["Shop", "Staff", "Tills"]),
        (["Tea", 2023, 2024], ["Coffee", 2025, 2026]),
        (["Tea", date(2026, 1, 1), date(2026, 2, 1)], ["Coffee", date(2026, 3, 1), date(2026, 4, 1)]),
    ],
)
@pytest.mark.parametrize("title", [[], [["Later figures"]]])
def test_a_header_further_down_starts_a_new_table(first, second, title):
    rows = [first, ["Assam", 1, 2], ["Sencha", 3, 4], *title, second, ["Java", 5, 6]]
    earlier, later = read(workbook({"S": rows})).chunks
    assert (earlier.locator, later.locator) == ("S!A1:C3", f"S!A{len(rows) - 1}:C{len(rows)}")
    assert later.text.startswith(f"| {' | '.join(map(str, second))} |")
    assert later.heading.endswith("Later figures") == bool(title)


def test_a_header_further_down_may_have_two_levels():
    def table(*quarters):
        return [["Shop", quarters[0], None, quarters[1]], [None, *["Plan", "Actual"] * 2], ["Leeds", 1, 2, 3, 4]]

    found = tables(read(workbook({"S": [*table("Q1", "Q2"), *table("Q3", "Q4")]})))
    assert found["S!A4:E6"][0] == "| Shop | Q3 Plan | Q3 Actual | Q4 Plan | Q4 Actual | Sheet row |"


@pytest.mark.parametrize("cells", [["TBD", "TBD"], ["Pending", "Sold out"], ["n/a", "-"], ["Ask", 4], [2024, 2025]])
def test_a_record_with_remarks_for_figures_is_not_a_header(cells):
    assert list(tables(read(workbook({"S": [*RATES, ["East", *cells], ["West", 7, 8]]})))) == ["S!A1:C5"]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("North: Pay Rent South: Pay Rent Total", "North > Pay, North > Rent, South > Pay, South > Rent, Total"),
        ("North: Pay Total South: Pay Total Total", "North > Pay, North > Total, South > Pay, South > Total, Total"),
        ("UK: York: Pay Hull: Pay US: Reno: Pay", "UK > York > Pay, UK > Hull > Pay, US > Reno > Pay"),
        ("North: Fuel: Pay: Rent South: Pay Fuel", "North > Rent, South > Pay, South > Fuel"),
        ("Pay Fuel: Rent", "Pay, Rent"),
        ("Fuel: Pay Rent", "Pay, Rent"),
    ],
)
def test_rows_carry_their_group_but_an_empty_record_is_none(labels, expected):
    """A colon stands for a row with no figures."""
    rows = [[label[:-1]] if label.endswith(":") else [label, 5, 6] for label in labels.split()]
    text = read(workbook({"S": [[None, 2025, 2026], *rows]})).text
    assert ", ".join(re.findall(r"^\| (.*) \| 5 \| 6 ", text, re.M)) == expected


def test_a_bold_group_reaches_formulas_and_ends_at_an_empty_row():
    def fill(book):
        rows = [*RATES, [], ["Leeds", 1, ("=B5*2", 2)], [], ["Elsewhere", 3, 4]]
        write_rows(book.add_worksheet("S"), rows).write("A4", "Trials", book.add_format({"bold": True}))

    text = read(built_workbook(fill)).text
    assert "| Trials > Leeds |" in text and "S!C5 (Trials > Leeds, Cap)" in text and "| Elsewhere |" in text


def test_labels_and_values_carry_their_group():
    text = read(workbook({"S": [["North"], ["Rent", 5], ["Pay", 6], ["South"], ["Rent", 7]]})).text
    assert "- North > Rent: 5 (B2)" in text and "- South > Rent: 7 (B5)" in text


def test_struck_cells_and_words_are_marked():
    def fill(book):
        sheet, struck = write_rows(book.add_worksheet("S"), RATES), book.add_format({"font_strikeout": True})
        sheet.write_row("A2", ["North", 5], struck)
        sheet.write_rich_string("A3", struck, "South ", "West")

    text = read(built_workbook(fill)).text
    assert "| ~~North~~ | ~~5~~ | 10 |" in text and "| ~~South~~ West | 6 |" in text


def test_what_lies_beside_and_over_the_cells_is_read():
    picture = io.BytesIO()
    Image.new("RGB", (4, 4)).save(picture, "PNG")

    def fill(book):
        sheet = write_rows(book.add_worksheet("Rates"), [["Agreed rates"], *RATES])
        sheet.add_table("A2:C4", {"name": "Agreed", "columns": [{"header": name} for name in RATES[0]]})
        sheet.write_url("A4", "https://wiki.example/south", string="South")
        sheet.write_comment("B3", "Signed off\nin May.")
        sheet.insert_textbox("E2", "Do not sort.")
        sheet.insert_image("E9", "map.png", {"image_data": picture, "description": "Map of regions"})
        sheet.print_area("A1:C4")
        book.define_name("NorthRate", "=Rates!$B$3")
        book.define_name("Rates!Caps", "=Rates!$C$3:$C$4")

    document = read(built_workbook(fill), wants_pictures=True)
    assert document.chunks[0].heading == "Rates > Agreed rates - Table Agreed"
    assert {line for chunk in document.chunks for line in chunk.text.split("\n")} >= {
        "| [South](https://wiki.example/south) | 6 | 12 | 4 |",
        "- Comment on Rates!B3 (North, Rate, named NorthRate): Signed off in May.",
        "- Text box at Rates!E2: Do not sort.",
        "- Picture: Map of regions",
        "- The name NorthRate refers to =Rates!$B$3, which holds 5",
        "- The name Caps (on Rates only) refers to =Rates!$C$3:$C$4",
    }
    assert "Print_Area" in document.text
    assert [picture.place.locator for picture in document.pictures] == ["Rates!E9"]


def test_a_thread_of_comments_replaces_its_copy_for_older_programs():
    data = built_workbook(
        lambda book: write_rows(book.add_worksheet("S"), RATES).write_comment("B2", "[Threaded copy]")
    )
    parts = {
        "xl/worksheets/_rels/sheet1.xml.rels": linked("threadedComment", "../thread.xml"),
        LINKS: linked("person", "people.xml"),
        "xl/thread.xml": '<all><threadedComment ref="B2" personId="7"><text>Too low?</text></threadedComment></all>',
        "xl/people.xml": '<personList><person id="7" displayName="Ada"/></personList>',
    }
    assert read(with_parts(data, parts)).chunks[-1].text == "- Comment on S!B2 (North, Rate): Ada: Too low?"


def test_queries_are_read_without_their_connection_strings():
    section = io.BytesIO()
    with zipfile.ZipFile(section, "w") as archive:
        archive.writestr(
            "Formulas/Section1.m",
            'section Section1;\r\nshared #"Paid orders" = let\r\n  Link = "Server=db;Pwd=hunter2",\r\n'
            '  Rows = Odbc.Query("made-\r\nup", "select id from paid", [#"x-api-key"="hunter2"])\r\nin Rows;\r\n'
            'shared DbPassword = "hunter2" meta [IsParameterQuery=true];\r\nshared #"Bearer bonds" = "listed";',
        )
    mashup = base64.b64encode(struct.pack("<II", 0, len(section.getvalue())) + section.getvalue()).decode()
    parts = {
        LINKS: lambda xml: linked("customXml", "../item.xml")(linked("connections", "connections.xml")(xml)),
        "xl/connections.xml": '<connections><connection name="Sales"><dbPr connection="DSN=made-up;PWD=hunter2" command="select day_x000d__x000a_from openrowset(\'SQLNCLI\', \'Server=db;PWD=hunter2\', sales)"/></connection></connections>',
        "item.xml": f'<?xml version="1.0" encoding="utf-16"?><DataMashup>{mashup}</DataMashup>'.encode("utf-16"),
    }
    document = read(with_parts(workbook({"S": RATES}), parts))
    sql, power_query, parameter, other = document.chunks[1:]
    assert sql.locator == "connection Sales, lines 1-2"
    assert sql.text == "select day\nfrom openrowset('SQLNCLI', 'Server=db;PWD=(left out)', sales)"
    assert parameter.text.startswith('"(left out)" meta')
    assert (other.locator, other.text) == ("query Bearer bonds, line 1", '"listed"')
    assert power_query.locator == "query Paid orders, lines 1-5" and "select id from paid" in power_query.text
    assert "hunter2" not in document.text and "made-" not in document.text


@pytest.mark.parametrize("stated", ["A1", "A1:XFD1048576"])
def test_stated_sizes_do_not_matter(stated):
    def stretch(xml):
        styled = "".join(f'<row r="{row}" s="0" customFormat="1"><c r="A{row}" s="0"/></row>' for row in range(4, 3000))
        stray = '<row r="1048576"><c r="XFD1048576" t="inlineStr"><is><t>stray note</t></is></c></row>'
        merged = '<mergeCells><mergeCell ref="E5:XFC1048575"/></mergeCells>'
        return xml.replace("A1:C3", stated).replace("</sheetData>", f"{styled}{stray}</sheetData>{merged}")

    chunks = read(with_parts(workbook({"S": RATES}), {SHEET: stretch})).chunks
    assert [chunk.locator for chunk in chunks] == ["S!A1:C3", "S!XFD1048576"]


def test_other_forms_of_the_package_read_alike():
    data = workbook({"S": RATES})
    main, strict = (
        "http://schemas.openxmlformats.org/spreadsheetml/2006/main",
        "http://purl.oclc.org/ooxml/spreadsheetml/main",
    )
    forms = [
        {"[Content_Types].xml": lambda xml: xml.replace("openxmlformats-officedocument.spreadsheetml.sheet.main", "ms-excel.addin.macroEnabled.main")},
        dict.fromkeys((SHEET, "xl/workbook.xml", "xl/sharedStrings.xml"), lambda xml: xml.replace(main, strict)),
        {SHEET: lambda xml: re.sub(r' r="\w+"', "", xml)},
    ]  # fmt: skip
    assert {read(with_parts(data, form), "misnamed.xls").text for form in forms} == {read(data).text}


def test_a_cut_sheet_and_too_many_cells_are_refused(monkeypatch):
    data = workbook({"S": RATES})
    with pytest.raises(UnreadableError, match="cut short"):
        read(with_parts(data, {SHEET: lambda xml: xml[:-150]}))
    monkeypatch.setattr(limits, "CELLS", limits.Limit(8, "filled cells"))
    with pytest.raises(UnreadableError, match="limit of 8 filled cells"):
        read(data)


@settings(max_examples=80)
@given(
    st.dictionaries(st.tuples(st.integers(1, 14), st.integers(1, 7)), st.sampled_from("wwnnfl"), max_size=60),
    st.sampled_from(["A1:B1", "B2:C3", "A3:A6", "H1:I1"]),
)
def test_every_cell_is_in_a_chunk_whose_locator_covers_it(kinds, merged):
    marks = {position: str(700_000 + at) for at, position in enumerate(kinds)}

    def fill(book):
        sheet = book.add_worksheet("S")
        sheet.merge_range(merged, None)
        for (row, column), mark in marks.items():
            value = {"w": f"w{mark}", "l": f"{'long ' * 60}{mark}", "n": int(mark), "f": "=$Z$1"}[kinds[row, column]]
            sheet.write(row - 1, column - 1, value, None, *([int(mark)] if value == "=$Z$1" else []))

    document = read(built_workbook(fill))
    for (row, column), mark in marks.items():
        areas = [area_at(chunk.locator[2:]) for chunk in document.chunks if mark in chunk.text]
        is_title = any(mark in chunk.heading for chunk in document.chunks)
        assert mark in document.text
        assert is_title or any(area.top <= row <= area.bottom and area.left <= column <= area.right for area in areas)


def test_a_raised_digit_is_no_part_of_a_figure_and_each_struck_sentence_is_marked():
    def fill(book):
        sheet = book.add_worksheet()
        sheet.write_rich_string("A1", "Sales were 4,500", book.add_format({"font_script": 1}), "1")
        sheet.write("A3", "Pay in 90 days. Add 2%. Ask Bo.", book.add_format({"font_strikeout": True}))

    text = read(built_workbook(fill)).text
    assert "4,500^1" in text and "~~Pay in 90 days.~~ ~~Add 2%.~~ ~~Ask Bo.~~" in text
