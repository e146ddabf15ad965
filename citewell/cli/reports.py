"""The parts that the reports of `ingest`, `sync` and the queue's commands share."""

from citewell.cli.terminal import show, warn
from citewell.core.counts import counted
from citewell.ingest.report import IngestReport, Problem

_NAMED_FOR_A_REASON = 3


def show_failures(failed: list[Problem]) -> None:
    for problem in failed:
        warn(f"Failed: {problem.path}: {problem.reason}")


def show_problems(report: IngestReport, failures_only: bool) -> None:
    show_failures(report.failed)
    if failures_only:
        return
    for reason in dict.fromkeys(problem.reason for problem in report.skipped):
        paths = [problem.path for problem in report.skipped if problem.reason == reason]
        more = f" and {len(paths) - _NAMED_FOR_A_REASON} more (--json lists all)" * (len(paths) > _NAMED_FOR_A_REASON)
        warn(f"Skipped, as {reason}: {', '.join(paths[:_NAMED_FOR_A_REASON])}{more}")
    for note in report.notes:
        warn(note)


def show_lineage(report: IngestReport) -> None:
    if (lineage := report.lineage).tables or lineage.terms:
        unresolved = f" {lineage.unresolved:,} unresolved; see `citewell lineage --all`." * bool(lineage.unresolved)
        show(
            f"Lineage: {counted(lineage.tables, 'table')}, {counted(lineage.terms, 'term')}, "
            f"{counted(lineage.commits, 'commit')} ({lineage.new_commits:,} new).{unresolved}"
        )
