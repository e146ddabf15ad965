import math

import pytest

from citewell.connectors.drive.api import quoted
from tests.sources.contract import ANA, BO, CY, PEOPLE
from tests.sources.fakes.drive_fixtures import connected_drive  # noqa: F401
from tests.sources.fakes.drive_store import MY_DRIVE
from tests.sources.fakes.drive_syntax import error, matcher
from tests.sources.fakes.service import Reply


def put(drive, word, parent=MY_DRIVE, readers=(), **more):
    return drive.add_doc(word, f"The harbour of {word}.", parent, readers, **more)


def held(company, reader=None):
    return sorted(passage.title for passage in company.passages("harbour", reader))


def searches(drive):
    return [request.query["q"] for request in drive.requests if request.path == "/drive/v3/files"]


def test_with_no_parts_named_all_that_the_account_sees_is_synced(company, drive):
    put(drive, "own")
    put(drive, "binned", is_trashed=True)
    put(drive, "given", drive.add_folder("Theirs", is_hidden=True), is_shared_itself=True)
    for number in range(6):
        put(drive, f"shared{number}", drive.add_drive(f"Drive {number}"))
    foreign = drive.add_drive("Partner", is_member=False)
    put(drive, "unseen", foreign)
    put(drive, "lent", drive.add_folder("For Acme", foreign, is_shared_itself=True))
    company.synced()
    assert held(company) == ["given", "lent", "own", *(f"shared{number}" for number in range(6))]


def test_only_the_named_drives_and_folders_are_synced(company, drive):
    finance, legal = drive.add_drive("Bob's \\ Finance"), drive.add_drive("Legal")
    public, notes = drive.add_folder("Public", legal), drive.add_folder("Notes")
    for word, parent in {
        "a": finance,
        "b": drive.add_folder("Deep", public),
        "c": notes,
        "x": legal,
        "y": MY_DRIVE,
    }.items():
        put(drive, word, parent)
    inner = drive.add_folder("Also named", finance)
    put(drive, "d", inner)
    folders = [f"https://drive.google.com/drive/u/0/folders/{public}?usp=sharing", notes, inner]
    company.connect("drive", drives=["bob's \\ finance"], folders=folders)
    assert company.synced().added == 4 and held(company) == ["a", "b", "c", "d"]
    company.connect("drive", drives=None, folders=["root"])
    company.synced()
    assert held(company) == ["c", "y"]


def test_a_later_run_reads_the_feeds_and_lists_nothing(company, drive):
    shared = drive.add_drive("Finance")
    own, theirs, binned = put(drive, "own"), put(drive, "theirs", shared), put(drive, "binned", shared)
    put(drive, "same")
    company.synced()
    drive.requests.clear()
    drive.change(own, name="renamed")
    drive.change(theirs, is_hidden=True)
    drive.change(binned, is_trashed=True)
    put(drive, "new", shared)
    report = company.synced()
    assert held(company) == ["new", "renamed", "same"] and not searches(drive)
    assert (report.added, report.updated, report.removed, report.unchanged) == (1, 1, 2, 1)


def test_a_change_during_the_first_listing_is_not_lost(company, drive):
    first, *_ = (put(drive, f"doc{number}") for number in range(6))
    drive.fault(lambda _: drive.change(first, name="late"), lambda request: request.path == "/drive/v3/files", after=1)
    company.synced()
    assert "late" not in held(company)
    company.synced()
    assert "late" in held(company)


def test_a_folder_that_moves_in_or_out_or_to_the_bin_takes_its_files_along(company, drive):
    root, outer = drive.add_folder("Synced"), drive.add_folder("Outer")
    put(drive, "inner", drive.add_folder("Deep", outer))
    put(drive, "still", drive.add_folder("Other", root))
    company.connect("drive", folders=[root])
    company.synced()
    for change, expected in [
        ({"parent": root}, ["inner", "still"]),
        ({"is_trashed": True}, ["still"]),
        ({"is_trashed": False}, ["inner", "still"]),
        ({"parent": MY_DRIVE}, ["still"]),
    ]:
        drive.requests.clear()
        drive.change(outer, **change)
        company.synced()
        assert held(company) == expected
        assert len(set(searches(drive))) == (2 if "inner" in expected else 0)


