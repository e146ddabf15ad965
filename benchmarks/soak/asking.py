"""The two ways in: the chat's own layer, as its pages call it, and MCP search through the gateway."""

import asyncio
import time
from collections import Counter
from contextlib import closing
from threading import Event

from benchmarks.soak.users import PATIENCE_SECONDS, Crowd, Outcome, Shown
from citewell.app.desks import Desks
from citewell.app.login import gateway_with
from citewell.core.access import principal_named
from citewell.core.conversation import Narrowing
from citewell.mcp_clients.gateway_sources import search_through

_POLL_SECONDS = 1
_QUESTIONS_A_CONVERSATION = 4


def in_chat(crowd: Crowd) -> list[Outcome]:
    """Every other question goes through the gateway, as in a team's chat, and the rest to servers in this process."""
    asked: Counter[str] = Counter()
    conversations: dict[str, str] = {}

    def ask(user: str, question: str) -> Shown:
        asked[user] += 1
        is_remote = (asked[user] + list(crowd.tokens).index(user)) % 2
        gateway = gateway_with(crowd.gateway_url, crowd.tokens[user]) if is_remote else None
        chat, end = desks.own.chat(principal_named(user), gateway), time.monotonic() + PATIENCE_SECONDS
        exchange = chat.ask(conversations.pop(user, None), question, Narrowing())
        while (exchange := chat.exchange(exchange.id)).state == "working":
            if time.monotonic() > end:
                chat.stop(exchange.id)
                raise TimeoutError(f"no answer in {PATIENCE_SECONDS} s")
            time.sleep(_POLL_SECONDS)
        if asked[user] % _QUESTIONS_A_CONVERSATION:
            conversations[user] = exchange.conversation
        if not (answer := exchange.answer):
            return Shown([], problems=[exchange.error or f"it is {exchange.state}"])
        if late := [source for source in answer.sources if source.outcome == "timeout"]:
            raise TimeoutError(f"{late[0].name}: {late[0].detail}")
        failed = [f"{source.name}: {source.detail}" for source in answer.sources if source.is_failure]
        return Shown([each.uri for each in answer.evidence], [each.uri for each in answer.nearest], failed)

    with closing(Desks(crowd.company.home, None, None)) as desks:
        return crowd.run(ask, "chat", Event())


def by_mcp(crowd: Crowd, stop: Event) -> list[Outcome]:
    def ask(user: str, question: str) -> Shown:
        gateway = gateway_with(crowd.gateway_url, crowd.tokens[user])
        result = asyncio.run(search_through(gateway, {"query": question, "limit": 8}, PATIENCE_SECONDS))
        skipped = [note for note in result.notes if "skipped" in note]
        return Shown([hit.uri for hit in result.hits], problems=[*result.problems, *skipped])

    return crowd.run(ask, "search", stop)
