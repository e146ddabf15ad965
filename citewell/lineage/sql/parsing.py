"""Turns a script into statements with syntax trees, as far as any dialect can parse them."""

import logging
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from typing import Literal

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError

from citewell.lineage.sql.dialects import dialects_to_try, guessed_dialect, known_dialect
from citewell.lineage.sql.splitting import Tokens, created_kind, split
from citewell.lineage.sql.tokens import keys_at, outermost, parsable_text, printable, with_placeholders

# data: reads or writes rows. definition: names a variable or a function. control: steers what other statements do.
# inert: bears on no result. opaque: may move data in a way that its text does not show.
Role = Literal["data", "definition", "control", "inert", "opaque"]

_INERT = re.compile(
    "grant|revoke|deny|comment|show|describe|desc|explain|analyze|vacuum|optimize|print|commit|rollback|start|savepoint"
    "|release|lock|unlock|refresh|msck|reindex|checkpoint|collect|raise|raiserror|throw|assert|install|null|uncache"
)
_CONTROL = re.compile(
    "use|begin|end|if|elseif|elsif|else|case|when|exception|while|loop|repeat|until|for|do|break|leave|continue|iterate"
    "|exit|return|open|close|deallocate|fetch|drop|undrop|unset|reset|pragma|attach|detach|delimiter"
)
_TYPE = re.compile(
    r"(?:big|small)?int(?:eger)?|number|numeric|decimal|float|n?varchar2?|char|text|string|boolean|date|timestamp\w*"
    "|variant|record|constant|default"
)
_TABLE_CHANGES = {"rename", "swap", "exchange", "append", "switch", "attach", "as"}
_STATEMENTS = (exp.Query, exp.Values, exp.Create, exp.Insert, exp.MultitableInserts, exp.Merge, exp.Update, exp.Delete)
_OTHER_STATEMENTS = (exp.Alter, exp.TruncateTable, exp.Copy, exp.LoadData, exp.Cache, exp.Pivot)

_quiet = ContextVar("quiet", default=False)
logging.getLogger("sqlglot").addFilter(lambda _: not _quiet.get())


@dataclass(frozen=True)
class Statement:
    tokens: Tokens
    lines: tuple[int, int]
    role: Role
    dialect: str  # empty if nothing shows which it is
    tree: exp.Expr | None = None  # for a definition, its value
    text: str = ""  # what the tree was parsed from
    defines: tuple[str, ...] = ()  # variables, or a function as "name()"
    problem: str = ""
    unparsed: Tokens = ()  # options that the tree leaves out


@dataclass(frozen=True)
class Parsed:
    statements: tuple[Statement, ...]
    dialect: str


