"""What the two ways of running a local model have in common."""

from collections.abc import Sequence
from typing import Literal, Protocol

from citewell.core.models import Vectors

Kind = Literal["embedder", "reranker", "entailer"]
Input = str | tuple[str, str]


class Model(Protocol):
    @property
    def labels(self) -> Sequence[str]:
        """Of a classifier's outputs, in lower case."""

    def run(self, inputs: Sequence[Input], is_query: bool = False) -> Vectors:
        """A row for each: a text's vector, of unit length, or a pair's log-odds. Any thread may call it."""
