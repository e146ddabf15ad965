"""A transaction on PostgreSQL, which takes the stores' queries as they are written."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count
from typing import Any, ClassVar, TypeAlias

import psycopg

from citewell.stores.engine import Cursor, Memory, Parameters, Row
from citewell.stores.postgres.keywords import Postings
from citewell.stores.postgres.vectors import HnswVectors

Link: TypeAlias = psycopg.Connection[Any]

_PARAMETER = re.compile(r"'[^']*'|::\w+|(?P<among>\b(?:NOT )?IN )?(?:\?(?P<number>\d*)|:(?P<name>[a-z_]\w*))")
_AMONG = {None: "{}", "IN ": "= ANY({})", "NOT IN ": "<> ALL({})"}
_STREAMED_AT_ONCE = 250


class PostgresConnection:
    skip_locked = "FOR UPDATE SKIP LOCKED"

    def __init__(self, link: Link, memory: Memory) -> None:
        self._link = link
        self._cursors = count()
        self.memory = memory
        self.keywords = Postings(self)
        self.vectors = HnswVectors(self)

    def execute(self, query: str, parameters: Parameters = ()) -> Cursor:
        native, keys = _native(query)
        return self._link.execute(native, _bound(keys, parameters))

    def executemany(self, query: str, rows: Iterable[Parameters]) -> None:
        native, keys = _native(query)
        if bound := [_bound(keys, row) for row in rows]:
            self._link.cursor().executemany(native, bound)

    def stream(self, query: str, parameters: Parameters = ()) -> Iterator[Row]:
        name = f"rows_{next(self._cursors)}"  # it closes with the transaction
        self.execute(f"DECLARE {name} NO SCROLL CURSOR FOR {query}", parameters)
        while True:
            yield from (rows := self._link.execute(f"FETCH {_STREAMED_AT_ONCE} FROM {name}").fetchall())
            if len(rows) < _STREAMED_AT_ONCE:
                return

    def load(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        with self._link.cursor().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row([_value(value) for value in row])


class _Row(tuple[Any, ...]):
    __slots__ = ()
    positions: ClassVar[Mapping[str, int]]

    def __getitem__(self, key: Any) -> Any:
        return tuple.__getitem__(self, self.positions[key] if isinstance(key, str) else key)

    def keys(self) -> list[str]:
        return list(self.positions)


def named_rows(cursor: psycopg.Cursor[Any]) -> Callable[[Sequence[Any]], Any]:
    result = cursor.pgresult
    return _row_type(tuple(map(result.fname, range(result.nfields))) if result else ())


@lru_cache(maxsize=1000)
def _row_type(names: tuple[bytes | None, ...]) -> type[_Row]:
    positions = {name.decode(): n for n, name in enumerate(names) if name}  # a COPY's columns have no names
    return type("Row", (_Row,), {"__slots__": (), "positions": positions})


@lru_cache(maxsize=1000)
def _native(query: str) -> tuple[str, tuple[int | str, ...]]:
    """The query with $1, $2 and so on, and where each one's value is among the parameters."""
    keys: dict[int | str, int] = {}

    def numbered(match: re.Match[str]) -> str:
        if match["number"] is None and match["name"] is None:
            return match[0]
        key = match["name"] or (int(match["number"]) - 1 if match["number"] else len(keys))
        return _AMONG[match["among"]].format(f"${keys.setdefault(key, len(keys) + 1)}")

    return _PARAMETER.sub(numbered, query), tuple(keys)


def _bound(keys: Sequence[Any], parameters: Parameters) -> list[Any]:
    return [_value(parameters[key]) for key in keys]


def _value(value: Any) -> Any:
    if isinstance(value, str):
        return value.replace("\0", "\ufffd")  # PostgreSQL's text cannot hold it
    if isinstance(value, list):
        # Numbers go untyped, to take the type of what they are compared with.
        is_text = value and isinstance(value[0], str)
        return list(map(_value, value)) if is_text else f"{{{','.join(map(str, value))}}}"
    return int(value) if isinstance(value, bool) else value
