"""Sources that disagree. A case is a question and two sources, each written as "title: text"."""

import asyncio
import json

import pytest

from citewell import Citewell
from citewell.agents.conflicts.comparer import LocalComparer
from citewell.agents.roles import Brief, Finding, Part
from citewell.agents.statements import restate
from citewell.core.answer import Citation, Claim
from citewell.models.local import LocalEntailer
from citewell.settings import AnswerSettings
from tests.support.values import passage, said

CONFLICTS = [
    (
        "How long do customers have to ask for a refund?",
        "Refunds: Customers can ask for a refund within 30 days of delivery.",
        "Support FAQ: Customers have 45 days from delivery to request a refund.",
    ),
    (
        "What is the refund window?",
        "Policy: The refund window is 30 days.",
        "refund_window.sql: select * from orders\nwhere refunded_at <= ordered_at + interval '45 days'",
    ),
    (
        "Who counts as an active customer?",
        "Metrics: An active customer is one who placed an order in the last 30 days.",
        "active_customers.sql: select customer_id\nfrom orders\nwhere order_date >= dateadd(day, -45, current_date)",
    ),
    (
        "After how many days is a customer churned?",
        "Churn: A customer is churned after 60 days without an order.",
        "customers.sql: select id,\n  datediff('day', last_order_at, current_date) > 90 as is_churned\nfrom base",
    ),
    (
        "How long are audit logs kept?",
        "Security: Audit logs are kept for two years.",
        "Retention: | Data | Kept for |\n|---|---|\n| Audit logs | 18 months |\n| Backups | 35 days |",
    ),
    (
        "How long do we keep raw events?",
        "Storage: Raw events are retained for 90 days.",
        "cleanup.py: RAW_EVENTS_RETENTION_DAYS = 120\nBATCH_SIZE = 500",
    ),
    (
        "Who owns the churn dashboard?",
        "Dashboards: The churn dashboard is owned by Priya Nair.",
        "Team page: Tom Becker owns the churn dashboard.",
    ),
    (
        "Who owns fct_orders?",
        "fct_orders: Owner: Data Platform",
        "Catalog: | Table | Owner |\n|---|---|\n| fct_orders | Finance Analytics |\n| dim_users | Growth |",
    ),
    (
        "When does the nightly export run?",
        "Jobs: The nightly export runs at 02:00 UTC.",
        "Runbook: The nightly export starts at 3:30 am UTC and takes ten minutes.",
    ),
    (
        "What time does ledger_load start?",
        "Jobs: ledger_load starts at 05:00 every day.",
        "schedules.yml: - name: ledger_load\n  cron: '30 6 * * *'\n- name: sync\n  cron: '0 1 * * *'",
    ),
    (
        "How often is the inventory table refreshed?",
        "Inventory: The inventory table is refreshed hourly.",
        "FAQ: We refresh the inventory table daily.",
    ),
    ("What is the VAT rate?", "Tax: The VAT rate is 20%.", "prices.sql: select net, net * 0.21 as vat\nfrom items"),
    (
        "What was revenue in Q3 2025?",
        "Board pack: Revenue in Q3 2025 was $1.2M.",
        "Finance report: Q3 2025 revenue came to $1,450,000.",
    ),
    (
        "When is the warehouse migration?",
        "Plan: The warehouse migration is scheduled for 7 April 2026.",
        "Newsletter: The warehouse migration will take place on 2026-04-21.",
    ),
    (
        "Which day is the weekly report sent?",
        "Reports: The weekly report is sent on Mondays.",
        "Calendar: The weekly report goes out every Thursday.",
    ),
    (
        "How long is the EU refund window?",
        "Refunds: In the EU the refund window is 14 days. In the US the refund window is 30 days.",
        "EU terms: The refund window is 21 days.",
    ),
    (
        "What is the active user window?",
        "Active users: An active user has logged in within the last 30 days.",
        "active_users.sql: -- active users: logged in within 30 days\nselect * from users where last_login >= current_date - interval '45 days'",
    ),
]
NO_CONFLICTS = [
    *(
        (
            question,
            "stg_refunds: Downstream of stg_refunds today are 2 tables and 1 dashboard.",
            "stg_refunds.sql: select refund_id, amount_cents / 100.0 as refund_amount\nfrom raw_refunds",
        )
        for question in ("Which dashboards are downstream of stg_refunds?", "What is stg_refunds?")
    ),
    ("How long are backups kept?", "Backups: Backups are kept for 1 week.", "Storage: Backups are kept for 7 days."),
    (
        "What was revenue in Q3 2025?",
        "Board pack: Revenue in Q3 2025 was $1.2M.",
        "Report: Revenue in Q3 2025 was 1,200,000 dollars.",
    ),
    ("What was revenue?", "Board pack: Revenue in Q3 2025 was $1.2M.", "Report: Revenue in Q2 2025 was $1.1M."),
    ("What was revenue?", "Q3 review: Revenue was $1.2M.", "Q2 review: Revenue was $1.1M."),
    (
        "What is the refund window?",
        "Refunds: The refund window is 14 days in the EU.",
        "Terms: The refund window is 30 days in the US.",
    ),
    (
        "What is the refund window?",
        "Refunds: The refund window is 30 days.",
        "Contracts: For enterprise customers the refund window is 60 days.",
    ),
    (
        "How many seats are included?",
        "Basic plan: The plan includes 5 seats.",
        "Team plan: The plan includes 20 seats.",
    ),
    (
        "How long are logs kept?",
        "Security: Audit logs are kept for 365 days.",
        "Platform: Debug logs are kept for 7 days.",
    ),
    ("What is the query timeout?", "prod.yml: query_timeout_seconds: 60", "dev.yml: query_timeout_seconds: 600"),
    (
        "When is the table refreshed?",
        "Orders: fct_orders is refreshed at 02:00.",
        "Refunds: fct_refunds is refreshed at 03:00.",
    ),
    (
        "Who owns the churn dashboard?",
        "Dashboards: The churn dashboard is owned by Priya Nair.",
        "Team: Priya owns the churn dashboard.",
    ),
    (
        "Who owns the churn dashboard?",
        "Dashboards: The churn dashboard is owned by Priya Nair.",
        "Team: The revenue dashboard is owned by Tom Becker.",
    ),
    (
        "What is the refund window?",
        "Refunds: The refund window is 45 days.",
        "History: The refund window was 30 days, and is now 45 days.",
    ),
    (
        "What is the refund window?",
        "Refunds: The refund window is 45 days.",
        "OPS-4: Changed the refund window from 30 to 45 days.",
    ),
    (
        "What is the refund window?",
        "Refunds: The refund window is 45 days.",
        "refund_window.diff: -where age < interval '30 days'\n+where age < interval '45 days'",
    ),
    (
        "What is the refund window?",
        "Refunds: The refund window is 45 days.",
        "Ideas: We could make the refund window 60 days.",
    ),
    (
        "What is the refund window?",
        "Refunds: The refund window is 30 days.",
        "Payouts: Refunds reach the card in 5 days.",
    ),
    (
        "What is the refund window?",
        "Refunds: The refund window is 30 days.",
        "refund_report.sql: select count(*) from refunds\nwhere created_at > current_date - interval '7 days'",
    ),
    (
        "How long is the trial?",
        "Pricing: The trial lasts 14 days and costs $1.",
        "Deck: The trial lasts two weeks and costs $5.",
    ),
    ("When does the export run?", "Jobs: The export runs at 14:00 UTC.", "Runbook: The export runs at 09:00 EST."),
    (
        "What is the price?",
        "Prices: | Plan | Price |\n|---|---|\n| Solo | $10 |",
        "More prices: | Plan | Price |\n|---|---|\n| Family | $25 |",
    ),
    (
        "What is the VAT rate?",
        "Tax: The VAT rate is 20%.",
        "prices.sql: select net * 1.2 as price_with_vat\nfrom items",
    ),
    (
        "How long is the notice period?",
        "HR: The notice period is one month.",
        "Contract: The notice period is 30 days.",
    ),
    (
        "What is the subscription price?",
        "Pricing: The subscription price is $10 per month.",
        "Sales: The subscription price is $100 per year.",
    ),
    ("When does the sync run?", "Ops: The sync runs at 02:00 and 14:00.", "Ops notes: The sync runs at 14:00."),
    (
        "What is the session timeout?",
        "Web: The session timeout is 30 minutes.",
        "settings.py: SESSION_TIMEOUT = 1800\nDB_TIMEOUT = 15",
    ),
    ("What is the refund window?", "Refunds: The refund window is 45 days.", "Notes: The refund window was 30 days."),
    (
        "How long are audit logs kept?",
        "Security: Audit logs are kept for 365 days.",
        "Platform: Audit reports are kept for 7 years.",
    ),
]
LANGUAGES = {"sql": "sql", "py": "python", "yml": "yaml", "diff": "diff"}


