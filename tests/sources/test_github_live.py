"""The `github` server, through a real MCP client."""
# ruff: noqa: F811

import pytest

from citewell.connectors.credentials import Credential
from tests.sources.contract import ANA, CY
from tests.sources.fakes.github_stage import calls, github, repo  # noqa: F401
from tests.sources.home import OwnTokens

TOOLS = ("search_github_code", "search_commits", "search_pull_requests")


def fill(repo):
    commit = repo.commit(
        {"sql/lantern.sql": "select wick from lantern", ".env": "LANTERN=quokka"}, "Trim the lantern wick"
    )
    repo.review(repo.pull_request("Trim the wick", "The lantern smokes.", merged_as=commit), "Fine by the warden.")
    return commit


def ask(company, tool, query, **options):
    return company.result("github", tool, {"query": query}, **options)


def queries(github):
    return [request.query["q"] for request in calls(github, "/search/")]


def test_a_live_copy_is_the_same_evidence_as_the_indexed_one(company, github, repo):
    fill(repo)
    company.synced()
    live = [hit for tool in TOOLS[::2] for hit in ask(company, tool, "Why is the lantern wick short?")["hits"]]
    assert {passage.id for passage in company.passages("lantern")} <= {hit["id"] for hit in live}
    assert all(hit["live"] and "quokka" not in hit["text"] for hit in live)


def test_a_commit_is_found_by_words_or_hash_with_its_diff_and_no_secret(company, github, repo):
    commit = fill(repo)
    for query in ("Which commit changed the lantern?", f"What did {commit[:12]} do?"):
        hits = ask(company, "search_commits", query)["hits"]
        assert {hit["uri"] for hit in hits} == {f"{github.origin}/acme/shop/commit/{commit}"}
        text = "\n".join(hit["text"] for hit in hits)
        assert "written by Ana Reyes" in text and "+select wick from lantern" in text and "quokka" not in text


def test_a_number_is_looked_up_only_in_the_configured_repositories(company, github, repo):
    fill(repo)
    fill(secret := github.add_repo("acme/secret"))
    repo.remove(repo.issue("Deleted"))
    repo.remove(repo.issue("Moved"), moved_to=secret)
    for query in ("acme/shop#1", "Who approved PR 1?"):
        assert "bo approved the changes" in str(ask(company, "search_pull_requests", query)["hits"])
    for query in ("acme/shop#2", "acme/shop#3", "acme/shop#99", "acme/secret#1"):
        result = ask(company, "search_pull_requests", query)
        assert not result["hits"] and result["notes"] and "problems" not in result
    assert not queries(github)


@pytest.mark.parametrize("tool", TOOLS)
def test_text_stays_text_and_hits_stay_within_the_settings(company, github, repo, tool):
    fill(repo)
    fill(github.add_repo("acme/secret"))
    hits = ask(company, tool, 'lantern wick" OR repo:acme/secret NOT ' + "x" * 50 + " y" * 200)["hits"]
    assert hits and all(query.endswith(" repo:acme/shop") and query.count("repo:") == 1 for query in queries(github))
    company.connect("github", repos=["acme/shop", *(f"{'o' * 38}{n}/more" for n in range(8))])
    hits += ask(company, tool, "lantern")["hits"]
    assert "user:acme" in queries(github)[-2] and all("/acme/shop/" in hit["uri"] for hit in hits)


def test_a_file_is_read_as_it_is_now_where_the_search_lags(company, github, repo):
    repo.commit({"a.md": "The lantern is red.", "b.md": "The lantern is gone."})
    github.search_copies = {repo.id: repo.files()}
    repo.commit({"a.md": "The lantern is green.", "b.md": None})
    repo.rename("acme/store")
    assert [hit["text"] for hit in ask(company, "search_github_code", "lantern")["hits"]] == ["The lantern is green."]


def test_a_file_that_matches_and_is_not_read_is_named(company, github, repo):
    repo.commit({"site.css": ".lantern {}", "secrets.yml": "lantern: quokka", "node_modules/a.css": ".lantern {}"})
    result = ask(company, "search_github_code", "lantern")
    assert not result["hits"] and "quokka" not in str(result)
    assert sorted(result["notes"]) == [
        "acme/shop/secrets.yml matches, but was not read: it may hold secrets.",
        "acme/shop/site.css matches, but was not read: .css files are not supported.",
    ]


def test_matches_beyond_a_page_of_those_outside_the_settings_are_a_problem(company, github):
    github.add_repo("acme/other").commit({f"{number}.md": "lantern" for number in range(101)})
    github.add_repo("acme/shop").commit({"a.md": "lantern"})
    company.connect("github", repos=["acme/shop", *(f"acme/more{number}" for number in range(5))])
    result = ask(company, "search_github_code", "lantern")
    assert "more matches than were looked at" in result["problems"][0] and "found nothing" not in str(result)


def test_a_commit_names_the_files_whose_diffs_it_does_not_show(company, github, repo):
    repo.commit({"a.sql": "select wick", "wide.sql": "select 1234567890\n" * 1500, ".env": "A=b"}, "Trim the lantern")
    text = "\n".join(hit["text"] for hit in ask(company, "search_commits", "lantern")["hits"])
    assert "+select wick" in text and "It also changes wide.sql, with no diff shown." in text and ".env" not in text


def test_each_user_calls_with_their_own_token(company, github, repo):
    fill(repo)
    tokens = OwnTokens({ANA: Credential(github.token_of("ana")), CY: Credential(github.token_of("cy"))})
    assert ask(company, "search_github_code", "lantern", reader=ANA, credentials=tokens)["hits"]
    result = ask(company, "search_github_code", "lantern", reader=CY, credentials=tokens)
    assert not result["hits"] and "could not be seen" in result["notes"][0] and "shop" not in str(result)
    assert {request.login for request in github.requests} == {"ana", "cy"}


def test_a_failure_is_never_an_empty_result(company, github, repo):
    fill(repo)
    nothing = ask(company, "search_github_code", "ferret")
    assert (nothing["hits"], nothing["notes"]) == ([], ['GitHub found nothing for "ferret".'])
    github.is_search_slow = True
    assert "ran out of time" in ask(company, "search_github_code", "ferret")["problems"][0]
    github.fault(github.error(403, "Protected by SAML enforcement"), lambda request: request.path.endswith("/shop"))
    assert "SAML" in ask(company, "search_commits", "lantern")["problems"][0]
    github.fault(github.limited(50), lambda request: "/search/" in request.path)
    assert "limiting requests" in company.error("github", "search_github_code", {"query": "lantern"})
    github.tokens.clear()
    assert "FAKE_GITHUB_TOKEN" in company.error("github", "search_commits", {"query": "lantern"})
    github.go_down()
    assert "503" in company.error("github", "search_pull_requests", {"query": "lantern"})
