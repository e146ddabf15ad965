"""DuckDB files."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import duckdb

from citewell.core.errors import one_line
from citewell.warehouse.cells import fetch, tables_from
from citewell.warehouse.values import (
    MAX_MEMORY_BYTES,
    QueryError,
    RefusedError,
    Request,
    Rows,
    Schema,
    Table,
    out_of_memory,
)

Connection = duckdb.DuckDBPyConnection

_MAX_THREADS = 4
_RETRY_SECONDS = 0.1
_COLUMNS = """
    SELECT schema_name, table_name, column_name, data_type FROM duckdb_columns()
    WHERE database_name = current_database() AND NOT internal ORDER BY schema_name, table_name, column_index
"""


def query(request: Request) -> Rows:
    with explained(request), closing(_opened(request)) as connection:
        return run(connection, request)


def schema(request: Request) -> Schema:
    with explained(request), closing(_opened(request)) as connection:
        return Schema(tables(connection))


def settings(request: Request) -> dict[str, str | bool | int | float | list[str]]:
    return {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "allow_persistent_secrets": False,
        "python_enable_replacements": False,
        "temp_directory": "",
        "memory_limit": f"{MAX_MEMORY_BYTES // 2}B",  # leaves room for what DuckDB does not count
        "threads": min(os.cpu_count() or 1, _MAX_THREADS),
        "max_execution_time": math.ceil(request.timeout_seconds * 1000),
    }


def run(connection: Connection, request: Request) -> Rows:
    # COPY TO may overwrite any file that may be read, even in a read-only transaction.
    types = [statement.type for statement in connection.extract_statements(request.sql)]
    if types != [duckdb.StatementType.SELECT]:
        hint = "; a PIVOT must list its values with IN (…)" if "pivot" in request.sql.lower() else ""
        raise RefusedError.because(f"the connection takes only one query{hint}")
    connection.execute("BEGIN TRANSACTION READ ONLY")
    connection.execute(request.sql)
    return fetch(connection, [column[0] for column in connection.description], request)


def tables(connection: Connection) -> tuple[Table, ...]:
    return tables_from(connection.execute(_COLUMNS).fetchall())


@contextmanager
def explained(request: Request) -> Iterator[None]:
    try:
        yield
    except duckdb.InterruptException as error:
        raise request.timed_out() from error
    except duckdb.OutOfMemoryException as error:
        raise out_of_memory() from error
    except duckdb.PermissionException as error:
        raise RefusedError.because("the query reads a file outside the database") from error
    except duckdb.Error as error:
        raise QueryError(f"DuckDB could not run the query: {problem(error)}") from error


def problem(error: duckdb.Error) -> str:
    return one_line(str(error).partition("\n\nLINE ")[0])


def _opened(request: Request) -> Connection:
    config = {**settings(request), "enable_external_access": False, "lock_configuration": True}
    deadline = time.monotonic() + request.lock_wait_seconds
    while True:
        try:
            return duckdb.connect(request.address, read_only=True, config=config)
        except duckdb.IOException as error:
            if not any(sign in str(error) for sign in ("Could not set lock", "used by another process")):
                raise
            if time.monotonic() > deadline:
                raise request.locked() from error
            time.sleep(_RETRY_SECONDS)
