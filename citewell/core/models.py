"""What the other layers need from a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

Vectors = NDArray[np.float32]
Reply = TypeVar("Reply", bound=BaseModel)


class Embedder(Protocol):
    """Gives one unit-length row a text."""

    @property
    def name(self) -> str: ...

    def embed_passages(self, texts: Sequence[str]) -> Vectors: ...

    def embed_query(self, text: str) -> Vectors: ...


class Reranker(Protocol):
    def relevance(self, question: str, passages: Sequence[str]) -> list[float]:
        """Log-odds that each passage answers the question."""


@dataclass(frozen=True)
class Inference:
    entailment: float
    contradiction: float


class Entailer(Protocol):
    def infer(self, premise: str, claim: str) -> Inference: ...


@dataclass
class Ledger:
    """What one question has spent on a chat model, and what went wrong on the way."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    problems: list[str] = field(default_factory=list)


class ChatModel(Protocol):
    async def reply(
        self, instructions: str, prompt: str, shape: type[Reply], ledger: Ledger, jpeg: bytes | None = None
    ) -> Reply:
        """Raises UnusableReplyError for a reply that does not fit `shape`, and ModelError for no reply."""
