"""A model as sentence-transformers runs it."""

import logging
import threading
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from citewell.core.errors import ModelError, one_line
from citewell.core.models import Vectors
from citewell.models.running import Input, Kind


class TorchModel:
    def __init__(self, kind: Kind, name: str) -> None:
        self.kind = kind
        self.model = _load("SentenceTransformer" if kind == "embedder" else "CrossEncoder", name)
        names = {} if kind == "embedder" else self.model.config.id2label
        self.labels: Sequence[str] = [names[n].lower() for n in range(len(names))]
        self._turn = threading.Lock()  # its tokenizer is not thread-safe

    def run(self, inputs: Sequence[Input], is_query: bool = False) -> Vectors:
        with self._turn:
            if self.kind == "embedder":
                encode = self.model.encode_query if is_query else self.model.encode_document
                rows = encode(list(inputs), normalize_embeddings=True, show_progress_bar=False)
            else:
                # Small batches pad less. The identity keeps log-odds, whatever the model's default.
                rows = self.model.predict(
                    list(inputs), batch_size=8, activation_fn=lambda x: x, show_progress_bar=False
                )
        return np.asarray(rows, np.float32).reshape(len(inputs), -1)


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
