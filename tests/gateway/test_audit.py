"""The audit log, and the rate limit."""

import asyncio
import json
import secrets
from datetime import datetime

import pytest

from tests.gateway.deployment import MODERN, Deployment, connected, post
from tests.gateway.lab import Lab, text_of
from tests.support.endpoint import unused_url
from tests.support.values import eventually

PRIVATE = "salary-of-the-chair"
A_MINUTE = 40


@pytest.fixture(scope="module")
def lab(provider, tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("audit"), provider, {"requests_per_minute": A_MINUTE}) as lab:
        origin = lab.lab_server().url
        for name in ("notes", "barred"):
            lab.register(name, url=f"{origin}/{name}")
        lab.register("hasty", url=f"{origin}/hasty", timeout_seconds=0.2)
        lab.register("gone", url=f"{unused_url()}/mcp")
        provider.refuse(f"{origin}/barred")
        lab.door = lab.gateway()
        yield lab


def line_of(lab, **wanted):
    (line,) = eventually(lambda: [line for line in lab.audit if wanted.items() <= line.items()])
    return line


def traced():
    trace_id = secrets.token_hex(16)
    return trace_id, {"traceparent": f"00-{trace_id}-{secrets.token_hex(8)}-01"}


@pytest.mark.parametrize(
    ("name", "server", "tool", "outcome"),
    [
        ("notes_echo", "notes", "echo", "ok"),
        ("notes.fail", "notes", "fail", "error"),
        ("notes_refuse", "notes", "refuse", "denied"),
        ("hasty_wait", "hasty", "wait", "timeout"),
        ("gone_echo", "gone", "echo", "failed"),
        ("barred_echo", "barred", "echo", "failed"),
        ("absent\necho", None, "absent\necho", "unknown"),
    ],
)
def test_each_call_has_one_line_with_its_outcome_in_either_era(lab, name, server, tool, outcome):
    for send in (lab.post_legacy, lab.post)[: 1 if "\n" in name else 2]:
        trace_id, meta = traced()
        send("ana", "tools/call", {"name": name, "arguments": {"mark": PRIVATE}, "_meta": meta})
        line = line_of(lab, trace_id=trace_id)
        assert line.pop("latency_ms") > 0 and datetime.fromisoformat(line.pop("time")).tzinfo
        who = {"user": "ana@acme.example", "tenant": "acme", "trace_id": trace_id}
        assert line == who | {"method": "tools/call", "server": server, "tool": tool, "outcome": outcome}


def test_refusals_lists_and_reads_have_their_lines_too(lab):
    post(lab.url, lab.tokens["bo"][:-4], "tools/call", {"name": "notes_echo"})
    assert line_of(lab, outcome="unauthenticated")["user"] is None
    lab.post("bo", "tools/call", {"name": "notes_echo", "arguments": {"text": PRIVATE * 60_000}})
    assert line_of(lab, outcome="too_large")["user"] == "bo@acme.example"
    lab.post("bo", "tools/call", {"name": "notes_echo"}, headers={"Mcp-Name": "notes_fail"})
    assert line_of(lab, outcome="rejected")["tool"] == "notes_echo"
    lab.tools("bo")
    assert line_of(lab, method="tools/list")["outcome"] == "partial"
    lab.result("bo", "resources/read", uri=f"notes+note://today?key={PRIVATE}")
    assert line_of(lab, method="resources/read", server="notes")["tool"] == "notes+note://today"
    lab.servers("bo")
    assert line_of(lab, method="GET /servers")["outcome"] == "ok"


@pytest.mark.anyio
@pytest.mark.parametrize("mode", [MODERN, "legacy"])
async def test_a_cancelled_call_has_its_line(lab, mode):
    trace_id, meta = traced()
    async with connected(lab.url, lab.tokens["bo"], mode=mode) as client:
        waiting = asyncio.create_task(client.call_tool("notes_wait", {"mark": mode}, meta=meta))
        await asyncio.to_thread(eventually, lambda: lab.seen(mark=mode))
        waiting.cancel()
        assert (await asyncio.to_thread(line_of, lab, trace_id=trace_id))["outcome"] == "cancelled"


@pytest.mark.parametrize("given", [traced()[1], {}, {"traceparent": PRIVATE}], ids=["given", "none", "malformed"])
def test_the_trace_id_in_the_log_is_the_one_that_the_server_is_told(lab, given):
    told = json.loads(text_of(lab.result("bo", "tools/call", name="notes_echo", _meta=given)))["meta"]["traceparent"]
    assert line_of(lab, trace_id=told.split("-")[1])["tool"] == "echo"
    assert (told == given.get("traceparent")) == given.get("traceparent", "").startswith("00-")


def test_each_user_has_a_rate_limit_of_their_own_which_a_new_token_does_not_lift(lab):
    def refusal():
        lab.tokens["zed"] = lab.provider.signed(lab.provider.claims("zed@zenith.example", lab.url))
        replies.append(reply := lab.post("zed", "tools/call", {"name": "notes_echo", "arguments": {"mark": "eager"}}))
        return reply.status_code == 429

    replies = []
    eventually(refusal)
    assert len(lab.seen(mark="eager")) == len(replies) - 1 >= A_MINUTE
    assert f"Try again in {replies[-1].headers['Retry-After']} s." in replies[-1].json()["error"]["message"]
    assert line_of(lab, outcome="rate_limited")["user"] == "zed@zenith.example"
    assert lab.echo("bo", "notes_echo")["user"] == "bo@acme.example"
    eventually(lambda: not refusal())


def test_no_token_or_argument_is_in_the_audit_log_or_the_gateways_own(lab):
    assert lab.echo("ana", "notes_echo", text=PRIVATE)["arguments"] == {"text": PRIVATE}
    eventually(lambda: lab.audit)
    written = (lab.home / "audit.jsonl").read_text() + lab.door.log.read_text()
    assert not [word for word in (PRIVATE, "eyJ", "gateway-secret") if word in written]
    assert (lab.home / "audit.jsonl").stat().st_mode & 0o077 == 0


def test_a_log_that_cannot_be_written_fails_the_health_check_until_it_can(lab):
    (file := lab.home / "audit.jsonl").rename(lab.home / "rotated")
    file.mkdir()
    lab.call("ana", "notes_echo")
    eventually(lambda: lab.get("nobody", "/healthz").status_code == 503)
    assert "It lacks: " in lab.door.log.read_text()
    file.rmdir()
    eventually(lambda: lab.get("nobody", "/healthz").status_code == 200)


def test_the_gateway_does_not_start_with_a_log_that_it_cannot_write(tmp_path, cli):
    deployment = Deployment(tmp_path / "door", gateway={"audit": "absent/audit.jsonl"})
    refused = cli("gateway", "--port", 0, "--home", deployment.home)
    assert (refused.code, "Correct gateway.audit." in refused.err) == (2, True)
