"""A result as plain text."""

from collections.abc import Iterator, Sequence

from citewell.core.counts import counted
from citewell.core.errors import one_line
from citewell.evals.cases import wording
from citewell.evals.intervals import Difference, Estimate
from citewell.evals.results import Comparison, Result
from citewell.evals.scores import SCORES

_FAILURES = 10
_PROBLEMS = 3
_IDS = 20


def summary(result: Result) -> Iterator[str]:
    view = ", scored without the reviewer" * result.without_reviewer
    yield f"{counted(len(result.marked), 'case')} from {result.run.header.source}{view}"
    if result.judge:
        yield f"Judge: {result.judge}"
    rows = [
        (name, SCORES[name].shown(score.value), interval(name, score), str(score.n), SCORES[name].meaning)
        for name, score in result.scores.items()
    ]
    yield from _table(("Score", "Value", "95% interval", "Of", ""), rows)
    if result.tags:
        shown = [(tag, own["passed"]) for tag, own in result.tags.items()]
        by_tag = [(one_line(tag, 40), f"{s.value:.3f}", interval("passed", s), str(s.n)) for tag, s in shown]
        yield from _table(
            ("Label" if result.run.header.kind == "claims" else "Tag", "Passed", "95% interval", "Of"), by_tag
        )
    if failures := result.failures:
        more = f"; the first {_FAILURES} are below, and all are in --json and --html" * (len(failures) > _FAILURES)
        yield f"\n{counted(len(failures), 'case')} failed{more}:"
    for marked in failures[:_FAILURES]:
        yield f"  {one_line(marked.record.case.id, 60)}: {one_line(wording(marked.record.case), 100)}"
        yield from (f"    {one_line(problem, 200)}" for problem in marked.problems[:_PROBLEMS])
    if result.comparison:
        yield from _comparison(result.comparison)


def interval(name: str, score: Estimate | Difference) -> str:
    if score.low is None or score.high is None:
        return "-"
    sign = "+" * isinstance(score, Difference)
    return f"{SCORES[name].shown(score.low, sign)} to {SCORES[name].shown(score.high, sign)}"


def verdict(name: str, change: Difference) -> str:
    """Nothing, where the interval holds zero."""
    way = "higher" if change.difference > 0 else "lower"
    better = SCORES[name].better
    return "" if not change.is_clear else way if better == "neither" else "better" if way == better else "worse"


def _comparison(comparison: Comparison) -> Iterator[str]:
    left_out = f" ({comparison.left_out} more are not in both)" * bool(comparison.left_out)
    yield f"\nCompared with {comparison.baseline} on {counted(comparison.cases, 'case')}{left_out}"
    yield from (f"  {key}: {old} -> {new}" for key, (old, new) in comparison.settings.items())
    rows = []
    for name, change in comparison.scores.items():
        shown = SCORES[name].shown
        figures = (shown(change.before), shown(change.after), shown(change.difference, "+"))
        rows.append((name, *figures, interval(name, change), verdict(name, change)))
    yield from _table(("Score", "Before", "After", "Change", "95% interval", ""), rows)
    for label, keys in (("Now pass", comparison.fixed), ("Now fail", comparison.broken)):
        if keys:
            yield f"\n{label} ({len(keys)}): {', '.join(keys[:_IDS])}{', …' * (len(keys) > _IDS)}"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    yield ""
    for row in (header, *rows):
        cells = zip(row, widths, header, strict=True)
        yield "  ".join(c.ljust(w) if title in (header[0], "") else c.rjust(w) for c, w, title in cells).rstrip()
