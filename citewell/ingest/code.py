"""Splits code, SQL and YAML at their definitions."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from citewell.core.document import Chunk
from citewell.ingest.spans import MAX_CHARACTERS, Lines


@dataclass(frozen=True)
class _Definition:
    line: int
    name: str  # empty for the code between definitions
    depth: int


_MODIFIERS = "export|default|public|private|protected|internal|static|final|abstract|async|pub(?:\\(\\w+\\))?"
_GENERIC = re.compile(
    rf"(?:(?:{_MODIFIERS})\s+)*(?:"
    r"(?:def|class|function\*?|func|fn|fun|sub|interface|struct|enum|trait|impl|object|module|type)\s+"
    r"(?:\([^)]*\)\s*)?([\w.$]+)"
    r"|(?:const|let|var)\s+([\w$]+)\s*=\s*(?:async\s*)?(?:function|\([^)]*\)\s*=>)"
    r"|([\w.]+)\s*<-\s*function"
    r"|(?!(?:if|for|while|switch|catch|return|else|do|new)\b)(?:[\w<>\[\]*&:,]+\s+){0,4}\*?(\w+)\s*\([^;()]*\)"
    r"[\w\s,]*\{\s*$)"
)
_SQL_NAME = r"([\w.\"`\[\]$]+)"
_SQL_STATEMENT = re.compile(
    r"(?:create\s+(?:\w+\s+){0,4}?(?:table|view|function|procedure|index|trigger)\s+(?:if\s+not\s+exists\s+)?"
    r"|insert\s+(?:into|overwrite)\s+(?:table\s+)?|merge\s+into\s+|update\s+(?!set\b)|delete\s+from\s+"
    rf"|alter\s+table\s+|\{{%-?\s*(?:macro|snapshot|test)\s+){_SQL_NAME}",
    re.IGNORECASE,
)
_SQL_CTE = re.compile(r"(?:with\s+|,\s*)?(\w+)\s+as\s*\(\s*$", re.IGNORECASE)
_YAML = re.compile(r"-\s+(?:name|id):\s*[\"']?([^\"'#]+)|[\"']?([\w.-]+)[\"']?:(?:\s|$)")
_COMMENT_OR_DECORATOR = ("#", "//", "--", "/*", "*", "@", "{#")
_SMALL = 200
_LONGEST_LINE = 300


def split_code(text: str, language: str) -> tuple[Chunk, ...]:
    lines = Lines(text)
    found = _python_definitions(text) if language == "python" else None
    if found is None:
        found = list(_definitions_by_pattern(lines, language))
    definitions = [_with_its_comments(lines, definition) for definition in found]
    return tuple(
        chunk
        for first, beyond, path in _blocks(lines, definitions, 0, len(lines), "", language)
        for chunk in lines.chunks(first, beyond, language, path, is_prose=False)
    )


def _python_definitions(text: str) -> list[_Definition] | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None

    def walk(body: list[ast.stmt], depth: int) -> Iterator[_Definition]:
        after_definition = False
        for node in body:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                yield _Definition(min(n.lineno for n in (node, *node.decorator_list)) - 1, node.name, depth)
                if isinstance(node, ast.ClassDef):
                    yield from walk(node.body, depth + 1)
                after_definition = True
            elif after_definition:
                yield _Definition(node.lineno - 1, "", depth)
                after_definition = False

    return list(walk(module.body, 0))


def _definitions_by_pattern(lines: Lines, language: str) -> Iterator[_Definition]:
    for number, line in enumerate(lines.lines):
        content = line.lstrip()[:_LONGEST_LINE]
        depth = len(line) - len(line.lstrip())
        if language == "yaml":
            match = _YAML.match(content)
            depth += content.startswith("-")  # a list may sit at its key's own indentation
        elif language == "sql":
            match = _SQL_STATEMENT.match(content)
            if not match:
                match, depth = _SQL_CTE.match(content), depth + 100  # CTEs lie within statements
        else:
            match = _GENERIC.match(content)
        if match:
            yield _Definition(number, next(filter(None, match.groups())).strip(' "`[]'), depth)


def _with_its_comments(lines: Lines, definition: _Definition) -> _Definition:
    line = definition.line
    while line and lines.lines[line - 1].lstrip().startswith(_COMMENT_OR_DECORATOR):
        line -= 1
    return _Definition(line, definition.name, definition.depth)


def _blocks(
    lines: Lines, definitions: list[_Definition], first: int, beyond: int, path: str, language: str
) -> Iterator[tuple[int, int, str]]:
    """Cuts at the outermost definitions, and at inner ones only where a block is still too long."""
    if not definitions or path.count(" > ") > 8:
        yield first, beyond, path
        return
    outermost = min(definition.depth for definition in definitions)
    # One query, or one small configuration file, reads best whole.
    reads_whole = path or language == "yaml" or (language == "sql" and outermost >= 100)
    if reads_whole and lines.size(first, beyond) <= MAX_CHARACTERS:
        yield first, beyond, path
        return
    groups: list[tuple[_Definition, list[_Definition]]] = [(_Definition(first, "", outermost), [])]
    for definition in definitions:
        if definition.depth == outermost:
            groups.append((definition, []))
        else:
            groups[-1][1].append(definition)
    ends = [head.line for head, _ in groups[1:]]
    carried: int | None = None
    for (head, inner), end in zip(groups, [*ends, beyond], strict=True):
        start = max(first, head.line) if carried is None else carried
        if language == "yaml" and end < beyond and end - head.line <= 1 and lines.size(start, end) < _SMALL:
            carried = start  # a lone `key: value` says little without its neighbours
            continue
        carried = None
        yield from _blocks(lines, inner, start, end, " > ".join(filter(None, (path, head.name))), language)
