"""The judge of groundedness, which is never the reviewer."""

import pytest

from citewell.evals.judge import DEFAULT_JUDGE
from citewell.evals.passages import repeats
from citewell.settings import Settings
from tests.support.saved_runs import answer, asked, claim, passage, problems, save, values

DAYS = passage("days.md", "Refunds take five working days. They go back to the original card.")


def saying(*texts):
    return answer(DAYS, claims=tuple(claim(DAYS, text) for text in texts))


def test_the_default_judge_is_another_model_and_overrules_the_reviewer(cli, tmp_path):
    run = save(
        tmp_path / "run.jsonl",
        asked("true", saying("A refund takes five working days."), facts=[["Refunds take five working days"]]),
        asked("false", saying("Refunds are paid in cash."), facts=[["Refunds take five working days"]]),
        settings={"answer.entailment_model": Settings().answer.entailment_model},
    )
    ran = cli("eval", run, "--json")
    assert (ran.json["judge"], values(ran, "groundedness", "coverage")) == (DEFAULT_JUDGE, (0.5, 0.5))
    assert list(problems(ran)) == ["false"]


@pytest.mark.parametrize(
    "options",
    [
        ["--judge", Settings().answer.entailment_model],
        ["--set", f"answer.entailment_model={DEFAULT_JUDGE}"],
        ["--model", "tiny", "--judge-model", "tiny"],
    ],
)
def test_the_reviewers_own_model_is_refused_before_anything_runs(cli, write, endpoint, home, options):
    (home / "citewell.toml").write_text(f'[model]\nname = "other"\nbase_url = "{endpoint.url}"')
    ran = cli("eval", write({"cases.yml": "- question: Why?"}) / "cases.yml", *options)
    assert ran.code == 2 and "is the reviewer's own model" in ran.err
    assert not endpoint.requests and not (home / "evals").exists()


@pytest.fixture
def judged(cli, endpoint, tmp_path):
    run = save(tmp_path / "run.jsonl", asked("a", saying("They go back to the original card.", "It takes a week.")))
    return lambda name="wise": cli("eval", run, "--json", "--judge-model", name, "--judge-base-url", endpoint.url)


def test_a_chat_judge_reads_only_what_is_reworded_and_only_once(judged, endpoint):
    endpoint.script["opinion"] = [{"reason": "No week is named.", "is_stated": False}]
    for ran in (judged(), judged()):
        assert (values(ran, "groundedness"), problems(ran)) == ((0.5,), {"a": ["Not grounded: No week is named."]})
    (request,) = endpoint.requests["opinion"]
    assert DAYS.text in request.prompt and "It takes a week." in request.prompt
    judged("wiser")
    assert [request.body["model"] for request in endpoint.requests["opinion"]] == ["wise", "wiser"]


def test_an_unreadable_ruling_is_not_approval_and_is_asked_for_again(judged, endpoint):
    endpoint.script["opinion"] = ["Looks fine to me!"]
    ran = judged()
    assert (ran.code, values(ran, "unjudged", "passed"), ran.json["scores"]["groundedness"]["n"]) == (1, (1, 0), 1)
    endpoint.script["opinion"] = [{"reason": "", "is_stated": True}]
    assert judged().code == 0


@pytest.mark.parametrize(
    ("text", "is_repeated"),
    [
        ('From "Page a.md": It is not true that fees are waived.', True),
        ("Job: sync; Starts: 01:00", True),
        ("Fees are waived.", False),
        ("Job: sync; Starts: 02:00", False),
        ("Page a.md", False),
    ],
)
def test_only_whole_sentences_and_rows_are_taken_as_repeated(text, is_repeated):
    page = (
        "It is not true that fees\nare waived.\n\n| Job | Starts |\n| --- | --- |\n| sync | 01:00 |\n| build | 02:00 |"
    )
    assert repeats(text, [passage("a.md", page)]) is is_repeated
