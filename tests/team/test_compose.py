"""The Compose file as docker-compose reads it. No container engine is needed, and no container is started."""

import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import typer

from citewell.app.workspace import SERVERS
from citewell.cli.main import app
from citewell.gateway.registry import entries_in, registry_texts
from citewell.settings import load_settings
from citewell.stores.graph.account import Account
from tests.support.arcadedb import PASSWORDS, scratch_arcadedb
from tests.support.kubernetes import DEPLOY
from tests.support.postgres import TEAM_PROGRAMS

SECRETS = {
    "POSTGRES_PASSWORD": "st0re",
    "AUTH_SECRET": "s1gning",
    "GRAPH_ROOT_PASSWORD": PASSWORDS["ROOT_PASSWORD"],
    "GRAPH_WRITER_PASSWORD": "wr1terwr1ter",
    "GRAPH_READER_PASSWORD": "re4derre4der",
}
SETTINGS = load_settings(DEPLOY / "compose")


def read(secrets):
    options = ["--file", DEPLOY / "compose.yaml", "--env-file", "/dev/null", "--profile", "sync"]
    command = [TEAM_PROGRAMS / "docker-compose", *options, "config", "--format", "json"]
    return subprocess.run(command, env={"HOME": "/nonexistent", **secrets}, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    ended = read(SECRETS)
    assert (ended.returncode, ended.stderr) == (0, "")
    return json.loads(ended.stdout)["services"]


@pytest.fixture(scope="module")
def options(services):
    """Of each of Citewell's services, as its command line reads them."""
    commands = {name: each["command"] for name, each in services.items() if each.get("command")}
    known = typer.main.get_command(app).commands
    return {name: known[first].make_context(first, rest).params for name, (first, *rest) in commands.items()}


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    ended = read({name: value for name, value in SECRETS.items() if name != missing})
    assert ended.returncode and missing in ended.stderr


def test_each_service_has_its_settings_and_is_checked_at_its_monitor_port(services, options):
    assert set(options) == {*SERVERS, "gateway", "worker", "sync", "api", "chat"}
    for name, service in ((name, services[name]) for name in options):
        assert f":{options[name]['monitor_port']}/healthz" in service["healthcheck"]["test"][-1]
        assert service["read_only"] and SETTINGS.store.url_env in service["environment"]
        assert (SETTINGS.auth.secret_env in service["environment"]) == (name not in ("worker", "sync"))
        mounts = {each["target"]: each.get("source") for each in service["volumes"]}
        assert Path(mounts["/var/lib/citewell/citewell.toml"]) == DEPLOY / "compose" / "citewell.toml"


def test_the_registry_names_each_server_where_it_listens(services, options):
    (folder,) = (
        each["source"] for each in services["gateway"]["volumes"] if each["target"] == SETTINGS.gateway.registry
    )
    entries = entries_in(registry_texts(Path(folder)), SETTINGS.gateway.url)
    assert set(entries) == set(SERVERS)
    for name, entry in entries.items():
        assert entry.url == options[name]["url"] == f"http://{options[name]['name']}:8765/mcp"
        assert SETTINGS.graph.url_env not in services[name]["environment"]


def test_only_the_gateway_the_chat_and_the_api_are_published_and_on_loopback(services, options):
    published = {
        (port["host_ip"], int(port["published"])): (name, port["target"])
        for name, service in services.items()
        for port in service.get("ports", [])
    }
    urls = {"gateway": SETTINGS.gateway.url, "chat": SETTINGS.auth.chat.url, "api": options["api"]["url"]}
    assert published == {
        ("127.0.0.1", urlsplit(url).port): (
            services[name].get("network_mode", name).split(":")[-1],
            options[name]["port"],
        )
        for name, url in urls.items()
    }
    assert services["chat"]["network_mode"] == services["gateway"]["network_mode"]
    assert options["chat"]["monitor_port"] != options["gateway"]["monitor_port"]


def test_the_graph_is_set_up_with_an_account_that_only_reads(services, monkeypatch):
    with scratch_arcadedb() as server:

        def here(url):
            return url.replace("arcadedb:2480", f"127.0.0.1:{server.port}")

        def set_up(**changed):
            environment = {name: here(value) for name, value in services["graph-setup"]["environment"].items()}
            command = [sys.executable, services["graph-setup"]["volumes"][0]["source"]]
            return subprocess.run(command, env=environment | changed, capture_output=True, text=True)

        assert set_up(READER_PASSWORD="an-earlier-one").stderr == set_up().stderr == ""
        for variable in (SETTINGS.graph.url_env, SETTINGS.graph.reader_url_env):
            monkeypatch.setenv(variable, here(services["chat"]["environment"][variable]))
        writer, reader = Account(SETTINGS.graph.url_env, 60), Account(SETTINGS.graph.reader_url_env, 60)
        writer.define("CREATE VERTEX TYPE Note")
        writer.write("CREATE (:Note {text: 'kept'})", {})
        assert reader.query("MATCH (n:Note) RETURN n.text AS text", {}) == [{"text": "kept"}]
        assert not reader.may_run("MATCH (n:Note) DELETE n")
        assert "Check its passwords" in set_up(ROOT_PASSWORD="a-wrong-one").stderr
