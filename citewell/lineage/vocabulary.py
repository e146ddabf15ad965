"""Finds the tables, columns and terms that a text names."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from citewell.core.errors import CitewellError
from citewell.core.movement import MOVED
from citewell.core.names import TICKET_KEY
from citewell.core.words import STOP_WORDS, stem, words
from citewell.lineage.model import (
    Column,
    Lineage,
    Table,
    Term,
    by_last_part,
    full_name,
    keys_by_column,
    last_part,
    may_be_same,
    unquoted,
)
from citewell.lineage.walk import hops_from

_TOKEN = re.compile(r"`([^`]+)`|([\w$]+(?:[.-][\w$]+)*)")
_LAYERS = frozenset("fct fact dim stg int rpt mart agg base vw raw".split())  # noqa: SIM905
# With those for movement, the words that ask about a change. Alone, they name no table or column.
_FRAME = frozenset(
    map(
        stem,
        """go went gone look seem appear keep kept start stop number figure value metric data table column model
        dashboard report job upstream downstream happen happened cause caused since around last between after before
        near during logic definition code sql commit feed over again now still made""".split(),  # noqa: SIM905
    )
)
_BESIDE_A_NAME = _FRAME | {"total", "count"}
_LONGEST_PHRASE = 6
_TERM, _TABLE, _COLUMN, _PART = 4, 3, 2, 1  # which counts first among phrases of one length


class LineageError(CitewellError):
    """Lineage could not be built."""


@dataclass(frozen=True)
class Subject:
    said: str  # the words it was read from
    targets: tuple[Column, ...]  # a whole table has an empty column
    term: Term | None = None
    others: tuple[str, ...] = ()  # further things that the text asks about, as in "A and B"


@dataclass(frozen=True)
class _Match:
    subject: Subject
    rank: tuple[int, int]
    is_exact: bool


class Vocabulary:
    def __init__(self, lineage: Lineage) -> None:
        self.lineage = lineage

    def sound(self) -> "Vocabulary":
        """For a caller that would take finding nothing for an answer."""
        if self.lineage.failure:
            raise LineageError(self.lineage.failure)
        return self

    def tables_named(self, name: str) -> list[str]:
        """The keys that a name fits. A table's own name counts before its name in the warehouse."""
        name = unquoted(name.strip().lower())
        alike = self._by_last_part.get(last_part(name), ())
        exact = [table.key for table in alike if name in (table.name, full_name(table.key))]
        fitting = [table for table in alike if may_be_same(table.relation, name) or may_be_same(table.name, name)]
        return exact or [table.key for table in fitting if table.files] or [table.key for table in fitting]

    def similar_names(self, name: str) -> list[str]:
        return difflib.get_close_matches(name.lower(), [table.name for table in self.lineage.tables.values()], 3, 0.7)

    def terms_named(self, name: str) -> list[Term]:
        return list(self._terms.get(_phrase(name), ()))

    def terms_in(self, text: str) -> list[tuple[str, Term]]:
        """Each term with the words that name it. "Net revenue" does not also name the term "revenue"."""
        found, covered = [], set[int]()
        for start, end, said in sorted(_spans(text), key=lambda span: span[0] - span[1]):
            if (terms := self.terms_named(said)) and _is_meant(said) and not covered & set(range(start, end)):
                covered.update(range(start, end))
                found += [(said, term) for term in terms]
        return found

    def subject_of(self, text: str) -> Subject | None:
        """What a question about a change is about. None rather than a guess, if it spells out an unknown name."""
        for said, term in self.terms_in(text):  # "takings (Net revenue)" names one thing
            text = text.replace(f"{said} ({term.name})", said)
        asked = text
        names = [
            a or b
            for a, b in _TOKEN.findall(text)
            if a or (re.search(r"[a-z][._]|_", b, re.I) and not TICKET_KEY.fullmatch(b))
        ]
        names = names or ([text.strip()] if self.tables_named(text) else [])
        exact = [match for name in names if (match := self._exactly(name))]
        if names and not exact:
            return None
        for name in names:
            text = text.replace(name, " , ")
        matches = sorted((*exact, *self._by_words(text)), key=lambda m: (m.is_exact, m.rank), reverse=True)
        tables = [m.subject for m in matches if not any(column for _, column in m.subject.targets)]
        columns = [m for m in matches if m.subject not in tables]
        for table in tables:
            for match in (match for match in columns if table.said not in match.subject.said):
                if within := tuple(t for t in match.subject.targets if (t[0], "") in table.targets):
                    return replace(match.subject, said=f"{match.subject.said} in {table.said}", targets=within)
        if not matches:
            return None
        best = matches[0].subject
        is_table_name = matches[0].is_exact and best in tables
        others = [
            m.subject.said
            for m in matches
            if m.subject.targets != best.targets and _are_listed(best.said, m.subject.said, asked)
        ]
        targets = best.targets if is_table_name else self._furthest_down(best.targets)
        return replace(best, targets=targets, others=tuple(dict.fromkeys(others)))

    def _exactly(self, name: str) -> _Match | None:
        owner, _, column = name.lower().rpartition(".")
        tables = self.lineage.tables
        holders = [k for k in self.tables_named(owner) if column in tables[k].columns or not tables[k].has_all_columns]
        if keys := self.tables_named(name):
            return _Match(Subject(name, tuple((key, "") for key in keys)), (1, _TERM), True)
        targets = tuple((key, column) for key in (holders if owner else self._by_column.get(column, ())))
        terms = [
            t
            for t in self.lineage.terms
            if t.metric and set(t.columns) & set(targets) and t in self.terms_named(column)
        ]
        if targets:
            own = terms[0].columns if terms and not owner else targets
            return _Match(Subject(name, own, terms[0] if terms else None), (1, _COLUMN), True)
        if reads := [
            (key, "")
            for e in self.lineage.exposures
            if e.name.lower() == name.lower()
            for key in e.reads
            if key in tables
        ]:
            return _Match(Subject(name, tuple(reads)), (1, _TERM), True)
        term = next((term for term in self.terms_named(name) if _targets(term)), None)
        return _Match(Subject(name, _targets(term), term), (1, _COLUMN), True) if term else None

    def _by_words(self, text: str) -> Iterator[_Match]:
        for start, end, said in _spans(text):
            before, after = re.search(r"([^\W\d]\w*) +$", text[:start]), re.match(r" +([^\W\d]\w*)", text[end:])
            phrase = _phrase(said)
            if _is_noun(after) or not _is_meant(said):  # in "the refund policy", the thing asked about is the policy
                continue
            terms = [term for term in self._terms.get(phrase, ()) if _targets(term)]
            if terms:
                yield _Match(Subject(said, _targets(terms[0]), terms[0]), (len(phrase), _TERM), False)
            if not set(_phrase(MOVED.sub("", said))) <= _FRAME:
                for kind, (targets, term) in self._phrases.get(phrase, {}).items():
                    if kind != _PART or not _is_noun(before):  # "gross revenue" is not "net revenue"
                        yield _Match(Subject(said, tuple(targets), term), (len(phrase), kind), False)

    def _furthest_down(self, targets: Sequence[Column]) -> tuple[Column, ...]:
        """Of one name along a chain of tables, the last: its ancestors include the rest."""
        if len(keys := {key for key, _ in targets}) < 2:
            return tuple(targets)
        parents = [parent for key in keys for parent in self.lineage.tables[key].parents]
        above = {*parents, *hops_from(self.lineage, parents, "upstream")}
        return tuple(target for target in targets if target[0] not in above) or tuple(targets)

    @cached_property
    def _by_last_part(self) -> Mapping[str, Sequence[Table]]:
        return by_last_part(self.lineage.tables.values())

    @cached_property
    def _by_column(self) -> Mapping[str, Sequence[str]]:
        return keys_by_column(self.lineage.tables.values())

    @cached_property
    def _terms(self) -> Mapping[tuple[str, ...], Sequence[Term]]:
        """A term that says how it is measured comes first, then one that says what it means."""
        found = defaultdict(list)
        for term in sorted(self.lineage.terms, key=lambda term: (not term.metric, not term.definition)):
            for phrase in {_phrase(name) for name in (term.name, *term.synonyms)} - {()}:
                found[phrase].append(term)
        return dict(found)

    @cached_property
    def _phrases(self) -> Mapping[tuple[str, ...], Mapping[int, tuple[list[Column], Term | None]]]:
        """Names as people say them: "daily revenue" for fct_daily_revenue."""
        found: dict[tuple[str, ...], dict[int, tuple[list[Column], Term | None]]] = defaultdict(dict)
        for table in self.lineage.tables.values():
            parts = words(last_part(table.name))
            for said in {" ".join(parts), " ".join(parts[1:] if set(parts[:1]) & _LAYERS else parts)}:
                found[_phrase(said)].setdefault(_TABLE, ([], None))[0].append((table.key, ""))
        for exposure in self.lineage.exposures:
            reads = [(key, "") for key in exposure.reads if key in self.lineage.tables]
            for phrase in {_phrase(exposure.name), _phrase(exposure.label)} if reads else ():
                found[phrase].setdefault(_TABLE, (reads, None))
        for column, keys in self._by_column.items():
            found[_phrase(column)].setdefault(_COLUMN, ([], None))[0].extend((key, column) for key in keys)
        by_head = defaultdict(list)
        for term in (term for term in self.lineage.terms if term.metric):
            by_head[_phrase(term.name)[-1:]].append(term)
        for head, (term, *others) in by_head.items():
            if not others and _targets(term):
                found[head][_PART] = (list(_targets(term)), term)
        return dict(found)


