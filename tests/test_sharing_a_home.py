"""The chat, an MCP server and `ingest`, as three processes on one home."""

import asyncio
import subprocess
from contextlib import closing

import pytest
from mcp import Client

from citewell.app.desks import Desks
from citewell.core.access import principal_named
from citewell.core.conversation import Narrowing
from tests.support.chats import QUOTE, REFUNDS
from tests.support.endpoint import use_remote_embeddings
from tests.support.values import CITEWELL, eventually, running, said


@pytest.mark.sqlite_only
def test_each_serves_while_another_ingests_and_then_finds_what_was_added(home, endpoint, write):
    use_remote_embeddings(home, endpoint)
    folder = write({"refunds.md": f"{QUOTE} See OPS-12.", "OPS-12.md": "# OPS-12\n\nThe bank is slow."})
    serve = [*CITEWELL, "serve", "domain-search", "--http", "--port", "0", "--as", "ann"]
    with closing(Desks(home, None, None)) as desks, running(serve, until="Serving") as (_, line):
        chat = desks.own.chat(principal_named("ann"))

        async def search():
            async with Client(line.split()[-1]) as client:
                return await client.call_tool("search_domain", {"query": REFUNDS})

        def ask_both():
            key = chat.ask(None, REFUNDS, Narrowing()).id
            found = asyncio.run(search())
            exchange = eventually(lambda: (now := chat.exchange(key)).state != "working" and now)
            assert not (found.is_error or exchange.error or any(each.is_failure for each in exchange.answer.sources))
            return found.structured_content, exchange.answer

        assert ask_both()[0]["hits"] == []
        with subprocess.Popen([*CITEWELL, "ingest", folder], stderr=subprocess.PIPE, text=True) as ingest:
            while ingest.poll() is None:
                ask_both()
            assert (ingest.returncode, ingest.stderr.read()) == (0, "")
        found, answer = ask_both()
    assert ({hit["title"] for hit in found["hits"]}, found["notes"]) == ({"refunds.md", "OPS-12"}, [])
    assert (answer.status, QUOTE in said(answer)) == ("answered", True)
