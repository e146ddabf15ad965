"""Exports a model to ONNX, and checks that the copy computes what the model does."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from citewell.models.exported import DESCRIPTION, GRAPH, TOKENIZER, Description, ExportedModel
from citewell.models.pytorch import TorchModel
from citewell.models.running import Input

_TOLERANCE = 1e-3
_TEXTS = ("Why did net_revenue drop on 3 March?", "", "  Größe\tÉTÉ 収益\n", "The job runs at noon, in UTC. " * 100)
_CLASSIFY_BY_FIRST_TOKEN = ("bert", "roberta", "xlm-roberta", "electra", "deberta-v2")
_PAIRS = (*((_TEXTS[0], text) for text in _TEXTS), (_TEXTS[-1], _TEXTS[0]))


class _Unpadded(torch.nn.Module):
    def __init__(self, source: TorchModel) -> None:
        super().__init__()
        self.model = source.model
        self._is_embedder = source.kind == "embedder"
        self._has_types = "token_type_ids" in source.model.tokenizer.model_input_names

    def forward(self, input_ids: Any, token_type_ids: Any) -> Any:
        features = {"input_ids": input_ids}
        if self._has_types:
            features["token_type_ids"] = token_type_ids
        if self._is_embedder:
            return torch.nn.functional.normalize(self.model(features)["sentence_embedding"])
        return self.model.model(**features).logits


def export(source: TorchModel, folder: Path) -> None:
    """Raises, with whatever the libraries do, for a model that cannot be exported faithfully."""
    model, is_embedder = source.model, source.kind == "embedder"
    tokenizer = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(model.max_seq_length, strategy="longest_first")
    (folder / TOKENIZER).write_text(tokenizer.to_str(), "utf-8")
    prompts = model.prompts if is_embedder else {}
    description = Description(
        labels=source.labels, query_prompt=prompts.get("query") or "", passage_prompt=prompts.get("document") or ""
    )
    (folder / DESCRIPTION).write_text(description.model_dump_json(), "utf-8")
    names, example = ["input_ids", "token_type_ids"], tokenizer.encode(_TEXTS[0])
    with warnings.catch_warnings(action="ignore"), torch.no_grad(), _without_idle_work(source):
        torch.onnx.export(
            _Unpadded(source).eval(),
            (torch.tensor([example.ids]), torch.tensor([example.type_ids])),
            str(folder / GRAPH),
            input_names=names,
            dynamic_axes={name: {1: "tokens"} for name in names},
            opset_version=17,
            dynamo=False,
        )
    copy = ExportedModel(source.kind, folder)
    inputs: tuple[Input, ...] = _TEXTS if is_embedder else _PAIRS
    for each, is_query in [(each, is_query) for each in inputs for is_query in {False, is_embedder}]:
        np.testing.assert_allclose(copy.run([each], is_query), source.run([each], is_query), atol=_TOLERANCE)


@contextmanager
def _without_idle_work(source: TorchModel) -> Iterator[None]:
    """Leaves out steps that cannot change the result, which take a sixth of a small classifier's time."""
    network = source.model.transformers_model
    with ExitStack() as stack:
        # The fused attention is exported with guards for rows that are all padding.
        stack.callback(network.set_attn_implementation, network.config._attn_implementation)
        network.set_attn_implementation("eager")
        if source.kind != "embedder" and network.config.model_type in _CLASSIFY_BY_FIRST_TOKEN:
            last = network.base_model.encoder.layer[-1].attention.output
            stack.enter_context(last.register_forward_pre_hook(lambda _, given: tuple(each[:, :1] for each in given)))
        yield
