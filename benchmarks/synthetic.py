"""A made-up corpus of any size: Zipfian words, clustered vectors, and readers who see a share of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from citewell.core.access import Principal
from citewell.core.document import Chunk, Document, Scope
from citewell.core.models import Vectors

MODEL = "synthetic"
CHUNKS_A_DOCUMENT = 10

_WIDTH, _LATENT_WIDTH, _TOPICS = 384, 48, 300
_VOCABULARY, _WORDS_A_CHUNK, _STOP_WORDS = 50_000, 120, 100
_SHARES = 100


def _reader(kind: str, percent: int) -> Principal:
    return Principal("reader", groups=frozenset(f"{kind}-{n}" for n in range(percent)))


# A team's documents lie all over. A department's lie together, and mostly far from what is asked.
READERS = {
    "all": _reader("team", 100),
    "10%, scattered": _reader("team", 10),
    "1%, scattered": _reader("team", 1),
    "10%, by topic": _reader("department", 10),
    "1%, by topic": _reader("department", 1),
}


@dataclass
class Corpus:
    """It is also the embedder of its questions."""

    seed: int = 0
    name: str = MODEL
    asked: dict[str, Vectors] = field(default_factory=dict)

    def __post_init__(self) -> None:
        fixed, self._chance = np.random.default_rng(0), np.random.default_rng(self.seed + 1)
        self._topics = fixed.normal(size=(_TOPICS, _LATENT_WIDTH))
        self._spread = fixed.normal(size=(_LATENT_WIDTH, _WIDTH)) / np.sqrt(_LATENT_WIDTH)
        self._words = ["".join(letters) + "x" for letters in fixed.choice(list("bcdfgklmnprtaeiou"), (_VOCABULARY, 5))]
        weights = 1 / np.arange(1, _VOCABULARY + 1)
        self._cumulative = np.cumsum(weights / weights.sum())

    def documents(self, numbers: range) -> Iterator[tuple[Document, Scope, Vectors]]:
        for number in numbers:
            topic = int(self._chance.integers(_TOPICS))
            texts = [" ".join(self._drawn(_WORDS_A_CHUNK, 0)) for _ in range(CHUNKS_A_DOCUMENT)]
            chunks = tuple(Chunk(text, "text", n, n, locator=f"line {n}") for n, text in enumerate(texts, 1))
            path, title = f"/corpus/{number}.txt", " ".join(self._drawn(3, _STOP_WORDS))
            document = Document("files", path, path, "1", f"file://{path}", title, "\n".join(texts), chunks)
            readers = ((f"team-{number % _SHARES}", f"department-{topic % _SHARES}"),)
            yield document, Scope(readers), self._near(topic, CHUNKS_A_DOCUMENT)

    def question(self) -> str:
        """Five words, as likely as they are in the text, but for the commonest."""
        text = " ".join(self._drawn(5, _STOP_WORDS))
        self.asked[text] = self._near(int(self._chance.integers(_TOPICS)), 1)[0]
        return text

    def embed_query(self, text: str) -> Vectors:
        return self.asked[text]

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        return np.stack([self.asked[text] for text in texts])

    def _drawn(self, count: int, skipped: int) -> list[str]:
        start = self._cumulative[skipped - 1] if skipped else 0
        ranks = np.searchsorted(self._cumulative[:-1], self._chance.uniform(start, 1, count))
        return [self._words[rank] for rank in ranks]

    def _near(self, topic: int, count: int) -> Vectors:
        """Topics are as wide as they are far apart, so that they overlap."""
        latent = self._topics[topic] + self._chance.normal(size=(count, _LATENT_WIDTH))
        vectors = latent @ self._spread + 0.5 * self._chance.normal(size=(count, _WIDTH))
        unit: Vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
        return unit
