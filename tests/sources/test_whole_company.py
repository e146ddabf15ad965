"""The demo question, with the sample company's wiki in Confluence, its tickets in Jira, its code on GitHub and its
tables in Unity Catalog."""

import json
import re
from contextlib import ExitStack
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
import yaml
from markdown_it import MarkdownIt

from citewell import Citewell
from citewell.app.demo import prepare_demo
from tests.sources.contract import ANA, CY
from tests.sources.fakes.confluence_cloud import FakeConfluenceCloud
from tests.sources.fakes.databricks import FakeDatabricks
from tests.sources.fakes.github import FakeGitHub
from tests.sources.fakes.jira import FakeJira
from tests.sources.home import SyncedHome
from tests.support.values import said

QUESTION = "Why did net revenue drop last Tuesday, which job changed it, and what else does that job touch?"
THURSDAY = datetime(2026, 3, 12, 9, tzinfo=UTC)
SERVERS = {"wiki": "atlassian", "jira": "atlassian", "github": "github", "catalog": "databricks"}


def fill_wiki(wiki, folder):
    wiki.add_space("DATA", readers=[ANA])
    for file in sorted(folder.rglob("*.md")):
        head, title, text = re.split(r"(?m)^# (.*)", file.read_text(), maxsplit=1)
        facts, body = yaml.safe_load(head.strip("-\n")) or {}, MarkdownIt("js-default").render(text)
        wiki.add_page("DATA", title, body, labels=facts.get("tags", []), day=str(facts.get("updated", "2026-01-05")))


def fill_tracker(jira, file):
    jira.add_user("ana")
    for ticket in map(json.loads, file.read_text().splitlines()):
        if (project := ticket["id"].partition("-")[0]) not in jira.projects:
            jira.add_project(project, [("user", "ana")])
        jira.add_issue(ticket["id"], ticket["title"].partition(": ")[2], ticket["text"], when=ticket["updated"])


def fill_catalog(catalog, models):
    catalog.add_user(ANA)
    catalog.add_group("revenue-engineering", ANA)
    for file in sorted(models.rglob("*.sql")):
        catalog.add_table(f"main.{file.parent.name}.{file.stem}", "revenue-engineering")


@pytest.fixture(scope="module")
def synced(tmp_path_factory):
    demo = prepare_demo(tmp_path_factory.mktemp("sample"))
    company = SyncedHome(demo.home)
    company.settings |= {"databases": {"warehouse": {"path": "warehouse.duckdb", "readers": [ANA]}}}
    company.settings |= {"answer": {"time_zone": "UTC"}, "identities": {ANA: ["github:ana"]}}
    fakes = {
        "wiki": FakeConfluenceCloud(),
        "jira": FakeJira(is_cloud=True),
        "github": FakeGitHub(demo.home),
        "catalog": FakeDatabricks(),
    }
    with ExitStack() as running, pytest.MonkeyPatch.context() as patch:
        for name, fake in fakes.items():
            running.enter_context(fake)
            patch.setenv(f"{name.upper()}_TOKEN", fake.token)
            company.connect(name, token_env=f"{name.upper()}_TOKEN")
        fill_wiki(fakes["wiki"], demo.folder / "wiki")
        fill_tracker(fakes["jira"], demo.folder / "tickets/tickets.jsonl")
        fill_catalog(fakes["catalog"], demo.folder / "warehouse/models")
        fakes["github"].add_repo("acme/warehouse", demo.folder / "warehouse", readers=["ana"])
        company.connect("wiki", **fakes["wiki"].settings())
        company.connect("jira", **fakes["jira"].settings())
        company.connect(
            "github", type="github", url=fakes["github"].origin, repos=["acme/warehouse"], history_days=36_500
        )
        company.connect("catalog", type="databricks", url=fakes["catalog"].url)
        with Citewell(demo.home) as citewell:
            citewell.ingest(demo.folder / "glossary.yml", demo.folder / "openlineage.json", readers=[ANA])
            assert not citewell.sync().failed
            yield SimpleNamespace(citewell=citewell, fakes=fakes)


def claims_citing(answer, fake):
    own = {evidence.id for evidence in answer.evidence if evidence.uri.startswith(f"{fake.origin}/")}
    return "\n".join(claim.text for claim in answer.claims if own & {each.evidence_id for each in claim.citations})


@pytest.mark.parametrize("reader", [None, ANA], ids=["index and live", "index alone"])
def test_the_rule_the_ticket_the_code_and_the_owner_are_each_cited_once(synced, reader):
    answer = synced.citewell.ask(QUESTION, now=THURSDAY, reader=reader)
    assert (answer.status, answer.removed) == ("answered", ())
    assert "must be excluded from net revenue" in claims_citing(answer, synced.fakes["wiki"])
    assert "still counting orders that were refunded in full" in claims_citing(answer, synced.fakes["jira"])
    assert "+ where status <> 'refunded'" in claims_citing(answer, synced.fakes["github"])
    assert "in Unity Catalog is revenue-engineering" in claims_citing(answer, synced.fakes["catalog"])
    assert "nightly_core_build" in said(answer) and "8.0% below" in said(answer)
    assert len({(each.uri, each.text) for each in answer.evidence}) == len(answer.evidence)
    asked_live = {source.name for source in answer.sources} & set(SERVERS.values())
    assert asked_live == (set() if reader else set(SERVERS.values()))


def test_someone_whom_no_service_admits_learns_nothing(synced):
    answer = synced.citewell.ask(QUESTION, now=THURSDAY, reader=CY)
    assert (answer.status, answer.evidence, answer.nearest, answer.changes) == ("not_found", (), (), ())


@pytest.mark.parametrize(
    ("name", "title"), list(zip(SERVERS, ["Confluence", "Jira", "GitHub", "Databricks"], strict=True))
)
def test_with_one_service_down_the_answer_is_partial_and_names_it(synced, name, title):
    synced.fakes[name].go_down()
    try:
        answer = synced.citewell.ask(QUESTION, now=THURSDAY)
    finally:
        synced.fakes[name].recover()
    assert answer.status == "partial" and "added filter status <> 'refunded'" in said(answer)
    assert [source.name for source in answer.sources if source.is_failure] == [SERVERS[name]]
    assert len(answer.gaps) == 1 and re.search(f"{title}.* failed with 503", answer.gaps[0])


def test_a_ticket_that_has_moved_is_still_found_by_the_key_that_the_commit_names(synced):
    jira = synced.fakes["jira"]
    jira.add_project("FINOPS", [("user", "ana")])
    jira.move(next(issue for issue in jira.issues.values() if issue.key == "DATA-412"), "FINOPS")
    assert not synced.citewell.sync("jira").failed
    assert synced.citewell.get("DATA-412").id == "FINOPS-1"
    answer = synced.citewell.ask(QUESTION, now=THURSDAY, reader=ANA)
    assert "still counting orders that were refunded in full" in claims_citing(answer, jira)
    assert "must be excluded from net revenue" in claims_citing(answer, synced.fakes["wiki"])
