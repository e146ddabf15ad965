"""Two gateways before two `citewell serve lineage-graph`: any request can go to any of them."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import tomlkit
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from citewell import Citewell
from tests.gateway.deployment import message_in, post
from tests.gateway.lab import Lab
from tests.support.values import eventually

AUDIENCE = "https://lineage.example/mcp"
ORDERS = {"name": "lineage_query_lineage", "arguments": {"table": "orders"}}
TABLES = """
create table north.orders as select id from north.baskets;
create table south.orders as select id from south.carts;
"""


@pytest.fixture(scope="module")
def collector():
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1/traces", received
        server.shutdown()


@pytest.fixture(scope="module")
def lab(provider, collector, tmp_path_factory):
    """Each gateway leads to a server of its own, as a load balancer might."""
    root = tmp_path_factory.mktemp("replicas")
    with Lab(root, provider, tracing={"otlp_endpoint": collector[0]}) as lab:
        (root / "sql").mkdir()
        (root / "sql/orders.sql").write_text(TABLES)
        (lab.home / "zenith").mkdir()
        with Citewell(lab.home / "acme") as citewell:
            citewell.ingest(root / "sql", readers=["*"], wait=False)
        lab.urls = []
        for number, server in enumerate([lab.serve("lineage-graph", "--audience", AUDIENCE) for _ in range(2)]):
            entry = {"url": server.url, "audience": AUDIENCE, "tenants": ["*"]}
            (lab.home / f"{number}.toml").write_text(tomlkit.dumps({"servers": {"lineage": entry}}))
            lab.settings["gateway"]["registry"] = f"{number}.toml"
            lab.save()
            lab.urls.append(lab.gateway(is_replica=number > 0).url)
        yield lab


def ask(lab, replica, user, **more):
    return message_in(
        post(lab.urls[replica], lab.tokens[user], "tools/call", ORDERS | more, capabilities={"elicitation": {}})
    )


def reply_to(asked):
    (key,) = asked["inputRequests"]
    answer = {"action": "accept", "content": {"table": "south.orders"}}
    return {"inputResponses": {key: answer}, "requestState": asked["requestState"]}


@pytest.mark.parametrize(("first", "second"), [(0, 1), (1, 0)])
def test_a_question_back_from_one_replica_is_answered_at_the_other(lab, first, second):
    asked = ask(lab, first, "ana")["result"]
    assert asked["resultType"] == "input_required" and "fits 2 tables" in str(asked["inputRequests"])
    edges = ask(lab, second, "ana", **reply_to(asked))["result"]["structuredContent"]["edges"]
    assert [(edge["from"], edge["to"]) for edge in edges] == [("south.carts", "south.orders")]
    eventually(lambda: {"input_required", "ok"} <= {line["outcome"] for line in lab.audit})


@pytest.mark.parametrize("other", ["bo", "zed"])
def test_another_user_cannot_answer_it(lab, other):
    refused = ask(lab, 1, other, **reply_to(ask(lab, 0, "ana")["result"]))
    assert "requestState" in refused["error"]["message"]


def test_a_client_of_the_earlier_protocol_may_change_replica_and_gets_the_choices_in_the_result(lab):
    greeting = {"protocolVersion": "2025-11-25", "capabilities": {"elicitation": {}}}
    greeted = lab.post_legacy("ana", "initialize", greeting | {"clientInfo": {"name": "old", "version": "1"}})
    offered = message_in(greeted)["result"]["capabilities"]
    assert "logging" not in offered and not offered["resources"].get("subscribe")
    session = {"Mcp-Session-Id": greeted.headers["Mcp-Session-Id"]}
    answered = lab.post_legacy("ana", "tools/call", ORDERS, session, url=lab.urls[1]).text
    assert "north.orders" in answered and "south.orders" in answered and "inputRequests" not in answered


def test_both_list_the_same_and_pass_resources_and_prompts(lab):
    first, second = (message_in(post(url, lab.tokens["ana"], "tools/list"))["result"]["tools"] for url in lab.urls)
    assert first == second and ORDERS["name"] in [tool["name"] for tool in first]
    assert "south.carts" in str(lab.result("ana", "resources/read", uri="lineage+table://south.orders"))
    arguments = {"metric": "revenue", "date": "Monday"}
    assert "'revenue'" in str(
        lab.result("ana", "prompts/get", name="lineage_explain_metric_change", arguments=arguments)
    )


def test_the_questions_trace_goes_on_in_the_server_and_reaches_the_collector(lab, collector):
    trace_id, parent = "4b" * 16, "7c" * 8
    ask(lab, 1, "ana", _meta={"traceparent": f"00-{trace_id}-{parent}-01"})
    (body,) = eventually(lambda: [body for body in collector[1] if bytes.fromhex(trace_id) in body])
    spans = ExportTraceServiceRequest.FromString(body).resource_spans[0].scope_spans[0].spans
    assert ("lineage-graph", parent) in [(span.name, span.parent_span_id.hex()) for span in spans]
    assert b"orders" not in body and b"eyJ" not in body
    eventually(lambda: trace_id in [line["trace_id"] for line in lab.audit])
