"""One user's conversations. A question runs on the workspace's loop, so it outlives the page that asked it."""

import asyncio
import logging
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from citewell.agents.dates import with_dates
from citewell.app.asking import Asking, ask
from citewell.app.citations import from_gateway, is_open_to
from citewell.app.drawings import drawing_of_change
from citewell.app.workspace import Workspace
from citewell.core.access import Principal
from citewell.core.conversation import Conversation, Event, Exchange, Narrowing, Resumable
from citewell.core.errors import CitewellError, NoConversationError, UsageError, explained, one_line
from citewell.core.sources import Choice
from citewell.core.traces import Trace
from citewell.core.words import checked_question, tidied
from citewell.stores.checkpoints import DbCheckpoints
from citewell.stores.conversations import DbConversations
from citewell.telemetry.metrics import count_question

if TYPE_CHECKING:
    from citewell.mcp_clients.gateway import Gateway

LONGEST_TITLE = 120
_REMEMBERED_EXCHANGES = 10
_WITHHELD = "This answer cited something that has been removed, or that you may no longer see. Ask again."


@dataclass
class Run:
    """A question that this process is working on."""

    events: list[Event]
    future: Future[None] = field(default_factory=Future)
    unsaved_because: str = ""


class Chat:
    def __init__(
        self, workspace: Workspace, principal: Principal, runs: dict[str, Run], gateway: "Gateway | None" = None
    ) -> None:
        """`runs` is shared by all who use the workspace."""
        self._workspace = workspace
        self._principal = principal
        self._runs = runs
        self._gateway = gateway
        self._store = DbConversations(workspace.database, principal)

    def conversations(self) -> list[Conversation]:
        return self._store.listed()

    def exchanges(self, conversation: str) -> list[Exchange]:
        runs = dict(self._runs)  # first, or one that ends meanwhile would look interrupted
        return [self._as_shown(exchange, runs) for exchange in self._store.exchanges(conversation)]

    def exchange(self, key: str) -> Exchange:
        runs = dict(self._runs)
        return self._as_shown(self._store.exchange(key), runs)

    def rated(self) -> list[Exchange]:
        return [self._as_shown(exchange, {}) for exchange in self._store.rated()]

    def history_before(self, exchange: Exchange) -> list[dict[str, str]]:
        return list(_turns(self.exchanges(exchange.conversation), exchange.id))[-2 * _REMEMBERED_EXCHANGES :]

    def trace(self, key: str) -> Trace | None:
        self._workspace.recorder.flush()
        return self._workspace.traces.find(self._principal, key)

    def ask(self, conversation: str | None, question: str, narrowing: Narrowing) -> Exchange:
        """With no conversation, it opens one."""
        question = checked_question(question)
        if conversation and any(earlier.state == "working" for earlier in self.exchanges(conversation)):
            raise UsageError("The last question is still being worked on. Wait for it, or stop it.")
        exchange = Exchange(
            id=uuid.uuid4().hex,
            conversation=conversation or uuid.uuid4().hex,
            question=question,
            asked=self._workspace.now(),
            narrowing=narrowing,
        )
        self._store.add(exchange, None if conversation else one_line(question, LONGEST_TITLE))
        self._start(exchange)
        return exchange

    def reply(self, key: str, option: str | None) -> None:
        """To a source's question. With None, the source goes on as it would without asking."""
        exchange = self.exchange(key)
        if exchange.state != "waiting" or not (choice := exchange.choice):
            return  # answered in another window
        if option is not None and option not in choice.options:
            raise UsageError("That is not one of the options. Pick again.")
        told = Event(kind="source", text=f"{choice.source} asked: {choice.message}", details=(option or "No choice",))
        replies = {**exchange.replies, choice.key: option or ""}
        self._start(self._update(key, state="working", choice=None, replies=replies, events=(*exchange.events, told)))

    def resume(self, key: str) -> None:
        if self.exchange(key).state == "stopped":
            self._start(self._update(key, state="working"))

    def stop(self, key: str) -> None:
        events = self.exchange(key).events
        if run := self._runs.pop(key, None):
            run.future.cancel()
        stopped = {"state": "stopped", "events": _lasting(events)}
        self._store.change(key, lambda found: found.model_copy(update=stopped) if found.state == "working" else found)

    def rate(self, key: str, rating: Literal["up", "down"] | None) -> None:
        self._update(key, rating=rating)

    def rename(self, conversation: str, title: str) -> None:
        if not (title := tidied(title)):
            raise UsageError("The name is empty. Give the conversation a name.")
        self._store.rename(conversation, one_line(title, LONGEST_TITLE))

    def delete(self, conversation: str) -> None:
        for exchange in self._store.exchanges(conversation):
            if run := self._runs.pop(exchange.id, None):
                run.future.cancel()
        self._store.delete(conversation)

    def _start(self, exchange: Exchange) -> None:
        run = Run(list(exchange.events))
        if self._runs.setdefault(exchange.id, run) is run:
            run.future = self._workspace.loop.start(self._work(exchange, run))

    async def _work(self, exchange: Exchange, run: Run) -> None:
        try:
            outcome = await self._outcome(exchange, run)
        except Exception as error:
            logging.getLogger(__name__).debug("A question failed.", exc_info=True)
            outcome = {"state": "failed", "error": explained(error)}
        if outcome["state"] != "waiting":
            count_question(outcome["answer"].status if "answer" in outcome else "failed")
        try:
            await asyncio.to_thread(self._update, exchange.id, **outcome, events=_lasting(run.events))
        except NoConversationError:
            pass
        except CitewellError as error:
            run.unsaved_because = str(error)
            return
        if self._runs.get(exchange.id) is run:
            del self._runs[exchange.id]

    async def _outcome(self, exchange: Exchange, run: Run) -> dict[str, Any]:
        workspace, principal = self._workspace, self._principal
        history = await asyncio.to_thread(self.history_before, exchange)
        now = exchange.asked.astimezone(workspace.now().tzinfo)  # JSON keeps the offset, but not the zone
        asking = Asking(principal, exchange.question, history, now, exchange.narrowing, exchange.id, self._gateway)
        resumable = Resumable(DbCheckpoints(workspace.database, exchange.id), exchange.replies)
        result = await ask(workspace, asking, run.events.append, resumable)
        if isinstance(result, Choice):
            return {"state": "waiting", "choice": result}
        answer, story = result
        shares_home = not (self._gateway and principal.is_owner)  # after `citewell login`, the servers have another
        if self._gateway:
            answer = await asyncio.to_thread(from_gateway, workspace, answer, shares_home)
        if shares_home:
            drawing = await asyncio.to_thread(drawing_of_change, workspace, principal, answer, story.investigated)
            story = story.model_copy(update={"drawing": drawing})
        return {"state": "done", "answer": answer, "story": story}

    def _update(self, key: str, **fields: Any) -> Exchange:
        return self._store.change(key, lambda exchange: exchange.model_copy(update=fields))

    def _as_shown(self, exchange: Exchange, runs: dict[str, Run]) -> Exchange:
        if run := runs.get(exchange.id) or self._runs.get(exchange.id):
            if run.unsaved_because:
                return exchange.model_copy(update={"state": "failed", "error": run.unsaved_because})
            if exchange.state != "done":
                return exchange.model_copy(update={"state": "working", "events": tuple(run.events)})
        if exchange.state == "working":  # by a process that has ended
            return exchange.model_copy(update={"state": "stopped"})
        cited = (*exchange.answer.evidence, *exchange.answer.nearest) if exchange.answer else ()
        if self._principal.is_owner or all(is_open_to(self._workspace, self._principal, each) for each in cited):
            return exchange
        asked = exchange.model_dump(include={"id", "conversation", "question", "asked", "narrowing"})
        return Exchange(**asked, state="failed", error=_WITHHELD)


def _turns(exchanges: Sequence[Exchange], until: str) -> Iterator[dict[str, str]]:
    for exchange in exchanges:
        if exchange.id == until:
            return
        if exchange.answer:
            yield {"role": "user", "content": with_dates(exchange.question, exchange.asked.date())}
            yield {"role": "assistant", "content": "\n".join(claim.text for claim in exchange.answer.claims)}


def _lasting(events: Sequence[Event]) -> tuple[Event, ...]:
    return tuple(event for event in events if event.kind != "working")
