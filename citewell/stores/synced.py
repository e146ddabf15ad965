"""One connector's items, their documents, and who its accounts and groups stand for."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from pydantic import TypeAdapter

from citewell.core.access import NOBODY
from citewell.core.document import Scope
from citewell.core.errors import CitewellError
from citewell.core.index import Change, FileProblem
from citewell.core.syncing import Rewrite, StoredItem, SyncState, Tally
from citewell.stores.collections import apply_approval_rules, requires_approval
from citewell.stores.database import advance, next_revision, replacing
from citewell.stores.documents import prune, take_out
from citewell.stores.engine import Connection, Database, LockHeldError
from citewell.stores.lineage_writer import drop_path, note_lineage_change, note_lineage_change_at, put_file
from citewell.stores.writer import filing_of, put_document

STATE = TypeAdapter(SyncState)
_OF_AN_ITEM = "part, place, version, readers_at, origin, acl, collection"
_AMONG = "connector = ? AND native_id IN ?"


class DbSynced:
    def __init__(self, database: Database, connector: str) -> None:
        self._database = database
        self._connector = connector

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Two runs at once could each delete what the other has just added."""
        with ExitStack() as stack:
            try:
                stack.enter_context(self._database.lock(f"sync-{self._connector}", 0))
            except LockHeldError as error:
                raise CitewellError(f"Another process is syncing {self._connector}. Wait for it to end.") from error
            yield

    def state(self) -> SyncState:
        with self._database.read() as connection:
            row = connection.execute("SELECT * FROM connectors WHERE name = ?", (self._connector,)).fetchone()
        return replace(STATE.validate_json(row["state"]), cursor=row["cursor"]) if row else SyncState()

    def save_state(self, state: SyncState) -> None:
        with self._database.write() as connection:
            connection.execute(
                f"INSERT INTO connectors VALUES (?, ?, ?) {replacing('name', 'state, cursor')}",
                (self._connector, STATE.dump_json(state, exclude={"cursor"}).decode(), state.cursor),
            )

    def items(self) -> Mapping[str, StoredItem]:
        with self._database.read() as connection:
            query = "SELECT native_id, part, place, version, readers_at FROM synced_items WHERE connector = ?"
            return {row[0]: StoredItem(*row) for row in connection.execute(f"{query} ORDER BY 1", (self._connector,))}

    def put(self, item: StoredItem, scope: Scope, rewrite: Rewrite | None) -> Tally:
        with self._database.write() as connection:
            query = "SELECT * FROM synced_items WHERE connector = ? AND native_id = ?"
            old = connection.execute(query, (self._connector, item.id)).fetchone()
            origin = rewrite.origin if rewrite else old["origin"] if old else ""
            acl = filing_of(connection, scope)["acl"]
            (key,) = connection.execute(
                f"INSERT INTO synced_items (connector, native_id, {_OF_AN_ITEM}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) "
                f"{replacing('connector, native_id', _OF_AN_ITEM)} RETURNING id",
                (
                    self._connector,
                    item.id,
                    item.part,
                    item.place,
                    item.version,
                    item.readers_at,
                    origin,
                    acl,
                    scope.collection,
                ),
            ).fetchone()
            changes, removed = _rewrite(connection, key, scope, rewrite) if rewrite else ({}, 0)
            changes |= dict.fromkeys(_refile(connection, key, acl, scope), "updated")
            if old and old["origin"] != origin:
                _release(connection, old["origin"])
            if not old or (old["acl"], old["collection"]) != (acl, scope.collection):
                note_lineage_change_at(connection, origin)
            return Tally(list(changes.values()), removed)

    def note_problems(self, item: str, label: str, problems: Sequence[FileProblem]) -> None:
        with self._database.write() as connection:
            connection.execute(f"DELETE FROM sync_problems WHERE {_AMONG}", self._among([item]))
            rows = [(self._connector, item, label, problem.kind, problem.reason) for problem in problems]
            connection.executemany("INSERT INTO sync_problems VALUES (?, ?, ?, ?, ?)", rows)

    def forget_problems_but(self, items: Collection[str]) -> None:
        with self._database.write() as connection:
            connection.execute(
                f"DELETE FROM sync_problems WHERE {_AMONG.replace(' IN', ' NOT IN')}", self._among(items)
            )

    def close_items(self, items: Collection[str]) -> None:
        with self._database.write() as connection:
            acl = filing_of(connection, Scope(NOBODY))["acl"]
            query = f"UPDATE synced_items SET acl = ?, readers_at = 0 WHERE {_AMONG} AND readers_at != 0 RETURNING *"
            for row in connection.execute(query, (acl, *self._among(items))).fetchall():
                _refile(connection, row["id"], acl, Scope(NOBODY, row["collection"]))
                note_lineage_change_at(connection, row["origin"])

    def remove_items(self, items: Collection[str]) -> int:
        removed = 0
        for item in items:
            with self._database.write() as connection:
                query = f"SELECT id, origin FROM synced_items WHERE {_AMONG}"
                for key, origin in connection.execute(query, self._among([item])).fetchall():
                    removed += _remove_documents(connection, key, ())
                    connection.execute("DELETE FROM synced_items WHERE id = ?", (key,))
                    _release(connection, origin)
        return removed

    def forget(self) -> int:
        """All of the connector's. Says how many documents went."""
        self.save_state(SyncState())  # so that, if this is cut short, the next sync trusts no cursor
        removed = self.remove_items(list(self.items()))
        with self._database.write() as connection:
            connection.execute("DELETE FROM connectors WHERE name = ?", (self._connector,))
        return removed

    def grantees_since(self, moment: float) -> set[str]:
        with self._database.read() as connection:
            query = "SELECT key FROM grantees WHERE connector = ? AND read_at >= ?"
            return {row["key"] for row in connection.execute(query, (self._connector, moment))}

    def put_grantee(self, key: str, names: Collection[str], is_whole: bool) -> None:
        with self._database.write() as connection:
            connection.execute(
                f"INSERT INTO grantees VALUES (?, ?, ?) {replacing('key', 'read_at')} WHERE ? = 1",
                (key, self._connector, time.time(), is_whole),
            )
            held = {row[0] for row in connection.execute("SELECT name FROM memberships WHERE grantee = ?", (key,))}
            gone, new = held.difference(names) if is_whole else (), set(names) - held
            connection.executemany("DELETE FROM memberships WHERE name = ? AND grantee = ?", [(n, key) for n in gone])
            connection.executemany("INSERT INTO memberships VALUES (?, ?)", [(name, key) for name in new])
            if gone or new:  # which ends every cache of what someone may read
                query = "SELECT 1 FROM lineage_files WHERE path LIKE 'http%' LIMIT 1"
                has_lineage = connection.execute(query).fetchone()
                note_lineage_change(connection) if has_lineage else advance(connection, "generation")

    def _among(self, items: Collection[str]) -> tuple[str, list[str]]:
        return self._connector, list(items)