def test_a_move_between_drives_changes_readers_and_fetches_nothing(company, drive):
    first, second = drive.add_drive("First", [ANA]), drive.add_drive("Second", [BO])
    folder = drive.add_folder("Plans", first)
    put(drive, "plan", folder)
    company.synced()
    drive.requests.clear()
    drive.change(folder, parent=second)
    company.synced()
    assert company.readers_of("harbour", *PEOPLE) == [BO]
    assert not any(request.path.startswith("/v1/") for request in drive.requests)


@pytest.mark.parametrize("level", range(5))
def test_a_grant_that_is_withdrawn_at_any_level_takes_hold_at_the_next_run(company, drive, level):
    chain = [drive.add_drive("Finance", [ANA])]
    for name in ("Above", "Synced", "Within"):
        chain.append(drive.add_folder(name, chain[-1], [ANA]))
    chain.append(put(drive, "plan", chain[-1], [ANA]))
    drive.share(chain[level], [ANA, BO])
    company.connect("drive", folders=[chain[2]])
    company.synced()
    assert company.readers_of("harbour", *PEOPLE) == [ANA, BO]
    drive.share(chain[level], [ANA])
    assert not company.synced().connectors[0].readers_refreshed
    assert company.readers_of("harbour", *PEOPLE) == [ANA]


def test_a_file_shared_by_itself_outlasts_access_to_its_folder(company, drive):
    folder = drive.add_folder("Theirs")
    put(drive, "lost", folder)
    put(drive, "kept", folder, is_shared_itself=True)
    company.synced()
    drive.change(folder, is_hidden=True)
    company.synced()
    assert held(company) == ["kept"]


def test_shortcuts_are_followed_once_and_their_targets_keep_their_own_readers(company, drive):
    root, elsewhere = drive.add_folder("Synced", readers=[CY]), drive.add_drive("Elsewhere", [ANA])
    target = put(drive, "target", elsewhere, extra={"resourceKey": "0-key"})
    folder = drive.add_folder("Linked", elsewhere)
    put(drive, "linked", folder)
    drive.add_shortcut(root, folder)
    hidden = put(drive, "hidden", is_hidden=True)
    shortcuts = [drive.add_shortcut(key, root) for key in (target, target, folder, hidden, put(drive, "near", root))]
    company.connect("drive", folders=[root])
    company.synced()
    assert (held(company, ANA), held(company, CY)) == (["linked", "target"], ["near"])
    (uri,) = (passage.uri for passage in company.passages("target"))
    assert uri.endswith(f"/{target}/edit?resourcekey=0-key&tab=t.0")
    drive.change(target, name="edited")
    drive.change(hidden, is_hidden=False)
    drive.delete(shortcuts[0])
    drive.delete(shortcuts[2])
    company.synced()
    assert held(company) == ["edited", "hidden", "near"]


def test_a_search_that_lags_behind_the_feed_loses_nothing(company, drive):
    company.synced()
    drive.lagging.add(put(drive, "new", drive.add_folder("New")))
    company.synced()
    assert held(company) == ["new"]


def test_an_incomplete_search_deletes_nothing(company, drive):
    missed = put(drive, "missed")
    company.synced()
    drive.incomplete.add(missed)
    for number in range(5):
        put(drive, f"new{number}")
    report = company.sync(refresh_readers=True)
    assert "incomplete" in report.failed[0].reason and len(held(company)) == 6


def test_a_token_of_the_feed_that_is_refused_leads_to_a_whole_listing(company, drive):
    gone, kept = put(drive, "gone"), put(drive, "kept", readers=[ANA])
    company.synced()
    drive.delete(gone)
    drive.share(kept, [BO])
    drive.oldest_change = len(drive.log)
    company.synced()
    assert held(company) == held(company, BO) == ["kept"] and not held(company, ANA)


