"""Every release is installed on a real kube-apiserver, and what it holds is started as local processes, with mTLS."""

import json
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest

from citewell.app.workspace import SERVERS
from tests.gateway.deployment import bearer, call
from tests.gateway.stand_ins import Authority, StandIn
from tests.support.arcadedb import scratch_arcadedb
from tests.support.endpoint import Endpoint, Raw
from tests.support.kubernetes import NAMESPACE, VALUES, free_port, scratch_cluster
from tests.support.pods import Node
from tests.support.values import eventually

OWN = [name for name in VALUES if not name.startswith("example-")]


@pytest.fixture(scope="module")
def site(tmp_path_factory, postgres):
    folder, ports = tmp_path_factory.mktemp("site"), {name: free_port() for name in ("gateway", "api", "chat")}
    urls = {name: f"http://127.0.0.1:{port}" for name, port in ports.items()}
    with ExitStack() as stack:
        cluster, endpoint = stack.enter_context(scratch_cluster(folder)), stack.enter_context(Endpoint())
        jira, graph = stack.enter_context(StandIn(lambda _: Raw(401, {}))), stack.enter_context(scratch_arcadedb())
        grant = {"authorization_url": f"{jira.origin}/authorize", "token_url": f"{jira.origin}/token"}
        config = {
            "gateway": {"url": f"{urls['gateway']}/mcp", "requests_per_minute": 100_000},
            "auth": {"chat": {"url": urls["chat"]}, "grants": {"atlassian": grant}},
            "connectors": {"jira": {"url": jira.origin}},
            # So that no model is loaded.
            "embeddings": {"model": "remote", "base_url": endpoint.url},
            "retrieval": {"rerank_candidates": 0},
        }
        node = stack.enter_context(Node(cluster, {"config": config, "apiUrl": urls["api"], "drainSeconds": 0}))
        keep_secrets(node, postgres, graph.new_database())
        for service in OWN:
            node.install(service, **({"port": ports[service]} if service in ports else {}))
        node.schedule()
        gateway = node.pods["gateway"]
        gateway.wait_for("readinessProbe")
        token = gateway.execute("citewell", "token", "create", "ana,analysts")
        yield SimpleNamespace(node=node, pods=node.pods, urls=urls, token=token, jira=jira)


def keep_secrets(node, postgres, graph):
    graphs = {"graph-url": graph.url("writer"), "graph-reader-url": graph.url("reader")}
    node.keep_secret("citewell", {"store-url": postgres.new_database(), "auth-secret": "s" * 32, **graphs})
    postgres.run("CREATE ROLE analyst LOGIN PASSWORD 'analyst'")
    sources = {"atlassian-secret": "of-the-app", "jira-token": "of-the-sync"}
    node.keep_secret("citewell-sources", {**sources, "warehouse-url": postgres.url("analyst", "analyst")})
    node.keep_secret("handbook", {"password": "of-the-handbook"})
    authority = Authority(node.cluster.folder, "site")
    for side in ("gateway", "server"):
        files = dict(zip(("ca.crt", "tls.crt", "tls.key"), (authority.file, *authority.issue(side)), strict=True))
        node.keep_secret(f"citewell-{side}-tls", {name: file.read_text() for name, file in files.items()})
    # In a cluster, a controller publishes this one.
    own = f"--from-file=ca.crt={node.cluster.authority.file}"
    node.cluster.run("kubectl", "create", "configmap", "kube-root-ca.crt", own)


def servers_of(site):
    reply = httpx2.get(f"{site.urls['gateway']}/servers", headers=bearer(site.token), timeout=120).json()
    assert not reply["problems"]
    return {server["name"]: server for server in reply["servers"]}


def called(site, tool, **arguments):
    result = call(f"{site.urls['gateway']}/mcp", site.token, tool, **arguments)
    assert not result["isError"], result
    return result


@pytest.mark.parametrize("service", OWN)
def test_a_service_starts_and_passes_its_probes(site, service):
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        site.pods[service].wait_for(probe)
    assert "# TYPE" in httpx2.get(f"{site.pods[service].url('monitor')}/metrics", timeout=60).text


def test_the_gateway_reaches_every_server_and_one_without_a_certificate_does_not(site):
    eventually(lambda: {server["health"] for server in servers_of(site).values()} == {"up"})
    assert set(servers_of(site)) == set(SERVERS)
    assert "8638" in str(called(site, "live-sql_run_readonly_sql", sql="SELECT 1234 * 7 AS n"))
    with pytest.raises(httpx2.TransportError):
        httpx2.get(f"{site.pods['code'].url()}/healthz")


