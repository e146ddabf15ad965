"""A scratch PostgreSQL server, reachable only through a socket in its own temporary folder."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest

PASSWORD = "s3cret-w0rd"


@dataclass(frozen=True)
class Postgres:
    folder: Path

    def url(self, user="admin", password=PASSWORD):
        return f"postgresql://{user}:{password}@/postgres?host={quote(str(self.folder), safe='')}&port=5432"

    def run(self, sql):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None


@contextmanager
def scratch_postgres():
    programs = _programs()
    # PostgreSQL refuses to run as root. The folder is not pytest's, whose parents only their owner may enter.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="pg") as name:
        folder = Path(name)
        (folder / "password").write_text(PASSWORD)
        if user:
            for path in (folder, folder / "password"):
                shutil.chown(path, user)

        def run(program, *arguments):
            command = [programs / program, "--pgdata", folder / "data", *arguments]
            ended = subprocess.run(command, user=user, cwd=folder, capture_output=True, text=True)
            assert ended.returncode == 0, ended.stderr

        run("initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "--auth=password", "-Uadmin", "--pwfile=password")
        options = f"-p 5432 -k {folder} -c listen_addresses='' -c fsync=off -c timezone=UTC"
        run("pg_ctl", "start", "--wait", "--log", folder / "log", "--options", options)
        try:
            yield Postgres(folder)
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")


def _programs():
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    for initdb in (*on_path, *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)):
        if (initdb.parent / "postgres").exists():
            return initdb.parent
    reason = "PostgreSQL's server programs are not installed"
    return pytest.fail(reason) if os.environ.get("REQUIRE_POSTGRES") == "1" else pytest.skip(reason)
