"""The job queue. A worker is alive while it holds its lock, so a killed one's jobs are free at once."""

import json
import time
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, get_args

from citewell.core.batches import batches
from citewell.core.counts import counted
from citewell.core.errors import NoDocumentError, StoreError
from citewell.core.jobs import Job, JobStatus, Kind, State
from citewell.stores.database import replacing
from citewell.stores.engine import Connection, Database, Row

_KEPT_SECONDS = 30 * 24 * 3600


class DbJobs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._worker = uuid.uuid4().hex

    @contextmanager
    def at_work(self) -> Iterator[None]:
        """Jobs are claimed within this."""
        try:
            with self._database.lock(_lock_of(self._worker), 0):
                yield
        finally:
            with suppress(StoreError):
                self._database.is_abandoned(_lock_of(self._worker))  # which clears it away

    def add_upload(self, job_id: str, subject: str, payload: Mapping[str, Any]) -> None:
        """On disk when this returns, even if the power fails."""
        with self._database.write(durable=True, area="jobs") as connection:
            _add(connection, job_id, "upload", subject, payload)
            connection.execute("DELETE FROM jobs WHERE state = 'done' AND updated < ?", (time.time() - _KEPT_SECONDS,))

    def cover(self, kind: Kind, items: Sequence[str], size: int) -> None:
        """Makes jobs for the items that none covers, and drops those whose items are no longer wanted."""
        with self._database.write(area="jobs") as connection:
            covered = dict(map(tuple, connection.execute("SELECT item, job FROM job_items WHERE kind = ?", (kind,))))
            wanted = list({covered[item] for item in items if item in covered})
            query = "DELETE FROM jobs WHERE kind = ? AND state != 'running' AND position NOT IN ?"
            connection.execute(query, (kind, wanted))
            new = [item for item in items if item not in covered]
            for some in batches(new, size):
                _add_batch(connection, kind, some)

    def claim(self, kinds: Collection[Kind]) -> Job | None:
        self._free_abandoned()
        with self._database.read() as connection:
            if _next_due(connection, kinds) is None:  # an idle worker writes nothing
                return None
        with self._database.write(area=None) as connection:
            if (row := _next_due(connection, kinds, connection.skip_locked)) is None:
                return None
            _update(connection, row["id"], state="running", worker=self._worker, attempts=row["attempts"] + 1)
            items = connection.execute(
                "SELECT item FROM job_items WHERE job = ? ORDER BY 1", (row["position"],)
            ).fetchall()
        return Job(row["id"], row["kind"], row["attempts"] + 1, [i["item"] for i in items], json.loads(row["payload"]))

    def finish(self, job: Job, result: Mapping[str, Any] | None) -> None:
        """Only a job with a result is kept, as someone may ask for it."""
        with self._database.write(durable=result is not None, area="jobs") as connection:
            if result is None:
                connection.execute("DELETE FROM jobs WHERE id = ?", (job.id,))
            else:
                _update(connection, job.id, state="done", error="", result=json.dumps(result))

    def postpone(self, job: Job, error: str, seconds: float) -> None:
        with self._database.write(area="jobs") as connection:
            _update(connection, job.id, state="queued", error=error)
            query = f"INSERT INTO job_pauses VALUES (?, ?) {replacing('kind', 'until')}"
            connection.execute(query, (job.kind, time.time() + seconds))

    def fail(self, job: Job, error: str, is_final: bool) -> None:
        with self._database.write(area="jobs") as connection:
            _update(connection, job.id, state="failed", error=error, is_final=is_final)

    def split(self, job: Job) -> None:
        with self._database.write(area="jobs") as connection:
            connection.execute("DELETE FROM jobs WHERE id = ?", (job.id,))
            for half in (job.items[::2], job.items[1::2]):
                _add_batch(connection, job.kind, half)

    def revive(self) -> None:
        self._requeue("is_final = 0", ())

    def retry(self, job_id: str | None) -> int:
        """Queues one failed job again, or all of them, and says how many."""
        if job_id is not None:
            self.status(job_id)
        return self._requeue("id = coalesce(?, id)", (job_id,))

    def unfinished(self, kinds: Collection[Kind]) -> Mapping[Kind, int]:
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT jobs.kind, count(*) FROM jobs LEFT JOIN job_items ON job = position "
                "WHERE state IN ('queued', 'running') AND jobs.kind IN ? GROUP BY 1",
                (list(kinds),),
            )
            return dict(map(tuple, rows))

    def status(self, job_id: str) -> JobStatus:
        with self._database.read() as connection:
            if row := connection.execute("SELECT * FROM jobs WHERE id = ?", (job_id,)).fetchone():
                return _status(row)
        raise NoDocumentError(f"There is no job '{job_id}'. `citewell jobs` lists them.")

    def listed(self, states: Collection[State], limit: int) -> list[JobStatus]:
        """Failed ones first, then in the order they were made."""
        self._free_abandoned()
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT * FROM jobs WHERE state IN ? ORDER BY state != 'failed', position LIMIT ?",
                (list(states), limit),
            )
            return list(map(_status, rows))

    def counts(self) -> dict[str, int]:
        self._free_abandoned()
        with self._database.read() as connection:
            found = dict(map(tuple, connection.execute("SELECT state, count(*) FROM jobs GROUP BY 1")))
        return {state: found.get(state, 0) for state in ("queued", "running", "failed")}

    def uploads_of(self, subject: str) -> list[tuple[str, State]]:
        """In the order they were accepted."""
        with self._database.read() as connection:
            query = "SELECT id, state FROM jobs WHERE kind = 'upload' AND subject = ? ORDER BY position"
            return [(row["id"], row["state"]) for row in connection.execute(query, (subject,))]

    def unfinished_uploads(self) -> dict[str, dict[str, Any]]:
        """Their payloads, by id."""
        with self._database.read() as connection:
            rows = connection.execute("SELECT id, payload FROM jobs WHERE state != 'done' AND kind = 'upload'")
            return {row["id"]: json.loads(row["payload"]) for row in rows}

    def close_uploads(self, job_ids: Collection[str], note: str) -> None:
        with self._database.write(area="jobs") as connection:
            for job_id in job_ids:
                _update(
                    connection, job_id, state="done", error="", result=json.dumps({"documents": [], "notes": [note]})
                )

    def _requeue(self, condition: str, parameters: Sequence[Any]) -> int:
        with self._database.write(area="jobs") as connection:
            query = f"UPDATE jobs SET state = 'queued', attempts = 0, error = '' WHERE state = 'failed' AND {condition}"
            return connection.execute(query, parameters).rowcount

    def _free_abandoned(self) -> None:
        with self._database.read() as connection:
            workers = [row[0] for row in connection.execute("SELECT DISTINCT worker FROM jobs WHERE state = 'running'")]
        for worker in workers:
            if worker != self._worker and self._database.is_abandoned(_lock_of(worker)):
                with self._database.write(area="jobs") as connection:
                    query = "UPDATE jobs SET state = 'queued' WHERE state = 'running' AND worker = ?"
                    connection.execute(query, (worker,))


