"""Opens a home's store: its own SQLite file, or the PostgreSQL database that its settings name."""

import os
from importlib.util import find_spec
from pathlib import Path

from citewell.core.errors import UsageError
from citewell.settings import Settings
from citewell.stores.engine import Database
from citewell.stores.sqlite.database import DATABASE_NAME, SqliteDatabase
from citewell.stores.uploaded import Uploaded, UploadedFiles, UploadedRows


def open_database(home: Path, settings: Settings) -> Database:
    if not (store := settings.store):
        return own_database(home)
    if not (find_spec("psycopg") and find_spec("psycopg_pool")):
        raise UsageError("[store] needs PostgreSQL's driver. Install it with: pip install 'citewell[postgres]'")
    from citewell.stores.postgres.database import PostgresDatabase

    replica = _url_in(store.replica_url_env, "replica_url_env") if store.replica_url_env else None
    return PostgresDatabase(_url_in(store.url_env, "url_env"), replica, store.pool_size)


def own_database(home: Path) -> Database:
    return SqliteDatabase(home / DATABASE_NAME)


def uploaded_to(database: Database, home: Path) -> Uploaded:
    return UploadedRows(database, home) if database.is_shared else UploadedFiles(home)


def _url_in(variable: str, key: str) -> str:
    if not (url := os.environ.get(variable, "").strip()).startswith(("postgresql://", "postgres://")):
        raise UsageError(
            f"Set {variable}, which store.{key} names, to a URL such as postgresql://USER:PASSWORD@HOST/DATABASE."
        )
    return url
