"""Keyword search by FTS5."""

from collections.abc import Collection, Iterator, Sequence

from citewell.stores.database import SERVED
from citewell.stores.engine import Connection, Row, Visible

_COLUMNS = "context, text, extra_terms"


class FullText:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(self, column: str, key: int) -> None:
        self._connection.execute(f"INSERT INTO keywords (rowid, {_COLUMNS}) SELECT id, {_terms_of(column)}", (key,))

    def remove(self, column: str, key: int) -> None:
        query = f"INSERT INTO keywords (keywords, rowid, {_COLUMNS}) SELECT 'delete', id, {_terms_of(column)}"
        self._connection.execute(query, (key,))

    def rebuild(self) -> None:
        self._connection.execute("INSERT INTO keywords (keywords) VALUES ('rebuild')")

    def ranked(self, terms: Sequence[str], visible: Visible, documents: Collection[int] | None) -> Iterator[Row]:
        return self._connection.stream(
            "SELECT c.id, c.body, c.heading, c.document, -bm25(keywords) AS score "
            "FROM keywords CROSS JOIN chunks c ON c.id = keywords.rowid CROSS JOIN documents d ON d.id = c.document "
            f"WHERE keywords MATCH :match AND {visible.condition} AND {SERVED} "
            f"{'' if documents is None else 'AND d.id IN :documents'} ORDER BY score DESC, c.id",
            {**visible.parameters, "match": _any_of(terms), "documents": list(documents or ())},
        )

    def check(self) -> None:
        self._connection.execute("SELECT rowid FROM keywords WHERE keywords MATCH 'health' LIMIT 1").fetchall()


def _terms_of(column: str) -> str:
    return f"{_COLUMNS} FROM chunk_terms WHERE id IN (SELECT id FROM chunks WHERE {column} = ?)"


def _any_of(terms: Sequence[str]) -> str:
    """Quoting keeps users' text out of FTS5's syntax, and makes `DQ-1017` one phrase."""
    return " OR ".join('"' + term.replace('"', '""') + '"' for term in terms)
