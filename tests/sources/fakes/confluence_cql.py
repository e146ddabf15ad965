"""As much of CQL as the fake Confluence needs. It is evaluated from left to right, and `~` parses its value again."""

import re

_TOKEN = re.compile(r'\s*(?:"((?:\\.|[^"\\])*)"|(!=|[=~(),])|(\w+))', re.DOTALL)
_RESERVED = {"and", "or", "not", "in", "if", "order", "by", "null", "empty"}
_TEXT_SYNTAX = re.compile(r'[+&|!(){}\[\]^~*?\\:/"]|(?<!\w)-|\b(?:AND|OR|NOT)\b')


class CqlError(Exception):
    pass


def parse(cql):
    """A function of a dict with `type`, `space` and `text`."""
    tokens, position = [], 0
    while cql[position:].strip():
        if not (match := _TOKEN.match(cql, position)):
            raise CqlError(f"unexpected character at {position}")
        is_quoted = match[1] is not None
        tokens.append((is_quoted, re.sub(r"\\(.)", r"\1", match[1]) if is_quoted else match[2] or match[3]))
        position = match.end()
    test = _expression(tokens)
    if _takes(tokens, "order") and not (_takes(tokens, "by") and _takes(tokens, "created")):
        raise CqlError("no such order")
    if tokens:
        raise CqlError(f"unexpected {tokens[0][1]}")
    return test


def _takes(tokens, word):
    if is_next := bool(tokens) and not tokens[0][0] and tokens[0][1].lower() == word:
        tokens.pop(0)
    return is_next


def _expect(tokens, word):
    if not _takes(tokens, word):
        raise CqlError(f"expected {word}")


def _expression(tokens):
    test = _clause(tokens)
    while join := all if _takes(tokens, "and") else any if _takes(tokens, "or") else None:
        test = _joined(join, test, _clause(tokens))
    return test


def _joined(join, *tests):
    return lambda row: join(test(row) for test in tests)


def _clause(tokens):
    if _takes(tokens, "("):
        test = _expression(tokens)
        _expect(tokens, ")")
        return test
    field = _value(tokens)
    if field == "text":
        _expect(tokens, "~")
        if _TEXT_SYNTAX.search(value := _value(tokens)) or not _words(value):
            raise CqlError("the text cannot be parsed")
        return lambda row: _words(value) <= _words(row["text"])
    if field not in ("type", "space"):
        raise CqlError(f"no field {field}")
    if _takes(tokens, "="):
        values = [_value(tokens)]
    else:
        _expect(tokens, "in")
        _expect(tokens, "(")
        values = [_value(tokens)]
        while _takes(tokens, ","):
            values.append(_value(tokens))
        _expect(tokens, ")")
    return lambda row: row[field].lower() in map(str.lower, values)


def _value(tokens):
    if not tokens or (not tokens[0][0] and (tokens[0][1].lower() in _RESERVED or not tokens[0][1].isalnum())):
        raise CqlError("expected a value")
    return tokens.pop(0)[1]


def _words(text):
    return {word.removesuffix("s") for word in re.findall(r"\w+", text.lower())}
