"""What ten times the input costs an ingest, up to where its texts are compared and their vectors queued."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.speed.rows import Row, process
from benchmarks.synthetic import Corpus

# It times itself, after its imports, which would hide the growth.
_INGEST = """
import sys, time, pathlib, citewell.app.ingesting
from citewell import Citewell
from citewell.app.working import plan_jobs
with Citewell(sys.argv[1] + "-home") as opened:
    started = time.perf_counter()
    assert not opened.ingest(sys.argv[1], wait=False).failed
    plan_jobs(opened._workspace, lambda *_: None)  # which a large run puts off
    pathlib.Path(sys.argv[1] + "-seconds").write_text(str(time.perf_counter() - started))
"""
_MODELS = 50


def rows(scratch: Path) -> Iterator[Row]:
    kinds: dict[str, tuple[Callable[[Path, int], None], int]] = {
        "documents": (_documents, 200),
        "commits": (_commits, 1000),
        "paragraphs in one file": (_one_file, 500),
    }
    for name, (make, count) in kinds.items():
        (time, memory), (more_time, more_memory) = (
            _cost(scratch / f"{name}-{n}", make, n) for n in (count, 10 * count)
        )
        figures = f"{time:.1f} to {more_time:.1f} s, {memory:.2f} to {more_memory:.2f} GB"
        worst = max(more_time / time, more_memory / memory)
        yield Row(f"From {count:,} to {10 * count:,} {name}: times the cost", figures, worst, 12, is_ceiling=True)


def _cost(folder: Path, make: Callable[[Path, int], None], count: int) -> tuple[float, float]:
    folder.mkdir(parents=True)
    make(folder, count)
    _, memory = process([sys.executable, "-c", _INGEST, folder])
    return float(Path(f"{folder}-seconds").read_text()), memory


def _documents(folder: Path, count: int) -> None:
    for number, (document, *_) in enumerate(Corpus().documents(range(count))):
        (folder / f"{number}.md").write_text("\n\n".join(chunk.text for chunk in document.chunks))


def _one_file(folder: Path, count: int) -> None:
    paragraphs = (chunk.text for document, *_ in Corpus().documents(range(count // 10)) for chunk in document.chunks)
    (folder / "long.md").write_text("\n\n".join(paragraphs))


def _commits(folder: Path, count: int) -> None:
    stream = []
    for number in range(count):
        model, message = number % _MODELS, f"DATA-{number}: change a filter"
        sql = f"select id, amount from {f'm{model - 1}' if model else 'orders'} where amount > {number}\n"
        stream.append(
            f"commit refs/heads/main\ncommitter Dev <dev@example.com> {1_700_000_000 + 3600 * number} +0000\n"
            f"data {len(message)}\n{message}\nM 644 inline models/m{model}.sql\ndata {len(sql)}\n{sql}\n"
        )
    for command, given in (("init -b main", ""), ("fast-import", "".join(stream)), ("checkout -f main", "")):
        subprocess.run(["git", *command.split()], cwd=folder, input=given.encode(), capture_output=True, check=True)
