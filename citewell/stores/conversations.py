"""Conversations, each of one user. Another's looks like one that does not exist."""

import time
from collections.abc import Callable
from datetime import UTC, datetime

from citewell.core.access import Principal
from citewell.core.conversation import Conversation, Exchange
from citewell.core.errors import NoConversationError
from citewell.stores.database import OWN, owned_by
from citewell.stores.engine import Connection, Cursor, Database

_EXCHANGES = f"SELECT e.body FROM exchanges e JOIN conversations c ON c.id = e.conversation WHERE {OWN}"


class DbConversations:
    def __init__(self, database: Database, principal: Principal) -> None:
        self._database = database
        self._owner = owned_by(principal)

    def listed(self) -> list[Conversation]:
        """The latest first."""
        with self._database.read() as connection:
            rows = connection.execute(f"SELECT * FROM conversations WHERE {OWN} ORDER BY updated DESC", self._owner)
            return [
                Conversation(id=row["id"], title=row["title"], updated=datetime.fromtimestamp(row["updated"], UTC))
                for row in rows
            ]

    def exchanges(self, conversation: str) -> list[Exchange]:
        with self._database.read() as connection:
            return self._where(connection, "c.id = :key", conversation)

    def exchange(self, key: str) -> Exchange:
        with self._database.read() as connection:
            return self._one(connection, key)

    def rated(self) -> list[Exchange]:
        with self._database.read() as connection:
            unrated = '"rating":null'  # which only the field itself can spell, as quotes in a text are escaped
            return [each for each in self._where(connection, "instr(e.body, :key) = 0", unrated) if each.rating]

    def add(self, exchange: Exchange, new_title: str | None) -> None:
        """With a title, it opens its conversation."""
        given = {**self._owner, "id": exchange.conversation, "title": new_title, "now": time.time()}
        with self._database.write(durable=True, area="conversations") as connection:
            if new_title is not None:
                connection.execute("INSERT INTO conversations VALUES (:id, :tenant, :subject, :title, :now)", given)
            _require(connection.execute(f"UPDATE conversations SET updated = :now WHERE id = :id AND {OWN}", given))
            connection.execute(
                "INSERT INTO exchanges (id, conversation, body) VALUES (?, ?, ?)",
                (exchange.id, exchange.conversation, exchange.model_dump_json()),
            )

    def change(self, key: str, change: Callable[[Exchange], Exchange]) -> Exchange:
        with self._database.write(durable=True, area="conversations") as connection:
            changed = change(self._one(connection, key))
            connection.execute("UPDATE exchanges SET body = ? WHERE id = ?", (changed.model_dump_json(), key))
            if changed.state == "done":
                connection.execute("DELETE FROM checkpoints WHERE exchange = ?", (key,))
                connection.execute("DELETE FROM checkpoint_writes WHERE exchange = ?", (key,))
            return changed

    def rename(self, conversation: str, title: str) -> None:
        given = {**self._owner, "id": conversation, "title": title}
        with self._database.write(area="conversations") as connection:
            _require(connection.execute(f"UPDATE conversations SET title = :title WHERE id = :id AND {OWN}", given))

    def delete(self, conversation: str) -> None:
        """With its checkpoints and traces."""
        given = {**self._owner, "id": conversation}
        with self._database.write(durable=True, area="conversations") as connection:
            its_traces = "id IN (SELECT id FROM exchanges WHERE conversation = :id)"
            connection.execute(f"DELETE FROM traces WHERE {its_traces} AND {OWN}", given)
            _require(connection.execute(f"DELETE FROM conversations WHERE id = :id AND {OWN}", given))

    def _one(self, connection: Connection, key: str) -> Exchange:
        if found := self._where(connection, "e.id = :key", key):
            return found[0]
        raise NoConversationError

    def _where(self, connection: Connection, condition: str, key: str) -> list[Exchange]:
        rows = connection.execute(f"{_EXCHANGES} AND {condition} ORDER BY e.position", {**self._owner, "key": key})
        return [Exchange.model_validate_json(row["body"]) for row in rows]


def _require(changed: Cursor) -> None:
    if not changed.rowcount:
        raise NoConversationError
