"""Clients that others wrote, through the gateway with a token."""

import json
import sys

import pytest

from citewell import Citewell
from tests.gateway.deployment import MODERN
from tests.gateway.lab import Lab, text_of
from tests.gateway.outside_clients import ClientFailed, adapters, conformance, inspector
from tests.support.values import CITEWELL

# In these a server sends its client a request in mid-call. The reply could reach a replica that does not have the
# call, so the gateway does not offer it; `input_required` took its place in the later protocol.
ASKING_BACK = {
    "tools-call-elicitation": ["tools-call-elicitation"],
    "tools-call-sampling": ["tools-call-sampling"],
    "elicitation-sep1034-defaults": ["elicitation-sep1034-general"],
    "elicitation-sep1330-enums": ["elicitation-sep1330-general"],
}
# A log level or a subscription would have to be kept between requests. The gateway declares neither capability.
KEEPING_STATE = {
    name: [name]
    for name in ("logging-set-level", "tools-call-with-logging", "resources-subscribe", "resources-unsubscribe")
}
# A broken stream cannot be resumed, as no replica keeps its events.
RESUMING = {"server-sse-polling": ["server-sse-priming-event", "server-sse-retry-field"]}


@pytest.fixture(scope="module")
def lab(provider, tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("outside"), provider) as lab:
        notes, suite = lab.lab_server(), lab.run(sys.executable, "-m", "tests.gateway.conformance_server", 0)
        lab.register("notes", url=f"{notes.url}/notes", tenants=["acme"])
        lab.register("suite", url=suite.url, prefix="", tenants=["zenith"])
        lab.gateway()
        yield lab


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_the_inspector_lists_and_calls(lab, era):
    listed = inspector(lab.url, era, "tools/list", lab.tokens["ana"])["tools"]
    assert {tool["name"] for tool in listed} == lab.tools("ana")
    echoed = json.loads(
        text_of(inspector(lab.url, era, "tools/call", lab.tokens["ana"], "notes_echo", {"region": "é"}))
    )
    assert (echoed["user"], echoed["arguments"]) == ("ana@acme.example", {"region": "é"})


def test_the_inspector_is_turned_away_without_a_token(lab):
    with pytest.raises(ClientFailed, match=r"(?i)auth"):
        inspector(lab.url, "modern", "tools/list")


def test_langchains_adapters_list_and_call_over_http(lab):
    headers = {"Authorization": f"Bearer {lab.tokens['bo']}"}
    got = adapters({"transport": "streamable_http", "url": lab.url, "headers": headers}, "notes_echo", {})
    assert set(got["tools"]) == lab.tools("bo")
    assert json.loads(text_of(got["result"]))["user"] == "bo@acme.example"


def test_langchains_adapters_list_and_call_citewell_serve_over_stdio(home, write):
    with Citewell(home) as citewell:
        citewell.ingest(write({"totals.sql": "create table totals as select id from orders"}), wait=False)
    arguments = [*CITEWELL[1:], "serve", "lineage-graph", "--home", str(home)]
    got = adapters(
        {"transport": "stdio", "command": CITEWELL[0], "args": arguments}, "query_lineage", {"table": "totals"}
    )
    assert "find_changes" in got["tools"]
    assert [(edge["from"], edge["to"]) for edge in got["result"]["structuredContent"]["edges"]] == [
        ("orders", "totals")
    ]


@pytest.mark.parametrize(
    ("version", "passed", "failed", "warned"),
    [(MODERN, 152, {}, {}), ("2025-11-25", 63, ASKING_BACK | KEEPING_STATE, RESUMING)],
    ids=["modern", "legacy"],
)
def test_the_conformance_suite_finds_only_what_is_explained_above(lab, version, passed, failed, warned):
    def checks(scenarios):
        return {name: [line.partition(":")[0] for line in lines] for name, lines in scenarios.items()}

    found = conformance(lab.url, version, lab.tokens["zed"])
    assert (checks(found.failed), checks(found.warned), found.passed) == (failed, warned, passed), found
