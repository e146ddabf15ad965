from datetime import date

import pytest

from citewell.agents.dates import with_dates
from citewell.agents.questions import split_question
from citewell.core.answer import Turn
from citewell.core.names import literals


@pytest.mark.parametrize(
    ("question", "parts"),
    [
        ("What is churn and who owns it?", ["What is churn?", "who owns churn?"]),
        ("What is a_b? When does it load?", ["What is a_b?", "When does a_b load?"]),
        (
            "Why did churn rise, which job builds x_y, and who owns it?",
            ["Why did churn rise?", "which job builds x_y?", "who owns x_y?"],
        ),
        ("What is OPS-9 and who did that ticket?", ["What is OPS-9?", "who did OPS-9?"]),
        ("How do refunds and returns differ?", None),
        ("For EU orders, what is the VAT rate?", None),
        ("When and why did churn rise?", None),
        ("What does `a, and what b` mean?", None),
    ],
)
def test_a_question_is_split_only_where_it_asks_several_things(question, parts):
    assert [part.text for part in split_question(question)] == (parts or [question])


@pytest.mark.parametrize(
    ("turns", "question", "standalone"),
    [
        (["How is net revenue calculated?"], "Who owns it?", "Who owns net revenue?"),
        (["What is net revenue?", "-", "Who owns it?", "-"], "When is it refreshed?", "When is net revenue refreshed?"),
        (["What is net_rev_usd?"], "What about net_rev_eur?", "What is net_rev_eur?"),
        (["Who owns a_b?"], "And for c_d?", "Who owns c_d?"),
        (["How do I load seed data?"], "And in dbt Cloud?", "How do I load seed data in dbt Cloud?"),
        (["What is the VAT rate for books?"], "And for food?", "What is the VAT rate for food?"),
        (["What is the refund limit in Germany?"], "What about in France?", "What is the refund limit in France?"),
        (["What is the refund limit in Germany?"], "What about France?", "What is the refund limit in France?"),
        (["What is net revenue?"], "What about gross margin?", "What is gross margin?"),
        (["Which job builds a_b?", "It is core_build."], "When does it run?", "When does core_build run?"),
        (["What is net revenue?"], "How long do refunds take?", "How long do refunds take?"),
        (["What is net revenue?"], "Is it possible to export a chart?", "Is it possible to export a chart?"),
    ],
)
def test_a_follow_up_is_reworded_to_stand_alone(turns, question, standalone):
    history = [Turn(role="assistant" if n % 2 else "user", content=text) for n, text in enumerate(turns)]
    assert [part.text for part in split_question(question, history)] == [standalone]


def test_identifiers_are_told_from_words():
    question = (
        "Is main.sales.cust_dim, dq-17, getUser, models/a.sql, --full-refresh or `a b` well-known, top-10, e.g. 3.5?"
    )
    assert literals(question) == ["a b", "main.sales.cust_dim", "dq-17", "getUser", "models/a.sql", "--full-refresh"]


@pytest.mark.parametrize(
    ("question", "spelled"),
    [
        ("Why did it drop last Tuesday?", "Why did it drop on Tuesday 10 March 2026?"),
        ("What changed since yesterday?", "What changed since Monday 16 March 2026?"),
        ("Who works the last Friday of the month?", "Who works the last Friday of the month?"),
    ],
)
def test_relative_days_are_spelled_out(question, spelled):
    assert with_dates(question, date(2026, 3, 17)) == spelled
