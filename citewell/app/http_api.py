"""Serves a home over the HTTP API, with workers beside it."""

import asyncio
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from threading import Thread
from typing import IO

from citewell.api.guard import is_loopback
from citewell.api.routes import new_api
from citewell.app import curating
from citewell.app.uploads import Uploads
from citewell.app.working import in_background
from citewell.app.workspace import Workspace
from citewell.core.access import OWNER
from citewell.core.catalog import CollectionView
from citewell.core.errors import CitewellError, UsageError
from citewell.core.evidence import DocumentView, SearchResult
from citewell.core.filters import Filters, Names
from citewell.core.jobs import JobStatus, State
from citewell.ingest.file_kinds import LARGEST_BYTES
from citewell.servers.transport import listening, run_app

_SHORTEST_TOKEN = 16


class OwnersKnowledgeBase:
    largest_upload = LARGEST_BYTES

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def check(self) -> None:
        self._workspace.check()

    def collections(self) -> list[CollectionView]:
        return self._workspace.collections.listed(OWNER)

    def save_collection(self, name: str, description: str, requires_approval: bool) -> CollectionView:
        return curating.save_collection(self._workspace, name, description, requires_approval)

    def upload(
        self, name: str, content: IO[bytes], collection: str, readers: Sequence[str] | None, labels: Mapping[str, Names]
    ) -> JobStatus:
        return Uploads(self._workspace).accept(name, content, collection, readers, labels)

    def jobs(self, states: Collection[State], limit: int) -> list[JobStatus]:
        return self._workspace.jobs.listed(states, limit)

    def job(self, job_id: str) -> JobStatus:
        return self._workspace.jobs.status(job_id)

    def retry(self, job_id: str) -> None:
        self._workspace.jobs.retry(job_id)

    def search(self, query: str, limit: int, filters: Filters, min_score: float | None) -> SearchResult:
        return self._workspace.search(OWNER, query, limit, filters, min_score)

    def get(self, reference: str) -> DocumentView:
        return self._workspace.catalog.get(OWNER, *curating.checked_references([reference]))

    def remove(self, references: Sequence[str], collection: str | None) -> int:
        return curating.remove(self._workspace, references, collection, by_path=False).documents


def serve_api(
    home: Path | None, host: str, port: int, token_env: str | None, works: bool, on_listening: Callable[[str], None]
) -> None:
    token = _token(host, token_env)
    with closing(Workspace(home, None, None)) as workspace, listening(host, port) as (listener, url):
        workspace.check()
        Uploads(workspace).sweep()
        Thread(target=_warm_up_quietly, args=(workspace,), daemon=True).start()
        with in_background(workspace, works):
            api = new_api(OwnersKnowledgeBase(workspace), token)
            on_listening(url)
            asyncio.run(run_app(api, listener))


def _token(host: str, variable: str | None) -> str | None:
    if variable is None:
        if not is_loopback(host):
            raise UsageError(
                f"Listening on '{host}' would let other machines read and change everything. Put a secret in an "
                "environment variable and name it with --token-env, or leave out --host."
            )
        return None
    token = os.environ.get(variable, "").strip()
    if len(token) < _SHORTEST_TOKEN or not (token.isascii() and token.isprintable()):
        raise UsageError(
            f"The variable that --token-env names must hold at least {_SHORTEST_TOKEN} ASCII characters, "
            "such as the output of: openssl rand -hex 32"
        )
    return token


def _warm_up_quietly(workspace: Workspace) -> None:
    with suppress(CitewellError):  # the first search says what is wrong
        workspace.warm_up(OWNER)
