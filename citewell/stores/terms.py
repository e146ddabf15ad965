"""The keyword index's tokenizer, and the words that it cannot see."""

import re

from citewell.core.names import split_camel_case
from citewell.core.words import UNSPACED_RUN, words

# FTS5's. Every stored index is cut by it, so it cannot change without a migration in both stores.
TOKENIZER = "porter unicode61 remove_diacritics 2"
_LETTERS = re.compile(r"[A-Za-z]{5,}")


def extra_terms(text: str) -> str:
    """The parts of camelCase names and of unspaced scripts."""
    split = (split_camel_case(word) for word in _LETTERS.findall(text) if not word.islower())
    return " ".join([*(parts for parts in split if " " in parts), *words(" ".join(UNSPACED_RUN.findall(text)))])
