"""The model-backed agents against a loopback endpoint. This proves the wiring, not any model's quality."""

import json

import pytest

from citewell import Citewell, CitewellError
from tests.support.endpoint import Raw, approve_all, completion, refusal, unused_url
from tests.support.values import names, said

QUESTION = "How long do refunds take?"
FILES = {
    "days.md": "Refunds take five working days. They go back to the original card.",
    "limit.md": "Refunds above 500 euros need a manager's approval.",
    "vouchers.md": "Gift vouchers are never refunded.",
}
QUOTE = "Refunds take five working days."
PARAPHRASE = "A refund takes 5 working days."


def claim(text, *citations):
    return {
        "question": 1,
        "text": text,
        "citations": [{"passage": label, "quote": quote} for label, quote in citations],
    }


def drafts(text, quote=QUOTE):
    return lambda request: {"claims": [claim(text, (request.label_of(quote), quote))]}


@pytest.fixture
def ask(home, write, endpoint):
    endpoint.script["write"] = [drafts(PARAPHRASE)]

    def ask_with(config="", files=FILES, question=QUESTION, url=endpoint.url, **options):
        (home / "citewell.toml").write_text(config)
        with Citewell(home, model="tiny", base_url=url) as citewell:
            citewell.ingest(write(files))
            return citewell.ask(question, **options)

    return ask_with