def disputes(question, cited, uncited):
    passages = [
        passage(text, title, language=LANGUAGES.get(title.rpartition(".")[2], "markdown"))
        for title, text in (source.split(": ", 1) for source in (cited, uncited))
    ]
    first, part = passages[0], Part(question)
    citation = Citation(evidence_id=first.id, quote=first.text)
    claim = Claim(text=restate(first, 0, len(first.text)), verdict="supported", citations=(citation,))
    brief = Brief(question, parts=[part], evidence={p.id: p for p in passages}, findings=[Finding(part, claim)])
    return asyncio.run(LocalComparer(LocalEntailer(AnswerSettings().entailment_model)).compare(brief))


@pytest.mark.parametrize(("question", "one", "other"), CONFLICTS)
def test_different_values_for_one_thing_conflict_whichever_was_cited(question, one, other):
    assert len(disputes(question, one, other)) == len(disputes(question, other, one)) == 1


@pytest.mark.parametrize(("question", "one", "other"), NO_CONFLICTS)
def test_other_things_spellings_histories_and_asides_do_not(question, one, other):
    assert disputes(question, one, other) == disputes(question, other, one) == []


QUESTION = "After how many days is a customer churned?"
RULE = "A customer is churned after 30 days without an order."
WIKI = {"wiki/churn.md": f"---\nupdated: 2025-11-05\n---\n# Churn\n\n{RULE}\n"}
LINE = "where last_order_at < dateadd(day, -45, current_date)"
SQL = {"models/churned_customers.sql": f"select customer_id\nfrom customers\n{LINE}\n"}
FAQ = {"faq/faq.md": "---\nupdated: 2026-02-01\n---\nA customer counts as churned after 60 days without an order.\n"}


