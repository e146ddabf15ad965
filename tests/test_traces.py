import gc
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from citewell import Citewell
from citewell.telemetry.recording import Recorder
from tests.support.chats import FREEZE, QUOTE, REFUNDS, handbook, one_right_and_one_wrong
from tests.support.endpoint import unused_url
from tests.support.values import eventually


@pytest.fixture
def collector():
    """Gives its address, and the headers and body of what it was sent."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


def lines_of_descent(trace):
    spans = {span["id"]: span for span in trace["spans"]}

    def descent(span):
        return [*descent(spans[span["parent"]]), span["name"]] if span["parent"] else [span["name"]]

    return [descent(span) for span in spans.values()]


def details(trace, name):
    return [span["details"] for span in trace["spans"] if span["name"] == name]


def test_a_trace_reaches_from_the_question_to_the_back_end_and_counts_cache_hits(citewell, write, cli):
    citewell.ingest(write({"a.md": QUOTE}))
    first, second = (citewell.ask(REFUNDS).trace_id for _ in range(2))
    citewell.close()
    cold, warm = cli("trace", first[:10], "--json").json, cli("trace", "--json").json
    assert (cold["id"], warm["id"]) == (first, second)
    assert ["ask", "tools/call domain-search/search_domain", "search", "match vectors"] in lines_of_descent(cold)
    assert [details(trace, "search") for trace in (cold, warm)] == [[{"cache_hits": 0}], [{"cache_hits": 1}]]
    shown = cli("trace", first).out
    assert all(words in shown for words in (first, "█", "  plan ", "supported 1", "status answered"))


def test_tokens_and_verdicts_are_kept_and_exported_but_no_text_or_secret(
    home, write, endpoint, collector, cli, monkeypatch
):
    url, received = collector
    monkeypatch.setenv("CITEWELL_API_KEY", "key-for-the-model")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team=key-for-the-collector")
    (home / "citewell.toml").write_text(f'[tracing]\notlp_endpoint = "{url}/v1/traces"\n{handbook("broken")}')

    endpoint.script["write"] = [one_right_and_one_wrong]
    with Citewell(home, model="tiny", base_url=endpoint.url) as citewell:
        citewell.ingest(write({"a.md": QUOTE}))
        answer = citewell.ask(REFUNDS)
    kept = cli("trace", "--json")
    assert sum(each["input_tokens"] for each in details(kept.json, "chat model")) == answer.usage.input_tokens > 0
    assert sum(each["output_tokens"] for each in details(kept.json, "chat model")) == answer.usage.output_tokens
    assert details(kept.json, "review")[0] == {"supported": 1, answer.removed[0].verdict: 1}
    assert [span["name"] for span in kept.json["spans"] if span["failed"]] == ["tools/call handbook/broken"]

    ((path, headers, body),) = received
    spans = ExportTraceServiceRequest.FromString(body).resource_spans[0].scope_spans[0].spans
    assert (path, headers["x-team"]) == ("/v1/traces", "key-for-the-collector")
    assert {span.span_id.hex() for span in spans} == {span["id"] for span in kept.json["spans"]}
    assert {span.trace_id.hex() for span in spans} == {answer.trace_id}
    for private in ("key-for", "efunds", "a.md", "database is down"):
        assert private not in kept.out and private.encode() not in body


def test_another_server_is_told_the_trace_of_its_call(home, cli):
    (home / "citewell.toml").write_text(handbook("gated"))
    (home / "go").touch()
    trace_id = cli("ask", FREEZE, "--json").json["trace_id"]
    _, told, parent, _ = (home / "calls").read_text().split("-")
    names = {span["id"]: span["name"] for span in cli("trace", "--json").json["spans"]}
    assert (told, names[parent]) == (trace_id, "tools/call handbook/gated")


def test_a_collector_that_is_down_costs_only_a_warning(home, cli):
    (home / "citewell.toml").write_text(f'[tracing]\notlp_endpoint = "{unused_url()}/v1/traces"')
    asked = cli("ask", REFUNDS, "--json")
    assert (asked.code, asked.err.count("\n")) == (0, 1)
    assert "tracing.otlp_endpoint" in asked.err
    assert cli("trace", "--json").json["id"] == asked.json["trace_id"]


def test_only_the_latest_traces_are_kept_and_only_for_their_asker(home, cli):
    (home / "citewell.toml").write_text("[tracing]\nkeep = 2")
    ids = [cli("ask", REFUNDS, "--json", "--as", "ann").json["trace_id"] for _ in range(3)]
    assert [cli("trace", key, "--as", "ann").code for key in ids] == [1, 0, 0]
    refused = cli("trace", ids[-1], "--as", "sam")
    assert (refused.code, refused.out, "no such trace" in refused.err) == (1, "", True)
    assert cli("trace", "%").code == 2


def test_traces_do_not_pile_up_behind_a_store_that_hangs(caplog):
    recorder, release, saved = Recorder(None), threading.Event(), []

    def ask(numbers):
        for number in numbers:
            with recorder.question(f"{number:032x}", lambda trace: release.wait(60) and saved.append(trace.id)):
                pass

    ask(range(1, 251))
    release.set()
    eventually(lambda: len(saved) >= 200)
    ask([999])
    recorder.close()
    assert [int(key, 16) for key in saved] == [*range(1, 201), 999]
    assert caplog.messages == ["The index is 200 traces behind, so it misses some until it catches up."]


def test_a_question_leaves_nothing_behind_in_the_process():
    recorder = Recorder(None)

    def objects_after(questions):
        for number in range(1, questions + 1):
            with recorder.question(f"{number:032x}", lambda _: None):
                pass
        recorder.flush()
        gc.collect()
        return len(gc.get_objects())

    warm = objects_after(10)
    assert objects_after(150) - warm < 150
    recorder.close()
