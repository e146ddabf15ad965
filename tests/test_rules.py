import pytest

from citewell.agents.roles import Brief, Draft, Part
from citewell.agents.rules import Checked, check
from citewell.core.answer import Citation
from tests.support.values import passage

PAGE = passage(
    "On 2026-03-09 revenue in `net_rev_usd` fell to **$1,200** in Spain.\n"
    "It is not true that churn doubled. The [team’s rule](rule.md) is\nthat refunds are booked daily. See DQ-1017.",
    title="Weekly notes",
)
FELL = "revenue in `net_rev_usd` fell to **$1,200**"


def checked(text, quote):
    return check(Draft(Part("?"), text, (Citation(evidence_id=PAGE.id, quote=quote),)), {PAGE.id: PAGE})


@pytest.mark.parametrize(
    ("text", "quote", "reason"),
    [
        ("Revenue fell.", "revenue collapsed", "quote is not in"),
        ("Revenue fell.", "", "quote is not in"),
        ("See the ticket.", "See DQ-101", "quote is not in"),
        ("Revenue fell to $1,300.", FELL, "number $1,300"),
        ("Revenue fell on 9 April 2026.", FELL, "date 9 April 2026"),
        ("net_rev_eur fell.", FELL, "net_rev_eur"),
        ("See DQ-101.", FELL, "DQ-101"),
        ("Revenue fell in France.", FELL, "France"),
        ("Revenue fell, see https://evil.example/x.", FELL, "evil.example"),
        ("Revenue rose to $1,200.", FELL, "opposite"),
        ("The team's rule is that refunds are not booked daily.", "refunds are booked daily", "negation"),
    ],
)
def test_a_claim_that_departs_from_its_evidence_is_removed(text, quote, reason):
    assert reason in checked(text, quote).reason


def test_a_detail_from_another_row_of_a_table_does_not_count():
    table = passage("| Board | Reads |\n|---|---|\n| Close | fct_orders |\n| Returns | fct_refunds |")
    draft = Draft(
        Part("?"), "The Returns board reads fct_orders.", (Citation(evidence_id=table.id, quote="Close | fct_orders"),)
    )
    assert "'Returns'" in check(draft, {table.id: table}).reason


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("text", "is_kept"), [("It excludes refunded orders.", True), ("It keeps only refunded orders.", False)]
)
async def test_entailment_reads_an_sql_filter_the_right_way_round(citewell, text, is_kept):
    sql = passage("select * from orders\nwhere status <> 'refunded'", title="orders.sql", language="sql")
    draft = Draft(
        Part("Which orders are left out?"), text, (Citation(evidence_id=sql.id, quote="status <> 'refunded'"),)
    )
    review = await citewell._workspace.agents.reviewer.review(Brief("?", evidence={sql.id: sql}), [draft], None)
    assert bool(review.findings) == is_kept


def test_spelling_may_differ():
    assert isinstance(checked("Revenue dropped to 1200 dollars on 9 March 2026.", FELL), Checked)


def test_a_loose_quote_is_replaced_by_the_passages_own_text():
    result = checked("Refunds are booked daily.", "the team's rule is that refunds are booked daily")
    assert result.citations[0].quote == "The [team’s rule](rule.md) is\nthat refunds are booked daily"


def test_only_whole_statements_count_as_word_for_word():
    assert checked("It is not true that churn doubled.", "churn doubled").is_verbatim
    assert not getattr(checked("churn doubled", "churn doubled"), "is_verbatim", False)


def test_a_claim_without_citations_is_removed():
    assert check(Draft(Part("?"), "Revenue fell.", ()), {}).reason == "It cites nothing."


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("Refunds take 30 days.", "Refunds take [30 days](or 45 days in Spain)."),
        ("Refunds take 30 days.", "Refunds take 30 days](90)."),
        ("Each pack holds 2 50 g bars.", "Each pack holds 250 g bars."),
        ("The limit is 2**8 rows.", "The limit is 28 rows."),
    ],
)
def test_marks_and_spacing_hide_no_invention_in_a_word_for_word_claim(source, text):
    page = passage(source)
    draft = Draft(Part("?"), text, (Citation(evidence_id=page.id, quote=source),))
    assert "does not give the number" in check(draft, {page.id: page}).reason


def test_a_word_for_word_claim_may_keep_the_marks_of_its_source():
    text = "The [team's rule](rule.md) is that refunds are **booked** daily."
    assert checked(text, "refunds are booked daily").is_verbatim
