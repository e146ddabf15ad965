"""A past change in today's terms: the table's present name, its job, and an address that opens."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from citewell.core.counts import counted
from citewell.core.errors import one_line
from citewell.core.evidence import Hit
from citewell.core.history import Commit
from citewell.core.names import THREAD_KEY
from citewell.core.periods import spelled
from citewell.core.report import Change
from citewell.lineage.citing import commit_uri, diff_lines, fenced, hit, listed
from citewell.lineage.effects import Effect
from citewell.lineage.model import Lineage, Run, is_node_key
from citewell.lineage.paths import YAML_ENDINGS
from citewell.lineage.timeline import Timeline

_EDITS_TOLD = 4
_DIFF_LINES_QUOTED = 8
_DIFF_LINES_KEPT = 200


def day_and_time(when: datetime, now: datetime) -> str:
    local = when.astimezone(now.tzinfo)
    return f"{spelled(local.date())} at {local:%H:%M}"


@dataclass(frozen=True)
class Retelling:
    effect: Effect
    today: Lineage
    timeline: Timeline
    now: datetime

    @property
    def commit(self) -> Commit:
        return self.effect.landing.commit

    @cached_property
    def key(self) -> str | None:
        """None if the table is gone."""
        then = self.effect.key
        table = self.today.tables.get(then)
        if table and (table.kind != "external" or not is_node_key(then)):
            return then
        paths = set(self.timeline.paths_of(self.effect.path))
        heirs = [table.key for table in self.today.built_by(paths)]
        return heirs[0] if len(heirs) == 1 else then if table else None

    @property
    def name(self) -> str:
        return self.today.name_of(self.key or self.effect.key)

    @property
    def day(self) -> str:
        return self.commit.time.astimezone(self.now.tzinfo).date().isoformat()

    @property
    def time(self) -> str:
        return day_and_time(self.commit.time, self.now)

    @property
    def summary(self) -> str:
        difference, through = self.effect.difference, self.effect.through
        if not (edits := [edit.text for edit in difference.edits]):
            return "changed only comments" if difference.nature == "comments" else "changed only formatting"
        more = f"; and {counted(len(edits) - _EDITS_TOLD, 'more edit')}" * (len(edits) > _EDITS_TOLD)
        return "; ".join(edits[:_EDITS_TOLD]) + more + f" (through {through})" * bool(through)

    @property
    def landing_sentence(self) -> str:
        commit, branch = self.commit, self.effect.landing.repository.checkout.branch
        text = f"It was written by {commit.author or 'an unnamed author'} and reached {branch} on {self.time}"
        text += f' as "{self._subject}"' * bool(self._subject)
        pulls = [name for name in commit.pull_requests if THREAD_KEY.fullmatch(name)]
        named = [name for name in (*commit.tickets, *commit.pull_requests) if name not in self._subject]
        named = [name for name in named if name not in pulls]
        text += f", through pull request {listed(pulls, 5)}" * bool(pulls)
        return text + f", naming {listed(named, 5)}" * bool(named) + "."

    @property
    def edited_lines(self) -> str:
        lines = _telling_lines(self._diff)
        return fenced(lines, "diff", _DIFF_LINES_QUOTED) if lines else ""

    @cached_property
    def run(self) -> Run | None:
        """The first run to build the table after the commit, or else the last before it."""
        runs = [run for run in self.today.runs if self.key in run.outputs and run.state not in ("fail", "abort")]
        return next((run for run in runs if run.time and run.time > self.commit.time), runs[-1] if runs else None)

    @property
    def job_sentences(self) -> str:
        kind = self.today.tables[self.key].kind if self.key else "model"
        builder = f"the dbt {kind} {self.name} ({self._path})" if self._is_dbt else f"the script {self._path}"
        if not (run := self.run):
            return f"The job that builds {self.name} is {builder}."
        owner = f" (owner {run.owner})" * bool(run.owner)
        text = f"The job that builds {self.name} is {run.job}{owner}, which runs {builder}."
        if run.time and run.time > self.commit.time:
            text += f" Its first recorded run after the commit was {run.run_id}, on {day_and_time(run.time, self.now)}."
        if others := [self.today.name_of(output) for output in run.outputs if output != self.key]:
            text += f" That job also writes {counted(len(others), 'other table')}: {listed(others)}."
        return text

    def evidence(self, text: str) -> Hit:
        """The text, followed by the diff that bears it out."""
        short = self.commit.hash[:8]
        text += f"\n\nThe commit's diff:\n\n{fenced(self._diff, 'diff', _DIFF_LINES_KEPT)}" * bool(self._diff)
        title = f"Commit {short}" + f": {self._subject}" * bool(self._subject)
        locator = f"commit {short}, {self.effect.landing.relative(self.effect.files[0].path)}"
        return hit(self.commit.hash, self._uri, title, locator, text, self.day)

    def change(self, reaches: bool) -> Change:
        commit, difference = self.commit, self.effect.difference
        ran = self.run.time if self.run and self.run.time and self.run.time > commit.time else None
        return Change(
            commit=commit.hash,
            date=self.day,
            table=self.name,
            job=self.run.job if self.run else self.name if self._is_dbt else self._path,
            summary=self.summary,
            tickets=commit.tickets,
            pull_requests=commit.pull_requests,
            author=commit.author,
            time=commit.time.isoformat(),
            columns=tuple(sorted(difference.columns | difference.added)),
            reaches=reaches,
            diff=fenced(self._diff, "diff", _DIFF_LINES_KEPT).removeprefix("```diff\n").removesuffix("```"),
            uri=self._uri,
            run=self.run.run_id if self.run and ran else "",
            run_time=ran.isoformat() if ran else "",
        )

    @property
    def _subject(self) -> str:
        first_line = self.commit.message.partition("\n")[0]
        return one_line(first_line, 160) if first_line.strip() else ""

    @property
    def _path(self) -> str:
        return self.effect.landing.relative(self.effect.path)

    @property
    def _is_dbt(self) -> bool:
        return is_node_key(self.effect.key) or self.effect.path.endswith(YAML_ENDINGS)

    @cached_property
    def _diff(self) -> Sequence[str]:
        return diff_lines(self.effect.landing, self.effect.files, self.timeline.memo.text, 2)

    @property
    def _uri(self) -> str:
        paths = self.timeline.paths_of(self.effect.files[0].path)
        return commit_uri(self.effect.landing, next((p for p in paths if p in self.timeline.holdings.files), None))


def _telling_lines(diff: Sequence[str]) -> list[str]:
    """The lines that changed, less those that only moved or were indented."""

    def code(line: str) -> str:
        return "".join(line[1:].lower().split()).strip(",")

    changed = [line for line in diff if line[:1] in "+-" and code(line) and not line.startswith(("--- a/", "+++ b/"))]
    added, removed = ({code(line) for line in changed if line[0] == sign} for sign in "+-")
    kept = [line for line in changed if code(line) not in added & removed] or changed
    return [f"{line[0]} {line[1:].strip()}" for line in kept]
