"""What the Helm chart renders, what it refuses, and what a real kube-apiserver makes of it."""

import json
import tomllib
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel

from citewell.app.workspace import SERVERS
from citewell.gateway.registry import Entry, entries_in
from citewell.settings import Settings
from tests.support.kubernetes import CHART, VALUES, Tools, scratch_cluster

OWN = (*SERVERS, "gateway", "worker", "sync", "api", "chat")
TRICKY = "a \"b\" \\n 'c'\n[store]\n{{ .Values }} $(HOME) #: <no value> é😀\x7f\x85\u2028\t "
TENANTS = {
    "tenants": {name: {"store": {"url_env": f"{name.upper()}_URL"}} for name in ("acme", "Globex")},
    "secrets": {f"{name}_URL": {"secret": "tenants", "key": name} for name in ("ACME", "GLOBEX")},
}


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    return Tools(tmp_path_factory.mktemp("helm"))


@pytest.fixture(scope="module")
def releases(tools):
    return {service: tools.render(service) for service in VALUES}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with scratch_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


def dry_run(cluster, text):
    options = ["--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename=-"]
    return cluster.run("kubectl", "create", *options, given=text, check=False)


def settings_of(release):
    return Settings.model_validate(tomllib.loads(release.one("ConfigMap", ".config")["data"]["citewell.toml"]))


def entry_of(release):
    text = release.one("ConfigMap", ".entry")["data"]["entry.toml"]
    (entry,) = entries_in({Path("entry"): text.encode()}, "gateway").values()
    return entry


def variables_of(release):
    return {each["name"] for each in release.container["env"]}


def test_each_service_has_a_values_file():
    assert {name for name in VALUES if not name.startswith("example-")} == set(OWN)


@pytest.mark.parametrize("service", VALUES)
def test_a_values_file_passes_lint_and_a_server_side_dry_run(cluster, releases, service):
    cluster.helm("lint", "--strict", service=service)
    ended = dry_run(cluster, releases[service].text)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert ended.stdout.count("created (server dry run)") == len(releases[service].objects)


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [("livenessProbe", "livenesProbe", "unknown field"), ("runAsNonRoot: true", "runAsNonRoot: false", "PodSecurity")],
)
def test_the_dry_run_notices_a_mistake(cluster, releases, right, wrong, words):
    ended = dry_run(cluster, releases["code"].text.replace(right, wrong))
    assert ended.returncode and words in ended.stderr


@pytest.mark.parametrize(
    ("service", "host"), [("gateway", "citewell.example.com"), ("api", "api.example.com"), ("chat", "chat.example.com")]
)
def test_every_option_passes_the_dry_run(cluster, service, host):
    peers = [{"namespaceSelector": {"matchLabels": {"purpose": "ingress"}}}]
    values = {
        **TENANTS,
        "owner": TRICKY,
        "images": {"pullSecrets": ["pull"]},
        "ingress": {"enabled": True, "className": "nginx", "annotations": {"size": "0"}},
        "networkPolicy": {"clients": peers},
        "env": {"OMP_NUM_THREADS": "2"},
        "volumes": [{"name": "models", "persistentVolumeClaim": {"claimName": "models"}}],
        "volumeMounts": [{"name": "models", "mountPath": "/models"}],
        "podAnnotations": {"note": "true"},
        "nodeSelector": {"pool": "7"},
        "tolerations": [{"key": "spot", "operator": "Exists"}],
    }
    release = cluster.render(service, values)
    assert dry_run(cluster, release.text).stderr == ""
    ingress, is_chat = release.one("Ingress"), service == "chat"
    assert ingress["spec"]["rules"][0]["host"] == host and ingress["spec"]["tls"][0]["hosts"] == [host]
    assert release.one("NetworkPolicy")["spec"]["ingress"][0]["from"] == peers
    assert ("nginx.ingress.kubernetes.io/affinity" in ingress["metadata"]["annotations"]) == is_chat
    assert (release.one("Service")["spec"]["sessionAffinity"] == "ClientIP") == is_chat


