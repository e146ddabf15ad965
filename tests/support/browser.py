"""`citewell ui` in a process of its own, and Chromium to use it with."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

from playwright.sync_api import TimeoutError as PlaywrightTimeout

CHROMIUM = os.environ.get("CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


class ChatServer:
    def __init__(self, home, *options):
        self.home = home
        self.log = home.parent / f"{home.name}.log"
        self.options = options
        self.port = 0

    def start(self):
        command = [sys.executable, "-m", "citewell", "ui", "--home", self.home, "--port", self.port, *self.options]
        with self.log.open("w") as log:
            self._process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        while not (address := re.search(r"http://127\.0\.0\.1:(\d+)", self.log.read_text())):
            assert self._process.poll() is None, self.log.read_text()
            time.sleep(0.1)
        self.url, self.port = address[0], address[1]
        return self

    def stop(self, how=signal.SIGINT):
        self._process.send_signal(how)
        return self._process.wait(60)


def ask(page, question):
    """Gives the part of the page that holds the question and all that comes of it."""
    box = page.get_by_test_id("stChatInputTextArea")
    box.fill(question)
    count = exchanges(page).count()
    box.press("Enter")
    return exchanges(page).nth(count)


def exchanges(page):
    return page.locator('[class*="st-key-exchange-"]')


def go(page, name):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=name).click()


def pick(page, label, option):
    box = page.get_by_role("combobox", name=re.compile(label))
    item = page.get_by_role("option", name=option, exact=True)
    chip = page.get_by_role("button", name=f"Remove {option}", exact=True, include_hidden=True)
    # The list closes again if what holds it is still unfolding, and a click that meets it closing is ignored.
    for _ in range(10):
        box.click()
        with suppress(PlaywrightTimeout):
            item.click(timeout=3000)
            if box.evaluate("box => !!box.closest('.stMultiSelect')"):
                chip.wait_for(timeout=3000)
        if chip.count() or box.input_value() == option:
            break
    else:
        raise AssertionError(f"{label} does not offer {option}")
    page.get_by_test_id("stHeader").click(force=True)  # closes the list; Escape would clear it
