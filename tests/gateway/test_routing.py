"""A call's way to its server and back, and what limits it."""

import asyncio
import json
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from mcp.types import HEADER_MISMATCH, INVALID_PARAMS

from citewell.core.sources import UNAVAILABLE
from tests.gateway.deployment import MODERN, bearer, connected, message_in
from tests.gateway.lab import Lab, text_of
from tests.support.values import eventually

pytestmark = pytest.mark.anyio
ERAS = pytest.mark.parametrize("mode", [MODERN, "legacy"])


@pytest.fixture(scope="module")
def lab(provider, tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("routing"), provider, {"max_request_mb": 0.25, "max_result_mb": 0.5}) as lab:
        steady, lab.frail = lab.lab_server(), lab.lab_server()
        lab.origin = steady.url
        for name in ("notes", "garbled", "slashed", "moved", "aging"):
            lab.register(name, url=f"{lab.origin}/{name}")
        lab.register("ledger", url=f"{lab.origin}/ledger", tenants=["acme"], groups=["finance"], tools=["echo"])
        lab.register("hasty", url=f"{lab.origin}/hasty", timeout_seconds=0.5, tenants=["zenith"])
        lab.register("frail", url=f"{lab.frail.url}/frail", owner="Ops", timeout_seconds=600)
        lab.register("vendor", url=f"{lab.origin}/vendor", shared=True, token_env="VENDOR_TOKEN")
        lab.environment["VENDOR_TOKEN"] = "of-the-vendor"
        lab.gateway()
        yield lab


def test_a_server_is_sent_its_own_token_and_no_cookie_or_header_of_anyones(lab):
    headers = {"Cookie": "session=mine", "X-Forwarded-User": "root"}
    for user in ("ana", "zed"):
        reply = lab.post(user, "tools/call", {"name": "notes_echo"}, headers=headers)
        assert "set-cookie" not in reply.headers
        assert not {"cookie", "x-forwarded-user"} & json.loads(text_of(message_in(reply)["result"]))["headers"].keys()
    assert lab.echo("bo", "notes_echo")["audience"] == f"{lab.origin}/notes"
    assert lab.echo("bo", "vendor_echo")["audience"] == "of-the-vendor"


@pytest.mark.parametrize("header", [{"Mcp-Name": "notes_echo"}, {"Mcp-Method": "tools/list"}])
def test_a_routing_header_that_differs_from_the_body_is_refused_in_both_eras(lab, header):
    params = {"name": "ledger_echo", "arguments": {"mark": "smuggled"}}
    for send in (lab.post, lab.post_legacy):
        reply = send("ana", "tools/call", params, headers=header)
        assert (reply.status_code, reply.json()["error"]["code"]) == (400, HEADER_MISMATCH)
    assert not lab.seen(mark="smuggled")
    assert lab.post_legacy("ana", "tools/call", {"name": "notes_echo"}, {"Mcp-Name": "notes_echo"}).status_code == 200


def test_an_argument_that_travels_as_a_header_is_checked_by_its_server(lab):
    params = {"name": "notes_echo", "arguments": {"region": "north"}}
    statuses = [
        lab.post("ana", "tools/call", params, headers={"Mcp-Param-Region": given}).status_code
        for given in (b"north", b"south", b"n\xf8rth")
    ]
    assert statuses == [200, 400, 400]
    assert "mcp-param-region" in lab.post_legacy("ana", "tools/call", params).text


@pytest.mark.parametrize(
    ("user", "method", "key", "hidden", "missing"),
    [
        ("zed", "tools/call", "name", "ledger_echo", "absent_echo"),
        ("bo", "tools/call", "name", "ledger.echo", "absent.echo"),
        ("ana", "tools/call", "name", "ledger_fail", "ledger_none"),
        ("ana", "tools/call", "name", "ledger.admin.users.list", "ledger.none"),
        ("zed", "prompts/get", "name", "ledger.sum.up", "absent.sum.up"),
        ("bo", "resources/read", "uri", "ledger+note://today", "absent+note://today"),
    ],
)
def test_what_is_hidden_is_refused_just_as_what_is_missing(lab, user, method, key, hidden, missing):
    calls = lab.seen(event="called", path="/ledger")
    for send in (lab.post_legacy, lab.post):
        one, other = (send(user, method, {key: name}) for name in (hidden, missing))
        assert (one.status_code, one.text.replace(hidden, missing)) == (other.status_code, other.text)
    assert one.json()["error"]["code"] == INVALID_PARAMS
    assert lab.seen(event="called", path="/ledger") == calls


@ERAS
async def test_progress_reaches_its_own_caller(lab, mode):
    async def steps(user):
        async def on_progress(*step):
            told.append(step)

        told = []
        async with connected(lab.url, lab.tokens[user], mode=mode) as client:
            await client.call_tool("notes_steps", {"mark": user}, progress_callback=on_progress)
        return told

    expected = [[(step, 3, f"{user} {step}") for step in (1, 2, 3)] for user in lab.tokens]
    assert await asyncio.gather(*map(steps, lab.tokens)) == expected


@ERAS
async def test_a_cancelled_call_is_cancelled_at_its_server(lab, mode):
    async with connected(lab.url, lab.tokens["ana"], mode=mode) as client:
        waiting = asyncio.create_task(client.call_tool("notes_wait", {"mark": mode}))
        await asyncio.to_thread(eventually, lambda: lab.seen(mark=mode))
        waiting.cancel()
        await asyncio.to_thread(eventually, lambda: lab.seen(event="cancelled", mark=mode))


