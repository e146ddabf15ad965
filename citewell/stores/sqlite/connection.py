"""A transaction on SQLite."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from citewell.stores.engine import Memory, Parameters, Row, VectorIndex
from citewell.stores.sqlite.keywords import FullText

_IN_LIST = re.compile(r"\bIN (\?\d*|:\w+)")


class SqliteConnection:
    skip_locked = ""  # there is one writer at a time

    def __init__(self, connection: sqlite3.Connection, memory: Memory) -> None:
        self.memory = memory
        self._connection = connection
        self.keywords = FullText(self)

    @property
    def vectors(self) -> VectorIndex:
        from citewell.stores.sqlite.vectors import ExactVectors  # with numpy, which the gateway does without

        return ExactVectors(self)

    def execute(self, query: str, parameters: Parameters = ()) -> sqlite3.Cursor:
        return self._connection.execute(_native(query), _bound(parameters))

    def executemany(self, query: str, rows: Iterable[Parameters]) -> None:
        self._connection.executemany(_native(query), map(_bound, rows))

    def stream(self, query: str, parameters: Parameters = ()) -> Iterator[Row]:
        return self.execute(query, parameters)

    def load(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        query = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        self._connection.executemany(query, rows)


@lru_cache(maxsize=1000)
def _native(query: str) -> str:
    return _IN_LIST.sub(r"IN (SELECT value FROM json_each(\1))", query)


def _bound(parameters: Parameters) -> Any:
    if isinstance(parameters, Mapping):
        return {name: _value(value) for name, value in parameters.items()}
    return [_value(value) for value in parameters]


def _value(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, list) else value
