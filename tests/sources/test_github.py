"""Files, readers and listing. History, discussions, signing in and the live tools have files of their own."""
# ruff: noqa: F811

import math
from datetime import UTC, datetime

import pytest

from citewell.core.errors import UsageError
from tests.sources.contract import ANA, BO, CY, PEOPLE, ConnectorContract
from tests.sources.fakes.github import SYNCER, FakeGitHub
from tests.sources.fakes.github_repo import LINK, SUBMODULE
from tests.sources.fakes.github_stage import FileStage, calls, github, repo  # noqa: F401
from tests.sources.fakes.service import Reply

KEY = "-----BEGIN RSA PRIVATE KEY-----\n" + "A1" * 40 + "\nquokka\n-----END RSA PRIVATE KEY-----\n"
MANY = {f"notes/{n}.md": f"Lantern keeper{n}x." for n in range(45)}


class TestGitHub(ConnectorContract):
    @pytest.fixture
    def stage(self, github, repo):
        github.page_size = 100
        return FileStage(github, repo)


def test_a_file_is_cited_by_its_lines_on_the_default_branch(company, github, repo):
    repo.branch = "release/v1"
    repo.commit({"sql/café #1.sql": "select 1 as lantern\n", "README.md": "# Shop\n\nThe beacon is lit.\n"})
    repo.commit({"draft.md": "An unmerged quokka."}, branch="topic")
    company.synced()
    top = f"{github.origin}/acme/shop/blob/release/v1"
    assert company.passages("lantern")[0].uri == f"{top}/sql/caf%C3%A9%20%231.sql#L1"
    (readme,) = company.passages("beacon")
    assert readme.uri.startswith(f"{top}/README.md?plain=1#L") and readme.projects == ("acme/shop",)
    assert not company.finds("quokka")


def test_links_submodules_pointers_and_secrets_are_left_out(company, github, repo):
    company.connect("github", max_file_mb=1)
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:quokka\nsize 9\n"
    unfetched = {".env": "A=quokka", "dbt/profiles.yml": "pass: quokka", "big.txt": "quokka " * 200_000}
    unlisted = {"link.md": (LINK, "quokka"), "vendor": (SUBMODULE, "a" * 40), "logo.png": b"\x89PNG"}
    fetched = {"data.csv": pointer, "deploy.py": KEY, "notes.md": "A lantern."}
    repo.commit({**unfetched, **unlisted, **fetched, "node_modules/x/README.md": "quokka"})
    report = company.synced()
    assert company.finds("lantern") and not company.finds("quokka")
    assert {problem.path.rpartition("shop/")[2]: problem.reason for problem in report.skipped} == {
        ".env": "it may hold secrets",
        "dbt/profiles.yml": "it may hold secrets",
        "big.txt": "it is larger than max_file_mb",
        "data.csv": "it is kept in Git LFS",
        "deploy.py": "it holds a private key",
    }
    assert len(calls(github, "/blobs/")) == len(fetched)


def test_a_truncated_tree_is_read_in_pieces_or_not_trusted(company, github, repo):
    repo.commit({f"{a}/{b}/{n}.md": f"Lantern {a}{b}{n}." for a in "pq" for b in "rs" for n in range(2)})
    github.tree_size = 4
    company.synced()
    assert len(company.passages("lantern")) == 8
    github.tree_size = 1
    assert "more files than GitHub will list" in company.sync().failed[0].reason
    assert len(company.passages("lantern", ANA)) == 8


def test_many_files_come_in_one_tarball_whose_host_gets_no_token(company, github, repo, tmp_path):
    attributes = "notes/8.md export-ignore\nnotes/9.md export-subst\n"
    repo.commit({**MANY, "notes/9.md": "Lantern $Format:%H$ keeper9x.", ".gitattributes": attributes})
    with FakeGitHub(tmp_path) as github.file_store:
        company.synced()
        assert [request.headers.get("Authorization") for request in github.file_store.requests] == [None]
    assert len(company.passages("lantern")) == 45 and "$Format" in company.passages("keeper9x")[0].text
    assert len(calls(github, "/blobs/")) == 22