def test_a_notice_of_cancellation_stops_no_other_clients_or_users_call(lab):
    session, params = {"Mcp-Session-Id": "one"}, {"name": "notes_wait", "arguments": {"mark": "kept"}}
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(lab.post_legacy, "ana", "tools/call", params, session)
        eventually(lambda: lab.seen(mark="kept"))
        for user, headers in (("bo", session), ("ana", {"Mcp-Session-Id": "two"}), ("ana", {})):
            assert lab.post_legacy(user, "notifications/cancelled", {"requestId": 1}, headers).status_code == 202
        (lab.home / "kept").touch()
        assert '"result"' in waiting.result().text


def test_a_server_that_is_replaced_by_one_of_the_earlier_protocol_is_understood_again(lab):
    assert lab.echo("ana", "aging_echo")["headers"]["mcp-protocol-version"] == MODERN
    (lab.home / "aged").touch()
    assert "answered 400" in text_of(lab.call("ana", "aging_echo"))
    assert lab.echo("ana", "aging_echo")["headers"]["mcp-protocol-version"] == "2025-11-25"


def test_no_stream_is_held_open_for_a_client_of_the_earlier_protocol(lab):
    """Nothing could ever be sent on it."""
    headers = bearer(lab.tokens["ana"]) | {"Accept": "text/event-stream"}
    with httpx2.stream("GET", lab.url, headers=headers, timeout=120) as reply:
        assert reply.status_code == 405


def test_a_call_ends_at_its_servers_deadline(lab):
    result = lab.call("zed", "hasty_wait", mark="late")
    assert (result["isError"], text_of(result)) == (True, "The server hasty did not reply in 0.5 s.")
    eventually(lambda: len(lab.seen(event="cancelled", mark="late")) == len(lab.seen(event="called", mark="late")))


def test_requests_and_results_are_limited_in_size(lab):
    for send in (lab.post, lab.post_legacy):
        refused = send("ana", "tools/call", {"name": "notes_echo", "arguments": {"text": "x" * 270_000}})
        assert (refused.status_code, "limit of 0.25 MB" in refused.text) == (413, True)
    for meta in ({}, {"progressToken": 1}):
        fitting, large = (
            lab.post("ana", "tools/call", {"name": "notes_large", "arguments": {"size": size}, "_meta": meta}).text
            for size in (500_000, 530_000)
        )
        assert "x" * 500_000 in fitting
        assert "The server notes sent a result over the limit of 0.5 MB" in large


def test_a_garbled_result_is_the_servers_failure(lab):
    result = lab.call("ana", "garbled_sound")
    assert (result["isError"], text_of(result)) == (True, "The server garbled sent a malformed result.")


def test_a_redirect_is_followed_only_to_add_a_slash(lab):
    assert lab.echo("ana", "slashed_echo")["path"] == "/slashed/"
    assert "answered 307" in text_of(lab.call("ana", "moved_echo"))
    assert not lab.seen(path="/elsewhere")


def require_only_frail_to_be_down(lab):
    eventually(lambda: lab.servers("ana")["frail"]["health"] == "down")
    assert text_of(lab.call("ana", "frail_echo")) == "The server frail is down. Its owner is Ops."
    listed = lab.result("ana", "tools/list")
    assert "frail" in [each["name"] for each in listed["_meta"][UNAVAILABLE]]
    assert "notes_echo" in [tool["name"] for tool in listed["tools"]]
    assert lab.get("nobody", "/healthz").status_code == 200


def test_a_hung_server_is_given_up_on_harms_no_other_and_comes_back(lab):
    """A call under way is left to its deadline, as the server may only be busy with it."""
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(lab.echo, "ana", "frail_wait", mark="hung")
        eventually(lambda: lab.seen(mark="hung"))
        lab.frail.process.send_signal(signal.SIGSTOP)
        try:
            assert lab.echo("ana", "notes_echo")["path"] == "/notes"
            require_only_frail_to_be_down(lab)
        finally:
            (lab.home / "hung").touch()
            lab.frail.process.send_signal(signal.SIGCONT)
        assert waiting.result()["path"] == "/frail"
    eventually(lambda: not lab.call("ana", "frail_echo").get("isError"))


def test_a_dead_server_fails_at_once_harms_no_other_and_comes_back(lab):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(lab.call, "ana", "frail_wait", mark="dead")
        eventually(lambda: lab.seen(mark="dead"))
        lab.frail.stop()
        assert waiting.result()["isError"]
    require_only_frail_to_be_down(lab)
    lab.frail = lab.lab_server(httpx2.URL(lab.frail.url).port)
    eventually(lambda: "frail_echo" in lab.tools("ana"))
    assert lab.echo("ana", "frail_echo")["pid"] == lab.frail.process.pid


def test_a_list_that_timed_out_is_not_waited_for_again_at_once(lab):
    with lab.also("stuck", url=f"{lab.origin}/stuck", timeout_seconds=0.5):
        asked = len(lab.seen(event="stuck"))
        lists = [lab.result("ana", "tools/list") for _ in range(4)]
        assert len(lab.seen(event="stuck")) < asked + 4
    for listed in lists:
        assert {each["name"]: each["outcome"] for each in listed["_meta"][UNAVAILABLE]}["stuck"] == "timeout"
