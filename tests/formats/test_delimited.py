import csv
import io
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.ingest.formats import limits
from citewell.ingest.formats.sheets import delimited
from citewell.ingest.formats.values import Original, UnreadableError

STOCK = [["sku", "name", "price", "active"], ["A1", "Café, dark", "3,50", "FALSE"], ["B2", "Assam", "0", "TRUE"]]
STOCK_TABLE = (
    "| sku | name | price | active |\n| --- | --- | --- | --- |\n"
    "| A1 | Café, dark | 3,50 | FALSE |\n| B2 | Assam | 0 | TRUE |"
)


def read(content, name="stock.csv"):
    (document,) = delimited.convert(Original(name, content if isinstance(content, bytes) else content.encode()))
    return document


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def rows_of(document):
    return [line[2:-2].split(" | ") for line in document.text.split("\n") if line[:2] == "| " and "| ---" not in line]


def test_a_semicolon_file_with_a_mark_has_two_columns_and_a_clean_header():
    assert rows_of(read("\ufeffsku;price\nA1;3,50\n")) == [["sku", "price"], ["A1", "3,50"]]


def test_zero_and_false_are_kept():
    (chunk,) = read("shop,refunds,active\nLeeds,0,FALSE\n").chunks
    assert "| Leeds | 0 | FALSE |" in chunk.text
    assert (chunk.locator, chunk.fragment) == ("line 2", "#L2")


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\n"), ("cp1252", "\r\n"), ("utf-16", "\r")])
def test_every_way_of_saving_gives_the_same_table(separator, encoding, line_end):
    assert read(written(STOCK, delimiter=separator, lineterminator=line_end).encode(encoding)).text == STOCK_TABLE


@pytest.mark.parametrize(
    "content",
    [
        "sep=^\n" + written(STOCK, delimiter="^"),
        written([[], STOCK[0], [], STOCK[1], ["", "", "", ""], [], STOCK[2], []]),
        written([["", *row[:2], "", *row[2:], ""] for row in STOCK]),
        'sku, name, price, active\nA1, "Café, dark", "3,50", FALSE\nB2, Assam, 0, TRUE',
    ],
    ids=["stated separator", "empty rows", "empty columns", "spaces"],
)
def test_untidy_files_give_the_same_table(content):
    assert read(content).text == STOCK_TABLE


def test_titles_and_footers_are_prose_with_their_own_lines():
    rows = [["Stock, by product"], ["Exported", "2026-03-01"], [], *STOCK, [], ["Prices exclude VAT.", "", "", ""]]
    chunks = read(written(rows, delimiter=";")).chunks
    assert [(chunk.locator, chunk.text) for chunk in chunks] == [
        ("lines 1-2", "Stock, by product\n\nExported; 2026-03-01"),
        ("lines 5-6", STOCK_TABLE),
        ("line 8", "Prices exclude VAT."),
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b,c\n1,2\n3,4,5,6\nx\n", [["a", "b", "c", "Column 4"], ["1", "2", "", ""], ["3", "4", "5", "6"], ["x", "", "", ""]]),
        ("a,b\nx,1,2,3\ny,2\n", [["a", "b", "Column 3", "Column 4"], ["x", "1", "2", "3"], ["y", "2", "", ""]]),
        ("a,b,c\nx,y\nz,w,v,u\nq,1\n", [["a", "b", "c", "Column 4"], ["x", "y", "", ""], ["z", "w", "v", "u"], ["q", "1", "", ""]]),
        ("1;3,50\n2;4,10\n", [["Column 1", "Column 2"], ["1", "3,50"], ["2", "4,10"]]),
        ("Term,Meaning\nChurn,Lost customers\n", [["Term", "Meaning"], ["Churn", "Lost customers"]]),
        ("shop,manager\nLeeds,Ada\n", [["shop", "manager"], ["Leeds", "Ada"]]),
        ("Team,Member\nData,Ada\nData,Bo\n", [["Team", "Member"], ["Data", "Ada"], ["Data", "Bo"]]),
        ("shop,2024,2025\nLeeds,5,6\n", [["shop", "2024", "2025"], ["Leeds", "5", "6"]]),
        ("Sales,,Costs,\nnet,gross,fixed,other\n1,2,3,4\n", [["Sales net", "Sales gross", "Costs fixed", "Costs other"], ["1", "2", "3", "4"]]),
        ("price\n3,50\n4,10\n", [["price"], ["3,50"], ["4,10"]]),
        ("owner\nOkafor, Ada\nLind, Bo\n", [["owner"], ["Okafor, Ada"], ["Lind, Bo"]]),
        ("12\n13\n", [["Column 1"], ["12"], ["13"]]),
        ("sku,price\n", [["sku", "price"]]),
        ("id,tags\n1,a;b\n2,c;d\n", [["id", "tags"], ["1", "a;b"], ["2", "c;d"]]),
        ('item\tsize\n"Blue" mug\t5"\n', [["item", "size"], ['"Blue" mug', '5"']]),
        ("day,sold\nMon,4\nTue,5\n\nshop,staff,open\nLeeds,3,TRUE\n", [["day", "sold"], ["Mon", "4"], ["Tue", "5"], ["shop", "staff", "open"], ["Leeds", "3", "TRUE"]]),
        ("day,sold\nMon,4\n\nTue,n/a\nWed,5\n", [["day", "sold"], ["Mon", "4"], ["Tue", "n/a"], ["Wed", "5"]]),
        ("\n \n", []),
    ],
)  # fmt: skip
def test_shapes_of_table(content, expected):
    document = read(content)
    assert (rows_of(document), document.notices) == (expected, ())


