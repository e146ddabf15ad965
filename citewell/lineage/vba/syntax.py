"""VBA source as procedures made of simple statements, with no comments and no line continuations."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from citewell.lineage.declarations import Lines

_TOKEN = re.compile(
    r"(?P<blank>[^\S\n]+_[^\S\n]*\n|[^\S\n]+|(?:'|(?<![\w.])rem\b)(?:[^\n]*[ \t]_[ \t]*\n)*[^\n]*)"
    r'|(?P<string>"(?:[^"\n]|"")*+"?)'
    r"|(?P<other>#\d[\d/:, apm-]*#|&h[0-9a-f]+\b&?|\[[^\]\n]*\])"
    r"|(?P<number>\d+(?:\.\d+)?)"
    r"|#?(?P<name>[^\W\d]\w*)[$%]?"
    r"|(?P<sign>:=|<>|<=|>=|[\s\S])",
    re.IGNORECASE,
)
_MODIFIERS = ("public", "private", "friend", "static", "global")
_DEEPEST = 40


class Token(NamedTuple):
    kind: str  # string, number, name, sign, other, or group for a pair of parentheses
    text: str  # a string's value, or the rest in lower case
    start: int
    line: int
    inner: tuple["Token", ...] = ()
    is_spaced: bool = False

    @property
    def key(self) -> str:
        """Empty for a string, so that none acts as a keyword."""
        return "" if self.kind == "string" else self.text


Tokens = tuple[Token, ...]


class Statement(NamedTuple):
    tokens: Tokens
    lines: Lines


@dataclass(frozen=True, eq=False)
class Procedure:
    """The one with no name holds a module's declarations."""

    module: str
    name: str  # as written
    parameters: Sequence[tuple[str, bool]] = ()  # each with whether it is passed by reference
    counts_from_one: bool = False  # Option Base 1
    statements: list[Statement] = field(default_factory=list)

    @property
    def title(self) -> str:
        return ".".join(filter(None, (self.module, self.name)))


def procedures_in(module: str, source: str) -> list[Procedure]:
    base = bool(re.search(r"^[ \t]*option base 1\b", source, re.IGNORECASE | re.MULTILINE))
    declarations = current = Procedure(module, "")
    found = [declarations]
    for tokens, lines in _statements(source):
        while len(tokens) > 1 and tokens[0].key in _MODIFIERS:
            is_variable = tokens[1].key not in (*_MODIFIERS, "sub", "function", "property", "const")
            tokens = (tokens[0]._replace(text="dim"), *tokens[1:]) if is_variable else tokens[1:]
        first, second = keys_of(tokens, 2)
        heading = tokens[1 + (first == "property") :]
        if first in ("sub", "function", "property") and heading and heading[0].kind == "name":
            name = source[heading[0].start :][: len(heading[0].text)]
            current = Procedure(module, name, _parameters(heading[1].inner if heading[1:] else ()), base)
            found.append(current)
        elif first == "end" and second in ("sub", "function", "property"):
            current = declarations
        elif current.name or first in ("const", "dim"):
            current.statements.append(Statement(tokens, lines))
    return found


def keys_of(tokens: Tokens, count: int) -> tuple[str, ...]:
    return (*(token.key for token in tokens[:count]), *[""] * (count - len(tokens)))


def split_at(tokens: Tokens, *keys: str) -> list[Tokens]:
    places = [place for place, token in enumerate(tokens) if token.key in keys]
    return [tokens[start + 1 : end] for start, end in zip([-1, *places], [*places, len(tokens)], strict=True)]


def around(tokens: Tokens, key: str) -> tuple[Tokens, Tokens]:
    """What stands before and after the first such token."""
    place = next((place for place, token in enumerate(tokens) if token.key == key), len(tokens))
    return tokens[:place], tokens[place + 1 :]


def spelled(tokens: Tokens) -> str:
    return "".join(f"({spelled(token.inner)})" if token.kind == "group" else token.text for token in tokens)


def flattened(tokens: Tokens) -> Iterator[Token]:
    for token in tokens:
        yield from flattened(token.inner) if token.kind == "group" else (token,)


def _parameters(tokens: Tokens) -> list[tuple[str, bool]]:
    found = []
    for part in split_at(tokens, ","):
        keys = [token.key for token in part]
        if names := [key for key in keys if key not in ("optional", "byval", "byref", "paramarray")]:
            found.append((names[0], "byval" not in keys))
    return found


def _statements(source: str) -> Iterator[Statement]:
    """An If on one line comes as a block would."""
    for tokens, lines in _logical_lines(source):
        closers = []
        pending = split_at(tokens, ":")[::-1]
        while pending:
            if not (part := pending.pop()):
                continue
            if part[0].kind == "number":  # a line's label
                pending.append(part[1:])
            elif part[0].key in ("if", "elseif"):
                head, rest = around(part, "then")
                if part[0].key == "if" and (rest or pending):
                    closers.append(Statement((part[0]._replace(text="end"), part[0]), lines))
                pending.append(rest)
                yield Statement(head, lines)
            elif part[0].key != "case" and len(part) > 1 and (word := next((t for t in part if t.key == "else"), None)):
                before, after = around(part, "else")
                pending += [after, (word,), before]
            else:
                yield Statement(part, lines)
        yield from closers


def _logical_lines(source: str) -> Iterator[Statement]:
    levels: list[list[Token]] = [[]]
    line, is_spaced = 1, False
    for match in _TOKEN.finditer(source + "\n"):
        kind = match.lastgroup or "sign"
        text = match[kind][1:].removesuffix('"').replace('""', '"') if kind == "string" else match[kind].lower()
        token = Token(kind, text, match.start(), line, (), is_spaced)
        if match[0] == "\n":
            if levels[0]:
                yield Statement(tuple(levels[0]), (levels[0][0].line, line))
            levels = [[]]
        elif token.key == "(" and len(levels) < _DEEPEST:
            levels[-1].append(token._replace(kind="group"))
            levels.append([])
        elif token.key == ")" and len(levels) > 1:
            inner = tuple(levels.pop())
            levels[-1][-1] = levels[-1][-1]._replace(inner=inner)
        elif kind != "blank":
            levels[-1].append(token)
        line, is_spaced = line + match[0].count("\n"), kind == "blank"
