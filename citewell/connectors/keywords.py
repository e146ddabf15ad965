"""The words of a question that are worth sending to another system's search."""

from citewell.core.names import identifiers
from citewell.core.periods import period_phrase
from citewell.core.words import STOP_WORDS, content_words, well_formed, words

_MOST_WORDS = 6
_LONGEST_WORD = 60


def keywords(query: str, most: int = _MOST_WORDS) -> list[str]:
    """Identifiers first. They may hold `_ - . /`; other words are letters and digits alone, in lower case.

    So none holds a quote or a backslash, and none is an operator such as OR.
    """
    query = well_formed(query)
    named = [name.lstrip("-") for name in identifiers(query)]
    rest = query.replace(period_phrase(query) or "\0", " ")
    for name in named:
        rest = rest.replace(name, " ")
    found = [*named, *(word for word in content_words(rest) if len(word) > 1)]
    found = found or [word for word in words(query) if word not in STOP_WORDS]
    return [word for word in dict.fromkeys(found) if len(word) <= _LONGEST_WORD][:most]
