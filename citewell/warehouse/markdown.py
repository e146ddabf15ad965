"""Markdown in which data stays text."""

import re
from collections.abc import Iterable, Sequence

from citewell.core.errors import one_line

_MARKUP = re.compile(r"[\\`*\[\]<>|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])")
_CELL_CHARACTERS = 200


def escaped(text: str) -> str:
    """On one line, and of bounded length."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text, _CELL_CHARACTERS)) if text.strip() else ""


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [map(escaped, header), ["---"] * len(header), *(map(escaped, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