@pytest.mark.parametrize(
    ("service", "values", "words"),
    [
        ("code", {"replica": 3}, "'replica' not allowed"),
        ("code", {"replicas": {"maximum": 3}}, "'maximum' not allowed"),
        ("code", {"replicas": {"min": 5}}, "replicas.min is above replicas.max"),
        ("code", {"replicas": {"min": 0}}, "/replicas/min"),
        ("code", {"name": "cod"}, "/name"),
        ("code", {"owner": ""}, "/owner"),
        ("code", {"image": "slimm"}, "/image"),
        ("code", {"port": 9464}, "port and monitorPort"),
        ("code", {"resources": {"limits": {"memory": "1GB"}}}, "/resources/limits/memory"),
        ("code", {"ingress": {"enabled": True}}, "/ingress/enabled"),
        ("code", {"registry": {"tenants": None}}, "/registry"),
        ("code", {"registry": {"group": ["finance"]}}, "'group' not allowed"),
        ("code", {"registry": {"shared": True}}, "/registry/shared"),
        ("code", {"needs": ["stor"]}, "/needs/0"),
        ("code", {"needs": ["OTHER"]}, "needs the variable OTHER"),
        ("code", {"config": {"retrieval": {"graph_hop": 1}}}, "graph_hop"),
        ("code", {"config": {"auth": {"secret_env": None}}}, "/config/auth"),
        ("code", {"config": {"gateway": {"url": "http://citewell.example.com/mcp"}}}, "/config/gateway/url"),
        ("code", {"secrets": {"STORE_URL": "hunter2"}}, "/secrets/STORE_URL"),
        ("code", {"secrets": {"STORE_URL": {"value": "hunter2"}}}, "'value' not allowed"),
        ("code", {"env": {"STORE_URL": "hunter2"}}, "env.STORE_URL is a secret"),
        ("code", {"env": {"OTHER_TOKEN": "hunter2"}}, "OTHER_TOKEN"),
        ("code", {"env": {"DB": "postgresql://u:hunter2@db/d"}}, "/env/DB"),
        ("sync", {"config": {"connectors": {"jira": {"token": "hunter2"}}}}, "'token'"),
        ("sync", {"config": {"connectors": {"jira": {"token_env": "hunter2"}}}}, "/config/connectors/jira/token_env"),
        ("sync", {"replicas": {"max": 2}}, "/replicas/max"),
        ("worker", TENANTS, "Set `tenant`"),
        ("worker", {**TENANTS, "tenant": "initech"}, "'initech' is not among"),
        ("api", {"tenants": {"acme": {"store": {"url_env": "STORE_URL"}}}}, "a database of its own"),
        ("api", {"apiUrl": ""}, "Set apiUrl"),
        ("chat", {"config": {"auth": {"chat": {"url": None}}}}, "Set config.auth.chat.url"),
        ("example-custom", {"image": "slim"}, "/image"),
        ("example-remote", {"url": ""}, "/url"),
    ],
)
def test_a_mistake_is_refused_by_name(tools, service, values, words):
    ended = tools.helm("template", service=service, values=values, check=False)
    assert ended.returncode and words in ended.stderr and "hunter2" not in ended.stderr


def test_the_schema_knows_the_keys_that_the_product_does():
    def section_in(kind):
        is_section = isinstance(kind, type) and issubclass(kind, BaseModel)
        return kind if is_section else next(filter(None, map(section_in, get_args(kind))), None)

    def compare(schema, section, left_out=()):
        schema = schema["additionalProperties"] if schema.get("additionalProperties") else schema
        if known := schema.get("propertyNames", {}).get("enum") or schema.get("properties"):
            assert set(known) == set(section.model_fields) - set(left_out), section
        for key, below in schema.get("properties", {}).items():
            if inner := section_in(section.model_fields[key].annotation):
                compare(below, inner, ["registry"])

    schema = json.loads((CHART / "values.schema.json").read_text())
    compare(schema["definitions"]["config"]["allOf"][-1], Settings, ["mtls", "tenants", "sources"])
    compare(schema["properties"]["registry"], Entry, ["url", "owner", "command", "env"])


def test_values_keep_their_text_and_their_kind(tools):
    config = {
        "model": {"name": TRICKY, "api_version": "2024", "context_tokens": 2_000_000},
        "retrieval": {"keyword_weight": 0.25, "rerank_candidates": 0},
        "identities": {TRICKY: ["github:no"], "a.b": []},
        "connectors": {"jira": {"live": False}},
    }
    registry = {"groups": [], "prefix": "", "version": "1.10", "tools": [TRICKY], "audience": "api://code"}
    release = tools.render("code", {"config": config, "owner": TRICKY, "registry": registry, "env": {"A": "$(B) no"}})
    written = tomllib.loads(release.one("ConfigMap", ".config")["data"]["citewell.toml"])
    for table in ("model", "retrieval", "identities"):
        assert json.dumps(written[table], sort_keys=True) == json.dumps(config[table], sort_keys=True)
    assert written["connectors"]["jira"]["live"] is False
    assert entry_of(release).model_dump(include={*registry, "owner"}) == {**registry, "owner": TRICKY}
    for described in (*release.objects, release.pod):
        assert described["metadata"]["annotations"]["citewell/owner"] == TRICKY
    assert {"name": "A", "value": "$$(B) no"} in release.container["env"]
    assert "--audience api://code" in " ".join(release.container["args"])


def test_a_service_is_given_only_the_secrets_that_it_needs(releases):
    def holders(variable):
        return {service for service in OWN if variable in variables_of(releases[service])}

    assert holders("STORE_URL") == set(OWN)
    assert holders("AUTH_SECRET") == set(OWN) - {"worker", "sync"}
    assert holders("GRAPH_URL") == {"worker", "sync", "chat"}
    assert holders("GRAPH_READER_URL") & set(SERVERS) == {"domain-search"}
    assert holders("JIRA_TOKEN") == {"sync"}
    assert holders("WAREHOUSE_URL") == {"live-sql"}
    assert holders("ATLASSIAN_SECRET") == {"gateway", "atlassian", "tracker-write"}
    assert variables_of(releases["example-custom"]) == {"HANDBOOK_PASSWORD"}
    assert all("value" not in each for service in OWN for each in releases[service].container["env"])


