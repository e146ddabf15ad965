"""Tries each part of a home for real. One that fails keeps no other from being tried."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Literal

from pydantic import BaseModel

from citewell.app.doctor import access, models, sources, stores
from citewell.app.workspace import Workspace
from citewell.connectors.values import Check
from citewell.core.errors import CitewellError, StoreError, UsageError, explained
from citewell.settings import CONFIG_NAME
from citewell.stores.sync_status import sync_states

Examination = Callable[[], Awaitable[Sequence[Check]]]


class Result(BaseModel):
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str  # with what to do about it


def examine(home: str | os.PathLike[str] | None, names: Sequence[str] = ()) -> list[Result]:
    try:
        workspace = Workspace(home, None, None)
    except CitewellError as error:
        name = "index" if isinstance(error, StoreError) else "settings"
        return [Result(name=name, status="failed", detail=f"{error} Nothing else was checked.")]
    with closing(workspace):
        known = _examinations(workspace)
        if unknown := [name for name in names if not any(_is_called(key, name) for key in known)]:
            raise UsageError(f"There is nothing called '{unknown[0]}' to check. There are: {', '.join(known)}.")
        chosen = {key: each for key, each in known.items() if not names or any(_is_called(key, n) for n in names)}

        async def run_all() -> list[list[Result]]:
            return await asyncio.gather(*(_results(key, each) for key, each in chosen.items()))

        return [result for results in workspace.loop.run(run_all()) for result in results]


def _examinations(workspace: Workspace) -> dict[str, Examination]:
    settings = workspace.settings

    def in_thread(check: Callable[..., Sequence[Check]], *arguments: str) -> Examination:
        return partial(asyncio.to_thread, check, workspace, *arguments)

    connectors = dict.fromkeys([*settings.connectors, *sync_states(workspace.database)])
    has_registry = (workspace.home / settings.gateway.registry).exists() or settings.gateway.url
    return {
        "settings": in_thread(_check_settings),
        "index": in_thread(stores.check_index),
        "graph": in_thread(stores.check_graph),
        "embeddings": in_thread(models.check_embedder),
        "reranker": in_thread(models.check_reranker),
        "entailment": in_thread(models.check_entailer),
        "model": partial(models.check_chat, workspace),
        **({"auth": partial(access.check_auth, workspace)} if settings.auth else {}),
        **({"registry": in_thread(access.check_registry)} if has_registry else {}),
        **({"login": partial(access.check_login, workspace)} if workspace.is_logged_in else {}),
        "paths": in_thread(sources.check_paths),
        **{f"databases.{name}": in_thread(sources.check_database, name) for name in settings.databases},
        **{f"sources.{name}": partial(sources.check_server, workspace, name) for name in settings.sources},
        **{f"connectors.{name}": partial(sources.check_connector, workspace, name) for name in connectors},
    }


def _is_called(key: str, name: str) -> bool:
    return name == key or name in key.split(".")


async def _results(name: str, examination: Examination) -> list[Result]:
    try:
        checks = await examination()
    except Exception as error:
        return [Result(name=name, status="failed", detail=explained(error))]
    return [
        Result(
            name=name,
            status="warning" if check.is_warning else "failed" if check.fix else "ok",
            detail=f"{check.detail} {check.fix}".strip(),
        )
        for check in dict.fromkeys(checks)
    ]


def _check_settings(workspace: Workspace) -> list[Check]:
    path, settings = workspace.home / CONFIG_NAME, workspace.settings
    if not path.exists():
        return [Check(f"There is no {path}, so the defaults hold. `citewell init` writes one.")]
    entries = (entry.strip() for listed in settings.identities.values() for entry in listed if ":" in entry)
    strays = dict.fromkeys(name for entry in entries if (name := entry.partition(":")[0]) not in settings.connectors)
    fix = "Write the NAME of a [connectors.NAME] before the colon."
    return [Check(f"[identities] names the connector '{name}', and there is none.", fix, True) for name in strays] or [
        Check(f"{path} is valid.")
    ]
