"""Whether two versions of an expression differ, and in which part."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from citewell.lineage.sql.fingerprints import fingerprint, fingerprint_of_arguments, terms, unwrapped
from citewell.lineage.sql.pairing import Pairing, columns_of, words_of
from citewell.lineage.sql.scopes import plain_name, table_name
from citewell.lineage.sql.wording import SHORT, Quoter, contrasted, shortened

_Change = tuple[exp.Expr | None, exp.Expr | None]

_MOST_PARTS = 4
_UNIT_OF_MEANING = (
    exp.Column,
    exp.Table,
    exp.DataType,
    exp.JSONExtract,
    exp.JSONExtractScalar,
    exp.Interval,
    exp.Dot,
    exp.Neg,
)


@dataclass(frozen=True)
class Side:
    """One version of a statement, seen from one of its queries."""

    quote: Quoter
    digests: Mapping[int, int]
    tables: Mapping[str, str] = field(default_factory=dict)  # what the other version calls a table or a CTE
    aliases: Mapping[str, str] = field(default_factory=dict)

    def name(self, table: exp.Expr) -> str:
        return self.tables.get(table_name(table), table_name(table))

    def text_key(self, node: exp.Expr) -> int:
        return fingerprint(node, self._stand_in)

    def meaning(self, node: exp.Expr) -> int | None:
        return self.digests.get(id(node))

    def _stand_in(self, node: exp.Expr) -> int | None:
        if isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier):
            first, *others = map(plain_name, node.parts)
            return hash((*filter(None, [self.aliases.get(first, first) if others else first]), *others))
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            return hash((self.name(node), fingerprint_of_arguments(node, self._stand_in, exp.TABLE_PARTS)))
        return None


@dataclass(frozen=True)
class Versions:
    old: Side
    new: Side

    def same(self, old: exp.Expr, new: exp.Expr) -> bool:
        """Written alike, in which case a difference is reported where it arises, or else meaning the same."""
        meaning = self.old.meaning(old)
        is_equivalent = meaning is not None and meaning == self.new.meaning(new)
        return is_equivalent or self.old.text_key(old) == self.new.text_key(new)

    def unmatched(self, old: Sequence[exp.Expr], new: Sequence[exp.Expr]) -> Pairing[exp.Expr]:
        """Those that have no equal in the other version."""
        pairing = Pairing.of(old, new).by_key(self.old.text_key, self.new.text_key)
        pairing.by_key(self.old.meaning, self.new.meaning)
        return Pairing.of(pairing.removed, pairing.added)

    def conditions(self, old: Sequence[exp.Expr], new: Sequence[exp.Expr], noun: str, where: str = "") -> Iterator[str]:
        pairing = self.unmatched(old, new).by_likeness(words_of, 0.7).by_likeness(columns_of, 0.5)
        for before, after in pairing.pairs:
            if not (parts := self.parts(before, after, f"{noun} {shortened(self.new.quote(after), 60)}{where}")):
                was, now = self.whole(before, after)
                parts = [f"changed {noun} {was} to {now}{where}"]
            yield from parts
        yield from (f"added {noun} {shortened(self.new.quote(term))}{where}" for term in pairing.added)
        yield from (f"removed {noun} {shortened(self.old.quote(term))}{where}" for term in pairing.removed)

    def value(self, old: exp.Expr, new: exp.Expr, name: str) -> list[str]:
        return self.parts(old, new, name) or ["changed {} from {} to {}".format(name, *self.whole(old, new))]

    def parts(self, old: exp.Expr, new: exp.Expr, name: str) -> list[str]:
        """Nothing if the whole is short enough to quote, or differs throughout."""
        if max(len(self.old.quote(old)), len(self.new.quote(new))) <= SHORT:
            return []
        changes = list(self._changes(old, new))
        if len(changes) == 1 and changes[0][0] is unwrapped(old):
            return []
        sentences = list(dict.fromkeys(self._sentence(change, name) for change in changes))
        if len(sentences) > _MOST_PARTS:
            sentences[_MOST_PARTS - 1 :] = [f"changed {len(sentences) - _MOST_PARTS + 1} more parts of {name}"]
        return sentences

    def whole(self, old: exp.Expr, new: exp.Expr) -> tuple[str, str]:
        return contrasted(self.old.quote(old), self.new.quote(new))

    def _sentence(self, change: _Change, name: str) -> str:
        old, new = change
        if old and new:
            return "changed {} to {} in {}".format(*self.whole(old, new), name)
        if new:
            return f"added {_role(new)}{shortened(self.new.quote(new))} to {name}"
        return f"removed {_role(old)}{shortened(self.old.quote(old))} from {name}" if old else ""

    def _changes(self, old: exp.Expr, new: exp.Expr) -> Iterator[_Change]:
        old, new = unwrapped(old), unwrapped(new)
        if self.same(old, new):
            return
        connector = next((type(node) for node in (old, new) if isinstance(node, exp.And | exp.Or)), None)
        if connector:
            before, after = terms(old, connector), terms(new, connector)
            if len(self.unmatched(before, after).removed) < len(before) or type(old) is type(new):
                yield from self._listed(before, after) or [(old, new)]
                return
        is_divisible = type(old) is type(new) and not isinstance(old, _UNIT_OF_MEANING)
        changes = self._within(old, new) if is_divisible else []
        is_small = len(changes) > 1 and max(len(self.old.quote(old)), len(self.new.quote(new))) <= SHORT
        yield from changes if changes and not is_small else [(old, new)]

    def _within(self, old: exp.Expr, new: exp.Expr) -> list[_Change]:
        """Nothing if the difference lies in the node itself, or in the order of its arguments."""
        changes: list[_Change] = []
        for key in dict.fromkeys([*old.args, *new.args]):
            was, now = listed_argument(old.args.get(key)), listed_argument(new.args.get(key))
            if list(map(self.old.text_key, was)) == list(map(self.new.text_key, now)):
                continue
            if not all(isinstance(item, exp.Expr) for item in was + now):
                return []
            if not (found := self._listed(was, now)) and len(was) > 1:
                return []
            changes += found
        return changes

    def _listed(self, old: Sequence[exp.Expr], new: Sequence[exp.Expr]) -> list[_Change]:
        pairing = self.unmatched(old, new).by_likeness(words_of, 0.5).by_elimination()
        changes = [change for pair in pairing.pairs for change in self._changes(*pair)]
        return [*changes, *((None, item) for item in pairing.added), *((item, None) for item in pairing.removed)]


def listed_argument(argument: Any) -> list[Any]:
    """An argument of a node may be absent, single or a list."""
    return argument if isinstance(argument, list) else [argument] if argument else []


def _role(node: exp.Expr) -> str:
    """The words that stand before a part, without which it would not be understood."""
    if isinstance(node.parent, exp.And | exp.Or):
        return "condition " if isinstance(node.parent, exp.And) else "alternative "
    if node.arg_key == "default" and isinstance(node.parent, exp.Case):
        return "else "
    return "partition key " if node.arg_key == "partition_by" else ""
