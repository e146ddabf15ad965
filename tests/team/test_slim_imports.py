"""The gateway and the live servers need none of what the slim image leaves out."""

import json
import re
import sqlite3
from contextlib import closing

from tests.gateway.deployment import Deployment, call, post
from tests.gateway.identity_provider import IdentityProvider
from tests.sources.fakes.databricks import FakeDatabricks
from tests.sources.fakes.drive import FakeDrive
from tests.sources.fakes.github import FakeGitHub
from tests.sources.fakes.jira import FakeJira
from tests.sources.test_tracker_write import LOG
from tests.support.monitor import MONITORED, Monitor

LEFT_OUT = {
    "torch",
    "sentence_transformers",
    "transformers",
    "onnxruntime",
    "tokenizers",
    "streamlit",
    "jpype",
    "arcadedb_embedded",
}
TELLS_OF_IMPORTS = {"PYTHONPROFILEIMPORTTIME": "1"}
CALLS = {
    "atlassian": ("search_jira", {"query": "lantern"}),
    "github": ("search_pull_requests", {"query": "lantern"}),
    "databricks": ("search_catalog", {"query": "lantern"}),
    "google-drive": ("search_drive", {"query": "lantern"}),
    "live-sql": ("run_readonly_sql", {"sql": "select name from lamps"}),
}


def require_slim(services):
    for service in services:
        Monitor(service).until("ok")
        imported = set(re.findall(r"^import time:.*\| +(\w+)", service.log.read_text(), re.MULTILINE))
        assert "uvicorn" in imported and not imported & LEFT_OUT, service.process.args


def test_each_answers_a_call_without_importing_them(tmp_path):
    with FakeJira() as jira, FakeGitHub(tmp_path / "git") as github, FakeDrive() as drive, FakeDatabricks() as catalog:
        jira.add_project("DQ", [("user", "admin")])
        jira.add_issue("DQ", "An open lantern")
        github.add_repo("acme/shop").pull_request("An open lantern", "It smokes.")
        drive.add_doc("Open", "An open lantern", readers=["sync@acme.example"])
        catalog.add_table("main.marts.lamps", comment="One row per open lantern.")
        with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
            shop.executescript("create table lamps as select 'An open lantern' as name")
        connectors = {
            "jira": {**jira.settings(), "allow_writes": True},
            "code": {"type": "github", "url": github.origin, "token_env": "CODE", "repos": ["acme/shop"]},
            "drive": {key: value for key, value in drive.settings().items() if key != "subject"},
            "catalog": {"type": "databricks", "url": catalog.url, "token_env": "CATALOG"},
        }
        with Deployment(tmp_path / "site", connectors=connectors, databases={"shop": {"path": "../shop.db"}}) as site:
            key = json.dumps(json.loads(drive.user_key) | {"token_uri": f"{drive.url}/token"})
            tokens = {"JIRA_TOKEN": jira.token, "CODE": github.token, "DRIVE_KEY": key, "CATALOG": catalog.token}
            site.environment |= TELLS_OF_IMPORTS | tokens
            servers = {name: site.serve(name, *MONITORED) for name in (*CALLS, "tracker-write")}
            for name, server in servers.items():
                site.register(name, url=server.url)
            gateway = site.start("gateway", "--port", 0, *MONITORED)
            for name, (tool, arguments) in CALLS.items():
                assert "open lantern" in str(call(gateway.url, None, f"{name}_{tool}", **arguments))
            log, forms = {"name": "tracker-write_log_work", "arguments": LOG[1]}, {"elicitation": {"form": {}}}
            assert "inputRequests" in post(gateway.url, None, "tools/call", log, capabilities=forms).text
            require_slim([gateway, *servers.values()])


def test_nor_does_signing_in_import_them(tmp_path):
    with IdentityProvider() as provider, FakeDatabricks() as catalog:
        provider.add_user("ana@acme.example", "acme")
        connectors = {"catalog": {"type": "databricks", "url": catalog.url, "token_env": "CATALOG"}}
        with Deployment(tmp_path / "site", provider, connectors=connectors) as site:
            site.environment |= TELLS_OF_IMPORTS
            site.register("databricks", url=(server := site.serve("databricks", *MONITORED)).url)
            gateway = site.start("gateway", "--port", 0, *MONITORED)
            assert "databricks_search_catalog" in post(gateway.url, site.token("ana@acme.example"), "tools/list").text
            require_slim([gateway, server])
