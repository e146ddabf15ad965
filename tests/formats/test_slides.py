import io
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Cm

from citewell.ingest.formats import limits
from citewell.ingest.formats.containers import require_as_named
from citewell.ingest.formats.office.slides import convert
from citewell.ingest.formats.values import Original, UnreadableError
from tests.support.office_files import RELATIONSHIPS, add_part, deck, locators_of, png, rewritten, saved, slides_file

FRAME = (Cm(1), Cm(5), Cm(20), Cm(10))


def read(presentation, **options):
    data = presentation if isinstance(presentation, bytes) else saved(presentation)
    (converted,) = convert(Original("a.pptx", data, **options))
    return converted


@pytest.fixture
def presentation():
    return deck(("Churn", ""))


def test_slides_and_notes_have_their_own_locators():
    presentation = deck(("Q1 review", "Orders\nPaid"), ("Churn fell 3%", "", "Trials are excluded."), ("", "Backup"))
    presentation.slides[0].placeholders[1].text_frame.paragraphs[1].level = 1
    presentation.slides[2].element.set("show", "0")
    converted = read(presentation)
    assert [(chunk.locator, chunk.heading, chunk.text) for chunk in converted.chunks] == [
        ("slide 1", "Q1 review", "Q1 review\n\n- Orders\n  - Paid"),
        ("slide 2", "Churn fell 3%", "Churn fell 3%"),
        ("slide 2, notes", "Churn fell 3%", "Trials are excluded."),
        ("slide 3 (hidden)", "Slide 3 (hidden slide)", "- Backup"),
    ]
    assert (converted.title, converted.updated) == ("Q1 review", None)


def test_slides_are_numbered_as_shown_and_a_templates_title_is_ignored():
    presentation = deck(("", "Made first"), ("", "Made second"))
    order = presentation.element.sldIdLst
    order.insert(0, order[1])
    converted = read(presentation)
    assert (locators_of(converted, "Made second"), converted.title) == (["slide 1"], "")


def test_columns_and_groups_are_read_whole_whatever_order_they_were_drawn_in(presentation):
    shapes = presentation.slides[0].shapes
    group = shapes.add_group_shape().shapes
    boxes = [
        (shapes, 14, 7, "fell"),
        (shapes, 1, 7, "rose"),
        (group, 1, 17, "end"),
        (shapes, 14, 5, "US"),
        (group, 1, 15, "Source"),
        (shapes, 1, 5, "EU"),
    ]
    for holder, left, top, text in boxes:
        holder.add_textbox(Cm(left), Cm(top), Cm(10), Cm(2)).text = text
    assert read(presentation).text.split("\n\n") == ["# Churn", "EU", "rose", "US", "fell", "Source", "end"]


def test_a_table_keeps_its_merged_header_in_every_chunk(presentation):
    table = presentation.slides[0].shapes.add_table(120, 3, *FRAME).table
    table.cell(0, 1).merge(table.cell(0, 2))
    rows = [("", "Q1", ""), ("Region", "Plan", "Actual"), *((f"Region {n}", "0", f"{n}") for n in range(118))]
    for cell, text in zip(table.iter_cells(), (text for row in rows for text in row), strict=True):
        cell.text = text
    pieces = read(presentation).chunks[1:]
    assert len(pieces) > 1
    assert {(chunk.locator, chunk.text.split("\n")[0]) for chunk in pieces} == {
        ("slide 1", "| Region | Q1 Plan | Q1 Actual |")
    }


def test_a_chart_gives_its_figures_as_they_are_shown(presentation):
    figures = CategoryChartData(number_format="0.0%")
    figures.categories = [date(2026, 1, 1), date(2026, 2, 1)]
    figures.add_series("EU", (0.07, None))
    figures.add_series("US", (0, 0.041))
    chart = presentation.slides[0].shapes.add_chart(XL_CHART_TYPE.LINE, *FRAME, figures).chart
    chart.chart_title.text_frame.text = "Monthly churn"
    converted = read(presentation)
    assert converted.text.endswith(
        "Chart: Monthly churn\n\n| Category | EU | US |\n| --- | --- | --- |\n| 2026-01-01 | 7% | 0% |\n| 2026-02-01 |  | 4.1% |"
    )
    assert not converted.attachments


