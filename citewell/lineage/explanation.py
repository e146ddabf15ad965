"""An investigation's findings as a report: sentences to quote, the changes, and what lies downstream."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property

from citewell.core.counts import counted
from citewell.core.errors import one_line
from citewell.core.evidence import Hit
from citewell.core.names import is_remote
from citewell.core.periods import spelled
from citewell.core.report import Aspect, Impact, Measure, Point, Report
from citewell.lineage.cards import downstream_sentence, incomplete, listed_owner, unresolved_around
from citewell.lineage.citing import hit_at, listed, table_id, term_id
from citewell.lineage.git_log import is_behind
from citewell.lineage.history_gaps import lacks_earlier, lacks_history, lacks_later
from citewell.lineage.investigation import Findings, Question
from citewell.lineage.macro_evidence import macro_findings
from citewell.lineage.model import Lineage, Run
from citewell.lineage.paths import file_name, is_under, macro_kind
from citewell.lineage.ranking import Reach, Suspect
from citewell.lineage.retelling import Retelling, day_and_time
from citewell.lineage.timeline import Timeline
from citewell.lineage.walk import hops_from

_OTHERS_TOLD = 3
_MOST_CHANGES = 50
_REACHES = {
    Reach.YES: "can reach {}",
    Reach.INDIRECTLY: "can reach {} through a filter or a join",
    Reach.MAYBE: "may reach {}, though the columns between could not all be traced",
    Reach.NO: "is upstream of {}, though none of the columns it edits was traced that far",
}
_Told = tuple[Aspect, Hit, str]  # and the quote


@dataclass(frozen=True)
class Explanation:
    today: Lineage
    timeline: Timeline
    question: Question
    findings: Findings

    def report(self) -> Report:
        findings, told = self.findings, list(self._told())
        unreaching = [
            suspect for suspect in findings.ruled_out if findings.causes and not (suspect.is_cosmetic or suspect.undone)
        ]
        offered = [*findings.causes, *unreaching]
        cause = self._cause.key if self._cause else None
        impact = hops_from(self.today, [cause], "downstream") if cause else {}
        return Report(
            hits=tuple({found.id: found for _, found, _ in told}.values()),
            notes=(f"Showing {_MOST_CHANGES} of {len(offered)} changes.",) * (len(offered) > _MOST_CHANGES),
            points=tuple(Point(aspect=aspect, evidence_id=found.id, quote=quote) for aspect, found, quote in told),
            changes=tuple(self._retold(s).change(s in findings.causes) for s in offered[:_MOST_CHANGES]),
            impact=tuple(
                Impact(table=self.today.name_of(key), hops=hops, owner=self.today.tables[key].owner)
                for key, hops in impact.items()
            ),
            measure=self._measure(),
            problems=tuple(self._problems([cause, *impact] if cause else [])),
        )

    def _told(self) -> Iterator[_Told]:
        findings, asked = self.findings, self.question.subject.targets[0][0]
        yield self._reading()
        if self._cause:
            yield from self._likeliest(findings.causes[0], self._cause)
        else:
            yield self._about(asked, "no_cause", "History", self._nothing_changed())
            doubts = self._doubts_below([asked, *hops_from(self.today, [asked], "downstream")])
            yield self._about(asked, "impact", "Lineage", " ".join([downstream_sentence(self.today, asked), *doubts]))
        first = findings.causes[0].effect.landing if findings.causes else None
        same_commit = [suspect for suspect in findings.causes[1:] if suspect.effect.landing is first]
        yield from self._others("other_change", "Also", same_commit, most=1)
        label = "Also" if self.question.period.kind == "between" else "Less likely"
        yield from self._others("other_change", label, [s for s in findings.causes[1:] if s not in same_commit])
        yield from self._others("other_change", "Could not be assessed", findings.unassessed)
        yield from self._failed_runs()
        yield from self._others("ruled_out", "Ruled out", findings.ruled_out)

    def _reading(self) -> _Told:
        subject, period = self.question.subject, self.question.period
        kind = ("column" if subject.targets[0][1] else "table") + "s" * (len(subject.targets) > 1)
        meaning = f"the {kind} {self._asked}"
        when = f"the date as {period}" if self.question.is_dated else f"with no date given, the period as {period}"
        when += f" ({self.question.now.tzinfo})"
        if term := subject.term:
            text = f'"{one_line(subject.said)}" was read as the glossary term {term.name}, in {meaning}, and {when}.'
            return "reading", hit_at(term.place, term_id(term.name), term.name, text), text
        text = f'"{one_line(subject.said)}" was read as {meaning}, and {when}.'
        return self._about(subject.targets[0][0], "reading", "History", text)

    def _likeliest(self, suspect: Suspect, cause: Retelling) -> Iterator[_Told]:
        lead = "The main change" if self.question.period.kind == "between" else "The likeliest cause"
        lead = "The nearest change, though it alters no existing rows or values," if suspect.is_harmless else lead
        distance = f" ({counted(suspect.hops, 'hop')} upstream)" * bool(suspect.hops)
        timing = "after the date asked about" if suspect.days_before < 0 else "at that time"
        text = (
            f"{lead} is commit {cause.commit.hash[:8]} to {cause.name}{distance}: {cause.summary}. "
            f"{cause.landing_sentence} "
            f"It landed {timing} and {_REACHES[suspect.reach].format(self._asked)}; its own effect was not measured."
        )
        text = "\n\n".join(filter(None, (text, cause.edited_lines)))
        yield "cause", cause.evidence(text), text
        job = cause.job_sentences
        if cause.key is None:
            gone = f"{cause.name} no longer exists, so nothing is downstream of it today."
            found = cause.evidence(f"{job}\n\n{gone}")
            yield from (("job", found, job), ("impact", found, gone))
            return
        yield ("job", _run_hit(cause.run, job), job) if cause.run else self._about(cause.key, "job", "Job", job)
        yield from listed_owner(self.today.tables[cause.key])
        yield self._about(cause.key, "impact", "Lineage", downstream_sentence(self.today, cause.key))
        yield from macro_findings(self.today, "impact", [cause.key, *hops_from(self.today, [cause.key], "downstream")])

    def _others(
        self, aspect: Aspect, label: str, suspects: Sequence[Suspect], most: int = _OTHERS_TOLD
    ) -> Iterator[_Told]:
        """One claim for each thing that a commit did, to however many tables."""
        alike = defaultdict(list)
        for suspect in suspects:
            retold = self._retold(suspect)
            alike[retold.commit.hash, retold.summary].append((suspect, retold))
        for number, group in enumerate(list(alike.values())[:most], 1):
            suspect, retold = group[0]
            files = list(dict.fromkeys(file for each, _ in group for file in each.effect.files))
            tables = listed((each.name for _, each in group), 4)
            did, difference = retold.summary, suspect.effect.difference
            if suspect.undone:
                did += f", but {suspect.undone}"
            elif aspect == "ruled_out" and not suspect.is_cosmetic:
                edited = listed(sorted(difference.columns | difference.added), 4)
                did = f"changed only {edited}" if edited and len(difference.edits) > 1 else did
                did += f", which cannot reach {self._asked}"
            count = f" ({number} of {len(alike)})" * (len(alike) > most)
            text = f"{label}{count}: commit {retold.commit.hash[:8]} to {tables} ({retold.time}) {did}."
            whole = replace(retold, effect=replace(retold.effect, files=files))
            yield aspect, whole.evidence(f"{text}\n\n{retold.landing_sentence}"), text

    def _failed_runs(self) -> Iterator[_Told]:
        findings, upstream = self.findings, set(self.findings.upstream)
        jobs = {run.job for run in self.today.runs if upstream.intersection(run.outputs)}
        failed = [(run, run.time) for run in self.today.runs if run.time and run.state in ("fail", "abort")]
        failed = [(run, time) for run, time in failed if run.job in jobs and findings.start <= time <= findings.end]
        for run, time in failed[-_OTHERS_TOLD:]:
            ended = f"{'failed' if run.state == 'fail' else 'was aborted'} on {day_and_time(time, self.question.now)}"
            text = f"Also at that time: run {run.run_id} of {run.job}, a job behind {self._asked}, {ended}."
            yield "other_change", _run_hit(run, text), text

    def _nothing_changed(self) -> str:
        findings, asked = self.findings, self._asked
        window = f"from {spelled(findings.start.date())} to {spelled(findings.end.date())}"
        if not any(map(self.timeline.has_history, self._files)):
            is_unread = self._macro_files or any(map(is_remote, self._files))
            lack = "no history of it was read" if is_unread else "none of it has a history in git"
            return f"Whether the code behind {asked} changed is unknown, as {lack}."
        if self._macro_files:
            return f"No change to {asked} was found {window}, but the history of the macros behind it is not read."
        if self._cut or findings.unexamined or self._behind:
            return f"No change to {asked} was found, but not every commit {window} could be examined."
        if not findings.upstream:
            return f"{asked} was not on the main branch {window}, so no code change of those days explains it."
        if self._untracked:
            return f"No change to {asked} was found {window}, but some of the files behind it have no history."
        above = counted(max(0, len(findings.upstream) - len(dict(self.question.subject.targets))), "table")
        others = f" {counted(findings.unrelated, 'commit')} of those days changed only other things."
        latest = max(repository.commits[-1].time for repository in self.timeline.holding(self._files))
        known = f" The latest commit ingested is of {day_and_time(latest, self.question.now)}." * (
            latest < findings.end
        )
        return (
            f"No code change that can affect {asked} reached the main branch {window}, in its own logic or in the "
            f"{above} upstream.{others * bool(findings.unrelated)}{known} "
            "A cause outside the code, such as the data itself, was not ruled out."
        )

    def _measure(self) -> Measure | None:
        subject, period = self.question.subject, self.question.period
        if not (subject.term and (metric := subject.term.metric) and metric.time_column and self.question.is_dated):
            return None
        if len(subject.targets) < len(subject.term.columns) and metric.table not in dict(subject.targets):
            return None  # its column in another table was asked about
        table = self.today.tables.get(metric.table)
        day = period.first
        if period.first < period.last:  # of several days, the one on which the change would first show
            if not self._cause:
                return None
            day = min(max(day, date.fromisoformat(self._cause.day) + timedelta(1)), period.last)
        return Measure(
            name=subject.term.name,
            table=table.relation if table else metric.table,
            measure=metric.expression,
            time_column=metric.time_column,
            date=day.isoformat(),
            condition=metric.condition,
        )

    def _problems(self, downstream: Sequence[str]) -> Iterator[str]:
        yield from map(lacks_earlier, self._cut)
        if macros := listed(map(file_name, self._macro_files), 5):
            yield f"The history of macros is not read, so changes to these files are unknown: {macros}."
        files = [path for path in self._files if path not in self._macro_files]
        if files and not any(map(self.timeline.has_history, files)):
            yield lacks_history(self._asked, files)
        elif untracked := listed(map(file_name, self._untracked), 5):
            yield f"These files upstream have no git history, so their changes are unknown: {untracked}."
        yield from map(lacks_later, self._behind)
        if others := self.question.subject.others:
            yield f"Only {self._asked} was examined. Ask separately about {listed(others)}."
        if unexamined := self.findings.unexamined:
            yield f"{counted(unexamined, 'commit')} further from the date went unexamined. Name a shorter period."
        yield from incomplete(self.findings.unresolved, "The search upstream")
        yield from self._doubts_below(downstream)

    def _doubts_below(self, keys: Sequence[str]) -> list[str]:
        return incomplete(unresolved_around(self.today, (), keys), "The list of what is downstream")

    def _about(self, key: str, aspect: Aspect, kind: str, text: str) -> _Told:
        table = self.today.tables[key]
        return aspect, hit_at(table.place, table_id(table.name), f"{kind} of {table.name}", text), text

    def _retold(self, suspect: Suspect) -> Retelling:
        return Retelling(suspect.effect, self.today, self.timeline, self.question.now)

    @cached_property
    def _cause(self) -> Retelling | None:
        return self._retold(self.findings.causes[0]) if self.findings.causes else None

    @cached_property
    def _asked(self) -> str:
        targets = self.question.subject.targets
        return " and ".join(self.today.column_name(t) if t[1] else self.today.name_of(t[0]) for t in targets)

    @cached_property
    def _files(self) -> Sequence[str]:
        """Those that build the tables asked about, and all above them."""
        keys = [key for key, _ in self.question.subject.targets]
        tables = [self.today.tables[key] for key in (*keys, *hops_from(self.today, keys, "upstream"))]
        return list(dict.fromkeys([path for table in tables for path in table.files] or [t.place.path for t in tables]))

    @cached_property
    def _macro_files(self) -> Sequence[str]:
        return list(filter(macro_kind, self._files))

    @cached_property
    def _untracked(self) -> Sequence[str]:
        return [path for path in self._files if path in self.timeline.without_history and not macro_kind(path)]

    @cached_property
    def _behind(self) -> Sequence[str]:
        return [r.checkout.top for r in self.timeline.holding(self._files) if is_behind(r, self.findings.end)]

    @cached_property
    def _cut(self) -> Sequence[str]:
        tops = (repository.checkout.top for repository in self.timeline.cut_after(self.findings.start))
        return [top for top in tops if any(is_under(path, top) for path in self._files)]


def _run_hit(run: Run, text: str) -> Hit:
    return hit_at(run.place, run.place.path, f"Runs of {run.job}", text)
