"""Readiness and liveness, when something hangs or dies."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from citewell.telemetry.health import Health, beat
from citewell.telemetry.probes import Probe
from tests.support.values import eventually

HELD_BY_A_THREAD = """
import signal, threading
from citewell.telemetry import health
health.GRACE_SECONDS = health._SECONDS_TO_CLOSE = 0
with (own := health.Health()).watching():
    own.is_started = True
    threading.Thread(target=threading.Event().wait).start()
    signal.raise_signal(signal.SIGTERM)
"""


@pytest.fixture
def health(monkeypatch):
    monkeypatch.setattr("citewell.telemetry.health._due", {})
    (health := Health()).is_started = True
    return health


def test_a_back_end_that_hangs_is_asked_once_however_many_wait(health, monkeypatch):
    monkeypatch.setattr("citewell.telemetry.probes._SECONDS", 0.05)
    asked, release = [], threading.Event()
    health.check = Probe(lambda: asked.append(1) or release.wait(120))
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: health.readiness(), range(12))) == {"failed"}
    assert len(eventually(lambda: asked)) == 1 and health.liveness() == "ok"
    release.set()
    eventually(lambda: health.readiness() == "ok")


def test_a_check_that_crashes_counts_as_failed(health):
    health.check = Probe(lambda: 1 / 0)
    assert health.readiness() == "failed"


def test_a_thread_that_is_overdue_fails_liveness_until_it_goes_on(health):
    beat(within=-1)
    assert health.liveness() == "stuck"
    beat()
    assert health.liveness() == "ok"


@pytest.mark.parametrize(("name", "status"), [("citewell-worker", "failed"), ("another", "ok")])
def test_only_a_workers_death_fails_liveness(health, monkeypatch, name, status):
    monkeypatch.setattr(threading, "excepthook", lambda _: None)
    with health.watching():
        (thread := threading.Thread(target=lambda: 1 / 0, name=name)).start()
        thread.join()
    assert health.liveness() == status


def test_work_that_never_ends_does_not_hold_up_the_exit():
    ended = subprocess.run([sys.executable, "-c", HELD_BY_A_THREAD], capture_output=True, text=True, timeout=120)
    assert ended.returncode == 0 and "given up" in ended.stderr
