"""Real SQL files and CTEs as evidence."""

import re
from collections.abc import Iterator
from pathlib import Path
from random import Random

import sqlglot
from sqlglot import exp

from benchmarks.near_misses.facts import EVIDENCE_LIMIT, Passage, git
from benchmarks.near_misses.select import JINJA_BLOCK, UNKNOWN, SelectFacts, Vocabulary

_CTE_START = re.compile(r"(?:\bwith|,)\s*(\w+\s+as\s*\()\s*select\b", re.IGNORECASE)
_REFERENCE = re.compile(r"\{\{\s*(?:ref|source)\([^)]*?['\"](\w+)['\"]\s*\)\s*\}\}")
_JINJA_SILENT = re.compile(r"\{\{-?\s*config\s*\(.*?\)\s*-?\}\}|\{#.*?#\}", re.DOTALL)


def _parse(sql: str) -> exp.Expr | None:
    """Conditional Jinja is cut, since a claim about it would hold only sometimes."""
    plain = _REFERENCE.sub(r"\1", JINJA_BLOCK.sub("", _JINJA_SILENT.sub("", sql)))
    plain = re.sub(r"\{\{.*?\}\}", UNKNOWN, plain, flags=re.DOTALL).strip().rstrip(";")
    if "{%" in plain or ";" in plain or not re.search(r"^\s*(select|with)\b", plain, re.IGNORECASE | re.MULTILINE):
        return None
    try:
        return sqlglot.parse_one(plain, dialect="bigquery" if "`" in plain else "snowflake")
    except sqlglot.errors.SqlglotError:
        return None


def _pieces(sql: str) -> Iterator[tuple[str, str]]:
    """Each piece as it is shown, and as a whole statement."""
    if len(sql) <= EVIDENCE_LIMIT:
        yield sql, sql
        return
    for start in _CTE_START.finditer(sql):
        depth = 1
        for end in range(start.end(1), min(len(sql), start.start(1) + EVIDENCE_LIMIT)):
            depth += {"(": 1, ")": -1}.get(sql[end], 0)
            if depth == 0:
                piece = sql[start.start(1) : end + 1]
                yield piece, f"with {piece} select 1"
                break


def _subject(select: exp.Select, path: str, rng: Random) -> str | None:
    """Branches of unions and subqueries have no name that a claim could use."""
    if isinstance(select.parent, exp.CTE):
        return rng.choice(("the {} CTE", "the `{}` step")).format(select.parent.alias)
    if select.parent is not None:
        return None
    if select.ctes:
        return "the final select"
    return rng.choice(("the query", Path(path).name, f"the query in {Path(path).name}"))


def sql_passages(checkout: Path, rng: Random) -> Iterator[Passage]:
    paths = sorted(git(checkout, "ls-files", "-z", "*.sql").split("\0")[:-1])
    texts = {path: (checkout / path).read_text("utf-8", "replace") for path in paths if (checkout / path).is_file()}
    pieces = [(path, *piece) for path, text in texts.items() for piece in _pieces(text.strip())]
    rng.shuffle(pieces)
    vocabulary = Vocabulary.of(tree for _, _, statement in pieces[:80] if (tree := _parse(statement)))
    for path, shown, statement in pieces:
        if (tree := _parse(statement)) is None:
            continue
        text = f"-- {path}\n{shown}"
        facts = [
            fact
            for select in tree.find_all(exp.Select)
            if (subject := _subject(select, path, rng))
            for fact in SelectFacts(select, subject, text, vocabulary, rng).all()
        ]
        yield Passage(text, facts)
