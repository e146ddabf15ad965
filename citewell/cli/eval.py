"""citewell eval"""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from citewell.cli.options import BaseUrl, Home, Json, Model, listed
from citewell.core.errors import UsageError


def _option(metavar: str, meaning: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=meaning)


def evaluate(
    source: Annotated[
        Path | None,
        typer.Argument(metavar="[CASES]", help="YAML, CSV or JSON Lines cases, a BEIR folder, or a saved run."),
    ] = None,
    sample: Annotated[bool, typer.Option("--sample", help="Run the sample company's cases.")] = False,
    tag: Annotated[list[str] | None, _option("TAG", "Only the cases with any of these tags.", "--tag")] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the first N cases.")] = None,
    measure: Annotated[
        Literal["search", "answers", "both"] | None,
        typer.Option(help="Default: search for a BEIR folder, both for questions."),
    ] = None,
    assignments: Annotated[list[str] | None, _option("KEY=VALUE", "A citewell.toml key for this run.", "--set")] = None,
    without_reviewer: Annotated[
        bool, typer.Option("--without-reviewer", help="Score the writer's drafts: kept and removed claims.")
    ] = False,
    out: Annotated[Path | None, _option("RUN.jsonl", "Where the run is saved. Default: in the home.")] = None,
    compare: Annotated[Path | None, _option("RUN.jsonl", "An earlier run to compare with.")] = None,
    labels: Annotated[Path | None, _option("CASES", "Hold a saved run to these, corrected, cases.")] = None,
    fail_under: Annotated[list[str] | None, _option("[SCORE=]N", "Exit with 1 if the score is lower.")] = None,
    fail_over: Annotated[list[str] | None, _option("SCORE=N", "Exit with 1 if the score is higher.")] = None,
    html: Annotated[Path | None, _option("FILE", "Write a report with plots and each failure's evidence.")] = None,
    judge: Annotated[str | None, _option("NAME", "The entailment model that judges groundedness.", "--judge")] = None,
    judge_model: Annotated[str | None, _option("NAME", "A chat model to judge in its place.")] = None,
    judge_base_url: Annotated[str | None, _option("URL", "That model's OpenAI-compatible endpoint.")] = None,
    model: Model = None,
    base_url: BaseUrl = None,
    as_json: Json = False,
    home: Home = None,
) -> None:
    """Score answers, search or the reviewer on labelled cases."""
    from citewell.cli.terminal import print_json, progress_bars, show, warn
    from citewell.evals import evaluation
    from citewell.evals.homes import SAMPLE_CASES
    from citewell.evals.report import check_report_path, write_report
    from citewell.evals.summary import summary
    from citewell.evals.thresholds import objections, thresholds_of
    from citewell.settings import resolve_home

    if sample == (source is not None):
        raise UsageError("Name a file of cases, a BEIR folder or a saved run; or give --sample alone.")
    thresholds = thresholds_of(listed(fail_under) or [], listed(fail_over) or [])
    if html:
        check_report_path(html)
    request = evaluation.Request(
        source=source or SAMPLE_CASES,
        home=resolve_home(home),
        tags=listed(tag) or [],
        limit=limit,
        without_reviewer=without_reviewer,
        baseline=compare,
        labels=labels,
        out=out,
        measure=measure,
        assignments=assignments or [],
        model=model,
        base_url=base_url,
    )
    reader = evaluation.judge_for(request.home, judge, judge_model, judge_base_url)
    with progress_bars() as progress:
        result = evaluation.evaluate(request, reader, progress)
    reasons = list(objections(result, thresholds))
    if as_json:
        print_json({**result.as_json(), "failed_because": reasons})
    else:
        show("\n".join(summary(result)))
        warn(f"\nThe run is saved in {result.run.path}")
    if html:
        write_report(html, result, reasons)
        warn(f"The report is in {html}")
    for reason in reasons:
        warn(f"Failed: {reason}")
    if reasons:
        raise typer.Exit(1)