def test_every_side_is_a_cited_claim_with_its_date_in_json_terminal_and_batch(citewell, write, cli, tmp_path):
    folder = write({**WIKI, **SQL, **FAQ})
    citewell.ingest(folder)
    answer = cli("ask", QUESTION, "--json").json
    (conflict,) = answer["conflicts"]
    assert (answer["status"], conflict["question"]) == ("conflicting", QUESTION)
    dates = {side["value"]: side["updated"] for side in conflict["sides"]}
    assert (dates["30 days"], dates["60 days"]) == ("2025-11-05", "2026-02-01") and dates["45 days"]
    assert list(dates.values()) == sorted(dates.values(), reverse=True)
    cited = {claim["text"]: claim["citations"][0] for claim in answer["claims"]}
    texts = {evidence["id"]: evidence["text"] for evidence in answer["evidence"]}
    assert all(cited[side["claim"]]["quote"] in texts[side["evidence_id"]] for side in conflict["sides"])

    (folder / "wiki/churn.md").write_text("Edited since.")
    shown = cli("ask", QUESTION).out
    assert shown.startswith("Sources conflict") and "30 days  Churn, 2025-11-05 [" in shown and "modified" in shown
    (tmp_path / "questions.txt").write_text(QUESTION)
    cli("batch", tmp_path / "questions.txt", "--out", tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_text())["conflicts"] == answer["conflicts"]


def test_a_source_that_the_asker_may_not_see_causes_no_conflict(citewell, write):
    folder = write({**WIKI, **SQL})
    citewell.ingest(folder / "wiki", readers=["staff", "data"])
    citewell.ingest(folder / "models", readers=["data"])
    answer = citewell.ask(QUESTION, reader="sam,staff")
    assert (answer.status, answer.conflicts, said(answer)) == ("answered", (), RULE)
    assert "dateadd" not in answer.model_dump_json()
    assert citewell.ask(QUESTION, reader="dee,data").status == "conflicting"


def test_the_side_that_a_model_left_out_is_added(home, write, endpoint):
    text = "Customers are churned after thirty days without an order."

    def one_side(request):
        citation = {"passage": request.label_of(RULE), "quote": RULE}
        return {"claims": [{"question": 1, "text": text, "citations": [citation]}]}

    endpoint.script["write"] = [one_side]
    with Citewell(home, model="tiny", base_url=endpoint.url) as citewell:
        citewell.ingest(write({**WIKI, **SQL}))
        answer = citewell.ask(QUESTION)
    assert (answer.status, said(answer)) == ("conflicting", f"{text}\nIn churned_customers.sql:\n{LINE}")
    assert {side.value for side in answer.conflicts[0].sides} == {"30 days", "45 days"}


def test_without_the_entailment_model_the_answer_stands_and_says_what_was_left_undone(home, write, tmp_path):
    (home / "citewell.toml").write_text(f"[answer]\nentailment_model = '{tmp_path}'")
    board = {"board.md": "Revenue in Q3 2025 was $1.2M.", "report.md": "Q3 2025 revenue came to $1,450,000."}
    with Citewell(home) as citewell:
        citewell.ingest(write(board))
        answer = citewell.ask("What was revenue in Q3 2025?")
    assert answer.status == "partial" and answer.claims and "could not be compared" in answer.gaps[0]
