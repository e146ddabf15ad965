import json
import math
import sys
import tomllib

import pytest

from citewell.connectors.drive import GoogleDrive
from citewell.connectors.drive.settings import DriveSettings
from citewell.core.errors import UsageError
from tests.sources.contract import BO
from tests.sources.fakes.drive_fixtures import connected_drive  # noqa: F401
from tests.sources.fakes.drive_sign_in import ROBOT
from tests.sources.fakes.service import Reply


@pytest.fixture
def doctor(company, cli):
    def run():
        ran = cli("doctor", "drive", "--home", company.path)
        return " ".join((ran.out + ran.err).split())

    return run


@pytest.mark.parametrize(
    ("kind", "subject", "account"),
    [("key", "sync@acme.example", "sync@acme.example"), ("key", None, ROBOT), ("user_key", None, "sync@acme.example")],
)
def test_a_key_in_a_file_signs_in(company, drive, monkeypatch, tmp_path, kind, subject, account):
    drive.add_doc("Doc", "About vendors.")
    key = {**json.loads(getattr(drive, kind)), "token_uri": f"{drive.url}/not-this-one"}
    (file := tmp_path / "key.json").write_text(json.dumps(key))
    monkeypatch.setenv("DRIVE_KEY", str(file))
    company.connect("drive", subject=subject)
    company.synced()
    assert company.finds("vendors") and [held for held, _ in drive.tokens.values()] == [account]


def test_a_token_that_lapses_in_mid_run_is_renewed(company, drive):
    for number in range(6):
        drive.add_doc("Doc", f"About vendor {number}.")
    drive.fault(lambda _: drive.tokens.clear(), lambda request: request.path.startswith("/v1/"), after=2)
    assert company.synced().added == 6
    assert drive.issued > 1 and any(request.status == 401 for request in drive.requests)


def test_a_token_about_to_expire_is_renewed_before_it_is_refused(company, drive):
    drive.lifetime = 5
    company.synced()
    assert drive.issued > 1 and {request.status for request in drive.requests} == {200}


def test_an_outage_of_the_sign_in_is_retried_and_is_not_blamed_on_the_key(company, drive):
    drive.fault(Reply(503, b"down"), times=2)
    company.synced()
    fault = drive.fault(Reply(503, b"down"), times=math.inf)
    assert company.sync().failed[0].reason == "Google's sign-in failed with 503." and fault.fired == 6


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("", "DRIVE_KEY is not set"),
        ("ya29.hush", "neither a key's JSON nor the path"),
        ('{"private_key": "hush', "neither a key's JSON nor the path"),
        ('{"installed": {"client_secret": "hush"}}', "OAuth client's own file"),
        ('{"type": "service_account", "client_email": "a@b.example", "private_key": "hush"}', "incomplete or damaged"),
        ('{"type": "authorized_user", "refresh_token": "hush"}', "incomplete or damaged"),
        ('{"refresh_token": "hush", "client_id": "app", "client_secret": "app-secret"}', "Sign in again"),
    ],
)
def test_a_wrong_key_is_explained_and_never_shown(company, drive, monkeypatch, value, said):
    monkeypatch.setenv("DRIVE_KEY", value)
    company.connect("drive", subject=None)
    reason = company.sync().failed[0].reason
    assert said in reason and "hush" not in reason


def test_a_refused_sign_in_says_what_to_change(company, drive, monkeypatch):
    drive.scopes = set()
    assert "client 1077 the scope https://www.googleapis.com/auth/drive.readonly" in company.sync().failed[0].reason
    drive.staff = set()
    assert "sync@acme.example is an active user" in company.sync().failed[0].reason
    monkeypatch.setenv("DRIVE_KEY", drive.user_key)
    assert "Remove subject" in company.sync().failed[0].reason
    company.connect("drive", subject=None)
    assert "sign in with the scope" in company.sync().failed[0].reason


def test_without_google_auth_it_says_what_to_install(company, drive, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.oauth2", None)
    assert "pip install google-auth" in company.sync().failed[0].reason


@pytest.mark.parametrize(
    "keys",
    [
        {"folders": ["Q1 plans"]},
        {"folders": ["x' or 'y"]},
        {"drives": [""]},
        {"subject": "ana"},
        {"token_env": None},
        {"folder": []},
    ],
)
def test_a_wrong_setting_is_named_before_any_call(company, drive, keys):
    company.connect("drive", **keys)
    with pytest.raises(UsageError, match=next(iter(keys))):
        company.sync()
    assert not drive.requests


def test_the_example_is_valid_with_all_its_keys_and_names_googles_hosts():
    lines = (line.removeprefix("# ") if " = " in line else line for line in GoogleDrive.example.splitlines())
    settings = DriveSettings.model_validate(tomllib.loads("\n".join(lines))["connectors"]["drive"])
    assert settings.drives and settings.folders and settings.url_of("docs") == "https://docs.googleapis.com"


def test_the_doctor_names_each_thing_to_fix(company, drive, doctor):
    finance, vendors = (
        drive.add_drive("Finance", ["group:team@acme.example"]),
        drive.add_folder("Vendors", tells_readers=False),
    )
    drive.add_doc("Doc", "About revenue.", finance)
    drive.groups["team@acme.example"] = [BO]
    company.connect("drive", drives=["Finance"])
    said = doctor()
    assert "The members of team@acme.example can be listed" in said and "Read 'Doc' and its readers" in said
    drive.scopes, drive.disabled = {"drive.readonly"}, {"sheets"}
    company.connect("drive", drives=["Finance", "Legal"], folders=["missing", vendors])
    said = doctor()
    for words in (
        "member of no shared drive 'Legal'",
        "cannot see the folder missing",
        "The Docs API answers",
        "Enable the Google Sheets API",
        f"who may read a file in {vendors}",
        "the scope https://www.googleapis.com/auth/admin.directory.group.member.readonly",
    ):
        assert words in said
