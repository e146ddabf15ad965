"""From an empty home through the sample company, as a new user goes."""

import csv
import json
import re
import signal

import pytest
from playwright.sync_api import expect

from tests.support.browser import ask, exchanges, go, pick


@pytest.fixture(scope="module")
def server(serve, tmp_path_factory):
    return serve(tmp_path_factory.mktemp("first") / "home")


@pytest.fixture(scope="module")
def answered(server, browser):
    """The address of the demo question's conversation."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(server.url)
        for offer in ("Try the sample company", "Read a folder", "Upload files"):
            expect(page.get_by_role("heading", name=offer)).to_be_visible()
        page.get_by_role("button", name="Open the sample company").click()
        expect(page.get_by_text("Setting up the sample company")).to_be_visible()
        expect(page.get_by_role("button", name="What depends on stg_subscriptions?")).to_be_visible()
        page.get_by_role("button", name="Why did net revenue drop on 10 March 2026").click()
        expect(page.get_by_text("Round 1: planned 2 calls")).to_be_visible()
        expect(page.get_by_text("Answered", exact=True)).to_be_visible()
        return page.url


def test_the_demo_question_is_answered_from_the_top_with_its_pictures(answered, window):
    page = window(answered)
    expect(page.locator(".short")).to_contain_text(re.compile(r"38,107\.97.*added filter status <> 'refunded'", re.S))
    expect(page.locator(".reading")).to_contain_text("was read as the glossary term Net revenue")
    expect(page.get_by_test_id("stVegaLiteChart").get_by_text(re.compile("^Commit [0-9a-f]{8}$"))).to_be_visible()
    expect(page.locator(".short")).to_be_in_viewport()
    page.get_by_text("The SQL behind this chart").click()
    expect(page.get_by_test_id("stCode")).to_contain_text("FROM marts.fct_daily_revenue")

    page.get_by_role("tab", name="Timeline").click()
    kinds = ["Rule updated", "Ticket updated", "Commit", "Ruled out", "Run", "Day measured", "Note updated"]
    expect(page.locator(".timeline b")).to_have_text(kinds)
    page.get_by_role("tab", name="Diff").click()
    expect(page.locator(".diff .added")).to_have_text("+    where status <> 'refunded'  -- DATA-412")
    page.get_by_role("tab", name="Lineage").click()
    expect(page.locator(".node.focus")).to_contain_text("fct_orders")
    expect(page.locator(".node.downstream")).to_have_count(2)
    expect(page.locator(".edges path").first).to_be_visible()

    page.get_by_text(re.compile("^Steps: 2 rounds")).click()
    expect(page.locator(".steps .review")).to_have_count(2)
    page.get_by_text(re.compile("^Trace: ")).click()
    expect(page.locator(".span").filter(has_text="SQL query")).to_be_visible()


def test_a_citation_opens_its_passage_and_then_its_document(answered, window):
    page = window(answered)
    claim = page.locator(".claim").filter(has_text="An order refunded in full is treated as")
    expect(claim.locator(".passage")).to_be_hidden()
    claim.get_by_role("button", name="Citation 5").click()
    expect(claim.locator("mark")).to_be_in_viewport()
    expect(claim.locator("mark")).to_contain_text("It must be excluded from net revenue")
    expect(claim.locator(".passage")).to_contain_text(re.compile("lines 13-16.*2026-02-24"))
    with page.context.expect_page() as opened:
        claim.get_by_role("link", name="Open the source").click()
    expect(opened.value.locator("mark")).to_contain_text("It must be excluded from net revenue")
    expect(opened.value.locator(".text")).to_contain_text("Limits and approvals")


def test_an_answer_is_copied_downloaded_and_rated(answered, window):
    page = window(answered)
    page.get_by_role("button", name="Copy as Markdown").first.click()
    expect(page.get_by_text("Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").startswith("### Why did net revenue drop")
    files = {}
    for label in ("JSON", "CSV"):
        with page.expect_download() as download:
            page.get_by_role("button", name=label).first.click()
        files[label] = download.value.path().read_text("utf-8-sig")
    claims = [claim["text"] for claim in json.loads(files["JSON"])["claims"]]
    assert [row["claim"] for row in csv.DictReader(files["CSV"].splitlines(True))] == claims
    page.get_by_test_id("stFeedback").first.get_by_role("radio").last.click()
    expect(page.get_by_test_id("stFeedback").first.get_by_role("radio").last).to_be_checked()
    go(page, "Evaluations")
    expect(page.get_by_text("Thumbs down: 1 answer")).to_be_visible()


def test_a_narrow_dark_window_needs_no_sideways_scrolling(answered, window):
    page = window(answered, width=390, color_scheme="dark")
    for tab in ("Timeline", "Diff", "Lineage"):
        page.get_by_role("tab", name=tab).first.click()
        assert page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")
    expect(page.locator(".node.focus").first).to_be_in_viewport()


def test_the_lineage_explorer_follows_a_table_and_a_column(answered, window):
    page = window(answered)
    go(page, "Lineage")
    pick(page, "Table", "fct_orders")
    page.locator(".node.downstream").filter(has_text="fct_daily_revenue").click()
    expect(page.locator(".selection")).to_contain_text("Reads fct_orders")
    page.get_by_role("button", name="Centre on it").click()
    expect(page.locator(".node.focus")).to_contain_text("fct_daily_revenue")
    pick(page, "Column", "net_revenue")
    expect(page.get_by_role("row").filter(has_text="stg_orders.status").first).to_contain_text("filter")


def test_the_sample_takes_no_documents_and_its_traces_open_from_the_home(answered, server, window, cli):
    page = window(answered)
    page.get_by_text(re.compile("^Trace: ")).first.click()
    _, *command = page.get_by_text(re.compile("^citewell trace ")).first.inner_text().split()
    assert "tools/call live-sql/measure_metric" in cli(*command, "--home", server.home).out
    go(page, "Sources")
    page.get_by_role("button", name="Switch to your documents").click()
    expect(page.get_by_role("button", name="Read the files")).to_be_visible()
    expect(page.locator(".figures dd").first).to_have_text("0")


def test_a_saved_case_is_run_and_reported(answered, window):
    page = window(answered)
    page.get_by_role("button", name="New conversation").click()
    expect(page.get_by_text("What do you want to know?")).to_be_visible()
    ask(page, "How long do customers have to ask for a refund?").get_by_role("button", name="Save as an").click()
    page.get_by_label("Words that a right answer holds").fill("30 days")
    page.get_by_role("dialog").get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("saved-cases.jsonl")).to_be_visible()
    page.keyboard.press("Escape")
    go(page, "Evaluations")
    page.get_by_role("button", name="Run 1 saved case").click()
    expect(page.get_by_text("1 of 1 passed")).to_be_visible()
    expect(page.frame_locator("iframe").get_by_role("row").filter(has_text="coverage")).to_contain_text("1.000")


def test_a_follow_up_keeps_its_context_across_a_restart(answered, server, window):
    page = window(answered)
    expect(exchanges(page)).to_have_count(1)
    expect(ask(page, "Who owns that table?")).to_contain_text("The owner of fct_orders is Dev Halloran.")
    page.close()
    assert server.stop(signal.SIGINT) == 130
    page = window(server.start().url)
    # An example question has the same name, and may be drawn first.
    page.locator(".conversations").get_by_role("button", name="Why did net revenue drop on 10 March 2026").first.click()
    expect(exchanges(page)).to_have_count(2)
    latest = ask(page, "When does that job run?").locator(".short")
    expect(latest).to_contain_text("02:15 daily")
    expect(latest).to_be_in_viewport()

    page.locator(".conversations .open").get_by_role("button", name="Rename").click()
    page.get_by_role("dialog").get_by_label("Name").fill("**March** drop")
    page.get_by_role("dialog").get_by_role("button", name="Rename").click()
    expect(page.locator(".conversations .open .name")).to_have_text("**March** drop")
    page.locator(".conversations .open").get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("What do you want to know?")).to_be_visible()
    expect(page.get_by_text("**March** drop")).to_have_count(0)
