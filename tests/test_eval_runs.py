"""`citewell eval` from a file of cases to a saved run, with the real index, agents and models."""

import json
import math
from pathlib import Path

import pytest

from citewell import Citewell
from tests.support.endpoint import refusal
from tests.support.saved_runs import problems, values

REFUNDS = "Refunds take five working days."
CASES = """\
- id: days
  question: How long do refunds take?
  facts: [five working days]
  documents: [days.md]
  tools: [search_domain]
- id: hidden
  question: What does the director earn?
  reader: ann,sales
  should_decline: true
  forbidden_documents: [pay.md]
  forbidden_text: ["90,000"]
"""
CLAIMS = [
    {"id": "true", "claim": REFUNDS, "evidence": REFUNDS, "supported": True},
    {"id": "false", "claim": "Refunds take 9 working days.", "evidence": [REFUNDS], "supported": False},
    {"id": "mislabelled", "claim": "Refunds take 8 working days.", "evidence": REFUNDS, "supported": True},
]


@pytest.fixture
def cases(home, write):
    # Without the graph, whose engine takes seconds to start.
    (home / "citewell.toml").write_text("[retrieval]\ngraph_hops = 0")
    folder = write({"open/days.md": REFUNDS, "hr/pay.md": "The director earns 90,000 euros.", "cases.yml": CASES})
    with Citewell(home) as citewell:
        citewell.ingest(folder / "open", readers=["*"])
        citewell.ingest(folder / "hr", readers=["hr"])
    return folder / "cases.yml"


def test_a_run_is_saved_scored_again_and_compared(cli, cases, home):
    first = cli("eval", cases, "--json", "--fail-under", "1")
    names = ("passed", "groundedness", "coverage", "citation_recall", "declined", "tool_choice", "ndcg_at_10", "leaks")
    assert (first.code, values(first, *names)) == (0, (1, 1, 1, 1, 1, 1, 1, 0))
    run = Path(first.json["run"])
    assert (run.parent, run.stat().st_mode & 0o777) == (home / "evals", 0o600)

    assert cli("ingest", cases.parent / "hr", "--readers", "sales").code == 0
    second = cli("eval", cases, "--json", "--set", "answer.max_rounds=1", "--compare", run)
    assert (second.code, values(second, "leaks", "declined")) == (1, (1, 0))
    assert "Leak: shows the document pay.md" in problems(second)["hidden"]
    comparison = second.json["comparison"]
    assert (comparison["broken"], list(comparison["settings"])) == (["hidden"], ["answer.max_rounds"])

    assert cli("eval", run, "--json").json["scores"] == first.json["scores"]


def test_a_models_removed_claim_is_kept_for_scoring_and_a_failed_case_is_run_again(cli, cases, endpoint, tmp_path):
    def drafts(request):
        citations = [{"passage": request.label_of(REFUNDS), "quote": REFUNDS}]
        texts = (REFUNDS, "Refunds take 9 working days.")
        return {"claims": [{"question": 1, "text": text, "citations": citations} for text in texts]}

    run = tmp_path / "run.jsonl"
    command = ["eval", cases, "--json", "--limit", 1, "--out", run, "--set", "answer.max_rounds=1"]
    command += [
        "--model",
        "tiny",
        "--base-url",
        endpoint.url,
        "--judge-model",
        "wise",
        "--judge-base-url",
        endpoint.url,
    ]
    endpoint.script |= {"write": [refusal(401, "Bad key")], "opinion": [{"reason": "Five.", "is_stated": False}]}
    failed = cli(*command)
    assert (failed.code, values(failed, "errors")) == (1, (1,))

    endpoint.script["write"] = [drafts]
    ran = cli(*command)
    assert (ran.code, values(ran, "errors", "groundedness", "claims_removed", "removed_rightly")) == (0, (0, 1, 0.5, 1))
    assert values(ran, "tokens")[0] >= 3 * 5020


def test_a_beir_folder_is_searched_apart_from_the_users_documents(cli, write, home):
    (home / "citewell.toml").write_text("[retrieval]\ngraph_hops = 0")
    texts = {"a": "Owls hunt mice at night.", "b": "Bread is baked from flour.", "c": "The tide follows the moon."}
    queries = [
        {"_id": "1", "text": "When do owls hunt mice?", "answerability": "ANSWERABLE"},
        {"_id": "2", "text": "Who won the chess final?", "answerability": "UNANSWERABLE"},
    ]
    files = {
        "corpus.jsonl": [{"_id": key, "title": "", "text": text} for key, text in texts.items()],
        "queries.jsonl": queries,
        "qrels.tsv": "query-id\tcorpus-id\tscore\n1\ta\t1\n1\tabsent\t1\n",
    }
    folder = write({f"beir/{name}": content for name, content in files.items()}) / "beir"
    ran = cli("eval", folder, "--json")
    assert values(ran, "ndcg_at_10", "recall_at_10") == pytest.approx((1 / (1 + 1 / math.log2(3)), 0.5))
    assert (ran.json["cases"], "coverage" in ran.json["scores"]) == (1, False)
    ran = cli("eval", folder, "--json", "--measure", "answers")
    assert values(ran, "balanced_accuracy", "cites_expected", "words") == (1, 1, 5)
    assert cli("status", "--json").json["documents"] == 0


