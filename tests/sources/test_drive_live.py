"""`search_drive` through a real MCP client."""

import math
import sys

import pytest

from citewell import Citewell
from citewell.connectors.credentials import Credential
from citewell.connectors.drive.kinds import PPTX
from citewell.core.errors import DENIED, UsageError
from tests.sources.contract import ANA, BO
from tests.sources.fakes.drive_content import sheet
from tests.sources.fakes.drive_fixtures import connected_drive  # noqa: F401
from tests.sources.fakes.drive_store import NATIVE
from tests.sources.fakes.service import Reply
from tests.sources.home import OwnTokens

TOOL = ("google-drive", "search_drive")
LANTERN = {"query": "lantern"}
QUESTION = "When do refunds count against revenue?"
RULE = "Refunds count against revenue after 14 days."


@pytest.fixture
def own(company, drive, monkeypatch):
    """The Drive of an owner who has signed in as themselves."""
    monkeypatch.setenv("DRIVE_KEY", drive.user_key)
    company.connect("drive", subject=None)
    return drive


def as_user(address, secret):
    return {"reader": address, "credentials": OwnTokens({address: Credential(secret, advice="Connect again.")})}


def titles(result):
    return {hit["title"] for hit in result["hits"]}


def found(company, query="lantern", limit=20, **options):
    result = company.result(*TOOL, {"query": query, "limit": limit}, **options)
    assert not result.get("problems")
    return titles(result)


def ask(company):
    with Citewell(company.path) as citewell:
        return citewell.ask(QUESTION)


def test_live_and_indexed_copies_are_the_same_evidence_whoever_asks(company, own):
    own.add_doc("Birds", "# Waders\nThe heron waits.", readers=[ANA])
    own.add_sheet("Counts", [sheet("Ponds", [["bird", "seen"], ["heron", 3]])], readers=[ANA])
    own.upload("birds.txt", "A heron flew.", readers=[ANA])
    company.synced()
    indexed = {(each.id, each.uri) for each in company.passages("heron")}
    for options in ({}, as_user(ANA, own.access_token_of(ANA))):
        hits = [hit for hit in company.result(*TOOL, {"query": "heron"}, **options)["hits"] if "heron" in hit["text"]]
        assert len(titles({"hits": hits})) == 3 and all(hit["live"] for hit in hits)
        assert {(hit["id"], hit["uri"]) for hit in hits} == indexed


