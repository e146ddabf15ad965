"""Cuts a script into statements, opening blocks and procedure bodies so that each statement stands alone."""

import re
from collections.abc import Iterator, Sequence

from citewell.lineage.sql.tokens import Token, keys_at, outermost, tokens_of

Tokens = Sequence[Token]

_BATCH_END = re.compile(r"^[ \t]*(go)(?:[ \t]+\d+)?[ \t\r]*(?:--.*)?$|^(/)[ \t\r]*$", re.IGNORECASE | re.MULTILINE)
_HEADING_ENDS = {
    **dict.fromkeys(("if", "elseif", "elsif", "when", "exception"), ("then",)),
    **dict.fromkeys(("while", "for"), ("do", "loop")),
}
_TRANSACTION_WORDS = ("transaction", "tran", "work", "isolation")
_TSQL_STARTS = re.compile(
    "select|with|insert|update|delete|merge|create|alter|drop|truncate|declare|set|exec|execute|if|else|while|begin|end"
    "|print|return|commit|rollback|use|grant|raiserror|throw|open|close|deallocate"
)
_TSQL_CONTINUES = {
    "with": ("select", "insert", "update", "delete", "merge"),
    "insert": ("select", "exec", "execute", "values"),
    "update": ("set",),
    "alter": ("alter", "drop", "set"),
    "grant": ("select", "insert", "update", "delete", "execute"),
}
_TSQL_LEADS_ON = ("union", "all", "except", "intersect", "as", "for", "then", "or", "on", ",", ".")


def split(sql: str, dialect: str, start: int = 0, end: int | None = None) -> Iterator[Tokens]:
    """Each statement's tokens, without comments. The heading of a block counts as a statement."""
    for tokens in _delimited(sql, dialect, start, end):
        for statement in _tsql_statements(tokens) if dialect in ("tsql", "fabric") else [tokens]:
            while length := _heading_length(statement):
                yield statement[:length]
                statement = statement[length:]
            if body := _sql_body(statement):
                yield [token for token in statement if token is not body]
                quote = body.text.index("$", 1) + 1
                yield from split(sql, dialect, body.start + quote, body.end - quote)
            elif statement:
                yield statement


def created_kind(tokens: Tokens) -> str:
    """What a CREATE or ALTER is about: "table", "view", "function" and so on; empty for what holds no rows or code."""
    kinds = ("table", "view", "function", "macro", "procedure", "proc", "task", "trigger", "pipe", "stream", "model")
    if tokens[0].key not in ("create", "alter", "replace"):
        return ""
    for place, token in enumerate(tokens[:12]):
        if token.key in ("index", "schema", "database", "role", "user", "policy", "sequence", "stage", "type", "("):
            break
        if token.key in kinds and keys_at(tokens, place, 2) != ("table", "function"):
            return "procedure" if token.key == "proc" else token.key
    return ""


def _delimited(sql: str, dialect: str, start: int, end: int | None) -> Iterator[Tokens]:
    batch_ends = {
        match.start(match.lastindex or 0): match.end()
        for match in _BATCH_END.finditer(sql, start)
        if (dialect in ("tsql", "fabric") and match[1]) or (dialect == "oracle" and match[2])
    }
    statement: list[Token] = []
    skip_to = 0
    for token in tokens_of(sql, dialect, start, end):
        if token.key == ";" or token.start in batch_ends:
            if statement:
                yield statement
            statement, skip_to = [], batch_ends.get(token.start, 0)
        elif token.kind != "comment" and token.start >= skip_to:
            statement.append(token)
    if statement:
        yield statement


def _tsql_statements(tokens: Tokens) -> Iterator[Tokens]:
    """T-SQL needs no semicolons: a statement ends where a word begins one that cannot belong to it."""
    start, verb = 0, tokens[0].key
    for place, key in outermost(tokens):
        if place == start:
            continue
        previous = tokens[place - 1].key
        if key in _TSQL_CONTINUES.get(verb, ()):
            verb = key if verb == "with" else verb if verb in ("alter", "grant") else ""
        elif _TSQL_STARTS.fullmatch(key):
            if previous == "as" and created_kind(tokens[start:place]) in ("procedure", "trigger"):
                pass
            elif (previous in _TSQL_LEADS_ON and verb != "set") or not _begins_statement(tokens, place, verb):
                verb = "with" if key == "with" and previous == "as" else verb
                continue
            yield tokens[start:place]
            start, verb = place, key
    yield tokens[start:]


def _begins_statement(tokens: Tokens, place: int, verb: str) -> bool:
    key, second, third, fourth = keys_at(tokens, place, 4)
    if key == "with":
        return second != "(" and (third == "(" or (third, fourth) == ("as", "("))
    if key == "if":
        return tokens[place - 1].key not in ("table", "view", "procedure", "function", "index", "schema")
    if key in ("exec", "execute"):
        return second != "as"
    return not (key == "set" and verb == "merge" and tokens[place - 1].key == "update")


def _heading_length(tokens: Tokens) -> int:
    """How many tokens open a block before its first statement begins."""
    first, second, third = keys_at(tokens, 0, 3)
    if first == "begin":
        return 0 if second in _TRANSACTION_WORDS else 2 if second in ("try", "catch", "atomic") else 1
    if first in ("else", "loop", "repeat"):
        return 1
    if second == ":" and third in ("begin", "loop", "while", "for", "repeat"):
        return 2
    if first in _HEADING_ENDS:
        return next((place + 1 for place, key in outermost(tokens) if key in _HEADING_ENDS[first]), 0)
    if first == "case":
        return next((place for place, key in outermost(tokens, 1) if key == "when"), 0)
    if tokens and created_kind(tokens) in ("procedure", "task") and not any(token.kind == "body" for token in tokens):
        for place, key in outermost(tokens):
            following = tokens[place + 1 : place + 2]
            if key == "begin":
                return place
            if key in ("as", "is") and following and following[0].key not in ("", "caller", "owner"):
                return place + 1
    return 0


def _sql_body(tokens: Tokens) -> Token | None:
    """The dollar-quoted body of a procedure or an anonymous block, if it is written in SQL."""
    body = next((token for token in tokens if token.kind == "body"), None)
    if body is None:
        return None
    languages = {keys_at(tokens, place + 1, 1)[0] for place, key in outermost(tokens) if key == "language"}
    if not languages <= {"sql", "plpgsql", ""}:
        return None
    runs = tokens[0].key == "do" or keys_at(tokens, 0, 2) == ("execute", "immediate")
    writes = re.search(r"\b(?:insert|merge)\s+into\b|\bdelete\s+from\b|\bupdate\s+\S+\s+set\b", body.text.lower())
    kind = created_kind(tokens)
    return body if runs or kind == "procedure" or (kind == "function" and writes) else None
