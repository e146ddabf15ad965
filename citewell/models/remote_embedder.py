"""Embeddings from an OpenAI-compatible endpoint."""

from collections.abc import Sequence

import numpy as np
import openai

from citewell.core.errors import ModelError
from citewell.core.models import Vectors
from citewell.models.endpoint import Connection
from citewell.settings import EmbeddingSettings


class RemoteEmbedder:
    # The SDK directly: langchain-openai does not put replies back in the order of their `index`.
    def __init__(self, settings: EmbeddingSettings) -> None:
        self.name = settings.model
        self._connection = Connection(settings, settings.model)
        options = self._connection.client_options
        del options["model"]
        self._client = openai.OpenAI(**{**options, "api_key": options["api_key"].get_secret_value()}, max_retries=4)

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        """Tried once: the job queue retries, and holds other workers back meanwhile."""
        return self._embed(self._client.with_options(max_retries=0), texts)

    def embed_query(self, text: str) -> Vectors:
        return np.asarray(self._embed(self._client, [text])[0], np.float32)

    def _embed(self, client: openai.OpenAI, texts: Sequence[str]) -> Vectors:
        try:
            reply = client.embeddings.create(model=self.name, input=list(texts), encoding_format="float")
            items = sorted(reply.data, key=lambda item: item.index)
            vectors = np.array([item.embedding for item in items], np.float32)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        except (openai.OpenAIError, AttributeError, TypeError, ValueError) as error:
            raise self._connection.explain(error) from error
        if [item.index for item in items] != list(range(len(texts))) or not (
            np.isfinite(lengths) & (lengths > 0)
        ).all():
            raise ModelError(f"{self.name} did not give one usable vector for each text. Check the server.")
        return np.asarray(vectors / lengths, np.float32)
