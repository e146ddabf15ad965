"""PostgreSQL servers."""

import math
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.types.string import TextLoader

from citewell.core.errors import one_line
from citewell.warehouse.cells import fetch, tables_from
from citewell.warehouse.postgres_url import malformed_url, parse_postgres_url
from citewell.warehouse.values import QueryError, RefusedError, Request, Rows, Schema

_Connection = psycopg.Connection[tuple[Any, ...]]

_MAX_CONNECT_SECONDS = 10
_FIRST_WITH_READER_ROLE = 140000
_LIMITS = """
    SELECT set_config('statement_timeout', %s, true), set_config('standard_conforming_strings', 'on', true),
           set_config('DateStyle', 'ISO', true), set_config('cursor_tuple_fraction', '1', true)
"""
# A superuser could read the server's files. Without row_security, a policy would hide rows from the lesser role
# silently; the search path is spelt out because "$user" follows the role.
_STEP_DOWN = """
    SELECT set_config('search_path', (SELECT coalesce(string_agg(quote_ident(name), ','), '')
                                      FROM unnest(current_schemas(false)) AS name), true),
           set_config('row_security', 'off', true), set_config('role', 'pg_read_all_data', true)
    WHERE current_setting('is_superuser') = 'on'
"""
# Native functions that the server marks as volatile may act outside the transaction, as pg_terminate_backend does.
_ACTING_FUNCTIONS = """
    SELECT proname FROM pg_catalog.pg_proc JOIN pg_catalog.pg_language AS language ON language.oid = prolang
    WHERE provolatile = 'v' AND lanname IN ('c', 'internal') AND proname = ANY(%s) AND proname !~ %s LIMIT 1
"""
_HARMLESS = r"^(random\w*|\w*uuid\w*|clock_timestamp|timeofday|bernoulli|system\w*|pg_\w+_size|pg_is_in_recovery)$"
_LITERAL_OR_COMMENT = re.compile(r"""("[^"]*")|'[^']*'|--[^\n\r]*|/\*.*?\*/""", re.DOTALL)
_CALL = re.compile(r'\b(\w+)"?\s*\(|\)\s*\.\s*"?(\w+)')
_COLUMNS = """
    SELECT nspname, relname, attname, format_type(atttypid, atttypmod)
    FROM pg_catalog.pg_attribute
    JOIN pg_catalog.pg_class AS relation ON relation.oid = attrelid
    JOIN pg_catalog.pg_namespace AS namespace ON namespace.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND attnum > 0 AND NOT attisdropped
      AND nspname !~ '^pg_' AND nspname <> 'information_schema'
      AND has_schema_privilege(namespace.oid, 'USAGE') AND has_column_privilege(relation.oid, attnum, 'SELECT')
    ORDER BY nspname, relname, attnum
"""


def query(request: Request) -> Rows:
    # A server-side cursor takes one query and nothing else, by the extended protocol, and sends only what is fetched.
    with _connected(request) as connection, connection.cursor("citewell") as cursor:
        _refuse_acting_functions(connection, request.sql)
        cursor.execute(request.sql.encode())
        return fetch(cursor, [column.name for column in cursor.description or ()], request)


def schema(request: Request) -> Schema:
    with _connected(request) as connection:
        return Schema(tables_from(connection.execute(_COLUMNS)))


def _refuse_acting_functions(connection: _Connection, sql: str) -> None:
    code = _LITERAL_OR_COMMENT.sub(lambda match: match[1] or " ", sql).lower()
    names = [called or field for called, field in _CALL.findall(code)]
    if found := connection.execute(_ACTING_FUNCTIONS, [names, _HARMLESS]).fetchone():
        raise RefusedError.because(f"{found[0]}() can change something or reach outside the database")


@contextmanager
def _connected(request: Request) -> Iterator[_Connection]:
    """The transaction is never committed."""
    try:
        with closing(_opened(request)) as connection:
            connection.read_only = True
            connection.execute(_LIMITS, [str(math.ceil(request.timeout_seconds * 1000))])
            if connection.info.server_version >= _FIRST_WITH_READER_ROLE:
                connection.execute(_STEP_DOWN)
            yield connection
    except psycopg.errors.QueryCanceled as error:
        raise request.timed_out() from error
    except psycopg.errors.ReadOnlySqlTransaction as error:
        raise RefusedError.because("the connection is read-only") from error
    except psycopg.Error as error:
        reason = " ".join(filter(None, (error.diag.message_primary, error.diag.message_hint))) or error
        raise QueryError(f"PostgreSQL could not run the query: {one_line(reason)}") from error


def _opened(request: Request) -> _Connection:
    url = parse_postgres_url(request.address)
    try:
        connection = psycopg.connect(
            url.full,
            connect_timeout=math.ceil(min(request.timeout_seconds / 2, _MAX_CONNECT_SECONDS)),
            client_encoding="utf8",
            fallback_application_name="citewell",
        )
    except psycopg.OperationalError as error:
        raise QueryError(f"Cannot connect to {url.public}: {one_line(url.redacted(str(error)))}") from None
    except (psycopg.Error, ValueError):
        raise malformed_url() from None  # the driver's message quotes the URL
    # Python has no infinite date, and its intervals turn a month into 30 days.
    for name in ("date", "interval"):
        connection.adapters.register_loader(name, TextLoader)
    for name in ("timestamp", "timestamptz"):
        connection.adapters.register_loader(name, _TimestampLoader)
    return connection


class _TimestampLoader(Loader):
    def load(self, data: Buffer) -> datetime | str:
        text = bytes(data).decode()
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return text
