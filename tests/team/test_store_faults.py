"""A PostgreSQL server that is full, frozen or away, and workers that share a disk or do not."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from io import BytesIO

import psycopg
import pytest

from citewell.app.uploads import Uploads
from citewell.app.working import in_background
from citewell.app.workspace import Workspace
from citewell.core.errors import RetryLaterError, StoreError
from citewell.stores.jobs import DbJobs
from citewell.stores.postgres import watched
from citewell.stores.postgres.database import PostgresDatabase
from citewell.stores.uploaded import UploadedRows
from tests.support.endpoint import use_remote_embeddings
from tests.support.postgres import with_pgvector
from tests.support.values import eventually


@pytest.fixture(scope="module")
def small():
    with with_pgvector() as server:
        server.run("ALTER SYSTEM SET max_connections = 16")
        server.stop()
        server.start()
        yield server


@contextmanager
def full(server):
    with ExitStack() as stack:
        for _ in range(3):  # the slot of a connection that has just closed comes free a moment later
            with suppress(psycopg.OperationalError):
                while True:
                    stack.enter_context(psycopg.connect(server.url()))
        yield


def ask(database):
    with database.read() as connection:
        return connection.execute("SELECT 1").fetchone()[0]


def test_a_full_server_is_named_as_the_cause(small):
    with closing(PostgresDatabase(url := small.new_database(), None, 2)) as database:
        with full(small):
            for attempt in (lambda: ask(database), lambda: PostgresDatabase(url, None, 2)):
                with pytest.raises(StoreError, match="Raise the server's max_connections"):
                    attempt()
        assert ask(database) == 1


@pytest.fixture
def impatient(monkeypatch):
    for name, value in (("_SILENCE_SECONDS", 0.1), ("_GREETING_SECONDS", 2), ("_MOST_UNANSWERED", 2)):
        monkeypatch.setattr(watched, name, value)


def test_a_frozen_server_is_an_error_and_is_used_again_when_it_thaws(small, impatient):
    with closing(PostgresDatabase(small.new_database(), None, 3)) as database:
        with database.read(), database.read():
            ask(database)
        with small.frozen(), pytest.raises(StoreError, match="the server has stopped answering"):
            ask(database)
        assert ask(database) == 1


def test_a_write_that_the_server_freezes_in_is_not_acknowledged(small, impatient):
    with closing(PostgresDatabase(small.new_database(), None, 2)) as database:
        with ExitStack() as frost, pytest.raises(StoreError, match="stopped answering"), database.write() as connection:
            frost.enter_context(small.frozen())
            connection.execute("INSERT INTO meta (key, value) VALUES ('frost', 'x')")
        with database.write() as connection:
            assert not connection.execute("SELECT 1 FROM meta WHERE key = 'frost'").fetchall()


def test_a_slow_query_is_waited_for_even_on_a_full_server(small, impatient):
    with closing(PostgresDatabase(small.new_database(), None, 2)) as database, database.read() as connection:
        assert connection.execute("SELECT 1, pg_sleep(1)").fetchone()[0] == 1
        with full(small):
            assert connection.execute("SELECT 2, pg_sleep(1)").fetchone()[0] == 2


def test_on_a_full_server_callers_share_the_connections_that_the_pool_has(small):
    with closing(PostgresDatabase(small.new_database(), None, 5)) as database, ThreadPoolExecutor() as pool:
        ask(database)
        with full(small):
            with database.read():
                wait([waiting := pool.submit(ask, database)], 2)  # long enough for the pool to fail to grow
            assert waiting.result() == 1


@pytest.fixture
def open_home(small, tmp_path, endpoint, monkeypatch):
    monkeypatch.setenv("STORE", small.new_database())

    def opened(name):
        (home := tmp_path / name).mkdir()
        use_remote_embeddings(home, endpoint, more='[store]\nurl_env = "STORE"\npool_size = 2\n')
        return closing(Workspace(home, None, None))

    return opened


@pytest.mark.parametrize("is_away", [False, True])
def test_a_worker_that_starts_before_the_first_upload_reads_it_even_if_the_store_was_away(small, open_home, is_away):
    with open_home("worker") as worker, open_home("api") as api, ExitStack() as working:
        with ExitStack() as outage:
            if is_away:
                small.stop()
                outage.callback(small.start)
            working.enter_context(in_background(worker))
        job = Uploads(api).accept("leave.txt", BytesIO(b"Leave is thirty days."), "default", None, {})
        eventually(lambda: api.jobs.status(job.id).state in ("done", "failed"))
        assert api.jobs.status(job.id).error == ""


def test_an_upload_that_meets_a_full_server_is_put_off_and_not_blamed(small, open_home):
    with open_home("home") as workspace, (queue := DbJobs(workspace.database)).at_work():
        (uploads := Uploads(workspace)).accept("leave.txt", BytesIO(b"Leave is thirty days."), "default", None, {})
        job = queue.claim(["upload"])
        with full(small), pytest.raises(RetryLaterError, match="max_connections"):
            uploads.process(job)
        assert uploads.process(job)["documents"]


@pytest.fixture
def uploaded(postgres, tmp_path):
    with closing(PostgresDatabase(postgres.new_database(), None, 2)) as database:
        (rows := UploadedRows(database, tmp_path)).write(path := tmp_path / "incoming/job/a.txt", BytesIO(b"text"))
        yield rows, path


def test_a_worker_that_lost_its_job_does_not_take_the_copy_from_under_the_next(uploaded):
    rows, path = uploaded
    has_begun, first_has_ended = threading.Event(), threading.Event()

    def next_worker():
        with rows.as_file(path):
            has_begun.set()
            first_has_ended.wait(120)
            return path.read_bytes()

    with ThreadPoolExecutor() as pool:
        with rows.as_file(path):
            read = pool.submit(next_worker)
            has_begun.wait(1)  # which it would by now, if nothing held it back
        first_has_ended.set()
        assert read.result() == b"text"
    assert not path.exists()


def test_the_copy_that_a_killed_worker_left_goes_with_its_upload(uploaded):
    rows, path = uploaded
    path.parent.mkdir(parents=True)
    path.write_bytes(b"text")
    rows.delete(path.parent)
    assert not path.exists() and not rows.listed(path)
