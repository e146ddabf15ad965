"""A result as one HTML page, which runs no script and loads nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np

from citewell.core.errors import CitewellError, UsageError
from citewell.core.words import well_formed
from citewell.evals.cases import wording
from citewell.evals.marking import TOP
from citewell.evals.results import Result
from citewell.evals.scores import SCORES
from citewell.evals.summary import interval, verdict

_BINS = 20
_DISTRIBUTIONS = {
    "seconds": "Seconds for an answer",
    "ndcg_at_10": "nDCG@10 of a search",
    "words": "Words in an answer",
    "search_seconds": "Seconds for a search",
}


@dataclass(frozen=True)
class _Histogram:
    title: str
    counts: list[int]
    top: float  # where its axis, which starts at zero, ends


def check_report_path(path: Path) -> None:
    """So that a slip cannot replace the cases or a run with the report."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise UsageError(f"--html takes a file whose name ends in .html, and was given {path}.")


def write_report(path: Path, result: Result, reasons: Sequence[str]) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(report_page(result, reasons), "utf-8")
    except OSError as error:
        raise CitewellError(f"Cannot write {path}: {error.strerror}. The run is in {result.run.path}.") from error


def report_page(result: Result, reasons: Sequence[str]) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    template = environment.from_string(Path(__file__).with_name("report.html.jinja").read_text("utf-8"))
    changes = result.comparison.scores.items() if result.comparison else ()
    ends = [end for name, c in changes if SCORES[name].form == "share" for end in (c.difference, c.low, c.high)]
    page = template.render(
        result=result,
        name=Path(result.run.header.source).name,
        reasons=reasons,
        histograms=_histograms(result),
        reach=max([0.05, *(abs(end) for end in ends if end)]),
        SCORES=SCORES,
        TOP=TOP,
        interval=interval,
        verdict=verdict,
        wording=wording,
    )
    return well_formed(page)


def _histograms(result: Result) -> list[_Histogram]:
    series = [
        (title, [marked.points[name][0] for marked in result.marked if name in marked.points], SCORES[name].form)
        for name, title in _DISTRIBUTIONS.items()
    ]
    for name, claims in (("true_kept", "true"), ("unsupported_caught", "unsupported")):
        judgements = [marked.record.judgement for marked in result.marked if name in marked.points]
        series.append((f"The reviewer's score for {claims} claims", [j.score for j in judgements if j], "share"))
    histograms = []
    for title, values, form in series:
        if len(values) > 1:
            top = 1.0 if form == "share" else max(values) or 1.0
            histograms.append(_Histogram(title, np.histogram(values, _BINS, (0, top))[0].tolist(), top))
    return histograms
