"""The `tracker-write` server, which changes Jira once the user has confirmed each change.

A call is made again with the user's answer, so what leads up to the question runs more than once and only reads.
The SDK takes an answer only for the very question that was shown, and a change that was sent alters its question.
So an answer that is replayed leads to a new question, never to a second write.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import date
from typing import Annotated

from mcp.server.elicitation import AcceptedElicitation, ElicitationResult
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field, StrictBool

from citewell.connectors.atlassian.jira import Jira, changes
from citewell.connectors.live import Live
from citewell.core.counts import counted
from citewell.core.document import sha256
from citewell.core.evidence import Value
from citewell.servers.base import explained_to_caller, new_live_server
from citewell.servers.jira_tools import IssueKey

ConnectorName = Annotated[str, Field(description="The connector's name, if more than one allows writes.")]

_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=False, open_world_hint=True)
_REPLACES = _ADDS.model_copy(update={"destructive_hint": True, "idempotent_hint": True})
_COUNTED_SECONDS = 86_400
_CAUTION = "The user is asked to confirm. If the outcome is not known, tell the user, and do not call it again."


class Outcome(Value):
    changed: bool
    detail: str
    uri: str


class Confirmation(BaseModel):
    confirm: StrictBool = Field(description="Make this change in Jira.")


@dataclass(frozen=True)
class _Proposal:
    change: changes.Change
    connector: str
    times_sent: str | None  # before this call


class _Writer:
    def __init__(self, live: Live) -> None:
        self._live = live

    async def propose(
        self, context: Context, connector: str, prepare: Callable[[Jira], Awaitable[changes.Change]]
    ) -> _Proposal:
        forms = context.client_capabilities and context.client_capabilities.elicitation
        if not (forms and (forms.form or not forms.url)):
            raise ToolError("Nothing was changed. Each change must be confirmed, so use a client with elicitation.")
        with explained_to_caller():
            async with self._live.opened(Jira, connector) as jira:
                change = await prepare(jira)
        return _Proposal(change, connector, await asyncio.to_thread(self._live.vault.get, self._key(change)))

    async def carry_out(self, proposal: _Proposal, answer: ElicitationResult[Confirmation]) -> Outcome:
        change = proposal.change
        if not change.target:
            return Outcome(changed=False, detail=change.done, uri=change.uri)
        if not (isinstance(answer, AcceptedElicitation) and answer.data.confirm):
            return Outcome(changed=False, detail="The user did not confirm, so nothing was changed.", uri=change.uri)
        with explained_to_caller():
            async with self._live.opened(Jira, proposal.connector) as jira:
                counts = (proposal.times_sent, str(int(proposal.times_sent or 0) + 1))
                if not await asyncio.to_thread(self._live.vault.swap, self._key(change), *counts, _COUNTED_SECONDS):
                    raise ToolError(f"Another call has just sent this change. Check {change.to_check} at {change.uri}")
                await changes.send(jira, change)
        return Outcome(changed=True, detail=change.done, uri=change.uri)

    def _key(self, change: changes.Change) -> str:
        """Of a count that all replicas share, as a change with an unknown outcome may not show in Jira yet."""
        return f"sent/{sha256(repr((self._live.principal.subject, change.uri, change.question)))}"


def _question(proposal: _Proposal) -> Elicit[Confirmation] | Confirmation:
    change, times = proposal.change, int(proposal.times_sent or 0)
    if not change.target:
        return Confirmation(confirm=False)
    warning = f"This was sent {counted(times, 'time')} before, so check {change.to_check} first. " * bool(times)
    return Elicit(warning + change.question, Confirmation)


def tracker_write_server(live: Live) -> MCPServer:
    server = new_live_server("tracker-write", "Changes Jira issues as the user, who confirms each change.", live)
    writer = _Writer(live)

    async def move(context: Context, key: str, sprint: str, connector: str) -> _Proposal:
        return await writer.propose(context, connector, lambda jira: changes.sprint_move(jira, key, sprint))

    async def entry(
        context: Context, key: str, minutes: int, day: date | None, comment: str, connector: str
    ) -> _Proposal:
        return await writer.propose(
            context, connector, lambda jira: changes.work_entry(jira, key, minutes, day, comment)
        )

    def confirm_move(proposal: Annotated[_Proposal, Resolve(move)]) -> Elicit[Confirmation] | Confirmation:
        return _question(proposal)

    def confirm_entry(proposal: Annotated[_Proposal, Resolve(entry)]) -> Elicit[Confirmation] | Confirmation:
        return _question(proposal)

    @server.tool(annotations=_REPLACES, description=f"Move a Jira issue to an active or future sprint. {_CAUTION}")
    async def move_to_sprint(
        key: IssueKey,
        sprint: Annotated[str, Field(min_length=1, max_length=255, description="The sprint's name, or its id.")],
        proposal: Annotated[_Proposal, Resolve(move)],
        answer: Annotated[ElicitationResult[Confirmation], Resolve(confirm_move)],
        connector: ConnectorName = "",
    ) -> Outcome:
        return await writer.carry_out(proposal, answer)

    @server.tool(annotations=_ADDS, description=f"Log time that the user has worked on a Jira issue. {_CAUTION}")
    async def log_work(
        key: IssueKey,
        minutes: Annotated[int, Field(ge=1, le=24 * 60, description="The time worked.")],
        proposal: Annotated[_Proposal, Resolve(entry)],
        answer: Annotated[ElicitationResult[Confirmation], Resolve(confirm_entry)],
        day: Annotated[date | None, Field(description="When it was done. Default: today, in the user's zone.")] = None,
        comment: Annotated[str, Field(max_length=2000, description="What was done, as plain text.")] = "",
        connector: ConnectorName = "",
    ) -> Outcome:
        return await writer.carry_out(proposal, answer)

    return server
