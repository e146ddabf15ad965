"""Answers and evidence, laid out for a terminal."""

import shutil
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

import typer

from citewell.cli.terminal import plain, print_json, show, warn
from citewell.core.answer import Answer, Claim, Conflict
from citewell.core.document import OUTDATED
from citewell.core.evidence import Evidence
from citewell.settings import resolve_home

_HEADLINES = {
    "answered": ("Answered", "bold green"),
    "partial": ("Partly answered", "bold yellow"),
    "conflicting": ("Sources conflict", "bold yellow"),
    "not_found": ("Not found", "bold"),
}
_WIDEST = 100


def report(answer: Answer, as_json: bool) -> None:
    """Prints the answer, and exits with 1 if a failure left nothing to say."""
    if as_json:
        print_json(answer.model_dump(mode="json"))
    else:
        _show_answer(answer)
    if answer.failed:
        raise typer.Exit(1)


def name_the_home(home: Path | None) -> None:
    """Where nothing is found at all, as a mistyped --home or an unset variable makes an empty one."""
    warn(f"The home is {resolve_home(home)}. If you meant another, name it with --home or CITEWELL_HOME.")


def show_reference(label: str, evidence: Evidence) -> None:
    heading = evidence.heading.removeprefix(evidence.title).removeprefix(" > ")
    place = evidence.locator.replace(evidence.heading, heading).strip(", ") if evidence.heading else evidence.locator
    about = ", ".join(filter(None, (place, evidence.updated)))
    outdated = plain(" outdated", "yellow") if OUTDATED in evidence.tags else ""
    show(plain(label, "cyan"), " ", plain(evidence.title, "bold"), f" ({about})", outdated)
    show(" " * (len(label) + 1), plain(evidence.uri, "dim"))


def wrapped(text: str, first: str, rest: str) -> str:
    """Wrapped for a terminal only, so that a pipe gets whole lines to search."""
    if not sys.stdout.isatty():
        return first + text
    width = min(_WIDEST, shutil.get_terminal_size().columns) - 5
    return textwrap.fill(
        text,
        width,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _show_answer(answer: Answer) -> None:
    show(plain("Could not answer", "bold red") if answer.failed else plain(*_HEADLINES[answer.status]))
    numbers = {evidence.id: number for number, evidence in enumerate(answer.evidence, 1)}
    for claim in answer.claims:
        _show_claim(claim, sorted({numbers[citation.evidence_id] for citation in claim.citations}))
    for conflict in answer.conflicts:
        _show_conflict(conflict, answer.evidence)
    if answer.gaps:
        show()
    for gap in answer.gaps:
        show(plain(wrapped(gap, "! ", "  "), "yellow"))
    if answer.evidence:
        show("\n", plain("Sources", "bold"))
    for evidence in answer.evidence:
        show_reference(f"[{numbers[evidence.id]}]", evidence)
    if answer.nearest:
        show("\n", plain("Nearest passages", "bold"))
    for evidence in answer.nearest:
        show_reference("  -", evidence)
    if answer.removed:
        show("\n", plain("Removed by the reviewer (do not rely on these)", "bold"))
    for removed in answer.removed:
        show(plain(wrapped(f"{removed.text} ({removed.reason})", "x ", "  "), "dim"))
    if searched := [source for source in answer.sources if not source.is_failure]:
        show()
    for source in searched:
        show(plain(wrapped(f"{source.name}: {source.detail}", "", "  "), "dim"))
    if searched:
        show(plain(f"Trace: {answer.trace_id}", "dim"))


def _show_conflict(conflict: Conflict, evidence: Sequence[Evidence]) -> None:
    show("\n", plain(wrapped(f"Sources differ on: {conflict.question}", "", "  "), "yellow"))
    cited = {passage.id: (number, passage.title) for number, passage in enumerate(evidence, 1)}
    width = max(len(side.value) for side in conflict.sides)
    for side in conflict.sides:
        number, title = cited[side.evidence_id]
        source = f"  {title}, {side.updated or 'undated'} "
        show("  ", plain(side.value.ljust(width), "bold"), source, plain(f"[{number}]", "cyan"))


def _show_claim(claim: Claim, numbers: list[int]) -> None:
    lead, *further = claim.text.split("\n")
    show("\n", wrapped(lead, "• ", "  "), " ", plain("".join(f"[{number}]" for number in numbers), "cyan"))
    for line in further:
        show(f"    {line}")
