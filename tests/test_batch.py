import json
import threading

import pytest

from citewell import Answer, CitewellError
from citewell.app.batch import run_batch
from citewell.app.question_file import Question, read_questions

EXPECTED = [("1", "What is churn, exactly?"), ("2", "Qui paie le café?")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.txt", "What is churn, exactly?\r\n\r\nQui paie le café?".encode("utf-16")),
        ("q.csv", 'id,question\n1,"What is churn, exactly?"\n,\n2,Qui paie le café?'),
        ("q.CSV", "My list\n\nID;Question\n1;What is churn, exactly?\n2;Qui paie le café?".encode("cp1252")),
        ("q.csv", "\ufeffquestion\nWhat is churn, exactly?\nQui paie le café?"),
        ("q.jsonl", [{"id": key, "question": text} for key, text in EXPECTED]),
    ],
)
def test_question_files_as_people_save_them(write, name, content):
    assert [(q.id, q.text) for q in read_questions(write({name: content}) / name)] == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.json", '[{"question": "a"}]', "JSON array"),
        ("q.txt", "\n", "no questions"),
        ("q.csv", "id,text\n1,a", "no column named 'question'"),
        ("q.csv", 'id,question\n1,"a\n2,b\n', "quotation marks"),
        ("q.jsonl", [{"id": 1, "question": "a"}, {"id": "1", "question": "b"}], "lines 1 and 2"),
    ],
)
def test_an_unusable_question_file_names_the_cause(write, name, content, message):
    with pytest.raises(CitewellError, match=message):
        read_questions(write({name: content}) / name)


def answer_to(question):
    return Answer(question=question.text, status="not_found", trace_id="t")


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_questions_overlap_and_answers_are_written_as_they_come(tmp_path):
    out, together, written = tmp_path / "out.jsonl", threading.Barrier(3, timeout=20), []

    def ask(question):
        together.wait()
        return answer_to(question)

    report = run_batch([Question(n, "q") for n in range(3)], out, ask, 3, lambda *_: written.append(len(rows(out))))
    assert (report.failed, written, [row["id"] for row in rows(out)]) == ({}, [0, 1, 2, 3], [0, 1, 2])


def test_a_rerun_asks_only_what_failed_was_cut_off_or_was_edited(tmp_path):
    out, asked = tmp_path / "out.jsonl", []

    def flaky(question):
        if question.id == "b":
            raise RuntimeError("boom")
        return answer_to(question)

    assert run_batch([Question(key, key) for key in "abcd"], out, flaky, 2, lambda *_: None).failed == {"b": "boom"}
    out.write_bytes(out.read_bytes()[:-30])
    questions = [Question("a", "a"), Question("b", "b"), Question("c", "edited"), Question("d", "d")]
    run_batch(questions, out, lambda q: asked.append(q.id) or answer_to(q), 1, lambda *_: None)
    assert asked == ["b", "c", "d"]
    assert [(row["id"], row["question"]) for row in rows(out)] == [(q.id, q.text) for q in questions]


def test_the_command_survives_bad_questions_and_never_overwrites_another_file(cli, write, tmp_path):
    cli("ingest", write({"wiki/a.md": "# Churn\nThe churn dashboard is owned by the growth team."}) / "wiki")
    history = [{"role": "user", "content": "What is the churn dashboard?"}]
    lines = [
        json.dumps({"id": 7, "question": "Who owns it?", "history": history}),
        "{oops",
        '{"id": "e", "question": ""}',
    ]
    questions = write({"q.jsonl": "\n".join(lines)}) / "q.jsonl"
    assert cli("batch", questions, "--out", tmp_path / "out.jsonl").code == 1
    good, broken, empty = rows(tmp_path / "out.jsonl")
    assert good["id"] == 7 and "growth team" in good["claims"][0]["text"]
    assert "Line 2" in broken["error"] and "empty" in empty["error"]
    assert cli("batch", questions, "--out", questions).code == 2
    assert questions.read_text() == "\n".join(lines)
