"""A forgiving reader of SQL's words. sqlglot's own gives up on a whole script over one stray quote."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

_BACKSLASH_IS_PLAIN = {
    "postgres",
    "duckdb",
    "tsql",
    "fabric",
    "oracle",
    "trino",
    "presto",
    "athena",
    "sqlite",
    "teradata",
}
_PLACEHOLDER = r"\$\{[^{}\n]*\}|\{\{[^{}]*\}\}|\{[A-Za-z_][\w.]*\}|%\(\w+\)[sd]|(?<![\w)])%s\b|\$\(\w+\)"
_STAND_IN = re.compile(r"__slot_([0-9a-f]+)__", re.IGNORECASE)


class Token(NamedTuple):
    kind: str  # comment, body (between dollar quotes), string, quoted, word, stray (never closed) or sign
    text: str
    start: int
    key: str  # a word in lower case, or a sign; empty for the rest, so that quoted text never acts as a keyword

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokens_of(sql: str, dialect: str, start: int = 0, end: int | None = None) -> list[Token]:
    escapes = dialect not in _BACKSLASH_IS_PLAIN
    readings = []
    for pattern in (_pattern(dialect, escapes), _pattern(dialect, not escapes)):
        tokens = [_token(match) for match in pattern.finditer(sql, start, len(sql) if end is None else end)]
        if not any(token.kind == "stray" for token in tokens):
            return tokens
        readings.append(tokens)
    return readings[0]


def outermost(tokens: Sequence[Token], start: int = 0) -> Iterator[tuple[int, str]]:
    """The place and key of each token outside all parentheses and CASE expressions, with the openers of those."""
    depth = cases = 0
    for place in range(start, len(tokens)):
        key = tokens[place].key
        if not depth and not cases:
            yield place, key
        if key in ("(", ")"):
            depth = depth + 1 if key == "(" else max(depth - 1, 0)
        elif key in ("case", "end") and not depth:
            cases = cases + 1 if key == "case" else max(cases - 1, 0)


def keys_at(tokens: Sequence[Token], start: int, count: int) -> tuple[str, ...]:
    """Exactly `count` keys, padded past the end."""
    keys = tuple(token.key for token in tokens[start : start + count])
    return keys + ("",) * (count - len(keys))


def spelling(tokens: Sequence[Token]) -> tuple[str, ...]:
    """Each token in lower case, unless its case may matter: quoted text, placeholders, and keys in a JSON path."""
    words, in_path = [], False
    for place, token in enumerate(tokens):
        previous = tokens[place - 1].key if place else ""
        in_path = previous == ":" or (in_path and (previous in (".", "[") or token.key in (".", "[", "]")))
        words.append(token.text if in_path or has_placeholder(token.text) else token.key or token.text)
    return tuple(words)


def parsable_text(tokens: Sequence[Token]) -> str:
    """The tokens without comments, and with a plain name standing in for each placeholder."""
    pieces, previous_end = [], tokens[0].start
    for token in tokens:
        text = token.text
        if token.kind == "word" and not text.isidentifier():
            text = re.sub(_PLACEHOLDER, lambda match: f"__slot_{match[0].encode(errors='replace').hex()}__", text)
        pieces.append(text if token.start == previous_end else " " + text)
        previous_end = token.end
    return "".join(pieces)


def with_placeholders(text: str) -> str:
    """Undoes the stand-ins of `parsable_text`."""

    def written(match: re.Match[str]) -> str:
        return match[0] if len(match[1]) % 2 else bytes.fromhex(match[1]).decode(errors="replace")

    return _STAND_IN.sub(written, text)


def has_placeholder(text: str) -> bool:
    return not text.isidentifier() and bool(re.search(_PLACEHOLDER, text))


def printable(text: str, limit: int = 160) -> str:
    """Text from a file, made safe and short enough for a sentence."""
    text = "".join(letter if letter.isprintable() else " " for letter in text[: limit + 1])
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def _token(match: re.Match[str]) -> Token:
    kind, text = match.lastgroup or "sign", match[0]
    return Token(kind, text, match.start(), text.lower() if kind in ("word", "sign") else "")


@cache
def _pattern(dialect: str, escapes: bool) -> re.Pattern[str]:
    def between(quote: str, escaped: bool) -> str:
        inside = rf"[^{quote}\\]++|\\." if escaped else rf"[^{quote}]++"
        doubled = "" if dialect == "bigquery" else f"|{quote}{quote}"
        return rf"{quote}(?:{inside}{doubled})*+{quote}"

    comments = [r"--[^\n\r]*", r"/\*.*?\*/", r"\{\#.*?\#\}"]
    strings = [between("'", escapes)]
    quoted = ["`[^`]*`"]
    if dialect in ("bigquery", "mysql", "databricks", "spark", "hive"):
        strings.append(between('"', escapes))
    else:
        quoted.append(between('"', False))
    if dialect in ("bigquery", "mysql"):
        comments.append(r"\#[^\n\r]*")
    if dialect in ("snowflake", ""):
        comments.append(r"(?<![:/])//[^\n\r]*")
    if dialect == "bigquery":
        strings[:0] = [r"'''(?:\\.|[^\\])*?'''", r'"""(?:\\.|[^\\])*?"""']
    if dialect in ("tsql", "fabric"):
        quoted.append(r"\[[^\]\n]*\]")
    if dialect in ("postgres", "duckdb"):
        strings.insert(0, "[eE]" + between("'", True))
    kinds = {
        "comment": "|".join(comments),
        "body": "(?!)" if dialect == "mysql" else r"\$(?P<tag>[A-Za-z_]*)\$.*?\$(?P=tag)\$",
        "string": "|".join(strings),
        "quoted": "|".join(quoted),
        "word": rf"(?:[@#]{{1,2}}(?=\w))?(?:\w++|{_PLACEHOLDER}|(?<=\w)\$(?=\w))+",
        "stray": r"['\"`]|/\*.*",
        "sign": r"<>|!=|<=|>=|::|:=|\|\||=>|[^\s\ufeff]",
    }
    return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items()), re.DOTALL)
