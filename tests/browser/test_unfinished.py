"""Sources that fail or keep the asker waiting."""

import signal

import pytest
from playwright.sync_api import expect

from citewell import Citewell
from tests.support.browser import ask, exchanges, pick
from tests.support.chats import FREEZE, handbook


@pytest.fixture(scope="module")
def server(serve, tmp_path_factory):
    home, folder = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("docs")
    (home / "citewell.toml").write_text(handbook("broken") + handbook("gated", "calendar"))
    (folder / "refunds.md").write_text("Refunds take five working days.")
    with Citewell(home) as citewell:
        citewell.ingest(folder)
    return serve(home)


def only(page, *sources):
    page.get_by_text("Filters").click()
    for source in sources:
        pick(page, "Sources", source)


def test_a_failed_source_is_named_and_never_passes_for_nothing_found(server, window):
    page = window(server.url)
    only(page, "domain-search", "handbook")
    partly = ask(page, "How long do refunds take?")
    expect(partly.locator(".status .badge")).to_have_text(["Partly answered", "handbook: failed"])
    expect(partly.locator(".short")).to_contain_text("five working days")
    expect(partly.locator(".gaps")).to_contain_text("the handbook's database is down")
    expect(ask(page, FREEZE).locator(".status .badge")).to_have_text(["Could not answer", "handbook: failed"])


def test_a_question_is_stopped_and_continues_even_after_a_kill(server, window):
    page = window(server.url)
    only(page, "domain-search", "calendar")
    exchange = ask(page, FREEZE)
    expect(exchange.get_by_text("domain-search returned")).to_be_visible()
    exchange.get_by_role("button", name="Stop").click()
    exchange.get_by_role("button", name="Continue").click()
    expect(exchange.get_by_text("Searching calendar")).to_be_visible()
    page.get_by_test_id("stChatInputTextArea").fill("Another one?")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("still being worked on")
    expect(page.get_by_test_id("stChatInputTextArea")).to_have_value("Another one?")

    address = page.url
    page.close()
    server.stop(signal.SIGKILL)
    (server.home / "go").touch()
    server.start()
    page = window(address)
    page.get_by_role("button", name="Continue").click()
    expect(exchanges(page).locator(".short")).to_contain_text("18 December")
