"""Finds the commits that could have changed a metric at a given time, and ranks them by what they did."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache

from citewell.core.movement import direction_of
from citewell.core.periods import Period
from citewell.lineage.assembly import Assembly
from citewell.lineage.effects import Comparison
from citewell.lineage.indirect import Indirect
from citewell.lineage.model import Column, Lineage, Unresolved
from citewell.lineage.paths import PROJECT_FILE, file_name
from citewell.lineage.ranking import SOON_DAYS, Suspect, ranked, reach_of, with_reverts
from citewell.lineage.timeline import Landing, Timeline
from citewell.lineage.vocabulary import Subject
from citewell.lineage.walk import ROWS, hops_from, used_by, value_origins

_MOST_COMMITS = 150


@dataclass(frozen=True)
class Question:
    text: str
    subject: Subject
    period: Period
    is_dated: bool  # False if the asker gave no date
    now: datetime


@dataclass(frozen=True)
class Findings:
    start: datetime
    end: datetime
    causes: Sequence[Suspect]  # likeliest first
    unassessed: Sequence[Suspect]  # lesser leads, whose effect on the SQL is unknown
    ruled_out: Sequence[Suspect]  # those that cannot reach the column, then the cosmetic ones
    upstream: Sequence[str]  # the tables examined, by their keys then
    unrelated: int
    unexamined: int
    unresolved: Sequence[Unresolved]


class Investigation:
    def __init__(self, today: Lineage, timeline: Timeline, question: Question) -> None:
        self._today = today
        self._timeline = timeline
        self._question = question
        self._targets = question.subject.targets
        self._asks_column = any(column for _, column in self._targets)
        self._now = question.now
        term = question.subject.term
        self._term_paths = set(timeline.paths_of(term.place.path) if term and term.metric else ())
        self._assembly = lru_cache(maxsize=4)(self._assemble)

    def run(self, lookback_days: int) -> Findings:
        period, zone = self._question.period, self._now.tzinfo
        first = period.first - timedelta(lookback_days if period.kind != "between" else min(lookback_days, SOON_DAYS))
        last = min(period.last + timedelta(SOON_DAYS * (period.kind == "around")), self._now.date())
        start, end = datetime.combine(first, time.min, zone), datetime.combine(last, time.max, zone)
        landings = [landing for landing in self._timeline.landings() if self._is_within(landing, first, last)]
        latest = max([min(end, self._now), *(landing.commit.time for landing in landings)])
        states = [Assembly(self._timeline.at(moment), self._timeline.memo) for moment in (latest, start)]
        upstream = [state.upstream_of(key for key, _ in self._targets_in(state)) for state in states]
        paths = {path for state, keys in zip(states, upstream, strict=True) for path in _paths_behind(state, keys)}
        paths |= self._term_paths
        tops = {repository.checkout.top for repository in self._timeline.holding(paths)}
        landings = [landing for landing in landings if landing.repository.checkout.top in tops]
        touching = [landing for landing in landings if self._touches(landing, paths)]
        touching.sort(key=lambda landing: abs(self._days_before(landing)))
        examined = sorted(touching[:_MOST_COMMITS], key=lambda landing: landing.position)
        suspects = with_reverts([suspect for landing in examined for suspect in self._suspects(landing)])
        suspects = ranked(suspects, self._asks_column, direction_of(self._question.text))
        leads = [s for s in suspects if not (s.is_cosmetic or s.undone) and (s.reach or not self._asks_column)]
        unassessed = [s for s in leads[1:] if s.effect.difference.nature == "unknown"]
        unexamined = len(touching) - len(examined)
        # A macro that is not here, or is hidden from the reader, may have changed unseen.
        doubts = states[0].lineage(upstream[0], with_columns=False).unresolved
        return Findings(
            start,
            end,
            [suspect for suspect in leads if suspect not in unassessed],
            unassessed,
            sorted((s for s in suspects if s not in leads), key=lambda suspect: suspect.is_cosmetic),
            list(dict.fromkeys(key for keys in upstream for key in keys)),
            len(landings) - len({suspect.effect.landing for suspect in suspects}) - unexamined,
            unexamined,
            [
                item
                for item in doubts
                if item.hides == "tables" or item.suspects or (not leads and "macro" in item.reason)
            ],
        )

    def _touches(self, landing: Landing, paths: set[str]) -> bool:
        changes = landing.commit.files
        is_direct = any(c.path in paths or c.old_path in paths or file_name(c.path) == PROJECT_FILE for c in changes)
        return is_direct or Indirect(landing, self._timeline.memo).has_any()

    def _is_within(self, landing: Landing, first: date, last: date) -> bool:
        """A commit's day differs between the asker's zone, the author's and UTC. Any of them will do."""
        when = landing.commit.time
        days = (when.date(), when.astimezone(UTC).date(), when.astimezone(self._now.tzinfo).date())
        return first <= max(days) and min(days) <= last and when <= self._now

    def _days_before(self, landing: Landing) -> int:
        period = self._question.period
        day = landing.commit.time.astimezone(self._now.tzinfo).date()
        return (period.first - day).days if day < period.first else min(0, (period.last - day).days)

    def _assemble(self, top: str, count: int) -> Assembly:
        """After so many commits. One commit's later side is the next one's earlier side."""
        repository = next(r for r in self._timeline.repositories if r.checkout.top == top)
        landing = Landing(repository, max(0, count - 1))
        return Assembly(self._timeline.after(landing) if count else self._timeline.before(landing), self._timeline.memo)

    def _targets_in(self, state: Assembly) -> list[Column]:
        """The tables asked about, under the names they had then."""
        found = []
        for key, column in self._targets:
            if state.naming.units_of(key) or not self._today.tables[key].files:
                found.append((key, column))
                continue
            paths = self._timeline.all_paths_of(self._today.tables[key].files)
            units = [unit for unit in state.tree.units if unit.path in paths]
            found += [(unit.key, column) for unit in units[:1] if state.naming.units_of(unit.key)]
        return found

    def _suspects(self, landing: Landing) -> Iterator[Suspect]:
        top = landing.repository.checkout.top
        before, after = self._assembly(top, landing.position), self._assembly(top, landing.position + 1)
        targets = self._targets_in(after) or self._targets_in(before)
        keys = after.upstream_of(key for key, _ in targets)
        comparison, indirect = Comparison(landing, before, after), Indirect(landing, self._timeline.memo)
        effects = [effect for key in keys for effect in comparison.effects_on(key)]
        units = [(key, unit) for key in keys for unit in after.naming.units_of(key) if not (unit.facts or unit.macro)]
        effects += [effect for key, unit in units for effect in indirect.effects_on(key, unit, after.tree)]
        if (term := self._question.subject.term) and targets:
            built_by = next((unit.path for key, unit in units if key == targets[0][0]), term.place.path)
            effects += indirect.redefinition(term.name, self._term_paths, targets[0][0], built_by)
        if not effects:
            return
        # Tracing columns is the slow part, and a change of rows reaches a whole table anyway.
        with_columns = self._asks_column or any(e.difference.edits and not e.difference.rows for e in effects)
        lineage = after.lineage(keys, with_columns=with_columns)
        hops = hops_from(lineage, dict(targets), "upstream")
        columns = [(k, name) for k, column in targets for name in ([column] if column else lineage.tables[k].values)]
        direct = value_origins(lineage, columns) if with_columns else set()
        used = used_by(lineage, columns or [(key, ROWS) for key, _ in targets]) if with_columns else set()
        for effect in effects:
            reach = reach_of(effect, lineage, direct, used, is_target=(effect.key, "") in targets)
            yield Suspect(effect, hops.get(effect.key, 0), reach, self._days_before(landing))


def _paths_behind(state: Assembly, keys: Sequence[str]) -> Iterator[str]:
    for key in keys:
        for unit in state.naming.units_of(key):
            yield from (unit.path, *state.tree.rendered(unit).macro_files)
        if described := state.tree.properties.get(key):
            yield described[0]
        if source := state.naming.sources.get(key):
            yield source.path
