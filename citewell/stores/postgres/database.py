"""The store on a PostgreSQL server, and perhaps a replica of it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from citewell.core.errors import StoreError
from citewell.stores.engine import Area, Memory
from citewell.stores.postgres.connection import PostgresConnection
from citewell.stores.postgres.locks import key_of, relying_on, require_locks_kept, take
from citewell.stores.postgres.migrating import migrate
from citewell.stores.postgres.schema import MIGRATIONS
from citewell.stores.postgres.server import Server

_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# A writer that freezes must not keep the others out for ever.
_WRITE = "BEGIN; SET LOCAL lock_timeout = '60s'; SET LOCAL idle_in_transaction_session_timeout = '5min'"
_STAMP = "SELECT value FROM meta WHERE key IN ('store_id', 'generation') ORDER BY key"
_REPLICA_REST_SECONDS = 30


class PostgresDatabase:
    is_shared = True

    def __init__(
        self, url: str, replica_url: str | None, pool_size: int, migrations: Sequence[Sequence[str]] = MIGRATIONS
    ) -> None:
        self._primary = Server(url, pool_size)
        self._replica = Server(replica_url, pool_size) if replica_url else None
        self._replica_failed = -float("inf")
        self._memory = Memory()
        self.name = self._primary.name
        with self._primary.explained(), self._primary.connect() as link:
            migrate(link, self.name, migrations)

    @contextmanager
    def read(self, for_search: bool = False) -> Iterator[PostgresConnection]:
        with ExitStack() as stack:
            replica = self._on_replica(stack) if for_search else None
            yield replica or stack.enter_context(self._transaction(self._primary, _READ))

    @contextmanager
    def write(self, durable: bool = False, area: Area | None = "index") -> Iterator[PostgresConnection]:
        """Every commit is as durable as the server makes it."""
        turn = f"; SELECT pg_advisory_xact_lock({key_of(area)})" if area else ""
        with self._transaction(self._primary, _WRITE + turn) as connection:
            yield connection
            require_locks_kept()

    @contextmanager
    def filling(self, with_indexes: bool) -> Iterator[PostgresConnection]:
        with self.write() as connection:
            connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield connection
            for table, column, sequence in connection.execute(
                "SELECT table_name, column_name, pg_get_serial_sequence(table_name, column_name) "
                "FROM information_schema.columns WHERE is_identity = 'YES' AND table_schema = current_schema()"
            ).fetchall():
                connection.execute(f"SELECT setval(?, max({column})) FROM {table}", (sequence,))
            if with_indexes:
                connection.keywords.rebuild()
                connection.vectors.index_all()
        with self._primary.explained(), self._primary.connect() as link:
            link.execute("VACUUM (ANALYZE)")

    @contextmanager
    def lock(self, name: str, seconds: float) -> Iterator[None]:
        with ExitStack() as stack:
            with self._primary.explained():
                take(link := stack.enter_context(closing(self._primary.connect())), name, seconds)
            with relying_on(link):
                yield

    def is_abandoned(self, lock: str) -> bool:
        with self.read() as connection:
            return bool(connection.execute("SELECT pg_try_advisory_xact_lock_shared(?)", (key_of(lock),)).fetchone()[0])

    def prepare_vectors(self, model: str, width: int) -> None:
        with self.write() as connection:
            connection.vectors.index(model, width)

    def flush(self) -> None:
        """Commits are on disk already."""

    def verify(self) -> None:
        with self.write() as connection:
            connection.execute("UPDATE meta SET value = value WHERE key = 'store_id'")
        if self._replica:
            with self.read() as primary, self._transaction(self._replica, _READ) as replica:
                if primary.execute(_STAMP).fetchall()[1] != replica.execute(_STAMP).fetchall()[1]:
                    raise StoreError(f"{self._replica.name} is no replica of {self.name}. Correct its URL.")

    def require_present(self) -> None:
        """Any query shows it."""

    def close(self) -> None:
        for server in filter(None, (self._primary, self._replica)):
            server.close()

    @contextmanager
    def _transaction(self, server: Server, begin: str) -> Iterator[PostgresConnection]:
        with server.explained(), server.transaction(begin) as link:
            yield PostgresConnection(link, self._memory)

    def _on_replica(self, stack: ExitStack) -> PostgresConnection | None:
        """Only while it is level with the primary, so that a reader who has been shut out is shut out at once."""
        if not self._replica or time.monotonic() - self._replica_failed < _REPLICA_REST_SECONDS:
            return None
        with self.read() as primary:
            (generation,), store = primary.execute(_STAMP).fetchall()
        try:
            with ExitStack() as trial:
                replica = trial.enter_context(self._transaction(self._replica, _READ))
                (its_generation,), its_store = replica.execute(_STAMP).fetchall()
                if its_store == store and int(its_generation) >= int(generation):
                    stack.enter_context(trial.pop_all())
                    return replica
        except StoreError:
            self._replica_failed = time.monotonic()
        return None
