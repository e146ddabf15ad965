"""The process that answers one request: a pickle in, a pickle out."""

import os
import pickle
import sys
from importlib import import_module
from threading import Timer
from typing import Protocol, cast

from citewell.core.errors import CitewellError, one_line
from citewell.core.processes import limit_own_memory, take_over_stdout
from citewell.warehouse.isolation import TIMED_OUT
from citewell.warehouse.values import MAX_MEMORY_BYTES, Kind, QueryError, Request, Rows, Schema, out_of_memory

_GRACE_SECONDS = 0.5  # lets the engine stop by its own limit first


class Engine(Protocol):
    def query(self, request: Request) -> Rows: ...

    def schema(self, request: Request) -> Schema: ...


def engine_for(kind: Kind) -> Engine:
    try:
        return cast(Engine, import_module(f"citewell.warehouse.engines.{kind}"))
    except ImportError as error:
        if kind != "postgres":
            raise
        raise QueryError("PostgreSQL needs an extra. Install it with: pip install 'psycopg[binary]'") from error


def _answer(request: Request) -> Rows | Schema | CitewellError:
    try:
        engine = engine_for(request.kind)
        watchdog = Timer(request.timeout_seconds + _GRACE_SECONDS, os._exit, [TIMED_OUT])
        watchdog.start()
        try:
            return engine.query(request) if request.sql else engine.schema(request)
        finally:
            watchdog.cancel()
    except CitewellError as error:
        return error
    except MemoryError:
        return out_of_memory()
    except Exception as error:
        return QueryError(f"The query failed with {type(error).__name__}: {one_line(error)}")


def _main() -> None:
    limit_own_memory(MAX_MEMORY_BYTES)
    with take_over_stdout() as replies:
        pickle.dump(_answer(pickle.load(sys.stdin.buffer)), replies)
    os._exit(0)


if __name__ == "__main__":
    _main()