@pytest.mark.parametrize(
    "pairs",
    [
        [["Dataset", "Harbour"], ["Steward", "Ada Okafor"], ["Reviewer", "Bo Lind"]],
        [["Dataset", "Harbour"], ["Budget", "$500"], ["Staff", "12"]],
        [["host", "warehouse"], ["port", "5432"]],
        [["Assam", "3,50"], ["Sencha", "4,10"]],
    ],
)
def test_labels_and_values_have_no_header(pairs):
    (chunk,) = read(written(pairs, delimiter=";")).chunks
    assert chunk.text.split("\n") == [f"- {label}: {value}" for label, value in pairs]
    assert chunk.locator == f"lines 1-{len(pairs)}"


def test_a_later_header_and_group_rows_are_followed():
    rows = rows_of(read("Line,Jan,Feb\nNorth,,\nRent,1,2\nSouth,,\nRent,3,4\nLine,Mar,Apr\nFuel,5,6\n"))
    assert rows[-3:] == [["South > Rent", "3", "4"], ["Line", "Mar", "Apr"], ["Fuel", "5", "6"]]


@pytest.mark.parametrize(("separator", "other"), list(permutations(",;\t|", 2)))
@pytest.mark.parametrize("lines", [4, 400])
def test_separators_within_a_quoted_cell_do_not_count(separator, other, lines):
    note = 'Counts, as "seen":\n' + f"{other}x{other}y{other}\n" * lines
    document = read(written([["id", "note"], ["1", note], ["2", "fine"]], delimiter=separator))
    assert (rows_of(document)[0], rows_of(document)[-1], document.notices) == (["id", "note"], ["2", "fine"], ())


@pytest.mark.parametrize("later", ["plain", '"quoted, later"'])
def test_an_unclosed_quote_is_named_and_later_rows_stay_rows(later):
    document = read(f'id,note,n\n1,"never closed,7\n2,{later},8\n')
    assert rows_of(document)[1:] == [["1", '"never closed', "7"], ["2", later.strip('"'), "8"]]
    assert document.notices == ("a quote on line 2 is never closed, so it was read as part of its cell",)


def test_a_file_full_of_unclosed_quotes_is_refused():
    with pytest.raises(UnreadableError, match="quote on line 2 is never closed"):
        read("a,b\n" + 'x","y\n' * 500)


def test_a_table_that_padding_would_blow_up_is_refused():
    with pytest.raises(UnreadableError, match="characters of text"):
        read("a," * 9000 + "\n" + "x,1,2\n" * 2000)


def test_too_many_cells_and_binary_data_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "CELLS", limits.Limit(11, "filled cells"))
    with pytest.raises(UnreadableError, match="limit of 11 filled cells"):
        read(written(STOCK))
    with pytest.raises(UnreadableError, match="binary data"):
        read(bytes(500))


def test_a_jira_export_is_one_document_an_issue():
    rows = [
        ["Open issues"],
        ["Summary", "Issue key", "Description"],
        ["Late load", "DQ-1", "One.\n\nTwo."],
        ["Nulls", "DQ-2", ""],
    ]
    first, second = delimited.convert(Original("Jira.csv", written(rows, delimiter=";").encode()))
    assert (first.key, second.key) == ("DQ-1", "DQ-2")
    assert "One.\n\nTwo." in first.text


@settings(max_examples=40)
@given(
    st.lists(
        st.lists(st.sampled_from(["", "0", "3,5", 'a "b"', "x\ny;z", "tea " * 40]), min_size=3, max_size=3), max_size=25
    ),
    st.sampled_from(",;\t|"),
)
def test_every_record_is_in_the_chunk_that_cites_its_lines(records, separator):
    rows = [["id", "a", "b", "c"], *([f"key{at}k", *cells] for at, cells in enumerate(records))]
    chunks = read(written(rows, delimiter=separator)).chunks
    for at, row in enumerate(rows[1:], 1):
        (chunk,) = (chunk for chunk in chunks if row[0] in chunk.text)
        numbers = [int(number) for number in chunk.fragment.removeprefix("#L").split("-L")]
        assert numbers[0] <= written(rows[:at]).count("\n") + 1 <= written(rows[: at + 1]).count("\n") <= numbers[-1]
        assert all(" ".join(cell.split()) in chunk.text for cell in row)
