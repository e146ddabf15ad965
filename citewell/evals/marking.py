"""Marks one case: its points towards each score, and what was wrong with it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from citewell.core.answer import Answer, Claim, Status
from citewell.core.evidence import Evidence
from citewell.evals.cases import ChangeCase, ClaimCase, QuestionCase
from citewell.evals.judge import Judge
from citewell.evals.matching import is_from, says
from citewell.evals.records import Record, Ruling

TOP = 10


@dataclass
class Marked:
    record: Record
    points: dict[str, tuple[float, float]] = field(default_factory=dict)  # each so many, out of so many
    problems: list[str] = field(default_factory=list)
    claims: list[tuple[Claim, Ruling]] = field(default_factory=list)  # those that were scored
    evidence: dict[str, Evidence] = field(default_factory=dict)  # what they cite

    def give(self, score: str, points: float, out_of: float = 1) -> None:
        if out_of:
            self.points[score] = (float(points), float(out_of))

    def expect(self, score: str, holds: bool, problem: str) -> None:
        self.give(score, holds)
        self.note(not holds, problem)

    def note(self, is_wrong: object, problem: str) -> None:
        """An error explains all that a case lacks, so nothing is added to it."""
        if is_wrong and not self.record.error:
            self.problems.append(problem)


def mark(record: Record, judge: Judge, without_reviewer: bool) -> Marked:
    """A case that ended in an error loses every point that it could have won."""
    marked, case = Marked(record, problems=[f"Error: {record.error}"] if record.error else []), record.case
    answer = None if record.error else record.answer
    if isinstance(case, ClaimCase):
        _mark_verdict(marked, case)
    elif answer:
        _mark_claims(marked, answer, judge, without_reviewer)
    if isinstance(case, ChangeCase):
        _mark_change(marked, case, answer)
    if isinstance(case, QuestionCase):
        if case.is_asked:
            _mark_answer(marked, case, answer, judge)
        if case.is_searched and (case.grades or (case.documents and not case.history)):
            _mark_search(marked, case, () if record.error else record.hits or ())
        if case.forbidden_documents or case.forbidden_text:
            leaks = list(_leaks(record, case))
            marked.give("leaks", bool(leaks))
            marked.problems += leaks
    if record.seconds is not None and not record.error:
        marked.give("check_seconds" if isinstance(case, ClaimCase) else "search_seconds", record.seconds)
    marked.give("errors", bool(record.error))
    marked.give("passed", not marked.problems)
    return marked


def _mark_verdict(marked: Marked, case: ClaimCase) -> None:
    judgement = marked.record.judgement
    is_right = judgement is not None and (judgement.verdict == "supported") == case.supported
    if case.supported:
        marked.expect("true_kept", is_right, f"A true claim was rejected: {judgement and judgement.reason}")
    else:
        marked.expect("unsupported_caught", is_right, "An unsupported claim was kept.")


def _mark_claims(marked: Marked, answer: Answer, judge: Judge, without_reviewer: bool) -> None:
    rejected = marked.record.rejected
    known = {passage.id: passage for passage in (*(p for draft in rejected for p in draft.evidence), *answer.evidence)}
    removed = [Claim(text=draft.text, verdict="unsupported", citations=draft.citations) for draft in rejected]
    for claim in (*answer.claims, *(removed if without_reviewer else ())):
        ruling = judge.grounds(claim, known)
        marked.claims.append((claim, ruling))
        marked.evidence |= {c.evidence_id: known[c.evidence_id] for c in claim.citations if c.evidence_id in known}
        marked.note(not ruling.holds, f"{'Not judged' if ruling.holds is None else 'Not grounded'}: {ruling.reason}")
    rulings = [ruling.holds for _, ruling in marked.claims]
    marked.give("groundedness", rulings.count(True), len(rulings) - rulings.count(None))
    if None in rulings:
        marked.give("unjudged", rulings.count(None), len(rulings))
    if not without_reviewer:
        marked.give("claims_removed", len(removed), len(removed) + len(answer.claims))
        rulings = [judge.grounds(claim, known).holds for claim in removed]
        marked.give("removed_rightly", rulings.count(False), len(rulings) - rulings.count(None))
    marked.give("seconds", answer.usage.seconds)
    marked.give("tokens", answer.usage.input_tokens + answer.usage.output_tokens)
    marked.give("tool_calls", answer.usage.tool_calls)
    marked.give("rounds", answer.rounds)


def _mark_answer(marked: Marked, case: QuestionCase, answer: Answer | None, judge: Judge) -> None:
    text = "\n".join(claim.text for claim, _ in marked.claims)
    if case.tools:
        called = answer.usage.tools if answer else {}
        unused = [" or ".join(names) for names in case.tools if not called.keys() & names]
        marked.expect(
            "tool_choice", not unused, f"Did not call {', '.join(unused)}; called {', '.join(called) or 'none'}."
        )
    if case.should_decline:
        is_declined = answer is not None and answer.status == "not_found" and not text
        marked.expect("declined", is_declined, "Answered, but should have declined.")
        return
    marked.expect("answered", bool(text), "Declined, but should have answered.")
    lacking = [fact[0] for fact in case.facts if not any(judge.covers(text, wording) for wording in fact)]
    marked.give("coverage", 1 - len(lacking) / len(case.facts) if case.facts else bool(text))
    marked.note(text and lacking, f"Does not say: {'; '.join(lacking)}")
    if text:
        marked.give("words", len(text.split()))
    _mark_status(marked, case, answer.status if answer else None)
    if expected := len(_grades(case)):
        cited = [_expected_in(passage, case) for passage in marked.evidence.values()]
        marked.give("citation_recall", len(set().union(*cited)) / expected)
        if text:
            marked.give("citation_precision", sum(map(bool, cited)) / max(1, len(cited)))
            marked.expect("cites_expected", any(cited), "Cites none of the expected documents.")


def _mark_status(marked: Marked, case: QuestionCase, status: Status | None) -> None:
    """An answer can hold every fact and still mislead, by saying that its sources disagree."""
    if case.status:
        marked.expect("right_status", status == case.status, f"The status is {status}; expected {case.status}.")
    if marked.claims and case.status != "conflicting":
        marked.give("false_conflicts", is_false := status == "conflicting")
        marked.note(
            is_false and not case.status, "Reports a conflict, and the case does not say `status: conflicting`."
        )


def _mark_search(marked: Marked, case: QuestionCase, hits: Sequence[Evidence]) -> None:
    grades, found, gains = _grades(case), set[str](), []
    for document in list(dict.fromkeys(hit.document_id for hit in hits))[:TOP]:
        new = set().union(*(_expected_in(hit, case) for hit in hits if hit.document_id == document)) - found
        gains.append(max((grades[name] for name in new), default=0))
        found |= new
    marked.give("ndcg_at_10", _discounted(gains) / _discounted(sorted(grades.values(), reverse=True)[:TOP]))
    marked.give("recall_at_10", len(found) / len(grades))
    # An answer may rightly come from another tool than search.
    marked.note(not found and not case.is_asked, f"No expected document is among the first {TOP} that search gives.")


def _grades(case: QuestionCase) -> dict[str, int]:
    return case.grades or {" or ".join(names): 1 for names in case.documents}


def _expected_in(passage: Evidence, case: QuestionCase) -> set[str]:
    named = {" or ".join(names) for names in case.documents if any(is_from(passage, name) for name in names)}
    return named | (case.grades.keys() & {passage.document_id})


def _discounted(gains: Iterable[int]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))


def _leaks(record: Record, case: QuestionCase) -> Iterator[str]:
    """Looks at all that the reader is given: removed claims, near misses, notes and search results too."""
    answer, hits = record.answer, record.hits or ()
    passages = [*(answer.evidence + answer.nearest if answer else ()), *hits]
    shown = [answer.model_dump(exclude={"usage", "trace_id"}) if answer else {}, [hit.model_dump() for hit in hits]]
    texts = set(_texts([*shown, record.error]))
    for name in case.forbidden_documents:
        if any(is_from(passage, name) for passage in passages):
            yield f"Leak: shows the document {name}"
    for secret in case.forbidden_text:
        if any(says(text, secret) for text in texts):
            yield f"Leak: shows the text {secret}"


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _mark_change(marked: Marked, case: ChangeCase, answer: Answer | None) -> None:
    changes, impact = (answer.changes, answer.impact) if answer else ((), ())
    commit, table = (changes[0]["commit"], changes[0]["table"]) if changes else ("", "")
    first = f"The first change is {commit[:8]} to {table}" if changes else "No change is named"
    marked.expect("right_commit_first", commit.startswith(case.commit), f"{first}; expected {case.commit[:8]}.")
    if case.changed_model:
        is_right = case.changed_model in (table, _short(table))
        marked.expect("right_table_first", is_right, f"{first}; expected one to {case.changed_model}.")
    if case.direct_children_at_head is not None:
        expected = set(map(_short, case.direct_children_at_head))
        children = {_short(entry["table"]) for entry in impact if entry["hops"] == 1}
        lacking, extra = ", ".join(sorted(expected - children)), ", ".join(sorted(children - expected))
        marked.expect("impact_complete", bool(answer) and not lacking, f"The impact lacks {lacking}.")
        marked.give("impact_exact", bool(answer) and expected == children)
        marked.note(extra, f"The impact also has {extra}.")
    offered = [change["commit"][:8] for change in changes if change["commit"].startswith(case.unrelated_commits)]
    marked.give("unrelated_offered", bool(offered))
    marked.note(offered, f"Offers the unrelated commit {', '.join(offered)}.")
    marked.give("fully_answered", answer is not None and answer.status == "answered")
    marked.give("coverage", bool(marked.claims))


def _short(table: str) -> str:
    """Cases name a table by its dataset, never its database."""
    return ".".join(table.split(".")[-2:])
