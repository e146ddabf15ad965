"""Code as a Markdown block."""

import re


def fenced(code: str, language: str = "") -> str:
    """The fence is longer than any run of backticks within."""
    fence = "`" * max(3, max(map(len, re.findall("`+", code)), default=0) + 1)
    return f"{fence}{language}\n{code}\n{fence}"
