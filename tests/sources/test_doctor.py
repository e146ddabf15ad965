"""`citewell doctor` and `citewell init`."""

import re
import shutil
import sqlite3
import time
import tomllib
from contextlib import closing
from dataclasses import replace

import pytest

from citewell.connectors.diagnosis import _of_addresses
from citewell.connectors.registry import connection, installed
from citewell.settings import Settings, load_settings
from citewell.stores.synced import DbSynced
from tests.sources.fakes.service import Reply
from tests.support.chats import HANDBOOK_SERVER
from tests.support.endpoint import refusal, unused_url


@pytest.fixture
def doctor(cli):
    def run(*names):
        ran = cli("doctor", "--json", *names)
        checks = ran.json["checks"]
        assert ran.code == any(check["status"] == "failed" for check in checks)
        return "\n".join(f"{check['status']} {check['name']}: {check['detail']}" for check in checks)

    return run


def test_a_sound_home_passes_every_check(company, notes, cli):
    notes.add("a", "A lantern.")
    company.synced(wait=True)
    ran = cli("doctor")
    assert ran.code == 0 and {line.split()[0] for line in ran.out.splitlines()} == {"ok"}
    parts = ["settings", "index", "graph", "embeddings", "reranker", "entailment", "model", "paths", "connectors.notes"]
    assert list(dict.fromkeys(line.split()[1] for line in ran.out.splitlines())) == parts
    assert "Signed in to Notes as bot" in ran.out and "Read 'a' and its readers" in ran.out


@pytest.mark.parametrize(
    ("picks", "reply", "told"),
    [
        ("/me", Reply(401, {}), "failed .*NOTES_TOKEN may have expired"),
        ("/me", Reply(404, {}), r"failed .*Check url in \[connectors.notes\]"),
        ("/me", Reply(200, b"<html>Sign in</html>"), "failed .*Check that http.* is its address"),
        ("/notes", Reply(403, {"message": "needs read:notes"}), "failed .*needs read:notes.*lacks a scope"),
        ("/notes/a", Reply(403, {}), "failed .*lacks a scope"),
        ("/notes", Reply(200, {"notes": []}), "warning .*lists nothing"),
        ("/notes/a/readers", Reply(403, {}), "warning .*only the owner would see it"),
        ("/notes/a/readers", Reply(200, {"readers": ["unknown"]}), "warning .*readers_if_unknown"),
        ("/groups/team", Reply(200, {"members": None}), 'warning .*"notes:group:team" in'),
    ],
)
def test_it_says_what_to_fix_in_a_connector(company, notes, doctor, picks, reply, told):
    notes.add("a", "A lantern.")
    notes.fake.fault(reply, lambda request: request.path == picks, times=5)
    assert re.search(told, doctor("notes"))
    assert not company.finds("lantern")


def test_each_connector_is_tried_whatever_is_wrong_with_another(company, notes, doctor):
    company.connect("typo", type="notes", ulr="x")
    company.connect("down", type="notes", url=unused_url(), token_env="NOTES_TOKEN")
    company.connect("unset", type="notes", url=notes.fake.url, token_env="UNSET_TOKEN")
    company.identify({"ana": ["wiki:ana"]})
    told = doctor("connectors", "settings")
    for line in ("ok connectors.notes: Signed in", "Did you mean 'url'", "Cannot reach", "UNSET_TOKEN is not set"):
        assert line in told
    assert "warning connectors.notes: It has not been synced" in told and "names the connector 'wiki'" in told


def test_readers_that_nothing_refreshes_are_a_warning(company, notes, doctor):
    notes.add("a", "A lantern.")
    company.synced()
    assert "warning" not in doctor("notes")
    with company.workspace() as workspace:
        store = DbSynced(workspace.database, "notes")
        store.save_state(replace(store.state(), refreshed=time.time() - 30 * 3600))
    assert "last read 30 hours ago" in doctor("notes")


def test_plain_http_beyond_this_machine_is_a_warning(company, notes):
    def warnings():
        return list(_of_addresses(connection("notes", load_settings(company.path).connectors["notes"])))

    assert warnings() == []
    company.connect("notes", url="http://notes.example")
    assert "unencrypted" in warnings()[0].detail


