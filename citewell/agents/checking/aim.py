"""A true quote that is the wrong answer: it is about another table, ticket, date, place or row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from citewell.agents.checking.spans_of_time import Stretch, is_of_that_time, stretches_asked
from citewell.agents.statements import Statement, statements, touched_by
from citewell.core.evidence import Evidence
from citewell.core.names import TICKET_KEY, contains_literal, identifiers, literals, refers_to
from citewell.core.periods import MONTH, WEEKDAYS
from citewell.core.words import STOP_WORDS, stem, stems

_ASKS_FOR_A_CAUSE = re.compile(r"\b(?:why|cause[ds]?|behind|reason|chang\w+|happened|broke)\b", re.IGNORECASE)
_ASKS_FOR_A_PLACE = re.compile(r"\bwhere\b|\b(?:which|what) (?:\w+ ){1,2}in\b", re.IGNORECASE)
_YES_OR_NO = re.compile(r"\W*(?:is|are|was|were|do|does|did)\b", re.IGNORECASE)
_LEAD_DAYS = 3  # a change often lands a few days before it shows
_NAME = r"[A-Z][A-Za-z]+(?: [A-Z][A-Za-z]+)*"
_NO_NAME = re.compile(rf"{MONTH}|{'|'.join(WEEKDAYS)}|SQL|UTC", re.IGNORECASE)
_NUMBERED = "tier|phase|step|level|sprint|week|day|stage|group|cohort|wave|batch|zone|shard|line|pr|request|severity"
# A name or number that picks one of a kind, with the word that says of which.
_PICKERS = (
    re.compile(rf"\b(?P<kind>[Ii]n|[Ff]or) (?:the )?(?P<which>{_NAME})\b"),
    re.compile(rf"\b[Tt]he (?P<which>{_NAME}) (?P<kind>[a-z]{{3,}})"),
    re.compile(rf"\b(?P<kind>{_NUMBERED}) #?(?P<which>\d{{1,6}})(?![\w%:/-]|[.,]\d)", re.IGNORECASE),
)
_FRAMING = stems("name value date type number id description")


@dataclass(frozen=True)
class Aim:
    question: str

    @cached_property
    def _literals(self) -> Sequence[str]:
        return literals(self.question)

    @cached_property
    def _stretches(self) -> list[Stretch]:
        return stretches_asked(self.question)

    def unmentioned(self, passage: Evidence) -> str | None:
        """A reason, if the question names things exactly and the passage has none of them."""
        text = f"{passage.document_id} {passage.in_context}"
        if self._literals and not any(refers_to(text, literal) for literal in self._literals):
            return f"Its source does not mention {self._literals[0]}."
        return None

    def is_of_its_time(self, text: str) -> bool | None:
        """None if the question names no time, or the text does not tell."""
        lead_days = _LEAD_DAYS * bool(_ASKS_FOR_A_CAUSE.search(self.question))
        return is_of_that_time(self._stretches, text, lead_days) if self._stretches else None

    def missed_by(self, passage: Evidence, start: int, end: int) -> str | None:
        """A reason, if the quoted statements are about something else of the kind asked about."""
        if not (own := touched_by(passage, start, end)):
            return None
        rules = (self._a_sibling, self._another_time, self._another_of_its_kind, self._another_row)
        return next(chain(*(rule(passage, own) for rule in rules)), None)

    def _a_sibling(self, passage: Evidence, own: Sequence[Statement]) -> Iterator[str]:
        text = f"{passage.document_id} {passage.context} {_joined(own)}"
        if own[0].kind != "code" and not any(refers_to(text, literal) for literal in self._literals):
            for subject in identifiers(" ".join(own[0].text.split()[:3]))[:1]:
                yield from (f"It is about {subject}, not {name}." for name in self._literals if _alike(name, subject))

    def _another_time(self, passage: Evidence, own: Sequence[Statement]) -> Iterator[str]:
        if not self._stretches or own[0].kind == "code":
            return
        before = [other for other in statements(passage) if other.block == own[0].block and other.end <= own[0].start]
        scopes = (_joined(own), *(other.text for other in reversed(before)), passage.context, passage.text)
        times = list(map(self.is_of_its_time, scopes))
        # The nearest date counts, but the account of what happened on the day asked about may well name other days.
        is_account = own[0].kind != "row" and any(times[1:-1]) and not any(_is_parallel(own[0], s) for s in before)
        if next((time for time in times if time is not None), None) is False and not is_account:
            yield f"It is about another time than {self.question[self._stretches[0].start : self._stretches[0].end]}."

    def _another_of_its_kind(self, passage: Evidence, own: Sequence[Statement]) -> Iterator[str]:
        """As "in Germany" for "in France", and "tier 3" for "tier 2"."""
        text = f"{passage.context}\n{_joined(own)}"
        paragraph = [other for other in statements(passage) if other.block == own[0].block and other not in own]
        setting = stems(" ".join([text, *(other.text for other in paragraph if not _is_parallel(own[0], other))]))
        given = list(_picks(text))
        for kind, which in _picks(self.question):
            is_in_doubt = _YES_OR_NO.match(self.question) and self.question.rstrip("? ").endswith(which)
            is_narrowed = kind == "in" and _ASKS_FOR_A_PLACE.search(self.question)  # Paris is in France
            if is_in_doubt or is_narrowed or _is_among(which, text, setting):
                continue
            for other in (other for its_kind, other in given if its_kind == kind):
                if other.isdigit() == which.isdigit() and not contains_literal(self.question, other):
                    yield f"It is about {f'{kind} ' * which.isdigit()}{other}, not {which}."

    def _another_row(self, passage: Evidence, own: Sequence[Statement]) -> Iterator[str]:
        row, asked = own[0], stems(self.question)
        if len(own) > 1 or not row.cells:
            return
        for position, (header, cell) in enumerate(row.cells):
            if not cell and (named := stems(header)) - _FRAMING and named <= asked:
                yield f"Its row leaves {header} blank."
            if self._names(cell):
                continue
            column = (s.cells[position] for s in statements(passage) if len(s.cells) == len(row.cells))
            for other in (value for name, value in column if name == header and self._names(value)):
                if not contains_literal(f"{passage.context} {row.text}", other.strip("`")):
                    yield f"It is not the row for {other}."
        key, known = row.cells[0][1], stems(f"{passage.document_id} {passage.in_context}")
        if re.fullmatch(_NAME, key) and not any(self._names(cell) for _, cell in row.cells):
            for _, which in _picks(self.question):
                if not which.isdigit() and not stems(which) & known:
                    yield f"The table has no row for {which}."

    def _names(self, cell: str) -> bool:
        """Whether the question picks a row by this cell. It may use a plain word such as "open" in passing."""
        cell = cell.strip("`")
        is_name = bool(identifiers(cell) or re.fullmatch(_NAME, cell)) and bool(stems(cell) or cell.isupper())
        return is_name and bool(re.search(rf"(?<=\W)(?{'-' * cell.isupper()}i:{re.escape(cell)})(?!\w)", self.question))


def _joined(own: Sequence[Statement]) -> str:
    return " ".join(statement.text for statement in own)


def _picks(text: str) -> Iterator[tuple[str, str]]:
    for match in chain(*(picker.finditer(text) for picker in _PICKERS)):
        kind, which = match["kind"].lower(), match["which"]
        if not (_NO_NAME.match(which) or _NO_NAME.fullmatch(kind)) and (
            kind in ("in", "for") or kind not in STOP_WORDS
        ):
            yield stem(kind), which


def _is_among(which: str, text: str, setting: set[str]) -> bool:
    initials = "".join(word[0] for word in which.split())
    spelt_out = r"\w* (?:of |and )?".join(which) if which.isupper() else which
    return bool(stems(which) & setting or re.search(rf"\b(?:{spelt_out}|{initials}\b(?<=\w\w))", text))


def _alike(one: str, other: str) -> bool:
    """Tickets of one tracker, or names that differ in one part, as `net_rev_usd` and `net_rev_eur` do."""
    if TICKET_KEY.fullmatch(one) and TICKET_KEY.fullmatch(other):
        return True
    mine, theirs = (re.split(r"[_.]", name.casefold()) for name in (one, other))
    return len(set(mine) - set(theirs)) <= 1 and len(set(theirs) - set(mine)) <= 1 and bool(set(mine) & set(theirs))


def _is_parallel(one: Statement, other: Statement) -> bool:
    """Saying the same of another thing."""
    mine, theirs = (stems(re.sub(r"\d+|(?<=.)\b[A-Z]\w+", "", s.text)) for s in (one, other))
    return 2 * len(mine & theirs) >= max(len(mine), len(theirs), 1)
