"""The lines of code that use a name or feed it, for questions such as "what depends on fct_orders?"."""

import re
from collections.abc import Iterator, Sequence

from citewell.agents.excerpts import excerpt_spans
from citewell.agents.fit import is_test
from citewell.agents.statements import Statement, statements
from citewell.core.document import PROSE_LANGUAGES
from citewell.core.evidence import Evidence
from citewell.core.names import contains_literal

_COMMENT = re.compile(r"(?:^|\s)(?:#|--|//)\s.*")
_CTE = re.compile(r"(\w+)\s+as\s*\(", re.IGNORECASE)
_READS = re.compile(r"\b(?:from|join)\s+([\w.{\"`]+)", re.IGNORECASE)


def uses_of(name: str, passages: Sequence[Evidence]) -> Iterator[tuple[Evidence, int, int]]:
    """One span for each definition that uses the name, and one for each file of tests.

    Its own definition and comments do not count, nor does a file's import when a use in it is shown.
    """
    code = [p for p in passages if p.language not in PROSE_LANGUAGES and not contains_literal(p.context, name)]
    uses = [(p, line) for p in code for line in statements(p) if contains_literal(_COMMENT.sub("", line.text), name)]
    shown: set[tuple[str, object]] = set()
    for passage, line in sorted(uses, key=lambda use: (is_test(use[0]), use[0].language == "yaml", _is_import(*use))):
        span = (line.start, line.end)
        user: object = "" if is_test(passage) else passage.heading
        if passage.language == "yaml":  # the line alone would not say whose entry it is in
            holding = (s for s in excerpt_spans(passage, False) if s[0] <= line.start and line.end <= s[1])
            span = min((s for s in holding if "name:" in passage.text[s[0] : line.start]), default=span, key=_length)
            user = (passage.heading, span)
        is_redundant = _is_import(passage, line) and any(document == passage.document_id for document, _ in shown)
        if (passage.document_id, user) not in shown and not is_redundant:
            shown.add((passage.document_id, user))
            yield passage, *span


def inputs_of(name: str, passages: Sequence[Evidence]) -> Iterator[tuple[Evidence, int, int]]:
    """The FROM and JOIN lines of the SQL that defines the name, less those that read its own CTEs."""
    own = [passage for passage in passages if passage.language == "sql" and contains_literal(passage.context, name)]
    ctes = {cte.casefold() for passage in own for cte in _CTE.findall(passage.text)}
    for passage in own:
        for line in statements(passage):
            if any(table.casefold() not in ctes for table in _READS.findall(_COMMENT.sub("", line.text))):
                yield passage, line.start, line.end


def _is_import(passage: Evidence, line: Statement) -> bool:
    return passage.language not in ("sql", "yaml") and bool(re.search(r"\bimport\b|^\s*\w+,$", line.text))


def _length(span: tuple[int, int]) -> int:
    return span[1] - span[0]
