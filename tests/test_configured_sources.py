import json

import pytest

from citewell import Citewell
from citewell.mcp_clients.mapping import _filled
from tests.support.chats import HANDBOOK_SERVER
from tests.support.endpoint import unused_url
from tests.support.values import running, said

STDIO = f"command = {json.dumps(HANDBOOK_SERVER)}"
MAPPED = """
tool = "find_pages"
arguments = { terms = "{query}", top = 5 }
[sources.handbook.results]
items = "data.pages"
text = "content.body"
title = "name"
uri = "https://handbook.example/{slug}"
"""
QUESTION = "When does the release freeze start?"


def configured(home, *lines):
    (home / "citewell.toml").write_text("\n".join(["[sources.handbook]", *lines]))
    return Citewell(home)


def outcome(answer):
    return next(source for source in answer.sources if source.name == "handbook")


def test_a_third_party_server_is_cited_through_configuration_alone(home):
    with configured(home, STDIO, 'readers = ["eng"]', MAPPED) as citewell:
        answer = citewell.ask(QUESTION, reader="sam,eng")
        assert (answer.status, said(answer)) == ("answered", "The release freeze starts on 18 December.")
        assert (answer.evidence[0].source, answer.evidence[0].uri) == ("handbook", "https://handbook.example/freeze")
        assert "1 of 2 results had no text or URI" in outcome(answer).detail
        assert outcome(citewell.ask("Who waters the plants?")).outcome == "empty"
        assert "handbook" not in citewell.ask(QUESTION, reader="sam").model_dump_json()


def test_over_http_with_a_token(home, monkeypatch):
    url = unused_url()
    with (
        running([*HANDBOOK_SERVER, url.rpartition(":")[2]], until="Uvicorn running"),
        configured(home, f'url = "{url}/mcp"', 'token_env = "HANDBOOK_TOKEN"', MAPPED) as citewell,
    ):
        assert "HANDBOOK_TOKEN is not set" in outcome(citewell.ask(QUESTION)).detail
        monkeypatch.setenv("HANDBOOK_TOKEN", "wrong")
        assert outcome(citewell.ask(QUESTION)).outcome == "denied"
        monkeypatch.setenv("HANDBOOK_TOKEN", "open-sesame")
        assert "18 December" in said(citewell.ask(QUESTION))


@pytest.mark.parametrize(
    ("lines", "expected", "detail"),
    [
        ([STDIO, 'tool = "broken"'], "failed", "database is down"),
        ([STDIO, 'tool = "crash"'], "failed", "closed"),
        ([STDIO, 'tool = "slow"', "timeout_seconds = 3"], "timeout", "no reply in 3 s"),
        ([STDIO, 'tool = "delete_pages"'], "failed", "read-only"),
        ([STDIO, 'tool = "absent"'], "failed", "It offers: find_pages"),
        ([STDIO, 'tool = "find_pages"'], "failed", "arguments"),
        ([STDIO, MAPPED.replace("data.pages", "rows")], "failed", "nothing at 'rows'"),
        ([STDIO, MAPPED.replace("{slug}", "{link}")], "failed", "none of its 2 results"),
        (['command = ["no-such-program"]', 'tool = "x"'], "failed", "no-such-program"),
        ([f'url = "{unused_url()}/mcp"', 'tool = "x"'], "failed", "cannot connect"),
    ],
)
def test_a_failing_source_is_named_and_the_rest_is_kept(home, write, lines, expected, detail):
    with configured(home, *lines) as citewell:
        citewell.ingest(write({"a.md": "The release freeze starts on 20 December."}))
        answer = citewell.ask(QUESTION)
    assert (answer.status, outcome(answer).outcome) == ("partial", expected)
    assert detail in outcome(answer).detail and "handbook" in answer.gaps[0]
    assert "20 December" in said(answer)


def test_a_failure_is_never_passed_off_as_not_found(home, cli):
    configured(home, STDIO, 'tool = "broken"').close()
    ran = cli("ask", QUESTION)
    assert ran.code == 1 and ran.out.startswith("Could not answer") and "Nothing found" not in ran.out


def test_a_question_cannot_leave_the_quotation_it_is_put_in():
    filled = _filled({"q": "{query}", "cql": ['text ~ "{query}"']}, 'a" or space = "HR')
    assert filled == {"q": 'a" or space = "HR', "cql": ['text ~ "a  or space =  HR"']}
