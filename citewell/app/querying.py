"""Chooses the databases that a reader may query."""

import os
import re
from pathlib import Path

from citewell.core.access import Principal
from citewell.core.errors import UsageError
from citewell.settings import DatabaseSettings, Settings
from citewell.warehouse.database import Database
from citewell.warehouse.postgres_url import is_postgres_url, parse_postgres_url
from citewell.warehouse.warehouse import Warehouse

_FILE_URL = re.compile(r"(?:sqlite|duckdb):///(.+)", re.IGNORECASE | re.DOTALL)
_CONNECTION_STRING = re.compile(r"://|\b(password|pwd)\s*=|:[^/\\].*@", re.IGNORECASE)


def databases_for(settings: Settings, home: Path, principal: Principal) -> Warehouse:
    """A database knows one identity, so only the readers named for it may query it."""
    return Warehouse(
        Database(name, each.max_rows, each.timeout_seconds, _resolved(each.path, home), each.url_env)
        for name, each in settings.databases.items()
        if principal.is_among(each.readers)
    )


def database_at(target: str, settings: Settings, home: Path, principal: Principal) -> Database:
    """The database that a configured name, a URL or a path stands for. Only the owner may go beyond the names."""
    if principal.is_owner and not target and not settings.databases:
        raise UsageError("No database is given. Use --database URL_OR_FILE, or add one to citewell.toml.")
    if not principal.is_owner or not target or target in settings.databases:
        return databases_for(settings, home, principal).one(target)
    defaults = DatabaseSettings(path=target)
    if is_postgres_url(target):
        return Database(parse_postgres_url(target).public, defaults.max_rows, defaults.timeout_seconds, url=target)
    path = _path_in(target)
    return Database(path.name, defaults.max_rows, defaults.timeout_seconds, _resolved(path, Path.cwd()))


def _path_in(target: str) -> Path:
    if match := _FILE_URL.fullmatch(target):
        # Three slashes mean a relative path and four an absolute one, but three are often written for both.
        is_absolute = not os.path.exists(match[1]) and os.path.exists(f"/{match[1]}")
        return Path("/" if is_absolute else "", match[1])
    if target.startswith("file:///"):  # as evidence cites it
        from urllib.request import url2pathname

        return Path(url2pathname(target.removeprefix("file://")))
    if _CONNECTION_STRING.search(target) and not os.path.exists(target):
        raise UsageError("That kind of URL is not supported. Use postgresql://, sqlite:///, duckdb:/// or a path.")
    return Path(target)


def _resolved(path: str | Path | None, base: Path) -> Path | None:
    return None if path is None else Path(os.path.realpath(base / os.path.expanduser(path)))
