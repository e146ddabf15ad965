"""What shows two facts to be about different things: another period, place, plan, environment, table or kind."""

import re
from collections.abc import Iterator

from citewell.agents.conflicts.code_values import as_words
from citewell.agents.conflicts.facts import Fact
from citewell.agents.conflicts.topics import ACTORS, FRAMING, Topic, own_words, title_of, title_words, words_of
from citewell.core.moments import days_in
from citewell.core.names import TICKET_KEY, identifiers, refers_to
from citewell.core.words import STOP_WORDS

_ENVIRONMENT = re.compile(r"\b(?:staging|dev|development|sandbox|qa|uat|preprod|test environment)\b")
_TIER = re.compile(
    r"\b(?:enterprise|premium|pro|basic|starter|gold|silver|platinum|vip|p[0-4]|sev ?\d|(?:tier|v) ?\d)\b"
)
_REGION = re.compile(
    r"\b(?:eu|uk|usa|emea|apac|latam|europe|asia|america|africa|germany|france|spain|italy|ireland|netherlands|sweden"
    r"|poland|canada|mexico|brazil|india|china|japan|australia|international|domestic)\b"
)
_QUARTER = re.compile(r"\b(?:q[1-4]|h[12]|(?:first|second|third|fourth) quarter)\b")
_ORDINALS = {"first quarter": "q1", "second quarter": "q2", "third quarter": "q3", "fourth quarter": "q4"}
_YEAR = re.compile(r"\b(?:fy ?\d\d(?:\d\d)?|(?:19|20)\d\d)\b")
_AS_OF = re.compile(r"\b(?:as of|since|effective|updated|reviewed)\b[^,.]{0,25}\d{4}", re.IGNORECASE)
_PAST = re.compile(r"\b(?:was|were|had|took|came|ran|went|rose|fell|lasted|reached|totall?ed|finished|failed at)\b")
_PER = re.compile(r"^(?: \w+)? ?(?:per |an? |/)(\w+)")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][A-Za-z]+")
_POSSESSOR = re.compile(r"\b([A-Z]\w+)['’]s\b")
_NO_NAME = words_of("utc gmt sql am pm owner")
_CONDITION = re.compile(
    r"(?:\b(?:(?<!ask )(?<!apply )(?<!eligible )for|if|when|unless|via|except|only)|^(?:in|on|at|with|during)"
    r"|\b(?:in|on|at)(?= (?:the )?(?-i:[A-Z]))) ((?:[\w'-]+ ?){1,4})",
    re.IGNORECASE,
)
_OPENS_A_PHRASE = frozenset({"", "the", "a", "an", "of", "for", "our", "all", "each", "every", "to", "on", "in"})
_HARMLESS = words_of(
    "standard default current new total overall usual normal typical official full free fixed production"
)
_KINDS_OF_SCOPE = words_of("plan tier region office store market product service edition cluster database site")
_OF_DOCUMENTS = words_of(
    """policy faq handbook runbook guide note wiki page doc documentation overview readme manual glossary summary report
    term about help onboarding process reference playbook meeting review deck pack memo mail newsletter catalog
    finance support sales marketing data platform engineering ops operations security legal product analytics"""
)
_OF_MODELS = words_of(
    "fct fact stg dim int mart model base config setting constant param var query dbt project main"
    " dag job task script flag calc logic filter eligible valid check status metric app"
)


def are_apart(one: Fact, other: Fact, topic: Topic) -> bool:
    if any(_marks(one, kind) != _marks(other, kind) for kind in (_ENVIRONMENT, _TIER, _REGION)):
        return True
    rates = [words_of(" ".join(_PER.findall(fact.after))) for fact in (one, other)]
    if all(rates) and rates[0] != rates[1]:
        return True
    return (
        _of_other_times(one, other)
        or _under_sibling_titles(one, other, topic)
        or any(_is_narrower(fact, rival, topic) for fact, rival in ((one, other), (other, one)))
    )


def _marks(fact: Fact, kind: re.Pattern[str]) -> set[str]:
    """Those of its own words, or else those of its title."""
    for text in (f"{fact.nearby} {fact.clause}", title_of(fact)):
        if found := kind.findall(as_words(re.sub(r"\bU\.?S\b", "usa", _AS_OF.sub("", text)))):
            return {_ORDINALS.get(mark, mark[:3] if mark.startswith("dev") else mark) for mark in found}
    return set()


def _of_other_times(one: Fact, other: Fact) -> bool:
    mine, theirs = (_marks(fact, _QUARTER) for fact in (one, other))
    years = [_marks(fact, _YEAR) for fact in (one, other)]
    is_past = any(_PAST.search(fact.clause) for fact in (one, other)) and one.value.kind != "date"
    if mine != theirs and (is_past or (mine and theirs)):
        return True
    said = [_AS_OF.sub("", fact.clause) for fact in (one, other)]
    if any(_YEAR.search(text) or _QUARTER.search(text.lower()) for text in said) and not (mine and mine == theirs):
        if years[0] != years[1] or mine != theirs:
            return True
    elif all(years) and years[0] != years[1] and (is_past or not days_in(f"{title_of(one)} {title_of(other)}")):
        return True
    days = [
        {(day.month, day.day) for day in days_in(f" {text}") or days_in(f" {title_of(fact)}" * is_past)}
        for text, fact in zip(said, (one, other), strict=True)
    ]
    if days[0] != days[1]:
        return True
    # Two tickets that each tell what happened, with no date in common, tell of two occasions.
    keys = [set(TICKET_KEY.findall(fact.passage.context)) for fact in (one, other)]
    if all(keys) and not keys[0] & keys[1] and (is_past or _is_one_form(one, other)):
        return not (days[0] or mine)
    # What "was" so, at no stated time, is history beside what is so.
    is_history = is_past and not all(_PAST.search(fact.clause) for fact in (one, other))
    return is_history and not (days[0] or mine or years[0] & years[1])


