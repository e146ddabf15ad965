"""The manual's examples, run as they are printed."""

import os
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from citewell.connectors.registry import installed
from tests.sources.fakes.service import FakeService, Reply, route
from tests.support.manual import blocks, page

SERVER, CONNECTOR = page("adding-a-source.md").split("## A connector\n")


def run_commands(cli, text):
    """What each printed."""
    results = [cli(*shlex.split(line)[1:]) for line in blocks(text, "sh")[0].splitlines()]
    assert [ran.code for ran in results] == [0] * len(results), results
    return [ran.out for ran in results]


def test_the_mcp_server(cli, home, monkeypatch):
    (home / "handbook.py").write_text(blocks(SERVER, "python")[0])
    (home / "citewell.toml").write_text(blocks(SERVER, "toml")[0])
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    checked, answer = run_commands(cli, SERVER)
    assert "find_pages" in checked
    assert "• The release freeze starts on 18 December. [1]" in answer and "https://handbook.example/freeze" in answer


class NotesService(FakeService):
    @route("GET", "/me")
    def me(self, request):
        return {"id": "bot"} if request.headers["Authorization"] == "Bearer open-sesame" else Reply(401)

    @route("GET", "/notes")
    def notes(self, request):
        return [{"id": "n1", "title": "Lanterns", "modified": "2026-03-09", "readers": ["ana@acme.example"]}]

    @route("GET", "/notes/n1")
    def note(self, request):
        return {"url": "https://notes.acme.example/n1", "title": "Lanterns", "markdown": "Lanterns are lit at dusk."}


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Laid out as pip would install it."""
    project = tomllib.loads(blocks(CONNECTOR, "toml")[0])["project"]
    ((group, points),) = project["entry-points"].items()
    (info := tmp_path / "site" / "acme_notes-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {project['version']}\n")
    (info / "entry_points.txt").write_text("\n".join([f"[{group}]", *map(" = ".join, points.items())]))
    (info.parent / "acme_notes.py").write_text(blocks(CONNECTOR, "python")[0])
    monkeypatch.syspath_prepend(info.parent)
    installed.cache_clear()
    yield
    installed.cache_clear()


@pytest.mark.usefixtures("package")
def test_the_connector(cli, home, monkeypatch):
    monkeypatch.setenv("NOTES_TOKEN", "open-sesame")
    with NotesService() as service:
        settings = blocks(CONNECTOR, "toml")[1].replace("https://notes.acme.example", service.url)
        (home / "citewell.toml").write_text(settings)
        assert "notes: 1 added" in run_commands(cli, CONNECTOR)[-1]
    found = cli("get", "Lanterns", "--as", "ana@acme.example", "--json").json
    assert found["uri"] == "https://notes.acme.example/n1" and "lit at dusk" in found["text"]
    assert "No document" in cli("get", "Lanterns", "--as", "bo@acme.example").err


def test_the_python_api(tmp_path, capsys):
    (owners := tmp_path / "wiki" / "owners.md").parent.mkdir()
    owners.write_text("Ana Ruiz owns the churn dashboard.\n")
    code = blocks(page("python.md"), "python")[0].replace("~", str(tmp_path))
    exec(code, {})
    assert capsys.readouterr().out == f"answered\nAna Ruiz owns the churn dashboard. {owners.as_uri()}#L1\n"
