"""A scratch PostgreSQL server, reachable only through a socket in its own temporary folder."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from collections import defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest

PASSWORD = "s3cret-w0rd"
TEAM_PROGRAMS = (Path(__file__).parents[2] / "build" / "team" / "bin").resolve()
_USER = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root


@dataclass(frozen=True)
class Postgres:
    folder: Path
    programs: Path

    def url(self, user="admin", password=PASSWORD, database="postgres"):
        return f"postgresql://{user}:{password}@/{database}?host={quote(str(self.folder), safe='')}&port=5432"

    def run(self, sql, database="postgres"):
        with psycopg.connect(self.url(database=database), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def new_database(self):
        """The URL of an empty one."""
        self.run(f"CREATE DATABASE {(name := f'd{uuid.uuid4().hex}')} STRATEGY file_copy")
        return self.url(database=name)

    def start(self):
        options = f"-p 5432 -k {self.folder} -c listen_addresses='' -c fsync=off -c timezone=UTC"
        self.program("pg_ctl", "start", "--wait", "--log", self.folder / "log", "--options", options)

    def stop(self):
        """As in a crash."""
        if (self.folder / "data" / "postmaster.pid").exists():
            self.program("pg_ctl", "stop", "--wait", "--mode=immediate")

    @contextmanager
    def frozen(self):
        """Its sockets stay open, and nothing comes from them."""
        processes = [int((self.folder / "data" / "postmaster.pid").read_text().split()[0])]
        processes += [pid for (pid,) in self.run("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()")]

        def send(sign):
            for pid in processes:
                with suppress(ProcessLookupError):
                    os.kill(pid, sign)

        send(signal.SIGSTOP)
        try:
            yield
        finally:
            send(signal.SIGCONT)

    def program(self, name, *arguments):
        command = [self.programs / name, "--pgdata", self.folder / "data", *arguments]
        ended = subprocess.run(command, user=_USER, cwd=self.folder, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr


@contextmanager
def scratch_postgres(programs=None, replica_of=None):
    # The folder is not pytest's, whose parents only their owner may enter.
    with tempfile.TemporaryDirectory(prefix="pg") as name:
        server = Postgres(Path(name), programs or _programs())
        (server.folder / "password").write_text(PASSWORD)
        for path in (server.folder, server.folder / "password") if _USER else ():
            shutil.chown(path, _USER)
        if replica_of:
            server.program("pg_basebackup", "--dbname", replica_of.url(), "-R", "--no-sync", "--checkpoint=fast")
        else:
            # A collation other than C, as real servers have, shows up any query that leans on the order of text.
            locale = ["--locale-provider=icu", "--icu-locale=en-US"] * bool(programs)
            server.program(
                "initdb", "--no-sync", "--no-locale", *locale, "-EUTF8", "-Apassword", "-Uadmin", "--pwfile=password"
            )
        server.start()
        try:
            yield server
        finally:
            server.stop()


def with_pgvector(replica_of=None):
    assert (TEAM_PROGRAMS / "initdb").exists(), "Run `make build/team/installed` first."
    return scratch_postgres(TEAM_PROGRAMS, replica_of)


@contextmanager
def homes_on_postgres():
    """Gives each home that this process opens a database, whatever its settings say."""
    from citewell.app import storage
    from citewell.stores.postgres.database import PostgresDatabase

    with with_pgvector() as server, pytest.MonkeyPatch.context() as patch:
        PostgresDatabase(server.url(database="template1"), None, 2).close()
        urls = defaultdict(server.new_database)
        patch.setattr(storage, "own_database", lambda home: PostgresDatabase(urls[home], None, 10))
        yield


def _programs():
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    for initdb in (*on_path, *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)):
        if (initdb.parent / "postgres").exists():
            return initdb.parent
    reason = "PostgreSQL's server programs are not installed"
    return pytest.fail(reason) if os.environ.get("REQUIRE_POSTGRES") == "1" else pytest.skip(reason)
