"""Pieces of SQL as their author wrote them, for use in a sentence."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain, product

import sqlglot
from sqlglot import exp

from citewell.lineage.sql.fingerprints import fingerprint, unwrapped
from citewell.lineage.sql.parsing import Statement
from citewell.lineage.sql.tokens import Token, printable, spelling, tokens_of, with_placeholders

SHORT = 70  # an expression that is quoted whole

_PREFIXES = re.compile(r"\bdbt_(?:ref|source)\.")
_BOUNDARIES = {",", "and", "or", "as", "select", "from", "where", "when", "then", "else", "on", "join", "union"}
_OPENERS, _CLOSERS = ("(", "[", "case"), (")", "]", "end")
_FURTHEST_EDGE = 14
_MOST_TRIES = 16
_DEEPEST_ENCLOSING = 3
_CONTEXT_WORDS = 2


class Quoter:
    """sqlglot writes `v:a::int` back as `CAST(GET_PATH(v, 'a') AS INT)`, which its author would not recognise.

    It records the places of names and literals only, so the edges of an expression are found by parsing outwards.
    """

    def __init__(self, statement: Statement) -> None:
        self._text = statement.text
        self._dialect = statement.dialect or "snowflake"
        self._quoted: dict[int, tuple[exp.Expr, str]] = {}

    def __call__(self, node: exp.Expr) -> str:
        """In full; `shortened` makes it fit for a sentence."""
        if id(node) not in self._quoted:
            self._quoted[id(node)] = node, self._quote(unwrapped(node) if isinstance(node, exp.Paren) else node)
        return self._quoted[id(node)][1]

    @cached_property
    def _tokens(self) -> list[Token]:
        return tokens_of(self._text, self._dialect)

    def _quote(self, node: exp.Expr) -> str:
        if isinstance(node, exp.If) and isinstance(node.parent, exp.Case) and node.arg_key == "ifs":
            return f"when {self(node.this)} then {self(node.args['true'])}"
        if isinstance(node, exp.Alias):
            return f"{self(node.this)} as {node.alias.lower()}"
        if isinstance(node, exp.PropertyEQ):
            return f"{self(node.expression)} as {node.name.lower()}"
        wanted = fingerprint(node)
        for tokens in self._spans(node) if isinstance(node, exp.Condition | exp.Query) else ():
            with suppress(Exception):
                if (
                    fingerprint(sqlglot.parse_one(self._text[tokens[0].start : tokens[-1].end], self._dialect))
                    == wanted
                ):
                    return written(tokens)
        return written(tokens_of(node.sql(self._dialect, comments=False), self._dialect))

    def _spans(self, node: exp.Expr) -> Iterator[Sequence[Token]]:
        places = [part.meta["start"] for part in node.walk() if "start" in part.meta]
        if not places:
            return
        tokens = self._tokens
        first, last = (
            bisect_right(tokens, place, key=lambda token: token.start) - 1 for place in (min(places), max(places))
        )
        depth = lowest = 0
        for token in tokens[first : last + 1]:
            depth += _step(token)
            lowest = min(lowest, depth)
        for enclosing in range(_DEEPEST_ENCLOSING):
            lefts = self._edges(first, -1, enclosing - lowest)
            rights = self._edges(last, 1, enclosing + depth - lowest)
            spans = sorted(product(lefts, rights), key=lambda edges: edges[1] - edges[0])
            yield from (tokens[left : right + 1] for left, right in spans[:_MOST_TRIES])

    def _edges(self, place: int, direction: int, unclosed: int) -> list[int]:
        """Places further out at which all brackets are closed."""
        edges = [] if unclosed else [place]
        while 0 <= (place := place + direction) < len(self._tokens) and len(edges) < _FURTHEST_EDGE:
            token = self._tokens[place]
            if not unclosed and token.key in _BOUNDARIES:
                break
            unclosed += _step(token) * direction
            if unclosed < 0:
                break
            if not unclosed:
                edges.append(place)
        return edges


def written(tokens: Sequence[Token]) -> str:
    pieces = []
    for place, (token, word) in enumerate(zip(tokens, spelling(tokens), strict=True)):
        previous = tokens[place - 1]
        touches = not place or previous.end == token.start or previous.key in ("(", "[") or token.key in (")", "]", ",")
        pieces.append(word if touches else " " + word)
    return with_placeholders("".join(pieces))


def shortened(text: str, limit: int = 160) -> str:
    return printable(_PREFIXES.sub("", with_placeholders(text)), limit)


def changed_words(before: Sequence[Token], after: Sequence[Token], most: int = 3) -> list[str]:
    """What differs word by word, for where the syntax tree is of no help."""
    old, new = _phrases(before), _phrases(after)
    matcher = SequenceMatcher(None, list(map(spelling, old)), list(map(spelling, new)))
    sentences = []
    for changes in matcher.get_grouped_opcodes(_CONTEXT_WORDS):
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = changes[0], changes[-1]
        was, now = written([*chain(*old[old_start:old_end])]), written([*chain(*new[new_start:new_end])])
        sentences.append("changed {} to {}".format(*contrasted(was, now)))
    if len(sentences) > most + 1:
        sentences[most:] = [f"changed {len(sentences) - most} more places"]
    return sentences


def contrasted(was: str, now: str) -> tuple[str, str]:
    """Both in short, leaving out what they share if it would hide how they differ."""
    inner = min(was, now, key=len)
    if len(inner) > SHORT and inner in max(was, now, key=len):
        was, now = (text.replace(inner, shortened(inner, 40)) for text in (was, now))
    elif was != now and shortened(was) == shortened(now):
        shared = next((place for place, (a, b) in enumerate(zip(was, now, strict=False)) if a != b), len(inner))
        start = max(was.rfind(" ", 0, max(shared - 20, 0)) + 1, shared - 60)
        was, now = "…" + was[start:], "…" + now[start:]
    return shortened(was), shortened(now)


def _phrases(tokens: Sequence[Token]) -> list[list[Token]]:
    """Each token alone, except that a dotted name stays in one piece."""
    phrases: list[list[Token]] = []
    for token in tokens:
        if phrases and "." in (token.key, phrases[-1][-1].key):
            phrases[-1].append(token)
        else:
            phrases.append([token])
    return phrases


def _step(token: Token) -> int:
    return (token.key in _OPENERS) - (token.key in _CLOSERS)
