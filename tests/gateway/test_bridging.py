"""Servers that speak only stdio, or only the earlier protocol."""

import asyncio
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import anyio
import pytest
from mcp.shared.subscriptions import ToolsListChanged

from tests.gateway.deployment import MODERN, connected
from tests.gateway.lab import LAB_SERVER, OLD_SERVER, Lab, text_of
from tests.gateway.outside_clients import ADAPTERS_PYTHON
from tests.support.values import eventually

pytestmark = pytest.mark.anyio
BRIDGED = pytest.mark.parametrize("server", ["child", "old-child", "old-http"])


@pytest.fixture(scope="module")
def lab(provider, tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("bridging"), provider, {"max_result_mb": 0.5}) as lab:
        old = [str(part) for part in (ADAPTERS_PYTHON, "-I", OLD_SERVER, lab.home)]
        lab.environment["LAB_KEY"] = "of-the-lab"
        lab.register("child", command=[*LAB_SERVER, "."], shared=True, env=["LAB_KEY"], tenants=["acme"])
        lab.register("old-child", command=old, shared=True)
        lab.register("absent", command=["no-such-program"], shared=True, tenants=["zenith"])
        lab.register("keyless", command=old, shared=True, env=["UNSET_KEY"], tenants=["zenith"])
        lab.register("old-http", url=lab.run(*old, 0).url)
        lab.door = lab.gateway()
        eventually(lambda: {"child_echo", "old-child_echo"} <= lab.tools("ana"))
        yield lab


def pid_of(lab, server):
    result = lab.call("ana", f"{server}_echo")
    return None if result.get("isError") else json.loads(text_of(result))["pid"]


def is_running(pid):
    with suppress(ProcessLookupError):
        os.kill(pid, 0)
        return True
    return False


@BRIDGED
@pytest.mark.parametrize("mode", [MODERN, "legacy"])
async def test_clients_of_either_era_get_lists_results_and_their_own_progress(lab, server, mode):
    async def steps(user):
        async def on_progress(*step):
            told.append(step)

        told = []
        async with connected(lab.url, lab.tokens[user], mode=mode) as client:
            assert not (
                await client.call_tool(f"{server}_steps", {"mark": user}, progress_callback=on_progress)
            ).is_error
            assert f"{server}+note://today" in [each.uri for each in (await client.list_resources()).resources]
            assert "note" in (await client.read_resource(f"{server}+note://today")).contents[0].text
        return told

    expected = [[(step, 3, f"{user} {step}") for step in (1, 2, 3)] for user in ("ana", "bo")]
    assert await asyncio.gather(steps("ana"), steps("bo")) == expected


@BRIDGED
async def test_a_cancelled_call_is_cancelled_at_the_server(lab, server):
    async with connected(lab.url, lab.tokens["ana"]) as client:
        waiting = asyncio.create_task(client.call_tool(f"{server}_wait", {"mark": server}))
        await asyncio.to_thread(eventually, lambda: lab.seen(mark=server))
        waiting.cancel()
        await asyncio.to_thread(eventually, lambda: lab.seen(event="cancelled", mark=server))


@BRIDGED
def test_a_result_over_the_limit_is_refused_and_the_server_goes_on(lab, server):
    assert f"{server} sent a result over the limit" in text_of(lab.call("ana", f"{server}_large", size=600_000))
    assert text_of(lab.call("ana", f"{server}_large", size=3)) == "xxx"


def test_a_child_is_given_no_identity_and_only_the_variables_named(lab):
    echoed = lab.echo("ana", "child_echo")
    assert "LAB_KEY" in echoed["variables"] and "GATEWAY_SECRET" not in echoed["variables"]
    assert "ana@" not in str(echoed) and lab.tokens["ana"] not in str(echoed)
    assert "child_echo" not in lab.tools("zed")


def test_no_session_of_an_old_server_is_shared(lab):
    assert len({lab.echo(user, "old-http_echo")["session"] for user in lab.tokens}) == len(lab.tokens)


def test_a_child_that_cannot_start_is_down_with_the_cause(lab):
    servers = lab.servers("zed")
    assert {servers[name]["health"] for name in ("absent", "keyless")} == {"down"}
    assert "no-such-program" in servers["absent"]["problem"] and "UNSET_KEY is not set" in servers["keyless"]["problem"]


async def test_a_change_in_a_childs_tools_is_told(lab):
    assert "child_grown" not in lab.tools("ana")
    with anyio.fail_after(120):
        async with connected(lab.url, lab.tokens["ana"]) as client, client.listen(tools_list_changed=True) as changes:
            await client.call_tool("child_grow")
            assert await anext(changes) == ToolsListChanged()
    assert "child_grown" in lab.tools("ana")


@pytest.mark.parametrize("server", ["child", "old-child"])
def test_a_killed_child_fails_its_calls_and_is_started_again(lab, server):
    pid = pid_of(lab, server)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(lab.call, "ana", f"{server}_wait", mark=f"killed {server}")
        eventually(lambda: lab.seen(mark=f"killed {server}"))
        os.kill(pid, signal.SIGKILL)
        assert text_of(waiting.result()) == f"The server {server} closed the connection."
    eventually(lambda: pid_of(lab, server) not in (None, pid))


def test_a_child_that_hangs_is_replaced(lab):
    pid = pid_of(lab, "child")
    lab.register("child", timeout_seconds=1, version="hasty")
    eventually(lambda: lab.servers("ana")["child"]["version"] == "hasty")
    assert text_of(lab.call("ana", "child_freeze")) == "The server child did not reply in 1 s."
    eventually(lambda: not is_running(pid))
    eventually(lambda: pid_of(lab, "child"))


async def test_children_end_with_their_entry_and_with_the_gateway_even_if_they_hang(lab):
    removed = pid_of(lab, "old-child")
    del lab.registry["old-child"]
    lab.save()
    eventually(lambda: not is_running(removed))
    hung = eventually(lambda: pid_of(lab, "child"))
    async with connected(lab.url, lab.tokens["ana"]) as client, client.listen(tools_list_changed=True) as changes:
        os.kill(hung, signal.SIGSTOP)
        await asyncio.to_thread(lab.door.stop, signal.SIGTERM)
        async for _ in changes:  # which would raise if the stream had been cut, not ended
            pass
    assert not is_running(hung)
