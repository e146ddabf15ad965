"""What is asked, and what a right result holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from citewell.core.answer import Status, Turn
from citewell.core.errors import UsageError
from citewell.core.evidence import Value

Alternatives = tuple[str, ...]  # any one of which will do
Kind = Literal["questions", "beir", "claims", "changes"]
Measure = Literal["search", "answers", "both"]


class _Case(Value):
    id: str
    group: str = ""  # cases of one group rise and fall together, so they are resampled together
    tags: tuple[str, ...] = ()


class QuestionCase(_Case):
    kind: Literal["question"] = "question"
    question: str
    history: tuple[Turn, ...] = ()
    reader: str | None = None
    now: datetime | None = None
    should_decline: bool = False
    status: Status | None = None
    facts: tuple[Alternatives, ...] = ()
    documents: tuple[Alternatives, ...] = ()
    grades: dict[str, int] = Field(default_factory=dict)  # in place of documents: exact ids, with their relevance
    tools: tuple[Alternatives, ...] = ()
    forbidden_documents: tuple[str, ...] = ()
    forbidden_text: tuple[str, ...] = ()
    is_asked: bool = True
    is_searched: bool = False


class ClaimCase(_Case):
    kind: Literal["claim"] = "claim"
    claim: str
    evidence: tuple[str, ...]
    supported: bool


class ChangeCase(_Case):
    kind: Literal["change"] = "change"
    question: str
    commit: str
    changed_model: str | None = None
    direct_children_at_head: tuple[str, ...] | None = None
    unrelated_commits: tuple[str, ...] = ()


Case = Annotated[QuestionCase | ClaimCase | ChangeCase, Field(discriminator="kind")]


@dataclass(frozen=True)
class Suite:
    kind: Kind
    source: Path
    cases: Sequence[Case]
    corpus: Path | None = None


def wording(case: Case) -> str:
    return case.claim if isinstance(case, ClaimCase) else case.question


def inputs(case: Case) -> dict[str, object]:
    """What Citewell is given, as opposed to what is expected of it."""
    return case.model_dump(include={"kind", "question", "history", "reader", "now", "claim", "evidence"})


def narrowed(suite: Suite, measure: Measure | None) -> Suite:
    """Without the work that is not wanted. A BEIR folder is about search unless more is asked for."""
    if suite.kind not in ("questions", "beir"):
        if measure:
            raise UsageError(f"--measure is for questions and BEIR folders, and {suite.source} holds {suite.kind}.")
        return suite
    measure = measure or ("search" if suite.kind == "beir" else "both")
    dropped = {"search": {"is_asked": False}, "answers": {"is_searched": False}, "both": {}}[measure]
    cases = [case.model_copy(update=dropped) for case in suite.cases if isinstance(case, QuestionCase)]
    if not (kept := [case for case in cases if case.is_asked or case.is_searched]):
        raise UsageError(f"No case in {suite.source} has the labels for --measure {measure}.")
    return replace(suite, cases=kept)


def selected(cases: Sequence[Case], tags: Sequence[str], limit: int | None) -> list[Case]:
    """The first `limit` cases that have any of the tags."""
    known = {tag.casefold(): tag for case in cases for tag in case.tags}
    wanted = {tag.strip().casefold() for tag in tags}
    if unknown := sorted(wanted - set(known)):
        advice = f"The tags are: {', '.join(sorted(known.values()))}." if known else "The cases have no tags."
        raise UsageError(f"No case has the tag '{unknown[0]}'. {advice}")
    return [case for case in cases if not wanted or wanted & {tag.casefold() for tag in case.tags}][:limit]
