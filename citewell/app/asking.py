"""The one `ask` that the chat, the CLI, batches and the Python API share."""

import asyncio
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError

from citewell.agents.dates import with_dates
from citewell.agents.inert import inert
from citewell.app.citations import stale_citations
from citewell.app.sync_standing import sync_doubts
from citewell.app.workspace import Workspace
from citewell.core.access import Principal
from citewell.core.answer import Answer, Status, Turn
from citewell.core.conversation import Event, Narrowing, Resumable
from citewell.core.errors import AccessDeniedError, UsageError
from citewell.core.filters import Filters
from citewell.core.sources import Asked, Choice, Source
from citewell.core.story import Story
from citewell.core.words import checked_question, well_formed
from citewell.telemetry.spans import note, span

if TYPE_CHECKING:
    from citewell.mcp_clients.gateway import Gateway

_NO_SERVERS = "The gateway offers you nothing to search. `citewell servers` lists what it has."
NO_DOCUMENTS = "There are no documents to search. Add some with `citewell ingest PATH`, or try `citewell demo`."


@dataclass(frozen=True)
class Asking:
    principal: Principal
    question: str
    history: Sequence[Mapping[str, Any]]
    now: datetime
    narrowing: Narrowing = field(default_factory=Narrowing)
    trace_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    gateway: "Gateway | None" = None  # if so, its servers are the only sources


async def ask(
    workspace: Workspace, asking: Asking, on_event: Callable[[Event], None], resumable: Resumable | None = None
) -> tuple[Answer, Story] | Choice:
    """Only a `resumable` question can end in a choice."""
    question, turns = checked_question(asking.question), _turns(asking.history)
    save_trace = partial(workspace.traces.save, asking.principal, is_of_exchange=resumable is not None)
    with workspace.recorder.question(asking.trace_id, save_trace):
        result = await _research(workspace, asking, question, turns, on_event, resumable)
        if isinstance(result, Choice):
            note(status="waiting")
            return result
        answer, story = result
        stale = stale_citations(workspace, answer)
        status = "partial" if stale and not answer.conflicts else answer.status
        note(status=status, claims=len(answer.claims), removed=len(answer.removed), rounds=answer.rounds)
    final = {"question": question, "status": status, "gaps": (*answer.gaps, *stale), "trace_id": asking.trace_id}
    return answer.model_copy(update=final), story


async def _research(
    workspace: Workspace,
    asking: Asking,
    question: str,
    turns: Sequence[Turn],
    on_event: Callable[[Event], None],
    resumable: Resumable | None,
) -> tuple[Answer, Story] | Choice:
    principal, narrowing = asking.principal, asking.narrowing
    if asking.gateway:
        sources = await _through(asking.gateway, asking, workspace.settings.answer.source_timeout_seconds)
        if not sources:
            raise AccessDeniedError(_NO_SERVERS)
    else:
        sources = workspace.configured_sources(principal, may_ask_back=resumable is not None)
    if not (sources or workspace.catalog.has_documents(principal) or workspace.has_other_sources(principal)):
        doubts = tuple(map(inert, sync_doubts(workspace, principal)))
        status: Status = "partial" if doubts else "not_found"
        return Answer(question=question, status=status, gaps=doubts or (NO_DOCUMENTS,), trace_id=""), Story()
    agents = workspace.agents  # first, so that a missing key is reported before models load
    on_event(Event(kind="working", text="Loading models"))
    with span("load models"):
        warm_up = partial(workspace.warm_up, principal, _import_the_loop)
        await asyncio.to_thread(workspace.reranker.load if asking.gateway else warm_up)
        from citewell.graph.research import research
    if not asking.gateway:
        filters = Filters(collections=narrowing.collections, tags=narrowing.tags)
        sources = [*workspace.built_in_sources(principal, asking.now, filters), *sources]
    if gone := set(narrowing.sources) - {source.name for source in sources}:
        raise UsageError(f"There is no source '{min(gone)}' to search. Change the filters and ask again.")
    sources = [source for source in sources if not narrowing.sources or source.name in narrowing.sources]
    in_full = workspace.aid.glossed(principal, with_dates(question, asking.now.date()))
    return await research(in_full, turns, agents, sources, workspace.settings.answer, on_event, resumable)


def _import_the_loop() -> None:
    """LangGraph and the MCP SDK, which take a second each."""
    for name in ("graph.research", "mcp_clients.sources", "servers.domain_search"):
        import_module(f"citewell.{name}")


async def _through(gateway: "Gateway", asking: Asking, timeout_seconds: float) -> list[Source]:
    from citewell.mcp_clients.gateway_sources import gateway_sources

    zone, narrowing = getattr(asking.now.tzinfo, "key", None), asking.narrowing
    asked = Asked(now=asking.now, time_zone=zone, collections=narrowing.collections, tags=narrowing.tags)
    with span("tools/list gateway", "CLIENT"):
        return await gateway_sources(gateway, asked, timeout_seconds)


def _turns(history: Sequence[Mapping[str, Any]]) -> list[Turn]:
    try:
        turns = TypeAdapter(list[Turn]).validate_python(history)
    except ValidationError as error:
        raise UsageError("history must be a list of {role, content}, where role is user or assistant.") from error
    return [Turn(role=turn.role, content=well_formed(turn.content)) for turn in turns]
