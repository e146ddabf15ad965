"""The merged lists: what is in them, how long they are kept, and who is told of changes."""

import re

import anyio
import pytest
from mcp import MCPError
from mcp.shared.subscriptions import ResourceUpdated, ToolsListChanged
from mcp.types import PromptReference, ResourceTemplateReference

from citewell.core.sources import ORIGIN, UNAVAILABLE
from tests.gateway.deployment import MODERN, connected
from tests.gateway.lab import Lab
from tests.gateway.lab_server import AWKWARD
from tests.support.values import eventually

pytestmark = pytest.mark.anyio
ERAS = pytest.mark.parametrize("mode", [MODERN, "legacy"])


@pytest.fixture(scope="module")
def lab(provider, tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("discovery"), provider) as lab:
        lab.origin = lab.lab_server().url
        for name, tenant in {"notes": "*", "ledger": "acme", "public": "*", "fleeting": "zenith"}.items():
            lab.register(name, url=f"{lab.origin}/{name}", tenants=[tenant])
        lab.gateway()
        yield lab


@ERAS
async def test_the_lists_hold_what_the_callers_tenant_has_under_each_servers_prefix(lab, mode):
    for user, servers in {"bo": {"notes", "ledger", "public"}, "zed": {"notes", "public", "fleeting"}}.items():
        async with connected(lab.url, lab.tokens[user], mode=mode) as client:
            tools = (await client.list_tools()).tools
            resources = (await client.list_resources()).resources
            templates = (await client.list_resource_templates()).resource_templates
            prompts = (await client.list_prompts()).prompts
        assert {tool.name.split("_")[0] for tool in tools} == servers
        assert {tool.name: tool.meta[ORIGIN] for tool in tools}["notes_echo"] == {"server": "notes", "tool": "echo"}
        assert {each.uri for each in resources} == {f"{name}+note://today" for name in servers}
        assert {each.uri_template for each in templates} == {f"{name}+note://{{day}}" for name in servers}
        assert {each.name.split("_")[0] for each in prompts} == servers


@ERAS
async def test_resources_prompts_links_and_completion_go_by_their_published_names(lab, mode):
    async with connected(lab.url, lab.tokens["bo"], mode=mode) as client:
        (read,) = (await client.read_resource("ledger+note://monday")).contents
        assert (read.uri, read.text) == ("ledger+note://monday", "note://monday for bo@acme.example")
        links = (await client.call_tool("ledger_link")).content
        assert [link.uri for link in links] == ["ledger+note://today", "https://example.com/"]
        prompt = next(each.name for each in (await client.list_prompts()).prompts if each.name.startswith("ledger"))
        words, link = (await client.get_prompt(prompt, {"day": "monday"})).messages
        assert (words.content.text, link.content.uri) == ("sum.up monday", "ledger+note://today")
        references = {
            "sum.up": PromptReference(name=prompt),
            "note://{day}": ResourceTemplateReference(uri="ledger+note://{day}"),
        }
        for own, reference in references.items():
            completed = await client.complete(reference, {"name": "day", "value": "mon"})
            assert completed.completion.values == [own, "monday"]
        with pytest.raises(MCPError, match="no such note") as missing:
            await client.read_resource("ledger+note://never")
        assert missing.value.data == {"uri": "ledger+note://never"}


def test_names_with_dots_and_long_names_are_published_as_every_client_takes_them_and_can_be_called(lab):
    """docker/mcp-gateway#228"""
    tools = lab.result("ana", "tools/list")["tools"]
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", tool["name"]) for tool in tools)
    public = {tool["_meta"][ORIGIN]["tool"]: tool["name"] for tool in tools if tool["name"].startswith("notes_")}
    assert [lab.echo("ana", public[own])["tool"] for own in AWKWARD] == list(AWKWARD)


def test_the_dotted_form_is_an_alias(lab):
    assert [lab.echo("ana", f"notes.{own}")["tool"] for own in ("echo", AWKWARD[0])] == ["echo", AWKWARD[0]]


def test_a_list_is_kept_for_as_long_and_for_whom_its_server_says(lab):
    for _ in range(2):
        for user in lab.tokens:
            assert {name for name in lab.tools(user) if name.startswith("notes_of_")} == {f"notes_of_{user}"}
    fleeting = len(lab.seen(event="listed", path="/fleeting"))
    lab.tools("zed")
    assert len(lab.seen(event="listed", path="/fleeting")) == fleeting + 1
    assert len(lab.seen(event="listed", path="/notes")) == len(lab.tokens)
    assert len(lab.seen(event="listed", path="/public")) == 2  # once for each tenant


def test_the_merged_list_is_private_and_no_more_lasting_than_its_parts(lab):
    lasting, fleeting = (lab.result(user, "tools/list") for user in ("bo", "zed"))
    read = lab.result("bo", "resources/read", uri="public+note://today")
    assert [each["ttlMs"] for each in (lasting, fleeting, read)] == [60_000, 0, 5000]
    assert {each["cacheScope"] for each in (lasting, fleeting, read)} == {"private"}


async def test_what_is_malformed_spoils_no_list_and_a_failed_list_does_not_pass_for_an_empty_one(lab):
    with lab.also("garbled", url=f"{lab.origin}/garbled"):
        for mode in (MODERN, "legacy"):
            async with connected(lab.url, lab.tokens["ana"], mode=mode) as client:
                names = {tool.name for tool in (await client.list_tools()).tools}
            assert {"notes_echo", "garbled_sound", "garbled_listing"} <= names and "garbled_shapeless" not in names
        resources = lab.result("ana", "resources/list")
    assert [(each["name"], each["outcome"]) for each in resources["_meta"][UNAVAILABLE]] == [("garbled", "failed")]
    assert (len(resources["resources"]), resources["ttlMs"]) == (3, 0)


def test_a_server_with_no_prefix_lists_nothing_that_would_be_routed_to_another(lab):
    lab.register("admin", url=f"{lab.origin}/admin", tools=["echo"])
    with lab.also("bare", url=f"{lab.origin}/bare", prefix=""):
        assert {name for name in lab.tools("ana") if name.startswith("admin")} == {"admin_echo"}
        assert [lab.echo("ana", name)["path"] for name in ("echo", "admin_echo")] == ["/bare", "/admin"]


async def test_a_listener_is_told_of_changes_in_its_own_tenant_and_no_other(lab):
    eventually(lambda: lab.servers("ana").keys() <= lab.registry.keys())  # earlier edits have been told
    wanted = {"tools_list_changed": True, "resource_subscriptions": ["notes+note://today", "ledger+note://today"]}
    with anyio.fail_after(120):
        async with (
            connected(lab.url, lab.tokens["bo"]) as bo,
            connected(lab.url, lab.tokens["zed"]) as zed,
            bo.listen(**wanted) as bos,
            zed.listen(**wanted) as zeds,
        ):
            assert "ledger_grown" not in lab.tools("bo")
            await bo.call_tool("ledger_grow")
            assert await anext(bos) == ToolsListChanged()
            assert "ledger_grown" in lab.tools("bo")
            await bo.call_tool("ledger_touch")
            assert await anext(bos) == ResourceUpdated("ledger+note://today")
            lab.register("late", url=f"{lab.origin}/late", tenants=["acme"])
            assert await anext(bos) == ToolsListChanged()
            assert "late_echo" in lab.tools("bo")
            await zed.call_tool("notes_touch")  # anything else for Zed would have come before this
            assert await anext(zeds) == ResourceUpdated("notes+note://today")
