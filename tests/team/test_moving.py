"""From a laptop to a team and back, by export and import."""

from contextlib import nullcontext
from datetime import UTC, datetime
from functools import cache

import pytest
import tomlkit

from citewell import Citewell
from citewell.app.backup.importing import import_home
from citewell.app.demo import prepare_demo
from citewell.app.working import in_background
from citewell.core.access import OWNER
from citewell.core.errors import CitewellError
from citewell.models.local import LocalEntailer, LocalReranker
from tests.support import backups
from tests.support.arcadedb import GRAPH_SETTINGS, scratch_arcadedb
from tests.support.backups import contents_of, new_home, opened
from tests.support.postgres import PASSWORD
from tests.support.values import eventually

STORE_SETTINGS = '[store]\nurl_env = "STORE"\npool_size = 2\n'


@pytest.fixture
def team(tmp_path, postgres, endpoint, monkeypatch):
    monkeypatch.setenv("STORE", postgres.new_database())
    return new_home(tmp_path / "team", endpoint, STORE_SETTINGS)


@pytest.fixture
def move(cli, tmp_path):
    def export_and_import(source, target):
        backup = tmp_path / f"{source.name}.tar.gz"
        for ran in (cli("export", backup, "--force", "--home", source), cli("import", backup, "--home", target)):
            assert ran.code == 0, ran.err
            assert PASSWORD not in ran.out + ran.err
        return ran

    return export_and_import


def test_the_demo_question_has_one_answer_everywhere(tmp_path, postgres, move, monkeypatch):
    for model in (LocalReranker, LocalEntailer):  # each is loaded once, and keeps its scores
        monkeypatch.setattr(f"citewell.app.workspace.{model.__name__}", cache(model))
    demo = prepare_demo(tmp_path / "laptop")
    settings = tomlkit.parse((demo.home / "citewell.toml").read_text())
    settings["databases"]["warehouse"]["path"] = str(demo.home / "warehouse.duckdb")  # which no backup holds

    def team_home(name):
        for variable, url in {"STORE": postgres.new_database(), **arcadedb.new_database().environment}.items():
            monkeypatch.setenv(variable, url)
        (tmp_path / name).mkdir()
        (tmp_path / name / "citewell.toml").write_text(tomlkit.dumps(settings) + STORE_SETTINGS + GRAPH_SETTINGS)
        return tmp_path / name

    def answer_in(home, *ingested):
        with Citewell(home) as citewell:
            assert not ingested or not citewell.ingest(*ingested).failed
            assert citewell.status()["pending_vectors"] == 0
            answer = citewell.ask(demo.questions[0], now=datetime(2026, 3, 12, tzinfo=UTC))
        with opened(home) as workspace:  # a search would go on without the graphs
            assert workspace.graphs.links.neighbours(OWNER, ["fin-7"], [])
            assert "Ticket:DATA-412" in workspace.graphs.lineage.around(OWNER, ["larkspout::fct_orders"], 1)
        return answer.model_dump(include={"status", "claims", "evidence", "changes", "impact", "gaps"})

    on_the_laptop = answer_in(demo.home, demo.folder)
    assert on_the_laptop["status"] == "answered" and len(on_the_laptop["evidence"]) > 5
    with scratch_arcadedb() as arcadedb:
        assert answer_in(team_home("ingested"), demo.folder) == on_the_laptop
        move(demo.home, imported := team_home("imported"))
        assert answer_in(imported) == on_the_laptop
        assert "without [store] and [graph]" in move(imported, tmp_path / "back").err
    assert answer_in(tmp_path / "back") == on_the_laptop


def test_every_table_is_copied_or_known_to_be_made_anew(team):
    with opened(team) as workspace, workspace.database.read() as connection:
        tables = {row[0] for row in connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")}
    of_the_engine = {"citewell_schema", "tokenised", "token_totals", "postings"}
    assert tables - of_the_engine == {*backups.TABLES, "vectors", "uploaded", "meta", "awaited", "job_pauses"}


def test_everything_travels_to_a_team_and_back(team, home, endpoint, move, tmp_path):
    backups.stock(new_home(home, endpoint), tmp_path)
    held = contents_of(home)
    endpoint.requests.clear()
    assert f"under {team}" in move(home, team).err
    backups.require_same(team, held)
    move(team, back := tmp_path / "back")
    backups.require_same(back, held)
    assert not endpoint.requests
    assert [path.name for path in team.iterdir()] == ["citewell.toml"]
    for each in (team, back):
        backups.require_usable(each, endpoint, tmp_path)


def test_everything_that_a_team_made_travels(team, home, endpoint, move, cli, tmp_path):
    backups.stock(team, tmp_path)
    held = contents_of(team)
    move(team, home)
    backups.require_same(home, held)
    backups.require_usable(home, endpoint, tmp_path)
    refused = cli("import", tmp_path / "team.tar.gz", "--home", team)
    assert refused.code == 2 and "is in use" in refused.err
    assert contents_of(team) == held


@pytest.mark.parametrize("is_killed", [False, True])
def test_an_import_that_failed_is_run_again_from_another_home(
    team, home, endpoint, cli, tmp_path, monkeypatch, is_killed
):
    backups.stock(new_home(home, endpoint), tmp_path)
    backup = tmp_path / "b.tar.gz"
    assert cli("export", backup).code == 0
    if is_killed:
        monkeypatch.setattr("citewell.app.backup.importing._undone_on_failure", lambda *_: nullcontext())
    elsewhere = new_home(tmp_path / "elsewhere", endpoint, STORE_SETTINGS)
    with opened(elsewhere) as workspace, backup.open("rb") as file, pytest.raises(CitewellError, match="No space"):
        import_home(workspace, file, "it", backups.fail_midway)
    assert {name for name, rows in contents_of(team).items() if rows} == (
        {"uploads", "incoming"} if is_killed else set()
    )
    assert cli("import", backup, "--home", team).code == 0
    backups.require_same(team, contents_of(home))


def test_a_worker_that_is_already_running_takes_up_what_was_imported(team, home, endpoint, move, tmp_path):
    backups.stock(new_home(home, endpoint), tmp_path)
    (team / "citewell.toml").write_text((team / "citewell.toml").read_text().replace("pool_size = 2", ""))
    with opened(team) as workspace, in_background(workspace):
        assert not backups.found(workspace, "upload", "ana")
        move(home, team)
        eventually(lambda: workspace.jobs.counts() == {"queued": 0, "running": 0, "failed": 1})
        assert {"was queued", "was running"} <= {
            hit.text.rstrip(".").partition("upload ")[2] for hit in backups.found(workspace, "upload", "ana")
        }


def test_an_export_during_an_ingest_is_of_one_moment(team, cli, tmp_path):
    backups.require_snapshots_whole(cli, team, tmp_path / "spare", tmp_path)
