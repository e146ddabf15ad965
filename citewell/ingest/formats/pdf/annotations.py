"""Reads what is laid over a page: links, filled form fields, comments and attached files."""

import ctypes
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from citewell.ingest.formats.composer import link_target
from citewell.ingest.formats.pdf.file import EmbeddedFiles
from citewell.ingest.formats.pdf.shapes import Box, Frame, Text, phrases_of

_MARKS = (raw.FPDF_ANNOT_HIGHLIGHT, raw.FPDF_ANNOT_UNDERLINE, raw.FPDF_ANNOT_SQUIGGLY, raw.FPDF_ANNOT_STRIKEOUT)
_CHOICES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_PASSWORD_FLAG = 1 << 13
_LONGEST_QUOTE = 200
_LABEL_REACH = 150  # points to the left of a field


class Annotations:
    """`words` are the page's words with their links, and `notes` its fields and comments."""

    def __init__(self, page: pdfium.PdfPage, frame: Frame, words: list[Text], files: EmbeddedFiles) -> None:
        self.words = list(words)
        self.notes: list[str] = []
        self._page, self._frame, self._plain = page, frame, words
        self._by_height = sorted(range(len(words)), key=lambda position: words[position].centre[1])
        for annotation, kind, box in shown_annotations(page, frame):
            if kind == raw.FPDF_ANNOT_LINK:
                self._link(annotation, box)
            elif kind == raw.FPDF_ANNOT_WIDGET:
                self._field(annotation, box)
            elif kind == raw.FPDF_ANNOT_FILEATTACHMENT:
                if embedded := raw.FPDFAnnot_GetFileAttachment(annotation):
                    files.add(pdfium.PdfAttachment(embedded, page.pdf))
            elif kind != raw.FPDF_ANNOT_POPUP:
                self._comment(annotation, kind, box)

    def _within(self, box: Box) -> list[int]:
        def height(position: int) -> float:
            return self._plain[position].centre[1]

        first, beyond = (
            bisect_left(self._by_height, box.top, key=height),
            bisect_right(self._by_height, box.bottom, key=height),
        )
        return sorted(position for position in self._by_height[first:beyond] if box.holds(self._plain[position]))

    def _link(self, annotation: object, box: Box) -> None:
        action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(annotation))
        buffer = ctypes.create_string_buffer(4096)
        raw.FPDFAction_GetURIPath(self._page.pdf.raw, action, buffer, len(buffer))
        url = buffer.value.decode(errors="replace").strip()
        if not url.startswith(("http://", "https://")) or not (positions := self._within(box)):
            return
        words = [self._plain[position] for position in positions]
        shown = "".join(word.text for word in words).strip(".,;()<>")
        is_address = shown in url and any(mark in shown for mark in "./")
        is_taken = any(self.words[position] is not self._plain[position] for position in positions)
        if is_address or is_taken or shown.endswith("-") or words[0].is_monospaced or len(phrases_of(words)) > 1:
            return
        first, last = positions[0], positions[-1]
        text = words[-1].text.rstrip(".,;:")
        self.words[last] = replace(words[-1], text=f"{text}]({link_target(url)}){words[-1].text[len(text) :]}")
        self.words[first] = replace(self.words[first], text=f"[{self.words[first].text}")

    def _field(self, annotation: object, box: Box) -> None:
        if not (form := self._page.pdf.formenv):
            name, value = (_string(raw.FPDFAnnot_GetStringValue, annotation, key) for key in (b"T", b"V"))
            flags, kind = 0, raw.FPDF_FORMFIELD_UNKNOWN
        else:
            name = _string(raw.FPDFAnnot_GetFormFieldName, form, annotation)
            value = _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
            flags = raw.FPDFAnnot_GetFormFieldFlags(form, annotation)
            kind = raw.FPDFAnnot_GetFormFieldType(form, annotation)
        if not value or flags & _PASSWORD_FLAG or (kind in _CHOICES and not raw.FPDFAnnot_IsChecked(form, annotation)):
            return
        label = _string(raw.FPDFAnnot_GetStringValue, annotation, b"TU")
        if not label and kind not in _CHOICES:  # a field's own name is often no more than "Text3"
            beside = self._within(Box(box.left - 3 * _LABEL_REACH, box.top, box.left, box.bottom))
            nearest = max(phrases_of(self._plain[at] for at in beside), key=lambda text: text.right, default=None)
            label = nearest.text if nearest and box.left - nearest.right < _LABEL_REACH else ""
        self.notes.append(f"{label.rstrip(':_. ') or name or 'Form field'}: {value}")

    def _comment(self, annotation: object, kind: int, box: Box) -> None:
        text, author = (_string(raw.FPDFAnnot_GetStringValue, annotation, key) for key in (b"Contents", b"T"))
        boxes = (list(_marked_lines(annotation, self._frame)) or [box]) if kind in _MARKS else []
        marked = " ".join(self._plain[at].text for at in sorted({at for line in boxes for at in self._within(line)}))
        quote = f' on "{marked}"' if 0 < len(marked) <= _LONGEST_QUOTE else ""
        by = f" by {author}" if author else ""
        if kind == raw.FPDF_ANNOT_STRIKEOUT and marked:
            self.notes.append(f'Struck out{by}: "{marked}" {text}'.rstrip())
        elif text:
            self.notes.append(f"Comment{by}{quote}: {text}")


def shown_annotations(page: pdfium.PdfPage, frame: Frame) -> Iterator[tuple[object, int, Box]]:
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        if annotation := raw.FPDFPage_GetAnnot(page.raw, index):
            try:
                if not raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
                    raw.FPDFAnnot_GetRect(annotation, edges := raw.FS_RECTF())
                    box = frame.box(edges.left, edges.bottom, edges.right, edges.top)
                    yield annotation, raw.FPDFAnnot_GetSubtype(annotation), box
            finally:
                raw.FPDFPage_CloseAnnot(annotation)


def _marked_lines(annotation: object, frame: Frame) -> Iterator[Box]:
    """The box around a mark of several lines also holds words that it does not mark."""
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        if raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad := raw.FS_QUADPOINTSF()):
            xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
            yield frame.box(min(xs), min(ys), max(xs), max(ys))


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """PDFium is asked for the length first, and then for the UTF-16 text."""
    buffer = ctypes.create_string_buffer(max(getter(*arguments, None, 0), 2))
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), len(buffer))
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())
