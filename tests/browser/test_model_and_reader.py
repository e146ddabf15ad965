"""A chat model writes, for a reader who is not the owner."""

import re

import pytest
from playwright.sync_api import expect

from citewell import Citewell
from tests.support.browser import ask, go
from tests.support.chats import QUOTE, REFUNDS, one_right_and_one_wrong
from tests.support.endpoint import Endpoint, refusal


@pytest.fixture(scope="module")
def model():
    with Endpoint() as running:
        running.script["write"] = [one_right_and_one_wrong]
        yield running


@pytest.fixture(scope="module")
def server(serve, model, tmp_path_factory):
    home, folder = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("docs")
    (folder / "refunds.md").write_text(QUOTE)
    (folder / "layoffs.md").write_text("# Layoffs\n\nThe refunds team is to be halved, so refunds will take longer.")
    with Citewell(home) as citewell:
        citewell.ingest(folder / "refunds.md", readers=["support"])
        citewell.ingest(folder / "layoffs.md", readers=["board"])
    return serve(home, "--as", "sam,support", "--model", "tiny", "--base-url", model.url)


def test_a_model_that_fails_is_a_message_and_its_wrong_claim_is_folded_away(server, model, window):
    model.script["plan"].insert(0, refusal(401, "Bad key"))
    page = window(server.url)
    exchange = ask(page, REFUNDS)
    expect(exchange.get_by_role("alert")).to_contain_text("401")
    exchange.get_by_role("button", name="Ask again").click()
    expect(page.locator(".short")).to_contain_text(QUOTE)
    expect(page.locator(".removed li").first).to_be_hidden()
    page.get_by_text("removed by the reviewer").click()
    expect(page.locator(".removed li").first).to_contain_text(re.compile("Refunds take 9 days.*the number 9", re.S))
    expect(page.get_by_text(re.compile(r"^Trace: .*\d tokens"))).to_be_visible()


def test_a_reader_is_shown_only_their_documents_and_can_add_none(server, window):
    page = window(server.url)
    expect(page.get_by_text("1 document indexed")).to_be_visible()
    expect(page.get_by_text(re.compile("layoffs", re.I))).to_have_count(0)
    go(page, "Sources")
    expect(page.locator(".figures dd").first).to_have_text("1")
    expect(page.get_by_text(re.compile("layoffs|Read the files|Read again|Evaluations", re.I))).to_have_count(0)
