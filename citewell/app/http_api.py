"""Serves a home over the HTTP API, with workers beside it."""

import asyncio
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from threading import Thread
from typing import IO

from citewell.api.guard import Users
from citewell.api.routes import new_api
from citewell.app import curating
from citewell.app.authentication import Authentication
from citewell.app.monitoring import watch
from citewell.app.tenants import tenant_homes
from citewell.app.uploads import Uploads
from citewell.app.working import in_background
from citewell.app.workspace import Workspace
from citewell.auth.identity import CALLER
from citewell.core.access import OWNER
from citewell.core.catalog import CollectionView
from citewell.core.errors import UsageError
from citewell.core.evidence import DocumentView, SearchResult
from citewell.core.filters import Filters, Names
from citewell.core.hosts import is_loopback
from citewell.core.jobs import JobStatus, State
from citewell.core.words import fits_a_header
from citewell.ingest.file_kinds import LARGEST_BYTES
from citewell.servers.transport import Address, listening, run_app
from citewell.settings import DEFAULT_TENANT
from citewell.telemetry.health import Health
from citewell.telemetry.probes import Probe

_SHORTEST_TOKEN = 16


class CallersKnowledgeBase:
    """The home of the caller's tenant, which is read as the caller."""

    largest_upload = LARGEST_BYTES

    def __init__(self, workspaces: Mapping[str, Workspace], curators: Collection[str]) -> None:
        self._workspaces = workspaces
        self._curators = curators
        self.check = Probe(self._check)

    @property
    def _workspace(self) -> Workspace:
        return self._workspaces[CALLER.get().tenant]

    def _check(self) -> None:
        for workspace in self._workspaces.values():
            workspace.check()

    def collections(self) -> list[CollectionView]:
        caller = CALLER.get()
        return self._workspace.collections.listed(OWNER if caller.is_among(self._curators) else caller.principal)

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
        return self._workspace.search(CALLER.get().principal, query, limit, filters, min_score)

    def get(self, reference: str) -> DocumentView:
        return self._workspace.catalog.get(CALLER.get().principal, *curating.checked_references([reference]))

    def remove(self, references: Sequence[str], collection: str | None) -> int:
        return curating.remove(self._workspace, references, collection, by_path=False).documents


def serve_api(
    home: Path | None,
    address: Address,
    token_env: str | None,
    works: bool,
    health: Health,
    on_listening: Callable[[str], None],
) -> None:
    """A `token_env` serves this one home to its owner, whatever [auth] says."""
    with ExitStack() as stack:
        auth = stack.enter_context(closing(Authentication(home)))
        has_users = auth.is_on and token_env is None
        if has_users:
            auth.require_fit_to_listen(address.host, address.url, "Give it with --url.")
        elif address.url or address.audience:
            raise UsageError("--url and --audience need [auth] in citewell.toml, and no --token-env.")
        token = None if has_users else _token(address.host, token_env)
        homes = tenant_homes(auth.home, auth.settings) if has_users else {DEFAULT_TENANT: auth.home}
        workspaces = {name: stack.enter_context(closing(Workspace(path, None, None))) for name, path in homes.items()}
        listener, url = stack.enter_context(listening(address.host, address.port))
        users = Users(auth.door("api", address.url or url, address.audience), auth.own.curators) if has_users else None
        for workspace in workspaces.values():
            workspace.check()
            Uploads(workspace).sweep()
            Thread(target=workspace.warm_up_quietly, daemon=True).start()
            stack.enter_context(in_background(workspace, works))
        watch(health, workspaces.values())
        api = new_api(CallersKnowledgeBase(workspaces, auth.own.curators), users or token)
        on_listening(url)
        asyncio.run(run_app(api, listener, health))


def _token(host: str, variable: str | None) -> str | None:
    if variable is None:
        if not is_loopback(host):
            raise UsageError(
                f"Listening on '{host}' would let other machines read and change everything. Put a secret in an "
                "environment variable and name it with --token-env, add [auth], or leave out --host."
            )
        return None
    token = os.environ.get(variable, "").strip()
    if len(token) < _SHORTEST_TOKEN or not fits_a_header(token):
        raise UsageError(
            f"The variable that --token-env names must hold at least {_SHORTEST_TOKEN} ASCII characters, "
            "such as the output of: openssl rand -hex 32"
        )
    return token
