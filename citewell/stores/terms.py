"""Keeps the keyword index in step with the chunks."""

import re
import sqlite3

from citewell.core.names import split_camel_case
from citewell.core.words import UNSPACED_RUN, words

_LETTERS = re.compile(r"[A-Za-z]{5,}")
_COLUMNS = "context, text, extra_terms"


def extra_terms(text: str) -> str:
    """Words that FTS5's tokenizer cannot see: the parts of camelCase names and of unspaced scripts."""
    split = (split_camel_case(word) for word in _LETTERS.findall(text) if not word.islower())
    return " ".join([*(parts for parts in split if " " in parts), *words(" ".join(UNSPACED_RUN.findall(text)))])


def index_chunks(connection: sqlite3.Connection, column: str, key: int | None) -> None:
    """Those of one `document`, or of one `body`."""
    connection.execute(f"INSERT INTO keywords (rowid, {_COLUMNS}) SELECT id, {_terms_of(column)}", (key,))


def unindex_chunks(connection: sqlite3.Connection, column: str, key: int) -> None:
    """FTS5 must be told the terms that it holds, so this comes before any change to them."""
    query = f"INSERT INTO keywords (keywords, rowid, {_COLUMNS}) SELECT 'delete', id, {_terms_of(column)}"
    connection.execute(query, (key,))


def _terms_of(column: str) -> str:
    return f"{_COLUMNS} FROM chunk_terms WHERE id IN (SELECT id FROM chunks WHERE {column} = ?)"
