"""At 100,000 synthetic chunks."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings

from benchmarks.speed.rows import CITEWELL, Row, each_timed, process
from benchmarks.speed.stock import Stock
from benchmarks.synthetic import CHUNKS_A_DOCUMENT, READERS, Corpus
from citewell.app.workspace import Workspace
from citewell.core.models import Vectors
from citewell.settings import CONFIG_NAME, Settings
from citewell.stores.vectors import DbVectors
from citewell.stores.writer import DbWriter

_CHUNKS = 100_000
_QUESTIONS = 30


class _Given(Embeddings):
    def __init__(self, vectors: Mapping[str, Vectors]) -> None:
        self._vectors = vectors

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return list(map(self.embed_query, texts))

    def embed_query(self, text: str) -> list[float]:
        return list(self._vectors[text].tolist())


def rows(home: Path) -> Iterator[Row]:
    # Under the default model's name, so that a real question can be put to them.
    corpus, reader = Corpus(name=Settings().embeddings.model), READERS["10%, scattered"]
    questions = [corpus.question() for _ in range(_QUESTIONS + 1)]
    home.mkdir()
    (home / CONFIG_NAME).write_text("[retrieval]\nrerank_candidates = 0\ngraph_hops = 0\n")
    with closing(Workspace(home, None, None)) as workspace:
        documents = _filled(workspace, corpus)
        vars(workspace)["embedder"] = corpus
        search = workspace.domain_search.search
        asyncio.run(search(reader, questions.pop(), None, 10))
        seconds, _ = each_timed(lambda question: asyncio.run(search(reader, question, None, 10)), questions)
    stock = Stock(documents, _Given(corpus.asked), lambda each: not reader.groups.isdisjoint(each.metadata["readers"]))
    stock_seconds, _ = each_timed(stock.candidates, questions)
    figures = f"{seconds * 1000:.0f} ms; stock {stock_seconds * 1000:.0f} ms"
    yield Row("Search before reranking, for a reader of 10%: times faster", figures, stock_seconds / seconds, 10)
    (home / CONFIG_NAME).unlink()
    _, memory = process([*CITEWELL, "ask", corpus.question(), "--home", home])
    yield Row("Peak memory for a question, GB", "with the models and the graph", memory, 2, is_ceiling=True)


def _filled(workspace: Workspace, corpus: Corpus) -> list[Document]:
    writer, vectors, documents = DbWriter(workspace.database), DbVectors(workspace.database), []
    vectors.adopt_model(corpus.name)
    for document, scope, embedded in corpus.documents(range(_CHUNKS // CHUNKS_A_DOCUMENT)):
        writer.put(document, scope)
        vectors.put_vectors(corpus.name, [chunk.digest for chunk in document.chunks], embedded)
        for chunk, vector in zip(document.chunks, embedded, strict=True):
            corpus.asked[chunk.text] = vector
            documents.append(Document(chunk.text, metadata={"readers": scope.readers[0]}))
    vectors.lacking(corpus.name)
    return documents