def test_without_the_tarball_each_file_is_fetched(company, github, repo):
    repo.commit(MANY)
    fault = github.fault(Reply(200, b"<html>Blocked</html>"), lambda request: "codeload" in request.path)
    company.synced()
    assert fault.fired and len(company.passages("lantern")) == 45


def test_a_page_in_place_of_a_file_is_not_indexed(company, github, repo):
    repo.commit({"a.md": "A lantern."})
    github.fault(Reply(200, b"Sign in, quokka"), lambda request: "/blobs/" in request.path)
    assert "without the file" in company.sync().failed[0].reason and not company.finds("quokka")
    company.synced()
    assert company.finds("lantern")


def test_an_empty_repository_is_no_failure(company, github, repo):
    repo.issue("Start", "Light the beacon.")
    assert company.synced().added == 1
    repo.commit({"a.md": "A lantern."})
    company.synced()
    assert company.finds("lantern")
    repo.commit({"a.md": None})
    company.synced()
    assert company.finds("beacon") and not company.finds("lantern")


def test_a_hidden_repository_is_kept_for_the_owner_while_the_others_go_on(company, github, repo):
    other = github.add_repo("acme/tools", readers=["ana"])
    repo.commit({"a.md": "A lantern."})
    other.commit({"b.md": "A beacon."})
    company.connect("github", repos=["Acme/Shop", "acme/tools"])
    company.synced()
    del repo.access[SYNCER]
    other.commit({"b.md": None, "c.md": "A warden."})
    (failure,) = company.sync().failed
    assert failure.path == "github: acme/shop" and "404" in failure.reason
    assert company.readers_of("lantern", None, ANA) == [None]
    assert company.finds("warden", ANA) and not company.finds("beacon")
    repo.access[SYNCER] = "write"
    company.synced()
    assert company.finds("lantern", ANA)


def test_a_whole_owner_is_its_own_living_repositories(company, github):
    github.page_size = 2
    names = ("acme/a", "acme/b", "acme/fork", "acme/old", "acme/named", "ana/own", "else/where")
    repos = {name: github.add_repo(name) for name in names}
    for name, each in repos.items():
        each.commit({"a.md": f"The lantern of {name}."})
    repos["acme/fork"].flags["fork"] = repos["acme/old"].flags["archived"] = repos["acme/named"].flags["fork"] = True
    company.connect("github", repos=["acme", "acme/named", "acme/a", "ana"])

    def synced():
        return sorted(passage.projects[0] for passage in company.passages("lantern"))

    company.synced()
    assert synced() == ["acme/a", "acme/b", "acme/named", "ana/own"]
    github.fault(Reply(500), lambda request: "/orgs/acme/repos" in request.path, times=math.inf)
    assert company.sync().failed and len(synced()) == 4
    github.recover()
    github.repos.remove(repos["acme/b"])
    company.synced()
    assert synced() == ["acme/a", "acme/named", "ana/own"]


@pytest.mark.parametrize(
    ("visibility", "private_mode", "readers"),
    [
        ("private", False, [ANA]),
        ("internal", False, [ANA, BO, CY]),
        ("public", True, [ANA, BO, CY]),
        ("public", False, [ANA, BO, CY, "stranger"]),
    ],
)
def test_readers_follow_visibility(company, github, visibility, private_mode, readers):
    github.add_repo("acme/shop", visibility=visibility, readers=["ana"]).commit({"a.md": "A lantern."})
    github.organisations["acme"].add("bo")
    github.private_mode = private_mode
    company.identify({CY: ["github:group:enterprise"]})
    company.synced()
    assert company.readers_of("lantern", *PEOPLE, "stranger") == readers