@contextmanager
def quietly() -> Iterator[None]:
    """Keeps sqlglot from logging what is reported as a problem anyway."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


def parse(sql: str, dialect: str) -> Parsed:
    named = known_dialect(dialect)
    likeliest = named or guessed_dialect(sql)
    order = dialects_to_try(likeliest, named=bool(named))
    line_ends = [match.start() for match in re.finditer("\n", sql)]
    statements: list[Statement] = []
    for tokens in split(sql, likeliest):
        lines = (bisect_left(line_ends, tokens[0].start) + 1, bisect_left(line_ends, tokens[-1].end - 1) + 1)
        statement = Statement(tokens, lines, _role(tokens), likeliest)
        if statement.role == "data" and statements and _continues_declarations(statements[-1], tokens):
            statement = replace(statement, role="definition")
        if statement.role == "data":
            statement = _with_tree(statement, order)
        elif statement.role == "definition":
            statement = _with_value(statement, order)
        elif statement.role == "opaque":
            statement = replace(statement, problem=f"cannot tell which data this moves: {opening_words(tokens)}")
        statements.append(statement)
    used = Counter(statement.dialect for statement in statements if statement.role == "data" and statement.dialect)
    return Parsed(tuple(statements), named or max(used, key=used.__getitem__, default=order[0]))


def opening_words(tokens: Tokens, limit: int = 60) -> str:
    return printable(with_placeholders(parsable_text(tokens[:limit])), limit)


def _role(tokens: Tokens) -> Role:
    first, second = keys_at(tokens, 0, 2)
    keys = {token.key for token in tokens}
    kind = created_kind(tokens)
    if first in ("declare", "set", "let") or second == ":=" or kind in ("function", "macro"):
        return "opaque" if keys & {"cursor", "execute", "call"} and not kind else "definition"
    if kind == "procedure":
        hidden = any(token.kind in ("body", "string") and len(token.text.split()) > 3 for token in tokens[-3:])
        return "opaque" if hidden or "handler" in keys else "control"
    if first == "alter":
        moves = kind in ("table", "view") and any(key in _TABLE_CHANGES for _, key in outermost(tokens))
        return "data" if moves or (kind == "table" and keys & {"add", "drop"}) else "control"
    if first == "create" and kind not in ("table", "view"):
        return "control" if kind == "task" else "opaque" if kind or "clone" in keys else "inert"
    if first in ("call", "exec", "execute", "perform", "unload", "export", "put", "get"):
        return "control" if len(tokens) == 2 and second == "immediate" else "opaque"
    if first in ("for", "return", "open") and "select" in keys:
        return "opaque"
    if _INERT.fullmatch(first) or (first, second) == ("update", "statistics"):
        return "inert"
    return "control" if _CONTROL.fullmatch(first) or second == ":" else "data"


def _continues_declarations(previous: Statement, tokens: Tokens) -> bool:
    """Before the BEGIN of a block, `total number` declares a variable without any keyword."""
    opens_body = created_kind(previous.tokens) == "procedure" and previous.tokens[-1].key in ("is", "as")
    follows = opens_body or (previous.role == "definition" and previous.tokens[0].key not in ("set", "let", "create"))
    return follows and len(tokens) > 1 and bool(_TYPE.fullmatch(tokens[1].key)) and tokens[0].key != "select"


def _with_tree(statement: Statement, order: tuple[str, ...]) -> Statement:
    tokens = statement.tokens
    attempts: list[tuple[Tokens, Tokens]] = [(tokens, ())]
    if keys_at(tokens, 0, 2) == ("create", "snapshot"):
        attempts.append(([tokens[0], *tokens[2:]], tokens[1:2]))
    elif keys_at(tokens, 0, 2) == ("replace", "into"):
        attempts = [([tokens[0]._replace(text="insert "), *tokens[1:]], tokens[:1])]
    elif options := _create_options(tokens):
        attempts.append(([*tokens[: options.start], *tokens[options.stop :]], tokens[options]))
    errors = []
    for dialect in order:
        for kept, unparsed in attempts:
            try:
                tree = sqlglot.parse_one(parsable_text(kept), dialect)
            except RecursionError:
                return replace(statement, problem=f"could not parse {opening_words(tokens)} (it is nested too deeply)")
            except Exception as error:  # sqlglot also fails with errors that are not its own
                errors.append(error)
                continue
            if isinstance(tree, _STATEMENTS + _OTHER_STATEMENTS):
                shown = statement.dialect if dialect == order[0] else dialect
                return replace(statement, tree=tree, text=parsable_text(kept), dialect=shown, unparsed=unparsed)
    if tokens[0].key == "alter" and not _TABLE_CHANGES & {token.key for token in tokens}:
        return replace(statement, role="control")
    return replace(statement, problem=f"could not parse {opening_words(tokens)}{_cause(errors)}")


def _cause(errors: list[Exception]) -> str:
    error = errors[0] if errors else None
    if isinstance(error, ParseError) and error.errors and (word := error.errors[0].get("highlight")):
        return f" (near {printable(with_placeholders(word + (error.errors[0].get('end_context') or '')), 40)})"
    return ""


def _create_options(tokens: Tokens) -> slice | None:
    """What stands between the name (and columns) of a new table and its query: where vendors differ most."""
    kind = created_kind(tokens)
    if kind not in ("table", "view") or tokens[0].key != "create":
        return None
    start = next(place for place, token in enumerate(tokens) if token.key == kind) + 1
    start += 4 if keys_at(tokens, start, 3) == ("if", "not", "exists") else 1
    while keys_at(tokens, start, 1)[0] in (".", "-"):
        start += 2
    places = list(outermost(tokens, start))
    if places and places[0][1] == "(":
        places = places[1:]
    for place, key in places:
        if key == "as" and keys_at(tokens, place + 1, 1)[0] in ("select", "with", "("):
            return slice(places[0][0], place) if place > places[0][0] else None
    is_plain = places and not {"select", "like", "clone", "as"} & {key for _, key in places}
    return slice(places[0][0], len(tokens)) if is_plain and places[0][0] > start else None


def _with_value(statement: Statement, order: tuple[str, ...]) -> Statement:
    """Names what a definition defines, and parses its value where that holds a query."""
    tokens = statement.tokens
    if created_kind(tokens):
        name = next((tokens[place - 1].text for place, key in outermost(tokens) if key == "("), "")
        return replace(statement, defines=(name.strip('`"').rpartition(".")[2].lower() + "()",))
    named = tokens[1:] if tokens[0].key in ("declare", "set", "let") else tokens
    keys = takewhile(lambda key: key not in ("=", ":=", "default", "<", "table"), (token.key for token in named))
    names = [key for before, key in pairwise([",", *keys]) if before in ("(", ",")]
    statement = replace(statement, defines=tuple(name for name in names if name.lstrip("@").isidentifier()))
    if not {"select", "from"} <= {token.key for token in tokens}:
        return statement
    start = next((place + 1 for place, key in outermost(tokens) if key in ("=", ":=", "default")), len(tokens))
    for dialect in order:
        with suppress(Exception):
            text = f"select {parsable_text(tokens[start:])}"
            return replace(statement, tree=sqlglot.parse_one(text, dialect), text=text)
    return replace(statement, problem=f"could not parse {opening_words(tokens)}")
