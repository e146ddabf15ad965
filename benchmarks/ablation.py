"""nDCG@10 with each part of search changed in turn: python -m benchmarks.ablation BEIR_FOLDER HOME [--reindex]

All but the last variants are settings, which `citewell eval --set` tries on any cases.
"""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

from citewell.evals.evaluation import Request, evaluate, judge_for
from citewell.stores.vectors import DbVectors

_FIRST_STAGE = ("rerank_candidates=0", "graph_hops=0")
_PASSAGES_ALONE = (*_FIRST_STAGE, "document_weight=0")
_SETTINGS = {
    "BM25": (*_PASSAGES_ALONE, "keyword_weight=1"),
    "Vectors": (*_PASSAGES_ALONE, "keyword_weight=0"),
    "RRF": (*_PASSAGES_ALONE, "fusion=rrf"),
    "Score fusion": _PASSAGES_ALONE,
    "+ documents": _FIRST_STAGE,
    "+ reranking": ("graph_hops=0",),
    "+ expansion": (),
}


@contextmanager
def _chunks_of(characters: int) -> Iterator[None]:
    with ExitStack() as stack:
        for module in ("spans", "markdown", "tables"):
            stack.enter_context(patch(f"citewell.ingest.{module}.MAX_CHARACTERS", characters))
        yield


@contextmanager
def _titles_in_vectors() -> Iterator[None]:
    plain = DbVectors.texts
    query = "SELECT c.context FROM chunks c JOIN bodies b ON b.id = c.body WHERE b.vector_key = ?"

    def titled(store: DbVectors, model: str, keys: Sequence[str]) -> Mapping[str, tuple[str, str]]:
        texts = plain(store, model, keys)
        with store._database.read() as connection:
            return {key: (text, connection.execute(query, (key,)).fetchone()[0]) for key, (text, _) in texts.items()}

    with patch.object(DbVectors, "texts", titled):
        yield


def _report(name: str, folder: Path, home: Path, settings: Sequence[str]) -> None:
    assignments = [f"retrieval.{setting}" for setting in settings]
    request = Request(folder, home, measure="search", assignments=assignments)
    result = evaluate(request, judge_for(home, None, None, None), lambda *_: None)
    print(f"{name}\t{result.scores['ndcg_at_10'].value:.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("home", type=Path)
    parser.add_argument("--reindex", action="store_true", help="Try other chunks instead, against '+ documents'.")
    arguments = parser.parse_args()
    if not arguments.reindex:
        for name, settings in _SETTINGS.items():
            _report(name, arguments.folder, arguments.home, settings)
        return
    indexes = {"600": _chunks_of(600), "2400": _chunks_of(2400), "titles": _titles_in_vectors()}
    for name, change in indexes.items():
        with change:
            _report(name, arguments.folder, arguments.home.with_name(f"{arguments.home.name}-{name}"), _FIRST_STAGE)


if __name__ == "__main__":
    main()
