import json
import os
import socket
import subprocess
import sys

import pytest

from tests.support.endpoint import unused_url
from tests.support.values import CITEWELL

EVIDENCE = {
    "id",
    "source",
    "document_id",
    "uri",
    "title",
    "locator",
    "text",
    "updated",
    "tags",
    "categories",
    "projects",
}
ANSWER = {
    "question",
    "status",
    "claims",
    "removed",
    "evidence",
    "sources",
    "changes",
    "impact",
    "gaps",
    "rounds",
    "usage",
    "trace_id",
}
PAGE = "---\nupdated: 2026-01-05\ntags: [finance]\n---\n# Refunds\n\nRefunds take five working days.\n"
QUESTION = "How long do refunds take?"


def test_json_shapes(cli, write):
    folder = write({"a.md": PAGE, "bad.md": b"\0"})
    ran = cli("ingest", folder, "--json", "--readers", "ann,finance")
    assert ran.code == 1 and ran.json.items() >= {"added": 1, "updated": 0, "removed": 0, "unchanged": 0}.items()
    assert list(ran.json["failed"][0]) == ["path", "reason"]

    (hit,) = cli("search", "refunds", "-k", 1, "--json", "--as", "bob,finance").json["hits"]
    assert set(hit) >= {*EVIDENCE, "score"}
    assert (hit["uri"], hit["updated"], hit["tags"]) == (f"{(folder / 'a.md').as_uri()}#L7", "2026-01-05", ["finance"])
    assert cli("search", "refunds", "--json", "--as", "bob").json["hits"] == []

    chunks = [{"locator": "line 7, Refunds", "text": "Refunds take five working days."}]
    expected = {
        "id": hit["document_id"],
        "title": "Refunds",
        "uri": (folder / "a.md").as_uri(),
        "text": PAGE,
        "chunks": chunks,
    }
    assert cli("get", hit["document_id"], "--json").json == cli("get", hit["uri"], "--json").json == expected

    answer = cli("ask", QUESTION, "--json", "--now", "2026-03-12T09:00").json
    assert set(answer) >= ANSWER and set(answer["evidence"][0]) >= EVIDENCE
    citation = {"evidence_id": hit["id"], "quote": chunks[0]["text"]}
    assert answer["claims"] == [{"text": chunks[0]["text"], "verdict": "supported", "citations": [citation]}]
    assert list(answer["sources"][0]) == ["name", "outcome", "detail"]

    questions = write({"q.jsonl": [{"id": "q1", "question": "refunds"}, {"id": 2, "question": "days"}]}) / "q.jsonl"
    lines = map(json.loads, cli("search", "--batch", questions).out.splitlines())
    assert [(line["id"], len(line["hits"])) for line in lines] == [("q1", 1), (2, 1)]
    assert cli("status", "--json").json["documents"] == 1


def test_the_terminal_shows_numbered_citations_and_documents_as_plain_text(cli, write):
    folder = write({"a.md": "# [red]Refunds\n\nRefunds take [bold]five[/bold] working days \x1b[2J:smile:."})
    cli("ingest", folder)
    ran = cli("ask", QUESTION)
    assert "• Refunds take [bold]five[/bold] working days :smile:. [1]" in ran.out
    assert f"{(folder / 'a.md').as_uri()}#L3" in ran.out and ran.err == ""
    assert "\x1b" not in cli("search", "refunds").out + cli("get", "a.md").out


def test_an_empty_home_says_how_to_add_documents(cli):
    ran = cli("ask", QUESTION, "--json")
    assert (ran.code, ran.json["status"]) == (0, "not_found") and "citewell ingest" in ran.json["gaps"][0]


@pytest.mark.parametrize("command", ["ask", "search"])
def test_a_mistyped_home_is_named(cli, tmp_path, command):
    ran = cli(command, QUESTION, "--home", tmp_path / "hmoe")
    assert ran.code == 0 and f"The home is {tmp_path / 'hmoe'}." in ran.err


def test_a_search_tells_an_empty_home_from_no_match(cli, write):
    assert "citewell ingest" in cli("search", "refunds").out
    cli("ingest", write({"a.md": PAGE}), "--no-wait", "--readers", "ann")
    assert cli("search", "penguins", "--min-score", 0.9).out == "Nothing matches.\n"
    assert "citewell ingest" in cli("search", "refunds", "--as", "bob").out


def test_a_mistake_in_the_options_of_a_batch_of_searches_is_told_once(cli, write):
    ran = cli("search", "--batch", write({"q.txt": "refunds\ndays\n"}) / "q.txt", "--tag", "")
    assert (ran.code, ran.out) == (2, "") and "A filter is empty" in ran.err


