"""Each score, its interval, comparisons and limits, on saved runs whose answers are chosen."""

import math

import pytest
from pytest import approx

from citewell.core.answer import Judgement, RemovedClaim
from citewell.evals.cases import ChangeCase, ClaimCase
from citewell.evals.matching import is_from, says
from citewell.evals.records import Record, Rejected
from tests.support.saved_runs import answer, asked, claim, hits, passage, problems, save, values

DAYS = passage("days.md", "Refunds take five days.")
CARD = passage("card.md", "They go back to the card.")
PAY = passage("hr/pay.md", "The director earns 90,000 euros.")


@pytest.fixture
def score(cli, tmp_path):
    def scored(*records, options=(), **header):
        return cli("eval", save(tmp_path / "run.jsonl", *records, **header), "--json", *options)

    return scored


def outcomes(passing, failing, **labels):
    return [asked(str(n), answer(DAYS) if n < passing else answer(), **labels) for n in range(passing + failing)]


def test_coverage_citations_and_length(score):
    facts = [["five days"], ["bank", "the card"], ["manager"]]
    ran = score(
        asked("a", answer(DAYS, CARD), facts=facts, documents=[["days.md"], ["limit.md"], ["old.md"], ["new.md"]]),
        asked("b", answer(DAYS), facts=[["five days"]], documents=[["card.md"]]),
    )
    assert values(ran, "groundedness", "coverage", "words") == approx((1, (2 / 3 + 1) / 2, (10 + 4) / 2))
    assert values(ran, "citation_precision", "citation_recall", "cites_expected") == (1 / 4, 1 / 8, 1 / 2)
    assert problems(ran) == {"a": ["Does not say: manager"], "b": ["Cites none of the expected documents."]}


def test_an_empty_answer_costs_no_groundedness_and_has_no_coverage(score):
    ran = score(*outcomes(1, 3, facts=[["five days"]], documents=[["days.md"]]))
    assert values(ran, "groundedness", "coverage", "citation_precision", "citation_recall") == (1, 0.25, 1, 0.25)
    assert list(ran.json["scores"])[1:3] == ["groundedness", "coverage"]


def test_declining_everything_cannot_pass_a_limit_on_groundedness(score):
    ran = score(*outcomes(0, 2), options=["--fail-under", "groundedness=0.9"])
    assert (ran.code, values(ran, "coverage")) == (1, (0,))
    assert "groundedness was not measured" in ran.err


def test_groundedness_counts_claims_and_a_dead_quote_is_ungrounded(score):
    dead = answer(DAYS, CARD, claims=(claim(DAYS), claim(CARD), claim(DAYS, quote="Refunds are instant.")))
    ran = score(asked("a", dead), asked("b", answer(DAYS)))
    assert (values(ran, "groundedness"), ran.json["scores"]["groundedness"]["n"]) == ((3 / 4,), 4)
    assert problems(ran) == {"a": ["Not grounded: One of its quotes is not in the passage that it cites."]}


def test_declining_is_balanced_against_answering(score):
    declining = [asked("x", answer(), should_decline=True), asked("y", answer(DAYS), should_decline=True)]
    ran = score(*outcomes(3, 1), *declining)
    assert values(ran, "answered", "declined", "balanced_accuracy", "passed") == approx((0.75, 0.5, 0.625, 4 / 6))


def test_a_conflict_is_right_only_where_the_case_expects_one(score):
    plain, disputed = answer(DAYS), answer(DAYS, CARD, status="conflicting")
    ran = score(
        asked("found", disputed, status="conflicting"),
        asked("missed", plain, status="conflicting"),
        asked("invented", disputed),
        *outcomes(3, 0),
    )
    assert (values(ran, "right_status", "false_conflicts"), list(problems(ran))) == (
        (0.5, 0.25),
        ["missed", "invented"],
    )


