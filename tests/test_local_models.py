"""Local models run from a copy in ONNX, which must compute what they do."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants

from citewell.models import exporting, loading
from citewell.models.exported import GRAPH, ExportedModel
from citewell.models.pytorch import TorchModel
from citewell.settings import Settings

DEFAULTS = Settings()
MODELS = {
    "embedder": DEFAULTS.embeddings.model,
    "reranker": DEFAULTS.retrieval.reranker,
    "entailer": DEFAULTS.answer.entailment_model,
}
TEXTS = ["x", "SELECT sum(net_amount) FROM fct_orders -- [SEP] 😀", "Refunds take five days. " * 150]


@pytest.mark.parametrize("kind", MODELS)
def test_the_copy_computes_what_the_model_does(kind):
    inputs = TEXTS if kind == "embedder" else [(text, "How long do refunds take?") for text in TEXTS]
    copy, model = loading.loaded(kind, MODELS[kind]), TorchModel(kind, MODELS[kind])
    assert isinstance(copy, ExportedModel) and list(copy.labels) == model.labels
    assert copy.run(inputs) == pytest.approx(np.concatenate([model.run([each]) for each in inputs]), abs=1e-4)


def test_a_later_process_answers_without_torch_or_onnxruntimes_telemetry(citewell, write, tmp_path, monkeypatch):
    citewell.ingest(write({"a.md": "Refunds are paid back to the card within five working days."}))
    assert citewell.ask("How soon are refunds paid back?").status == "answered"
    program = (
        "import sys; from citewell import Citewell\n"
        "with Citewell() as c: print(c.ask('How soon are refunds paid back?').status, 'torch' in sys.modules)"
    )
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["answered", "False"]
    assert not list(scratch.rglob("*.ses"))  # in which its telemetry keeps a session


@pytest.fixture
def own_model(tmp_path, monkeypatch):
    """A small one in a folder, with a cache of its own."""
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "cache"))
    model = TorchModel("embedder", MODELS["embedder"]).model
    inner = model[0].auto_model
    inner.encoder.layer, inner.config.num_hidden_layers = inner.encoder.layer[:1], 1
    model.save(str(tmp_path / "model"), create_model_card=False)
    return str(tmp_path / "model")


def test_a_copy_is_made_again_when_it_is_damaged_or_its_model_changes(own_model, tmp_path):
    before = loading._load("embedder", own_model).run(["walrus"], is_query=True)
    (graph,) = (tmp_path / "cache").rglob(GRAPH)
    graph.write_bytes(graph.read_bytes()[:1000])
    again = loading._load("embedder", own_model)
    assert isinstance(again, ExportedModel) and again.run(["walrus"]) == pytest.approx(before)
    settings = Path(own_model) / "config_sentence_transformers.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"prompts": {"query": "query: "}}))
    prompted = loading._load("embedder", own_model)
    assert isinstance(prompted, ExportedModel)
    assert prompted.run(["walrus"], is_query=True) == pytest.approx(again.run(["query: walrus"]))


def test_a_model_whose_copy_would_differ_is_run_by_torch_and_not_tried_again(own_model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(
            exporting._Unpadded, "forward", lambda self, ids, types: ids.float().mean() * ids.new_ones(1, 384)
        )
        assert isinstance(loading._load("embedder", own_model), TorchModel)
    assert isinstance(loading._load("embedder", own_model), TorchModel)


def test_a_cache_that_cannot_be_written_costs_only_time(own_model, tmp_path):
    (tmp_path / "cache").write_text("not a folder")
    assert loading._load("embedder", own_model).run(["walrus"]).shape == (1, 384)