def _targets(term: Term) -> tuple[Column, ...]:
    return (*term.columns, *((key, "") for key in term.tables))


def _phrase(text: str) -> tuple[str, ...]:
    return tuple(map(stem, words(text)))


def _are_listed(one: str, other: str, text: str) -> bool:
    pairs = (map(re.escape, pair) for pair in ((one, other), (other, one)))
    return any(re.search(rf"\b{a}`?(?:,|,? and|,? or) (?:the )?`?{b}\b", text) for a, b in pairs)


def _is_noun(neighbour: re.Match[str] | None) -> bool:
    word = neighbour[1].lower() if neighbour else ""
    is_other = (
        word in STOP_WORDS or stem(word) in _BESIDE_A_NAME or word.endswith(("ing", "ly")) or MOVED.fullmatch(word)
    )
    return bool(word) and not is_other


def _is_meant(said: str) -> bool:
    """An acronym such as IT or US counts only in capitals."""
    return said.isupper() and len(said) > 1 or not set(words(said)) <= STOP_WORDS  # noqa: RUF021


def _spans(text: str) -> Iterator[tuple[int, int, str]]:
    found = list(re.finditer(r"\w+", text))
    for first, start in enumerate(found):
        for end in found[first : first + _LONGEST_PHRASE]:
            if not re.search(r"[,;?!()]", said := text[start.start() : end.end()]):
                yield start.start(), end.end(), said
