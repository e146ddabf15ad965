import pytest

from citewell.agents.checking.aim import Aim
from citewell.agents.roles import Brief, Draft, Part
from citewell.core.answer import Citation
from citewell.core.evidence import Evidence
from tests.support.values import passage

SALES = "| Region | Q1 actual | Q2 actual | Owner |\n|---|---|---|---|\n| EU | 10 | 12 | Ines |\n| US | 20 | 22 | |"
MONTHS = "| Month | Orders |\n|---|---|\n| Jan | 410 |\n| Feb | 380 |"
DAYS = "Revenue was $100 on 3 May 2026. Revenue was $120 on 4 May 2026."


def missed(question, text, quote=None, title="Notes"):
    page = Evidence(id="e", source="s", document_id="d", uri="file:///d", title=title, locator="", text=text)
    start = text.index(quote or text)
    return Aim(question).missed_by(page, start, start + len(quote or text))


@pytest.mark.parametrize(
    ("question", "text", "quote", "reason"),
    [
        ("What is net_rev_usd?", "net_rev_eur is in euros. See also net_rev_usd.", "net_rev_eur is", "not net_rev_usd"),
        ("Is DQ-101 done?", "DQ-102 is done. DQ-101 is related.", "DQ-102 is done", "not DQ-101"),
        ("What was revenue on 3 May 2026?", DAYS, "Revenue was $120", "another time than 3 May 2026"),
        ("What was revenue on 5 May?", DAYS, "Revenue was $120", "another time"),
        ("What was revenue on 4 May 2025?", DAYS, "Revenue was $120", "another time"),
        ("What was churn in 2025?", "Churn was 4% in 2024.", None, "another time than 2025"),
        ("What was churn in Q3 2025?", "Churn was 4% in May 2025.", None, "another time"),
        ("How many orders were there in January?", MONTHS, "| Feb | 380 |", "another time than January"),
        ("What was the Q3 actual for EU?", SALES, "| EU | 10", "another time than Q3"),
        ("What was the Q1 actual for EU?", SALES, "| US | 20", "not the row for EU"),
        ("What was the Q1 actual for LATAM?", SALES, "| US | 20", "no row for LATAM"),
        ("Who is the owner for US?", SALES, "| US | 20", "leaves Owner blank"),
        ("What is the refund window in France?", "In Germany the refund window is 14 days.", None, "not France"),
        ("What does the Premium plan cost?", "The Basic plan costs $5.", None, "Basic, not Premium"),
        ("What is the SLA for tier 2 tables?", "The SLA for tier 3 tables is a day.", None, "tier 3, not 2"),
    ],
)
def test_a_quote_about_a_neighbour_is_no_answer(question, text, quote, reason):
    assert reason in missed(question, text, quote)


@pytest.mark.parametrize(
    ("question", "text", "quote"),
    [
        ("What was revenue on 4 May?", DAYS, "Revenue was $120"),
        ("What was revenue in May?", DAYS, "Revenue was $120"),
        ("Why did signups drop on 5 May?", "A bad pattern shipped on 4 May.", None),
        ("Why did signups drop on 1 January 2026?", "A bad pattern shipped on 31 December 2025.", None),
        ("What happened on 3 May?", "The load failed on 3 May. We repaired the table on 9 May.", "We repaired"),
        ("What was the limit in 2025?", "Since 2019 the limit has been 30.", None),
        ("Who led the team in 2021?", "Ines led the team from 2019 to 2023.", None),
        ("What was churn before 2025?", "Churn was 4% in 2024.", None),
        ("How many orders were there in January?", MONTHS, "| Jan | 410 |"),
        ("Who is the owner for EU?", SALES, "| EU | 10"),
        ("Can you tell us the Q2 actual for EU?", SALES, "| EU | 10"),
        ("Compare the Q1 actual for EU and US.", SALES, "| EU | 10"),
        ("What is the refund window in France?", "The refund window is 14 days.", None),
        ("Is the office in France?", "The office is in Germany.", None),
        ("Do we keep 30 days of logs?", "We keep 45 days of logs.", None),
        ("Where is the office in France?", "The office is in Paris.", None),
        ("What is the tax rate in the US?", "In the United States the rate is 7%.", None),
        ("What does fct_orders read?", "The model reads stg_orders and stg_refunds. It is fct_orders.", "The model"),
    ],
)
def test_a_quote_on_the_thing_asked_about_stands(question, text, quote):
    assert missed(question, text, quote) is None


def test_a_heading_dates_what_stands_beneath_it():
    question = "What did we decide on 3 March?"
    assert missed(question, "We keep the old table.", title="Data sync 2026-03-10")
    assert not missed(question, "We drop the table on 1 April.", title="Data sync 2026-03-03")


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("question", "is_kept"),
    [
        ("What was revenue on 4 May 2026?", True),
        ("What was revenue on 3 May 2026?", False),
        ("Who is on call this week?", False),
    ],
)
async def test_the_reviewer_removes_a_true_quote_that_is_no_answer(citewell, question, is_kept):
    page, part, quote = passage(DAYS), Part(question), "Revenue was $120 on 4 May 2026."
    draft = Draft(part, quote, (Citation(evidence_id=page.id, quote=quote),))
    brief = Brief(question, parts=[part], evidence={page.id: page})
    review = await citewell._workspace.agents.reviewer.review(brief, [draft], None)
    assert (bool(review.findings), [gap.part for gap in review.gaps]) == (is_kept, [] if is_kept else [part])
    assert all("does not answer" in claim.reason for claim in review.removed)
