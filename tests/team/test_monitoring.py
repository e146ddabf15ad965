"""Health, metrics and SIGTERM, of real processes."""

import json
import os
import signal
import socket
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import httpx2
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from citewell import Citewell
from tests.gateway.deployment import MODERN, Deployment, call, post
from tests.sources.fakes.jira import FakeJira
from tests.support.endpoint import hashed_words
from tests.support.monitor import MONITORED, Monitor, get
from tests.support.values import eventually

SEARCH = {"name": "search_code", "arguments": {"pattern": "salaries"}}
ACCEPT = {"Accept": "application/json, text/event-stream"}


@pytest.fixture
def site(tmp_path, endpoint):
    embeddings = {"model": "remote-a", "base_url": endpoint.url}
    retrieval = {"rerank_candidates": 0, "graph_hops": 0}
    with Deployment(tmp_path / "site", embeddings=embeddings, retrieval=retrieval) as deployment:
        (file := tmp_path / "payroll.py").write_text("salaries = load()\n")
        with Citewell(deployment.home) as citewell:
            citewell.ingest(file, wait=False)
        yield deployment


def is_closed(service):
    try:
        socket.create_connection(("127.0.0.1", urlsplit(service.url).port)).close()
    except ConnectionError:
        return True
    return False


def answer_across_sigterm(service, path, message):
    """To a request whose body is finished only once the service has stopped listening."""
    monitor, body = Monitor(service), json.dumps(message).encode()
    headers = {**ACCEPT, "Content-Type": "application/json", "Content-Length": str(len(body))}
    with closing(HTTPConnection(urlsplit(service.url).netloc, timeout=120)) as connection:
        connection.request("POST", path, body[:-1], headers | {"Mcp-Protocol-Version": "2025-11-25"})
        eventually(lambda: monitor.value("citewell_http_requests_in_flight") == 1)
        service.process.terminate()
        eventually(lambda: is_closed(service))
        assert (monitor.says("/healthz"), monitor.says("/livez")) == ((503, "draining"), (200, "ok"))
        connection.send(body[-1:])
        answer = connection.getresponse().read().decode()
    assert service.process.wait(60) == 0
    return answer


def tool_call(params):
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