def test_planner_writer_and_reviewer_each_get_a_strict_request(ask, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-openai")
    answer = ask()
    assert (answer.status, said(answer), answer.claims[0].citations[0].quote) == ("answered", PARAPHRASE, QUOTE)
    assert (answer.usage.model_calls, answer.usage.output_tokens) == (3, 60)
    for role in ("plan", "write", "review"):
        (request,) = endpoint.requests[role]
        schema = request.body["response_format"]["json_schema"]["schema"]
        assert (request.body["model"], request.body["max_tokens"], request.body["temperature"]) == ("tiny", 800, 0)
        assert schema["required"] == list(schema["properties"]) and "$ref" not in json.dumps(schema)
        assert "tools" not in request.body and "meant-for-openai" not in str(request.headers)
    assert "search_code: Find where" in endpoint.requests["plan"][0].prompt


def test_azure_gets_its_key_version_and_output_cap(home, endpoint, write, monkeypatch):
    monkeypatch.setenv("MY_KEY", "k1")
    endpoint.script["write"] = [drafts(QUOTE)]
    (home / "citewell.toml").write_text(
        f'[model]\nname="d"\nbase_url="{endpoint.url}"\napi_key_env="MY_KEY"\napi_version="2024-10-21"'
    )
    with Citewell(home) as citewell:
        citewell.ingest(write(FILES))
        citewell.ask(QUESTION)
    request = endpoint.requests["plan"][0]
    assert request.path.endswith("?api-version=2024-10-21") and request.headers["api-key"] == "k1"
    assert request.body["max_completion_tokens"] == 800 and "max_tokens" not in request.body


def test_a_key_in_the_environment_is_not_consent(citewell, write, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    citewell.ingest(write(FILES))
    assert citewell.ask(QUESTION).status == "answered" and not endpoint.requests


def test_the_planner_sees_the_conversation_and_its_rewording_is_used(ask, endpoint):
    endpoint.script["plan"] = [{"questions": [QUESTION], "searches": []}]
    answer = ask(question="How long do those take?", history=[{"role": "user", "content": "Can I get refunds?"}])
    assert "user: Can I get refunds?" in endpoint.requests["plan"][0].prompt
    assert answer.sources[0].detail == f'Searched "{QUESTION}".'


def test_an_unsupported_claim_goes_back_to_the_planner_and_round_two_finds_it(ask, endpoint):
    hidden = "Wire transfers are returned within nine days."
    files = {f"{n}.md": f"Refund policy number {n} says how long a refund request form is." for n in range(20)}
    guess = "Wire transfers are returned within 3 days."

    def first_draft(request):
        assert hidden not in request.prompt
        return {"claims": [claim(guess, ("P1", "how long a refund request form is"))]}

    def second_plan(request):
        assert f"Missing: {guess}" in request.prompt
        return {"questions": [], "searches": [{"question": 1, "tool": "search_code", "input": "Wire transfers"}]}

    endpoint.script["plan"].append(second_plan)
    endpoint.script["write"] = [first_draft, drafts(hidden, hidden)]
    answer = ask(files={**files, "wire.md": hidden})
    assert (answer.status, answer.rounds, said(answer), names(answer)) == ("answered", 2, hidden, ["wire.md"])
    assert [(removed.text, removed.verdict) for removed in answer.removed] == [(guess, "unsupported")]


def test_a_model_that_never_finds_support_is_stopped(ask, endpoint):
    endpoint.script["write"] = [drafts("Parcels take 9 days.")]
    answer = ask("[answer]\nmax_rounds = 10", question="How long do parcels take to reach Norway?")
    assert (answer.status, answer.claims, answer.rounds) == ("not_found", (), 2)
    assert "the number 9" in answer.removed[0].reason


def test_a_model_that_keeps_misquoting_is_told_why_and_then_replaced_by_quotes(ask, endpoint):
    endpoint.script["write"] = [{"claims": [claim(PARAPHRASE, ("P1", "about a week"))]}]
    answer = ask()
    assert "quote is not in" in endpoint.requests["write"][1].prompt
    assert answer.status == "partial" and QUOTE in said(answer) and "quoted instead" in answer.gaps[0]


def test_a_useless_search_by_the_model_does_not_lose_the_answer(ask, endpoint):
    searches = [
        {"question": 1, "tool": "search_domain", "input": text}
        for text in ("vouchers", "What to look for, in plain words.")
    ]
    endpoint.script["plan"] = [{"questions": ["1", "search_domain"], "searches": searches}]
    assert ask().sources[0].detail == f'Searched "{QUESTION}"; "vouchers".'


def test_a_citation_that_points_nowhere_removes_its_claim_and_numbering_stays_consistent(ask, endpoint):
    card = "They go back to the original card."

    def write_claims(request):
        label = request.label_of(QUOTE)
        return {
            "claims": [
                claim("Refunds are instant.", ("P7", QUOTE)),
                claim("Refunds are quick.", (label, QUOTE), ("P7", QUOTE)),
                claim(f"{QUOTE} [3]", (label, QUOTE), (f"[{label[1:]}]", QUOTE)),
                claim(card, (label.lower(), card)),
            ]
        }

    endpoint.script["write"] = [write_claims]
    answer = ask()
    assert [kept.text for kept in answer.claims] == [QUOTE, card]
    assert [removed.text for removed in answer.removed] == ["Refunds are instant.", "Refunds are quick."]
    assert [[c.evidence_id for c in kept.citations] for kept in answer.claims] == [[answer.evidence[0].id]] * 2
    assert len(answer.evidence) == 1


@pytest.mark.parametrize(
    "dress",
    [
        lambda text: f"```json\n{text}\n```",
        lambda text: f'<think>Perhaps {{"claims": []}}?</think>\n{text}',
        lambda text: f"Here you are: {text} Hope that helps {{}}",
        lambda text: f"{text[:-1]},}}",
    ],
)
def test_json_that_is_fenced_or_follows_thinking_is_repaired(ask, endpoint, dress):
    endpoint.script["write"] = [lambda request: dress(json.dumps(drafts(PARAPHRASE)(request)))]
    endpoint.script["review"] = [lambda request: dress(json.dumps(approve_all(request)))]
    answer = ask()
    assert (answer.status, said(answer), answer.usage.model_calls) == ("answered", PARAPHRASE, 3)


APPROVAL = '{"verdicts": [{"claim": 1, "verdict": "supported"}], "unanswered": []}'


@pytest.mark.parametrize(
    "reply",
    [
        "Looks good to me!",
        APPROVAL[:48],
        f"<think>{APPROVAL}",
        {"verdicts": []},
        {"verdicts": [{"claim": 1, "verdict": "fine"}]},
        completion(APPROVAL, finish="length"),
        completion(APPROVAL, finish="content_filter"),
        completion(None, refusal="I cannot."),
    ],
)
def test_an_unreadable_review_is_never_approval(ask, endpoint, reply):
    endpoint.script["review"] = [reply]
    answer = ask()
    assert PARAPHRASE not in said(answer) and answer.status == "partial"
    assert "model's review" in answer.gaps[0] and answer.removed[0].text == PARAPHRASE


def test_broken_plans_and_drafts_fall_back_and_say_so(ask, endpoint):
    endpoint.script |= {"plan": ['{"questions": ['], "write": ["Five days, I think."]}
    answer = ask()
    assert answer.status == "partial" and QUOTE in said(answer)
    assert "planned by rule" in answer.gaps[0] and "quoted instead" in answer.gaps[1]


def test_the_judge_can_remove_a_claim_but_not_overrule_entailment(ask, endpoint):
    endpoint.script["write"] = [drafts("Refunds are paid in cash at the shop.")]
    assert ask().claims == () and not endpoint.requests["review"]
    endpoint.script |= {"write": [drafts(PARAPHRASE)], "review": [APPROVAL.replace("supported", "contradicted")]}
    assert ask().removed[0].verdict == "contradicted"


@pytest.mark.parametrize(("missing", "status"), [("the time for cash payments", "partial"), (QUESTION, "answered")])
def test_what_the_judge_says_is_missing_goes_to_the_planner(ask, endpoint, missing, status):
    endpoint.script["review"] = [{**json.loads(APPROVAL), "unanswered": [{"question": 1, "missing": missing}]}]
    assert ask().status == status
    assert any(f"Missing: {missing}" in request.prompt for request in endpoint.requests["plan"]) == (
        status == "partial"
    )


def test_evidence_is_fitted_to_the_window(ask, endpoint):
    files = {
        f"{n}.md": f"Refunds in region {n} take long. " + "Other matters are handled elsewhere. " * 28 for n in range(9)
    }
    endpoint.script["write"] = [{"claims": []}]
    ask("[model]\ncontext_tokens = 2048", files)
    request = endpoint.requests["write"][0]
    assert "<passage" in request.prompt
    assert sum(len(message["content"]) for message in request.body["messages"]) / 3 <= 2048 - 800


def test_later_passages_are_cut_to_what_matches_until_a_draft_leaves_a_gap(ask, endpoint):
    files = {f"{n}.md": f"The office opened in {1990 + n}.\n\nRefunds in region {n} take {n} days." for n in range(10)}
    files["table.md"] = "| Refund | Days |\n| --- | --- |\n| card | 5 |\n| cash | 9 |"
    files["lunch.md"] = "Lunch is served at noon."
    endpoint.script["write"] = [{"claims": [claim("Never.", ("P1", "Never."))]}]
    ask(files=files)
    first, second = (request.prompt for request in endpoint.requests["write"][:2])
    assert first.count("Refunds in region") == 10 and files["table.md"] in first and "Lunch" not in first
    assert first.count("The office opened") in (3, 4) and first.count("…") == 10 - first.count("The office opened")
    assert second.count("The office opened") == 10


def test_a_server_that_trims_the_prompt_is_reported(ask, endpoint):
    endpoint.script["write"] = [lambda request: completion(json.dumps(drafts(QUOTE)(request)), prompt_tokens=30)]
    answer = ask()
    assert answer.status == "partial" and "read only 30 tokens" in answer.gaps[0]


def test_options_that_a_server_rejects_are_dropped_and_a_busy_server_is_retried(ask, endpoint):
    endpoint.script["plan"][:0] = [
        refusal(400, "Unsupported value: 'temperature'"),
        refusal(400, "response_format json_schema is unavailable"),
        refusal(429, "slow down", retry_after_ms="1"),
    ]
    assert ask().status == "answered"
    assert not {"temperature", "response_format"} & set(endpoint.requests["review"][0].body)


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (refusal(401, "Incorrect key: s3cret"), "Check the key in CITEWELL_API_KEY"),
        (refusal(404, "model not found"), "Check the model's name"),
        (refusal(500, "boom", retry_after_ms="1"), "Check the server"),
        (Raw(200, "<html>Sign in</html>"), "Check the base URL"),
        (Raw(200, {"choices": []}), "Check the base URL"),
    ],
)
def test_a_refusing_server_gives_one_line_of_advice(ask, endpoint, monkeypatch, reply, advice):
    monkeypatch.setenv("CITEWELL_API_KEY", "s3cret")
    endpoint.script["plan"] = [reply]
    with pytest.raises(CitewellError, match=advice) as error:
        ask()
    assert "\n" not in str(error.value) and "s3cret" not in str(error.value)


def test_an_unreachable_or_hanging_server_gives_one_line_of_advice(ask, endpoint):
    with pytest.raises(CitewellError, match="Cannot reach tiny"):
        ask(url=unused_url())
    endpoint.script["plan"] = [lambda _: endpoint.closing.wait() and "late"]
    with pytest.raises(CitewellError, match=r"did not reply in 0\.3 s"):
        ask("[model]\ntimeout_seconds = 0.3")
