"""sentence-transformers models, loaded on first use and once for each process."""

import logging
import threading
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from citewell.core.errors import ModelError, one_line
from citewell.core.models import Inference, Vectors
from citewell.telemetry.spans import note, span

# Loading is not thread-safe, nor are tokenizers. Each model has its own turn, so that a search does not queue
# behind every batch that a worker embeds.
_loading = threading.Lock()
_turns: dict[tuple[str, str], threading.Lock] = defaultdict(threading.Lock)
_loaded: dict[tuple[str, str], Any] = {}
_REMEMBERED_SCORES = 4000


class LocalEmbedder:
    def __init__(self, name: str) -> None:
        self.name = name

    def load(self) -> None:
        _load_once("SentenceTransformer", self.name)

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        with _model("SentenceTransformer", self.name) as model:
            vectors = model.encode_document(list(texts), normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, np.float32)

    def embed_query(self, text: str) -> Vectors:
        with _model("SentenceTransformer", self.name) as model:
            vector = model.encode_query(text, normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vector, np.float32)


class LocalReranker:
    def __init__(self, name: str) -> None:
        self.name = name
        # The writer and later rounds ask again for pairs that search has scored.
        self._scores: dict[tuple[str, str], float] = {}

    def load(self) -> None:
        _load_once("CrossEncoder", self.name)

    @span("rerank")
    def relevance(self, question: str, passages: Sequence[str]) -> list[float]:
        pairs = [(question, passage) for passage in passages]
        with _model("CrossEncoder", self.name) as model:
            if len(self._scores) > _REMEMBERED_SCORES:
                self._scores.clear()
            if new := [pair for pair in dict.fromkeys(pairs) if pair not in self._scores]:
                # Small batches pad less. The identity keeps log-odds, whatever the model's default.
                scores = model.predict(new, batch_size=8, activation_fn=lambda x: x, show_progress_bar=False)
                if np.ndim(scores) != 1:
                    raise ModelError(f"{self.name} is not a reranker. Set retrieval.reranker to a one-score model.")
                self._scores.update(zip(new, map(float, scores), strict=True))
            note(pairs=len(pairs), cache_hits=len(pairs) - len(new))
            return [self._scores[pair] for pair in pairs]


class LocalEntailer:
    def __init__(self, name: str) -> None:
        self.name = name

    @span("entailment")
    def infer(self, premise: str, claim: str) -> Inference:
        with _model("CrossEncoder", self.name) as model:
            labels = [model.config.id2label[i].lower() for i in range(len(model.config.id2label))]
            if "entailment" not in labels:
                raise ModelError(f"{self.name} has no entailment label. Set answer.entailment_model to an NLI model.")
            row = model.predict([(premise, claim)], apply_softmax=True, show_progress_bar=False)[0]
        chance = dict(zip(labels, map(float, row), strict=True))
        return Inference(chance["entailment"], chance.get("contradiction", 0.0))


@contextmanager
def _model(kind: str, name: str) -> Iterator[Any]:
    with _load_once(kind, name):
        yield _loaded[kind, name]


def _load_once(kind: str, name: str) -> threading.Lock:
    with _loading:
        if (kind, name) not in _loaded:
            _loaded[kind, name] = _load(kind, name)
        return _turns[kind, name]


def _load(kind: str, name: str) -> Any:
    import sentence_transformers
    from huggingface_hub import constants, get_session
    from transformers.utils import logging as transformers_logging

    constants.HF_HUB_DISABLE_TELEMETRY = True  # or the library calls its hub even for a cached model
    transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    for library in ("transformers", "sentence_transformers", "huggingface_hub"):
        logging.getLogger(library).setLevel(logging.ERROR)
    # Some models are saved at half precision, which a CPU computes many times more slowly.
    build = partial(getattr(sentence_transformers, kind), model_kwargs={"dtype": "float32"})
    with warnings.catch_warnings(action="ignore"):
        try:
            # The cache first, so that a model already here needs no network and sends nothing.
            return build(name, local_files_only=True)
        except Exception as error:
            if Path(name).exists():
                raise ModelError(f"Cannot load the model in {name}: {one_line(error, 200)}") from error
        try:
            # One quick try: the library itself retries for minutes when there is no network.
            get_session().head(f"{constants.ENDPOINT}/{name}/resolve/main/config.json", timeout=30)
            logging.getLogger(__name__).info("Downloading %s (first use only)", name)
            return build(name)
        except Exception as error:
            raise ModelError(
                f"Cannot download the model {name} ({one_line(error, 120)}). Check its name and connect to "
                "huggingface.co once, or name a folder that holds it in citewell.toml."
            ) from error
