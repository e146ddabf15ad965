from itertools import pairwise

import pypdfium2 as pdfium
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import BalancedColumns, PageBreak, Paragraph

from citewell.ingest.formats.pdf.hyphens import Joiner
from citewell.ingest.formats.pdf.pdf import convert
from citewell.ingest.formats.values import Original
from tests.support.pdf_files import BODY, HEIGHT, WIDTH, drawn, flowed, table, wrapped, write


def read(data):
    (converted,) = convert(Original("report.pdf", data))
    return converted


def blocks(data):
    return read(data).text.split("\n\n")


def located(converted, words):
    return [chunk.locator for chunk in converted.chunks if words in chunk.text]


def story(name, sentences=3):
    return " ".join(
        f"The {name} job loads part {number} of the orders and then checks every refund against the ledger."
        for number in range(sentences)
    )


def rows_of(header, *rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("is_drawn_across", [False, True])
def test_columns_are_read_down_with_titles_between(count, is_drawn_across):
    width = 480 / count
    sections = {"Morning": 700, "Evening": 480}

    def page(canvas):
        for title, top in sections.items():
            write(canvas, [f"{title} loads across all of the warehouses in the group"], 66, top, size=18)
            lines = [
                (row, column, line)
                for column in range(count)
                for row, line in enumerate(wrapped(story(f"{title}{column}"), width - 18))
            ]
            lines = sorted(lines) if is_drawn_across else lines
            for row, column, line in lines:
                write(canvas, [line], 66 + column * width, top - 30 - 12 * row)

    expected = [
        block
        for title in sections
        for block in (
            f"# {title} loads across all of the warehouses in the group",
            *(story(f"{title}{column}") for column in range(count)),
        )
    ]
    assert blocks(drawn(page)) == expected


def test_a_short_title_parts_two_sets_of_columns():
    def page(canvas):
        for title, top in (("One", 700), ("Two", 560)):
            write(canvas, [title], 72, top, size=16)
            write(canvas, wrapped(story(f"{title}a"), 210), 72, top - 22)
            write(canvas, wrapped(story(f"{title}b"), 210), 320, top - 22)

    assert blocks(drawn(page)) == ["# One", story("Onea"), story("Oneb"), "# Two", story("Twoa"), story("Twob")]


@pytest.mark.parametrize("is_ruled", [True, False])
def test_justified_columns_beneath_a_table_are_one_paragraph(is_ruled):
    rows = [["Region", "Total"], ["North", "12"], ["South", "0"], ["West", "7"]]
    text = " ".join(
        f"Reconciliation number {n} compares internationalisation settings with the ledger." for n in range(9)
    )
    columns = BalancedColumns([Paragraph(text, ParagraphStyle("justified", BODY, alignment=4))], innerPadding=24)
    assert blocks(flowed(table(rows, is_ruled, colWidths=[240, 100]), columns)) == [rows_of(*rows), text]


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize("is_turned_back", [False, True])
def test_a_turned_page_reads_like_an_upright_one(degrees, is_turned_back):
    def page(canvas):
        canvas.translate(WIDTH / 2, WIDTH / 2)
        canvas.rotate(degrees)
        write(canvas, wrapped(story("left"), 200), -230, 200)
        write(canvas, wrapped(story("right"), 200), 10, 200)
        grid = table([["Job", "Count"], ["load", "12"]])
        grid.wrapOn(canvas, WIDTH, HEIGHT)
        grid.drawOn(canvas, -230, 0)
        canvas.setPageRotation(degrees * is_turned_back)

    expected = [story("left"), story("right"), rows_of(["Job", "Count"], ["load", "12"])]
    assert blocks(drawn(page, size=(WIDTH, WIDTH))) == expected


@pytest.mark.parametrize(
    ("above", "below", "elsewhere", "whole"),
    [
        ("the recon-", "ciliation runs", "", "the reconciliation runs"),
        ("see DQ-", "1017 for more", "", "see DQ-1017 for more"),
        ("see dq-", "1017.", "", "see dq-1017."),
        ("run load-", "orders_v2 again", "", "run load-orders_v2 again"),
        ("in net_rev_", "usd today", "", "in net_rev_usd today"),
        ("on 2026-03-", "09 it failed", "", "on 2026-03-09 it failed"),
        ("a month-over-", "month view", "", "a month-over-month view"),
        ("the year-", "end close", "", "the year-end close"),
        ("the back-", "fill ran", "a back-fill", "the back-fill ran"),
        ("the back-", "fill ran", "go back and backfill", "the backfill ran"),
        ("both pre-", "and post-tax", "", "both pre- and post-tax"),
        ("pass --full-", "refresh to it", "", "pass --full-refresh to it"),
        ("a loss -", "not a gain", "", "a loss - not a gain"),
        ("a ware\xad", "house", "", "a warehouse"),
        ("at https://example.com/", "docs/a.html now", "", "at https://example.com/docs/a.html now"),
        ("at https://example.com/", "and elsewhere", "", "at https://example.com/ and elsewhere"),
        ("净收入不", "包括退款", "", "净收入不包括退款"),
    ],
)
def test_wrapped_lines_are_joined(above, below, elsewhere, whole):
    assert Joiner([[above, below], [elsewhere]]).join([above, below]) == whole


def test_hyphens_at_line_ends_are_mended_in_a_file():
    lines = ["The nightly job failed during its recon-", "ciliation step, as told in ticket DQ-", "1017 last week."]
    assert blocks(drawn(lambda canvas: write(canvas, lines))) == [
        "The nightly job failed during its reconciliation step, as told in ticket DQ-1017 last week."
    ]


def test_headings_lists_code_and_raised_numbers():
    code = ["select id,", "       sum(amount)  as total", "", "from orders"]

    def page(canvas):
        write(canvas, ["Handbook"], y=720, size=20)
        write(canvas, ["Refunds"], y=690, size=14)
        write(canvas, wrapped(story("refund")), y=670)
        write(canvas, ["Steps"], y=610, font="Helvetica-Bold")
        write(canvas, ["• load the orders", "• join the refunds", "1. Publish", "# of rows is logged"], y=590)
        write(canvas, code, y=520, font="Courier")
        paragraph = Paragraph("The total was 1,200<super>3</super> in all.", BODY)
        paragraph.wrapOn(canvas, WIDTH, HEIGHT)
        paragraph.drawOn(canvas, 72, 430)

    converted = read(drawn(page))
    assert converted.text == "\n\n".join(
        [
            *("# Handbook", "## Refunds", story("refund"), "### Steps", "- load the orders", "- join the refunds"),
            *("1. Publish", "\\# of rows is logged", "\n".join(["```", *code, "```"]), "The total was 1,200^3 in all."),
        ]
    )
    assert located(converted, "select id") == ["page 1, Handbook > Refunds > Steps"]


def test_the_outline_names_headings_that_look_like_any_line():
    def page(canvas):
        write(canvas, ["Scope", "", "Refunds", "", "They settle in a day."])
        canvas.bookmarkPage("top"), canvas.bookmarkPage("below")
        canvas.addOutlineEntry("Scope", "top", 0), canvas.addOutlineEntry("Refunds", "below", 1)

    assert located(read(drawn(page)), "They settle") == ["page 1, Scope > Refunds"]


def test_running_lines_are_kept_once_and_facts_in_the_margin_always():
    def page(number):
        def draw(canvas):
            write(canvas, ["Acme Finance, confidential"], y=760)
            write(canvas, [f"Invoice {1040 + number}"], x=450, y=760)
            write(canvas, wrapped(story(f"sheet{number}")))
            write(canvas, [str(number + 30)], x=300, y=40)
            canvas.rotate(45)
            write(canvas, ["DRAFT COPY"], x=400, y=0, size=40)

        return draw

    converted = read(drawn(*map(page, range(1, 16))))
    assert converted.text.count("confidential") == converted.text.count("DRAFT COPY") == 1
    assert all(f"Invoice {1040 + number}" in converted.text for number in range(1, 16))
    assert not [block for block in converted.text.split("\n\n") if block.isdigit()]
    assert located(converted, "sheet14") == ["page 14 (printed 44)"]


def test_a_sentence_cut_by_a_page_break_cites_both_pages():
    first = ["Orders are counted on the day they ship. Refunds that settle", "after the close of the month are not"]
    first[1] += " under any rule to be"
    converted = read(drawn(lambda canvas: write(canvas, first, y=120), "counted as revenue. Taxes are left out."))
    assert [(chunk.locator, chunk.fragment, chunk.text) for chunk in converted.chunks] == [
        ("page 1", "#page=1", "Orders are counted on the day they ship."),
        (
            "pages 1-2",
            "#page=1",
            "Refunds that settle after the close of the month are not under any rule to be counted as revenue.",
        ),
        ("page 2", "#page=2", "Taxes are left out."),
    ]


def test_numbered_lines_in_a_typewriter_font_are_prose():
    text = " ".join([story("court")] * 3)

    def page(canvas):
        lines = wrapped(text, 250)
        write(canvas, [str(number) for number in range(1, len(lines) + 1)], x=40, font="Courier")
        write(canvas, lines, font="Courier")

    assert " ".join(blocks(drawn(page))) == text


@pytest.mark.parametrize("is_ruled", [True, False])
def test_tables_on_different_pages_keep_their_own_columns(is_ruled):
    narrow = [["Region", "Orders", "Refunds"], ["North", "120", "0"], ["South", "95", "4"]]
    wide = [
        ["Job", "Owner", "Rows", "Late", "Active"],
        ["load", "Dana", "7", "", "FALSE"],
        ["mart", "Lee", "9", "2", "TRUE"],
    ]
    converted = read(flowed("Before it.", table(narrow, is_ruled), PageBreak(), table(wide, is_ruled), "After it."))
    assert [(chunk.locator, chunk.fragment, chunk.text) for chunk in converted.chunks] == [
        ("page 1", "#page=1", f"Before it.\n\n{rows_of(*narrow)}"),
        ("page 2", "#page=2", f"{rows_of(*wide)}\n\nAfter it."),
    ]


@pytest.mark.parametrize("is_ruled", [True, False])
@pytest.mark.parametrize("repeats", [0, 1])
@pytest.mark.parametrize("count", [35, 110])
def test_a_table_that_runs_on_has_its_header_once_in_every_chunk(is_ruled, repeats, count):
    header = ["Account", "Status", "Balance"]
    rows = [[f"acct_{number}", "open", f"{number * 37:,}.50"] for number in range(count)]
    converted = read(flowed(table([header, *rows], is_ruled, repeatRows=repeats)))
    assert converted.chunks[-1].locator != "page 1"
    assert {"\n".join(chunk.text.split("\n")[:2]) for chunk in converted.chunks} == {rows_of(header)}
    assert [line for chunk in converted.chunks for line in chunk.text.split("\n")[2:]] == rows_of(header, *rows).split(
        "\n"
    )[2:]


def test_a_new_table_of_the_same_shape_keeps_its_own_header():
    orders, staff = (
        [["Region", "Orders"], ["North", "120"], ["South", "95"]],
        [["Team", "People"], ["Data", "4"], ["Web", "9"]],
    )
    pdf = flowed(table(orders, colWidths=90), PageBreak(), table(staff, colWidths=90))
    assert blocks(pdf) == [rows_of(*orders), rows_of(*staff)]


@pytest.mark.parametrize("is_ruled", [True, False])
@pytest.mark.parametrize("alignment", ["TOP", "MIDDLE"])
def test_wrapped_cells_stay_in_their_rows(is_ruled, alignment):
    rows = [
        ["Metric", "Definition", "Caveat"],
        [
            "net_rev",
            "Gross bookings less refunds and chargebacks at the daily rate",
            "Taxes are left out of it until the close",
        ],
        [
            "churn",
            "Accounts that paid last month and have not paid in this one",
            "Trials do not count as accounts at all",
        ],
        ["users", "People with a session", "None"],
    ]
    cells = [[Paragraph(text, BODY) for text in row] for row in rows]
    grid = table(cells, is_ruled, [("VALIGN", (0, 0), (-1, -1), alignment)], colWidths=[70, 190, 140])
    assert blocks(flowed(grid)) == [rows_of(*rows)]


@pytest.mark.parametrize("is_ruled", [True, False])
def test_a_header_on_two_levels_names_each_column(is_ruled):
    body = [["North", "1", "2", "3", "4"], ["South", "5", "6", "7", "8"]]
    spans = [("SPAN", (1, 0), (2, 0)), ("SPAN", (3, 0), (4, 0))]
    grid = table([["", "Q1", "", "Q2", ""], ["Region", *["Plan", "Actual"] * 2], *body], is_ruled, spans, colWidths=60)
    assert blocks(flowed(grid)) == [rows_of(["Region", "Q1 Plan", "Q1 Actual", "Q2 Plan", "Q2 Actual"], *body)]


def test_records_that_share_a_ruled_row_are_parted():
    pdf = flowed(table([["Region", "Orders"], ["North\nSouth\nWest", "120\n95\n7"]]))
    assert blocks(pdf) == [rows_of(["Region", "Orders"], ["North", "120"], ["South", "95"], ["West", "7"])]


def test_frames_and_charts_are_not_tables():
    def page(canvas):
        canvas.grid([60, 306, 552], [560, 700])
        write(canvas, wrapped(story("left"), 220), 70, 685)
        write(canvas, wrapped(story("right"), 220), 316, 685)
        canvas.grid(list(range(100, 501, 50)), list(range(250, 451, 25)))
        for position, value in enumerate((260, 330, 310, 410)):
            write(canvas, [str(value)], 110 + 100 * position, value)

    text = read(drawn(page)).text
    assert text.startswith(f"{story('left')}\n\n{story('right')}") and "|" not in text
    assert all(value in text for value in ("260", "330", "310", "410"))


def test_an_underscore_drawn_as_a_rule_is_part_of_the_name():
    def page(canvas):
        write(canvas, ["Read net"])
        end = 72 + canvas.stringWidth("Read net")
        canvas.rect(end + 0.6, 680, 3, 0.4, stroke=0, fill=1)
        write(canvas, ["rev first."], x=end + 3.6)

    assert blocks(drawn(page)) == ["Read net_rev first."]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(2, 40), st.integers(2, 4)), min_size=1, max_size=7))
