"""Jupyter notebooks (formats 3 and 4): their cells, and the outputs that they saved. Nothing is run."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from citewell.ingest.formats import limits
from citewell.ingest.formats.charsets import plain_text
from citewell.ingest.formats.composer import Composer
from citewell.ingest.formats.values import Converted, Original, Picture, Place, UnreadableError
from citewell.ingest.formats.web.html import to_markdown
from citewell.ingest.markdown import read_markdown

LONGEST_OUTPUT = 20_000
_MAGIC = re.compile(r"\s*(%%?)(\w+)")
_MAGIC_LANGUAGES = {
    **dict.fromkeys(("sql", "bigquery", "sparksql", "read_sql"), "sql"),
    **dict.fromkeys(("bash", "sh"), "shell"),
    **dict.fromkeys(("md", "markdown"), "markdown"),
    **{name: name for name in ("python", "r", "scala", "javascript")},
}
_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\(B)?|\x08")
_BASE64 = re.compile(r"data:[\w/+.-]{1,80};base64,[\w+/=]*|(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{400,}={0,2}")
# Code comes first, so that markup within it is left as written.
_UNSEEN = re.compile(
    r"(?P<code>^[ \t]*(?P<fence>```|~~~).*?(?:^[ \t]*(?P=fence)|\Z)|`[^`\n]+`)"
    r"|!\[(?P<alt>[^\]\[]*)\]\([^()]*\)|(?P<image><img\b[^<>]*>)"
    r"|<(?P<tag>script|style)[\s>].*?(?:</(?P=tag)>|\Z)|<!--.*?(?:-->|\Z)",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
# What Python prints for an object that it could only draw.
_PLACEHOLDER = re.compile(r"\[?<(?:Figure|Axes|[\w.]+ (?:object|at 0x))[^\n]*>\]?")
_VERSION_3_TYPES = {
    "text": "text/plain",
    "html": "text/html",
    "markdown": "text/markdown",
    "latex": "text/latex",
    "png": "image/png",
    "jpeg": "image/jpeg",
}


def convert(original: Original) -> Iterator[Converted]:
    notebook = _loaded(original.data)
    sheets = [notebook] if "cells" in notebook else _objects(notebook["worksheets"])
    metadata = _object(notebook.get("metadata"))
    kernel, details = _object(metadata.get("kernelspec")), _object(metadata.get("language_info"))
    writer = _Writer(_text(kernel.get("language") or details.get("name") or metadata.get("language")), original)
    for position, cell in enumerate((cell for sheet in sheets for cell in _objects(sheet.get("cells"))), 1):
        writer.add(cell, position)
        original.note_progress()
    yield writer.finish(_text(metadata.get("title")))


def _loaded(data: bytes) -> dict[str, Any]:
    text = plain_text(data)
    try:
        notebook = _object(json.loads(text, strict=False))
    except json.JSONDecodeError as error:
        if re.search(r"^<{7} ", text, re.MULTILINE):
            raise UnreadableError("it holds an unresolved merge conflict; resolve it") from None
        cause = f"cut short or damaged (line {error.lineno})" if text.strip() else "empty"
        raise UnreadableError(f"it is {cause}; download or save it again") from None
    except RecursionError:
        limits.NESTING.require(float("inf"))
        raise
    if not isinstance(notebook.get("cells", notebook.get("worksheets")), list):
        raise UnreadableError("it holds JSON but no notebook cells; rename it to .json")
    return notebook


class _Writer:
    def __init__(self, language: str, original: Original) -> None:
        self._composer, self._language = Composer(), "".join(language.lower().split()) or "python"
        self._wants_pictures = original.wants_pictures
        self._pictures: list[Picture] = []
        self._gaps: dict[str, list[int]] = {}  # the cells that each notice is about
        self._title: str | None = None

    def finish(self, stated_title: str) -> Converted:
        notices = tuple(f"{gap} ({_cell_list(cells)})" for gap, cells in self._gaps.items())
        title = stated_title or self._title or ""
        converted = self._composer.finish(title=title, pictures=tuple(self._pictures), notices=notices)
        # A cell's number finds it; the headings stay with each chunk.
        chunks = (
            replace(chunk, locator=chunk.locator.removesuffix(f", {chunk.heading}")) for chunk in converted.chunks
        )
        return replace(converted, chunks=tuple(chunks))

    def add(self, cell: dict[str, Any], position: int) -> None:
        kind, place = cell.get("cell_type"), Place(f"cell {position}")
        source = _BASE64.sub("…", _text(cell.get("source", cell.get("input"))))
        if kind == "heading":
            level = cell.get("level") if cell.get("level") in range(1, 7) else 1
            self._markdown(f"{'#' * int(level or 1)} {' '.join(source.split())}", place)
        elif kind == "markdown":
            self._markdown(source, place)
            for bundle in _object(cell.get("attachments")).values():
                self._keep_picture(_object(bundle), place)
        elif kind != "code":
            self._composer.code(source, "text", lambda *lines: place)
        elif (language := self._language_of(cell, source)) == "markdown":
            self._markdown(_MAGIC.sub("", source, count=1).lstrip(" "), place)
        else:
            self._composer.code(source, language, lambda *lines: place)
            self._outputs(_objects(cell.get("outputs")), position)

    def _language_of(self, cell: dict[str, Any], source: str) -> str:
        magic = _MAGIC.match(source)
        if magic and (language := _MAGIC_LANGUAGES.get(magic[2].lower())):
            # `%sql` with a statement covers its own line. Alone on its line, it covers the cell.
            rest, _, below = source[magic.end() :].partition("\n")
            if magic[1] == "%%" or not rest.strip() or not below.strip() or rest.endswith("\\"):
                return language
        metadata = _object(cell.get("metadata"))
        stated = _object(metadata.get("vscode")).get("languageId") or metadata.get("language") or cell.get("language")
        return "".join(_text(stated).lower().split()) or self._language

    def _markdown(self, source: str, place: Place) -> None:
        markdown = _UNSEEN.sub(_as_seen, source)
        if self._title is None and markdown.strip():
            self._title = read_markdown(markdown).title
        self._composer.prose(markdown, place)

    def _outputs(self, outputs: list[dict[str, Any]], position: int) -> None:
        place = Place(f"cell {position}, output")
        shown: list[tuple[bool, list[str]]] = []
        for output in outputs:
            is_markdown, text = self._shown(output, place, position)
            # What a cell prints is saved in arbitrary pieces.
            if not shown or is_markdown or shown[-1][0]:
                shown.append((is_markdown, []))
            shown[-1][1].append(text if output.get("output_type") == "stream" or not text else f"{text}\n")
        for is_markdown, pieces in shown:
            text = _as_last_displayed("".join(pieces))
            if len(text) > LONGEST_OUTPUT:
                self._note(f"an output over {LONGEST_OUTPUT:,} characters is read only in part", position)
                text = _shortened(text, keeps_end=not is_markdown)
            if is_markdown:
                self._composer.prose(text, place)
            else:
                self._composer.code(text, "text", lambda *lines: place)

    def _shown(self, output: dict[str, Any], place: Place, position: int) -> tuple[bool, str]:
        """Whether it is Markdown, and its text."""
        if "ename" in output:
            return False, f"{_text(output['ename'])}: {_text(output.get('evalue'))}"
        older = {kind: output[key] for key, kind in _VERSION_3_TYPES.items() if key in output}
        bundle = _object(output.get("data")) or older
        has_picture = self._keep_picture(bundle, place)
        html, plain = _text(bundle.get("text/html")), _text(bundle.get("text/plain"))
        if _PLACEHOLDER.fullmatch(plain.strip()):
            plain = ""
        if markdown := _text(bundle.get("text/markdown")):
            return True, _UNSEEN.sub(_as_seen, markdown)
        if html and ("<table" in html.lower() or not plain) and (markdown := to_markdown(html)).strip():
            return True, markdown
        if not plain and "application/json" in bundle:
            return False, json.dumps(bundle["application/json"], ensure_ascii=False, indent=1)
        plain = plain or _text(bundle.get("text/latex"))
        if not plain and not has_picture and any(kind.startswith("application/vnd.") for kind in bundle):
            self._note("an interactive output is not read", position)
        return False, plain

    def _keep_picture(self, bundle: dict[str, Any], place: Place) -> bool:
        encoded = _text(bundle.get("image/png") or bundle.get("image/jpeg"))
        if encoded and self._wants_pictures:
            with suppress(ValueError):
                self._pictures.append(Picture(place, base64.b64decode(encoded)))
        return bool(encoded)

    def _note(self, gap: str, position: int) -> None:
        cells = self._gaps.setdefault(gap, [])
        if position not in cells[-1:]:
            cells.append(position)


def _as_seen(markup: re.Match[str]) -> str:
    if markup["image"]:
        return to_markdown(markup["image"]).strip()
    return markup["code"] or (f"Picture: {markup['alt']}" if markup["alt"] else "")


def _as_last_displayed(text: str) -> str:
    """A progress bar redraws its line after each carriage return."""
    lines = _BASE64.sub("…", _TERMINAL_CODES.sub("", text)).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines).strip("\n")


def _shortened(text: str, keeps_end: bool) -> str:
    """Cut between lines, or else words, as half a figure is another figure. A log ends with its result."""
    start, end = text[:LONGEST_OUTPUT], text[max(LONGEST_OUTPUT, len(text) - LONGEST_OUTPUT // 10) :]
    start = start.rpartition("\n")[0] or start.rpartition(" ")[0]
    return f"{start}\n\n[…]\n\n" + (end.partition("\n")[2] if keeps_end else "")


def _cell_list(cells: list[int]) -> str:
    more = f" and {len(cells) - 10} more" if len(cells) > 10 else ""
    return f"cell{'s' if cells[1:] else ''} {', '.join(map(str, cells[:10]))}{more}"


def _text(value: Any) -> str:
    """The format allows a string or a list of lines."""
    pieces = value if isinstance(value, list) else [value]
    return "".join(piece for piece in pieces if isinstance(piece, str))


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[dict[str, Any]]:
    return [_object(item) for item in value] if isinstance(value, list) else []
