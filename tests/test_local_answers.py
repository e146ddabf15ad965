import json
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest

from citewell import Citewell
from tests.support.values import names, said

FILES = {
    "jobs.md": "# Jobs\n\n| Job | Starts | Owner |\n|---|---|---|\n| `core_build` | 02:15 | Data |\n| `ledger_load` | 05:00 | Finance |\n",
    "refunds.md": (
        "# Refunds\n\nWe sell tea online and like our customers. Customers can ask for a **refund** within\n"
        "30 days of [delivery](delivery.md). The office is closed on Sundays.\n"
    ),
    "old.md": "# Refunds\n\n> Superseded by the new page.\n\nCustomers can ask for a refund within 14 days.\n",
    "deploy.md": "# Deploying\n\nTo deploy the warehouse:\n\n1. Merge to main.\n2. Tag the release.\n\nLunch is at noon.\n",
    "incident.md": "# Incident\n\nSignups dropped on 3 May 2026 by half.\n\nThe form rejected valid addresses because a pattern was wrong.\n",
    "limits.py": "import os\n\n\ndef send(rows):\n    "
    + "\n    ".join(f"step_{n}(rows)" for n in range(20))
    + "\n    max_retries = 7\n",
    "ltv.sql": "select sum(amount)\nfrom fct_sales\n",
    "other.sql": "-- Unlike fct_sales this keeps refunds\nselect 1 from fct_sales_raw\n",
    "net_sales.sql": "with s as (select 1 as id)\nselect * from s\njoin raw.refunds using (id)\n",
    "tax.py": "def add_tax(net):\n    return net * 1.2\n",
    "tickets.jsonl": '{"id": "OPS-9", "title": "Tidy the SQL", "text": "Formatting only, with identical output.", "status": "done"}',
    "plans.md": "# Plans\n\nThe tea club has the following plans.\n\nTable 1. Plans of the tea club\n\nThe tea club offers a monthly and a yearly plan.\n",
    "leave.md": (
        "# Vacation and Sick Leave\n\nRest matters to all our work, so besides the holidays the firm gives 3 weeks "
        "(15 days) of paid vacation every year.\n\nEmployees also get up to 5 days of sick leave.\n"
    ),
    "eur.md": "`net_rev_eur` is gross sales less refunds.\n",
}


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    folder = tmp_path_factory.mktemp("company")
    for name, text in FILES.items():
        (folder / name).write_text(text)
    with Citewell(tmp_path_factory.mktemp("home")) as citewell:
        citewell.ingest(folder)
        yield citewell


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        (
            "How long do customers have to ask for a refund?",
            "Customers can ask for a refund within 30 days of delivery.",
        ),
        ("When does ledger_load start?", "Job: `ledger_load`; Starts: 05:00; Owner: Finance"),
        ("How do I deploy the warehouse?", "To deploy the warehouse:\n- Merge to main.\n- Tag the release."),
        ("What is max_retries set to?", "In limits.py > send:\nmax_retries = 7"),
        ("What is finance.net_rev_eur?", "`net_rev_eur` is gross sales less refunds."),
        ("Which tables does net_sales read?", "Upstream of net_sales today is 1 table: raw.refunds (1 hop)."),
        ("Where does net_sales get its data from?", "Upstream of net_sales today is 1 table: raw.refunds (1 hop)."),
        ("How many vacation days do employees get?", FILES["leave.md"].split("\n\n")[1]),
        ("Where is add_tax defined?", "In tax.py > add_tax:\ndef add_tax(net):\n    return net * 1.2"),
        ("Did OPS-9 change any numbers?", "Formatting only, with identical output."),
        ("What plans does the tea club have?", "The tea club offers a monthly and a yearly plan."),
        ("What depends on fct_sales?", "Downstream of fct_sales today is 1 table: ltv (1 hop)."),
    ],
)
def test_the_answer_is_the_statement_that_answers_not_its_chunk(company, question, expected):
    answer = company.ask(question)
    assert (answer.status, said(answer)) == ("answered", expected)


def test_a_ticket_does_not_answer_for_something_it_only_leads_to(company):
    answer = company.ask("What was OPS-9 about, and what is the budget of that project?")
    assert (answer.status, said(answer)) == ("partial", "Formatting only, with identical output.")


def test_why_brings_the_cause_along_with_the_event(company):
    answer = company.ask("Why did signups drop on 3 May 2026?")
    assert "because a pattern was wrong" in said(answer) and names(answer) == ["incident.md"]


@pytest.mark.parametrize(
    "question", ["What is net_rev_usd?", "Why did signups drop on 9 June 2026?", "What is our parental leave policy?"]
)
def test_what_is_not_there_is_not_found(company, question):
    answer = company.ask(question)
    assert (answer.status, answer.claims, answer.evidence) == ("not_found", (), ())
    assert question in answer.sources[0].detail


def test_the_demo_answers_with_citations_that_open_at_their_quotes(cli):
    answer = cli("demo", "--json").json
    assert answer["status"] == "answered"
    text = " ".join(claim["text"] for claim in answer["claims"])
    assert all(
        fact in text for fact in ("DATA-412", "refunded", "nightly_core_build", "fct_daily_revenue", "customer_ltv")
    )
    assert {source["name"] for source in answer["sources"]} == {"domain-search", "lineage-graph", "live-sql"}
    uris = {
        evidence["id"]: urlsplit(evidence["uri"]) for evidence in answer["evidence"] if evidence["source"] == "files"
    }
    assert len(uris) >= 2
    for citation in (citation for claim in answer["claims"] for citation in claim["citations"]):
        if not (uri := uris.get(citation["evidence_id"])):
            continue
        bounds = [int(bound[1:]) for bound in uri.fragment.split("-")]
        lines = Path(url2pathname(uri.path)).read_text("utf-8").split("\n")[bounds[0] - 1 : bounds[-1]]
        assert json.dumps(citation["quote"], ensure_ascii=False)[1:-1] in "\n".join(lines) or citation[
            "quote"
        ] in "\n".join(lines)
    assert cli("status", "--json").json["documents"] == 0


def test_an_answer_that_is_also_a_word_of_its_pages_title_is_given(citewell, write):
    citewell.ingest(write({"plan.md": "# The saffron bonus\n\nThe bonus pool is called Saffron.\n"}))
    assert said(citewell.ask("What is the bonus pool called?")) == "The bonus pool is called Saffron."


def test_a_jira_issues_fields_are_quoted_only_when_asked_for(citewell, write):
    cause = "The refunds job joined on order_id and not on refund_id, so partial refunds were counted twice."
    common = {"status": {"name": "Blocked"}, "assignee": {"displayName": "Ana Ruiz"}, "priority": {"name": "High"}}
    issues = [
        {"key": "DQ-17", "fields": {**common, "summary": "Refund totals are doubled", "description": cause}},
        {"key": "DQ-19", "fields": {**common, "summary": "Move the churn dashboard to Looker"}},
    ]
    citewell.ingest(write({"issues.json": json.dumps({"issues": issues})}))
    assert said(citewell.ask("Why are refund totals doubled?")) == cause
    for question, field in {
        "Who is moving the churn dashboard to Looker?": "Assignee: Ana Ruiz",
        "Where is the churn dashboard moving?": "Summary: Move the churn dashboard to Looker",
        "What is the priority of DQ-19?": "Priority: High",
    }.items():
        assert said(citewell.ask(question)) == f"DQ-19: Move the churn dashboard to Looker - {field}"
    assert "Status: Blocked" in said(citewell.ask("Is the churn dashboard blocked?"))
