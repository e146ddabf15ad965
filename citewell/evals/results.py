"""A scored run, and its comparison with another."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from citewell.core.errors import CitewellError
from citewell.evals.cases import Case, inputs, wording
from citewell.evals.intervals import Difference, Estimate, difference, estimate
from citewell.evals.judge import Judge, Reader, check_independent
from citewell.evals.marking import Marked, mark
from citewell.evals.records import VERSION, Record, Run
from citewell.evals.runs import keeping_rulings
from citewell.evals.scores import HEADLINES, SCORES
from citewell.ingest.report import Progress

_BY_TAG = ("passed", "groundedness", "coverage", "declined", "ndcg_at_10")


@dataclass(frozen=True)
class Comparison:
    baseline: str
    cases: int
    left_out: int  # of this run's cases, as the baseline lacks them or asked them differently
    settings: dict[str, tuple[Any, Any]]
    scores: dict[str, Difference]
    fixed: list[str]
    broken: list[str]


@dataclass(frozen=True)
class Result:
    run: Run
    judge: str | None
    without_reviewer: bool
    marked: Sequence[Marked]
    scores: dict[str, Estimate]
    tags: dict[str, dict[str, Estimate]]
    comparison: Comparison | None = None

    @property
    def failures(self) -> list[Marked]:
        """Leaks and errors first."""
        failed = [marked for marked in self.marked if marked.problems]
        return sorted(failed, key=lambda marked: (not marked.points.get("leaks", (0,))[0], not marked.record.error))

    @property
    def headline(self) -> str:
        return next(name for name in HEADLINES[self.run.header.kind] if name in self.scores)

    def as_json(self) -> dict[str, Any]:
        header = self.run.header
        return {
            "version": VERSION,
            "run": str(self.run.path),
            "kind": header.kind,
            "source": header.source,
            "cases": len(self.marked),
            "not_run": self.run.missing,
            "judge": self.judge,
            "without_reviewer": self.without_reviewer,
            "settings": header.settings,
            "scores": {name: asdict(score) for name, score in self.scores.items()},
            "tags": {tag: {name: asdict(score) for name, score in own.items()} for tag, own in self.tags.items()},
            "failures": [
                {"id": marked.record.case.id, "text": wording(marked.record.case), "problems": marked.problems}
                for marked in self.failures
            ],
            "comparison": self.comparison and asdict(self.comparison),
        }


def scored(run: Run, cases: Sequence[Case], reader: Reader, without_reviewer: bool, progress: Progress) -> Result:
    """`cases` are those of the run that are wanted, with the labels to hold them to."""
    marked = _marked(run, cases, reader, without_reviewer, progress)
    tags = sorted({tag for case in cases for tag in case.tags})
    by_tag = {tag: _estimates([one for one in marked if tag in one.record.case.tags], _BY_TAG) for tag in tags}
    judge = reader.name if any(one.claims for one in marked) else None
    return Result(run, judge, without_reviewer, marked, _estimates(marked, SCORES), by_tag)


def compared(result: Result, baseline: Run, reader: Reader, progress: Progress) -> Result:
    """Both runs are held to this run's labels, by this run's judge."""
    after = [marked for marked in result.marked if was_run(marked.record.case, baseline)]
    if not after:
        raise CitewellError(f"{baseline.path} has none of these cases, so there is nothing to compare.")
    cases = [marked.record.case for marked in after]
    before = _marked(baseline, cases, reader, baseline.header.without_reviewer, progress)
    points = [[marked.points for marked in run] for run in (before, after)]
    found = {name: difference(name, points[0], points[1], list(map(_group, cases))) for name in SCORES}
    old = baseline.header.settings | {"without_reviewer": baseline.header.without_reviewer}
    new = result.run.header.settings | {"without_reviewer": result.without_reviewer}
    outcomes = [(now.record.case.id, then.problems, now.problems) for then, now in zip(before, after, strict=True)]
    comparison = Comparison(
        baseline=str(baseline.path),
        cases=len(after),
        left_out=len(result.marked) - len(after),
        settings={key: (old.get(key), new.get(key)) for key in sorted(old | new) if old.get(key) != new.get(key)},
        scores={name: change for name, change in found.items() if change},
        fixed=[key for key, then, now in outcomes if then and not now],
        broken=[key for key, then, now in outcomes if now and not then],
    )
    return replace(result, comparison=comparison)


def was_run(case: Case, run: Run) -> bool:
    return case.id in run.records and inputs(run.records[case.id].case) == inputs(case)


def _marked(
    run: Run, cases: Sequence[Case], reader: Reader, without_reviewer: bool, progress: Progress
) -> list[Marked]:
    records = [_relabelled(run.records[case.id], case) for case in cases]
    if any(record.answer for record in records):
        check_independent(reader, run.header.settings)
    marked = []
    with keeping_rulings(run) as keep:
        judge = Judge(reader, run.rulings, keep)
        for count, record in enumerate(records, 1):
            marked.append(mark(record, judge, without_reviewer))
            if record.answer:
                progress("Judging", count, len(records))
    return marked


def _relabelled(record: Record, case: Case) -> Record:
    """New labels cannot change what was done."""
    done = record.case.model_dump(include={"is_asked", "is_searched"})
    return record.model_copy(update={"case": case.model_copy(update=done)})


def _estimates(marked: Sequence[Marked], names: Iterable[str]) -> dict[str, Estimate]:
    points, groups = [one.points for one in marked], [_group(one.record.case) for one in marked]
    return {name: found for name in names if (found := estimate(name, points, groups))}


def _group(case: Case) -> str:
    return f"group {case.group}" if case.group else f"case {case.id}"
