import pytest

from citewell.agents.roles import Draft, Part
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
        ("Revenue fell to $1,300.", FELL, "number 1300"),
        ("Revenue fell on 9 April 2026.", FELL, "number 4"),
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