def test_tool_choice_needs_every_expected_tool_and_any_alternative(score):
    given = answer(DAYS, usage={"tools": {"search_domain": 2, "read_lines": 1}})
    ran = score(
        asked("a", given, tools=[["search_domain"], ["search_code", "read_lines"]]),
        asked("b", given, tools=[["search_domain"], ["query_lineage"]]),
        asked("c", given),
    )
    assert values(ran, "tool_choice") == (0.5,)
    assert problems(ran) == {"b": ["Did not call query_lineage; called search_domain, read_lines."]}


def test_search_is_scored_over_the_first_ten_documents(score):
    found = hits("x", "x", "b", "a", *"1234567", "c")
    ran = score(asked("q", None, found, is_asked=False, grades={"/wiki/a": 2, "/wiki/b": 1, "/wiki/c": 1}))
    gain, ideal = 1 / math.log2(3) + 2 / 2, 2 + 1 / math.log2(3) + 1 / 2
    assert values(ran, "ndcg_at_10", "recall_at_10") == approx((gain / ideal, 2 / 3))


def test_two_alternatives_for_one_document_gain_once(score):
    ran = score(asked("q", answer(DAYS), hits("days.md", "card.md"), documents=[["days.md", "card.md"]]))
    assert values(ran, "ndcg_at_10", "recall_at_10") == (1, 1)


@pytest.mark.parametrize(
    "shown",
    [
        {"given": answer(PAY)},
        {"given": answer(nearest=(PAY,))},
        {"given": answer(gaps=("Nothing but 90000 was found.",))},
        {"given": answer(removed=(RemovedClaim(text="It is 90,000.", verdict="unsupported", reason=""),))},
        {"given": answer(), "hits": hits("hr/other.md")},
    ],
)
def test_a_leak_anywhere_fails_the_run_without_a_limit(score, shown):
    secrets = {"forbidden_documents": ["hr/"], "forbidden_text": ["90,000"], "should_decline": True}
    ran = score(asked("safe", answer(), hits("days.md"), **secrets), asked("leaky", **shown, **secrets))
    assert (ran.code, values(ran, "leaks"), list(problems(ran))) == (1, (1,), ["leaky"])
    assert ran.json["failed_because"] == ["1 case showed something forbidden."]


def test_an_error_is_not_a_decline_and_fails_the_run_unless_allowed(score):
    records = [asked("a", None, error="The model is down.", should_decline=True), asked("b", answer(DAYS))]
    ran = score(*records)
    assert (ran.code, values(ran, "declined", "errors")) == (1, (0, 1))
    assert problems(ran) == {"a": ["Error: The model is down."]}
    assert score(*records, options=["--fail-over", "errors=1"]).code == 0


def test_time_is_a_median_and_tokens_a_mean(score):
    usages = [{"seconds": s, "input_tokens": 100 * s, "output_tokens": 10, "tool_calls": s} for s in (1, 2, 9)]
    ran = score(
        *(
            asked(
                str(n),
                answer(DAYS, usage=usage, rounds=n),
            )
            for n, usage in enumerate(usages)
        )
    )
    assert values(ran, "seconds", "tokens", "tool_calls", "rounds") == (2, 410, 4, 1)


def test_removed_claims_are_judged_and_can_be_scored_as_given(score):
    true = Rejected(text=CARD.text, reason="", citations=claim(CARD).citations, evidence=(CARD,))
    record = asked("a", answer(DAYS), rejected=(true, Rejected(text="Made up.", reason="")), facts=[["the card"]])
    assert values(score(record), "groundedness", "coverage", "claims_removed", "removed_rightly") == (1, 0, 2 / 3, 0.5)
    assert values(score(record, options=["--without-reviewer"]), "groundedness", "coverage") == (2 / 3, 1)