def test_smartart_is_read_as_its_outline(presentation):
    slide = presentation.slides[0]
    points = "".join(
        f'<pt modelId="{text}"><t><p><r><t>{text}</t></r></p></t></pt>' for text in ("Load", "Dedupe", "Extract")
    )
    links = '<cxn srcId="0" destId="Load" srcOrd="1"/><cxn srcId="0" destId="Extract" srcOrd="0"/><cxn srcId="Load" destId="Dedupe"/>'
    model = f'<dataModel><ptLst><pt modelId="0" type="doc"/>{points}</ptLst><cxnLst>{links}</cxnLst></dataModel>'
    link = add_part(slide.part, "/ppt/diagrams/data1.xml", "diagramData", model.encode())
    frame = f'<graphicFrame xmlns:r="{RELATIONSHIPS}"><graphic><graphicData><relIds r:dm="{link}"/></graphicData></graphic></graphicFrame>'
    slide.shapes.element.append(etree.fromstring(frame))
    assert read(presentation).text == "# Churn\n\n- Extract\n- Load\n  - Dedupe"


def test_comments_of_both_generations_name_their_authors(presentation):
    add_part(presentation.part, "/ppt/commentAuthors.xml", "commentAuthors", b'<l><cmAuthor id="0" name="Ana"/></l>')
    add_part(presentation.part, "/ppt/authors.xml", "authors", b'<l><author id="{B}" name="Ben"/></l>')
    older = b'<cmLst><cm authorId="0" dt="2026-03-09T10:00:00"><text>Gross?</text></cm></cmLst>'
    newer = b'<cmLst><cm><replyLst><reply authorId="{B}"><txBody><p><r><t>Net.</t></r></p></txBody></reply></replyLst></cm></cmLst>'
    for name, content in (("a", older), ("b", newer)):
        add_part(presentation.slides[0].part, f"/ppt/comments/{name}.xml", "comments", content)
    converted = read(presentation)
    assert locators_of(converted, "Gross?") == ["slide 1, comment by Ana, 2026-03-09"]
    assert locators_of(converted, "Net.") == ["slide 1, comment by Ben"]


def test_a_slide_that_is_only_a_picture_is_noticed(presentation):
    presentation.slides[0].shapes.add_picture(io.BytesIO(png()), 0, 0)
    converted = read(presentation, wants_pictures=True)
    assert [(picture.place.locator, picture.data) for picture in converted.pictures] == [("slide 1", png())]
    assert (converted.text, converted.notices) == (
        "# Churn",
        ("on 1 slide there are only pictures, whose text is not read",),
    )


@pytest.mark.parametrize(("name", "kind"), [("a.ppsx", b"slideshow.main"), ("a.potx", b"template.main")])
def test_shows_and_templates_read_alike(name, kind):
    data = rewritten(slides_file(("Churn", "Net")), {b"presentation.main": kind})
    require_as_named(Original(name, data))
    assert read(data).text == "# Churn\n\n- Net"


def test_too_many_slides_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "PAGES", limits.Limit(1, "pages or slides"))
    with pytest.raises(UnreadableError, match="limit of 1 pages or slides"):
        read(deck(("a", ""), ("b", "")))


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 300), st.integers(0, 300)), max_size=3))
def test_no_word_is_lost_and_each_is_cited_to_its_slide(sizes):
    slides = [
        [" ".join(f"s{position}p{part}w{n}." for n in range(count)) for part, count in enumerate(counts)]
        for position, counts in enumerate(sizes, 1)
    ]
    converted = read(deck(*slides))
    for position, (title, body, notes) in enumerate(slides, 1):
        assert all(locators_of(converted, word) == [f"slide {position}"] for word in f"{title} {body}".split())
        assert all(locators_of(converted, word) == [f"slide {position}, notes"] for word in notes.split())


def test_the_captions_of_a_comparison_head_their_own_columns_only():
    presentation = deck()
    slide = presentation.slides.add_slide(presentation.slide_layouts[4])
    for placeholder, text in zip(slide.placeholders, ["Vans", "Lease", "Costs 9k", "Buy", "Costs 30k"], strict=True):
        placeholder.text = text
    slide.notes_slide.notes_text_frame.text = "Prices are net."
    assert [(chunk.heading, chunk.text) for chunk in read(presentation).chunks] == [
        ("Vans", "Vans"),
        ("Vans > Lease", "## Lease\n\n- Costs 9k"),
        ("Vans > Buy", "## Buy\n\n- Costs 30k"),
        ("Vans", "Prices are net."),
    ]


@pytest.mark.parametrize("is_caption_above", [False, True])
def test_a_tiles_figure_and_caption_are_one_line(presentation, is_caption_above):
    tiles = {"Uptime": "99.9%", "Wait": "2.5 h", "Spend": "$1.2M", "Tickets": "48"}
    for position, (caption, figure) in enumerate(tiles.items()):
        left, top = 1 + 10 * (position // 2), 5 + 4 * (position % 2)
        for step, text in enumerate((caption, figure) if is_caption_above else (figure, caption)):
            presentation.slides[0].shapes.add_textbox(Cm(left), Cm(top + 2 * step), Cm(6), Cm(2)).text = text
    assert read(presentation).text == "# Churn\n\n" + "\n".join(f"- {name}: {value}" for name, value in tiles.items())
