"""Writes lineage's files, commits and links."""

import json
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import astuple

from citewell.core.history import Checkout, Commit, Link
from citewell.stores.database import advance, meta, replacing
from citewell.stores.engine import Connection, Database
from citewell.stores.lineage import CHECKOUT


class DbLineageWriter:
    def __init__(self, database: Database) -> None:
        self._database = database

    def fingerprints(self) -> Mapping[str, tuple[str, str]]:
        with self._database.read() as connection:
            return {
                r["path"]: (r["fingerprint"], r["version"]) for r in connection.execute("SELECT * FROM lineage_files")
            }

    def put_file(self, path: str, fingerprint: str, version: str, text: str | None) -> None:
        with self._database.write() as connection:
            put_file(connection, path, fingerprint, version, text)

    def remove_files(self, paths: Collection[str]) -> None:
        with self._database.write() as connection:
            query = "DELETE FROM lineage_files WHERE path IN ? RETURNING version"
            if any(row[0] for row in connection.execute(query, (list(paths),)).fetchall()):
                note_lineage_change(connection)

    def set_dialect(self, path: str, dialect: str) -> None:
        with self._database.write() as connection:
            if not connection.execute(
                "SELECT 1 FROM dialects WHERE path = ? AND dialect = ?", (path, dialect)
            ).fetchone():
                query = f"INSERT INTO dialects VALUES (?, ?) {replacing('path', 'dialect')}"
                connection.execute(query, (path, dialect))
                note_lineage_change(connection)

    def checkouts(self) -> Mapping[str, Checkout]:
        with self._database.read() as connection:
            return {
                r["top"]: CHECKOUT.validate_json(r["checkout"]) for r in connection.execute("SELECT * FROM checkouts")
            }

    def lacking(self, versions: Iterable[str]) -> list[str]:
        with self._database.read() as connection:
            wanted = list(versions)
            held = {row[0] for row in connection.execute("SELECT version FROM versions WHERE version IN ?", (wanted,))}
            return [version for version in wanted if version not in held]

    def put_texts(self, texts: Mapping[str, str]) -> None:
        with self._database.write() as connection:
            _put_texts(connection, texts)

    def put_commits(
        self, checkout: Checkout, commits: Sequence[Commit], replace: bool, texts: Mapping[str, str] | None = None
    ) -> None:
        """All or nothing, so that the recorded tip never runs ahead of the commits."""
        top = checkout.top
        with self._database.write() as connection:
            _put_texts(connection, texts or {})
            if replace:
                connection.execute("DELETE FROM checkouts WHERE top = ?", (top,))
            connection.execute(
                f"INSERT INTO checkouts VALUES (?, ?) {replacing('top', 'checkout')}",
                (top, CHECKOUT.dump_json(checkout).decode()),
            )
            held = {row[0] for row in connection.execute("SELECT hash FROM commits WHERE top = ?", (top,))}
            for position, commit in enumerate((c for c in commits if c.hash not in held), len(held)):
                mentions = json.dumps([commit.tickets, commit.pull_requests])
                connection.execute(
                    "INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?, ?)",
                    (top, position, commit.hash, commit.time.isoformat(), commit.author, commit.message, mentions),
                )
                connection.executemany(
                    "INSERT INTO commit_files VALUES (?, ?, ?, ?, ?, ?)",
                    [(top, position, *astuple(change)) for change in commit.files],
                )
            note_lineage_change(connection)

    def remove_checkout(self, top: str) -> None:
        with self._database.write() as connection:
            connection.execute("DELETE FROM checkouts WHERE top = ?", (top,))
            note_lineage_change(connection)

    def is_linked(self) -> bool:
        """Whether the links are those of the files and commits now held."""
        with self._database.read() as connection:
            return bool(meta(connection, "linked_revision") == meta(connection, "lineage_revision"))

    def put_links(self, links: Collection[Link], revision: int, derived: Collection[str] | None) -> None:
        """Replaces the graph's edges, and drops the texts and results that nothing needs any more."""
        with self._database.write() as connection:
            connection.execute("DELETE FROM lineage_links")
            connection.executemany(
                "INSERT INTO lineage_links VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
                [(link.kind, link.source, link.target, link.path) for link in links],
            )
            connection.execute("UPDATE meta SET value = ? WHERE key = 'linked_revision'", (revision,))
            if derived is not None:
                query = "DELETE FROM derived WHERE key NOT IN ?"
                connection.execute(query, (list(derived),))
            connection.execute(
                "DELETE FROM versions WHERE version IN (SELECT version FROM versions "
                "EXCEPT SELECT version FROM lineage_files EXCEPT SELECT before FROM commit_files "
                "EXCEPT SELECT after FROM commit_files)"
            )
            advance(connection, "generation")


def put_file(connection: Connection, path: str, fingerprint: str, version: str, text: str | None) -> None:
    old = connection.execute("SELECT version FROM lineage_files WHERE path = ?", (path,)).fetchone()
    query = f"INSERT INTO lineage_files VALUES (?, ?, ?) {replacing('path', 'fingerprint, version')}"
    connection.execute(query, (path, fingerprint, version))
    if text is not None:
        _put_texts(connection, {version: text})
    if version != (old[0] if old else ""):
        note_lineage_change(connection)


def drop_path(connection: Connection, path: str, with_history: bool) -> None:
    """Of a synced file, or of the repository whose top it is."""
    dropped = connection.execute("DELETE FROM lineage_files WHERE path = ?", (path,)).rowcount
    if dropped or (with_history and connection.execute("DELETE FROM checkouts WHERE top = ?", (path,)).rowcount):
        note_lineage_change(connection)


def note_lineage_change(connection: Connection) -> None:
    advance(connection, "generation")
    advance(connection, "lineage_revision")


def note_lineage_change_of(connection: Connection, paths: Collection[str]) -> None:
    """For when these files' passages are approved or held back."""
    query = "SELECT 1 FROM lineage_files WHERE version != '' AND path IN ?"
    if connection.execute(query, (list(paths),)).fetchone():
        note_lineage_change(connection)


def note_lineage_change_at(connection: Connection, path: str) -> None:
    """For when a synced file or repository gets other readers."""
    query = "SELECT 1 FROM lineage_files WHERE path = :path UNION ALL SELECT 1 FROM checkouts WHERE top = :path"
    if connection.execute(query, {"path": path}).fetchone():
        note_lineage_change(connection)


def _put_texts(connection: Connection, texts: Mapping[str, str]) -> None:
    rows = [(version, zlib.compress(text.encode("utf-8", "replace"))) for version, text in texts.items()]
    connection.executemany("INSERT INTO versions VALUES (?, ?) ON CONFLICT DO NOTHING", rows)
