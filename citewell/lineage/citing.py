"""Lineage's findings as evidence, each with an address that opens."""

import difflib
from collections.abc import Callable, Iterable, Sequence
from urllib.parse import quote

from citewell.core.document import sha256
from citewell.core.errors import one_line
from citewell.core.evidence import Hit, evidence_id, line_fragment, line_range
from citewell.core.history import FileChange
from citewell.core.names import uri_of
from citewell.lineage.model import Place
from citewell.lineage.paths import file_name, is_catalog_entry, is_workbook
from citewell.lineage.timeline import Landing

SOURCE = "lineage-graph"
_MOST_LISTED = 40
_LONGEST_DIFF_LINE = 200


def table_id(name: str) -> str:
    return f"table://{quote(name, safe='')}"


def term_id(name: str) -> str:
    return f"glossary://{quote(name, safe='')}"


def hit(document: str, uri: str, title: str, locator: str, text: str, updated: str | None = None) -> Hit:
    version = sha256(text)
    return Hit(
        id=evidence_id(document, version, locator, text),
        source=SOURCE,
        document_id=document,
        uri=uri,
        title=title,
        locator=locator,
        text=text,
        version=version,
        updated=updated,
        score=1.0,
    )


def hit_at(place: Place, document: str, title: str, text: str) -> Hit:
    fragment = line_fragment(*place.lines) if place.lines and not is_workbook(place.path) else ""
    return hit(document, uri_of(place.path) + fragment, title, locator_of(place), text)


def locator_of(place: Place) -> str:
    if is_catalog_entry(place.path):
        return "catalog entry"
    within = f"macro {place.macro}" if place.macro else file_name(place.path)
    return f"{within}, {line_range(*place.lines)}" if place.lines else within


def commit_uri(landing: Landing, path_today: str | None) -> str:
    """Its web page; else the file it changed, or the checkout if that file is gone."""
    local = uri_of(path_today or landing.repository.checkout.top)
    return landing.web_page or f"{local}#commit={landing.commit.hash}"


def diff_lines(
    landing: Landing, files: Sequence[FileChange], text_of: Callable[[str], str | None], context: int
) -> list[str]:
    lines = []
    for change in files:
        old, new = (text_of(version) if version else "" for version in (change.before, change.after))
        names = (f"a/{landing.relative(change.old_path)}", f"b/{landing.relative(change.path)}")
        if old is None or new is None:
            lines += [f"--- {names[0]}", f"+++ {names[1]}", "(this version of the file was not kept)"]
        else:
            lines += difflib.unified_diff(old.splitlines(), new.splitlines(), *names, n=context, lineterm="")
    return [line if len(line) <= _LONGEST_DIFF_LINE else f"{line[:_LONGEST_DIFF_LINE]}…" for line in lines]


def fenced(lines: Sequence[str], language: str, most: int) -> str:
    more = [f"… {most} of {len(lines):,} lines are shown"] * (len(lines) > most)
    return "\n".join([f"```{language}", *(line.replace("```", "` ` `") for line in lines[:most]), *more, "```"])


def listed(items: Iterable[str], most: int = _MOST_LISTED, separator: str = ", ") -> str:
    """A list that is cut says so, with its full count."""
    names = [one_line(item or "-", 400) for item in items]
    return separator.join(names[:most]) + (f" ({most} of {len(names):,} are listed)" if len(names) > most else "")