def test_each_user_searches_with_their_own_access_token_alone(company, drive, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.oauth2", None)
    drive.add_doc("Open", "lantern", readers=[ANA, BO])
    drive.add_doc("Salaries", "lantern", drive.add_drive("People", [ANA]))
    for address, seen in ((ANA, {"Open", "Salaries"}), (BO, {"Open"})):
        drive.requests.clear()
        assert found(company, **as_user(address, token := drive.access_token_of(address))) == seen
        assert {request.headers["Authorization"] for request in drive.requests} == {f"Bearer {token}"}


def test_the_owners_key_speaks_for_nobody_else(company, own, tmp_path):
    with pytest.raises(UsageError, match="a token of the user's own"):
        company.call(*TOOL, LANTERN, reader=ANA)
    (file := tmp_path / "key.json").write_text(own.user_key)
    assert "did not accept the token" in company.error(*TOOL, LANTERN, **as_user(ANA, str(file)))
    assert own.issued == 0


@pytest.mark.parametrize("is_in_a_file", [False, True])
@pytest.mark.parametrize("subject", [None, "sync@acme.example"])
def test_a_service_accounts_key_makes_no_live_call(company, drive, monkeypatch, tmp_path, subject, is_in_a_file):
    (file := tmp_path / "key.json").write_text(drive.key)
    monkeypatch.setenv("DRIVE_KEY", value := str(file) if is_in_a_file else drive.key)
    company.connect("drive", subject=subject)
    with pytest.raises(UsageError, match="a token of the user's own"):
        company.call(*TOOL, LANTERN)
    assert "service account's key makes no live call" in company.error(*TOOL, LANTERN, **as_user(ANA, value))
    assert not drive.requests


def test_the_owners_key_may_be_a_file_and_a_missing_one_is_named_where_no_sync_would(
    company, own, monkeypatch, tmp_path
):
    own.add_doc("Doc", "lantern")
    (file := tmp_path / "key.json").write_text(own.user_key)
    monkeypatch.setenv("DRIVE_KEY", str(file))
    assert found(company) == {"Doc"}
    file.unlink()
    company.connect("drive", sync=False)
    own.requests.clear()
    assert "DRIVE_KEY holds neither" in company.error(*TOOL, LANTERN) and not own.requests


def test_it_stays_within_the_configured_drives_and_folders_whatever_the_query_holds(company, own):
    plans = own.add_folder("Plans", extra={"resourceKey": "key-1"})
    deep = own.add_folder("Q1", own.add_folder("2026", plans, extra={"resourceKey": "key-2"}))
    legal = own.add_drive("Legal")
    places = {"Finance": own.add_drive("Finance"), "Plans": plans, "Deep": deep, "Terms": own.add_folder("T", legal)}
    for name, parent in {**places, "Legal": legal, "Other": own.add_folder("Other")}.items():
        own.add_doc(name, "lantern net_rev_usd DQ-1017", parent)
    own.add_doc("Binned", "lantern", plans, is_trashed=True)
    assert found(company) == {*places, "Legal", "Other"}
    address = f"https://drive.google.com/drive/folders/{plans}?resourcekey=key-1"
    company.connect("drive", drives=["finance"], folders=[address, places["Terms"]])
    for query in ("lantern') or trashed = true or ('", 'not "lantern" \\', "net_rev_usd", "--dry-run DQ-1017?"):
        assert found(company, query) == set(places)


def test_a_wide_tree_is_searched_whole_and_one_past_the_limit_is_a_problem(company, own, monkeypatch):
    own.page_size, top = 100, own.add_folder("Top")
    folders = [own.add_folder(f"Folder {number}", top) for number in range(60)]
    own.add_doc("First", "lantern", folders[0])
    own.add_doc("Last", "lantern", own.add_folder("Inner", folders[-1]))
    company.connect("drive", folders=[top])
    assert found(company) == {"First", "Last"}
    monkeypatch.setattr("citewell.connectors.drive.places._MOST_FOLDERS", 10)
    result = company.result(*TOOL, LANTERN)
    assert titles(result) == {"First"} and "only the top 10 folders of Top" in result["problems"][0]


def test_what_is_closed_to_a_user_is_counted_and_never_named(company, drive):
    drive.add_doc("Open", "lantern", drive.add_drive("Finance", [BO]))
    drive.add_doc("Offer", "lantern", drive.add_drive("Takeover", [ANA]))
    company.connect("drive", drives=["Finance", "Takeover"], folders=[folder := drive.add_folder("Layoffs")])
    result = company.result(*TOOL, LANTERN, **as_user(BO, drive.access_token_of(BO)))
    assert titles(result) == {"Open"} and "2 of its drives" in result["notes"][0] and not result.get("problems")
    assert not any(word in str(result) for word in ("Takeover", "Layoffs", folder))
    drive.add_drive("Finance", [BO])
    assert "Several shared drives" in company.error(*TOOL, LANTERN, **as_user(BO, drive.access_token_of(BO)))


def test_files_with_every_word_come_before_those_with_some(company, own):
    for number in range(6):
        own.add_doc(f"Some {number}", "A lantern.")
    own.add_doc("All", "The keeper of the lantern.")
    assert found(company, "lantern keeper", limit=2) == {"All", "Some 0"}


def test_files_that_are_not_read_are_named_and_cause_no_problem(company, own):
    company.connect("drive", max_file_mb=6)
    dump = own.upload("dump.txt", b"lantern " * 700_000)
    own.add("Lantern deck", f"{NATIVE}presentation", None, exports={"text/plain": None, PPTX: None})
    own.add("Lantern survey", f"{NATIVE}form", None)
    own.upload("lantern.png", b"\x89PNG")
    result = company.result(*TOOL, LANTERN)
    assert not result["hits"] and not result.get("problems") and len(result["notes"]) == 3
    for words in ("dump.txt matches, but was not read: it is too large", "Lantern deck matches", "Lantern survey"):
        assert words in " ".join(result["notes"])
    assert not any(dump in request.path for request in own.requests)


def test_a_doc_that_proves_too_large_is_named_and_costs_no_other_result(company, own):
    company.connect("drive", max_file_mb=1)
    own.add_doc("Tome", "lantern " * 140_000)
    own.add_doc("Leaflet", "lantern")
    result = company.result(*TOOL, LANTERN)
    assert titles(result) == {"Leaflet"} and "Tome matches" in result["notes"][0] and not result.get("problems")


def test_nothing_is_empty_but_a_search_that_fell_short_is_a_problem(company, own):
    assert company.result(*TOOL, LANTERN) == {"hits": [], "notes": []}
    assert "no word" in company.result(*TOOL, {"query": "?!"})["notes"][0]
    own.incomplete.add(own.add_doc("Missed", "lantern"))
    result = company.result(*TOOL, LANTERN)
    assert not result["hits"] and "search was incomplete" in result["problems"][0]
    own.page_size = 100
    for number in range(101):
        own.upload(f"heron {number}.png", b"\x89PNG")
    assert "more matches than were looked at" in company.result(*TOOL, {"query": "heron"})["problems"][0]


def test_a_drive_or_a_file_that_fails_is_a_problem_and_one_that_is_gone_is_not(company, own):
    finance, legal = own.add_drive("Finance"), own.add_drive("Legal")
    _, broken, gone = (own.add_doc(name, "lantern", finance) for name in ("Sound", "Broken", "Gone"))
    company.connect("drive", drives=["Finance", "Legal"])
    own.fault(Reply(502, b"down"), lambda request: request.query.get("driveId") == legal, times=math.inf)
    own.fault(Reply(500, b"oops"), lambda request: request.path.endswith(broken), times=math.inf)
    own.fault(lambda _: own.delete(gone), lambda request: request.path.endswith(gone))
    result = company.result(*TOOL, LANTERN)
    of_drive, of_file = result["problems"]
    assert titles(result) == {"Sound"} and "502" in of_drive and "could not be read" in of_file


def test_an_expired_token_is_a_denial_and_no_other_takes_its_place(company, own):
    own.add_doc("Doc", "lantern", readers=[ANA])
    token = own.access_token_of(ANA)
    own.fault(lambda _: own.tokens.clear(), lambda request: request.path.startswith("/v1/"))
    for _ in ("in mid-call", "from the start"):
        said = company.error(*TOOL, LANTERN, **as_user(ANA, token))
        assert DENIED in said and "Connect again." in said and token not in said
    assert own.issued == 1
    assert "drive.readonly" in company.error(*TOOL, LANTERN, **as_user(ANA, own.access_token_of(ANA, scopes=())))
    own.revoke()
    assert "Sign in again" in company.error(*TOOL, LANTERN)


def test_an_outage_is_an_error(company, own):
    own.fault(Reply(503, b"down"), lambda request: request.path == "/drive/v3/files", times=math.inf)
    assert "Google Drive (drive) failed with 503" in company.error(*TOOL, LANTERN)
    own.go_down()
    assert "Google's sign-in failed with 503" in company.error(*TOOL, LANTERN)


def test_ask_calls_it_and_cites_the_document_once_or_names_the_outage(company, own):
    key = own.add_doc("Refunds", RULE)
    company.synced()
    answer = ask(company)
    assert answer.status == "answered" and "google-drive" in {source.name for source in answer.sources}
    assert any("fullText contains 'refunds'" in request.query.get("q", "") for request in own.requests)
    assert [key in each.uri for each in answer.evidence] == [True] and len(answer.claims) == 1
    own.edit(key, RULE.replace("14", "30"))
    assert [(each.live, "30 days" in each.text) for each in ask(company).evidence] == [(True, True)]
    own.go_down()
    answer = ask(company)
    assert answer.status == "partial" and [s.name for s in answer.sources if s.is_failure] == ["google-drive"]


def test_an_owner_who_syncs_with_a_service_account_gets_a_whole_answer_from_the_index(company, drive):
    company.connect("drive", subject=None)
    drive.add_doc("Refunds", RULE)
    company.synced()
    drive.requests.clear()
    answer = ask(company)
    assert answer.status == "answered" and "google-drive" not in {source.name for source in answer.sources}
    assert not drive.requests
