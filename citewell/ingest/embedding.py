"""Gives a vector to every stored text that lacks one."""

from citewell.core.index import VectorQueue
from citewell.core.models import Embedder
from citewell.ingest.report import Progress


def embed_pending(queue: VectorQueue, embedder: Embedder, batch_size: int, progress: Progress) -> None:
    pending = queue.unembedded(embedder.name)
    for start in range(0, len(pending), batch_size):
        progress("Embedding", start, len(pending))
        if texts := queue.texts(pending[start : start + batch_size]):
            queue.put_vectors(embedder.name, list(texts), embedder.embed_passages(list(texts.values())))
    if pending:
        progress("Embedding", len(pending), len(pending))
