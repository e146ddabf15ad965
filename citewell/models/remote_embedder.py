"""Embeddings from an OpenAI-compatible endpoint."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future, wait
from functools import cache
from threading import Thread

import numpy as np
import openai

from citewell.core.errors import ModelError
from citewell.core.models import Vectors
from citewell.models.endpoint import Connection
from citewell.settings import EmbeddingSettings

# Well within a source's own limit, so that the search has time to go on by keyword.
_SECONDS_FOR_A_QUERY = 30


class RemoteEmbedder:
    # The SDK directly: langchain-openai does not put replies back in the order of their `index`.
    def __init__(self, settings: EmbeddingSettings) -> None:
        self.name = settings.model
        self._seconds = settings.timeout_seconds
        self._connection = Connection(settings, settings.model)
        options = self._connection.client_options
        del options["model"]
        options["api_key"] = options["api_key"].get_secret_value()
        self._client = openai.AsyncOpenAI(**options, max_retries=4)
        self._loop = _shared_loop()
        self._overdue: Future[Vectors] | None = None

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        """Tried once: the job queue retries, and holds other workers back meanwhile."""
        return self._start(self._client.with_options(max_retries=0), texts).result()

    def embed_query(self, text: str) -> Vectors:
        """A late request goes on, as the server may be loading its model. Until it ends, no other search waits."""
        if self._overdue is None or self._overdue.done():
            if wait([request := self._start(self._client, [text])], _SECONDS_FOR_A_QUERY).done:
                return np.asarray(request.result()[0], np.float32)
            self._overdue = request
        raise self._connection.silent_for(_SECONDS_FOR_A_QUERY)

    def _start(self, client: openai.AsyncOpenAI, texts: Sequence[str]) -> Future[Vectors]:
        return asyncio.run_coroutine_threadsafe(self._embed(client, texts), self._loop)

    async def _embed(self, client: openai.AsyncOpenAI, texts: Sequence[str]) -> Vectors:
        try:
            async with asyncio.timeout(self._seconds):
                reply = await client.embeddings.create(model=self.name, input=list(texts), encoding_format="float")
            items = sorted(reply.data, key=lambda item: item.index)
            vectors = np.array([item.embedding for item in items], np.float32)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        except (openai.OpenAIError, TimeoutError, AttributeError, TypeError, ValueError) as error:
            raise self._connection.explain(error) from error
        if [item.index for item in items] != list(range(len(texts))) or not (
            np.isfinite(lengths) & (lengths > 0)
        ).all():
            raise ModelError(f"{self.name} did not give one usable vector for each text. Check the server.")
        return np.asarray(vectors / lengths, np.float32)


@cache
def _shared_loop() -> asyncio.AbstractEventLoop:
    """Only an async request can be ended at a deadline. The SDK's own timeout starts again with each byte."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="citewell-embeddings", daemon=True).start()
    return loop
