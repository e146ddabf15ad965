"""How well a piece of text answers one question, beyond being on its topic."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from citewell.agents.checking.aim import Aim
from citewell.core.document import OUTDATED, PROSE_LANGUAGES
from citewell.core.evidence import Evidence
from citewell.core.names import TICKET_KEY, contains_literal, literals
from citewell.core.periods import MONTH
from citewell.core.words import stems


def _pattern(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(alternatives), re.IGNORECASE)


_AMOUNT = _pattern(r"\d", r"\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|twice|free|forever|never)\b")
# A kind of question, and what its answer must hold.
_EXPECTED = (
    (
        _pattern(r"\bhow (?:many|much|long|old|big|large|far)\b", r"\bwhat (?:percent|is the (?:cost|price|size))"),
        _AMOUNT,
    ),
    (
        _pattern(r"^\W*when\b", r"\bwhat (?:time|date|day|year)\b", r"\bhow often\b"),
        _pattern(r"\d", r"day\b", r"\b(?:daily|nightly|weekly|monthly|hourly|every|after|before|when|once|until|if)\b"),
    ),
)
_COUNTED = _pattern(r"\bhow (?:many|much) ((?:\w+ ){1,3}?)(?:do|does|did|are|is|was|were|can|will|have|has)\b")
_WHEN_IT_HAPPENED = _pattern(r"\W*when (?:was|were|did)\b.*\b(?:add|creat|introduc|remov|renam|chang)")
_WHO = _pattern(r"\W*who(?:'s| is| was| owns| maintains| wrote| made| created| approve[sd])\b")
_AGENT = _pattern(
    r"\b(?:by|team|owners?|assignee|author|maintainer|contact|managers?|directors?|leads?|approv\w+)\b", "@"
)
_NAME = re.compile(r"(?<=[\w,:] )[A-Z][a-z]+|\b[A-Z][a-z]+ [A-Z][a-z]+")
_ABOUT_CODE = _pattern(
    r"\b(?:code|sql|query|function|method|class|script|macro|implement\w*|calculated|computed|filter\w*)\b"
)
_CHANGELOG = _pattern(r"change ?log", "release notes", r"(?:changes|history|news)(?:\.\w+)?$")
_ABOUT_CHANGE = _pattern(r"\b(?:version|release|when|chang|add|new|introduc|remov|fix)")
_OPEN_QUESTION = _pattern(r"\W*how (?:do|can|to)\b")
_NEGATED = _pattern(r"\bnot (?:the |a |an )?((?:most )?\w+ \w+)")
_MONTH = _pattern(rf"\b{MONTH}")
_TEST_FILE = re.compile(r"^(?:test_|conftest)|[._](?:test|spec)\.\w+$|Tests?\.\w+$")
_EXPLANATION = _pattern(r"\bwhy\b", r"\bhow (?:do|does|did|can|to|is|are|should)\b", r"\bexplain\b", r"\bwhat happen")
_CAUSE = _pattern(r"\bwhy\b", r"\bwhat (?:caused|was behind)\b", r"\breason\b")
_CAUSAL = _pattern(r"\b(?:because|due to|caused?|hence|therefore|as a result|reason|on purpose)\b", r", so\b")
_HISTORY = _pattern(
    r"\b(?:old|previous(?:ly)?|former(?:ly)?|originally|superseded|outdated)\b", r"\bused to be\b", r"\bbefore .*chang"
)
_USES = _pattern(
    r"\b(?:does|do) (\S+) (?:feed|affect|impact)\b",
    r"\b(?:what|which|who)(?: \w+){0,2} (?:depends? on|uses?|reads?(?: from)?|calls?|references?|imports?) (\S+)",
    r"\bwhere (?:is|are) (\S+) (?:used|referenced|called)\b",
    r"\bdownstream (?:of|from) (\S+)",
)
_INPUTS = _pattern(
    r"\b(?:what|which)(?: \w+){0,2} (?:does|do) (\S+) (?:select from|read|depend on)\b", r"\bupstream of (\S+)"
)


@dataclass(frozen=True)
class Ask:
    text: str

    @cached_property
    def literals(self) -> Sequence[str]:
        return literals(self.text)

    @cached_property
    def aim(self) -> Aim:
        return Aim(self.text)

    @property
    def wants_explanation(self) -> bool:
        return bool(_EXPLANATION.search(self.text)) or self._wants_summary

    @property
    def _wants_summary(self) -> bool:
        """Nothing but a ticket's key, as in "what was OPS-9 about?"."""
        return bool(TICKET_KEY.search(self.text)) and not stems(TICKET_KEY.sub("", self.text))

    @property
    def wants_uses_of(self) -> str | None:
        """The name in a question such as "what depends on fct_orders?"."""
        return self._name_in(_USES)

    @property
    def wants_inputs_of(self) -> str | None:
        return self._name_in(_INPUTS)

    def _name_in(self, form: re.Pattern[str]) -> str | None:
        match = form.search(self.text)
        return next(iter(literals(next(filter(None, match.groups())))), None) if match else None

    def is_about(self, evidence: Evidence) -> bool:
        """Text on `net_rev_eur` or 9 May is no answer about `net_rev_usd` or 2 June, however alike they read."""
        return not self.aim.unmentioned(evidence) and self.aim.is_of_its_time(evidence.in_context) is not False

    def gives_the_count(self, text: str) -> bool:
        """Whether it has a number, and itself names all that "how many … do" asks to have counted."""
        asked = _COUNTED.search(self.text)
        return bool(asked and stems(asked[1]) <= stems(text) and _AMOUNT.search(text))

    def gives_cause(self, text: str) -> bool:
        return bool(_CAUSE.search(self.text) and _CAUSAL.search(text))

    def staleness(self, evidence: Evidence) -> float:
        """The penalty on a page that says it is replaced; a bonus if the past is what is asked about."""
        if OUTDATED not in evidence.tags:
            return 0.0
        return -2.0 if _HISTORY.search(self.text) else 3.0

    def weights(self, passages: Sequence[Evidence]) -> dict[str, float]:
        """The question's words, each the weightier the fewer of these passages hold it."""
        held = [_terms(passage.in_context) for passage in passages]
        return {word: math.log(1 + (len(held) + 1) / (1 + sum(word in h for h in held))) for word in _terms(self.text)}

    def coverage(self, weights: Mapping[str, float], text: str) -> float:
        held = _terms(text)
        return sum(weight for word, weight in weights.items() if word in held) / (sum(weights.values()) or 1)

    def score(
        self, weights: Mapping[str, float], evidence: Evidence, text: str, relevance: float, passage_relevance: float
    ) -> float:
        """In the reranker's log-odds, which alone rate anything on the topic too kindly."""
        # A passage that is mostly about other things, such as a table, does not drag down the row that answers.
        total = 0.7 * relevance + 0.3 * max(passage_relevance, relevance - 2)
        total += 4 * self.coverage(weights, f"{evidence.context} {text}") + self.coverage(weights, text)
        expected = next((answer for kind, answer in _EXPECTED if kind.search(self.text)), None)
        if expected and not expected.search(text):
            total -= 4
        if _WHO.match(self.text) and not (
            _AGENT.search(text) or stems(" ".join(_NAME.findall(text))) - stems(self.text)
        ):
            total -= 4
        if _OPEN_QUESTION.match(self.text) and self._negates_the_question(text):
            total -= 3
        return total + self.source_bias(evidence, text) + self.gives_cause(text) - self.staleness(evidence)

    def _negates_the_question(self, text: str) -> bool:
        """As "a chat that is not the most recent" does, for "how do I open the most recent chat?"."""
        return "not" not in self.text and any(
            stems(words) - {"one"} <= stems(self.text) and stems(words) for words in _NEGATED.findall(text)
        )

    def source_bias(self, evidence: Evidence, text: str) -> float:
        """A record or definition answers a question that names it. Else manuals beat changelogs, code and tests."""
        if evidence.language in (*PROSE_LANGUAGES, "yaml"):
            if evidence.document_id.casefold() in map(str.casefold, self.literals):
                # In "who owns that policy (OPS-9)?" the record is only the setting, not the thing asked about.
                if self.text.casefold().endswith(f"({evidence.document_id.casefold()})?"):
                    return -4.0
                return 4.0 + 4.0 * (self._wants_summary and evidence.text.startswith(text[:20]))
            return -2.5 * bool(_CHANGELOG.match(evidence.title) and not _ABOUT_CHANGE.search(self.text))
        if _WHEN_IT_HAPPENED.match(self.text) and not re.search(r"\b(?:19|20)\d\d\b", text):
            return -8.0  # code shows what is, not since when
        bias = -2.0 * (is_test(evidence) and "test" not in stems(self.text))
        defined = [name for name in self.literals if contains_literal(evidence.context, name)]
        if not defined:
            return bias - 2.0 * (not self.literals and not _ABOUT_CODE.search(self.text))
        code = text.partition("\n")[2]
        return bias + 1 + 2 * (bool(evidence.heading) and any(contains_literal(code, name) for name in defined))


def as_scored(evidence: Evidence, text: str) -> str:
    return text if evidence.context in text else f"{evidence.context}\n{text}"


def _terms(text: str) -> set[str]:
    """With each month in one spelling, as tables cut them short."""
    return stems(_MONTH.sub(lambda month: month[0][:3], text))


def is_test(evidence: Evidence) -> bool:
    return bool(_TEST_FILE.search(evidence.title))