def test_an_upload_goes_from_the_api_through_the_worker_to_a_search_at_the_gateway(site):
    token = site.pods["api"].execute("citewell", "token", "create", "kim,data-platform", "--for", "api")
    upload = {"file": ("refunds.md", b"Refunds are paid within 14 days.")}
    curator = {"headers": bearer(token), "timeout": 60}
    reply = httpx2.post(f"{site.urls['api']}/process_document", files=upload, data={"readers": "analysts"}, **curator)
    assert reply.status_code == 202, reply.text

    def is_done():
        job = httpx2.get(f"{site.urls['api']}/jobs/{reply.json()['job_id']}", **curator).json()
        assert not job["error"]
        return job["state"] == "done"

    def is_found_with_the_graph():
        found = called(site, "domain-search_search_domain", query="When are refunds paid?")["structuredContent"]
        return "14 days" in str(found["hits"]) and not any("Graph" in note for note in found["notes"])

    eventually(is_done)
    eventually(is_found_with_the_graph)


def test_the_chat_signs_a_user_in_at_the_gateway(site):
    page = httpx2.get(site.urls["chat"], headers={"Accept": "text/html"}, follow_redirects=True, timeout=60)
    form = {"headers": {"Origin": site.urls["chat"]}, "timeout": 60}
    assert httpx2.post(page.url, data={"token": site.token}, **form).cookies
    assert not httpx2.post(page.url, data={"token": "a-wrong-one"}, **form).cookies


def test_the_sync_is_given_its_token(site):
    assert eventually(lambda: site.jira.seen)[0].headers["authorization"] == "Bearer of-the-sync"


def test_installing_a_server_registers_it_and_uninstalling_removes_it(site):
    port = free_port()
    program = f"from tests.support.handbook_server import server; server.run('streamable-http', port={port})"
    own = {"command": ["python"], "args": ["-c", program], "env": {"PYTHONPATH": str(Path(__file__).parents[2])}}
    site.node.install("example-custom", port=port, healthPath="", **own)
    site.node.schedule()
    site.pods["handbook"].wait_for("readinessProbe")
    listed = eventually(lambda: (found := servers_of(site).get("handbook")) and found["tools"] and found)
    assert (listed["tools"], listed["owner"]) == (["handbook_find_pages"], "Developer experience")
    assert "18 December" in str(called(site, "handbook_find_pages", terms="freeze", top=1))
    site.node.cluster.run("helm", "uninstall", "example-custom")
    eventually(lambda: "handbook" not in servers_of(site))


@pytest.mark.parametrize(
    ("name", "entry", "words"),
    [
        ("garbled", "[servers", "Cannot read"),
        ("a-twin", '[servers.code]\nurl = "https://127.0.0.1:PORT/mcp"\ntenants = ["*"]', "is in two files"),
        ("plain", '[servers.plain]\nurl = "http://127.0.0.1:PORT/mcp"\ntenants = ["*"]', "must start with https://"),
    ],
    ids=["garbled", "twin", "plain"],
)
def test_a_faulty_entry_is_left_out_and_named(site, name, entry, words):
    metadata = {"name": name, "labels": {"citewell/registry": "citewell"}}
    data = {"entry.toml": entry.replace("PORT", str(free_port()))}
    faulty = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
    site.node.cluster.run("kubectl", "create", "--filename=-", given=json.dumps(faulty))
    log = site.pods["gateway"].containers["registry"].log
    eventually(
        lambda: [line for line in log.read_text().splitlines() if f"{name} is left out" in line and words in line]
    )
    assert set(servers_of(site)) == set(SERVERS) and called(site, "code_search_code", pattern="refunds")


def test_the_gateways_account_may_only_list_config_maps(site):
    def may(*what):
        account = f"--as=system:serviceaccount:{NAMESPACE}:citewell-gateway"
        return site.node.cluster.run("kubectl", "auth", "can-i", *what, account, check=False).stdout.strip() == "yes"

    assert may("list", "configmaps")
    assert not (may("list", "secrets") or may("create", "configmaps") or may("list", "configmaps", "--all-namespaces"))


def test_the_registry_stays_while_kubernetes_refuses_or_is_down(site):
    """The last test, as it stops the cluster."""
    mirror = site.pods["gateway"].containers["registry"]
    site.node.cluster.run("kubectl", "delete", "rolebinding", "citewell-gateway")
    eventually(lambda: "Kubernetes answers 403" in mirror.log.read_text())
    site.node.cluster.process.kill()
    eventually(lambda: "Cannot list the ConfigMaps" in mirror.log.read_text())
    assert set(servers_of(site)) == set(SERVERS) and called(site, "code_search_code", pattern="refunds")
    mirror.process.terminate()
    assert mirror.process.wait(60) == 0
