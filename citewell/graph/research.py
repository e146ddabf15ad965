"""Wires the loop and runs one question through it."""

import asyncio
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from langgraph.graph import START, StateGraph
from langsmith import tracing_context

from citewell.agents.roles import Agents
from citewell.core.answer import Answer, Turn
from citewell.core.evidence import SourceOutcome
from citewell.core.sources import Source
from citewell.graph import nodes
from citewell.graph.calls import guarded
from citewell.graph.conclusion import conclude
from citewell.graph.display import for_display
from citewell.graph.state import Context, Dispatch, State
from citewell.settings import AnswerSettings


async def research(
    question: str,
    history: Sequence[Turn],
    agents: Agents,
    sources: Sequence[Source],
    limits: AnswerSettings,
    on_progress: Callable[[str], None] = lambda _: None,
) -> Answer:
    context = Context(agents, {source.name: source for source in sources}, limits)
    listings = await asyncio.gather(*(guarded(source, source.tools()) for source in sources))
    tools = [tool for listing in listings if not isinstance(listing, SourceOutcome) for tool in listing]
    state = State(
        question=question,
        history=history,
        tools=tools,
        round=0,
        parts=(),
        gaps=(),
        evidence_read=0,
        stopped_by="",
    )
    # A LangSmith key lying in the environment is no consent to send evidence there.
    with tracing_context(enabled=False):
        async for event in _graph().astream(state, context=context, stream_mode=["custom", "values"], version="v2"):
            if event["type"] == "custom":
                on_progress(event["data"])
            else:
                state = event["data"]
    answer = conclude(state, context, [listing for listing in listings if isinstance(listing, SourceOutcome)])
    return for_display(answer, state["real_texts"])


@cache
def _graph() -> Any:
    graph = StateGraph(State, context_schema=Context)
    graph.add_node("planner", nodes.planner)
    graph.add_node("call_source", nodes.call_source, input_schema=Dispatch)
    graph.add_node("writer", nodes.writer)
    graph.add_node("reviewer", nodes.reviewer)
    graph.add_node("compare", nodes.compare)
    graph.add_edge(START, "planner")
    graph.add_conditional_edges("planner", nodes.fan_out, ["call_source", "writer"])
    graph.add_edge("call_source", "writer")
    graph.add_edge("writer", "reviewer")
    graph.add_conditional_edges("reviewer", nodes.after_review)
    return graph.compile()
