"""The sample company, in a home of its own so that it never mixes with the user's documents."""

import logging
import shutil
from dataclasses import dataclass
from pathlib import Path

import duckdb
import tomlkit

from citewell.app.demo_history import commit_all, revisions, write_run_events
from citewell.app.demo_warehouse import build_warehouse
from citewell.app.demo_workbook import write_workbook
from citewell.core.errors import CitewellError
from citewell.lineage.git import GitError
from citewell.settings import CONFIG_NAME, load_settings, resolve_home

_SAMPLE = Path(__file__).parent.parent / "sample"
_WAREHOUSE = "warehouse.duckdb"
_BYTECODE = shutil.ignore_patterns("__pycache__")


@dataclass(frozen=True)
class Demo:
    home: Path
    folder: Path
    questions: list[str]


def demo_in(home: Path) -> Demo:
    return Demo(home / "demo", home / "demo" / "company", (_SAMPLE / "questions.txt").read_text("utf-8").splitlines())


def prepare_demo(home: Path | None) -> Demo:
    """Copies the sample out of the package, where citations would die with the next upgrade."""
    demo = demo_in(own_home := resolve_home(home))
    try:
        own_home.mkdir(parents=True, exist_ok=True, mode=0o700)
        shutil.rmtree(demo.folder, ignore_errors=True)
        shutil.copytree(_SAMPLE / "company", demo.folder, copy_function=shutil.copyfile, ignore=_BYTECODE)
        # The user's choice of models holds for the demo too; their other sources do not.
        settings = load_settings(own_home).model_dump(
            include={"model", "embeddings", "retrieval", "answer", "lineage", "ingest", "tracing"},
            exclude_defaults=True,
        )
        settings["databases"] = {"warehouse": {"path": _WAREHOUSE, "readers": ["*"]}}
        settings["answer"] = {**settings.get("answer", {}), "time_zone": "UTC"}
        (demo.home / CONFIG_NAME).write_text(tomlkit.dumps(settings), "utf-8")
        history = revisions(demo.folder / "warehouse", _SAMPLE / "history.toml")
        build_warehouse(demo.home / _WAREHOUSE, (_SAMPLE / "shop.sql").read_text("utf-8"), history)
        write_workbook(demo.folder)
        write_run_events(demo.folder / "openlineage.json")
        commit_all(demo.folder / "warehouse", history)
    except GitError as error:
        shutil.rmtree(demo.folder / "warehouse" / ".git", ignore_errors=True)
        logging.getLogger(__name__).warning("The sample has no history, so no commit will be named: %s.", error)
    except (OSError, duckdb.IOException) as error:
        raise CitewellError(
            f"Cannot write the sample to {demo.folder}: {error}. Choose another home with --home."
        ) from error
    return demo
