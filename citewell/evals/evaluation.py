"""One evaluation, from what the user named to a scored result."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from citewell.core.counts import counted
from citewell.core.errors import CitewellError, UsageError
from citewell.core.names import is_web_address
from citewell.evals.cases import Case, Kind, Measure, narrowed, selected
from citewell.evals.judge import DEFAULT_JUDGE, ChatReader, EntailmentReader, Reader, check_independent
from citewell.evals.overrides import overridden, without_secrets
from citewell.evals.records import Run
from citewell.evals.results import Result, compared, scored, was_run
from citewell.evals.runner import run_suite
from citewell.evals.runs import is_run, load_run
from citewell.evals.suites import read_suite
from citewell.ingest.report import Progress
from citewell.settings import load_settings


@dataclass(frozen=True)
class Request:
    source: Path
    home: Path
    tags: Sequence[str] = ()
    limit: int | None = None
    without_reviewer: bool = False
    baseline: Path | None = None
    labels: Path | None = None
    # How to run the cases, none of which applies to a saved run.
    out: Path | None = None
    measure: Measure | None = None
    assignments: Sequence[str] = ()
    model: str | None = None
    base_url: str | None = None


def judge_for(home: Path, entailment_model: str | None, chat_model: str | None, base_url: str | None) -> Reader:
    if entailment_model and chat_model:
        raise UsageError("Give --judge or --judge-model, not both.")
    if base_url is not None and not (chat_model and is_web_address(base_url)):
        raise UsageError("--judge-base-url needs --judge-model, and must start with http:// or https://.")
    if chat_model:
        return ChatReader(load_settings(home, chat_model, base_url).model, chat_model)
    return EntailmentReader(entailment_model or DEFAULT_JUDGE)


def evaluate(request: Request, judge: Reader, progress: Progress) -> Result:
    """All that can be wrong with the request is found before the first case is run."""
    with closing(judge):
        baseline = load_run(request.baseline) if request.baseline else None
        run, cases = _saved(request) if is_run(request.source) else _fresh(request, judge, baseline, progress)
        result = scored(run, cases, judge, request.without_reviewer or run.header.without_reviewer, progress)
        return compared(result, baseline, judge, progress) if baseline else result


def _fresh(request: Request, judge: Reader, baseline: Run | None, progress: Progress) -> tuple[Run, list[Case]]:
    if request.labels:
        raise UsageError(f"--labels is for scoring a saved run again, and {request.source} is not one.")
    suite = narrowed(read_suite(request.source), request.measure)
    _check_view(request, suite.kind)
    cases = selected(suite.cases, request.tags, request.limit)
    settings = overridden(load_settings(request.home, request.model, request.base_url), request.assignments)
    if suite.kind != "claims" and any(getattr(case, "is_asked", True) for case in cases):
        check_independent(judge, without_secrets(settings))
    if baseline and not any(was_run(case, baseline) for case in cases):
        raise UsageError(f"{baseline.path} has none of these cases, so there would be nothing to compare.")
    suite = replace(suite, cases=cases)
    return run_suite(suite, request.home, settings, request.out, request.without_reviewer, progress), cases


def _saved(request: Request) -> tuple[Run, list[Case]]:
    if request.out or request.measure or request.assignments or request.model or request.base_url:
        raise UsageError(
            f"{request.source} is a saved run, which is scored as it is. "
            "To use --out, --measure, --set or --model, name the cases."
        )
    run = load_run(request.source)
    _check_view(request, run.header.kind)
    cases = [record.case for record in run.records.values()]
    if request.labels:
        labelled = read_suite(request.labels).cases
        if len(cases := [case for case in labelled if was_run(case, run)]) < len(labelled):
            left_out = counted(len(labelled) - len(cases), "case")
            logging.getLogger(__name__).warning("Leaving out %s that the run did not ask, or not so.", left_out)
    if not cases:
        raise CitewellError(f"{request.source} holds no finished case to score. Run the cases again.")
    return run, selected(cases, request.tags, request.limit)


def _check_view(request: Request, kind: Kind) -> None:
    if request.without_reviewer and kind == "claims":
        raise UsageError("A claims file tests only the reviewer, so --without-reviewer leaves nothing to score.")
