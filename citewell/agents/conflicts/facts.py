"""Each value that a passage states as holding, with the words that say what it is the value of."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

from citewell.agents.conflicts.code_values import COMMENT, values_set
from citewell.agents.conflicts.values import Amount, Value, values_in
from citewell.agents.statements import Statement, statements
from citewell.core.document import OUTDATED
from citewell.core.evidence import Evidence
from citewell.core.names import TICKET_KEY

# What once held, what might hold, and what is only an example.
_NOT_IN_FORCE = re.compile(
    r"\b(?:used to|previously|formerly|originally|no longer|anymore|(?:the )?(?:old|former|previous|legacy) (?!\d|day)"
    r"|(?:was|were|had been)\b.*\b(?:now|today|until|before|prior to)|(?:until|before|prior to)\b.*\b(?:was|were)"
    r"|(?:chang|rais|lower|increas|decreas|reduc|extend|shorten|mov|bump|updat|switch)(?:ed|e|ing)?\b.*\bfrom\b.*\bto"
    r"|went from|(?:up|down) from|instead of|rather than|took over|handed"
    r"|could|might|would|propos\w+|suggest\w*|maybe|perhaps|considering|wants? to|what if|suppose|imagine"
    r"|for (?:example|instance)|e\.g)\b|→|->|\?$",
    re.IGNORECASE,
)
_NO_RULES = re.compile(
    r"change ?log|release notes|\b(?:proposal|draft|rfc|examples?|template)\b|^test_|_test\.|\.(?:diff|patch)$", re.I
)
_DENIED = re.compile(r"(?:\bnot|n['’]t|\bnever) (?:(?:be|been|owned|maintained|run|at|on|by) ){0,3}$", re.IGNORECASE)
_CLAUSE_EDGE = re.compile(r";|,? (?:and|but|while|whereas|or) |, | \(")
_ALIAS = re.compile(r"\bas\s+\w+", re.IGNORECASE)
_NAMES_ITS_ENTRY = re.compile(r"[\s-]*(?:name|id|job|table|dag_id|task_id)\s*[:=]")
_KEY_WORDS = 4


@dataclass(frozen=True)
class Fact:
    passage: Evidence
    statement: Statement
    value: Value
    shown: str  # the value as it is written
    before: str  # the clause, cell or code around it
    after: str
    nearby: str = ""  # its sentence's subject, or its line's comment and enclosing names
    is_code: bool = False

    @property
    def clause(self) -> str:
        return f"{self.before} {self.after}"

    def with_value(self, shown: str) -> str:
        return f"{self.nearby} {self.before}{shown}{self.after}".strip()


@lru_cache(maxsize=512)
def facts_in(passage: Evidence) -> Sequence[Fact]:
    if passage.language == "diff" or OUTDATED in passage.tags or _NO_RULES.search(passage.context):
        return ()
    found = statements(passage)
    facts: list[Fact] = []
    for position, statement in enumerate(found):
        if statement.kind == "code":
            facts += _of_code(passage, found, position)
        elif _NOT_IN_FORCE.search(statement.text):
            continue
        elif statement.kind == "row":
            facts += _of_row(passage, statement)
        else:
            facts += _of_sentence(passage, statement, statement.text, _lead_in(found, position))
    return tuple(facts)


def _of_sentence(passage: Evidence, statement: Statement, text: str, lead_in: str = "") -> Iterator[Fact]:
    """A sentence is cut into clauses only between two values, so that each keeps all that qualifies it."""
    values = values_in(text)
    seams = (_CLAUSE_EDGE.search(text, one.end, other.start) for one, other in pairwise(values) if one.kind != "date")
    edges = [(0, 0), *(seam.span() for seam in seams if seam), (len(text), len(text))]
    for (_, start), (end, _) in pairwise(edges):
        subject = "" if not start or len(text[start:end].split()) > 7 else text[: values[0].start]
        for value in values:
            if start <= value.start < end and not _DENIED.search(text[: value.start]):
                shown, nearby = text[value.start : value.end], f"{lead_in} {subject}".strip()
                yield Fact(passage, statement, value, shown, text[start : value.start], text[value.end : end], nearby)


def _lead_in(found: Sequence[Statement], position: int) -> str:
    """Of an item in a list."""
    above = next((s for s in reversed(found[: position + 1]) if s.kind != "item"), None)
    return above.text if found[position].kind == "item" and above and above.text.endswith(":") else ""


def _of_row(passage: Evidence, row: Statement) -> Iterator[Fact]:
    """A cell's value is of its column, and of the thing that the cells before it name."""
    cells = row.text.split("; ")
    for position, cell in enumerate(cells[1:], 1):
        keys = [key for key in cells[1:position] if len(key.split()) <= _KEY_WORDS and not values_in(key)]
        subject = " ".join(key.partition(": ")[2] or key for key in (cells[0], *keys))
        for value in values_in(cell):
            before = f"{subject} {cell[: value.start]}"
            yield Fact(passage, row, value, cell[value.start : value.end], before, cell[value.end :])


def _of_code(passage: Evidence, found: Sequence[Statement], position: int) -> Iterator[Fact]:
    line = found[position]
    above = [other.text for other in found[:position] if other.block == line.block]
    is_diff = line.text.startswith("+") or any(other.text.startswith(("@@", "+")) for other in found)
    if is_diff or any("is_incremental" in text for text in above[-3:]):
        return
    for value in values_set(line.text):
        below = [other.text for other in found[position + 1 : position + 5] if other.block == line.block]
        nearby = " ".join([*_comments_and_parents(line.text, above), *_alias(line.text, below)])
        before, after = line.text[: value.start], line.text[value.end :]
        if value.kind == "time" and "*" in line.text[value.start : value.end]:
            before += " schedule"
        yield Fact(passage, line, value, _spelt(line.text, value), before, after, TICKET_KEY.sub("", nearby), True)


def _spelt(line: str, value: Value) -> str:
    """With the unit that the code gives elsewhere."""
    written = line[value.start : value.end]
    unit = value.meaning.ends[0].unit if isinstance(value.meaning, Amount) else None
    if not unit or value.kind != "duration" or not re.fullmatch(r"[\d_.]+", written):
        return written
    names: dict[int | Decimal, str] = {1: "second", 60: "minute", 3600: "hour", 86_400: "day", 604_800: "week"}
    name = names.get(unit[1], "millisecond") if unit[0] == "time" else "year" if unit[1] == 12 else "month"
    return f"{written} {name}{'s' * (written != '1')}"


def _comments_and_parents(line: str, above: Sequence[str]) -> Iterator[str]:
    depth, is_adjacent, is_named = _depth(line), True, False
    for text in reversed(above):
        is_comment = bool(COMMENT.fullmatch(text.strip()))
        is_adjacent &= is_comment
        if is_adjacent:
            yield text
        elif not is_named and _NAMES_ITS_ENTRY.match(text) and _depth(text) <= depth:
            is_named = True
            yield text.replace("name", "", 1)
        elif not is_comment and _depth(text) < depth:
            depth = _depth(text)
            if text.rstrip().endswith((":", "(", "{")):
                yield text


def _alias(line: str, below: Sequence[str]) -> list[str]:
    """The name that the end of a CASE gives to what this line helps to compute."""
    is_open = re.search(r"\bwhen\b", line, re.IGNORECASE) and not _ALIAS.search(line)
    return _ALIAS.findall(" ".join(below))[:1] if is_open else []


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip(" \t-"))
