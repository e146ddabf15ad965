"""The lines of code that use a name, for questions such as "what depends on fct_orders?"."""

import re
from collections.abc import Iterator, Sequence

from citewell.agents.excerpts import excerpt_spans
from citewell.agents.statements import statements
from citewell.core.document import PROSE_LANGUAGES
from citewell.core.evidence import Evidence
from citewell.core.names import contains_literal

_COMMENT = re.compile(r"(?:^|\s)(?:#|--|//)\s.*")


def uses_of(name: str, passages: Sequence[Evidence]) -> Iterator[tuple[Evidence, int, int]]:
    """One span for each definition that uses the name; its own definition and comments do not count."""
    seen = set()
    for passage in sorted(passages, key=lambda passage: passage.language == "yaml"):
        if passage.language in PROSE_LANGUAGES or contains_literal(passage.context, name):
            continue
        for line in statements(passage):
            if not contains_literal(_COMMENT.sub("", line.text), name):
                continue
            span = (line.start, line.end)
            if passage.language == "yaml":  # the line alone would not say whose entry it is in
                holding = (s for s in excerpt_spans(passage, False) if s[0] <= line.start and line.end <= s[1])
                span = min(
                    (s for s in holding if "name:" in passage.text[s[0] : line.start]), default=span, key=_length
                )
            if (
                user := (passage.document_id, passage.heading, span if passage.language == "yaml" else None)
            ) not in seen:
                seen.add(user)
                yield passage, *span


def _length(span: tuple[int, int]) -> int:
    return span[1] - span[0]
