"""Whether a fact is what a question asks for."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from citewell.agents.conflicts.code_values import as_words
from citewell.agents.conflicts.facts import Fact
from citewell.agents.conflicts.values import Amount, Kind, values_in
from citewell.core.names import literals, refers_to
from citewell.core.words import stems

_WANTED: tuple[tuple[str, tuple[Kind, ...]], ...] = (
    (r"^\W*why\b|\bhow (?:do|can|should) (?:i|we|you)\b|\bhow to\b|^\W*where\b|\bwhat happened\b", ()),
    (r"\b(?:owns?|own(?:ers?|ed)|maintain\w*|responsible|looks after|manages|steward)\b", ("owner",)),
    (r"\bwho (?:counts|qualifies|is (?:an?|considered|counted|eligible))\b", ("duration", "amount")),
    (r"^\W*who\b", ()),
    (r"\bhow (?:often|frequently)\b", ("frequency", "weekday")),
    (r"\b(?:what|which) time\b", ("time",)),
    (r"\b(?:what|which) (?:day|date|year|month)\b", ("date", "weekday")),
    (
        r"\bhow (?:long|old|soon|quick|far back|many (?:\w+ )?(?:second|minute|hour|day|week|month|year)s)",
        ("duration",),
    ),
    (r"\bhow (?:many|much)\b(?! time| notice)|\b(?:price|cost|fee|percent\w*)\b", ("amount",)),
    (r"^\W*when (?:is|are|does|do) an? |\bwhen\b.*\b(?:expire|count|consider|becom)", ("duration", "amount", "date")),
    (r"\bwhen\b|\b(?:schedule|deadline)\b", ("time", "date", "weekday", "frequency", "duration")),
    (r"\bwhat (?:has )?changed\b|\b(?:(?:up|down)stream|depends?|feeds?|affect\w*|breaks?)\b", ()),
    (r"\b(?:window|period|retention|timeout|duration)\b", ("duration",)),
)  # fmt: skip
_ANY: tuple[Kind, ...] = ("duration", "amount", "time", "frequency")
_SYNONYMS = {
    word: min(group)
    for words in (
        "keep kept retain retention store held purge delete ttl",
        "own owner ownership maintain maintainer manage responsible steward belong",
        "run ran start begin schedule cron kick",
        "refresh update rebuild rebuilt reload",
        "send sent",
        "ask request",
        "cost price fee charge",
        "max maximum limit cap",
        "min minimum least",
        "expire expiry expiration",
        "inactive inactivity",
        "deliver delivery",
        "pay paid payment",
        "prod production",
    )
    for group in [stems(words)]
    for word in group
}


def words_of(text: str) -> set[str]:
    """Stems, with one for all the usual words for a thing."""
    found = stems(re.sub(r"\btime[sd]? out\b", "timeout", as_words(text)))
    return {_SYNONYMS.get(word, word) for word in found if not word.isdigit()}


# They shape a question, or name what sort of value is wanted, and a source may well do without them.
FRAMING = words_of(
    """long often time second minute hour day week month year date count consider define definition current currently
    now today use set take last team window period threshold rate limit value amount number length size policy rule
    after before within without up per until ask allow give need apply make go happen qualify back far soon"""
)
_ACTS = words_of("keep refresh expire")  # a query that only reads the last 90 days does none of these
_TIME_ALLOWED = re.compile(r"\b(?:(?:can|may|must|to) (?:be )?(?:ask|request|claim|return)|accepted|allowed|window)")
_NO_NAMES = {*_SYNONYMS, *words_of("job task stay remain valid")}
ACTORS = words_of("customer user people staff company")


@dataclass(frozen=True)
class Topic:
    question: str

    @cached_property
    def words(self) -> set[str]:
        return words_of(self.question)

    @cached_property
    def subject(self) -> set[str]:
        return self.words - FRAMING or self.words

    @cached_property
    def names(self) -> set[str]:
        """The words that pick the thing out: "Acme", and both of "audit logs"."""
        capitalised = re.findall(r"(?<=[\w,] )[A-Z][A-Za-z]+", self.question)
        nouns = [
            set() if word.endswith("ed") else words_of(word) - FRAMING - ACTORS - _NO_NAMES
            for word in re.findall(r"\w+|\S", self.question)
        ]
        compounds = [one | other for one, other in pairwise(nouns) if one and other]
        return words_of(" ".join(capitalised)).union(*compounds) - FRAMING

    @cached_property
    def _kinds(self) -> tuple[Kind, ...]:
        by_wording = next((kinds for form, kinds in _WANTED if re.search(form, self.question, re.IGNORECASE)), None)
        if by_wording is None and re.match(r"\W*(?:is|are|do|does)\b", self.question, re.IGNORECASE):
            return tuple(value.kind for value in values_in(self.question))  # a yes or no turns on no other value
        return _ANY if by_wording is None else by_wording

    def is_answered_by(self, fact: Fact) -> bool:
        meaning = fact.value.meaning
        may_be_duration = isinstance(meaning, Amount) and meaning.takes_any_unit and "duration" in self._kinds
        if not (fact.value.kind in self._kinds or may_be_duration):
            return False
        counted = words_of(" ".join(meaning.counted)) if isinstance(meaning, Amount) else set()
        if self._kinds is _ANY and fact.value.kind == "amount" and counted and not counted & self.words:
            return False  # "2 tables" is no value of the thing that is asked about
        place = f"{fact.passage.document_id} {fact.passage.context} {fact.nearby} {fact.statement.text}"
        if not all(
            refers_to(fact.passage.in_context if fact.is_code else place, name) for name in literals(self.question)
        ):
            return False
        known = own_words(fact) | title_words(fact)
        subject = self.subject - ACTORS or self.subject
        if fact.is_code:  # its names are terse, and the rest of the query says what it is about
            missing = subject - known - words_of(fact.passage.text)
            if fact.value.kind == "amount" and not subject & own_words(fact):  # any figure in a file of that name
                return False
            return bool(subject & known) and 2 * len(missing) <= len(subject) and not missing & _ACTS
        return 2 * len(subject - known) <= len(subject) and bool(self.words & own_words(fact))

    def closeness(self, fact: Fact) -> int:
        own = words_of(fact.clause)
        return 2 * len(self.words & own) + len(self.words & (own_words(fact) | title_words(fact)))


def own_words(fact: Fact) -> set[str]:
    text = f"{fact.nearby} {fact.clause}"
    return words_of(f"{text} window ask" if fact.value.kind == "duration" and _TIME_ALLOWED.search(text) else text)


def title_of(fact: Fact) -> str:
    return re.sub(r"\.[a-z]{2,5}\b(?= >|$)", "", fact.passage.context)


def title_words(fact: Fact) -> set[str]:
    return words_of(title_of(fact))
