"""Documents and vectors, for tests that write to a store directly."""

import numpy as np

from citewell.core.document import Chunk, Document
from citewell.stores.vectors import DbVectors
from citewell.stores.writer import DbWriter


def document(name, *texts, **fields):
    chunks = tuple(Chunk(text, "text", n, n, locator=str(n)) for n, text in enumerate(texts, 1))
    whole = "\n".join(texts)
    given = {
        "source": "test",
        "origin": name,
        "native_id": name,
        "version": whole,
        "uri": f"file:///{name}",
        "title": "",
    }
    return Document(**given | fields, text=whole, chunks=chunks)


def unit(vectors):
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def put_embedded(database, stored, scope, vectors):
    DbWriter(database).put(stored, scope)
    DbVectors(database).put_vectors("model", [chunk.digest for chunk in stored.chunks], unit(vectors))


def found(passages):
    return [passage.evidence.document_id for passage in passages]