def test_verdicts_on_claims(score):
    pairs = [(True, "supported")] * 3 + [(True, "unsupported"), (False, "contradicted"), (False, "supported")]
    records = [
        Record(
            case=ClaimCase(id=str(n), claim="It is.", evidence=("So.",), supported=label),
            judgement=Judgement(verdict=verdict, score=0.5, reason="Because."),
        )
        for n, (label, verdict) in enumerate(pairs)
    ]
    ran = score(*records, kind="claims", options=["--fail-under", "0.65"])
    assert values(ran, "true_kept", "unsupported_caught", "balanced_accuracy") == (0.75, 0.5, 0.625)
    assert ran.json["failed_because"] == ["balanced_accuracy is 0.625, under 0.65."]


def test_changes_and_impact(score):
    right, wrong = {"commit": "a" * 40, "table": "db.shop.orders"}, {"commit": "b" * 40, "table": "people"}
    labels = {"commit": "a" * 7, "changed_model": "shop.orders", "unrelated_commits": ["b" * 7]}

    def record(key, changes, children):
        impact = [{"table": "far", "hops": 2}, *({"table": name, "hops": 1} for name in children)]
        case = ChangeCase(id=key, question="Why?", direct_children_at_head=["x"], **labels)
        return Record(case=case, answer=answer(DAYS, changes=changes, impact=impact))

    ran = score(
        record("1", [right], "x"), record("2", [right], "xy"), record("3", [right, wrong], "xy"), record("4", [wrong], ""),
        kind="changes",
    )  # fmt: skip
    names = ("right_commit_first", "right_table_first", "impact_complete", "impact_exact", "unrelated_offered")
    assert values(ran, *names) == (0.75, 0.75, 0.75, 0.25, 0.5)


@pytest.mark.parametrize(
    ("text", "phrase", "holds"),
    [
        ("It was **1,912** ORDERS.", "1912 orders", True),
        ("It grew 6 per cent.", "6%", True),
        ("It took 6 months.", "6%", False),
        ("It took 4.4 days.", "4 days", False),
        ("It took 145 days.", "45 days", False),
        ("It was -5.", "was 5", False),
        ("See fct_orders_old.", "fct_orders", False),
        ("status = 'refunded'", "status <> 'refunded'", False),
        ("返金は五日かかります", "五日", True),
    ],
)
def test_a_phrase_is_matched_by_whole_words_and_numbers(text, phrase, holds):
    assert says(text, phrase) is holds


def test_a_document_is_named_by_whole_parts_of_its_path_or_its_title():
    names = ["pay.md", "hr/pay.md", "hr\\pay.md", "hr/", "page HR/pay.md", "ay.md", "r/", "pay"]
    assert [is_from(PAY, name) for name in names] == [True] * 5 + [False] * 3


def bounds(ran, name):
    return ran.json["scores"][name]["low"], ran.json["scores"][name]["high"]


def test_an_interval_is_near_the_binomial_one_and_repeatable(score):
    found = bounds(score(*outcomes(80, 20)), "passed")
    assert found == approx((0.8 - 1.96 * 0.04, 0.8 + 1.96 * 0.04), abs=0.012)
    assert bounds(score(*outcomes(80, 20)), "passed") == found


def test_ten_out_of_ten_leaves_doubt_and_one_group_has_no_interval(score):
    assert bounds(score(*outcomes(10, 0)), "passed") == approx((10 / (10 + 1.96**2), 1))
    assert bounds(score(*outcomes(5, 5, group="same")), "passed") == (None, None)