def test_the_services_that_handle_uploads_have_one_home_path_and_one_config(releases):
    api, *others = (releases[service] for service in ("api", "worker", "chat"))
    for other in others:
        assert other.container["args"][-2:] == api.container["args"][-2:] == ["--home", "/var/lib/citewell"]
        assert settings_of(other) == settings_of(api)


def test_a_server_has_every_tenants_home_and_a_worker_has_one(tools):
    server, worker = tools.render("code", TENANTS), tools.render("worker", {**TENANTS, "tenant": "acme"})
    mounts = {each["mountPath"]: each.get("subPath") for each in server.container["volumeMounts"]}
    homes = {name: tenant.home for name, tenant in settings_of(server).tenants.items()}
    for name, own in TENANTS["tenants"].items():
        assert tomllib.loads(server.one("ConfigMap", ".config")["data"][mounts[f"{homes[name]}/citewell.toml"]]) == own
    assert variables_of(server) == {"STORE_URL", "AUTH_SECRET", "ACME_URL", "GLOBEX_URL"}
    assert variables_of(worker) == {"ACME_URL"} and worker.container["args"][-2:] == ["--home", homes["acme"]]
    assert "ACME_URL" not in variables_of(tools.render("gateway", TENANTS))


@pytest.mark.parametrize("server", [*SERVERS, "example-custom"])
def test_the_policy_opens_a_server_to_the_gateway_alone(releases, server):
    def selected(selector):
        pods = {name: each.pod for name, each in releases.items() if each.one("Deployment")}
        return [
            name for name, pod in pods.items() if selector["matchLabels"].items() <= pod["metadata"]["labels"].items()
        ]

    policy, ports = releases[server].one("NetworkPolicy")["spec"], releases[server].container["ports"]
    names = {port["containerPort"]: port["name"] for port in ports}
    peers = {names[port["port"]]: rule["from"] for rule in policy["ingress"] for port in rule["ports"]}
    assert selected(policy["podSelector"]) == [server]
    assert releases[server].one("Service")["spec"]["selector"] == policy["podSelector"]["matchLabels"]
    (caller,) = peers.pop("http")
    assert list(caller) == ["podSelector"] and selected(caller["podSelector"]) == ["gateway"]
    monitoring = [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "monitoring"}}}]
    assert peers == ({"monitor": monitoring} if server in SERVERS else {})


def test_an_autoscaler_sets_the_replicas_only_if_there_is_a_range(tools, releases):
    ranged, fixed = releases["domain-search"], tools.render("domain-search", {"replicas": {"min": 3, "max": 3}})
    scaler = ranged.one("HorizontalPodAutoscaler")["spec"]
    assert (scaler["minReplicas"], scaler["maxReplicas"]) == (2, 8)
    assert scaler["scaleTargetRef"]["name"] == ranged.one("Deployment")["metadata"]["name"]
    assert "replicas" not in ranged.one("Deployment")["spec"]
    assert fixed.one("Deployment")["spec"]["replicas"] == 3 and not fixed.one("HorizontalPodAutoscaler")
    assert fixed.one("PodDisruptionBudget") and not releases["sync"].one("PodDisruptionBudget")


def test_pods_roll_for_a_new_setting_and_not_for_a_new_entry(tools, releases):
    assert tools.render("code", {"config": {"store": {"pool_size": 4}}}).pod != releases["code"].pod
    assert tools.render("code", {"registry": {"groups": ["finance"]}}).pod == releases["code"].pod


def test_a_pod_is_given_time_to_drain_and_is_scraped(tools):
    release = tools.render("api", {"drainSeconds": 100, "monitorPort": 9000, "monitoring": {"podMonitor": True}})
    assert "--monitor-port 9000 --drain-seconds 100" in " ".join(release.container["args"])
    assert release.pod["spec"]["terminationGracePeriodSeconds"] > 100 + 25
    assert release.pod["metadata"]["annotations"]["prometheus.io/port"] == "9000"
    (scraped,) = release.one("PodMonitor")["spec"]["podMetricsEndpoints"]
    assert {"name": scraped["port"], "containerPort": 9000} in release.container["ports"]


def test_without_mtls_a_server_is_called_over_http(tools, releases):
    plain = tools.render("code", {"mtls": {"enabled": False}})
    assert entry_of(plain).url == "http://citewell-code.research.svc:8080/mcp" and not settings_of(plain).mtls
    assert entry_of(releases["code"]).url == "https://citewell-code.research.svc:8080/mcp"
    assert "tls" not in str(plain.pod)