def _lock_of(worker: str) -> str:
    return f"worker-{worker}"


def _next_due(connection: Connection, kinds: Collection[Kind], locking: str = "") -> Row | None:
    query = (
        "SELECT * FROM jobs WHERE state = 'queued' AND kind = :kind AND NOT EXISTS "
        f"(SELECT 1 FROM job_pauses WHERE kind = :kind AND until > :now) ORDER BY position LIMIT 1 {locking}"
    )
    wanted = (kind for kind in get_args(Kind) if kind in kinds)
    return next(
        filter(None, (connection.execute(query, {"kind": k, "now": time.time()}).fetchone() for k in wanted)), None
    )


def _add(connection: Connection, job_id: str, kind: Kind, subject: str, payload: Mapping[str, Any]) -> int:
    query = "INSERT INTO jobs (id, kind, subject, payload, created, updated) VALUES (?1, ?2, ?3, ?4, ?5, ?5)"
    given = (job_id, kind, subject, json.dumps(payload), time.time())
    return int(connection.execute(f"{query} RETURNING position", given).fetchall()[0][0])


def _add_batch(connection: Connection, kind: Kind, items: Sequence[str]) -> None:
    subject = counted(len(items), "passage")
    if len(items) == 1:
        place = connection.execute(
            "SELECT d.native_id || ', ' || c.locator FROM bodies b JOIN chunks c ON c.body = b.id "
            "JOIN documents d ON d.id = c.document WHERE b.hash = ?1 OR b.vector_key = ?1 LIMIT 1",
            (items[0],),
        ).fetchone()
        subject = place[0] if place else subject
    position = _add(connection, uuid.uuid4().hex, kind, subject, {})
    query = f"INSERT INTO job_items VALUES (?, ?, ?) {replacing('kind, item', 'job')}"
    connection.executemany(query, [(kind, item, position) for item in items])


def _update(connection: Connection, job_id: str, **values: Any) -> None:
    values["updated"] = time.time()
    assignments = ", ".join(f"{name} = :{name}" for name in values)
    connection.execute(f"UPDATE jobs SET {assignments} WHERE id = :id AND state != 'done'", {**values, "id": job_id})


def _status(row: Row) -> JobStatus:
    times = {
        name: datetime.fromtimestamp(row[name], UTC).isoformat(timespec="seconds") for name in ("created", "updated")
    }
    return JobStatus.model_validate({**row, **times, "result": json.loads(row["result"] or "null")})
