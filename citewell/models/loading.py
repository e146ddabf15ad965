"""Loads a local model once for each process: from its exported copy, which the first use on a machine makes."""

import logging
import os
import shutil
import threading
from collections import defaultdict
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from citewell.core.document import sha256
from citewell.core.errors import one_line
from citewell.models.exported import ExportedModel
from citewell.models.pytorch import TorchModel
from citewell.models.running import Kind, Model

_FORMAT = 1
_UNFIT = "unfit.txt"  # says why a model is not exported, so that it is not tried again
_log = logging.getLogger(__name__)
_loaded: dict[tuple[Kind, str], Model] = {}
_turns: dict[tuple[Kind, str], threading.Lock] = defaultdict(threading.Lock)
_with_torch = threading.Lock()  # its loading and exporting are not thread-safe


def loaded(kind: Kind, name: str) -> Model:
    with _turns[kind, name]:
        if (kind, name) not in _loaded:
            _loaded[kind, name] = _load(kind, name)
        return _loaded[kind, name]


def _load(kind: Kind, name: str) -> Model:
    may_have_gpu = shutil.which("nvidia-smi") and not version("torch").endswith("+cpu")
    if not may_have_gpu and (copy := _opened(kind, _folder_for(kind, name))):
        return copy
    with _with_torch:
        model = TorchModel(kind, name)
        if model.model.device.type == "cuda" or not (folder := _folder_for(kind, name)):
            return model
        with suppress(OSError):  # a cache that is full or read-only costs only time
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):
                if copy := _opened(kind, folder):
                    return copy
                if not (folder / _UNFIT).exists():
                    _export(model, name, folder)
        return _opened(kind, folder) or model


def _opened(kind: Kind, folder: Path | None) -> ExportedModel | None:
    try:
        return ExportedModel(kind, folder) if folder else None
    except Exception:  # it is absent or damaged, and is made anew
        return None


def _export(model: TorchModel, name: str, folder: Path) -> None:
    from citewell.models.exporting import export

    _log.info("Preparing %s to start quickly (first use only)", name)
    draft, device = folder.with_name(f"{folder.name}.part"), model.model.device
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        try:
            model.model.to("cpu")
            export(model, draft)
        except OSError:
            raise
        except Exception as error:
            _log.debug("%s was not exported.", name, exc_info=True)
            model.model.to(device)
            shutil.rmtree(draft)
            draft.mkdir()
            (draft / _UNFIT).write_text(one_line(error, 1000), "utf-8")
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _folder_for(kind: Kind, name: str) -> Path | None:
    """Named for the model's files, so that a change to them is exported anew. None until they are here."""
    from huggingface_hub import constants

    try:
        source = Path(name).resolve() if os.path.exists(name) else _snapshot_of(name, Path(constants.HF_HUB_CACHE))
        # An image's layers may round times, and a snapshot's name already says which revision it is.
        files = [
            (str(path), (status := path.stat()).st_size, status.st_mtime_ns * os.path.exists(name))
            for path in sorted(source.rglob("*"))
            if path.is_file() and path.suffix != ".md"
        ]
    except (OSError, ValueError):
        return None
    return Path(constants.HF_ASSETS_CACHE) / "citewell" / f"{kind}-{sha256(repr((_FORMAT, files)))[:16]}"


def _snapshot_of(name: str, cache: Path) -> Path:
    owner = "" if "/" in name else "sentence-transformers--"
    repository = cache / f"models--{owner}{name.replace('/', '--')}"
    return repository / "snapshots" / (repository / "refs" / "main").read_text("ascii").strip()
