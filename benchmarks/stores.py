"""Search on both stores: python -m benchmarks.stores FOLDER VARIABLE [--chunks N]

VARIABLE holds the URL of an empty PostgreSQL database. What a run has built there and in FOLDER, the next uses again.
"""

import argparse
import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from benchmarks.synthetic import CHUNKS_A_DOCUMENT, MODEL, READERS, Corpus
from citewell.app.workspace import Workspace
from citewell.core.access import OWNER, Principal
from citewell.core.index import Passage
from citewell.retrieval.fusion import DEPTH
from citewell.stores.copying import copy_store
from citewell.stores.vectors import DbVectors
from citewell.stores.writer import DbWriter

_SETTINGS = f'[embeddings]\nmodel = "{MODEL}"\n[retrieval]\nrerank_candidates = 0\ngraph_hops = 0\n'
_QUESTIONS = 100
_ADDED = 100
_SIZES = (
    "SELECT relname, pg_table_size(oid), pg_indexes_size(oid) FROM pg_class WHERE relkind = 'r' "
    "AND relnamespace = current_schema()::regnamespace AND pg_total_relation_size(oid) > 2^20 ORDER BY 1"
)


def _opened(home: Path, more: str) -> Workspace:
    home.mkdir(parents=True, exist_ok=True)
    (home / "citewell.toml").write_text(_SETTINGS + more)
    return Workspace(home, None, None)


@contextmanager
def _timed(what: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    print(f"{what}\t{time.perf_counter() - started:.1f} s", flush=True)


def _add(workspace: Workspace, name: str, numbers: range) -> None:
    documents, vectors = list(Corpus(numbers.start).documents(numbers)), DbVectors(workspace.database)
    vectors.adopt_model(MODEL)
    with _timed(f"{name}: store {len(numbers) * CHUNKS_A_DOCUMENT:,} chunks"):
        for document, scope, _ in documents:
            DbWriter(workspace.database).put(document, scope)
    with _timed(f"{name}: store their vectors"):
        for document, _, embedded in documents:
            vectors.put_vectors(MODEL, [chunk.digest for chunk in document.chunks], embedded)
    vectors.lacking(MODEL)


def _build(laptop: Workspace, team: Workspace, documents: int) -> None:
    if not laptop.catalog.has_documents(OWNER):
        _add(laptop, "SQLite", range(documents - _ADDED))
    if not team.catalog.has_documents(OWNER):
        with _timed("PostgreSQL: import"), laptop.database.read() as source, team.database.filling(True) as target:
            copy_store(source, target, lambda *_: None)
        for name, workspace in (("SQLite", laptop), ("PostgreSQL", team)):
            _add(workspace, name, range(documents - _ADDED, documents))
    with team.database.read() as connection:
        for table, rows, indexes in connection.execute(_SIZES):
            print(f"{table}\t{rows / 1e6:.0f} MB\tindexes {indexes / 1e6:.0f} MB")


def _latency(search: Callable[[str], object], corpus: Corpus) -> str:
    """Every question is new, so that no cache has it."""
    times = []
    for question in [corpus.question() for _ in range(_QUESTIONS + 5)]:
        started = time.perf_counter()
        search(question)
        times.append(1000 * (time.perf_counter() - started))
    return "{:.0f} / {:.0f}".format(*np.percentile(times[5:], [50, 95]))


def _latencies(workspace: Workspace, reader: Principal, seed: int) -> list[str]:
    index, corpus = workspace.index, Corpus(seed)
    vars(workspace)["embedder"] = corpus
    vars(workspace).pop("domain_search", None)
    searches: list[Callable[[str], object]] = [
        lambda text: index.match_keywords(reader, text.split(), DEPTH),
        lambda text: index.match_vector(reader, MODEL, corpus.asked[text], DEPTH),
        lambda text: asyncio.run(workspace.domain_search.search(reader, text, None, 10)),
    ]
    return [_latency(search, corpus) for search in searches]


def _recalls(exact: Workspace, team: Workspace, reader: Principal) -> list[str]:
    """Of the first ten, as search asks for them. SQLite compares every vector, and scores by FTS5."""
    corpus = Corpus(-1)
    questions = [corpus.question() for _ in range(_QUESTIONS)]

    def recall(match: Callable[[Workspace, str], list[Passage]]) -> str:
        def first(workspace: Workspace, text: str) -> set[str]:
            return {passage.evidence.id for passage in match(workspace, text)[:10]}

        pairs = [(first(exact, text), first(team, text)) for text in questions]
        return f"{sum(len(right & found) for right, found in pairs) / sum(len(right) for right, _ in pairs):.3f}"

    return [
        recall(lambda workspace, text: workspace.index.match_keywords(reader, text.split(), DEPTH)),
        recall(lambda workspace, text: workspace.index.match_vector(reader, MODEL, corpus.asked[text], DEPTH)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("variable")
    parser.add_argument("--chunks", type=int, default=100_000)
    arguments = parser.parse_args()
    with (
        closing(_opened(arguments.folder / "laptop", "")) as laptop,
        closing(_opened(arguments.folder / "team", f'[store]\nurl_env = "{arguments.variable}"')) as team,
    ):
        _build(laptop, team, arguments.chunks // CHUNKS_A_DOCUMENT)
        print("Reader\tStore\tBM25 ms\tVectors ms\tSearch ms (p50 / p95)\tBM25 recall@10\tVector recall@10")
        for seed, (name, reader) in enumerate(READERS.items(), arguments.chunks):
            print(name, "SQLite", *_latencies(laptop, reader, seed), sep="\t", flush=True)
            print(name, "PostgreSQL", *_latencies(team, reader, seed), *_recalls(laptop, team, reader), sep="\t")


if __name__ == "__main__":
    main()
