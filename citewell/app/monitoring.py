"""What the services that hold jobs have their monitor watch."""

import asyncio
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress

from citewell.app.workspace import Workspace
from citewell.core.errors import CitewellError
from citewell.telemetry.health import Health, beat
from citewell.telemetry.metrics import Reading
from citewell.telemetry.probes import Probe

_BETWEEN_BEATS = 10


def watch(health: Health, workspaces: Collection[Workspace]) -> None:
    """Their stores, queues and loops. Tenants are summed, as anyone may read the metrics."""

    def check() -> None:
        for workspace in workspaces:
            workspace.check()

    def count() -> Counter[str]:
        total = Counter[str]()
        for workspace in workspaces:
            total.update(workspace.jobs.counts())
        return total

    def depths() -> Mapping[tuple[str, ...], float]:
        with suppress(CitewellError):
            return {(state,): jobs for state, jobs in counted().items()}
        return {}  # zeros would pass for an empty queue

    health.check, counted = Probe(check), Probe(count)
    health.readings.append(Reading("queue_jobs", "Jobs in the queue that all replicas share.", ("state",), depths))
    for workspace in workspaces:
        workspace.loop.start(_beating())


async def _beating() -> None:
    while True:
        beat()
        await asyncio.sleep(_BETWEEN_BEATS)
