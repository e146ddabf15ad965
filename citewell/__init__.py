"""Citewell: short answers whose every claim is checked against the passage it cites.

The names in `__all__` are the public API; submodules are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from citewell.core.errors import CitewellError

if TYPE_CHECKING:
    from citewell.app.facade import Citewell
    from citewell.core.answer import Answer
    from citewell.core.evidence import Evidence

__all__ = ["Answer", "Citewell", "CitewellError", "Evidence"]

# Resolved on first use, so that `citewell --help` stays quick.
_MODULES = {"Citewell": "app.facade", "Answer": "core.answer", "Evidence": "core.evidence"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'citewell' has no attribute {name!r}")
    return getattr(import_module(f"citewell.{_MODULES[name]}"), name)
