"""What leaves the chat: Markdown, CSV and saved cases."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from citewell import Answer, CitewellError, Evidence
from citewell.core.answer import Citation, Claim
from citewell.evals.shelf import Shelf
from citewell.ui.exports import as_csv, as_markdown
from citewell.ui.passages import marked
from tests.support.saved_runs import answer, asked, save

MARKS = st.lists(
    st.sampled_from([*"*_[]()<>!#$~|&\\-+=.1a \n", "<b>", "](//x.example)", "http://x.example", "&amp;"]), min_size=1
).map("".join)


def answer_of(text, uri="https://wiki.example/a"):
    evidence = Evidence(id="e", source="s", document_id="d", uri=uri, title=text, locator="line 1", text=text)
    claim = Claim(text=text, verdict="supported", citations=(Citation(evidence_id="e", quote=text),))
    return Answer(question=text, status="partial", claims=(claim,), evidence=(evidence,), gaps=(text,), trace_id="")


def rows_of(answer, **dialect):
    return list(csv.reader(io.StringIO(as_csv(answer).decode("utf-8-sig"), newline=""), **dialect))


@pytest.mark.parametrize(
    "formula", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1", "a;=1", 'a;"=1', "a\n+SUM(1)"]
)
def test_no_cell_of_the_csv_is_a_formula(formula):
    for delimiter in ",;":
        cells = [cell for row in rows_of(answer_of(formula), delimiter=delimiter) for cell in row]
        assert not any(cell.lstrip().startswith(tuple("=+-@＝")) for cell in cells)
    assert rows_of(answer_of(formula))[1][2].replace("'", "") == formula


def test_the_csv_keeps_other_text_and_tells_of_gaps_and_of_no_answer():
    text = 'Köln, "net"\n5 - 3 = 2'
    _, claim, gap = rows_of(answer_of(text))
    assert (claim[:5], gap[-1]) == ([text, "partial", text, "1", text], text)
    assert rows_of(Answer(question="Who?", status="not_found", trace_id=""))[1][:2] == ["Who?", "not_found"]


@given(MARKS.filter(str.strip))
def test_copied_markdown_shows_text_as_written_and_links_only_to_the_source(text):
    parsed = MarkdownIt("commonmark").enable(["strikethrough", "table"]).parse(as_markdown(answer_of(text)))
    inline = [token.children for token in parsed if token.type == "inline"]
    assert "".join(child.content for child in inline[0]) == " ".join(text.split())
    marks = [child for children in inline for child in children if child.type.endswith(("_open", "inline", "image"))]
    assert [mark.attrGet("href") or mark.tag for mark in marks] == [*["strong"] * 3, "https://wiki.example/a"]
    assert not any(token.type in ("html_block", "hr", "code_block") for token in parsed)


def test_code_in_a_claim_cannot_close_its_fence():
    (fence,) = [t for t in MarkdownIt().parse(as_markdown(answer_of("It reads:\n```\n<b>"))) if t.type == "fence"]
    assert fence.content == "```\n<b>\n"


def test_overlapping_quotes_are_marked_once_and_the_passage_stays_whole():
    assert marked("a b c d", ["a b", "b c", "absent"]) == [("a b c", True), (" d", False)]


def test_a_saved_case_replaces_its_earlier_self_and_a_bad_one_changes_nothing(citewell, home, write, cli):
    citewell.ingest(write({"a.md": "Refunds take five working days."}))
    shelf, case = Shelf(home, None, None), {"id": "1", "question": "How long do refunds take?"}
    for fact in ("ten working days", "five working days"):
        shelf.save_case({**case, "facts": [fact]})
    with pytest.raises(CitewellError, match=r"saved-cases\.jsonl"):
        shelf.save_case({**case, "id": "2", "question": " "})
    assert json.loads(shelf.cases_file.read_text()) == {**case, "facts": ["five working days"]}
    assert cli("eval", shelf.cases_file, "--fail-under", "passed=1").code == 0
    (run,) = shelf.runs()
    assert "coverage" in shelf.report(run, None, lambda *_: None)


def test_the_chat_tells_why_a_run_fails_whatever_its_scores(citewell, home, write):
    citewell.ingest(write({"a.md": "Refunds take five working days."}), wait=False)
    shelf = Shelf(home, None, None)
    shelf.save_case({"id": "1", "question": "How long do refunds take?", "forbidden_text": ["five working days"]})
    assert shelf.run_cases(lambda *_: None) == ("0 of 1 passed.", ["1 case showed something forbidden."])
    unfinished = save(home / "run.jsonl", asked("1", answer(), should_decline=True), cases=2)
    assert "The run is unfinished" in shelf.report(unfinished, None, lambda *_: None)
