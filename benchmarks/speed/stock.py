"""What users would assemble: LangChain's ensemble of rank-bm25 and an in-memory vector store, then a cross-encoder."""

from collections.abc import Callable, Sequence
from typing import Any

from langchain_classic.retrievers import EnsembleRetriever
from langchain_community.retrievers import BM25Retriever
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import InMemoryVectorStore
from sentence_transformers import CrossEncoder

CANDIDATES = 20


class Stock:
    def __init__(
        self, documents: Sequence[Document], embeddings: Embeddings, may_read: Callable[[Document], bool] | None = None
    ) -> None:
        self._may_read = may_read
        # rank-bm25 has no filter, so its results are filtered afterwards, and it is asked for more.
        keywords = BM25Retriever.from_documents(documents, k=CANDIDATES * (10 if may_read else 1))
        vectors = InMemoryVectorStore.from_documents(list(documents), embeddings)
        by_vector = vectors.as_retriever(search_kwargs={"k": CANDIDATES, "filter": may_read})
        self._ensemble: Any = EnsembleRetriever(retrievers=[keywords, by_vector], weights=[0.5, 0.5])

    def candidates(self, question: str) -> list[Document]:
        return list(filter(self._may_read, self._ensemble.invoke(question)))[:CANDIDATES]

    def search(self, question: str, reranker: CrossEncoder) -> list[Document]:
        found = self.candidates(question)
        scores = reranker.predict([(question, each.page_content) for each in found], show_progress_bar=False)
        return [found[position] for position in (-scores).argsort()[:10]]