def _under_sibling_titles(one: Fact, other: Fact, topic: Topic) -> bool:
    """As "Audit logs" and "Debug logs" are, or two suppliers' pages that were filled in from one form."""
    mine, theirs = title_words(one), title_words(other)
    known = own_words(one) & own_words(other) | topic.words | _OF_DOCUMENTS | _OF_MODELS
    if not (mine - theirs - known and theirs - mine - known):
        return False
    if mine & theirs & (topic.subject | _KINDS_OF_SCOPE):
        return any(_modifiers(title_of(fact), topic.subject | _KINDS_OF_SCOPE) - known for fact in (one, other))
    are_names = all(title_of(fact).istitle() for fact in (one, other))
    return are_names and _is_one_form(one, other) and not (mine | theirs) & (topic.words | _OF_DOCUMENTS)


def _is_one_form(one: Fact, other: Fact) -> bool:
    return one.clause == other.clause


def _is_narrower(fact: Fact, rival: Fact, topic: Topic) -> bool:
    """Whether it picks out something of which the rival says nothing."""
    known = own_words(rival) | title_words(rival) | FRAMING | _HARMLESS
    if topic.names & (own_words(fact) | title_words(fact)) - known - words_of(rival.passage.text * rival.is_code):
        return True
    if fact.is_code:
        return _is_another_query(fact, rival, topic, known)
    text = f"{fact.nearby} {_AS_OF.sub('', fact.before)}\0{fact.after}".strip()
    named, theirs = (identifiers(f"{f.nearby} {f.clause}") or identifiers(_code_title(f)) for f in (fact, rival))
    if named and theirs and not any(_mentions(rival, name) for name in named):
        return True
    if rival.is_code:  # which seldom has the words for a condition
        known |= words_of(rival.passage.text) | topic.words
    mine, others = (words_of(" ".join(_NAME.findall(f.clause))) - _NO_NAME for f in (fact, rival))
    if mine - known and others - own_words(fact) - title_words(fact) and not rival.is_code:
        return True
    picked = _modifiers(text, topic.subject | _KINDS_OF_SCOPE) | words_of(" ".join(_POSSESSOR.findall(text)))
    if not rival.is_code:
        picked |= words_of(" ".join(_CONDITION.findall(text))) | set(_restrictions(text, topic))
    return bool(picked - known - ACTORS - _NO_NAME - (topic.words - topic.subject))


def _is_another_query(fact: Fact, rival: Fact, topic: Topic, known: set[str]) -> bool:
    if not rival.is_code and topic.subject - ACTORS <= own_words(fact) and topic.words & FRAMING & own_words(fact):
        return False
    names = " ".join(name for name in identifiers(f"{fact.nearby} {fact.before}") if topic.subject & words_of(name))
    if rival.is_code:
        return bool(words_of(names) - known) or not topic.subject <= own_words(fact)
    if _modifiers(as_words(names), topic.subject) - known - words_of("is has"):
        return True
    foreign = title_words(fact) - known - topic.words - _OF_MODELS - ACTORS
    return bool(foreign) and not (topic.subject - ACTORS <= own_words(fact) and _names_a_value(fact, topic))


def _names_a_value(fact: Fact, topic: Topic) -> bool:
    """The question's words name what the line computes or sets, and not only a column that it reads."""
    text = f"{fact.nearby} {fact.statement.text}"
    names = re.findall(r"\bas\s+(\w+)|(\w+)['\"]?\s*[:=]|(?:--|#|//)(.*)|(\w+) as \(", text, re.IGNORECASE)
    return bool(topic.subject & words_of(" ".join(name for groups in names for name in groups)))


def _code_title(fact: Fact) -> str:
    return "" if fact.passage.title.endswith((".md", ".txt")) else TICKET_KEY.sub("", title_of(fact))


def _mentions(fact: Fact, name: str) -> bool:
    return refers_to(f"{fact.passage.context} {fact.passage.text if fact.is_code else fact.with_value('')}", name)


def _modifiers(text: str, heads: set[str]) -> set[str]:
    """The one or two words that open a phrase ending in a head: "gift card" in "gift card refunds"."""
    tokens = ["", *re.findall(r"[^\W_]+|[^\w\s-]", text.lower())]
    found: set[str] = set()
    for position in (n for n, token in enumerate(tokens) if words_of(token) & heads):
        run: list[str] = []
        for token in reversed(tokens[max(0, position - 3) : position]):
            if token in _OPENS_A_PHRASE or token in ",:>":
                found |= words_of(" ".join(run))
            is_verb = any(re.search(r"[^s]s$", word) for word in (*run, token)) and bool(run)  # "Ops keeps logs"
            if not token.isalpha() or token in STOP_WORDS or is_verb:
                break
            run.append(token)
    return found


def _restrictions(text: str, topic: Topic) -> Iterator[str]:
    """As in "refunds by bank transfer"."""
    for match in re.finditer(r"(\w+) (?:by|with|to|from|in|on|over|under) (?=((?:(?:the|an?) )?\w+))", text):
        if words_of(match[1]) & topic.subject and "\0" not in text[: match.start()]:
            yield from words_of(match[2])