@contextmanager
def listening_to(url):
    """Leaving it waits for the stream's end, and fails if it was cut off."""
    meta = {"io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {}}
    params = {"notifications": {"toolsListChanged": True}, "_meta": meta}
    body = {"jsonrpc": "2.0", "id": 1, "method": "subscriptions/listen", "params": params}
    headers = {**ACCEPT, "Mcp-Protocol-Version": MODERN, "Mcp-Method": "subscriptions/listen"}
    with httpx2.stream("POST", url, json=body, headers=headers, timeout=120) as reply:
        lines = reply.iter_lines()
        assert any("acknowledged" in line for line in lines)
        yield
        list(lines)


def test_a_gateway_and_its_server_count_calls_by_no_name_of_a_callers_and_answer_across_sigterm(site):
    server = site.serve("code", *MONITORED)
    site.register("code", url=server.url)
    gateway = site.start("gateway", "--port", 0, *MONITORED)
    at_server, at_gateway = (Monitor(each).until("ok") for each in (server, gateway))
    post(gateway.url, None, "tools/list")
    assert "payroll.py" in str(call(gateway.url, None, "code_search_code", pattern="salaries"))
    for name in ("code_walrus", "walrus_search"):
        post(gateway.url, None, "tools/call", {"name": name})
    get(f"{gateway.origin}/walrus")
    httpx2.request("WALRUS", gateway.url)
    for monitor in (at_server, at_gateway):
        eventually(lambda at=monitor: at.value("citewell_tool_calls_total", server="code", tool="unknown") == 1)
        assert monitor.value("citewell_tool_calls_total", server="code", tool="search_code", outcome="ok") == 1
        assert monitor.value("citewell_tool_calls_total", server="code", outcome="error") == 1
        assert monitor.value("citewell_http_request_seconds_count", route="/mcp", method="POST") >= 3
        assert monitor.value("citewell_ready") == 1 and monitor.value("process_resident_memory_bytes")
        assert "walrus" not in monitor.text.lower() and "salaries" not in monitor.text
    assert at_gateway.value("citewell_http_requests_total", route="other", status="404") == 1
    assert at_gateway.value("citewell_upstream_up", server="code") == 1

    with listening_to(server.url):
        assert "payroll.py" in answer_across_sigterm(server, "/mcp", tool_call(SEARCH))
    eventually(lambda: at_gateway.value("citewell_upstream_up", server="code") == 0)
    assert at_gateway.says("/healthz") == (200, "ok")

    (registry := site.home / "registry.toml").write_text("[servers")
    eventually(lambda: at_gateway.value("citewell_registry_ok") == 0)
    assert at_gateway.says("/healthz") == (200, "ok")
    registry.unlink()
    assert at_gateway.says("/healthz") == (503, "failed")
    site.register("code", url=site.serve("code").url)
    eventually(lambda: at_gateway.value("citewell_upstream_up", server="code") == 1)
    with listening_to(gateway.url):
        assert "payroll.py" in answer_across_sigterm(gateway, "/mcp", tool_call(SEARCH | {"name": "code_search_code"}))


def test_the_api_counts_by_route_shows_its_queue_and_answers_across_sigterm(site):
    api = site.start("api", "--port", 0, "--no-worker", *MONITORED)
    monitor = Monitor(api).until("ok")
    assert [get(f"{api.url}/documents/{name}").status_code for name in ("payroll.py", "walrus.md")] == [200, 404]
    route = {"route": "/documents/{document:path}"}
    eventually(lambda: monitor.value("citewell_http_requests_total", **route, status="404") == 1)
    assert "payroll" not in monitor.text and "walrus" not in monitor.text
    assert [monitor.value("citewell_queue_jobs", state=state) for state in ("queued", "failed")] == [1, 0]
    assert "notes" in answer_across_sigterm(api, "/create_collection", {"name": "notes"})


def test_while_it_drains_it_serves_yet_sends_callers_elsewhere_and_ctrl_c_ends_it(site):
    api = site.start("api", "--port", 0, "--no-worker", "--drain-seconds", 3600, *MONITORED)
    monitor = Monitor(api).until("ok")
    assert "connection" not in get(f"{api.url}/collections").headers
    api.process.terminate()
    monitor.until("draining")
    assert get(f"{api.url}/healthz").status_code == 503 and monitor.value("citewell_ready") == 0
    reply = get(f"{api.url}/collections")
    assert (reply.status_code, reply.headers["connection"]) == (200, "close")
    assert api.stop(signal.SIGINT) == 130


def test_a_worker_is_unready_without_its_store_and_finishes_its_job_after_sigterm(site, endpoint):
    release = threading.Event()
    endpoint.script["embed"] = [lambda request: release.wait(120) and hashed_words(request)]
    worker = site.start("worker", *MONITORED)
    monitor = Monitor(worker).until("ok")
    eventually(lambda: endpoint.requests["embed"])
    assert monitor.value("citewell_queue_jobs", state="running") == 1
    away = (store := site.home / "citewell.db").rename(site.home / "away")
    assert (monitor.says("/healthz"), monitor.says("/livez")) == ((503, "failed"), (200, "ok"))
    away.rename(store)
    monitor.until("ok")
    worker.process.terminate()
    monitor.until("draining")
    release.set()
    assert worker.process.wait(60) == 0
    with Citewell(site.home) as citewell:
        assert citewell.status()["pending_vectors"] == 0


def test_a_service_is_alive_but_unready_while_it_starts_and_sigterm_ends_that(tmp_path):
    with Deployment(tmp_path / "site") as site:
        (settings := site.home / "citewell.toml").unlink()
        os.mkfifo(settings)  # reading it never ends
        for command in (["serve", "domain-search", "--http"], ["gateway"], ["api"], ["worker"], ["ui"]):
            monitor = Monitor(service := site.start(*command, *MONITORED))
            assert (monitor.says("/healthz"), monitor.says("/livez")) == ((503, "starting"), (200, "ok"))
            assert service.stop(signal.SIGTERM) == 0


def test_an_open_window_does_not_hold_up_the_chats_exit(tmp_path):
    with Deployment(tmp_path / "site") as site:
        chat = site.start("ui", "--port", 0, "--no-browser", *MONITORED)
        Monitor(chat).until("ok")
        with connect(f"{chat.url.replace('http', 'ws')}/_stcore/stream", open_timeout=120, proxy=None) as window:
            assert chat.stop(signal.SIGTERM) == 0
            with pytest.raises(ConnectionClosed):
                window.recv()
        assert "given up" not in chat.log.read_text()


def test_sync_counts_its_runs_by_connector_and_outcome(tmp_path):
    with FakeJira() as jira:
        jira.add_project("DQ", [])
        connectors = {"jira": jira.settings(), "lapsed": jira.settings() | {"token_env": "LAPSED"}}
        with Deployment(tmp_path / "site", connectors=connectors) as site:
            site.environment |= {"JIRA_TOKEN": jira.token, "LAPSED": "no-longer-valid"}
            monitor = Monitor(sync := site.start("sync", "--every", "1h", "--no-wait", *MONITORED)).until("ok")
            eventually(lambda: monitor.value("citewell_sync_runs_total") == 2)
            assert monitor.value("citewell_sync_runs_total", connector="jira", outcome="ok") == 1
            assert monitor.value("citewell_sync_runs_total", connector="lapsed", outcome="failed") == 1
            assert sync.stop(signal.SIGTERM) == 0


@pytest.mark.parametrize(
    ("command", "words"),
    [(["serve", "code"], "need --http"), (["worker", "--once"], "do not go with --once"), (["sync"], "need --every")],
)
@pytest.mark.parametrize("option", ["--monitor-port", "--drain-seconds"])
def test_the_options_are_refused_where_they_would_do_nothing(cli, command, words, option):
    ran = cli(*command, option, 9)
    assert ran.code == 2 and option in ran.err and words in ran.err


def test_a_monitor_port_that_is_taken_is_one_clear_error(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = cli("worker", "--monitor-port", taken.getsockname()[1])
    assert ran.code == 1 and "--monitor-port" in ran.err and len(ran.err.splitlines()) == 1
