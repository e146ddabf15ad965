"""Lineage's files and commits, as one reader may see them."""

import json
import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cache

from pydantic import TypeAdapter

from citewell.core.access import Principal
from citewell.core.errors import StoreError
from citewell.core.history import Checkout, Commit, FileChange, Holdings, Repository
from citewell.core.names import is_remote
from citewell.stores.database import HELD, meta, readable_acls, replacing
from citewell.stores.engine import Connection, Database

CHECKOUT = TypeAdapter(Checkout)

_FILED = (
    "r.acl, coalesce(k.requires_approval, 0) FROM {} r JOIN acls a ON a.id = r.acl "
    "LEFT JOIN collections k ON k.tenant = a.tenant AND k.name = r.collection"
)
_SYNCED_AT = f"SELECT {_FILED.format('synced_items')} WHERE r.origin = ? ORDER BY r.id DESC"


class DbLineage:
    def __init__(self, database: Database) -> None:
        self._database = database

    def revision(self) -> int:
        with self._database.read() as connection:
            return int(meta(connection, "lineage_revision"))

    def holdings(self, principal: Principal) -> Holdings:
        with self._database.read() as connection:
            may_read = may_read_paths(connection, principal)
            rows = connection.execute("SELECT path, version FROM lineage_files WHERE version != '' ORDER BY path")
            files = {row["path"]: row["version"] for row in rows if may_read(row["path"])}
            dialects = dict(map(tuple, connection.execute("SELECT path, dialect FROM dialects ORDER BY path")))
            return Holdings(meta(connection, "lineage_revision"), files, dialects)

    def repositories(self, principal: Principal) -> list[Repository]:
        with self._database.read() as connection:
            may_read, found = may_read_paths(connection, principal), []
            roots = [row["path"] for row in connection.execute("SELECT path FROM roots")]
            hidden = [root + os.sep for root in roots if not may_read(root)]
            held = {row["path"] for row in connection.execute("SELECT path FROM lineage_files WHERE version != ''")}
            for row in connection.execute("SELECT * FROM checkouts ORDER BY top").fetchall():
                # Where part of a checkout is closed, a file that is gone may have been moved into that part.
                followed = set(held) if any(root.startswith(row["top"] + os.sep) for root in hidden) else None
                commits = _commits(connection, row["top"], may_read, followed)
                found.append(Repository(CHECKOUT.validate_json(row["checkout"]), commits))
            return [repository for repository in found if repository.commits]

    def text(self, version: str) -> str | None:
        packed = self._packed("SELECT packed FROM versions WHERE version = ?", version)
        return None if packed is None else packed.decode("utf-8", "replace")

    def recall(self, key: str) -> bytes | None:
        return self._packed("SELECT packed FROM derived WHERE key = ?", key)

    def remember(self, results: Mapping[str, bytes]) -> None:
        rows = [(key, zlib.compress(result, 1)) for key, result in results.items()]
        with suppress(StoreError), self._database.write() as connection:  # it can be worked out again
            connection.executemany(f"INSERT INTO derived VALUES (?, ?) {replacing('key', 'packed')}", rows)

    def _packed(self, query: str, key: str) -> bytes | None:
        with self._database.read() as connection:
            row = connection.execute(query, (key,)).fetchone()
            return zlib.decompress(row[0]) if row else None  # within the transaction, which names damage


def acl_of_paths(connection: Connection) -> Callable[[str], int | None]:
    """A path has the readers of the nearest ingested path or synced item at or above it, as its documents do.

    Lineage reads files whole, so nobody may read one with a passage that is held back, nor one that would need
    approval and has no passages to approve.
    """
    rows = connection.execute(f"SELECT r.path, {_FILED.format('roots')}")
    roots = {path: (acl, requires_approval) for path, acl, requires_approval in rows}
    query = f"SELECT d.origin FROM chunks c JOIN documents d ON d.id = c.document WHERE c.state IN {HELD}"
    held = {row["origin"] for row in connection.execute(query)}

    @cache
    def root_of(path: str) -> tuple[int | None, bool]:
        parent = os.path.dirname(path)
        if is_remote(path) and (synced := connection.execute(_SYNCED_AT, (path,)).fetchone()):
            return synced[0], synced[1]
        return roots[path] if path in roots else root_of(parent) if parent != path else (None, False)

    @cache
    def acl_of(path: str) -> int | None:
        acl, requires_approval = root_of(path)
        has_passages = "SELECT 1 FROM documents WHERE origin = ? LIMIT 1"
        if path in held or (requires_approval and not connection.execute(has_passages, (path,)).fetchone()):
            return None
        return acl

    return acl_of


def may_read_paths(connection: Connection, principal: Principal) -> Callable[[str], bool]:
    acls, acl_of = set(readable_acls(connection, principal)), acl_of_paths(connection)
    return lambda path: acl_of(path) in acls


def _commits(
    connection: Connection, top: str, may_read: Callable[[str], bool], followed: set[str] | None
) -> list[Commit]:
    """With `followed`, only the past of those files, under whatever paths they had."""
    files = defaultdict(list)
    for row in connection.execute("SELECT * FROM commit_files WHERE top = ? ORDER BY position, rowid", (top,)):
        files[row["position"]].append(FileChange(row["path"], row["old_path"], row["before"], row["after"]))
    closed: set[str] = set()  # earlier paths of files that have since moved out of the reader's sight
    commits = []
    for row in connection.execute("SELECT * FROM commits WHERE top = ? ORDER BY position DESC", (top,)):
        shown = []
        for change in files[row["position"]]:
            if change.path in closed or not may_read(change.path):
                closed.add(change.old_path)
            elif followed is None or change.path in followed:
                if followed is not None:
                    followed.add(change.old_path)
                shown.append(
                    change if may_read(change.old_path) else FileChange(change.path, change.path, "", change.after)
                )
        if not shown:
            continue
        tickets, pull_requests = map(tuple, json.loads(row["mentions"]))
        time = datetime.fromisoformat(row["time"])
        commit = Commit(row["hash"], time, row["author"], row["message"], tickets, pull_requests, tuple(shown))
        if shown != files[row["position"]]:  # the message may speak of the files left out
            commit = replace(commit, message="", tickets=(), pull_requests=())
        commits.append(commit)
    return commits[::-1]
