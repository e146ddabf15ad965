"""Citewell beside the stock pipeline, on a corpus whose questions have judged documents."""

import csv
import gzip
import json
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from langchain_core.documents import Document
from langchain_huggingface import HuggingFaceEmbeddings
from sentence_transformers import CrossEncoder, SentenceTransformer

from benchmarks.speed.prompts import first_prompts
from benchmarks.speed.rows import CITEWELL, Row, each_timed, process, timed
from benchmarks.speed.stock import Stock
from citewell import Citewell
from citewell.core.models import Vectors
from citewell.core.words import estimate_tokens
from citewell.ingest.markdown import read_markdown
from citewell.models.exported import ExportedModel
from citewell.models.local import LocalEmbedder
from citewell.models.running import Input
from citewell.settings import Settings

_MODELS = Settings()
_EMBEDDED = 320
_ASKED = 20

Judged = Mapping[str, Collection[str]]  # each question's documents


def rows(folder: Path, home: Path) -> Iterator[Row]:
    corpus, (documents, judged) = folder / "corpus.jsonl.gz", _read(folder)
    questions = list(judged)
    LocalEmbedder(_MODELS.embeddings.model).load()  # so that neither side is timed with a download or an export
    abstracts = [document.page_content for document in documents[:_EMBEDDED]]
    yield _embedding("abstracts", abstracts)
    yield _embedding("their passages", [chunk.text for text in abstracts for chunk in read_markdown(text).chunks])

    def stock_first() -> tuple[Stock, CrossEncoder]:
        stock = Stock(documents, HuggingFaceEmbeddings(model_name=_MODELS.embeddings.model))
        stock.search(questions[0], reranker := CrossEncoder(_MODELS.retrieval.reranker))
        return stock, reranker

    stock_start, (stock, reranker) = timed(stock_first)
    with Citewell(home) as citewell:
        start, tried = timed(lambda: _first_useful(citewell, corpus, judged))
        figures = f"{start:.1f} s, at question {tried}; stock {stock_start:.0f} s"
        yield Row(f"First useful answer, {len(documents):,} documents: times sooner", figures, stock_start / start, 20)
        yield _embedded_twice(citewell, corpus, questions[-_ASKED:])
    yield from _searches(home, stock, reranker, judged)
    yield from _questions(home, questions[:_ASKED])


