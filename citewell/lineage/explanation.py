"""An investigation's findings as a report: sentences to quote, the changes, and what lies downstream."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time

from citewell.core.errors import one_line
from citewell.core.evidence import Hit
from citewell.core.periods import Period, spelled
from citewell.core.report import Aspect, Change, Impact, Measure, Point, Report
from citewell.lineage.cards import downstream_sentence, incomplete, unresolved_around
from citewell.lineage.citing import commit_uri, counted, diff_lines, fenced, hit, hit_at, listed, table_id, term_id
from citewell.lineage.effects import Effect
from citewell.lineage.investigation import Findings, Reach, Suspect
from citewell.lineage.memo import Memo
from citewell.lineage.model import Lineage, Run, is_node_key
from citewell.lineage.paths import file_name
from citewell.lineage.timeline import Timeline
from citewell.lineage.vocabulary import Subject
from citewell.lineage.walk import hops_from

_EDITS_TOLD = 4
_OTHERS_TOLD = 3
_MOST_CHANGES = 50
_DIFF_LINES_QUOTED = 8
_DIFF_LINES_KEPT = 80
_COSMETIC = {"formatting": "changed only formatting", "comments": "changed only comments"}
_REACHES = {
    Reach.YES: "can reach {}",
    Reach.INDIRECTLY: "can reach {} through a filter or a join",
    Reach.MAYBE: "may reach {}, though the columns between could not all be traced",
    Reach.NO: "edits no column that {} was traced to",
}
_Told = tuple[Aspect, Hit, str]  # and the quote


@dataclass(frozen=True)
class Explanation:
    today: Lineage
    timeline: Timeline
    memo: Memo
    subject: Subject
    period: Period
    is_dated: bool  # False if the asker gave no date
    now: datetime
    findings: Findings

    def report(self) -> Report:
        findings, told = self.findings, list(self._told())
        offered = [*findings.causes, *(s for s in findings.ruled_out if findings.causes and not s.is_cosmetic)]
        cause = self._key_today(findings.causes[0].effect) if findings.causes else None
        impact = hops_from(self.today, [cause], "downstream") if cause else {}
        return Report(
            hits=tuple({found.id: found for _, found, _ in told}.values()),
            notes=(f"Showing {_MOST_CHANGES} of {len(offered)} changes.",) * (len(offered) > _MOST_CHANGES),
            points=tuple(Point(aspect=aspect, evidence_id=found.id, quote=quote) for aspect, found, quote in told),
            changes=tuple(map(self._change, offered[:_MOST_CHANGES])),
            impact=tuple(
                Impact(table=self.today.name_of(key), hops=hops, owner=self.today.tables[key].owner)
                for key, hops in impact.items()
            ),
            measure=self._measure(),
            problems=tuple(self._problems([cause, *impact] if cause else [])),
        )

    def _told(self) -> Iterator[_Told]:
        findings, asked = self.findings, self.subject.targets[0][0]
        yield self._reading()
        if findings.causes:
            first = findings.causes[0]
            yield self._commit(first, "cause")
            yield from self._job(first.effect)
            asked = self._key_today(first.effect) or ""
        else:
            yield self._about(asked, "no_cause", "History", self._nothing_changed())
        if asked:
            yield self._about(asked, "impact", "Lineage", downstream_sentence(self.today, asked))
        elif findings.causes:
            found = self._commit(findings.causes[0], "impact")[1]
            text = f"{self._name(findings.causes[0].effect)} no longer exists, so nothing is downstream of it today."
            yield "impact", hit(found.document_id, found.uri, found.title, found.locator, text), text
        yield from (self._commit(suspect, "other_change") for suspect in findings.causes[1 : 1 + _OTHERS_TOLD])
        yield from self._failed_runs()
        yield from (self._commit(suspect, "ruled_out") for suspect in findings.ruled_out[:_OTHERS_TOLD])

    @property
    def _asked(self) -> str:
        return listed(
            (self.today.column_name(t) if t[1] else self.today.name_of(t[0]) for t in self.subject.targets), 8, " and "
        )

    @property
    def _window(self) -> str:
        return f"from {spelled(self.findings.first_day)} to {spelled(self.findings.last_day)}"

    def _reading(self) -> _Told:
        subject, term, findings = self.subject, self.subject.term, self.findings
        kind = ("column" if subject.targets[0][1] else "table") + "s" * (len(subject.targets) > 1)
        meaning = f"the glossary term {term.name}, in the {kind} {self._asked}" if term else f"the {kind} {self._asked}"
        when = f"the date as {self.period}" if self.is_dated else f"with no date given, the period as {self.period}"
        text = f'"{one_line(subject.said)}" was read as {meaning}, and {when} ({self.now.tzinfo}).'
        if len(findings.causes) > 1 + _OTHERS_TOLD:
            text += f" {counted(len(findings.causes), 'change')} upstream landed {self._window}; the likeliest {1 + _OTHERS_TOLD} are told."
        if term:
            return "reading", hit_at(term.place, term_id(term.name), term.name, text), text
        return self._about(subject.targets[0][0], "reading", "History", text)

    def _about(self, key: str, aspect: Aspect, kind: str, text: str) -> _Told:
        table = self.today.tables[key]
        return aspect, hit_at(table.place, table_id(table.name), f"{kind} of {table.name}", text), text

    def _nothing_changed(self) -> str:
        findings, asked = self.findings, self._asked
        if not self._tracked_files():
            return f"Whether the code behind {asked} changed is unknown, as none of it has a history in git."
        if self.timeline.cut_after(self._start) or findings.unexamined:
            return f"No change to {asked} was found in the commits that could be examined, which do not cover all the days {self._window}."
        if not findings.existed:
            return f"{asked} was not on the main branch {self._window}, so no code change of those days explains it."
        above = counted(max(0, len(findings.upstream) - len({key for key, _ in self.subject.targets})), "table")
        others = f" {counted(findings.unrelated, 'commit')} of those days changed only other things." * bool(
            findings.unrelated
        )
        return (
            f"No code change that can affect {asked} reached the main branch {self._window}, in its own logic or in the "
            f"{above} upstream.{others} A cause outside the code, such as the data itself, was not ruled out."
        )

    def _commit(self, suspect: Suspect, aspect: Aspect) -> _Told:
        effect, commit = suspect.effect, suspect.effect.landing.commit
        name, short, summary = self._name(effect), commit.hash[:8], _summary(effect)
        where = f"{name}, {counted(suspect.hops, 'hop')} upstream" if suspect.hops else f"{name} itself"
        subject = one_line(commit.message.partition("\n")[0] or "-", 160)
        names = [*commit.tickets, *commit.pull_requests]
        landed = f"It was written by {commit.author or 'an unnamed author'} and reached {effect.landing.repository.checkout.branch} on {self._time(commit.time)}"
        landed += f' as "{subject}"' * bool(commit.message)
        landed += f", naming {', '.join(more[:5])}." if (more := [n for n in names if n not in subject]) else "."
        lines = diff_lines(effect.landing, effect.files, self.memo.text, 2)
        if aspect == "cause":
            reach = _REACHES[suspect.reach].format(self._asked)
            timing = "after the date asked about" if suspect.days_before < 0 else "at that time"
            caution = f"It landed {timing} and {reach}; its own effect on the numbers was not measured."
            quote = f"The likeliest cause is commit {short} to {where}: {summary}. {landed} {caution}"
            if edited := _telling_lines(lines):
                quote += f"\n\n{fenced(edited, 'diff', _DIFF_LINES_QUOTED)}"
            text = quote
        elif aspect == "ruled_out":
            because = "" if suspect.is_cosmetic else f", which cannot reach {self._asked}"
            quote = f"Ruled out: commit {short} to {name}, of {self._time(commit.time)}, {summary}{because}."
            text = f"{quote}\n\n{landed}"
        else:
            quote = f"Less likely: commit {short} to {where}, of {self._time(commit.time)}: {summary}."
            text = f"{quote}\n\n{landed}"
        text += f"\n\nThe commit's diff:\n\n{fenced(lines, 'diff', _DIFF_LINES_KEPT)}" * bool(lines)
        locator = f"commit {short}, {effect.landing.relative(effect.files[0].path)}"
        title = f"Commit {short}: {subject}" if commit.message else f"Commit {short}"
        return aspect, hit(commit.hash, self._uri(effect), title, locator, text, self._day(commit.time)), quote

    def _job(self, effect: Effect) -> Iterator[_Told]:
        name, key, run = self._name(effect), self._key_today(effect), self._run_after(effect)
        path = effect.landing.relative(effect.path)
        is_script = self._job_name(effect, None) == path
        kind = self.today.tables[key].kind if key else "model"
        builder = f"the script {path}" if is_script else f"the dbt {kind} {name} ({path})"
        if run is None:
            text = f"The job that builds {name} is {builder}."
            commit = effect.landing.commit
            yield (
                self._about(key, "job", "Lineage", text)
                if key
                else ("job", hit(commit.hash, self._uri(effect), f"Commit {commit.hash[:8]}", path, text), text)
            )
            return
        text = (
            f"The job that builds {name} is {run.job}{f' (owner {run.owner})' * bool(run.owner)}, which runs {builder}."
        )
        if run.time and run.time > effect.landing.commit.time:
            text += f" Its first recorded run after the commit was {run.run_id}, on {self._time(run.time)}."
        if others := [self.today.name_of(output) for output in run.outputs if output != key]:
            text += f" That job also writes {counted(len(others), 'other table')}: {listed(others)}."
        yield "job", self._run_hit(run, text), text

    def _failed_runs(self) -> Iterator[_Told]:
        upstream, end = set(self.findings.upstream), datetime.combine(self.findings.last_day, time.max, self.now.tzinfo)
        runs = [r for r in self.today.runs if r.time and self._start <= r.time <= end and r.state in ("fail", "abort")]
        jobs = {run.job for run in self.today.runs if upstream.intersection(run.outputs)}
        for run in [run for run in runs if run.job in jobs][-_OTHERS_TOLD:]:
            assert run.time
            ended = "failed" if run.state == "fail" else "was aborted"
            text = f"Also at that time: run {run.run_id} of {run.job}, which is behind {self._asked}, {ended} on {self._time(run.time)}."
            yield "other_change", self._run_hit(run, text), text

    def _run_hit(self, run: Run, text: str) -> Hit:
        return hit_at(run.place, run.place.path, f"Runs of {run.job}", text)

    def _run_after(self, effect: Effect) -> Run | None:
        """The first run to build the table after the commit, or else the last before it."""
        key, landed = self._key_today(effect), effect.landing.commit.time
        runs = [run for run in self.today.runs if key in run.outputs and run.state not in ("fail", "abort")]
        return next((run for run in runs if run.time and run.time > landed), runs[-1] if runs else None)

    def _job_name(self, effect: Effect, run: Run | None) -> str:
        is_dbt = is_node_key(effect.key) or effect.path.endswith((".yml", ".yaml"))
        return run.job if run else self._name(effect) if is_dbt else effect.landing.relative(effect.path)

    def _change(self, suspect: Suspect) -> Change:
        effect, commit = suspect.effect, suspect.effect.landing.commit
        return Change(
            commit=commit.hash,
            date=self._day(commit.time),
            table=self._name(effect),
            job=self._job_name(effect, self._run_after(effect)),
            summary=_summary(effect),
            tickets=commit.tickets,
            pull_requests=commit.pull_requests,
            author=commit.author,
            time=commit.time.isoformat(),
            columns=tuple(sorted(effect.difference.columns | effect.difference.added)),
            reaches=suspect in self.findings.causes,
            diff="\n".join(diff_lines(effect.landing, effect.files, self.memo.text, 2)[: 5 * _DIFF_LINES_KEPT]),
            uri=self._uri(effect),
        )

    def _measure(self) -> Measure | None:
        term = self.subject.term
        if not (term and term.metric and term.metric.time_column and self.is_dated):
            return None
        metric, table = term.metric, self.today.tables.get(term.metric.table)
        if table and metric.table not in dict(self.subject.targets) and " in " in self.subject.said:
            return None  # another table's column was asked about
        first = self.findings.causes[0].effect.landing.commit.time if self.findings.causes else None
        shown = self._day(first) if first and self.period.kind == "between" else ""
        return Measure(
            name=term.name,
            table=table.relation if table else metric.table,
            measure=metric.expression,
            time_column=metric.time_column,
            date=max(shown, self.period.first.isoformat()),
            condition=metric.condition,
        )

    def _problems(self, downstream: Sequence[str]) -> Iterator[str]:
        for repository in self.timeline.cut_after(self._start):
            start = spelled(repository.commits[0].time.date())
            yield f"{repository.checkout.top} is a shallow clone that starts on {start}. Run `git fetch --unshallow` there, and ingest it again."
        if not self._tracked_files():
            yield f"No git history was ingested for {self._asked}. Ingest a checkout of its repository."
        elif untracked := [file_name(path) for path in self._files() if path in self.timeline.without_history]:
            yield f"These files upstream have no git history, so their changes are unknown: {listed(untracked, 5)}."
        if self.findings.unexamined:
            yield f"{counted(self.findings.unexamined, 'commit')} further from the date were not examined. Name a shorter period."
        yield from incomplete(self.findings.unresolved, "The search upstream")
        yield from incomplete(unresolved_around(self.today, (), downstream), "The list of what is downstream")

    def _files(self) -> list[str]:
        keys = [key for key, _ in self.subject.targets]
        tables = [self.today.tables[key] for key in (*keys, *hops_from(self.today, keys, "upstream"))]
        return list(dict.fromkeys([path for table in tables for path in table.files] or [t.place.path for t in tables]))

    def _tracked_files(self) -> list[str]:
        return list(filter(self.timeline.has_history, self._files()))

    @property
    def _start(self) -> datetime:
        return datetime.combine(self.findings.first_day, time.min, self.now.tzinfo)

    def _key_today(self, effect: Effect) -> str | None:
        table = self.today.tables.get(effect.key)
        if table and (table.kind != "external" or not is_node_key(effect.key)):
            return effect.key
        paths = set(self.timeline.paths_of(effect.path))
        heirs = [table.key for table in self.today.tables.values() if paths.intersection(table.files)]
        return heirs[0] if len(heirs) == 1 else table.key if table else None

    def _name(self, effect: Effect) -> str:
        return self.today.name_of(self._key_today(effect) or effect.key)

    def _uri(self, effect: Effect) -> str:
        paths = self.timeline.paths_of(effect.files[0].path)
        return commit_uri(effect.landing, next((path for path in paths if path in self.timeline.holdings.files), None))

    def _day(self, when: datetime) -> str:
        return when.astimezone(self.now.tzinfo).date().isoformat()

    def _time(self, when: datetime) -> str:
        local = when.astimezone(self.now.tzinfo)
        return f"{spelled(local.date())} at {local:%H:%M}"


def _summary(effect: Effect) -> str:
    difference = effect.difference
    edits = [edit.text for edit in difference.edits]
    if not edits:
        return _COSMETIC.get(difference.nature, "changed only formatting")
    more = f"; and {counted(len(edits) - _EDITS_TOLD, 'more edit')}" * (len(edits) > _EDITS_TOLD)
    return "; ".join(edits[:_EDITS_TOLD]) + more + f" (through {effect.through})" * bool(effect.through)


def _telling_lines(diff: Sequence[str]) -> list[str]:
    """The lines that changed, less those that only moved or were indented."""
    changed = [
        line for line in diff if line[:1] in "+-" and line[1:].strip() and not line.startswith(("--- a/", "+++ b/"))
    ]
    sides = {
        sign: {"".join(line[1:].lower().split()).strip(",") for line in changed if line[0] == sign} for sign in "+-"
    }
    both = sides["+"] & sides["-"]
    kept = [line for line in changed if "".join(line[1:].lower().split()).strip(",") not in both] or changed
    return [f"{line[0]} {line[1:].strip()}" for line in kept]
