"""The models that run on this machine, each loaded on first use."""

import threading
from collections.abc import Sequence

import numpy as np

from citewell.core.errors import ModelError
from citewell.core.models import Inference, Vectors
from citewell.models.loading import loaded
from citewell.telemetry.spans import note, span

_REMEMBERED_SCORES = 4000


class LocalEmbedder:
    def __init__(self, name: str) -> None:
        self.name = name

    def load(self) -> None:
        loaded("embedder", self.name)

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        return loaded("embedder", self.name).run(texts)

    def embed_query(self, text: str) -> Vectors:
        vector: Vectors = loaded("embedder", self.name).run([text], is_query=True)[0]
        return vector


class LocalReranker:
    def __init__(self, name: str) -> None:
        self.name = name
        # The writer and later rounds ask again for pairs that search has scored.
        self._scores: dict[tuple[str, str], float] = {}
        self._turn = threading.Lock()  # so that two searches at once do not both score a pair

    def load(self) -> None:
        loaded("reranker", self.name)

    @span("rerank")
    def relevance(self, question: str, passages: Sequence[str]) -> list[float]:
        pairs, model = [(question, passage) for passage in passages], loaded("reranker", self.name)
        if len(model.labels) != 1:
            raise ModelError(f"{self.name} is not a reranker. Set retrieval.reranker to a one-score model.")
        with self._turn:
            if len(self._scores) > _REMEMBERED_SCORES:
                self._scores.clear()
            if new := [pair for pair in dict.fromkeys(pairs) if pair not in self._scores]:
                self._scores.update(zip(new, model.run(new)[:, 0].tolist(), strict=True))
            note(pairs=len(pairs), cache_hits=len(pairs) - len(new))
            return [self._scores[pair] for pair in pairs]


class LocalEntailer:
    def __init__(self, name: str) -> None:
        self.name = name

    @span("entailment")
    def infer(self, premise: str, claim: str) -> Inference:
        if "entailment" not in (model := loaded("entailer", self.name)).labels:
            raise ModelError(f"{self.name} has no entailment label. Set answer.entailment_model to an NLI model.")
        (row,) = model.run([(premise, claim)])
        odds = np.exp(row - row.max())
        chance = dict(zip(model.labels, (odds / odds.sum()).tolist(), strict=True))
        return Inference(chance["entailment"], chance.get("contradiction", 0.0))