@pytest.mark.parametrize("body", [{}, {"changes": []}, {"changes": [{}], "newStartPageToken": "own@1"}])
def test_a_garbled_feed_is_a_failure(company, drive, body):
    put(drive, "kept")
    company.synced()
    drive.fault(Reply(200, body), lambda request: request.path == "/drive/v3/changes")
    assert "sent a reply without" in company.sync().failed[0].reason and held(company) == ["kept"]


def test_a_named_part_that_is_hidden_is_closed_and_the_others_go_on(company, drive):
    finance, folder, other = (
        drive.add_drive("Finance", [ANA]),
        drive.add_folder("Notes", readers=[ANA]),
        drive.add_drive("Other", [ANA]),
    )
    put(drive, "a", finance)
    put(drive, "b", folder)
    company.connect("drive", drives=["Finance", other], folders=[folder])
    company.synced()
    drive.drives[finance] = False
    drive.change(folder, is_hidden=True)
    put(drive, "c", other)
    assert [problem.path for problem in company.sync().failed] == ["drive: Finance", f"drive: {folder}"]
    assert (held(company), held(company, ANA)) == (["a", "b", "c"], ["c"])
    drive.drives[finance] = True
    drive.change(folder, is_hidden=False)
    company.synced()
    assert held(company, ANA) == ["a", "b", "c"]


def test_a_drive_that_is_renamed_and_down_keeps_its_files_until_the_account_leaves_it(company, drive):
    finance = drive.add_drive("Finance")
    put(drive, "kept", finance)
    company.synced()
    drive.change(finance, name="Treasury")
    drive.fault(Reply(500, b"down"), lambda request: "driveId" in request.query, times=math.inf)
    assert company.sync().failed and held(company) == ["kept"]
    drive.drives[finance], drive.files[finance].is_hidden = False, True
    assert company.synced().removed == 1


def test_a_name_that_two_drives_have_picks_neither(company, drive):
    keys = [drive.add_drive("Finance") for _ in range(2)]
    put(drive, "planted", keys[0])
    company.connect("drive", drives=["Finance"])
    assert ", ".join(keys) in company.sync().failed[0].reason and not held(company)


def test_a_folder_deleted_in_mid_walk_is_no_failure(company, drive):
    root = drive.add_folder("Synced")
    doomed = drive.add_folder("Doomed", root)
    put(drive, "kept", root)
    company.connect("drive", folders=[root])
    fault = drive.fault(lambda _: drive.delete(doomed), lambda request: doomed in request.query.get("q", ""))
    company.synced()
    assert fault.fired and held(company) == ["kept"]


def test_a_403_for_a_rate_is_backed_off_and_one_for_the_day_pauses_the_sync(company, drive, waits):
    put(drive, "kept", readers=[ANA])

    def is_for_readers(request):
        return request.path.endswith("/permissions")

    drive.fault(error(403, "rateLimitExceeded"), is_for_readers, times=3)
    company.synced()
    assert [int(seconds) for seconds in waits] == [1, 2, 4]
    drive.fault(error(403, "dailyLimitExceeded"), is_for_readers)
    assert "limiting requests" in company.sync(refresh_readers=True).failed[0].reason
    assert held(company, ANA) == ["kept"] and "left alone" in company.sync().failed[0].reason


def test_the_waits_for_a_quota_by_the_minute_outlast_the_minute(company, drive, waits):
    put(drive, "kept")
    drive.fault(Reply(429, {"error": {"code": 429}}), lambda request: request.path.startswith("/v1/"), times=4)
    company.synced()
    assert sum(waits) > 60 and held(company) == ["kept"]


@pytest.mark.parametrize("text", ["it's", "a\\", "x\\' in parents and 'y"])
def test_text_stays_text_in_a_query(text):
    assert matcher(f"{quoted(text)} in parents and trashed = false")[0] == [text]