def test_models_behind_an_endpoint_are_called(company, endpoint, doctor):
    company.settings |= {"model": {"name": "m", "base_url": endpoint.url}}
    company.settings |= {"embeddings": {"model": "e", "base_url": endpoint.url}}
    company.save()
    endpoint.script["ready"] = [{"ready": True}]
    told = doctor("model", "embeddings")
    assert "ok model: m replies" in told and "ok embeddings: e gives vectors of 64" in told
    endpoint.script |= {"ready": ["Yes!"], "embed": [refusal(401, "bad key")]}
    told = doctor("model", "embeddings")
    assert "Name a model that can reply in JSON" in told and "Check the key in CITEWELL_API_KEY" in told


def test_databases_and_servers_are_called(company, doctor):
    with closing(sqlite3.connect(company.path / "shop.db")) as shop:
        shop.execute("CREATE TABLE orders (id)")
    server = {"command": HANDBOOK_SERVER, "tool": "find_pages", "arguments": {"terms": "freeze {query}", "top": 5}}
    results = {"items": "data.pages", "text": "content.body", "uri": "https://handbook.example/{slug}"}
    company.settings["databases"] = {"shop": {"path": "shop.db"}, "gone": {"path": "gone.db"}}
    company.settings["sources"] = {"good": {**server, "results": results}, "unmapped": server}
    company.save()
    told = doctor("databases", "sources")
    assert "ok databases.shop: It answers, and shows 1 table" in told and "failed databases.gone: Cannot open" in told
    assert "ok sources.good: find_pages gives results" in told and "Correct [sources.unmapped.results]" in told


def test_a_path_that_is_gone_and_a_changed_embedding_model_are_named(company, write, cli, doctor):
    cli("ingest", folder := write({"a.md": "A lantern."}))
    shutil.rmtree(folder)
    company.settings["embeddings"] = {"model": "another"}
    company.save()
    told = doctor("paths", "index")
    assert f"warning paths: {folder} was ingested, and is gone" in told and re.search("failed index.*--reembed", told)


@pytest.mark.sqlite_only
def test_a_damaged_index_and_broken_settings_are_results(home, write, cli, doctor):
    cli("ingest", "--no-wait", write({f"{n}.md": f"Lantern {n}. " * 400 for n in range(20)}))
    with closing(sqlite3.connect(home / "citewell.db")) as index:
        (page,) = index.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'contents'").fetchone()
        (size,) = index.execute("PRAGMA page_size").fetchone()
    with (home / "citewell.db").open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    assert re.match("failed index: .*Restore it", doctor("index"))
    (home / "citewell.toml").write_text("[model")
    assert doctor().startswith("failed settings: Cannot read")


def test_an_unknown_name_lists_the_known(cli):
    ran = cli("doctor", "jira")
    assert ran.code == 2 and "There are: settings, index" in ran.err


def test_init_changes_no_setting_and_never_overwrites(tmp_path, cli):
    home = tmp_path / "new" / "home"
    assert cli("init", "--home", home).code == 0
    assert load_settings(home) == Settings() and (home / "citewell.toml").read_text() == cli("init", "--print").out
    (home / "citewell.toml").write_text("# mine")
    ran = cli("init", "--home", home)
    assert ran.code == 1 and "was left alone" in ran.err and (home / "citewell.toml").read_text() == "# mine"


def test_all_that_init_shows_is_valid_once_uncommented(cli):
    uncommented = re.sub(r"(?m)^# ", "", cli("init", "--print").out)
    with_optional_keys = re.sub(r"(?m)^# (?=\w+ = )", "", uncommented)
    tables = Settings.model_validate(tomllib.loads(uncommented)).connectors
    connections = [connection(name, table) for name, table in tables.items()]
    assert {each.settings.type for each in connections} == set(installed())
    for each in connections:
        assert (
            tomllib.loads(with_optional_keys)["connectors"][each.name].keys()
            <= each.kind.settings_type.model_fields.keys()
        )