def test_a_repository_that_is_made_private_closes_at_the_next_run(company, github, repo):
    repo.visibility = "public"
    repo.commit({"a.md": "A lantern."})
    repo.issue("Start", "Light the beacon.", when=datetime(2025, 1, 1, tzinfo=UTC))
    company.synced()
    assert company.finds("beacon", CY)
    repo.visibility = "private"
    assert not company.synced().connectors[0].readers_refreshed
    assert company.readers_of("lantern", *PEOPLE) == company.readers_of("beacon", *PEOPLE) == [ANA, BO]


def test_collaborators_are_known_by_address_or_identity_and_only_with_write_access(company, github, repo):
    repo.commit({"a.md": "A lantern."})
    repo.access |= {f"dev{n}": "read" for n in range(6)}
    github.emails["dev5"] = "dee@acme.example"
    assert "github:dev0" in " ".join(company.synced().notes)
    assert company.readers_of("lantern", "dee@acme.example", "dev0", ANA) == ["dee@acme.example", ANA]
    github.fault(Reply(500), lambda request: "collaborators" in request.path, times=math.inf)
    assert company.sync(refresh_readers=True).failed and company.finds("lantern", ANA)
    github.recover()
    repo.access[SYNCER] = "read"
    assert "readers_if_unknown" in " ".join(company.synced(refresh_readers=True).notes)
    assert company.readers_of("lantern", None, *PEOPLE) == [None]
    company.connect("github", readers_if_unknown=[CY])
    company.synced()
    assert company.readers_of("lantern", *PEOPLE) == [CY]


@pytest.mark.parametrize(
    ("status", "message", "headers", "seconds"),
    [
        (403, "Slow down", {"retry-after": "7", "x-ratelimit-remaining": "0", "x-ratelimit-reset": "1"}, 7),
        (403, "You have exceeded a secondary rate limit", {"x-ratelimit-remaining": "4000"}, 60),
        (429, "Too many", {}, 60),
    ],
)
def test_a_rate_limit_is_not_taken_for_a_refusal(company, github, repo, waits, status, message, headers, seconds):
    repo.commit({"a.md": "A lantern."})
    github.fault(github.error(status, message, headers), lambda request: "collaborators" in request.path)
    company.synced()
    assert company.finds("lantern", ANA) and seconds <= waits[0] <= seconds * 1.1


def test_a_spent_hour_ends_the_run_and_is_left_alone(company, github, repo):
    repo.commit({"a.md": "A lantern."})
    company.synced()
    github.fault(github.limited(3000), lambda request: "/trees/" in request.path)
    assert "limiting requests" in company.sync().failed[0].reason
    github.requests.clear()
    assert "left alone" in company.sync().failed[0].reason
    assert not github.requests and company.finds("lantern", ANA)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"repos": []}, "repos"),
        ({"repos": ["https://github.example/acme/shop"]}, "owner/name"),
        ({"repos": ["acme/.."]}, "owner/name"),
        ({"repos": ["acme/shop repo:else/where"]}, "owner/name"),
        ({"history_days": 0}, "history_days"),
        ({"app_id": 5}, "installation_id"),
        ({"app_id": 5, "installation_id": 6, "private_key_env": "KEY"}, "not both"),
        ({"url": "{origin}/acme/shop"}, "go in repos"),
    ],
)
def test_bad_settings_are_named(company, github, keys, said):
    company.connect("github", **{k: v.format(origin=github.origin) if k == "url" else v for k, v in keys.items()})
    with pytest.raises(UsageError, match=said):
        company.sync()
    assert not github.requests


def test_a_repository_that_is_renamed_and_down_is_kept_for_the_owner_until_it_is_back(company, github, repo):
    company.connect("github", repos=["acme"])
    repo.commit({"a.md": "A lantern."})
    company.synced()
    assert company.finds("lantern", ANA)
    repo.rename("acme/store")
    github.fault(Reply(500, b"down"), lambda request: "/acme/store/" in request.path and is_down, times=math.inf)
    is_down = True
    assert company.sync().failed and company.finds("lantern") and not company.finds("lantern", ANA)
    is_down = False
    company.synced()
    assert "/acme/store/" in company.passages("lantern", ANA)[0].uri
