"""Finds which old part became which new part."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from sqlglot import exp

Item = TypeVar("Item")
Key = Callable[[Item], Hashable]


@dataclass
class Pairing(Generic[Item]):
    removed: list[Item]
    added: list[Item]
    pairs: list[tuple[Item, Item]]

    @classmethod
    def of(cls, old: Iterable[Item], new: Iterable[Item]) -> "Pairing[Item]":
        return cls(list(old), list(new), [])

    def by_key(self, old_key: Key[Item], new_key: Key[Item] | None = None) -> "Pairing[Item]":
        """Pairs, in order, those still single whose keys are equal. A key of None matches nothing."""
        waiting: dict[Hashable, list[Item]] = {}
        for item in reversed(self.added):
            waiting.setdefault((new_key or old_key)(item), []).append(item)
        waiting.pop(None, None)
        return self._pair([(item, found.pop()) for item in self.removed if (found := waiting.get(old_key(item)))])

    def by_likeness(self, words: Callable[[Item], Counter[str]], least: float) -> "Pairing[Item]":
        """Pairs those still single that share at least that part of their words, the most alike first."""
        old, new = [words(item) for item in self.removed], [words(item) for item in self.added]
        scores = [(-_likeness(a, b), i, j) for i, a in enumerate(old) for j, b in enumerate(new)]
        chosen: dict[int, int] = {}
        for score, i, j in sorted(scores):
            if -score >= least and i not in chosen and j not in chosen.values():
                chosen[i] = j
        return self._pair([(self.removed[i], self.added[j]) for i, j in sorted(chosen.items())])

    def by_elimination(self) -> "Pairing[Item]":
        return self._pair([(self.removed[0], self.added[0])] if len(self.removed) == len(self.added) == 1 else [])

    def _pair(self, pairs: Sequence[tuple[Item, Item]]) -> "Pairing[Item]":
        old, new = {id(item) for item, _ in pairs}, {id(item) for _, item in pairs}
        self.removed = [item for item in self.removed if id(item) not in old]
        self.added = [item for item in self.added if id(item) not in new]
        self.pairs += pairs
        return self


def words_of(node: exp.Expr) -> Counter[str]:
    return Counter(part.name.lower() for part in node.walk() if isinstance(part, exp.Identifier | exp.Literal))


def columns_of(node: exp.Expr) -> Counter[str]:
    return Counter({column.name.lower() for column in node.find_all(exp.Column)})


def _likeness(old: Counter[str], new: Counter[str]) -> float:
    return 2 * (old & new).total() / (old.total() + new.total() or 1)
