"""Each case is a true claim and its near miss. The rules alone must let the one pass and stop the other."""

import json

import pytest

from citewell.agents.checking.reading import read
from citewell.agents.checking.verifier import by_rule
from tests.support.values import passage

PROSE = "Sales in Spain rose to $1,200,000 on 2026-04-07. The trial lasts 14 days. Refunds are booked daily."
MODEL = """select o.order_id, o.amount * 0.08 as commission, max(o.paid_at) as last_paid_at,
  case when o.amount >= 900 then 'gold' when o.amount >= 500 then 'silver' else 'bronze' end as tier
from {{ ref('stg_orders') }} o
left join {{ ref('stg_refunds') }} r on r.order_id = o.order_id
where o.status not in ('cancelled', 'test') and o.region_code = 'EU' and o.shipped_at is not null
  and o.signed_up_on < '2025-03-15' and o.last_order_on < '2025-09-30'
  and o.created_at >= dateadd(day, -14, current_date)
order by o.amount desc"""
DIFF = """--- a/models/active.sql
+++ b/models/active.sql
@@ -1,5 +1,6 @@
-select user_id, legacy_score from sessions
-inner join users using (user_id)
-where idle_days < 30
+select user_id from sessions
+left join users using (user_id)
+where idle_days < 45
+  and user_type <> 'employee'"""
PYTHON = """--- a/train.py
+++ b/train.py
@@ -1,3 +1,3 @@
-HORIZON_DAYS = 28
+HORIZON_DAYS = 56
-START = datetime(2024, 6, 1)
+START = datetime(2025, 9, 15)
+df = df[df["score"] >= 35]"""
YAML = """--- a/schema.yml
+++ b/schema.yml
@@ -1,5 +1,5 @@
   - name: order_id
     tests:
+      - unique
   - name: coupon_id
     tests:
-      - not_null"""
TABLE = """| Region | Q1 revenue | Q2 revenue | Status |
|---|---|---|---|
| North | 120 | 135 | success |
| South | 94 | 88 | failed |"""
FIELDS = {"status": "Blocked", "assignee": "Joren Mal", "reporter": "Edda Finch", "blocked_by": "PLAT-4"}
TICKET = json.dumps({"key": "MKT-88", "fields": {**FIELDS, "relates_to": "MKT-6", "created": "2026-05-06"}})
STORY = "OPS-9: The schema becomes read-only on 2026-09-07 and is dropped on 2026-10-05."
TWO_TICKETS = "DQ-1: Null ids\nAssignee: Ana Ruiz\n\nDQ-2: Late load\nAssignee: Bo Chen"

CASES = [
    (PROSE, "Sales in Spain reached {}.", "$1.2M", "$1.3M"),
    (PROSE, "Sales in Spain rose on {}.", "7 April 2026", "4 July 2026"),
    (PROSE, "Sales in Spain rose on a {}.", "Tuesday", "Monday"),
    (PROSE, "Sales in {} rose.", "Spain", "France"),
    (PROSE, "Sales in Spain {} to $1,200,000.", "increased", "fell"),
    (PROSE, "The trial lasts {}.", "two weeks", "14 months"),
    (PROSE, "Refunds are {} daily.", "booked", "not booked"),
    (MODEL, "Cancelled and test orders are {}.", "excluded", "included"),
    (MODEL, "It {} cancelled orders.", "excludes", "keeps only"),
    (MODEL, "It keeps rows where {} is 'EU'.", "region_code", "order_id"),
    (MODEL, "It keeps only rows where shipped_at {}.", "has a value", "is null"),
    (MODEL, "Commission is calculated as {} of the amount.", "8%", "18%"),
    (MODEL, "It looks back {}.", "two weeks", "14 months"),
    (MODEL, "It looks back {} days.", "14", "900"),
    (MODEL, "An amount of at least {} gives the gold tier.", "900", "500"),
    (MODEL, "An amount under 500 gives the {} tier.", "bronze", "silver"),
    (MODEL, "The last order has to be before {}.", "30 September 2025", "15 March 2025"),
    (MODEL, "Orders are sorted by amount in {} order.", "descending", "ascending"),
    (MODEL, "It uses {} join to stg_refunds.", "a left", "an inner"),
    (MODEL, "last_paid_at is the {} of paid_at.", "maximum", "minimum"),
    (DIFF, "The limit on idle_days went from {}.", "30 to 45", "45 to 30"),
    (DIFF, "The limit on idle_days was {}.", "raised", "lowered"),
    (DIFF, "The limit on idle_days is now {}.", "45", "30"),
    (DIFF, "The commit {} the column legacy_score.", "removed", "added"),
    (DIFF, "The join was switched from {}.", "inner to left", "left to inner"),
    (DIFF, "Employee sessions are now {}.", "excluded", "included"),
    (PYTHON, "The horizon is now {} weeks.", "eight", "four"),
    (PYTHON, "The start is now {}.", "15 September 2025", "1 June 2024"),
    (PYTHON, "A new filter drops leads that score {} 35.", "under", "over"),
    (YAML, "The not_null test was dropped from {}.", "coupon_id", "order_id"),
    (TABLE, "North had Q1 revenue of {}.", "120", "94"),
    (TABLE, "North had Q1 revenue of {}.", "120", "135"),
    (TABLE, "Revenue in the South {} from Q1 to Q2.", "fell", "rose"),
    (TABLE, "North had {} Q1 revenue than South.", "higher", "lower"),
    (TICKET, "MKT-88 is assigned to {}.", "Joren Mal", "Edda Finch"),
    (TICKET, "MKT-88 is blocked by {}.", "PLAT-4", "MKT-6"),
    (TICKET, "MKT-88 is {}.", "blocked", "done"),
    (TICKET.replace("MKT-88", "LOG-88"), "LOG-88 is assigned to {}.", "Joren Mal", "Edda Finch"),
    (DIFF, "The column legacy_score was {}.", "dropped", "added"),
    (STORY, "It gets dropped on {}.", "5 October 2026", "7 September 2026"),
    (TWO_TICKETS, "DQ-2 is assigned to {}.", "Bo Chen", "Ana Ruiz"),
]


@pytest.mark.parametrize(("evidence", "claim", "true", "false"), CASES, ids=[f"{c[1]} {c[3]}" for c in CASES])
def test_one_changed_detail_is_caught(evidence, claim, true, false):
    statements = read(passage(evidence))
    assert by_rule(claim.format(true), statements) is None
    assert by_rule(claim.format(false), statements).verdict in ("unsupported", "contradicted")


@pytest.mark.parametrize(
    "evidence", ["select ((((", "@@ @@\n+", "{" * 5000, "[" * 5000, "| a |\n|-|", "+++ x.yml\n+-", "\0"]
)
def test_broken_evidence_supports_nothing(evidence):
    assert by_rule("The limit is 45 days.", read(passage(evidence))).verdict == "unsupported"