def test_lineage_names_the_column_and_says_what_its_numbers_count(cli, write):
    script = "create table b as select x from a;\ncreate table c as select x from b;\n"
    cli("ingest", write({"build.sql": script}), "--no-wait")
    heading, first, second = cli("lineage", "c", "--column", "x", "--upstream").out.splitlines()[:3]
    assert heading == "Upstream of c.x: 2 tables"
    assert (first.split()[:3], second.split()[:3]) == (["1", "hop", "b"], ["2", "hops", "a"])


def test_no_summary_in_the_help_is_cut_short(cli):
    assert [line for line in cli("--help").out.splitlines()[1:] if line.endswith("...")] == []


def test_home_may_come_before_or_after_the_command(cli, tmp_path):
    other = tmp_path / "other"
    assert cli("--home", other, "status", "--json").json == cli("status", "--json", "--home", other).json
    assert cli("--home", other, "status", "--json").json["home"] == str(other)


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["ingest", "/no/such/folder", "--json"], 1, "check the path"),
        (["ingest"], 2, "Name a file or folder"),
        (["ingest", ""], 2, "path is empty"),
        (["ingest", ".", "--readers", " , "], 2, "readers is empty"),
        (["ask", "  "], 2, "question is empty"),
        (["ask", "why " * 2000], 2, "the limit is 4,000"),
        (["ask", "why", "--now", "tuesday"], 2, "not an ISO date"),
        (["ask", "why", "--as", ""], 2, "no name"),
        (["ask", "why", "--base-url", "http://127.0.0.1:1"], 2, "needs --model"),
        (["ask", "why", "--model", "m", "--base-url", "localhost"], 2, "must start with http"),
        (["search"], 2, "either a query or --batch"),
        (["lineage"], 2, "--all to list them"),
        (["get", "nothing.md"], 1, "No document"),
        (["batch", "/no/such.txt", "--out", "x.jsonl"], 1, "Cannot read"),
        (["serve", "nothing"], 2, "domain-search, code, lineage-graph"),
        (["status", "--home", os.devnull], 1, "--home"),
    ],
)
@pytest.mark.sqlite_only
def test_bad_input_gets_one_clear_line(cli, arguments, code, message):
    ran = cli(*arguments)
    assert ran.code == code and message in ran.err and ran.err.count("\n") == 1


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[retrieval]\ngraph_hop = 1", "unknown key 'retrieval.graph_hop'. Did you mean 'graph_hops'?"),
        ("[modle]", "Did you mean 'model'?"),
        ('[sources.a]\ntol = "x"\nurl = "http://127.0.0.1"', "Did you mean 'tool'?"),
        ('[sources.a]\ntool = "x"', "either command or url"),
        ('[sources.code]\ntool = "x"\ncommand = ["x"]', "built-in"),
        ("[answer]\nmax_rounds = 0", "answer.max_rounds"),
        ("[model\n", "line 1"),
    ],
)
def test_bad_configuration_names_the_key(cli, home, config, message):
    (home / "citewell.toml").write_text(config)
    ran = cli("status")
    assert ran.code == 2 and message in ran.err and ran.err.count("\n") == 1


def test_a_missing_key_and_a_busy_port_get_one_clear_line(cli, write):
    cli("ingest", write({"a.md": PAGE}), "--no-wait")
    assert "Set OPENAI_API_KEY" in cli("ask", QUESTION, "--model", "gpt").err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another with --port" in cli("serve", "code", "--http", "--port", taken.getsockname()[1]).err


@pytest.mark.sqlite_only
def test_with_no_network_the_first_download_fails_clearly_and_keeps_the_documents(cli, write, tmp_path):
    offline = {
        **os.environ,
        "HF_HOME": str(tmp_path / "hf"),
        "HF_HUB_CACHE": str(tmp_path / "hf"),
        "HF_ENDPOINT": unused_url(),
    }
    ran = subprocess.run([*CITEWELL, "ingest", write({"a.md": PAGE})], env=offline, capture_output=True, text=True)
    assert ran.returncode == 1 and "connect to huggingface.co once" in ran.stderr and ran.stderr.count("\n") == 1
    assert cli("status", "--json").json["pending_vectors"] == 1
    assert cli("ingest").code == 0 and cli("status", "--json").json["pending_vectors"] == 0


def test_help_imports_nothing_heavy():
    ran = subprocess.run([sys.executable, "-X", "importtime", *CITEWELL[1:], "--help"], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in ran.stderr.splitlines()}
    assert "ingest" in ran.stdout and "typer" in imported
    assert not imported & {"torch", "numpy", "mcp", "langgraph", "langchain_core", "openai", "jpype", "sqlite3"}
