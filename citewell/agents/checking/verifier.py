"""Judges one claim: by rule, and if no rule objects, by entailment."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from citewell.agents.checking.code_rules import misused
from citewell.agents.checking.confirmation import is_borne_out
from citewell.agents.checking.details import Text, absent_detail, absent_name, parsed
from citewell.agents.checking.direction import reversed_by
from citewell.agents.checking.edits import mistold
from citewell.agents.checking.filters import on_the_wrong_side
from citewell.agents.checking.mentions import CodeClaim
from citewell.agents.checking.placement import misplaced
from citewell.agents.checking.plain_words import plain, plain_premise
from citewell.agents.checking.records import concerning, unheld_status
from citewell.agents.checking.said import Said
from citewell.agents.checking.selection import focus_of, premise_for
from citewell.agents.checking.shop_talk import unexplained_words
from citewell.core.answer import Judgement
from citewell.core.models import Entailer, Inference, Reranker

_CONTRADICTED = 0.8
_SURELY_CONTRADICTED = 0.95
# Chances of entailment that a true claim with an invented reason or circumstance seldom gets, in prose and in code.
_POSSIBLE = 0.02
_LIKELY = 0.13
_MOST_UNEXPLAINED = 2
_BORNE_OUT = 0.9
# A logistic regression, fitted to people's labels by `python -m benchmarks.reviewer_fit`.
WEIGHTS = {"entailment": 0.12, "contradiction": -0.09, "relevance": 0.18, "coverage": 0.64, "constant": -0.59}


def by_rule(claim: str, statements: Sequence[Said], quoted: Sequence[Said] = ()) -> Judgement | None:
    """None if no rule objects. Details may come from any statement, but the direction only from those `quoted`."""
    statements = concerning(claim, statements)
    said, evidence = parsed(claim), parsed("\n".join(statement.text for statement in statements))
    if not evidence.text.strip():
        return Judgement(verdict="unsupported", score=0, reason="There is no evidence.")
    if absent := absent_detail(said, evidence) or absent_name(said, evidence):
        return Judgement(verdict="unsupported", score=0, reason=f"The evidence does not give {absent}.")
    of_code, focus = CodeClaim(said, statements), focus_of(claim, quoted or statements)
    reason = (
        mistold(of_code)
        or on_the_wrong_side(of_code)
        or misplaced(said, statements)
        or unheld_status(claim, statements)
        or reversed_by(of_code, focus)
    )
    if reason:
        return Judgement(verdict="contradicted", score=0, reason=reason)
    return Judgement(verdict="unsupported", score=0, reason=reason) if (reason := misused(of_code)) else None


@dataclass(frozen=True)
class Verifier:
    entailer: Entailer
    reranker: Reranker

    def verify(self, claim: str, statements: Sequence[Said]) -> Judgement:
        return by_rule(claim, statements) or self.by_entailment(claim, statements)

    def by_entailment(self, claim: str, statements: Sequence[Said]) -> Judgement:
        statements = concerning(claim, statements)
        if is_borne_out(CodeClaim(parsed(claim), statements)) and not unexplained_words(parsed(claim), statements):
            return Judgement(verdict="supported", score=_BORNE_OUT, reason="The code does what it says.")
        in_prose = is_prose(claim, statements)
        premise = premise_for(claim, statements) if in_prose else plain_premise(parsed(claim), statements)
        if not premise:
            return Judgement(verdict="unsupported", score=0, reason="The evidence is about something else.")
        inference = self.entailer.infer(premise, claim if in_prose else plain(claim))
        if not in_prose:
            score = _of_code_or_fields(parsed(claim), statements, inference)
        elif signs := self.signs(claim, premise, inference):
            score = _chance(sum(WEIGHTS[name] * value for name, value in signs.items()))
        else:
            score = inference.entailment
        if score >= 0.5:
            return Judgement(verdict="supported", score=score, reason="Its details are there, and the rest follows.")
        if inference.contradiction >= _CONTRADICTED:
            return Judgement(verdict="contradicted", score=score, reason="The evidence says otherwise.")
        return Judgement(verdict="unsupported", score=score, reason="It does not follow from the evidence.")

    def signs(self, claim: str, premise: str, inference: Inference) -> dict[str, float] | None:
        """What is weighed for prose. None if the model is so far from convinced that no likeness may make up for it."""
        if inference.entailment < _POSSIBLE or inference.contradiction >= _SURELY_CONTRADICTED:
            return None
        words = parsed(claim).words
        return {
            "entailment": _log_odds(inference.entailment),
            "contradiction": _log_odds(inference.contradiction),
            "relevance": self.reranker.relevance(claim, [premise])[0],
            "coverage": len(words & parsed(premise).words) / max(1, len(words)),
            "constant": 1.0,
        }


def is_prose(claim: str, statements: Sequence[Said]) -> bool:
    """Whether what is most about the claim is running text, and not code, a table or a ticket."""
    return all(said.kind == "prose" and not said.scope for said in focus_of(claim, statements)[:1])


def _of_code_or_fields(claim: Text, statements: Sequence[Said], inference: Inference) -> float:
    """The model is often unsure of code. Its doubt counts for less, the more of the words the rules have placed."""
    unexplained = len(unexplained_words(claim, statements))
    if not unexplained:
        return max(inference.entailment, 0.9 * (1 - inference.contradiction))
    is_likely = unexplained <= _MOST_UNEXPLAINED and inference.entailment >= max(_LIKELY, 2 * inference.contradiction)
    return max(inference.entailment, 0.5 * is_likely)


def _log_odds(chance: float) -> float:
    chance = min(max(chance, 1e-4), 1 - 1e-4)
    return math.log(chance / (1 - chance))


def _chance(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
