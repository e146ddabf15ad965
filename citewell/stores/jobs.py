"""The job queue. A worker is alive while it holds its lock file, so a killed one's jobs are free at once."""

import json
import sqlite3
import time
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, get_args

from filelock import FileLock, Timeout

from citewell.core.counts import counted
from citewell.core.errors import NoDocumentError
from citewell.core.jobs import Job, JobStatus, Kind, State
from citewell.stores.database import Database

_KEPT_SECONDS = 30 * 24 * 3600
_IN_KINDS = "kind IN (SELECT value FROM json_each(?))"


class SqliteJobs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._locks = database.path.with_name("workers")
        self._worker = uuid.uuid4().hex

    @contextmanager
    def at_work(self) -> Iterator[None]:
        """Jobs are claimed within this."""
        self._locks.mkdir(exist_ok=True)
        try:
            with FileLock(self._locks / self._worker):
                yield
        finally:
            (self._locks / self._worker).unlink(missing_ok=True)

    def add_upload(self, job_id: str, subject: str, payload: Mapping[str, Any]) -> None:
        """On disk when this returns, even if the power fails."""
        with self._database.write(durable=True) as connection:
            _add(connection, job_id, "upload", subject, payload)
            connection.execute("DELETE FROM jobs WHERE state = 'done' AND updated < ?", (time.time() - _KEPT_SECONDS,))

    def cover(self, kind: Kind, items: Sequence[str], size: int) -> None:
        """Makes jobs for the items that none covers, and drops those whose items are no longer wanted."""
        with self._database.write() as connection:
            connection.execute(
                "DELETE FROM jobs WHERE kind = ? AND state != 'running' AND NOT EXISTS (SELECT 1 FROM job_items "
                "WHERE job = position AND +item IN (SELECT value FROM json_each(?)))",
                (kind, json.dumps(list(items))),
            )
            covered = {row["item"] for row in connection.execute("SELECT item FROM job_items WHERE kind = ?", (kind,))}
            new = [item for item in items if item not in covered]
            for start in range(0, len(new), size):
                _add_batch(connection, kind, new[start : start + size])

    def claim(self, kinds: Collection[Kind]) -> Job | None:
        self._free_abandoned()
        with self._database.read() as connection:
            if _next_due(connection, kinds) is None:  # an idle worker writes nothing
                return None
        with self._database.write() as connection:
            if (row := _next_due(connection, kinds)) is None:
                return None
            _update(connection, row["id"], state="running", worker=self._worker, attempts=row["attempts"] + 1)
            items = connection.execute("SELECT item FROM job_items WHERE job = ?", (row["position"],)).fetchall()
        return Job(row["id"], row["kind"], row["attempts"] + 1, [i["item"] for i in items], json.loads(row["payload"]))

    def finish(self, job: Job, result: Mapping[str, Any] | None) -> None:
        """Only a job with a result is kept, as someone may ask for it."""
        with self._database.write(durable=result is not None) as connection:
            if result is None:
                connection.execute("DELETE FROM jobs WHERE id = ?", (job.id,))
            else:
                _update(connection, job.id, state="done", error="", result=json.dumps(result))

    def postpone(self, job: Job, error: str, seconds: float) -> None:
        with self._database.write() as connection:
            _update(connection, job.id, state="queued", error=error)
            connection.execute("INSERT OR REPLACE INTO job_pauses VALUES (?, ?)", (job.kind, time.time() + seconds))

    def fail(self, job: Job, error: str, is_final: bool) -> None:
        with self._database.write() as connection:
            _update(connection, job.id, state="failed", error=error, is_final=is_final)

    def split(self, job: Job) -> None:
        with self._database.write() as connection:
            connection.execute("DELETE FROM jobs WHERE id = ?", (job.id,))
            for half in (job.items[::2], job.items[1::2]):
                _add_batch(connection, job.kind, half)

    def revive(self) -> None:
        self._requeue("NOT is_final", ())

    def retry(self, job_id: str | None) -> int:
        """Queues one failed job again, or all of them, and says how many."""
        if job_id is not None:
            self.status(job_id)
        return self._requeue("(?1 IS NULL OR id = ?1)", (job_id,))

    def unfinished(self, kinds: Collection[Kind]) -> Mapping[Kind, int]:
        with self._database.read() as connection:
            rows = connection.execute(
                "SELECT jobs.kind, count(*) FROM jobs LEFT JOIN job_items ON job = position "
                f"WHERE state IN ('queued', 'running') AND jobs.{_IN_KINDS} GROUP BY 1",
                (json.dumps(list(kinds)),),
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
                "SELECT * FROM jobs WHERE state IN (SELECT value FROM json_each(?)) "
                "ORDER BY state != 'failed', position LIMIT ?",
                (json.dumps(list(states)), limit),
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
        with self._database.write() as connection:
            for job_id in job_ids:
                _update(
                    connection, job_id, state="done", error="", result=json.dumps({"documents": [], "notes": [note]})
                )

    def _requeue(self, condition: str, parameters: Sequence[Any]) -> int:
        with self._database.write() as connection:
            query = f"UPDATE jobs SET state = 'queued', attempts = 0, error = '' WHERE state = 'failed' AND {condition}"
            return connection.execute(query, parameters).rowcount

    def _free_abandoned(self) -> None:
        with self._database.read() as connection:
            workers = [row[0] for row in connection.execute("SELECT DISTINCT worker FROM jobs WHERE state = 'running'")]
        for worker in workers:
            with suppress(Timeout):
                with FileLock(self._locks / worker, timeout=0), self._database.write() as connection:
                    query = "UPDATE jobs SET state = 'queued' WHERE state = 'running' AND worker = ?"
                    connection.execute(query, (worker,))
                with suppress(OSError):
                    (self._locks / worker).unlink()


def _next_due(connection: sqlite3.Connection, kinds: Collection[Kind]) -> sqlite3.Row | None:
    query = (
        "SELECT * FROM jobs WHERE state = 'queued' AND kind = :kind AND NOT EXISTS "
        "(SELECT 1 FROM job_pauses WHERE kind = :kind AND until > :now) ORDER BY position LIMIT 1"
    )
    wanted = (kind for kind in get_args(Kind) if kind in kinds)
    return next(
        filter(None, (connection.execute(query, {"kind": k, "now": time.time()}).fetchone() for k in wanted)), None
    )


def _add(
    connection: sqlite3.Connection, job_id: str, kind: Kind, subject: str, payload: Mapping[str, Any]
) -> int | None:
    query = "INSERT INTO jobs (id, kind, subject, payload, created, updated) VALUES (?1, ?2, ?3, ?4, ?5, ?5)"
    return connection.execute(query, (job_id, kind, subject, json.dumps(payload), time.time())).lastrowid


def _add_batch(connection: sqlite3.Connection, kind: Kind, items: Sequence[str]) -> None:
    subject = counted(len(items), "passage")
    if len(items) == 1:
        place = connection.execute(
            "SELECT d.native_id || ', ' || c.locator FROM bodies b JOIN chunks c ON c.body = b.id "
            "JOIN documents d ON d.id = c.document WHERE b.hash = ?1 OR b.vector_key = ?1",
            (items[0],),
        ).fetchone()
        subject = place[0] if place else subject
    position = _add(connection, uuid.uuid4().hex, kind, subject, {})
    connection.executemany("INSERT OR REPLACE INTO job_items VALUES (?, ?, ?)", [(kind, i, position) for i in items])


def _update(connection: sqlite3.Connection, job_id: str, **values: Any) -> None:
    values["updated"] = time.time()
    assignments = ", ".join(f"{name} = :{name}" for name in values)
    connection.execute(f"UPDATE jobs SET {assignments} WHERE id = :id AND state != 'done'", {**values, "id": job_id})


def _status(row: sqlite3.Row) -> JobStatus:
    times = {
        name: datetime.fromtimestamp(row[name], UTC).isoformat(timespec="seconds") for name in ("created", "updated")
    }
    return JobStatus.model_validate({**row, **times, "result": json.loads(row["result"] or "null")})
