"""From a source's grants to who finds a document."""

import math

from tests.sources.contract import ANA, BO, CY, PEOPLE
from tests.sources.fakes.service import Reply


def test_an_address_stands_for_its_account_in_any_case_and_a_public_note_is_everyones(company, notes):
    notes.add("a", "A lantern.", ["Ana@Acme.example"])
    notes.add("b", "A beacon.", ["public"])
    company.synced()
    assert company.readers_of("lantern", *PEOPLE, "ana") == [ANA]
    assert company.readers_of("beacon", *PEOPLE) == list(PEOPLE)


def test_accounts_and_groups_are_mapped_and_a_change_of_the_map_holds_at_the_next_sync(company, notes):
    notes.add("a", "A lantern.", ["u-17", ANA, "#outside"])
    report = company.synced()
    assert company.readers_of("lantern", "u-17", "dee", "ana", "x,auditors") == []
    assert "notes:u-17" in " ".join(report.notes) and "notes:group:outside" in " ".join(report.notes)
    company.identify({"dee": ["notes:u-17"], "ana": [ANA], "auditors": ["notes:group:outside"]})
    assert not company.synced().notes
    assert company.readers_of("lantern", "u-17", "dee", "ana", "x,auditors") == ["dee", "ana", "x,auditors"]
    company.identify({"dee": []})
    company.synced()
    assert not company.finds("lantern", "dee")


def test_unknown_readers_are_nobody_until_the_operator_names_them(company, notes):
    notes.add("a", "A lantern.", ["unknown"])
    notes.add("b", "A beacon.", [ANA])
    assert "only the owner sees those" in company.synced().notes[0]
    assert company.finds("lantern") and company.readers_of("lantern", *PEOPLE, "x,staff") == []
    company.connect("notes", readers_if_unknown=["staff"])
    company.synced()
    assert company.readers_of("lantern", *PEOPLE, "x,staff") == ["x,staff"]
    assert not company.finds("beacon", "x,staff")


def test_readers_that_are_refused_are_nobody_and_it_is_said(company, notes):
    notes.add("a", "A lantern.")
    company.synced()
    notes.fake.fault(Reply(403, {"message": "admins only"}), lambda r: r.path.endswith("/readers"), times=math.inf)
    report = company.synced(refresh_readers=True)
    assert "admins only" in report.notes[0]
    assert company.finds("lantern") and company.readers_of("lantern", *PEOPLE) == []


def test_a_move_has_its_readers_read_at_once_and_is_closed_if_they_cannot_be(company, notes):
    notes.add("a", "A lantern.")
    notes.add("b", "A beacon.")
    company.synced()
    for key in "ab":
        notes.fake.notes[key] |= {"folder": "secret", "readers": [CY]}
    notes.fake.fault(Reply(500, {}), lambda request: request.path == "/notes/b/readers", times=math.inf)
    assert company.sync().failed
    assert company.readers_of("lantern", *PEOPLE) == [CY] and company.readers_of("beacon", *PEOPLE) == []
    notes.fake.recover()
    company.synced()
    assert company.readers_of("beacon", *PEOPLE) == [CY]


def test_a_reader_cannot_name_a_grant_as_their_group(company, notes):
    notes.add("a", "A lantern.")
    company.synced()
    with company.workspace() as workspace, workspace.database.read() as connection:
        keys = [row[0] for row in connection.execute("SELECT DISTINCT grantee FROM memberships")]
    assert keys and company.readers_of("lantern", BO, *(f"x,{key}" for key in keys), "x,team") == [BO]
