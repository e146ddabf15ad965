"""Traces, which only their asker may read. A conversation's are kept as long as it is; of the rest, the latest."""

import re
import sys

from citewell.core.access import Principal
from citewell.core.errors import CitewellError, UsageError
from citewell.core.traces import Trace
from citewell.stores.database import OWN, owned_by
from citewell.stores.engine import Database


class DbTraces:
    def __init__(self, database: Database, keep: int) -> None:
        self._database = database
        self._keep = keep

    def save(self, principal: Principal, trace: Trace, is_of_exchange: bool) -> None:
        given = {**owned_by(principal), "id": trace.id}
        with self._database.write(area="conversations") as connection:
            if is_of_exchange and not connection.execute("SELECT 1 FROM exchanges WHERE id = :id", given).fetchone():
                return  # its conversation was deleted while it ran
            if row := connection.execute(f"SELECT body FROM traces WHERE id = :id AND {OWN}", given).fetchone():
                trace = Trace.model_validate_json(row["body"]).continued_by(trace)
            connection.execute("DELETE FROM traces WHERE id = :id", given)
            connection.execute(
                "INSERT INTO traces (id, tenant, subject, body) VALUES (:id, :tenant, :subject, :body)",
                {**given, "body": trace.model_dump_json()},
            )
            connection.execute(
                "DELETE FROM traces WHERE position IN (SELECT position FROM traces t "
                "WHERE NOT EXISTS (SELECT 1 FROM exchanges WHERE id = t.id) ORDER BY position DESC LIMIT ? OFFSET ?)",
                (sys.maxsize, self._keep),
            )

    def find(self, principal: Principal, start_of_id: str) -> Trace | None:
        """With no id, the latest."""
        if not re.fullmatch(r"[0-9a-f]{0,32}", start := start_of_id.strip().lower()):
            raise UsageError("A trace's id is up to 32 hexadecimal digits: an answer's trace_id, or its start.")
        with self._database.read() as connection:
            rows = connection.execute(
                f"SELECT body FROM traces WHERE id BETWEEN :start AND :start || 'g' AND {OWN} "
                "ORDER BY position DESC LIMIT 2",
                {**owned_by(principal), "start": start},
            ).fetchall()
        if start and len(rows) > 1:
            raise CitewellError(f"Several traces start with {start}. Give more of the id.")
        return Trace.model_validate_json(rows[0]["body"]) if rows else None
