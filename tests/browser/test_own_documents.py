"""The user's own files: uploads, folders, and text that must stay text."""

import re

import httpx2
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from citewell import Citewell
from tests.support.browser import ask, exchanges, go, pick
from tests.support.chats import WHY_TURNOVER, two_totals, wide_project
from tests.support.repository import Repository

SENTENCE = "The parking fee is $5 on weekdays and $8 at weekends, as __fee_table__ says :smile: -> **always**."
MARKUP = '<img src="http://images.example/a.png" onerror="window.ran = 1"> <script>window.ran = 1</script> ![b](//images.example/b.png)'
PARKING = f"# Parking <b>fees</b> $x$\n\n{SENTENCE}\n\n{MARKUP}\n"


def upload(page, files):
    buffers = [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()]
    page.locator("input[type=file]").set_input_files(buffers)
    expect(page.get_by_test_id("stFileChip")).to_have_count(len(files))
    page.get_by_role("button", name="Read the files").click()


def read_folder(page, path):
    go(page, "Sources")
    page.get_by_role("tab", name="Folder").click()
    page.get_by_label("A folder or git checkout").fill(str(path))
    page.get_by_role("button", name="Read the folder").click()


@pytest.fixture(scope="module")
def server(serve, browser, tmp_path_factory):
    server = serve(tmp_path_factory.mktemp("own") / "home")
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(server.url)
        upload(page, {"parking.md": PARKING, "cut.docx": "not a document"})
        expect(page.get_by_text("parking.md: 1 document read.")).to_be_visible()
        expect(page.get_by_role("alert")).to_contain_text("cut.docx")
        expect(page.locator(".examples")).to_contain_text("Parking")
    return server


def test_an_upload_answers_and_its_text_stays_text(server, window):
    page = window(server.url)
    question = "What is the parking fee on weekdays? <i>$a$</i>"
    exchange = ask(page, question)
    expect(exchange.locator(".short .words").first).to_contain_text("$5 on weekdays and $8 at weekends")
    expect(exchange.get_by_role("heading", name=question, exact=True)).to_be_visible()
    exchange.get_by_role("button", name="Citation 1").first.click()
    passage = exchange.locator(".passage").first
    expect(passage.locator(".text")).to_contain_text(f"{SENTENCE} {MARKUP}")
    expect(page.locator("main").locator("img, script, b, i:not(.track i), .katex")).to_have_count(0)
    page.goto(f"{server.url}/{passage.get_by_role('link').get_attribute('href')}")
    expect(page.locator(".text")).to_contain_text(MARKUP)
    assert page.evaluate("window.ran") is None


def test_two_windows_never_share_results(server, window):
    one, other, idle = (window(server.url) for _ in range(3))
    first, second = ask(one, "What is the parking fee at weekends?"), ask(other, "Who waters the plants?")
    expect(first).to_contain_text("Answered")
    expect(second.locator(".status")).to_have_text("Not found")
    for page in (one, other):
        expect(exchanges(page)).to_have_count(1)
    expect(one.locator("main")).not_to_contain_text("plants")
    expect(other.locator(".short")).not_to_contain_text("weekends")
    expect(exchanges(idle)).to_have_count(0)


def test_a_folder_is_read_its_conflict_shown_side_by_side_and_a_filter_ends_it(server, window, write):
    rule = "A customer counts as churned after {} days without an order."
    folder = write(
        {
            f"{team}.md": f"---\ntags: [{team}]\nupdated: {day}\n---\n# Churn\n\n{rule.format(days)}"
            for team, day, days in [("sales", "2025-11-05", 30), ("finance", "2026-02-01", 45)]
        }
    )
    page = window(server.url)
    read_folder(page, folder / "*missing*")
    expect(page.get_by_role("alert")).to_have_text(
        f"There is no file or folder {folder}/*missing* on this machine. Check the path."
    )
    read_folder(page, folder)
    expect(page.get_by_text("2 documents added")).to_be_visible()
    expect(page.get_by_role("row").filter(has_text=str(folder))).to_contain_text(re.compile(r"2\s+20\d\d-\d\d-\d\d"))
    go(page, "Chat")
    question = "After how many days without an order is a customer churned?"
    sides = ask(page, question).locator(".side")
    expect(sides).to_have_text(
        [re.compile(side, re.S) for side in ("45 days.*finance.md · 2026-02-01", "30 days.*sales.md · 2025-11-05")]
    )
    expect(page.get_by_text("churned after 45 days").filter(visible=True)).to_have_count(1)
    assert sides.first.bounding_box()["y"] == sides.last.bounding_box()["y"]
    page.get_by_text("Filters").click()
    pick(page, "Tags", "finance")
    narrowed = ask(page, question)
    expect(narrowed.locator(".short")).to_contain_text("45 days")
    expect(narrowed).to_contain_text("Only tags finance")
    expect(narrowed).not_to_contain_text("30 days")

    (folder / "finance.md").unlink()
    page.reload()
    expect(exchanges(page).last).to_contain_text("was moved or deleted after it was indexed")


