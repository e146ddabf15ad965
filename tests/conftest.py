import json
import logging
import os
import signal
import sys
from contextlib import nullcontext
from dataclasses import dataclass

import pytest
from hypothesis import settings

from citewell import Citewell
from citewell.cli.main import main
from tests.support.endpoint import Endpoint, use_remote_embeddings
from tests.support.postgres import homes_on_postgres
from tests.support.repository import SHOP, Repository

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--store", choices=["sqlite", "postgres"], default="sqlite", help="What every home is kept in.")


def pytest_runtest_setup(item):
    if item.config.getoption("store") != "sqlite" and item.get_closest_marker("sqlite_only"):
        pytest.skip("It opens the home's own files, or starts a process that does.")


@pytest.fixture(scope="session", autouse=True)
def chosen_store(request):
    with homes_on_postgres() if request.config.getoption("store") == "postgres" else nullcontext():
        yield


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "AZURE_OPENAI_", "CITEWELL_", "LANGSMITH_", "LANGCHAIN_", "FORCE_COLOR")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CITEWELL_HOME", str(tmp_path / "home"))


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def citewell(home):
    with Citewell(home) as opened:
        yield opened


@pytest.fixture
def write(tmp_path):
    """Writes {relative path: text, bytes or a list of records} into one folder, and returns the folder."""
    folder = tmp_path / "docs"

    def write_files(files):
        for name, content in files.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, list):
                content = "".join(f"{json.dumps(record)}\n" for record in content)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder

    return write_files


@pytest.fixture
def endpoint():
    with Endpoint() as running:
        yield running


@pytest.fixture
def remote(home, endpoint):
    """A home whose embeddings come from the endpoint, where they can be counted."""
    use_remote_embeddings(home, endpoint)
    with Citewell(home) as opened:
        yield opened


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the real entry point in this process, where the models are already loaded."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["citewell", *map(str, arguments)])
        monkeypatch.setattr(logging.getLogger("citewell"), "handlers", [])
        handler = signal.getsignal(signal.SIGINT)
        capsys.readouterr()
        try:
            with pytest.raises(SystemExit) as exit_:
                main()
        finally:
            signal.signal(signal.SIGINT, handler)
        return Ran(exit_.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repo")


@pytest.fixture
def shop(repository):
    repository.commit("2026-01-05", "Start", SHOP)
    return repository
