"""Parses JSON as people save it, keeping what an ordinary parser drops: spelling, repeated keys and comments."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from citewell.ingest.formats import limits
from citewell.ingest.formats.values import UnreadableError

_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*(?s:.*?)(?:\*/|\Z))")
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{,]\s*+,|(,)(?=\s*+[\]}}])")
_SURROGATE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)
_FENCE = re.compile(r"^```\w*+ *$", re.MULTILINE)  # as copied from a chat or a README
_SPACE = re.compile(r"\s*")
_UNFINISHED = re.compile(r'(?:"(?:[^"\\\n]|\\.)*+\\?|\\?[\w.+-]*)\s*')


class Number(str):
    """As written, since 1.10 may be a version and a long integer an id."""


@dataclass(frozen=True)
class Parsed:
    values: tuple[Any, ...]  # several where the text is JSON Lines
    lines: tuple[int, ...]  # on which each starts
    comments: tuple[tuple[int, str], ...] = ()  # with their lines


def parse(text: str) -> Parsed:
    text = _SURROGATE.sub(lambda match: "\\ufffd" if match[1] else match[0], text)  # no store takes half a pair
    try:
        return Parsed(*_values(text))
    except json.JSONDecodeError:
        text, comments = _without_comments(_FENCE.sub("", text))
    try:
        return Parsed(*_values(_TRAILING_COMMA.sub(lambda match: " " if match[1] else match[0], text)), comments)
    except json.JSONDecodeError as error:
        if text.lstrip().startswith(("{", "[")) and _UNFINISHED.fullmatch(text, error.pos) and _is_open(text):
            line = text.rstrip().count("\n") + 1
            raise UnreadableError(
                f"it is cut short: the JSON stops on line {line}; download or save it again"
            ) from None
        cause = error.msg.removesuffix(" at").replace("Expecting", "expected").replace("Invalid", "invalid")
        raise UnreadableError(
            f"it is not valid JSON at line {error.lineno}, column {error.colno} ({cause}); correct it there"
        ) from None


def parsed_or_none(text: str) -> Any:
    """For JSON within a string."""
    try:
        return next(iter(parse(text).values), None)
    except UnreadableError:
        return None


def _is_open(text: str) -> bool:
    bare = re.sub(_STRING, "", text)
    return bare.count("{") + bare.count("[") > bare.count("}") + bare.count("]")


def _values(text: str) -> tuple[tuple[Any, ...], tuple[int, ...]]:
    decoder = json.JSONDecoder(parse_float=Number, parse_int=Number, parse_constant=Number, object_pairs_hook=_object)
    values: list[Any] = []
    lines = []
    position, line, counted_to = 0, 1, 0
    while (start := _after_space(text, position)) < len(text):
        line, counted_to = line + text.count("\n", counted_to, start), start
        if values and "\n" not in text[position:start] and text[start] not in "{[":
            raise json.JSONDecodeError("more follows the value", text, start)
        try:
            value, position = decoder.raw_decode(text, start)
        except RecursionError:
            limits.NESTING.require(float("inf"))
        _require_shallow(value)
        values.append(value)
        lines.append(line)
    return tuple(values), tuple(lines)


def _after_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A key that is stated again is kept too, with its number."""
    entries = dict(pairs)
    if len(entries) < len(pairs):
        entries = {}
        seen: Counter[str] = Counter()
        for key, value in pairs:
            own_key = key
            while own_key in entries:
                seen[key] += 1
                own_key = f"{key} ({seen[key] + 1})"
            entries[own_key] = value
    return entries


def _require_shallow(value: Any) -> None:
    level, depth = [value], 0
    while level := [one for one in level if isinstance(one, dict | list)]:
        limits.NESTING.require(depth := depth + 1)
        level = [inner for one in level for inner in (one.values() if isinstance(one, dict) else one)]


def _without_comments(text: str) -> tuple[str, tuple[tuple[int, str], ...]]:
    """Comments give way to spaces, so that an error's line and column are those of the file."""
    comments: list[tuple[int, str]] = []
    line, counted_to = 1, 0

    def blanked(match: re.Match[str]) -> str:
        nonlocal line, counted_to
        if not match[1]:
            return match[0]
        line, counted_to = line + text.count("\n", counted_to, match.start()), match.start()
        if words := " ".join(match[1][2:].removesuffix("*/").split()):
            comments.append((line, words))
        return re.sub(r"[^\n]", " ", match[1])

    return _COMMENT.sub(blanked, text), tuple(comments)
