"""A model that has been exported to ONNX. It runs without torch, whose import alone takes seconds."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from citewell.core.models import Vectors
from citewell.models.running import Input, Kind

GRAPH, TOKENIZER, DESCRIPTION = "model.onnx", "tokenizer.json", "description.json"
_MOST_CORES = 8


class Description(BaseModel):
    labels: Sequence[str]
    query_prompt: str
    passage_prompt: str


class ExportedModel:
    def __init__(self, kind: Kind, folder: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # the call below comes after its first event has been sent
        import onnxruntime
        from tokenizers import Tokenizer

        self._description = Description.model_validate_json((folder / DESCRIPTION).read_bytes())
        self.labels = self._description.labels
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # The entailer is given one pair at a time. The others get many, which go faster side by side.
        options.intra_op_num_threads = _cores() if kind == "entailer" else 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False  # which it would work out anew for each length
        self._session = onnxruntime.InferenceSession(folder / GRAPH, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._threads = ThreadPoolExecutor(_cores(), f"citewell-{kind}")

    def run(self, inputs: Sequence[Input], is_query: bool = False) -> Vectors:
        """Each on its own, so that no time goes on padding and no result depends on its neighbours."""
        prompt = self._description.query_prompt if is_query else self._description.passage_prompt
        texts = [(prompt + each, None) if isinstance(each, str) else each for each in inputs]
        return np.stack(list(self._threads.map(self._one, texts) if len(texts) > 1 else map(self._one, texts)))

    def _one(self, texts: tuple[str, str | None]) -> Vectors:
        tokens = self._tokenizer.encode(*texts)
        given = {"input_ids": tokens.ids, "token_type_ids": tokens.type_ids}
        row: Vectors = self._session.run(None, {name: np.array([given[name]], np.int64) for name in self._inputs})[0][0]
        return row


def _cores() -> int:
    if (wanted := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(wanted):
        return int(wanted)
    return min(_MOST_CORES, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