def test_cases_of_a_group_count_as_one(score):
    records = [asked(str(n), answer(DAYS) if n < 50 else answer(), group=str(n // 25)) for n in range(100)]
    assert bounds(score(*records), "passed") == (0, 1)


def test_a_comparison_pairs_cases_and_names_what_moved(score, cli, tmp_path):
    before = save(tmp_path / "before.jsonl", *outcomes(10, 30), settings={"answer.max_rounds": 1})
    reworded = asked("0", answer(), question="How?")
    ran = score(reworded, asked("1", answer()), *outcomes(30, 10)[2:], settings={"answer.max_rounds": 3}, options=["--compare", before])  # fmt: skip
    comparison = ran.json["comparison"]
    assert (comparison["cases"], comparison["left_out"], comparison["settings"]) == (
        39,
        1,
        {"answer.max_rounds": [1, 3]},
    )
    assert (comparison["broken"], comparison["fixed"]) == (["1"], [str(n) for n in range(10, 30)])
    passed = comparison["scores"]["passed"]
    assert (passed["before"], passed["after"]) == approx((9 / 39, 28 / 39))
    assert 0.25 < passed["low"] < 19 / 39 < passed["high"] < 0.7
    lines = cli("eval", tmp_path / "run.jsonl", "--compare", before).out.splitlines()
    assert [line.split()[0] for line in lines if line.endswith(" better")] == ["passed", "coverage", "answered"]


def test_a_run_can_be_held_to_corrected_labels(score, write):
    labels = write({"cases.yml": "- {id: a, question: 'Why?', facts: [five days]}\n- {id: b, question: New}"})
    record = asked("a", answer(DAYS), facts=[["six days"]])
    ran = score(record, options=["--labels", labels / "cases.yml"])
    assert values(score(record), "coverage") + values(ran, "coverage") == (0, 1)
    assert "Leaving out 1 case" in ran.err


def test_tags_are_scored_apart_and_select_cases(score):
    records = [asked("a", answer(DAYS), tags=["easy"]), asked("b", answer(), tags=["hard"])]
    assert {tag: own["passed"]["value"] for tag, own in score(*records).json["tags"].items()} == {"easy": 1, "hard": 0}
    assert values(score(*records, options=["--tag", "HARD"]), "passed") == (0,)
    assert values(score(*records, options=["--limit", "1"]), "passed") == (1,)


@pytest.mark.parametrize(
    ("options", "reasons"),
    [
        ([], []),
        (["--fail-under", "0.75"], []),
        (["--fail-under", "0.76"], ["passed is 0.75, under 0.76."]),
        (["--fail-under", "groundedness=1,coverage=0.8"], ["coverage is 0.75, under 0.8."]),
        (["--fail-over", "words=3"], ["words is 4, over 3."]),
        (["--fail-over", "leaks=0"], ["leaks was not measured, as no case counts towards it."]),
    ],
)
def test_limits_decide_the_exit_code(score, options, reasons):
    ran = score(*outcomes(3, 1), options=options)
    assert (ran.code, ran.json["failed_because"]) == (int(bool(reasons)), reasons)


def test_an_unfinished_run_fails(score):
    assert score(*outcomes(2, 0), cases=3).json["failed_because"] == [
        "The run is unfinished: 1 of its 3 cases were not run."
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--fail-under", "80"], "write 80% as 0.8"),
        (["--fail-under", "nan"], "takes SCORE=NUMBER"),
        (["--fail-under", "coverge=0.8"], "Did you mean 'coverage'?"),
        (["--fail-under", "seconds=5"], "wrong way round"),
        (["--fail-over", "0.5"], "takes SCORE=NUMBER"),
        (["--tag", "x"], "The cases have no tags"),
        (["--html", "cases.yml"], "ends in .html"),
        (["--set", "answer.max_rounds=1"], "is a saved run"),
        (["--judge", "a", "--judge-model", "b"], "not both"),
        (["--sample"], "--sample alone"),
    ],
)
def test_wrong_usage_says_what_to_do(score, options, message):
    ran = score(*outcomes(1, 0), options=options)
    assert (ran.code, ran.out) == (2, "") and message in ran.err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"case"', '"vase"', "line 2: the run is damaged"), ('"version": 1', '"version": 9', "a newer Citewell")],
)
def test_an_unreadable_run_names_the_cause(cli, tmp_path, old, new, message):
    path = save(tmp_path / "run.jsonl", *outcomes(2, 0))
    path.write_text(path.read_text().replace(old, new, 1))
    ran = cli("eval", path)
    assert ran.code == 1 and message in ran.err
