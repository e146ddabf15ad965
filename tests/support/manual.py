"""The README and the pages of docs/, as tests read them."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def tokens(text):
    return MarkdownIt().enable("table").parse(text)


def blocks(text, language):
    return [token.content for token in tokens(text) if token.type == "fence" and token.info == language]


def rows(text, *heads):
    """The cells of each row of the tables that have these among their column names."""
    tables = (table.splitlines() for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE))
    cells = ([[cell.strip() for cell in line.split("|")[1:-1]] for line in table] for table in tables)
    return [row for head, _, *body in cells if set(heads) <= set(head) for row in body]


def code_in(text):
    return re.findall(r"`([^`\n]+)`", text)
