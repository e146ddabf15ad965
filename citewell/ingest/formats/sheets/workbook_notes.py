"""What lies over a sheet's cells: comments, text boxes, charts and pictures."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from openpyxl.utils.escape import unescape

from citewell.ingest.formats.office.charts import chart_blocks
from citewell.ingest.formats.office.drawings import Drawings, drawn_text
from citewell.ingest.formats.office.package import Part, number
from citewell.ingest.formats.sheets.grid import Position
from citewell.ingest.formats.sheets.sheet import Note, Sheet, area_at, one_cell
from citewell.ingest.formats.values import Place


def comments(part: Part, workbook: Part) -> Iterator[Note]:
    threads = part.xml_of("threadedComment").findall("threadedComment")
    people = {one.get("id"): one.get("displayName") for one in workbook.xml_of("person")} if threads else {}
    for post in threads:
        text = ": ".join(filter(None, (people.get(post.get("personId")), post.findtext("text"))))
        yield Note(_commented(post), text, is_comment=True)
    # Each thread is saved a second time for older programs.
    threaded = set(map(_commented, threads))
    for comment in part.xml_of("comments").iterfind("commentList/comment"):
        if _commented(comment) not in threaded:
            text = "".join(run.text or "" for run in (*comment.iterfind("text/t"), *comment.iterfind("text/r/t")))
            yield Note(_commented(comment), unescape(text), is_comment=True)


def drawn_notes(part: Part, sheet: Sheet, drawings: Drawings) -> Iterator[Note]:
    if any(part.all_of("oleObject")) or any(part.all_of("package")):
        drawings.notice(f"an object embedded in sheet {sheet.name} is not read; save it as a file of its own")
    for drawing in part.all_of("drawing"):
        for anchor in drawing.xml():
            position = number(anchor.findtext("from/row")) + 1, number(anchor.findtext("from/col")) + 1
            place = Place(sheet.locate(one_cell(position)))
            for element in anchor.iter():
                for text in _texts(element, drawing, drawings, place):
                    yield Note(position, text)


def _texts(element: Element, drawing: Part, drawings: Drawings, place: Place) -> Iterator[str]:
    if element.tag == "txBody":
        if text := " ".join(drawn_text(paragraph, drawing) for paragraph in element.iter("p")).strip():
            yield f"Text box at {place.locator}: {text}"
    elif element.tag == "chart":
        # Its figures are those of the cells, so only its titles are new.
        chart = drawing.linked(element.get("r_id"))
        if chart and (titles := next(chart_blocks(chart.xml())).text) != "Chart":
            yield titles
    else:
        yield from (block.text for block in drawings.blocks(element, drawing, place))


def _commented(comment: Element) -> Position:
    area = area_at(comment.get("ref", "A1"))
    return area.top, area.left