def _read(folder: Path) -> tuple[list[Document], Judged]:
    with gzip.open(folder / "corpus.jsonl.gz") as lines:
        documents = [Document(f"{r['title']}\n{r['text']}", metadata={"id": r["_id"]}) for r in map(json.loads, lines)]
    texts = {r["_id"]: r["text"] for r in map(json.loads, (folder / "queries.jsonl").read_bytes().splitlines())}
    judged = defaultdict(set)
    with (folder / "qrels.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if int(row["score"]):
                judged[texts[row["query-id"]]].add(row["corpus-id"])
    return documents, judged


def _embedding(name: str, texts: list[str]) -> Row:
    theirs, ours = SentenceTransformer(_MODELS.embeddings.model), LocalEmbedder(_MODELS.embeddings.model)
    theirs.encode(texts[:32])
    stock, _ = timed(lambda: theirs.encode(texts))
    size = _MODELS.embeddings.batch_size
    seconds, _ = timed(lambda: [ours.embed_passages(texts[n : n + size]) for n in range(0, len(texts), size)])
    figures = f"{len(texts) / seconds:.1f} texts a second; stock {len(texts) / stock:.1f}"
    return Row(f"Embedding {name}: times sentence-transformers", figures, stock / seconds, 1.2)


def _first_useful(citewell: Citewell, corpus: Path, judged: Judged) -> int:
    """Asks in turn, until an answer cites a judged document."""
    citewell.ingest(corpus, wait=False)
    for number, (question, wanted) in enumerate(judged.items(), 1):
        answer = citewell.ask(question)
        cited = {citation.evidence_id for claim in answer.claims for citation in claim.citations}
        if any(each.id in cited and each.document_id in wanted for each in answer.evidence):
            return number
    raise SystemExit("No answer cited a judged document.")


def _embedded_twice(citewell: Citewell, corpus: Path, questions: Sequence[str]) -> Row:
    counts: Counter[Input] = Counter()
    run = ExportedModel.run

    def counted(model: ExportedModel, inputs: Sequence[Input], is_query: bool = False) -> Vectors:
        counts.update(each for each in inputs if isinstance(each, str))
        return run(model, inputs, is_query)

    with patch.object(ExportedModel, "run", counted):
        for _ in range(2):
            citewell.ingest(corpus)
            for question in questions:
                citewell.ask(question)
                citewell.search(question)
    if not counts:
        raise SystemExit("The embedder did not run from its exported copy, so nothing was counted.")
    twice = sum(count > 1 for count in counts.values())
    return Row("Texts embedded twice", f"of {len(counts):,} passages and queries", twice, 0, is_ceiling=True)


def _searches(home: Path, stock: Stock, reranker: CrossEncoder, judged: Judged) -> Iterator[Row]:
    with Citewell(home) as citewell:  # whose caches are empty
        citewell.search("warm up")
        seconds, results = each_timed(citewell.search, judged)
    stock_seconds, stock_results = each_timed(lambda question: stock.search(question, reranker), judged)
    ours = [[(hit.document_id, hit.in_context) for hit in result.hits] for result in results]
    theirs = [[(each.metadata["id"], each.page_content) for each in result] for result in stock_results]
    quality, stock_quality = (mean(map(_ndcg, found, judged.values())) for found in (ours, theirs))
    figures = f"{seconds:.2f} s, nDCG@10 {quality:.3f}; stock {stock_seconds:.2f} s, {stock_quality:.3f}"
    yield Row(
        "Search with reranking: times faster", figures, stock_seconds / seconds, 3, holds=quality >= stock_quality
    )
    stock_tokens = mean(estimate_tokens("\n\n".join(text for _, text in found)) for found in theirs)
    stock_recall = mean(map(_recall, ({document for document, _ in found} for found in theirs), judged.values()))
    sizes, shown = zip(*first_prompts(home, judged), strict=True)
    tokens, recall = mean(sizes), mean(map(_recall, shown, judged.values()))
    figures = f"{tokens:,.0f}, recall {recall:.3f}; stock {stock_tokens:,.0f}, {stock_recall:.3f}"
    yield Row(
        "The writer's prompt: share of stock's", figures, tokens / stock_tokens, 0.5, True, recall >= stock_recall
    )


def _questions(home: Path, questions: Sequence[str]) -> Iterator[Row]:
    imported, _ = each_timed(process, [[CITEWELL[0], "-c", "import sentence_transformers"]] * 3)
    cold, _ = each_timed(process, [[*CITEWELL, "ask", question, "--home", str(home)] for question in questions[:5]])
    yield Row("Cold `ask`: share of the import", f"{cold:.1f} s; the import {imported:.1f} s", cold / imported, 1, True)
    with Citewell(home) as citewell:
        citewell.ask("warm up")
        further, _ = each_timed(citewell.ask, questions[5:])
    yield Row("Each further question: share of it", f"{further:.2f} s", further / imported, 0.25, is_ceiling=True)


def _ndcg(found: Sequence[tuple[str, str]], wanted: Collection[str]) -> float:
    ranked = list(dict.fromkeys(document for document, _ in found))
    gain = sum(1 / math.log2(rank + 2) for rank, document in enumerate(ranked) if document in wanted)
    return gain / sum(1 / math.log2(rank + 2) for rank in range(min(10, len(wanted))))


def _recall(found: set[str], wanted: Collection[str]) -> float:
    return len(found.intersection(wanted)) / len(wanted)
