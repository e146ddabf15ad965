"""Wires the loop and runs one question through it."""

import asyncio
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cache
from typing import Any

from langgraph.graph import START, StateGraph
from langsmith import tracing_context

from citewell.agents.roles import Agents
from citewell.core.answer import Answer, Turn
from citewell.core.conversation import Event, Resumable
from citewell.core.evidence import SourceOutcome
from citewell.core.models import Ledger
from citewell.core.sources import Choice, Source, ToolSpec
from citewell.core.story import Story
from citewell.graph import events, nodes
from citewell.graph.calls import guarded
from citewell.graph.checkpoints import THREAD, Checkpointer
from citewell.graph.conclusion import conclude
from citewell.graph.display import for_display
from citewell.graph.state import Context, Dispatch, State
from citewell.graph.story import story_of
from citewell.settings import AnswerSettings
from citewell.telemetry.spans import span


async def research(
    question: str,
    history: Sequence[Turn],
    agents: Agents,
    sources: Sequence[Source],
    limits: AnswerSettings,
    on_event: Callable[[Event], None] = lambda _: None,
    resumable: Resumable | None = None,
) -> tuple[Answer, Story] | Choice:
    graph, given = _graph(), None
    state = State()
    if resumable:
        graph = graph.copy({"checkpointer": Checkpointer(resumable.checkpoints)})
        state = (await graph.aget_state(THREAD)).values
    if not state:
        state = given = await _first_state(question, history, sources)
        for outcome in state["unlisted"]:
            on_event(events.failed(outcome))
    by_name = {source.name: source for source in sources}
    context = Context(agents, by_name, limits, resumable.replies if resumable else None, deepcopy(state["spent"]))
    choices: list[Choice] = []
    # A LangSmith key lying in the environment is no consent to send evidence there.
    with tracing_context(enabled=False):
        async for event in graph.astream(
            given, THREAD, context=context, stream_mode=["custom", "values"], version="v2"
        ):
            if event["type"] == "custom":
                on_event(event["data"])
            else:
                state = event["data"]
                choices += [interrupt.value for interrupt in event["interrupts"]]
    if choices:
        return choices[0]
    answer = conclude(state, context)
    return for_display(answer, state["real_texts"]), story_of(state, answer)


async def _first_state(question: str, history: Sequence[Turn], sources: Sequence[Source]) -> State:
    listings = await asyncio.gather(*map(_tools_of, sources))
    return State(
        question=question,
        history=history,
        tools=[tool for listing in listings if not isinstance(listing, SourceOutcome) for tool in listing],
        unlisted=[listing for listing in listings if isinstance(listing, SourceOutcome)],
        round=0,
        parts=(),
        gaps=(),
        evidence_read=0,
        stopped_by="",
        spent=Ledger(),
    )


async def _tools_of(source: Source) -> Sequence[ToolSpec] | SourceOutcome:
    with span(f"tools/list {source.name}", "CLIENT"):
        return await guarded(source, source.tools())


@cache
def _graph() -> Any:
    graph = StateGraph(State, context_schema=Context)
    graph.add_node("planner", nodes.stage("plan", nodes.planner))
    graph.add_node("call_source", nodes.call_source, input_schema=Dispatch)
    graph.add_node("writer", nodes.stage("write", nodes.writer))
    graph.add_node("reviewer", nodes.stage("review", nodes.reviewer))
    graph.add_node("compare", nodes.stage("compare sources", nodes.compare))
    graph.add_edge(START, "planner")
    graph.add_conditional_edges("planner", nodes.fan_out, ["call_source", "writer"])
    graph.add_edge("call_source", "writer")
    graph.add_edge("writer", "reviewer")
    graph.add_conditional_edges("reviewer", nodes.after_review)
    return graph.compile()
