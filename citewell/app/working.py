"""Plans the jobs that stored documents need, and sets a worker to them."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event, Thread

from citewell.app.workspace import Workspace
from citewell.core.errors import StoreError
from citewell.core.jobs import Job, Kind
from citewell.core.models import Embedder
from citewell.ingest.embedding import embed
from citewell.ingest.enrichment import enrich
from citewell.ingest.report import Problem, Progress
from citewell.ingest.worker import Handler, Worker
from citewell.stores.enrichment import DbEnrichment
from citewell.stores.families import group_new_texts, ungrouped
from citewell.stores.jobs import DbJobs
from citewell.stores.vectors import DbVectors
from citewell.telemetry.health import GRACE_SECONDS, beat

_LONGEST_REST = 15.0
_GROUPED_IN_A_HURRY = 1000  # texts, which take about a second


def plan_jobs(workspace: Workspace, progress: Progress, in_a_hurry: bool = False) -> None:
    """From what is stored, so that a run which was killed before it could queue its jobs loses none.

    In a hurry, many new texts are left for the first job to compare with the others.
    """
    database, embeddings = workspace.database, workspace.settings.embeddings
    if not (is_put_off := in_a_hurry and len(ungrouped(database)) > _GROUPED_IN_A_HURRY):
        group_new_texts(database, partial(progress, "Comparing"))
    workspace.check()
    workspace.jobs.cover("embed", DbVectors(database).lacking(embeddings.model, is_put_off), embeddings.batch_size)
    for kind, is_wanted in _enrichments(workspace).items():
        workspace.jobs.cover(kind, DbEnrichment(database).lacking(kind) if is_wanted else [], 1)


def work_off(workspace: Workspace, progress: Progress, uploads: bool, stop: Event | None = None) -> list[Problem]:
    """Does all that is queued, and says what failed."""
    with _worker(workspace, _handlers(workspace, uploads, others=True), stop or Event()) as worker:
        worker.drain(progress)
    if uploads and workspace.settings.retrieval.graph_hops:  # without uploads it is an ingest, which links for itself
        workspace.graphs.keep_up()
    workspace.database.flush()
    settings = workspace.settings
    models = {"upload": "upload", "embed": settings.embeddings.model}
    return [
        Problem(
            path=models.get(kind, settings.model.name or kind),
            reason=reason
            if kind == "upload"
            else f"{reason} The documents are stored and found by keyword; `citewell jobs --retry` tries again.",
        )
        for kind, reason in dict.fromkeys(worker.failures)
    ]


@contextmanager
def in_background(workspace: Workspace, is_wanted: bool = True, ending: Event | None = None) -> Iterator[None]:
    """Two workers, so that an upload does not wait for a slow model. Once `ending` is set, they take no new job."""
    stop = ending or Event()

    def serve(handlers: dict[Kind, Handler]) -> None:
        rest = 0.0
        while not stop.wait(rest):
            started = time.monotonic()
            beat()
            try:
                # Each time as a new worker, so that the job which the last one held is free.
                with _worker(workspace, handlers, stop) as worker:
                    worker.serve()
            except StoreError as error:
                logging.getLogger(__name__).warning("%s", error)
                is_lasting = time.monotonic() - started < _LONGEST_REST
                rest = min(_LONGEST_REST, 2 * rest + 0.5) if is_lasting else 0.5

    shares = [_handlers(workspace, True, others=False), _handlers(workspace, False, others=True)] if is_wanted else []
    threads = [Thread(target=serve, args=(share,), name="citewell-worker", daemon=True) for share in shares]
    for thread in threads:
        thread.start()
    if is_wanted and workspace.graphs.server and workspace.settings.retrieval.graph_hops:
        # No job waits for it, nor does the end: the next refresh mends one that is cut short.
        Thread(target=workspace.graphs.follow, args=(stop,), name="citewell-graph", daemon=True).start()
    try:
        yield
    finally:
        stop.set()
    deadline = time.monotonic() + GRACE_SECONDS  # a job that takes longer is left to the next worker
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))


@contextmanager
def _worker(workspace: Workspace, handlers: dict[Kind, Handler], stop: Event) -> Iterator[Worker]:
    planned_at = None

    def plan() -> bool:
        nonlocal planned_at
        if "embed" not in handlers or planned_at == (generation := workspace.index.generation()):
            return False
        plan_jobs(workspace, lambda *_: None)
        planned_at = generation
        return True

    queue = DbJobs(workspace.database)
    with queue.at_work():
        yield Worker(queue, handlers, plan, stop)


def _handlers(workspace: Workspace, uploads: bool, others: bool) -> dict[Kind, Handler]:
    handlers: dict[Kind, Handler] = {}
    if uploads:
        from citewell.app.uploads import Uploads  # which ingests, and so imports this module

        # Anew for each job: it asks the store where uploads go, which the first upload settles.
        handlers["upload"] = lambda job: Uploads(workspace).process(job)
    if others:
        handlers["embed"] = partial(_embed, workspace, workspace.embedder)
        store = DbEnrichment(workspace.database)
        for kind, is_wanted in _enrichments(workspace).items():
            if is_wanted and (chat := workspace.chat):
                handlers[kind] = lambda job: workspace.loop.run(enrich(job, store, chat))
    return handlers


def _embed(workspace: Workspace, embedder: Embedder, job: Job) -> None:
    group_new_texts(workspace.database, lambda *_: None)  # a near-copy needs no vector of its own
    embed(job, DbVectors(workspace.database), embedder)


def _enrichments(workspace: Workspace) -> dict[Kind, bool]:
    wanted = workspace.settings.enrichment
    return {"picture": wanted.pictures, "summary": wanted.code, "entities": wanted.entities}