def test_the_sources_page_shows_failures_and_copies_and_approves(server, window, write):
    policy = "# Travel\n\nTrain tickets are booked through the travel desk at least a week ahead."
    with Citewell(server.home) as citewell:
        citewell.ingest(
            write({"held/travel.md": policy}) / "held", collection="policies", require_approval=True, wait=False
        )
        folder = write(
            {
                "open/a.md": "Lunch is served from noon in the old canteen.",
                "open/b.md": "Lunch is served from noon in the old canteen.",
                "open/bad.pdf": "no",
            }
        )
        citewell.ingest(folder / "open", wait=False)
        page = window(f"{server.url}/sources")
        expect(page.get_by_role("listitem").filter(has_text="bad.pdf")).to_be_visible()
        expect(page.get_by_text("1 passage in 2 places")).to_be_visible()
        assert citewell.status()["pending_approval"] == 1
        page.get_by_text("1 passage pending").click()
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_text("Held back from search")).to_have_count(0)
        assert "travel desk" in citewell.get("travel.md").text


def test_a_source_asks_which_table_and_the_run_resumes(server, window, repository):
    commits = two_totals(repository)
    page = window(server.url)
    read_folder(page, repository.path)
    expect(page.get_by_text(f"Reading {repository.path}: 3 documents added")).to_be_visible()
    go(page, "Chat")
    exchange = ask(page, WHY_TURNOVER)
    expect(exchange).to_contain_text("Which do you mean?")
    exchange.get_by_role("button", name="us_sales").click()
    expect(exchange.locator(".short")).to_contain_text(f"commit {commits['us_sales'][:8]} to us_sales")
    expect(exchange).not_to_contain_text(commits["eu_sales"][:8])


def test_a_drawing_of_300_tables_stays_legible(server, window, tmp_path):
    wide_project(repository := Repository(tmp_path / "wide"))
    with Citewell(server.home) as citewell:
        citewell.ingest(repository.path, wait=False)
    page = window(server.url)
    ask(page, "Why did hub change on 10 March 2026?").get_by_role("tab", name="Lineage").click()
    expect(page.locator(".node.downstream")).to_have_count(299)
    expect(page.locator(".bands h4")).to_have_text(
        ["1 hop upstream · 1 table", "1 hop downstream · 120 tables", "2 hops downstream · 179 tables"]
    )
    boxes = page.locator(".node").evaluate_all("nodes => nodes.map(node => node.getBoundingClientRect().toJSON())")
    assert min(box["height"] for box in boxes) >= 18
    assert not any(
        a["x"] < b["right"] and b["x"] < a["right"] and a["y"] < b["bottom"] and b["y"] < a["bottom"]
        for n, a in enumerate(boxes)
        for b in boxes[:n]
    )
    page.get_by_label("Find a table").fill("report_250")
    expect(page.locator(".selection")).to_contain_text("Reads report_10.")
    expect(page.locator(".node:not(.faded)")).to_have_count(4)


def test_a_failure_is_a_plain_message(server, window):
    page = window(f"{server.url}/document?answer=<b>&passage=1")
    expect(page.get_by_role("alert")).to_have_text(re.compile("^There is no such conversation"))
    expect(page.get_by_test_id("stException")).to_have_count(0)


def test_other_sites_are_turned_away(server):
    health, stream = f"{server.url}/_stcore/health", f"ws://127.0.0.1:{server.port}/_stcore/stream"
    assert "default-src 'self'" in httpx2.get(health, trust_env=False).headers["content-security-policy"]
    assert httpx2.get(health, headers={"Host": "rebound.example"}, trust_env=False).status_code == 403
    with connect(stream, origin=server.url, proxy=None) as own:
        assert own.response.status_code == 101
    with pytest.raises(InvalidStatus), connect(stream, origin="http://localhost:1", proxy=None):
        pass
