"""Commands to kill, each with the home that it starts from and the signs by which its stages are told from outside."""

import json
import shutil
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from citewell import Citewell
from tests.sources.fakes.github import FakeGitHub
from tests.support.endpoint import use_remote_embeddings
from tests.support.repository import SHOP, Repository

TOKEN = "KILLS_GITHUB_TOKEN"
SKIPPED = "large.md"
_IN_LFS = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
_FEES = {"models/revenue.sql": SHOP["models/revenue.sql"].replace("sum(amount)", "sum(amount - fee)")}


@dataclass
class Scene:
    home: Path
    arguments: list
    stages: dict[str, Callable[[], object]]  # in order; each says whether its stage has begun
    heard: list  # what the servers were sent
    token: str = ""

    def __post_init__(self):
        self._start = shutil.copytree(self.home, self.home.with_name("start"))

    def reset(self):
        shutil.rmtree(self.home)
        shutil.copytree(self._start, self.home)
        for requests in self.heard:
            requests.clear()


def _notes(numbers, word="lantern"):
    return {f"notes/{n}.md": f"# Keeper {n}\nDQ-{n % 5}: the {word} of stg_orders has keeper{n}x." for n in numbers}


def _new_home(folder, endpoint, has_graph, more=""):
    (home := folder / "home").mkdir(parents=True)
    use_remote_embeddings(home, endpoint, more=f"[retrieval]\ngraph_hops = {int(has_graph)}\n{more}")
    return home


def _acknowledge_a_page(home):
    (page := home.with_name("earlier.md")).write_text("# Walruses\nThe walrus job runs at noon.")
    with Citewell(home) as citewell:
        assert citewell.ingest(page).added == 1


def _is_writing(home):
    return lambda: (log := home / "citewell.db-wal").exists() and log.stat().st_size


@contextmanager
def first_ingest(folder, endpoint, size, has_graph):
    home, shop = _new_home(folder, endpoint, has_graph), Repository(folder / "shop")
    shop.commit("2026-01-05", "Start", {**SHOP, **_notes(range(size)), "page.html": "<p>For the parser's process.</p>"})
    shop.commit("2026-03-09", "FIN-7 Leave out fees", _FEES)
    embedded = endpoint.requests["embed"]
    stages = {
        "first open": (home / "citewell.db.lock").exists,
        "reading": _is_writing(home),
        "embedding": embedded.__len__,
    }
    if has_graph:
        stages |= {"link graph": (home / "graph").exists, "lineage graph": (home / "lineage-graph").exists}
    yield Scene(home, ["ingest", shop.path, "--readers", "eng"], stages, [embedded])


@contextmanager
def later_ingest(folder, endpoint, size, has_graph):
    """Of edits, deletions, new commits and new readers."""
    home, shop = _new_home(folder, endpoint, has_graph), Repository(folder / "shop")
    shop.commit("2026-01-05", "Start", {**SHOP, **_notes(range(size))})
    _acknowledge_a_page(home)
    with Citewell(home) as citewell:
        citewell.ingest(shop.path, readers=["eng"])
    edits = {**_notes(range(0, 2 * size, 2), "beacon"), **dict.fromkeys(_notes(range(1, size, 4)))}
    shop.commit("2026-03-09", "FIN-7 Leave out fees", {**_FEES, **edits, "models/people.sql": None})
    embedded = endpoint.requests["embed"]
    stages = {"reading": _is_writing(home), "embedding": embedded.__len__}
    if has_graph:
        (home / "graph.lock").unlink(missing_ok=True)
        stages["graphs"] = (home / "graph.lock").exists
    yield Scene(home, ["ingest", shop.path, "--readers", "finance"], stages, [embedded])


@contextmanager
def sync(folder, endpoint, size, has_graph):
    with FakeGitHub(folder / "github") as github:
        connector = f'type = "github"\nurl = "{github.origin}"\ntoken_env = "{TOKEN}"\nrepos = ["acme/shop"]\n'
        home = _new_home(folder, endpoint, has_graph, f"[connectors.github]\n{connector}")
        _acknowledge_a_page(home)
        shop = github.add_repo("acme/shop", readers=("ana", "bo"))
        shop.commit({**SHOP, **_notes(range(size)), SKIPPED: _IN_LFS}, "Start")
        shop.commit(_FEES, "FIN-7 Leave out fees")
        embedded = endpoint.requests["embed"]
        stages = {"listing": github.requests.__len__, "fetching": lambda: any(map(_is_fetch, github.requests[:]))}
        yield Scene(
            home, ["sync"], {**stages, "embedding": embedded.__len__}, [embedded, github.requests], github.token
        )


def _is_fetch(request):
    return "/blobs/" in request.path or "/tarball/" in request.path


@contextmanager
def batch(folder, endpoint, size, has_graph):
    home, out = _new_home(folder, endpoint, has_graph), folder / "home" / "answers.jsonl"
    _acknowledge_a_page(home)
    lines = (json.dumps({"id": n, "question": f"When does the walrus job run, asks keeper {n}?"}) for n in range(size))
    (questions := folder / "questions.jsonl").write_text("\n".join(lines))
    stages = {"starting": out.exists, "answering": lambda: out.stat().st_size}
    yield Scene(home, ["batch", questions, "--out", out, "--concurrency", "2"], stages, [endpoint.requests["embed"]])
