"""Lineage for one reader at a time. It is worked out from the files that they may read, so no other can show in it."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeVar

from citewell.core.access import Principal
from citewell.core.counts import counted
from citewell.core.errors import CitewellError, UnknownNameError, UsageError
from citewell.core.history import Holdings, LineageStore
from citewell.core.periods import period_of, period_phrase, spelled
from citewell.core.report import Report
from citewell.lineage.citing import listed, table_id
from citewell.lineage.former import former_table
from citewell.lineage.history_gaps import starts_too_late
from citewell.lineage.memo import Memo
from citewell.lineage.model import Lineage
from citewell.lineage.past import as_it_was, cited_as, end_of, name_then, with_gaps
from citewell.lineage.timeline import Snapshot, Timeline
from citewell.lineage.undated import period_meant
from citewell.lineage.views import Around, whole_view
from citewell.lineage.vocabulary import Subject, Vocabulary
from citewell.lineage.walk import Direction
from citewell.telemetry.spans import span

Held = TypeVar("Held")
_HELD = 24
_MOST_TARGETS = 8


class LineageService:
    """sqlglot and Jinja are slow to import, so they load only when something must be worked out."""

    def __init__(self, store: LineageStore, lookback_days: int) -> None:
        self._store = store
        self._lookback_days = lookback_days
        self.memo = Memo(store)
        self._lock = threading.RLock()
        self._held: OrderedDict[object, Any] = OrderedDict()

    def holdings(self, principal: Principal) -> Holdings:
        return self._cached(("holdings", principal, self._store.revision()), lambda: self._store.holdings(principal))

    def vocabulary(self, principal: Principal) -> Vocabulary:
        """Of the files as last ingested, committed or not."""
        held = self.holdings(principal)
        return self._cached(("today", principal, held.revision), lambda: self._of(Snapshot(held.files, held.dialects)))

    def timeline(self, principal: Principal) -> Timeline:
        held = self.holdings(principal)
        return self._cached(
            ("timeline", principal, held.revision),
            lambda: Timeline(held, self._store.repositories(principal), self.memo),
        )

    def everything(self, principal: Principal, at: str, now: datetime) -> dict[str, Any]:
        if not at:
            return whole_view(self.vocabulary(principal).sound().lineage)
        timeline, moment = self.timeline(principal), end_of(at, now)
        return whole_view(with_gaps(self._of(timeline.at(moment)).sound().lineage, timeline, moment))

    @span("walk lineage")
    def around(
        self,
        principal: Principal,
        table: str,
        column: str,
        directions: Sequence[Direction],
        depth: int | None,
        at: str,
        now: datetime,
    ) -> tuple[dict[str, Any], Report]:
        today = self.vocabulary(principal).sound()
        if not at:
            key, column = _one_table(today, table, column, "")
            around = Around(today.lineage, key, column, directions, depth)
            found = today.lineage.tables[key]
            return around.view(), around.report(found.place, table_id(found.name))
        timeline, moment = self.timeline(principal), end_of(at, now)
        snapshot, when = timeline.at(moment), f"on {spelled(moment.date())}"
        then = self._of(snapshot).sound()
        if not then.tables_named(table) and (cut := timeline.cut_after(moment)):
            raise CitewellError(starts_too_late(cut[0].checkout.top))
        key, column = _one_table(then, name_then(today, then, timeline, table), column, f" {when}")
        around = Around(with_gaps(then.lineage, timeline, moment), key, column, directions, depth, when)
        place, document = cited_as(then.lineage.tables[key], today.lineage, timeline)
        return as_it_was(around, snapshot, timeline), around.report(place, document)

    def subject_of(self, principal: Principal, metric: str) -> Subject | None:
        metric = " ".join(metric.split())
        return self.vocabulary(principal).subject_of(metric.replace(period_phrase(metric) or "\0", " , "))

    @span("compare commits")
    def explain(self, principal: Principal, metric: str, date: str, now: datetime, table: str = "") -> Report:
        """`table` narrows a name that fits several."""
        from citewell.lineage.explanation import Explanation
        from citewell.lineage.investigation import Investigation, Question

        today, timeline = self.vocabulary(principal).sound(), self.timeline(principal)
        subject = self.subject_of(principal, metric) or former_table(metric, today.lineage, timeline)
        if not isinstance(subject, Subject):
            return subject or Report(notes=("It names no table, column or glossary term that is known.",))
        chosen = today.tables_named(table)
        subject = replace(subject, targets=tuple(t for t in subject.targets if t[0] in chosen) or subject.targets)
        if len(names := dict.fromkeys(today.lineage.name_of(key) for key, _ in subject.targets)) > _MOST_TARGETS:
            return Report(
                problems=(f'"{subject.said}" fits {counted(len(names), "table")}. Name one: {listed(names, 10)}.',)
            )
        phrase = date.strip() or period_phrase(metric)
        period = (
            period_of(phrase, now.date()) if phrase else period_meant(metric, subject, today.lineage, timeline, now)
        )
        if period is None:
            return Report(notes=(f'The history does not show when "{subject.said}" was added.',))
        if period.first > now.date():
            raise UsageError(f"{spelled(period.first)} has not come yet: today is {spelled(now.date())}.")
        question = Question(metric, subject, period, bool(phrase), now)
        findings = Investigation(today.lineage, timeline, question).run(self._lookback_days)
        report = Explanation(today.lineage, timeline, question, findings).report()
        self.memo.save()
        return report

    def _of(self, snapshot: Snapshot) -> Vocabulary:
        def work_out() -> Lineage:
            from citewell.lineage.assembly import assemble

            return assemble(snapshot, self.memo)

        def build() -> Vocabulary:
            lineage = self.memo.stored(Lineage, key, work_out)
            self.memo.save()
            return Vocabulary(lineage)

        return (
            self._cached(key := self.memo.key(Lineage, snapshot), build) if snapshot.files else Vocabulary(Lineage({}))
        )

    def _cached(self, key: object, compute: Callable[[], Held]) -> Held:
        with self._lock:  # held while computing, as several tools of one question want the same thing at once
            if key not in self._held:
                self._held[key] = compute()
            self._held.move_to_end(key)
            if len(self._held) > _HELD:
                self._held.popitem(last=False)
            return self._held[key]  # type: ignore[no-any-return]


def _one_table(vocabulary: Vocabulary, name: str, column: str, when: str) -> tuple[str, str]:
    keys = vocabulary.tables_named(name)
    if not keys and not column and "." in name:
        owner, _, column = name.rpartition(".")
        keys = [
            key for key in vocabulary.tables_named(owner) if column.lower() in vocabulary.lineage.tables[key].columns
        ]
    if len(keys) > 1:
        names = listed(map(vocabulary.lineage.name_of, keys), 10)
        raise UsageError(f"'{name}' fits {counted(len(keys), 'table')}. Name one: {names}.")
    if not keys:
        similar = vocabulary.similar_names(name)
        advice = f"Did you mean {' or '.join(similar)}?" if similar else "`citewell lineage --all` lists the tables."
        advice = (
            advice if vocabulary.lineage.tables or when else "Add a dbt or SQL project with `citewell ingest PATH`."
        )
        raise UnknownNameError(f"No table '{name}' is known{when}. {advice}")
    return keys[0], column.strip().strip('"`').lower()