def test_no_word_is_lost_and_each_locator_names_its_page(parts):
    made, flowables = [], []

    def word():
        made.append(f"w{len(made)}x")
        return made[-1]

    for kind, length, width in parts:
        if kind < 2:
            flowables.append(table([[word() for _ in range(width)] for _ in range(length)], is_ruled=kind == 0))
        else:
            text = " ".join(word() + "." * (position % 9 == 8) for position in range(length * 6))
            flowables.append(text if kind == 2 else BalancedColumns([Paragraph(text, BODY)], innerPadding=24))
    data = flowed(*flowables)
    converted = read(data)
    with pdfium.PdfDocument(data) as document:
        pages = [set(page.get_textpage().get_text_range().replace(".", "").split()) for page in document]
    found = set()
    for chunk in converted.chunks:
        numbers = [int(number) for number in chunk.locator.split()[1].split("-")]
        own = [line for line, below in pairwise([*chunk.text.split("\n"), ""]) if "---" not in below]  # no header
        assert chunk.fragment == f"#page={numbers[0]}"
        assert set(" ".join(own).replace(".", "").replace(":", "").split()) - {"|", "---", "-"} <= set().union(
            *(pages[n - 1] for n in numbers)
        )
        found.update(chunk.text.replace(".", "").replace(":", "").split())
    assert found >= set(made)


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("Pay within <strike>90</strike>45 days.", "Pay within ~~90~~45 days."),
        ("Pay <strike>in cash only</strike> by <u>card</u>.", "Pay ~~in cash only~~ by card."),
    ],
)
def test_letters_with_a_line_through_them_are_marked(markup, text):
    assert blocks(flowed(markup)) == [text]


def test_a_long_rule_through_a_label_strikes_nothing():
    def page(canvas):
        write(canvas, ["Target 40"], 200, 500)
        canvas.line(72, 503, 500, 503)

    assert blocks(drawn(page)) == ["Target 40"]


def test_two_columns_of_words_have_a_header_only_if_it_is_bold():
    rows = [["Lead", "Ana"], ["Deputy", "Bo"]]
    assert blocks(flowed(table(rows))) == ["- Lead: Ana\n- Deputy: Bo"]
    assert blocks(flowed(table(rows, style=[("FONT", (0, 0), (-1, 0), "Helvetica-Bold")]))) == [rows_of(*rows)]


def test_rows_keep_their_group_over_a_page_break():
    rows = [["Shop", "Sales", "Staff"]]
    for group in ("North", "South"):
        rows += [[group, "", ""], *([f"Shop {number}", f"{number}.50", "3"] for number in range(25))]
    converted = read(flowed(table(rows, repeatRows=1)))
    assert located(converted, "| North > Shop 24 |") == ["page 1"]
    assert located(converted, "| South > Shop 24 |") == ["page 2"]
