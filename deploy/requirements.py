"""Prints what an image installs, from pyproject.toml. Usage: requirements.py full|slim"""

import re
import sys
import tomllib
from pathlib import Path

_EXTRAS = ("postgres", "entra", "google")
# torch comes with sentence-transformers.
_FOR_MODELS = ("sentence-transformers", "onnx", "onnxruntime", "tokenizers")
_LEFT_OUT = {"full": (), "slim": (*_FOR_MODELS, "streamlit", "arcadedb-embedded")}


def requirements(target: str) -> list[str]:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = project["dependencies"] + [each for extra in _EXTRAS for each in project["optional-dependencies"][extra]]
    return [each for each in wanted if re.split(r"[^\w.-]", each)[0] not in _LEFT_OUT[target]]


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in _LEFT_OUT:
        sys.exit(__doc__)
    print(*requirements(sys.argv[1]), sep="\n")
