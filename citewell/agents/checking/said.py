"""One statement of the evidence, in words: an entailment model knows no SQL, diffs or tables."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

Kind = Literal["prose", "field", "row", "code", "added", "removed", "changed", "former"]
# What a clause of SQL does. A "condition" may be any of a filter, a join's and a case's.
Role = Literal["", "select", "source", "join", "filter", "case", "condition", "order", "group"]
ON_ROWS: tuple[Role, ...] = ("filter", "condition", "join")  # those that may decide which rows are kept

_OPERATORS = tuple(
    (re.compile(rf"\s*(?:{operator})\s*", re.IGNORECASE), f" {words} ")
    for operator, words in (
        ("<>|!=", "is not"),
        (">=", "is at least"),
        ("<=", "is at most"),
        (r"(?<![=>-])>(?!>)", "is greater than"),
        (r"<(?![<-])", "is less than"),
        (r"(?<![:!])==?(?!>)", "is"),
        (r"\bnot in\b", "is not any of"),
        (r"\bin(?= ?\()", "is one of"),
        (r"\bdesc\b", "descending"),
        (r"\basc\b", "ascending"),
        (r"(?<=[\w)]) ?\* ?(?=[\d(])|(?<=[\w)])(?<!select) \* (?!from)", "multiplied by"),
        (r"(?<=[\w)]) / ", "divided by"),
        (r"(?<=[\w)]) - ", "minus"),
        (r"(?<=[\w)]) \+ ", "plus"),
    )
)


@dataclass(frozen=True)
class Said:
    text: str
    kind: Kind
    code: str = ""  # of code: the clause alone
    role: Role = ""
    scope: str = ""  # the named query, or the ticket, that it is part of
    before: str = ""  # of an edit: what went, and what came
    after: str = ""

    @property
    def cells(self) -> list[tuple[str, str]]:
        """Of a row or a field: each label with its value."""
        parts = (cell.partition(": ") for cell in self.text.split("; "))
        return [(label, value) if colon else ("", label) for label, colon, value in parts]


def in_words(code: str) -> str:
    for operator, words in _OPERATORS:
        code = operator.sub(words, code)
    return " ".join(code.split())


@lru_cache(maxsize=4096)
def tokens_of(code: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d]\w*", code.casefold()))
