"""Exact search and line ranges, over the files as they were ingested."""

import re

from citewell.core.access import Principal
from citewell.core.document import PROSE_LANGUAGES
from citewell.core.errors import UsageError
from citewell.core.evidence import Evidence, Hit, SearchResult, evidence_id, line_fragment, line_range
from citewell.core.index import PassageIndex, StoredFile
from citewell.core.names import contains_literal
from citewell.core.words import checked_question
from citewell.telemetry.spans import span

MAX_LINES = 400
_MAX_CHARACTERS = 40_000
_MOST_MATCHES = 500
_MOST_FILES = 3
_MOST_PASSAGES = 20
_LINES_OPENED = re.compile(r"#L(\d+)(?:-L(\d+))?$")


class CodeSearch:
    def __init__(self, index: PassageIndex) -> None:
        self._index = index

    @span("match text")
    def search(self, principal: Principal, pattern: str, path: str, limit: int) -> SearchResult:
        pattern = checked_question(pattern)
        passages = self._index.match_text(principal, pattern, path, _MOST_MATCHES)
        hits = [Hit(**dict(p.evidence), score=_score(p.evidence, pattern)) for p in passages]
        hits.sort(key=lambda hit: -hit.score)
        total = f"{len(hits)}{' or more' * (len(hits) == _MOST_MATCHES)}"
        notes = (f"Showing {limit} of {total} passages that hold '{pattern}'.",) if len(hits) > limit else ()
        return SearchResult(hits=tuple(hits[:limit]), notes=notes)

    @span("read lines")
    def read(self, principal: Principal, path: str, first: int, last: int | None) -> SearchResult:
        if last is not None and last < first:
            raise UsageError(f"The range ends at line {last}, before it starts at line {first}.")
        files = self._index.files_named(principal, path, _MOST_FILES + 1)
        if not files:
            return SearchResult(notes=(f"No ingested file is named '{path}'.",))
        long_enough = [file for file in files[:_MOST_FILES] if file.passages or first <= len(file.lines)]
        if not long_enough:
            raise UsageError(f"{files[0].path} has {len(files[0].lines)} lines, so it has no line {first}.")
        notes = [f"More than {_MOST_FILES} files are named '{path}'; give more of the path."] * (
            len(files) > _MOST_FILES
        )
        hits = []
        for file in long_enough:
            if file.passages:
                among = _passages_within(file, first, last)
                hits += [Hit(**dict(passage), score=1.0) for passage in among[:_MOST_PASSAGES]]
                notes.append(
                    f"{file.path} is read by passage; showing {min(len(among), _MOST_PASSAGES)} of {len(among)}."
                )
                continue
            whole = "\n".join(file.lines[first - 1 : last])
            hit = _lines_of(file, first, "\n".join(whole[:_MAX_CHARACTERS].split("\n")[:MAX_LINES]))
            hits.append(hit)
            if hit.text != whole:
                notes.append(f"{file.path} was cut short at {hit.locator} of {len(file.lines)}.")
        return SearchResult(hits=tuple(hits), notes=tuple(notes))


def _passages_within(file: StoredFile, first: int, last: int | None) -> list[Evidence]:
    """Those on these lines; all of them in a format that has no lines."""
    return [
        passage
        for passage in file.passages
        if not (lines := _LINES_OPENED.search(passage.uri))
        or (first <= int(lines[2] or lines[1]) and (last is None or int(lines[1]) <= last))
    ]


def _lines_of(file: StoredFile, first: int, text: str) -> Hit:
    last = first + text.count("\n")
    locator = line_range(first, last)
    return Hit(
        id=evidence_id(file.path, file.version, locator, text),
        source=file.source,
        document_id=file.path,
        uri=file.uri + line_fragment(first, last),
        title=file.title,
        locator=locator,
        text=text,
        version=file.version,
        language=file.language,
        updated=file.updated,
        tags=file.tags,
        score=1.0,
    )


def _score(evidence: Evidence, pattern: str) -> float:
    """Definitions, then whole-word uses, then parts of longer names; code before prose."""
    level = 2 if contains_literal(evidence.context, pattern) else int(contains_literal(evidence.text, pattern))
    return (1 + 2 * level + (evidence.language not in PROSE_LANGUAGES)) / 6
