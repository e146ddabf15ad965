import signal

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import CHROMIUM, QUIET, ChatServer

PATIENCE_MS = 120_000  # a first question loads the models, on a machine that may be busy


@pytest.fixture(scope="session")
def browser():
    assert CHROMIUM, "Install Chromium, or name it in the variable CHROMIUM."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture(scope="module")
def serve():
    servers = []

    def start(home, *options):
        servers.append(ChatServer(home, *options).start())
        return servers[-1]

    yield start
    for server in servers:
        server.stop(signal.SIGKILL)
        assert "Traceback" not in server.log.read_text()


@pytest.fixture
def window(browser):
    """Opens an address in a new window. Every test checks that nothing remote was asked for, or even tried."""
    contexts, mishaps = [], []

    def open_at(url, width=1280, **options):
        permissions = ["clipboard-read", "clipboard-write"]
        context = browser.new_context(viewport={"width": width, "height": 900}, permissions=permissions, **options)
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "blob:", "data:")) or mishaps.append(r))
        context.on("console", lambda line: "Content Security Policy" in line.text and mishaps.append(line.text))
        context.on("weberror", lambda failure: mishaps.append(failure.error))
        contexts.append(context)
        page = context.new_page()
        page.goto(url)
        return page

    yield open_at
    for context in contexts:
        context.close()
    assert mishaps == []
