"""Checks of where documents and figures come from."""

import os
import time
from collections.abc import Iterator

from citewell.agents.tool_use import steps_for
from citewell.app.querying import databases_for
from citewell.app.sync_standing import left_over
from citewell.app.workspace import Workspace
from citewell.connectors.diagnosis import diagnose
from citewell.connectors.registry import connection
from citewell.connectors.values import Check
from citewell.core.access import OWNER
from citewell.core.counts import counted
from citewell.core.errors import CitewellError
from citewell.core.evidence import SourceOutcome
from citewell.core.sources import Fetched
from citewell.core.syncing import SyncState
from citewell.graph.calls import guarded
from citewell.settings import ConnectorSettings
from citewell.stores.sync_status import sync_states

_TRIAL_QUERY = "data"
_MOST_UNREAD = 5
_HOUR = 3600


def check_paths(workspace: Workspace) -> list[Check]:
    paths = [root.path for root in workspace.catalog.roots(OWNER)]
    fix = "Its citations will not open: restore it, or delete its documents with `citewell remove`."
    gone = [Check(f"{path} was ingested, and is gone.", fix, True) for path in paths if not os.path.exists(path)]
    return gone or [Check(f"Found {counted(len(paths), 'ingested path')}." if paths else "Nothing is ingested.")]


def check_database(workspace: Workspace, name: str) -> list[Check]:
    database = databases_for(workspace.settings, workspace.home, OWNER).one(name)
    schema = database.schema()
    unread = [Check(problem, is_warning=True) for problem in schema.problems[:_MOST_UNREAD]]
    if schema.tables:
        return [Check(f"It answers, and shows {counted(len(schema.tables), 'table')}."), *unread]
    return [Check("It answers, but shows no table.", "Check its address, and the user's grants.", True), *unread]


async def check_server(workspace: Workspace, name: str) -> list[Check]:
    source = next(each for each in workspace.configured_sources(OWNER, may_ask_back=False) if each.name == name)

    async def search() -> Check:
        (tool,) = await source.tools()
        for step in steps_for(tool, _TRIAL_QUERY, _TRIAL_QUERY)[:1]:
            if isinstance(found := await source.call(step.tool, step.arguments), Fetched) and found.evidence:
                return Check(f"{tool.name} gives results that can be cited.")
        return Check(f"It offers {tool.name}. A trial gave no result on which to try [sources.{name}.results].")

    if isinstance(outcome := await guarded(source, search()), SourceOutcome):
        raise CitewellError(f"It could not be searched ({outcome.outcome}): {outcome.detail}")
    return [outcome]


async def check_connector(workspace: Workspace, name: str) -> list[Check]:
    table, state = workspace.settings.connectors.get(name), sync_states(workspace.database).get(name)
    if table is None:
        return [Check(left_over(name), is_warning=True)]
    own = connection(name, table)  # alone, as another's settings may be wrong
    checks = await diagnose(own)
    if own.settings.sync:
        return [*checks, *_of_last_sync(own.settings, state or SyncState())]
    return [*checks, Check(left_over(name), is_warning=True)] if state else checks


def _of_last_sync(settings: ConnectorSettings, state: SyncState) -> Iterator[Check]:
    if state.error:
        yield Check(f"Its last sync is incomplete: {state.error.rstrip('.')}.", "Run `citewell sync` again.", True)
    elif not state.synced:
        yield Check("It has not been synced.", "Run `citewell sync`.", is_warning=True)
    if state.refreshed and (age := time.time() - state.refreshed) > 2 * settings.readers_minutes * 60 + _HOUR:
        detail = f"Its readers were last read {counted(int(age // _HOUR), 'hour')} ago, so access revoked since holds."
        yield Check(detail, "Keep `citewell sync --every 10m` running.", is_warning=True)
