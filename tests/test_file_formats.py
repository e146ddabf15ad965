"""Converted files through ingest. Each converter's own tests are in tests/formats."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client

from citewell import Citewell
from citewell.core.access import OWNER
from citewell.ingest.markdown import read_markdown
from tests.support import mail_files
from tests.support.atlassian_files import jira_issue, macro
from tests.support.office_files import slides_file, word_file
from tests.support.pdf_files import drawn, scanned
from tests.support.pdf_files import write as write_lines
from tests.support.values import counts, names, said
from tests.support.workbook_files import macro_workbook, workbook

SHARED = Path(os.environ.get("FORMATS_DATA", Path(__file__).parents[2] / "shared/data/formats"))


def mail(text, **parts):
    return bytes(mail_files.mail(text, **parts))


def pdf(*pages):
    return drawn(*(lambda canvas, text=text: write_lines(canvas, [text]) for text in pages))


def test_each_format_is_found_at_a_place_that_a_person_can_follow(citewell, write):
    notebook = {"nbformat": 4, "cells": [{"cell_type": "markdown", "source": ["A heron waits."]}], "metadata": {}}
    files = {
        "Q1 report #2.PDF": (pdf("Nothing here.", "A walrus sleeps."), "walrus", "page 2", "#page=2"),
        "a.docx": (word_file("A badger digs."), "badger", 'at "A badger digs."', ""),
        "a.xlsx": (workbook({"Zoo": [["animal", "count"], ["otter", 0]]}), "otter", "Zoo!A", ""),
        "a.csv": (b"animal,count\nlemur,2\n", "lemur", "line", "#L"),
        "a.html": (b"<h1 id=top>Cats</h1><p>A lynx hunts.</p>", "lynx", "Cats", "#top"),
        "a.eml": (mail("A stoat runs."), "stoat", "message from Ana Ruiz", ""),
        "a.ipynb": (json.dumps(notebook), "heron", "cell 1", ""),
        "a.json": (json.dumps({"pets": {"name": "ferret"}}), "ferret", "$", ""),
        "a.xml": (macro("info", "<p>A marten climbs.</p>"), "marten", "at ", ""),
        "a.bas": ('Sub Feed()\n  x = "gecko"\nEnd Sub\n', "gecko", "Feed", "#L1"),
    }
    folder = write({name: content for name, (content, *_) in files.items()})
    report = citewell.ingest(folder, wait=False)
    assert (report.added, report.failed, report.skipped) == (len(files), [], [])
    for name, (_, word, locator, fragment) in files.items():
        (hit,) = citewell.search(word).hits
        assert locator in hit.locator and hit.uri.startswith((folder / name).as_uri() + fragment), name
    assert counts(citewell.ingest(folder, wait=False)) == (0, 0, 0, len(files))


def test_attachments_are_documents_that_come_and_go_with_their_mail(citewell, write):
    inner = mail("Forwarded.", attachments={"rule.sql": b"select narwhal from sea"})
    attached = {
        "terms.pdf": pdf("A walrus sleeps."),
        "first.eml": inner,
        "id_rsa": b"x",
        "cut.docx": word_file("x")[:99],
    }
    folder = write({"m.eml": mail("See these.", attachments=attached)})
    report = citewell.ingest(folder, wait=False)
    assert report.added == 4 and not report.failed
    assert [note.partition("m.eml: ")[2][:48] for note in report.notes] == [
        "attachment id_rsa: not read, as it may hold secr",
        "attachment cut.docx: not read, as it is cut shor",
    ]
    hit = citewell.search("walrus").hits[0]
    assert (hit.locator, hit.uri) == ("attachment terms.pdf, page 1", (folder / "m.eml").as_uri())
    assert citewell.get(hit.document_id).text == citewell.get("terms.pdf").text == "A walrus sleeps."
    assert citewell.search("narwhal").hits[0].locator.endswith("attachment rule.sql, line 1")
    whole = citewell.get(folder / "m.eml")
    assert whole.title == "Refund rule" and all(word in whole.text for word in ("See these", "walrus", "narwhal"))
    assert counts(citewell.ingest(write({"m.eml": mail("See these.")}), wait=False)) == (0, 1, 3, 0)


def test_mail_within_mail_is_followed_only_so_far(citewell, write):
    message = mail("The walrus is at the bottom.")
    for level in range(10):
        message = mail(f"Level {level}.", attachments={"inner.eml": message})
    report = citewell.ingest(write({"m.eml": message}), wait=False)
    assert report.added == 9 and "limit of 8 attachments within one another" in report.notes[0]


def test_a_jira_export_is_one_document_an_issue(citewell, write):
    issues = [jira_issue(f"DQ-{n}", f"Fault {n}", labels=["billing"]) for n in (1, 2)]
    folder = write({"export.json": json.dumps({"issues": issues})})
    assert citewell.ingest(folder, wait=False).added == 2
    assert names(citewell.search("DQ-2", tags="billing"))[0] == "DQ-2"
    assert counts(citewell.ingest(write({"export.json": json.dumps({"issues": issues[1:]})}), wait=False)) == (
        0,
        0,
        1,
        1,
    )


def test_bad_files_are_named_with_their_cause_and_stay_visible(citewell, write, cli):
    deck = slides_file()
    files = {"cut.pptx": deck[:-200], "named.docx": pdf("x"), "named.md": deck, "empty.pdf": b"", "~$open.docx": b"x"}
    folder = write({**files, "data.zip": b"PK\x05\x06" + b"\0" * 18, "good.md": "Good."})
    with (folder / "huge.pdf").open("wb") as huge:
        huge.truncate(200 * 2**20 + 1)
    causes = {"cut.pptx": "cut short", "named.docx": "a PDF", "named.md": "PowerPoint", "empty.pdf": "0 bytes"}
    for _ in range(2):
        report = citewell.ingest(folder, wait=False)
        reasons = {Path(problem.path).name: problem.reason for problem in report.failed}
        assert reasons.keys() == {*causes, "huge.pdf"} and "200 MB" in reasons["huge.pdf"]
        assert all(cause in reasons[name] for name, cause in causes.items())
        assert [Path(problem.path).name for problem in report.skipped] == ["data.zip"]
    assert "cut short" in cli("status").out and citewell.status(reader="sam")["file_problems"]
    assert not citewell.ingest(folder / "~$open.docx", wait=False).failed
    citewell.ingest(folder, readers=["team"], wait=False)
    assert citewell.status(reader="sam")["file_problems"] == []
    for name in reasons:
        (folder / name).unlink()
    citewell.ingest(folder, wait=False)
    assert [problem["kind"] for problem in citewell.status()["file_problems"]] == ["skipped"]


UNRULY = """
import os, pathlib, re, signal
def convert(original):
    with open(os.environ["CALLS"], "a") as calls:
        calls.write(original.name + " ")
    print("noise")
    if original.name == "crash.html":
        os.kill(os.getpid(), signal.SIGSEGV)
    if original.name == "hang.html":
        re.match("(a+)+b", "a" * 99)
    if original.name == "greedy.html":
        bytearray(10 * 2**30)
    from citewell.ingest.formats.web.html import convert
    return convert(original)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="memory is limited on Linux only")
