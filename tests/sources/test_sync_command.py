"""`citewell sync`, and what searches, answers and `status` say of a sync."""

import math
import signal

import pytest

from citewell import Citewell
from citewell.stores.synced import DbSynced
from citewell.ui.panels import rendered
from tests.sources.contract import ANA, fill, kept
from tests.sources.fakes.service import Reply
from tests.support.values import eventually, said


def test_it_reports_each_connector_and_leaves_vectors_done(company, notes, cli):
    notes.add("a", "Refunds take five working days.")
    assert cli("sync").out == "notes: 1 added, 0 updated, 0 removed, 0 unchanged.\n"
    report = cli("sync", "notes", "--json").json
    assert (report["unchanged"], report["failed"], report["connectors"][0]["is_complete"]) == (1, [], True)
    status = cli("status", "--json").json
    assert status["pending_vectors"] == 0
    assert [(own["name"], own["documents"], own["problem"]) for own in status["connectors"]] == [("notes", 1, "")]
    assert cli("status", "--json", "--as", "stranger").json["connectors"][0]["documents"] == 0
    assert "notes: 1 document, synced 20" in cli("status").out


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["wiki"], "There are: notes"),
        (["--every", "10"], "with its unit"),
        (["--every", "0s"], "at least a second"),
        (["--every", "1m", "--full"], "first, and then with --every"),
        (["--forget"], "takes the connectors' names"),
        (["--forget", "wiki"], "There is no connector 'wiki'"),
    ],
)
def test_wrong_usage_is_explained(company, notes, cli, arguments, told):
    ran = cli("sync", *arguments)
    assert ran.code == 2 and told in ran.err and not notes.fake.requests


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"type": "wiki"}, "there is no 'wiki'. Use one of: confluence"),
        ({"ulr": "x"}, "unknown key 'connectors.notes.ulr'. Did you mean 'url'?"),
        ({"token_env": "ATATT3xFfGF0-pasted=by=mistake"}, "not the secret itself"),
    ],
)
def test_wrong_settings_are_explained(company, notes, cli, keys, told):
    company.connect("notes", **keys)
    ran = cli("sync")
    assert ran.code == 2 and told in ran.err and "ATATT" not in ran.err


def test_one_connector_that_fails_does_not_stop_another(company, notes, cli):
    notes.add("a", "A lantern.")
    company.connect("other", type="notes", url=notes.fake.url, token_env="UNSET_TOKEN")
    ran = cli("sync", "--no-wait")
    assert ran.code == 1 and "UNSET_TOKEN is not set" in ran.err and company.finds("lantern", ANA)


def test_an_empty_listing_closes_documents_and_deletes_none(company, notes):
    fill(notes, 12)
    company.synced()
    held, notes.fake.notes = notes.fake.notes, {}
    assert "It lists nothing" in company.sync().failed[0].reason
    assert (len(kept(company, 12)), kept(company, 12, ANA)) == (12, [])
    notes.fake.notes = held
    company.synced()
    assert len(kept(company, 12, ANA)) == 12


def test_a_long_rate_limit_is_kept_between_runs(company, notes):
    notes.fake.fault(notes.throttled(3600), notes.is_listing)
    assert "wait of 3600 s" in company.sync().failed[0].reason
    notes.fake.requests.clear()
    assert "left alone" in company.sync().failed[0].reason and not notes.fake.requests


def test_an_item_that_fails_is_named_to_the_owner_and_tried_again(company, notes, cli):
    fill(notes, 3)
    notes.fake.fault(Reply(500, {"message": "broken"}), lambda r: r.path == "/notes/item1", times=math.inf)
    assert [problem.path for problem in company.sync().failed] == ["notes: item1"]
    assert kept(company, 3) == [0, 2]
    assert "Failed: notes: item1" in cli("status").out and "item1" not in cli("status", "--json", "--as", ANA).out
    values = {"status": cli("status", "--json").json, "most": 10, "is_owner": True, "folders": [], "uploads": []}
    assert "1 item could not be fetched" in rendered("sources", **values)
    assert "<h2>Not synced</h2>" in rendered("problems", **values)
    notes.fake.recover()
    company.synced()
    assert kept(company, 3) == [0, 1, 2] and "!" not in cli("status").out


def test_two_runs_of_one_connector_never_overlap(company, notes):
    with company.workspace() as workspace, DbSynced(workspace.database, "notes").alone():
        assert "Another process is syncing notes" in company.sync().failed[0].reason


def test_what_a_removed_connector_left_is_named_until_it_is_forgotten(company, notes, cli):
    fill(notes, 2)
    company.synced()
    company.settings["connectors"].clear()
    company.save()
    assert "citewell sync --forget notes" in cli("status").out and kept(company, 2) == [0, 1]
    assert cli("sync", "--forget", "notes", "--json").json["removed"] == 2
    assert kept(company, 2) == [] and cli("status", "--json").json["connectors"] == []


@pytest.mark.sqlite_only
def test_on_an_interval_it_follows_edits_and_ends_on_sigterm(company, notes):
    notes.add("a", "A lantern.")
    process = company.start_sync("--every", "1s")
    try:
        eventually(lambda: company.finds("lantern"))
        notes.edit("a", "A beacon.")
        eventually(lambda: company.finds("beacon"))
        process.send_signal(signal.SIGTERM)
        out, _ = process.communicate(timeout=60)
    finally:
        process.kill()
    assert process.returncode == 0 and out.startswith("notes: 1 added")


def test_an_index_that_a_sync_left_behind_never_passes_for_nothing_found(company, notes):
    notes.add("a", "Refunds take five working days.")
    with Citewell(company.path) as citewell:
        answer = citewell.ask("How long do refunds take?")
        assert answer.status == "partial" and "notes has not been synced" in answer.gaps[0]
        citewell.sync()
        assert citewell.ask("Who repairs the roof?").status == "not_found"
        notes.fake.fault(Reply(403, {"message": "space MERGER is closed"}), notes.is_listing)
        citewell.sync()
        assert "MERGER" in citewell.search("roof").problems[0]
        assert not citewell.search("roof", collections="another").problems
        answer = citewell.ask("How long do refunds take?", reader=ANA)
        assert (answer.status, said(answer)) == ("partial", "Refunds take five working days.")
        assert "The last sync of notes is incomplete" in answer.gaps[0] and "MERGER" not in answer.model_dump_json()
        citewell.sync()
        assert citewell.ask("How long do refunds take?").status == "answered"
