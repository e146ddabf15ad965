"""The ref() and source() calls of a dbt model written in Python, read from its syntax tree and never run."""

import ast
import warnings

from citewell.lineage.declarations import Ref
from citewell.lineage.declared.dbt_names import ref_of_call


def refs_in_python(text: str) -> list[Ref] | None:
    """None if it is not valid Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            calls = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)]
        written = [ast.unparse(call) for call in calls if ast.unparse(call.func) in ("dbt.ref", "dbt.source")]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return [ref for call in written if (ref := ref_of_call(call))]
