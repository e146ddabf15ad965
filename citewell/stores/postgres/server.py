"""Connections to one PostgreSQL server."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolTimeout

from citewell.core.errors import StoreError, UsageError, one_line
from citewell.stores.postgres.connection import Link, named_rows
from citewell.stores.postgres.watched import WatchedLink

_WAIT_SECONDS = 30
_PATIENCE_SECONDS = 1  # before it asks why the pool gives nothing
# A URL's own values come first. A machine that vanishes is noticed, at either end, within a minute.
_DEFAULTS = {
    "application_name": "citewell",
    "connect_timeout": 5,
    "keepalives_idle": 20,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 50_000,
}
_SESSION = (
    "SET tcp_keepalives_idle = 20; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3; "
    "SET client_encoding = 'UTF8'; SET standard_conforming_strings = on; SET extra_float_digits = 1; "
    "SET default_transaction_isolation = 'read committed'; SET jit = off; SET work_mem = '64MB'; "
    "SET random_page_cost = 1.1"
)
_FULL = "53300"
_FULL_IN_WORDS = re.compile(r"too many (clients|connections)|remaining connection slots")
_ADVICE = {
    "53100": "Give the server more disk space.",
    _FULL: "Raise the server's max_connections, or lower store.pool_size.",
    "55P03": "Another process has been writing for a minute. Try again when it ends.",
    "42501": "Make its account the owner of the database.",
    "42P07": "Citewell needs a database of its own.",
    "25006": "The URL must name the primary server.",
    "54000": "A path or an id is too long for it.",
}


class Server:
    def __init__(self, url: str, pool_size: int) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:  # whose message would quote the password
            raise UsageError("The store's URL cannot be read. Percent-encode any odd character in it.") from None
        if "@" in str(given.get("host")) or "@" in str(given.get("dbname")):
            raise UsageError("The store's URL cannot be read. Percent-encode any @ or / in its password.")
        self.name = f"postgresql://{given.get('host', '')}{f':{port}' if (port := given.get('port')) else ''}"
        self.name += f"/{given.get('dbname', '')}"
        # Each query is planned for its values, which say how much a reader may see.
        own = {"autocommit": True, "prepare_threshold": None, "cursor_factory": psycopg.RawCursor}
        self._options: dict[str, Any] = {**_DEFAULTS, **given, **own, "row_factory": named_rows}
        logging.getLogger("psycopg").setLevel(logging.CRITICAL)  # each failure reaches a caller, who tells of it
        self._pooled: tuple[Link, ...] = ()
        self._pool: ConnectionPool[Link] = ConnectionPool(
            connection_class=WatchedLink,
            kwargs=self._options,
            min_size=0,
            max_size=pool_size,
            configure=self._adopt,
            reconnect_timeout=_PATIENCE_SECONDS,  # it gives up soon, as its waits would double through an outage
            open=False,
        )

    @contextmanager
    def transaction(self, begin: str) -> Iterator[Link]:
        link = self._begun(begin)
        try:
            yield link
            link.commit()
        finally:
            with suppress(psycopg.Error):
                link.rollback()
            self._pool.putconn(link)

    def connect(self) -> Link:
        """Outside the pool, for what takes long."""
        link = WatchedLink.connect(**self._options)
        _configure(link)
        return link

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            is_outage = isinstance(error, psycopg.OperationalError)
            advice = _ADVICE.get(_code_of(error), "Check its URL, and that the server is up." * is_outage)
            # Not the details, which may quote a row.
            reason = one_line(error.diag.message_primary or str(error).partition("\n")[0], 200).rstrip(".")
            raise StoreError(f"Cannot use the store at {self.name}: {reason}. {advice}".strip()) from error

    def close(self) -> None:
        self._pool.close(timeout=0)

    def _begun(self, begin: str) -> Link:
        """After a restart, every connection in the pool is dead. Each is dropped in turn, unseen by the caller."""
        dead = 0
        while True:
            link = self._taken()
            try:
                link.execute(begin)
                return link
            except BaseException as error:
                # A frozen server would hold up each of the others as long.
                dead, is_dead = dead + 1, link.broken and not isinstance(error, psycopg.errors.ConnectionTimeout)
                link.close()
                self._pool.putconn(link)
                if not is_dead or dead > self._pool.max_size:
                    raise

    def _taken(self) -> Link:
        self._pool.open()
        for attempt in range(_WAIT_SECONDS // _PATIENCE_SECONDS):
            with suppress(PoolTimeout):
                return self._pool.getconn(_PATIENCE_SECONDS)
            if attempt % 5 == 0:
                self._require_hope()
        raise StoreError(f"All {self._pool.max_size} connections to {self.name} are busy. Raise store.pool_size.")

    def _require_hope(self) -> None:
        """Says why, if the server is down. One that is only full still serves the connections that the pool has."""
        try:
            self.connect().close()
        except psycopg.OperationalError as error:
            if _code_of(error) != _FULL or all(link.closed for link in self._pooled):
                raise

    def _adopt(self, link: Link) -> None:
        _configure(link)
        self._pooled = (*(each for each in self._pooled if not each.closed), link)


def _code_of(error: psycopg.Error) -> str:
    """A refused connection comes with words alone."""
    return error.sqlstate or _FULL * bool(_FULL_IN_WORDS.search(str(error)))


def _configure(link: Link) -> None:
    link.execute(_SESSION)