def _rewrite(connection: Connection, item: int, scope: Scope, rewrite: Rewrite) -> tuple[dict[int, Change], int]:
    changes: dict[int, Change] = {}
    for document in rewrite.documents:
        # A page that was renamed has a new address, and keeps what was approved of it.
        connection.execute(
            "UPDATE documents SET origin = ?1 WHERE item = ?2 AND native_id = ?3 AND NOT EXISTS (SELECT 1 "
            "FROM documents o WHERE o.origin = ?1 AND o.native_id = ?3 AND o.source = documents.source)",
            (document.origin, item, document.native_id),
        )
        change = put_document(connection, document, scope)
        (key,) = connection.execute(
            "UPDATE documents SET item = ? WHERE origin = ? AND native_id = ? AND source = ? RETURNING id",
            (item, document.origin, document.native_id, document.source),
        ).fetchone()
        changes[key] = change
    if rewrite.lineage:
        put_file(connection, rewrite.origin, "", rewrite.lineage.version, rewrite.lineage.text)
    else:
        drop_path(connection, rewrite.origin, with_history=False)
    return changes, _remove_documents(connection, item, changes)


def _refile(connection: Connection, item: int, acl: int, scope: Scope) -> list[int]:
    query = "SELECT id, collection FROM documents WHERE item = ? AND (acl != ? OR collection != ?)"
    rows = connection.execute(query, (item, acl, scope.collection)).fetchall()
    if rows:
        query = "UPDATE documents SET acl = ?, collection = ?, revision = ? WHERE item = ?"
        connection.execute(query, (acl, scope.collection, next_revision(connection), item))
    has_moved = any(row["collection"] != scope.collection for row in rows)
    if has_moved and requires_approval(connection, scope.tenant, scope.collection):
        apply_approval_rules(connection, scope.tenant, scope.collection)
    return [row["id"] for row in rows]


def _remove_documents(connection: Connection, item: int, kept: Collection[int]) -> int:
    rows = connection.execute("SELECT id FROM documents WHERE item = ?", (item,)).fetchall()
    gone = [row["id"] for row in rows if row["id"] not in kept]
    for document in gone:
        prune(connection, take_out(connection, document))
        next_revision(connection)
    return len(gone)


def _release(connection: Connection, origin: str) -> None:
    """A table that is dropped and made again is a new item at the same address."""
    if connection.execute("SELECT 1 FROM synced_items WHERE origin = ?", (origin,)).fetchone():
        note_lineage_change_at(connection, origin)
    else:
        drop_path(connection, origin, with_history=True)
