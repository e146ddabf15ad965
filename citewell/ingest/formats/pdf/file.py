"""Opens a PDF, or names why it cannot be opened, and reads what it says of itself."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from itertools import groupby

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from citewell.ingest.formats import limits
from citewell.ingest.formats.values import Attachment, UnreadableError

_END = b"%%EOF"
_MORE_OBJECTS = re.compile(rb"\A\s*\d|\d\s+obj\b|endstream|xref")
_STATED_LENGTH = re.compile(rb"/Linearized\b[^>]{0,200}?/L\s+(\d{1,15})")
_REFUSALS = {
    raw.FPDF_ERR_PASSWORD: "it is protected by a password; save a copy without the password",
    raw.FPDF_ERR_SECURITY: "it is encrypted with a certificate or rights management; save a copy without protection",
    raw.FPDF_ERR_SUCCESS: "it has no pages; export it again",
}
_LEFTOVER_TITLE = re.compile(
    r"\W*(?:untitled.*|anonymous|unspecified|unknown|none|about:blank|powerpoint presentation"
    r"|(?:document|presentation|book|slide|sheet|title) ?\d*|microsoft \w+ - .*|.*\.[a-z]{2,4}\d?|)\W*",
    re.IGNORECASE,
)
_MOST_RANGES = 20
_FIXED_DATES = (date(2000, 1, 1), date(1980, 1, 1), date(1970, 1, 1))  # written to make builds repeatable


def open_pdf(data: bytes) -> pdfium.PdfDocument:
    if b"%PDF-" not in data[:1024]:
        raise UnreadableError("it is not a PDF, despite its name; give it the ending of its real format")
    if _is_cut(data):  # PDFium would rebuild what it can and say nothing
        raise UnreadableError("it is cut short, as the end of the PDF is missing; download or export it again")
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        raise UnreadableError(_REFUSALS.get(error.err_code, "it is a damaged PDF; export it again")) from error
    try:
        limits.PAGES.require(len(document))
    except UnreadableError:
        document.close()
        raise
    return document


def stated_facts(document: pdfium.PdfDocument) -> dict[str, str | None]:
    """The title and date, as fields of `Converted`."""
    title = " ".join(_stated(document, "Title").split())[:300]
    updated = _day(_stated(document, "ModDate")) or _day(_stated(document, "CreationDate"))
    return {"title": "" if _LEFTOVER_TITLE.fullmatch(title) else title, "updated": updated}


def bookmarks(document: pdfium.PdfDocument) -> dict[int, list[tuple[str, int]]]:
    """The outline's titles with their levels from 1, by page number."""
    found = defaultdict(list)
    for bookmark in document.get_toc():
        with suppress(UnicodeError):
            if (target := bookmark.get_dest()) and (index := target.get_index()) is not None:
                found[index + 1].append((bookmark.get_title(), bookmark.level + 1))
    return found


def page_ranges(numbers: Sequence[int]) -> str:
    """Such as "pages 2-4, 9"."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    named = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_MOST_RANGES])
    more = sum(map(len, runs[_MOST_RANGES:]))
    return f"{'pages' if len(numbers) > 1 else 'page'} {named}" + (f" and {more:,} more" if more else "")


class EmbeddedFiles:
    def __init__(self) -> None:
        self.attachments: list[Attachment] = []
        self.notices: list[str] = []
        self._size = 0

    def add_all(self, document: pdfium.PdfDocument) -> None:
        for index in range(document.count_attachments()):
            self.add(document.get_attachment(index))

    def add(self, embedded: pdfium.PdfAttachment) -> None:
        name = re.split(r"[/\\]", embedded.get_name())[-1] or "attachment"
        try:
            data = bytes(embedded.get_data())
        except pdfium.PdfiumError:
            self.notices.append(f"its attachment {name} is empty or damaged; attach it again")
            return
        self._size += len(data)
        limits.UNPACKED_MEGABYTES.require(self._size / limits.MEGABYTE)
        limits.MEMBERS.require(len(self.attachments) + 1)
        self.attachments.append(Attachment(name, data))


def _is_cut(data: bytes) -> bool:
    """A file that was saved twice, or for the web, has an end mark in its middle too."""
    end = data.rfind(_END)
    stated = _STATED_LENGTH.search(data, 0, 2048)
    is_shorter = stated is not None and int(stated[1]) > len(data) + 2  # a last line end may be trimmed
    return end < 0 or is_shorter or _MORE_OBJECTS.search(data[end + len(_END) :]) is not None


def _stated(document: pdfium.PdfDocument, key: str) -> str:
    try:
        return str(document.get_metadata_value(key)).replace("\0", "")
    except UnicodeError:
        return ""


def _day(stamp: str) -> str | None:
    with suppress(ValueError):
        if match := re.match(r"(?:D:)?((?:19|20)\d\d)(\d\d)(\d\d)", stamp):
            day = date(*map(int, match.groups()))
            return None if day in _FIXED_DATES else day.isoformat()
    return None
