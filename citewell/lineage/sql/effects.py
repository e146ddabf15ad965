"""What the difference between two versions does to their results."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from citewell.lineage.sql.pairing import Pairing
from citewell.lineage.sql.relations import Field, Relation


@dataclass
class Effect:
    rows: bool = False
    any_column: bool = False
    columns: set[str] = field(default_factory=set)
    added: set[str] = field(default_factory=set)
    renamed: set[str] = field(default_factory=set)  # old and new names of values that stay the same

    @property
    def changes_data(self) -> bool:
        return bool(self.rows or self.any_column or self.columns or self.added)

    def spread(self) -> None:
        """Anything may differ."""
        self.rows = self.any_column = True


def effect_of(before: Mapping[str, Relation], after: Mapping[str, Relation]) -> Effect:
    """Each maps what a script produces, by name, to its contents."""
    effect = Effect()
    results = Pairing.of(before.items(), after.items()).by_key(lambda result: result[0])
    if len(before) == len(after) == 1:
        results.by_elimination()
    for (old_name, old), (new_name, new) in results.pairs:
        effect.rows |= old.rows.digest != new.rows.digest or old_name != new_name
        _compare_columns(old, new, effect)
    for names, singles in ((effect.columns, results.removed), (effect.added, results.added)):
        for _, relation in singles:
            effect.rows = True
            effect.any_column |= bool(relation.rests)
            names.update(relation.named)
    return effect


def _compare_columns(old: Relation, new: Relation, effect: Effect) -> None:
    effect.any_column |= sorted(rest.trail.digest for rest in old.rests) != sorted(r.trail.digest for r in new.rests)
    dropped = [name for relation in (old, new) for rest in relation.rests for name in rest.dropped]
    gone, come = [], []
    for name in dict.fromkeys([*old.named, *new.named, *dropped]):
        was, now = _digests(old, name), _digests(new, name)
        if name in old.named and name not in new.named and _only_beside_star(old, new, name):
            now = []
        if name in new.named and name not in old.named and _only_beside_star(new, old, name):
            was = []
        if was and now and was != now:
            effect.columns.add(name)
        elif was and not now:
            gone.append((name, was[0]))
        elif now and not was:
            come.append((name, now[0]))
    pairing = Pairing.of(gone, come).by_key(lambda column: column[1])
    effect.renamed.update(name for pair in pairing.pairs for name, _ in pair)
    effect.columns.update(name for name, _ in pairing.removed)
    effect.added.update(name for name, _ in pairing.added)


def _only_beside_star(named: Relation, other: Relation, name: str) -> bool:
    """A column listed beside a `*` is not also within it, so it is absent from a version that has only the `*`."""
    return named.in_order and any(name not in rest.dropped for rest in named.rests) and bool(other.rests)


def _digests(relation: Relation, name: str) -> list[int]:
    fields = [each for each in relation.fields if each.name == name]
    if not fields and (trail := relation.column(name)):
        fields = [Field(name, trail)]
    return [trail.digest for _, trail in fields]
