"""Every score, in the order in which reports give them."""

from dataclasses import dataclass
from typing import Literal

from citewell.evals.cases import Kind

Form = Literal["share", "mean", "median", "count"]


@dataclass(frozen=True)
class Score:
    meaning: str
    form: Form = "share"
    better: Literal["higher", "lower", "neither"] = "higher"
    halves: tuple[tuple[str, str], ...] = ()  # for a balanced accuracy: the pairs of scores whose mean it can be

    def shown(self, value: float, sign: str = "") -> str:
        digits = {"share": 3, "count": 0, "mean": 1, "median": 2}[self.form]
        return f"{value:{sign}.{digits}f}"


SCORES = {
    "passed": Score("Cases with nothing wrong"),
    "groundedness": Score("Claims that the judge finds in the passages they cite"),
    "coverage": Score("Expected facts that are stated; without any, questions that are answered"),
    "citation_precision": Score("Cited passages that are from an expected document"),
    "citation_recall": Score("Expected documents that are cited"),
    "cites_expected": Score("Answers that cite an expected document"),
    "balanced_accuracy": Score(
        "The mean of the next two", halves=(("answered", "declined"), ("unsupported_caught", "true_kept"))
    ),
    "answered": Score("Answerable questions that got a claim"),
    "declined": Score("Unanswerable questions that were declined"),
    "unsupported_caught": Score("Unsupported claims that were rejected"),
    "true_kept": Score("True claims that were kept"),
    "right_status": Score("Answers with the status that their case names"),
    "false_conflicts": Score("Answers that report a conflict where none is expected", better="lower"),
    "tool_choice": Score("Questions for which every expected tool was called"),
    "ndcg_at_10": Score("nDCG of the first ten documents that search gives"),
    "recall_at_10": Score("Expected documents among those ten"),
    "right_commit_first": Score("Answers whose first change is the right commit"),
    "right_table_first": Score("Answers whose first change is to the right table"),
    "impact_complete": Score("Answers whose impact holds every direct child"),
    "impact_exact": Score("Answers whose impact holds those and no other at one hop"),
    "unrelated_offered": Score("Answers that offer an unrelated commit", better="lower"),
    "fully_answered": Score("Answers with the status answered"),
    "claims_removed": Score("Drafted claims that the reviewer removed", better="neither"),
    "removed_rightly": Score("Removed claims that are ungrounded; the rest may be true but off the question"),
    "leaks": Score("Cases that showed something forbidden", "count", "lower"),
    "errors": Score("Cases that ended in an error", "count", "lower"),
    "unjudged": Score("Claims on which the judge gave no ruling", "count", "lower"),
    "words": Score("Mean length of an answer", "mean", "neither"),
    "seconds": Score("Median time for an answer", "median", "lower"),
    "search_seconds": Score("Median time for a search", "median", "lower"),
    "check_seconds": Score("Median time for a check", "median", "lower"),
    "tokens": Score("Mean chat-model tokens for an answer", "mean", "lower"),
    "tool_calls": Score("Mean tool calls for an answer", "mean", "lower"),
    "rounds": Score("Mean rounds for an answer", "mean", "lower"),
}

# The first of these that a run has is the one meant by a threshold with no name.
HEADLINES: dict[Kind, tuple[str, ...]] = {
    "questions": ("passed",),
    "beir": ("balanced_accuracy", "ndcg_at_10", "passed"),
    "claims": ("balanced_accuracy", "passed"),
    "changes": ("right_commit_first",),
}