def test_a_file_that_hangs_or_crashes_its_parser_stops_nothing(home, write, tmp_path, monkeypatch, cli):
    (tmp_path / "unruly.py").write_text(UNRULY)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("CALLS", str(calls := tmp_path / "calls"))
    monkeypatch.setattr("citewell.ingest.reading._module_for", lambda *_: "unruly")
    (home / "citewell.toml").write_text("[ingest]\ntimeout_seconds = 4\n")
    folder = write(dict.fromkeys(["crash.html", "fine.html", "greedy.html", "hang.html", "last.html"], "<p>Text.</p>"))
    with Citewell(home) as citewell:
        for expected in ((2, 0, 0, 0), (0, 0, 0, 2)):
            report = citewell.ingest(folder, wait=False)
            assert counts(report) == expected
            crash, greedy, hang = (problem.reason for problem in report.failed)
            assert "crashed" in crash and "memory" in greedy and "no progress on it for 4 s" in hang
        assert len(calls.read_text().split()) == 5  # the second run spent no time on them
        monkeypatch.undo()
        assert cli("jobs", "--retry", "--home", home).code == 0
        assert citewell.status()["documents"] == 5


def test_a_scan_is_named_without_tesseract_and_read_once_it_is_there(citewell, write, monkeypatch):
    if not shutil.which("tesseract") and not os.environ.get("REQUIRE_TESSERACT"):
        pytest.skip("Tesseract is not installed")
    folder = write({"scan.pdf": scanned("The walrus report is due on Friday.")})
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        report = citewell.ingest(folder, wait=False)
    assert report.added == 0 and "Tesseract" in report.skipped[0].reason
    assert citewell.ingest(folder, wait=False).added == 1
    assert citewell.search("walrus").hits[0].locator == "page 1 (OCR)"


