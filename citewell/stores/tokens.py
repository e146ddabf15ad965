"""A team's tokens, by their hashes, and the vault."""

import time

from pydantic import TypeAdapter

from citewell.core.tokens import TeamToken
from citewell.stores.engine import Connection, Database

_TOKEN = TypeAdapter(TeamToken)


class DbTokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, token: TeamToken, digest: str) -> None:
        with self._database.write(durable=True, area="vault") as connection:
            connection.execute(
                "INSERT INTO tokens VALUES (?, ?, ?)", (token.id, digest, _TOKEN.dump_json(token).decode())
            )

    def with_hash(self, digest: str) -> TeamToken | None:
        with self._database.read() as connection:
            row = connection.execute("SELECT body FROM tokens WHERE hash = ?", (digest,)).fetchone()
        return _TOKEN.validate_json(row["body"]) if row else None

    def listed(self) -> list[TeamToken]:
        with self._database.read() as connection:
            rows = connection.execute("SELECT body FROM tokens ORDER BY rowid").fetchall()
        return [_TOKEN.validate_json(row["body"]) for row in rows]

    def revoke(self, key: str) -> None:
        with self._database.write(durable=True, area="vault") as connection:
            connection.execute("DELETE FROM tokens WHERE id = ?", (key,))


class DbVault:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: str) -> str | None:
        with self._database.read() as connection:
            return _value(connection, key)

    def swap(self, key: str, expected: str | None, value: str | None, seconds: float | None) -> bool:
        # Durable, as a refresh token that has been used cannot be used again.
        with self._database.write(durable=True, area="vault") as connection:
            if _value(connection, key) != expected:
                return False
            connection.execute("DELETE FROM vault WHERE key = ? OR expires <= ?", (key, now := time.time()))
            if value is not None:
                expires = None if seconds is None else now + seconds
                connection.execute("INSERT INTO vault VALUES (?, ?, ?)", (key, value, expires))
            return True


def _value(connection: Connection, key: str) -> str | None:
    query = "SELECT value FROM vault WHERE key = ? AND (expires IS NULL OR expires > ?)"
    row = connection.execute(query, (key, time.time())).fetchone()
    return row["value"] if row else None