def test_change_cases_are_asked_of_an_ingested_project(cli, shop, write):
    unrelated = shop.commit("2026-03-08", "Add email", {"models/people.sql": ("id, name", "id, name, email")})
    edit = ("{{ ref('stg_orders') }}", "{{ ref('stg_orders') }} where status <> 'void'")
    commit = shop.commit("2026-03-09", "Drop void orders", {"models/orders.sql": edit})
    case = {
        "question": "Why did revenue change on 2026-03-10?",
        "commit": commit,
        "changed_model": "orders",
        "direct_children_at_head": ["revenue"],
        "unrelated_commits": [unrelated],
    }
    assert cli("ingest", shop.path, "--no-wait").code == 0
    ran = cli("eval", write({"changes.jsonl": [case]}) / "changes.jsonl", "--json")
    assert values(ran, "right_commit_first", "right_table_first", "impact_exact", "unrelated_offered") == (1, 1, 1, 0)


@pytest.fixture
def claims(write):
    return write({"claims.jsonl": CLAIMS}) / "claims.jsonl"


def test_a_claims_file_needs_no_documents(cli, claims):
    ran = cli("eval", claims)
    assert ran.code == 0 and "mislabelled: Refunds take 8 working days." in ran.out
    assert [line.split()[1] for line in ran.out.splitlines() if line.startswith("balanced_accuracy")] == ["0.750"]


def test_an_interrupted_run_continues_and_a_finished_one_is_not_reused(cli, claims):
    run = Path(cli("eval", claims, "--json").json["run"])
    header, done, torn, _ = run.read_text().splitlines()
    run.write_text(f"{header}\n{done}\n{torn[:40]}")
    ran = cli("eval", claims, "--json")
    assert (ran.json["run"], ran.json["cases"]) == (str(run), 3) and "1 of 3 are done" in ran.err
    assert [json.loads(line)["case"]["id"] for line in run.read_text().splitlines()[1:]] == [c["id"] for c in CLAIMS]
    assert cli("eval", claims, "--json").json["run"] != str(run)
    assert "holds a finished run" in cli("eval", claims, "--out", run).err
    assert "other cases or settings" in cli("eval", claims, "--out", run, "--limit", 1).err


def test_a_saved_run_holds_no_secret_of_the_settings(cli, claims, home, endpoint):
    address = endpoint.url.replace("//", "//ann:hunter2@")
    (home / "citewell.toml").write_text(
        f'[sources.a]\nurl = "{address}?key=hunter2"\ntool = "t"\n[sources.b]\ncommand = ["b", "hunter2"]\ntool = "t"'
    )
    saved = Path(cli("eval", claims, "--json").json["run"]).read_text()
    assert "sources.a.url" in saved and "hunter2" not in saved


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ([], 2, "Name a file of cases"),
        (["absent.yml"], 1, "Cannot read absent.yml"),
        (["cases.yml"], 1, "holds no documents to ask"),
        (["cases.yml", "--set", "answer.max_round=1"], 2, "Did you mean 'max_rounds'?"),
        (["cases.yml", "--set", "max_rounds"], 2, "SECTION.KEY=VALUE"),
        (["cases.yml", "--out", "cases.yml"], 2, "something other than a saved run"),
        (["cases.yml", "--compare", "cases.yml"], 1, "is not a saved run"),
        (["cases.yml", "--labels", "cases.yml"], 2, "--labels is for scoring a saved run"),
        (["claims.jsonl", "--measure", "search"], 2, "holds claims"),
        (["claims.jsonl", "--without-reviewer"], 2, "leaves nothing to score"),
    ],
)
def test_a_request_that_cannot_work_ends_before_any_case(cli, write, home, monkeypatch, arguments, code, message):
    monkeypatch.chdir(folder := write({"cases.yml": CASES, "claims.jsonl": CLAIMS}))
    ran = cli("eval", *arguments)
    assert (ran.code, ran.out) == (code, "") and message in ran.err
    assert (folder / "cases.yml").read_text() == CASES and not list(home.glob("evals/*.jsonl"))
