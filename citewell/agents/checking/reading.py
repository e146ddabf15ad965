"""Reads a passage as statements, whether it is prose, a ticket, a table, JSON, code or a diff."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from citewell.agents.checking.clauses import clauses, lines_of_code
from citewell.agents.checking.diffs import is_diff, read_diff
from citewell.agents.checking.records import by_record
from citewell.agents.checking.said import Said
from citewell.agents.statements import Statement, statements
from citewell.core.evidence import Evidence

_SQL = re.compile(
    r"^\s*(?:select\b[^.]*?(?:\s|\.\w.*\s)from\s|(?:with |, ?)?\w+\s+as\s*\(\s*(?:select|$)"
    r"|create\s+(?:\w+\s+){0,3}(?:table|view)\s"
    r"|insert into \S+\s*[(sv]|update \S+\s+set\s|delete from \S+\s+where|merge into|\{\{"
    r"|(?:where|having|and|qualify)\s+[\w.(),' ]{1,60}?\s*(?:[<>=!]|in ?\(|is (?:not )?null|between ')"
    r"|case\s+when\s|select\s*$|(?:left|inner) join\s)",
    re.IGNORECASE | re.MULTILINE,
)
_FIELD = re.compile(r"([A-Za-z][\w ]{0,28}): (\S.{0,100})")
_FIELD_LINE = re.compile(rf"^(?={_FIELD.pattern}$)", re.MULTILINE)
_HEADING = re.compile(r"^#+ +(.*)", re.MULTILINE)
_NEXT_FIELD = re.compile(r"(?:; | \| |, |\. )(?=[A-Za-z][\w ]{0,28}: \S)")


def read(passage: Evidence) -> list[Said]:
    text = passage.text.replace("\0", "")
    if (record := _json(text)) is not None:
        return by_record([Said(line, "field") for line in _fields(record, "")])
    if passage.language == "diff" or is_diff(text):
        return list(read_diff(text))
    if passage.language == "sql" or (passage.language == "markdown" and _SQL.search(text) and "```" not in text):
        return clauses(text)
    if passage.language == "markdown":  # a line that is a field is no wrapped sentence, and a heading may hold a fact
        text = _FIELD_LINE.sub("- ", _HEADING.sub(r"\1\n", text))
    found: list[Said] = []
    for is_code, run in groupby(statements(passage.model_copy(update={"text": text})), lambda s: s.kind == "code"):
        if is_code:
            found += _listing("\n".join(line.text for line in run))
        else:
            found += [said for statement in run for said in _prose(statement)]
    return by_record(found)


def _listing(code: str) -> list[Said]:
    if is_diff(code):
        return list(read_diff(code))
    return clauses(code) if _SQL.search(code) else lines_of_code(code)


def _prose(statement: Statement) -> list[Said]:
    if statement.kind == "row":
        return [Said(statement.text, "row")]
    pieces = _NEXT_FIELD.split(statement.text)
    is_fields = all(_FIELD.fullmatch(piece) and len(piece.split()) < 9 for piece in pieces)
    return [Said(piece, "field") for piece in pieces] if is_fields else [Said(statement.text, "prose")]


def _json(text: str) -> Any:
    try:
        return json.loads(text, parse_float=str, parse_int=str) if text.lstrip().startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def _fields(value: Any, name: str) -> Iterator[str]:
    if isinstance(value, dict):
        if isinstance(author := value.get("author"), str) and isinstance(value.get("body"), str):
            value = {**value, "body": f"{author} wrote: {value['body']}"}
        for key in sorted(value, key=lambda key: key not in ("key", "id", "_id")):
            yield from _fields(value[key], f"{name} {key}".removeprefix("fields").strip())
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(inner, name)
    else:
        yield f"{name}: {value if isinstance(value, str) else json.dumps(value)}"
