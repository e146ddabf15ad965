"""Brings a database to this version's schema."""

from collections.abc import Sequence

import psycopg

from citewell.core.errors import StoreError, one_line
from citewell.stores.engine import newer_schema
from citewell.stores.postgres.connection import Link
from citewell.stores.postgres.locks import key_of

_OLDEST_SERVER = 15
_OLDEST_PGVECTOR = (0, 8)  # which can go on scanning until enough rows pass a filter


def migrate(link: Link, name: str, migrations: Sequence[Sequence[str]]) -> None:
    """All or nothing. Of replicas that start together, one does it while the others wait."""
    if _version(link, name, len(migrations)) == len(migrations):
        return
    with link.transaction():
        link.execute("SELECT pg_advisory_xact_lock($1)", (key_of("migration"),))
        if not (version := _version(link, name, len(migrations))):
            _prepare(link, name)
        for statements in migrations[version:]:
            for statement in statements:
                link.execute(statement)
        link.execute("UPDATE citewell_schema SET version = $1", (len(migrations),))


def _version(link: Link, name: str, newest: int) -> int:
    # From the catalog itself: a name that was looked up before waiting for the lock stays cached as missing.
    query = "SELECT 1 FROM pg_tables WHERE tablename = 'citewell_schema' AND schemaname = ANY(current_schemas(false))"
    if not link.execute(query).fetchone():
        return 0
    version: int = link.execute("SELECT version FROM citewell_schema").fetchall()[0][0]
    if version > newest:
        raise newer_schema(name, version, newest)
    return version


def _prepare(link: Link, name: str) -> None:
    if link.info.server_version // 10_000 < _OLDEST_SERVER or link.info.parameter_status("server_encoding") != "UTF8":
        raise StoreError(f"{name} must be on PostgreSQL {_OLDEST_SERVER} or newer, and have the encoding UTF8.")
    try:
        link.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except (psycopg.ProgrammingError, psycopg.NotSupportedError, psycopg.errors.UndefinedFile) as error:
        raise StoreError(
            f"{name} lacks pgvector ({one_line(error, 100)}). Install it on the server, and have an administrator "
            "run in that database: CREATE EXTENSION vector"
        ) from error
    ((found,),) = link.execute("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
    if tuple(map(int, found.split(".")[:2])) < _OLDEST_PGVECTOR:
        raise StoreError(f"{name} has pgvector {found}. Install 0.8 or newer, and run: ALTER EXTENSION vector UPDATE")
    link.execute("CREATE TABLE citewell_schema AS SELECT 0 AS version")
