"""Reading evaluation cases, as people write them."""

import csv
import io
import json

import pytest

from citewell import CitewellError
from citewell.evals.homes import SAMPLE_CASES
from citewell.evals.suites import read_suite

CASES = [
    {"id": "a", "question": "How long, roughly?", "facts": ["5 days", ["card", "bank"]], "documents": ["days.md"], "tags": ["x", "y"]},
    {"id": "b", "question": "What is the pay?", "reader": "ann,sales", "should_decline": True, "forbidden_text": ["90,000"]},
]  # fmt: skip
YAML = """\
- id: a
  question: How long, roughly?
  facts: [5 days, [card, bank]]
  documents: days.md
  tags: x, y
- id: b
  question: What is the pay?
  reader: [ann, sales]
  should decline: yes
  forbidden_text: ["90,000"]
"""
CSV = """\
ID,Question,Expected facts,Expected documents,Tags,Reader,Should decline,Forbidden text
a,"How long, roughly?","[""5 days"", [""card"", ""bank""]]",days.md,x;y,,,
b,What is the pay?,,,,"ann,sales",TRUE,"90,000"
"""


def with_semicolons(text):
    stream = io.StringIO()
    csv.writer(stream, delimiter=";").writerows(csv.reader(io.StringIO(text)))
    return stream.getvalue()


