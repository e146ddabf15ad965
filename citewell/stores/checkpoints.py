"""Where an unfinished question stands. A write that arrives after its conversation was deleted is dropped."""

from collections.abc import Sequence

from citewell.core.conversation import PendingWrite, Serialised
from citewell.stores.database import replacing
from citewell.stores.engine import Database


class DbCheckpoints:
    def __init__(self, database: Database, exchange: str) -> None:
        self._database = database
        self._exchange = exchange

    def load(self, shape: str) -> tuple[Serialised, Sequence[PendingWrite]] | None:
        with self._database.read() as connection:
            query = "SELECT * FROM checkpoints WHERE exchange = ? AND shape = ?"
            if not (row := connection.execute(query, (self._exchange, shape)).fetchone()):
                return None
            writes = connection.execute(
                "SELECT * FROM checkpoint_writes WHERE exchange = ? AND checkpoint = ? ORDER BY task, position",
                (self._exchange, row["id"]),
            )
            pending = [(w["task"], w["position"], w["channel"], (w["format"], w["value"])) for w in writes]
            return (row["format"], row["value"]), pending

    def save(self, shape: str, checkpoint_id: str, checkpoint: Serialised) -> None:
        """Ids sort by time, so a late write of a stopped run cannot undo the run that continues it."""
        with self._database.write(area="conversations") as connection:
            connection.execute(
                "INSERT INTO checkpoints SELECT id, ?1, ?2, ?3, ?4 FROM exchanges WHERE id = ?5 "
                "AND NOT EXISTS (SELECT 1 FROM checkpoints WHERE exchange = ?5 AND id > ?1) "
                + replacing("exchange", "id, shape, format, value"),
                (checkpoint_id, shape, *checkpoint, self._exchange),
            )
            connection.execute(
                "DELETE FROM checkpoint_writes WHERE exchange = ? AND checkpoint < ?", (self._exchange, checkpoint_id)
            )

    def add_writes(self, checkpoint_id: str, writes: Sequence[PendingWrite]) -> None:
        with self._database.write(area="conversations") as connection:
            connection.executemany(
                "INSERT INTO checkpoint_writes SELECT id, ?, ?, ?, ?, ?, ? FROM exchanges WHERE id = ? "
                + replacing("exchange, checkpoint, task, position", "channel, format, value"),
                [(checkpoint_id, task, n, channel, *value, self._exchange) for task, n, channel, value in writes],
            )
