"""How well a piece of text answers one question, beyond being on its topic."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from citewell.core.document import OUTDATED
from citewell.core.evidence import Evidence
from citewell.core.names import contains_literal, literals
from citewell.core.words import stems

_NUMBER = (
    r"\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|twice|free|no charge|forever|indefinitely)\b"
)
_TIME = r"\d|day\b|\b(?:daily|nightly|weekly|monthly|hourly|every|after|before|when|once|until)\b"
# What a question opens with, and what its answer must then hold.
_EXPECTED = (
    (
        r"\bhow (?:many|much|long|old|big|large|far)\b|\bwhat (?:percent|is the (?:cost|price|limit|rate|size))",
        _NUMBER,
    ),
    (r"^\W*when\b|\bwhat (?:time|date|day|year)\b|\bhow often\b", _TIME),
)
_EXPLANATION = re.compile(
    r"\bwhy\b|\bhow (?:do|does|did|can|to|is|are|should)\b|\bexplain\b|\bwhat happen", re.IGNORECASE
)
_HISTORY = re.compile(
    r"\b(?:old|older|previous(?:ly)?|former(?:ly)?|used to|originally|superseded|outdated)\b", re.IGNORECASE
)


@dataclass(frozen=True)
class Ask:
    text: str
    literals: Sequence[str]
    expected: re.Pattern[str] | None
    wants_explanation: bool
    wants_history: bool

    @classmethod
    def of(cls, text: str) -> "Ask":
        expected = next((answer for sign, answer in _EXPECTED if re.search(sign, text, re.IGNORECASE)), None)
        return cls(
            text,
            literals(text),
            re.compile(expected, re.IGNORECASE) if expected else None,
            bool(_EXPLANATION.search(text)),
            bool(_HISTORY.search(text)),
        )

    def is_about(self, evidence: Evidence) -> bool:
        """A passage on `net_rev_eur` is no answer about `net_rev_usd`, however alike they read."""
        text = f"{evidence.document_id} {evidence.context} {evidence.text}"
        return not self.literals or any(contains_literal(text, literal) for literal in self.literals)

    def weights(self, passages: Sequence[Evidence]) -> dict[str, float]:
        """The question's words, each the weightier the fewer of these passages hold it."""
        held = [stems(f"{passage.context} {passage.text}") for passage in passages]
        return {word: math.log(1 + (len(held) + 1) / (1 + sum(word in h for h in held))) for word in stems(self.text)}

    def coverage(self, weights: Mapping[str, float], text: str) -> float:
        held = stems(text)
        return sum(weight for word, weight in weights.items() if word in held) / (sum(weights.values()) or 1)

    def score(
        self,
        weights: Mapping[str, float],
        evidence: Evidence,
        text: str,
        relevance: float,
        passage_relevance: float,
    ) -> float:
        """In the reranker's log-odds, which alone rate anything on the topic too kindly."""
        total = 0.65 * relevance + 0.35 * passage_relevance
        total += 3 * self.coverage(weights, f"{evidence.context} {text}") + 2 * self.coverage(weights, text) - 1
        if self.expected and not self.expected.search(text):
            total -= 3
        if OUTDATED in evidence.tags and not self.wants_history:
            total -= 2
        return total
