"""Advisory locks, which the server frees when their connection ends."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from hashlib import blake2b
from typing import Any

import psycopg

from citewell.core.errors import StoreError
from citewell.stores.engine import LockHeldError

_held: ContextVar[tuple[psycopg.Connection[Any], ...]] = ContextVar("held locks", default=())


def key_of(name: str) -> int:
    return int.from_bytes(blake2b(f"citewell/{name}".encode(), digest_size=8).digest(), signed=True)


def take(link: psycopg.Connection[Any], name: str, seconds: float) -> None:
    """For as long as this connection lasts."""
    link.execute(f"SET lock_timeout = {0 if math.isinf(seconds) else max(1, round(seconds * 1000))}")
    try:
        link.execute("SELECT pg_advisory_lock($1)", (key_of(name),))
    except psycopg.errors.LockNotAvailable as error:
        raise LockHeldError(f"Another process holds the store's lock '{name}'.") from error


@contextmanager
def relying_on(link: psycopg.Connection[Any]) -> Iterator[None]:
    before = _held.get()
    _held.set((*before, link))
    try:
        yield
    finally:
        _held.set(before)
        with suppress(psycopg.Error):  # closing frees it too, but a moment after this has returned
            link.execute("SELECT pg_advisory_unlock_all()")


def require_locks_kept() -> None:
    """When the server restarts, a lock is freed while its holder works on. That holder must write no more."""
    try:
        for link in _held.get():
            if link.broken or not link.closed:  # a thread may have outlived a lock that was given up in good order
                link.execute("SELECT 1")
    except psycopg.OperationalError as error:
        raise StoreError("The connection to PostgreSQL was lost in the middle of this work. Run it again.") from error
