import math

import pytest

from tests.sources.contract import ANA, BO, CY, PEOPLE
from tests.sources.fakes.drive_content import anyone, domain, group, user
from tests.sources.fakes.drive_fixtures import connected_drive  # noqa: F401
from tests.sources.fakes.service import Reply

OUTSIDER = "dee@other.example"


def test_each_kind_of_grant_admits_whom_it_should(company, drive):
    drive.groups = {
        "all@acme.example": [ANA, "inner@acme.example"],
        "inner@acme.example": [BO],
        "none@acme.example": [],
    }
    drive.groups["all@acme.example"].append({"id": "m", "email": CY, "type": "USER", "status": "SUSPENDED"})
    cases = {
        "owned": ([user(ANA.upper(), "owner"), user(OUTSIDER, "commenter")], [ANA, OUTSIDER]),
        "nested": ([group("all@acme.example")], [ANA, BO]),
        "vacant": ([group("none@acme.example")], []),
        "company": ([domain("acme.example")], [*PEOPLE]),
        "world": ([anyone()], [*PEOPLE, OUTSIDER]),
        "linked": ([anyone(findable=False), domain("acme.example", findable=False)], []),
        "expiring": (
            [user(ANA, expirationTime="2020-01-01T00:00:00Z"), user(BO, expirationTime="2999-01-01T00:00:00.000Z")],
            [BO],
        ),
        "deleted": ([user(ANA, deleted=True)], []),
        "viewed": ([user(ANA, view="metadata"), user(BO, "publishedReader", view="published")], []),
        "novel": ([user(ANA, type="robot"), user(BO, "previewer")], []),
        "crowded": ([*(user(f"u{number}@acme.example") for number in range(9)), user(CY)], [CY]),
    }
    for word, (grants, _) in cases.items():
        drive.add_doc("Doc", f"About {word}.", readers=grants)
    assert not company.synced().connectors[0].notes
    assert all(map(company.finds, cases))
    found = {word: company.readers_of(word, *PEOPLE, OUTSIDER) for word in cases}
    assert found == {word: readers for word, (_, readers) in cases.items()}


def test_readers_that_are_not_told_are_nobody_or_those_named_except_in_a_limited_folder(company, drive):
    limited = drive.add_folder("Board", extra={"inheritedPermissionsDisabled": True})
    root = drive.add_folder("Minutes", limited)
    drive.add_doc("Doc", "About vendors.", readers=[ANA], tells_readers=False)
    drive.add_doc("Doc", "About mergers.", root, tells_readers=False)
    assert "could not be read" in company.synced().connectors[0].notes[0]
    assert company.readers_of("vendors", None, *PEOPLE) == [None]
    company.connect("drive", readers_if_unknown=[BO])
    company.synced()
    assert company.readers_of("vendors", *PEOPLE) == [BO]
    assert company.readers_of("mergers", None, *PEOPLE) == [None]
    company.connect("drive", folders=[root])
    company.synced()
    assert company.readers_of("mergers", None, *PEOPLE) == [None]


@pytest.mark.parametrize("cause", ["scope", "no admin"])
def test_a_group_that_cannot_be_listed_admits_only_those_mapped_to_it(company, drive, cause):
    drive.groups["team@acme.example"] = [BO]
    drive.add_doc("Doc", "About vendors.", readers=[ANA, "group:team@acme.example"])
    if cause == "scope":
        drive.scopes = {"drive.readonly"}
    else:
        company.connect("drive", subject=None)
    assert "drive:group:team@acme.example" in company.synced().connectors[0].notes[0]
    assert company.readers_of("vendors", *PEOPLE) == [ANA]
    company.identify({CY: ["drive:group:team@acme.example"]})
    company.synced()
    assert company.readers_of("vendors", *PEOPLE) == [ANA, CY]


def test_a_group_of_the_whole_organisation_holds_its_active_users(company, drive):
    drive.groups["all@acme.example"] = [OUTSIDER, {"id": "C0acme", "type": "CUSTOMER"}]
    drive.users = [{"id": "1", "primaryEmail": ANA}, {"id": "2", "primaryEmail": BO, "suspended": True}]
    drive.add_doc("Doc", "About holidays.", readers=["group:all@acme.example"])
    company.synced()
    assert company.readers_of("holidays", *PEOPLE, OUTSIDER) == [ANA, OUTSIDER]
    drive.scopes.remove("admin.directory.user.readonly")
    company.synced(refresh_readers=True)
    assert company.readers_of("holidays", *PEOPLE, OUTSIDER) == [OUTSIDER]


@pytest.mark.parametrize("ending", ["/permissions", "/members"])
def test_an_outage_is_not_taken_for_unknown_readers(company, drive, ending):
    drive.groups["team@acme.example"] = [BO]
    drive.add_doc("Doc", "About vendors.", readers=["group:team@acme.example"])
    company.connect("drive", readers_if_unknown=[CY])
    company.synced()
    drive.fault(Reply(503, b"down"), lambda request: request.path.endswith(ending), times=math.inf)
    assert company.sync(refresh_readers=True).failed
    assert company.readers_of("vendors", *PEOPLE) == [BO]