def test_a_value_a_formula_and_a_macro_answer_questions(citewell, write):
    rates = [["Assumption", "Value"], ["Return rate", 0.04], ["Adjustment factor", "=1-B2"]]
    shops = [["shop", "refunds", "active"], ["Leeds", 0, False], ["York", 7, True]]
    source = 'Function Rebate(total)\n  Rebate = total * 0.02\nEnd Function\nSub Load()\n  db.Execute "select a from fct_orders"\nEnd Sub'
    citewell.ingest(
        write(
            {"model.xlsx": workbook({"Rates": rates, "Shops": shops}), "old.xlsm": macro_workbook({"Pricing": source})}
        )
    )
    assert "Rates!B3" in said(citewell.ask("Where is the adjustment factor calculated?"))
    assert (
        "refunds: 0" in (leeds := said(citewell.ask("How many refunds does the Leeds shop have?"))) and "FALSE" in leeds
    )
    assert citewell.ask("Where is the rebate calculated?").evidence[0].locator.startswith("macro Pricing.Rebate")
    assert citewell.lineage("fct_orders")["edges"] == [{"from": "fct_orders", "to": "old.xlsm", "kind": "exposes"}]


def test_struck_out_words_are_kept_in_the_document_but_never_said(citewell, write):
    citewell.ingest(write({"fees.html": "<p><del>The card fee is ~1%.</del> The card fee is <s>2%</s> 3%.</p>"}))
    assert "~~2%~~" in citewell.get("fees.html").text
    assert said(citewell.ask("What is the card fee?")) == "The card fee is 3%."


@pytest.mark.anyio
async def test_no_line_numbers_are_made_up_for_a_converted_file(citewell, write):
    citewell.ingest(write({"a.pdf": pdf("One.", "Two.")}), wait=False)
    async with Client(citewell._workspace.server("code", OWNER)) as client:
        found = (await client.call_tool("read_lines", {"path": "a.pdf"})).structured_content
    assert [hit["locator"] for hit in found["hits"]] == ["page 1", "page 2"]


CELLS = st.text("ab 1.", min_size=1, max_size=80).map(lambda text: text.strip() or "c")


@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=1, max_size=60))
def test_every_piece_of_a_split_table_has_its_header_and_points_at_its_rows(rows):
    head = ["| id | name | note |", "| --- | --- | --- |"]
    lines = ["Before.", "", *head, *(f"| r{n} {' | '.join(row)} |" for n, row in enumerate(rows)), "", "After."]
    seen = []
    for chunk in read_markdown("\n".join(lines)).chunks:
        if own := [line for line in chunk.text.split("\n") if line.startswith("| r")]:
            assert "\n".join([*head, *own]) in chunk.text
            assert own == [line for line in lines[chunk.first_line - 1 : chunk.last_line] if line.startswith("| r")]
            seen += own
    assert seen == lines[4:-2]


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the folder of real files; set FORMATS_DATA")
def test_every_expected_fact_of_the_real_files_is_found_through_get(cli):
    expected = list(map(json.loads, (SHARED / "expected.jsonl").read_text("utf-8").splitlines()))
    expected = [row for row in expected if shutil.which("tesseract") or not row.get("needs_ocr")]
    assert cli("ingest", *(SHARED / row["file"] for row in expected), "--no-wait", "--json").json["failed"] == []
    missing = []
    for row in expected:
        document = cli("get", SHARED / row["file"], "--json").json
        text = " ".join(document["text"].split())
        facts = [*row["phrases"], *row.get("sheets", ()), *row.get("named_ranges", ()), *row.get("vba_procedures", ())]
        facts += [part for formula in row.get("formulas", ()) for part in (formula["formula"], formula["cell"])]
        missing += [(row["file"], fact) for fact in facts if " ".join(fact.split()) not in text]
        locators = " ".join(chunk["locator"] for chunk in document["chunks"])
        missing += [(row["file"], name) for name in row.get("vba_procedures", ()) if f".{name}," not in locators]
    assert expected and missing == []
