"""Cuts text into the very tokens that the laptop's index has, so that both stores rank alike."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import lru_cache
from hashlib import blake2b

from citewell.stores.terms import TOKENIZER

_TABLES = f"""
CREATE VIRTUAL TABLE texts USING fts5(text, content='', tokenize='{TOKENIZER}');
CREATE VIRTUAL TABLE tokens USING fts5vocab(texts, instance);
"""


def tokenised(texts: Sequence[str]) -> list[list[str]]:
    found: list[list[str]] = [[] for _ in texts]
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.text_factory = lambda token: token.decode(errors="replace")  # a stem can end within a character
        scratch.executescript(_TABLES)
        scratch.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(texts))
        for position, token in scratch.execute('SELECT doc, term FROM tokens ORDER BY doc, "offset"'):
            found[position].append(token or "")
    return found


@lru_cache(maxsize=100_000)
def term_of(token: str) -> int:
    return int.from_bytes(blake2b(token.encode(), digest_size=8).digest(), signed=True)
