"""The job that gives stored texts their vectors."""

from citewell.core.boilerplate import without_boilerplate
from citewell.core.errors import ModelError, RejectedInputError
from citewell.core.index import VectorStore
from citewell.core.jobs import Job
from citewell.core.models import Embedder


def embed(job: Job, store: VectorStore, embedder: Embedder) -> None:
    if not (texts := store.texts(embedder.name, job.items)):
        return
    passages = [f"{about}\n{without_boilerplate(text)}".lstrip("\n") for text, about in texts.values()]
    try:
        vectors = embedder.embed_passages(passages)
    except RejectedInputError:
        _require_that_it_accepts_any(embedder)
        raise
    store.put_vectors(embedder.name, list(texts), vectors)


def _require_that_it_accepts_any(embedder: Embedder) -> None:
    """Otherwise a wrong setting would be blamed on each text in turn."""
    try:
        embedder.embed_passages(["test"])
    except RejectedInputError as error:
        raise ModelError(str(error)) from error
