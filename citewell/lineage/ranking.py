"""How far each change reaches, and which is the likeliest cause."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from citewell.lineage.effects import Effect
from citewell.lineage.model import Column, Lineage
from citewell.lineage.walk import hops_from

SOON_DAYS = 3  # a change merged on Friday shows on Monday
_WEIGHTS = {"filter": 4, "join": 4, "source": 4, "grouping": 4, "value": 3.5, "statement": 3, "removed_column": 2}


class Reach(IntEnum):
    NO = 0
    MAYBE = 1  # the columns between could not all be traced
    INDIRECTLY = 2  # through a filter or a join
    YES = 3


@dataclass(frozen=True, eq=False)
class Suspect:
    effect: Effect
    hops: int
    reach: Reach
    days_before: int  # negative if it landed after the period
    undone: str = ""  # why it no longer counted by then

    @property
    def is_cosmetic(self) -> bool:
        difference = self.effect.difference
        return difference.nature not in ("logic", "unknown") and not difference.columns

    @property
    def is_harmless(self) -> bool:
        """It leaves all rows and values as they were, as a new column or a tag does."""
        difference = self.effect.difference
        return not (difference.rows or difference.columns or difference.any_column)


def reach_of(effect: Effect, lineage: Lineage, direct: set[Column], used: set[Column], is_target: bool) -> Reach:
    """`direct` are the columns that the metric is computed from, and `used` all that bear on it."""
    difference = effect.difference
    edited = {(effect.key, name) for name in (*difference.columns, *difference.added)}
    if is_target or edited & direct:
        return Reach.YES
    if difference.rows or difference.any_column:
        tables = {key for key, _ in direct}
        return Reach.INDIRECTLY if len(tables) > 1 and effect.key not in tables else Reach.YES
    if edited & used:
        return Reach.INDIRECTLY
    between = hops_from(lineage, [effect.key], "downstream")
    return Reach.MAYBE if edited and any(item.table in between for item in lineage.unresolved) else Reach.NO


def with_reverts(suspects: Sequence[Suspect]) -> list[Suspect]:
    """Given in the order they landed. A revert is a change too, unless no night passed for its commit to show."""
    found = list(suspects)
    for later, revert in enumerate(suspects):
        backwards = {(change.path, change.after, change.before) for change in revert.effect.files}
        for earlier, first in reversed(list(enumerate(suspects[:later]))):
            if first.effect.key != revert.effect.key:
                continue
            if backwards == {(change.path, change.before, change.after) for change in first.effect.files}:
                commits = (first.effect.landing.commit, revert.effect.landing.commit)
                is_same_day = commits[0].time.date() == commits[1].time.date()
                if revert.days_before > 0:
                    found[earlier] = replace(first, undone=f"was reverted by {commits[1].hash[:8]} before that date")
                if revert.days_before > 0 and is_same_day:
                    found[later] = replace(revert, undone=f"only undoes {commits[0].hash[:8]} of the same day")
            break
    return found


def ranked(suspects: Sequence[Suspect], asks_column: bool, direction: int) -> list[Suspect]:
    """A change of the last few days counts before an older one; among those, what it did counts before when."""

    def rank(suspect: Suspect) -> tuple[float, ...]:
        difference, days = suspect.effect.difference, suspect.days_before
        weight = max((_WEIGHTS.get(edit.kind, 1) for edit in difference.edits), default=0)
        weight = weight if difference.rows or difference.columns else min(weight, 1)
        for verb, pushes in (("added filter", -1), ("removed filter", 1)):
            weight += 0.75 * pushes * direction * any(edit.text.startswith(verb) for edit in difference.edits)
        return (
            min(suspect.reach, Reach.INDIRECTLY) if asks_column else 0,
            not (direction and suspect.is_harmless),  # a new column makes no number fall
            2 if -1 <= days <= SOON_DAYS else int(days > 0),
            weight + 1.5 * suspect.reach - (days < 0) - max(0, abs(days) - 1) / 2,
            suspect.effect.landing.commit.time.timestamp(),
            -suspect.hops,
        )

    return sorted(suspects, key=rank, reverse=True)
