"""Gives back the lines that Jinja's tags and comments take away, so that SQL stays on its line of the file."""

import re

_FIRST_MARK = 0x100000  # private use
_LAST_LINE = 0xFFFD
_MARK = re.compile("([\U00100000-\U0010fffd])")


def with_line_mark(text: str, line: int) -> str:
    """Marks the first line break: where there is one already, more change nothing."""
    return text.replace("\n", chr(_FIRST_MARK + line) + "\n", 1) if line <= _LAST_LINE else text


def lines_restored(output: str) -> str:
    parts = _MARK.split(output)
    line = 1
    for index, part in enumerate(parts):
        if index % 2:
            parts[index] = "\n" * (ord(part) - _FIRST_MARK - line)
        line += parts[index].count("\n")
    return "".join(parts)