@pytest.fixture
def read(write):
    return lambda name, content: read_suite(write({name: content}) / name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cases.yml", YAML),
        ("cases.txt", YAML),
        ("cases.yaml", f"cases:\n{YAML}"),
        ("cases.jsonl", CASES),
        ("cases.json", CASES),
        ("cases.json", json.dumps(CASES, indent=2)),
        ("cases.json", json.dumps({"cases": CASES})),
        ("cases.json", json.dumps({"cases": CASES}, indent="\t")),
        ("cases.csv", CSV),
        ("cases.csv", f"Owner: finance\n\n{CSV},,,\n"),
        ("cases.csv", with_semicolons(CSV).encode("utf-16")),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_every_format_gives_the_same_cases(read, name, content):
    first, second = read(name, content).cases
    assert (first.id, first.question, first.tags) == ("a", "How long, roughly?", ("x", "y"))
    assert (first.facts, first.documents) == ((("5 days",), ("card", "bank")), (("days.md",),))
    assert (first.should_decline, first.reader) == (False, None)
    assert (second.should_decline, second.reader, second.forbidden_text) == (True, "ann,sales", ("90,000",))


def test_yaml_values_stay_as_written(read):
    (case,) = read("cases.yml", "- question: Which?\n  facts: [3.10, 02:15, no, 007]").cases
    assert (case.id, case.facts) == ("1", (("3.10",), ("02:15",), ("no",), ("007",)))


def test_a_claims_evidence_is_kept_whole_in_a_table(read):
    suite = read("claims.csv", 'claim,evidence,supported\nIt is 5.,"[note] a = 1; b = 5\n  c = 2",no\n')
    assert (suite.kind, suite.cases[0].evidence, suite.cases[0].supported) == (
        "claims", ("[note] a = 1; b = 5\n  c = 2",), False,
    )  # fmt: skip


def test_a_change_with_no_children_differs_from_one_whose_children_are_unknown(read):
    change = {"question": "Why?", "commit": "ABCDEF1"}
    suite = read("changes.jsonl", [change | {"direct_children_at_head": []}, change])
    assert [(case.commit, case.direct_children_at_head) for case in suite.cases] == [("abcdef1", ()), ("abcdef1", None)]


def test_a_beir_folder_with_answerability(write):
    turns = [{"speaker": "user", "text": "Hi"}, {"speaker": "agent", "text": "Hello"}]
    queries = [
        {"_id": "c<::>2", "text": "One?", "answerability": "ANSWERABLE", "history": turns},
        {"_id": "c<::>3", "text": "Two?", "answerability": "UNANSWERABLE"},
        {"_id": "d<::>1", "text": "Three?", "answerability": "PARTIAL"},
    ]
    qrels = "query-id\tcorpus-id\tscore\nc<::>2\tx\t2\nc<::>2\ty\t0\nd<::>1\ty\t1\n"
    cases = read_suite(write({"corpus.jsonl": "", "queries.jsonl": queries, "qrels/test.tsv": qrels})).cases
    assert [(c.group, c.grades, c.should_decline, c.is_asked, c.is_searched) for c in cases] == [
        ("c", {"x": 2}, False, True, True),
        ("c", {}, True, True, False),
        ("d", {"y": 1}, False, False, True),
    ]
    assert [turn.role for turn in cases[0].history] == ["user", "assistant"]


def test_an_unknown_field_is_named_and_ignored(read, caplog):
    assert len(read("cases.csv", "question,author\nWhy?,Ann\n").cases) == 1
    assert "ignoring author" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yml", "\n", "holds no cases"),
        ("a.csv", "question\n", "holds no cases"),
        ("a.csv", b"PK\3\4" + bytes(200), "binary data"),
        ("a.csv", "id,prompt\n1,Why?\n", "no column named 'question'"),
        ("a.csv", "question,facts\nWhy, then?,x\n", "line 2: it has more cells"),
        ("a.csv", "question,facts,facts\nWhy?,x,y\n", "line 1: the column 'facts' is there twice"),
        ("a.csv", "question,facts\nWhy?,[x\n", "line 2: 'facts' starts with"),
        ("a.jsonl", '{"question": "Why?"}\n{"question": \n', "line 2: it is not valid JSON"),
        ("a.yml", '- question: Why?\n- question: "How?\n', "line 2: this is not valid YAML"),
        ("a.yml", "- question: Why?\n- How?\n", "line 2: item 2 is not a case"),
        ("a.yml", "- question: Why?\n- facts: [x]\n", "line 2: 'question' is missing"),
        ("a.yml", "- {question: Why, fact: x}", "rename it to 'facts'"),
        ("a.yml", "- {question: Why, facts: [{due: soon}]}", "put text with a colon in quotes"),
        ("a.yml", "- {question: Why, facts: ['?']}", "no word or number"),
        ("a.yml", "- {question: Why, id: a}\n- {question: How, id: a}", "already that of line 1"),
        ("a.yml", "- {question: Why, should_decline: maybe}", "write true or false"),
        ("a.yml", "- {question: Why, should_decline: true, facts: x}", "can expect no facts"),
        ("a.yml", "- {question: Is it 6140, forbidden_text: 6140}", "is in the question"),
        ("a.yml", "- {question: Why, status: done}", "write answered or partial or conflicting"),
        ("a.yml", "- {supported: true, evidence: So}\n- {claim: It is}", "line 1: 'claim' is missing"),
        ("a.yml", "- {question: Why, now: 03/04/2026}", "write it as 2026-03-12"),
        ("a.yml", "- {question: Why, history: [hello]}", "'history' must be a list"),
        ("a.yml", "- {question: Why, commit: main}", "not a commit's hash"),
        ("a.yml", "- {claim: It is, evidence: So}", "'supported' is missing"),
        ("a.yml", "- {claim: It is, supported: true}", "'evidence' is missing"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_cases_name_the_file_and_the_cause(read, name, content, message):
    with pytest.raises(CitewellError) as raised:
        read(name, content)
    assert name in str(raised.value) and message in str(raised.value)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "has no qrels.tsv"),
        ({"qrels.tsv": "q\td\t1\nq d 1\n"}, "line 2: give a query, a document and a whole number"),
        ({"qrels.tsv": "other\td\t1\n"}, "Check that the judgements use its ids"),
    ],
)
def test_a_bad_beir_folder_names_the_cause(write, files, message):
    with pytest.raises(CitewellError, match=message):
        read_suite(write({"corpus.jsonl": "", "queries.jsonl": [{"_id": "q", "text": "Why?"}], **files}))


def test_the_sample_has_sixty_cases_and_its_ci_part_measures_all_that_is_gated():
    cases = read_suite(SAMPLE_CASES).cases
    part = [case for case in cases if "ci" in case.tags]
    assert len(cases) >= 60
    for label in ("facts", "documents", "tools", "should_decline", "forbidden_text", "history"):
        assert any(getattr(case, label) for case in part), label
