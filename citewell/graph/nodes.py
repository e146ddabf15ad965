"""The nodes and routes of the loop: plan, call sources in parallel, write, review, compare."""

from collections import Counter
from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any, Literal

from langgraph.runtime import Runtime
from langgraph.types import Send, interrupt

from citewell.agents.addresses import address_drafts
from citewell.agents.inert import without_addresses
from citewell.agents.roles import Brief, Call, Gap
from citewell.agents.screening import screened, without_instructions
from citewell.core.errors import ModelError, one_line
from citewell.core.evidence import SourceOutcome
from citewell.core.sources import Choice, Fetched, Step, ToolSpec
from citewell.graph import events
from citewell.graph.calls import guarded
from citewell.graph.copies import without_copies
from citewell.graph.state import Context, Dispatch, State
from citewell.telemetry.spans import note, span


def stage(name: str, node: Callable[[State, Runtime[Context]], Awaitable[State]]) -> Any:
    async def run(state: State, runtime: Runtime[Context]) -> State:
        with span(name):
            return {**await node(state, runtime), "spent": deepcopy(runtime.context.ledger)}

    return run


async def planner(state: State, runtime: Runtime[Context]) -> State:
    context = runtime.context
    runtime.stream_writer(events.working("Planning"))
    plan = await context.agents.planner.plan(_brief(state), context.ledger)
    done = {call.step.signature for call in state["calls"]}
    new = {step.signature: step for step in plan.steps if step.signature not in done}
    steps = list(new.values())[: context.limits.max_tool_calls - len(done)]
    update: State = {"parts": plan.parts, "steps": steps, "round": state["round"] + bool(steps)}
    if len(steps) < len(new):
        update["stopped_by"] = "max_tool_calls"
    note(round=update["round"], calls=len(steps))
    if steps:
        runtime.stream_writer(events.planned(update["round"], steps))
    return update


def fan_out(state: State) -> list[Send] | Literal["writer"]:
    # An empty list of Sends would end the run in silence.
    return [Send("call_source", Dispatch(step=step, round=state["round"])) for step in state["steps"]] or "writer"


async def call_source(state: Dispatch, runtime: Runtime[Context]) -> State:
    step = state["step"]
    runtime.stream_writer(events.working(f"Searching {step.source} for {one_line(step.subject, 70)}"))
    if isinstance(result := await _fetch(step, runtime.context), Choice):
        interrupt(result)  # the run ends here; once there is a reply, this branch alone starts again
        return {}
    real_texts = {evidence.id: evidence.text for evidence in result.evidence}
    seen = screened(result)
    found = {evidence.id: evidence for evidence in seen.evidence}
    call = Call(step, state["round"], seen.outcome, tuple(found), tuple(seen.notes), seen.report, result.series)
    runtime.stream_writer(events.returned(call))
    return {"calls": [call], "evidence": found, "real_texts": real_texts}


async def _fetch(step: Step, context: Context) -> Fetched | Choice:
    if not (source := context.sources.get(step.source)):  # since the question was paused
        return Fetched(SourceOutcome(name=step.source, outcome="failed", detail="it is no longer available"))
    with span(f"tools/call {source.name}/{step.tool}", "CLIENT"):
        result = await guarded(source, source.call(step.tool, step.arguments, context.replies))
        if isinstance(result, SourceOutcome):
            return Fetched(result)
        note(**{"asked_back": True} if isinstance(result, Choice) else {"passages": len(result.evidence)})
        return result


async def writer(state: State, runtime: Runtime[Context]) -> State:
    available = len({(call.step.question, key) for call in state["calls"] for key in call.evidence_ids})
    available += bool(state["removed"])  # the reviewer's reasons earn the writer one more try
    if available == state["evidence_read"] and not any(gap.is_lead for gap in state["gaps"]):
        return {"drafts": None}
    runtime.stream_writer(events.working("Writing"))
    brief = _brief(state)
    drafts = list(await runtime.context.agents.writer.write(brief, runtime.context.ledger))
    served = {item.part for item in drafts} | {finding.part for finding in brief.findings}
    drafts += [draft for part in brief.parts_to_write if part not in served for draft in address_drafts(brief, part)]
    note(drafts=len(drafts))
    return {"drafts": drafts, "evidence_read": available}


async def reviewer(state: State, runtime: Runtime[Context]) -> State:
    if state["drafts"] is None and state["gaps"]:
        return {}
    context = runtime.context
    runtime.stream_writer(events.working("Checking each claim"))
    review = await context.agents.reviewer.review(_brief(state), state["drafts"] or (), context.ledger)
    note(supported=len(review.findings), **Counter[str](claim.verdict for claim in review.removed))
    runtime.stream_writer(events.reviewed(max(1, state["round"]), review))
    gaps = [_fit_for_planning(gap) for gap in review.gaps]
    update: State = {"findings": list(review.findings), "removed": list(review.removed), "gaps": gaps}
    if context.seconds_spent >= context.limits.max_seconds:
        update["stopped_by"] = "max_seconds"
    elif context.ledger.input_tokens + context.ledger.output_tokens >= context.limits.max_model_tokens:
        update["stopped_by"] = "max_model_tokens"
    return update


def after_review(state: State, runtime: Runtime[Context]) -> Literal["planner", "compare"]:
    # A first round that finds nothing still earns a second, with other words and other sources.
    is_fruitless = not state["steps"] or (state["drafts"] is None and state["round"] > 1)
    is_spent = state["stopped_by"] or state["round"] >= runtime.context.limits.max_rounds
    return "planner" if state["gaps"] and not is_fruitless and not is_spent else "compare"


async def compare(state: State, runtime: Runtime[Context]) -> State:
    comparer = runtime.context.agents.comparer
    try:
        disputes = await comparer.compare(_brief(state)) if comparer else ()
    except ModelError as error:  # the claims hold all the same
        runtime.context.ledger.problems.append(f"Sources may disagree, but could not be compared: {error}")
        disputes = ()
    note(conflicts=len(disputes))
    sides = [side.finding for dispute in disputes for side in dispute.sides]
    return {"disputes": disputes, "findings": [finding for finding in sides if finding not in state["findings"]]}


def _fit_for_planning(gap: Gap) -> Gap:
    """The note may be in the words of a model that has read the evidence, so it brings no order and no address."""
    return replace(gap, missing=without_addresses(without_instructions(gap.missing), "").strip() or gap.part.text)


def _brief(state: State) -> Brief:
    evidence, calls = without_copies(state)
    return Brief(
        question=state["question"],
        history=state["history"],
        tools=_working_tools(state),
        parts=state["parts"],
        calls=calls,
        evidence=evidence,
        findings=state["findings"],
        removed=state["removed"],
        gaps=state["gaps"],
    )


def _working_tools(state: State) -> list[ToolSpec]:
    """One server may front two services, so a tool that failed takes the others along only if none has worked."""
    failed = {(call.step.source, call.step.tool) for call in state["calls"] if call.outcome.is_failure}
    working = {call.step.source for call in state["calls"] if not call.outcome.is_failure}
    down = {source for source, _ in failed} - working
    return [tool for tool in state["tools"] if tool.source not in down and (tool.source, tool.name) not in failed]
