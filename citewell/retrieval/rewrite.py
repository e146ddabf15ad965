"""Turns a question into search terms without losing what it names exactly."""

import re
from dataclasses import dataclass

from pydantic import BaseModel

from citewell.core.models import ChatModel, Ledger
from citewell.core.names import literals, quoted_phrases, split_camel_case
from citewell.core.words import content_words, stem, words
from citewell.retrieval.particulars import Spellings, days_of, names_of

_MOST_TERMS = 64
_INSTRUCTIONS = (
    "Rewrite the text as a search query for a company's wiki, tickets and SQL. Fix typos and add the words "
    "a document would use. Keep names, identifiers, numbers and dates exactly. Do not answer it."
)


@dataclass(frozen=True)
class Query:
    terms: tuple[str, ...]  # for keyword search; one of several words is a phrase
    prose: str  # for the embedder
    literals: tuple[str, ...]
    is_lookup: bool  # nothing but literals, as in `DQ-1017`
    days: tuple[Spellings, ...] = ()
    names: tuple[Spellings, ...] = ()


class _Rewrite(BaseModel):
    query: str


def rewrite_by_rule(query: str, question: str = "", alternative: str = "") -> Query:
    """`question` is what the user first asked: its literals survive whatever the query has become."""
    named = list(dict.fromkeys([*literals(query), *literals(question)]))
    is_lookup = set(words(query)) <= set(words(" ".join(named)))
    if not named and re.fullmatch(r"#?\d{2,}", query):
        named, is_lookup = [query.lstrip("#")], True
    plain = content_words(f"{query} {split_camel_case(query)} {alternative}") or words(query)
    phrases = [" ".join(words(phrase)) for phrase in (*named, *quoted_phrases(query))]
    # One term for each stem, or a word said twice would count twice.
    terms = {stem(term): term for term in (*phrases, *plain) if term}
    prose = " ".join(filter(None, (query, alternative)))
    days, names = (tuple(dict.fromkeys([*find(query), *find(question)])) for find in (days_of, names_of))
    every_term = (*list(terms.values())[:_MOST_TERMS], *(spelling for day in days for spelling in day))
    return Query(tuple(dict.fromkeys(every_term)), prose, tuple(named), is_lookup and bool(named), days, names)


async def rewrite_by_model(model: ChatModel, query: str) -> str:
    return (await model.reply(_INSTRUCTIONS, query, _Rewrite, Ledger())).query[:400]
