"""The sample company's past: a real git repository, and the run events of its nightly jobs."""

import json
import tomllib
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from citewell.lineage.git import Git

_JOBS = (
    ("shop_sync", "Yuki Brandt", (1, 0), (), ("raw.orders", "raw.refunds", "raw.subscriptions")),
    (
        "nightly_core_build",
        "Dev Halloran",
        (2, 15),
        ("raw.orders", "raw.refunds", "raw.subscriptions"),
        (
            *("staging.stg_orders", "staging.stg_refunds", "staging.stg_subscriptions"),
            *("marts.fct_orders", "marts.fct_refunds", "marts.fct_daily_revenue"),
        ),
    ),
    (
        "customer_marts_build",
        "Ottilie Nair",
        (3, 30),
        ("marts.fct_orders", "staging.stg_subscriptions"),
        ("marts.customer_ltv", "marts.subscriber_churn_monthly"),
    ),
)


@dataclass(frozen=True)
class Revision:
    time: datetime
    author: str
    message: str
    files: dict[str, str]


def revisions(project: Path, story: Path) -> list[Revision]:
    """Oldest first, found by undoing each commit's edits from the files as they are."""
    paths = sorted(path for path in project.rglob("*") if path.is_file())
    files = {path.relative_to(project).as_posix(): path.read_text("utf-8") for path in paths}
    found = []
    for commit in reversed(tomllib.loads(story.read_text("utf-8"))["commits"]):
        found.append(Revision(commit["time"], commit["author"], commit["message"], dict(files)))
        for edit in commit.get("edits", ()):
            earlier, later = files[edit["file"]].split(edit["now"])  # which fails unless it is there exactly once
            files[edit["file"]] = earlier + edit["was"] + later
    return found[::-1]


def commit_all(project: Path, history: list[Revision]) -> None:
    """Through fast-import, which needs no identity, runs no hooks and gives the same hashes everywhere."""

    def data(text: str) -> bytes:
        return b"data %d\n%s\n" % (len(text.encode()), text.encode())

    stream = b""
    for revision in history:
        address = f"{revision.author.split()[0].lower()}@larkspout.example"
        committer = f"committer {revision.author} <{address}> {revision.time.timestamp():.0f} +0000"
        stream += f"commit refs/heads/main\n{committer}\n".encode() + data(revision.message)
        stream += b"".join(f"M 644 inline {name}\n".encode() + data(text) for name, text in revision.files.items())
    git = Git(str(project))
    git.run("init", "--quiet", "--template=")
    git.run("symbolic-ref", "HEAD", "refs/heads/main")
    git.run("fast-import", "--quiet", given=stream)
    git.run("read-tree", "main")


def write_run_events(path: Path) -> None:
    events = [
        {
            "eventType": "COMPLETE",
            "eventTime": (datetime(2026, 3, day, *start, tzinfo=UTC) + timedelta(minutes=15 + day % 6)).isoformat(),
            "producer": "https://scheduler.larkspout.example",
            "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
            "run": {"runId": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{job} {day}"))},
            "job": {"namespace": "larkspout", "name": job, "facets": {"ownership": {"owners": [{"name": owner}]}}},
            "inputs": [{"namespace": "duckdb://warehouse", "name": name} for name in inputs],
            "outputs": [{"namespace": "duckdb://warehouse", "name": name} for name in outputs],
        }
        for day in range(6, 13)
        for job, owner, start, inputs, outputs in _JOBS
    ]
    path.write_text("[\n" + ",\n".join(map(json.dumps, events)) + "\n]\n", "utf-8")
