"""Drive's two small languages: masks of fields, and queries."""

import re
from functools import partial

from tests.sources.fakes.service import Reply

_TEXT = r"(?:[^'\\]|\\.)*"
_TOKEN = re.compile(
    rf"(?P<sign>[()]|and\b|or\b)|'(?P<parent>{_TEXT})' in parents|trashed ?= ?(?P<trashed>true|false)"
    rf"|fullText contains '(?P<text>{_TEXT})'|mimeType = '(?P<type>{_TEXT})'|mimeType != '(?P<other_type>{_TEXT})'"
)
_TESTS = {
    "parent": lambda value, file, _: file.parent == value,
    "trashed": lambda value, _, is_trashed: is_trashed == (value == "true"),
    "text": lambda value, file, _: _holds(value, file),
    "type": lambda value, file, _: file.mime_type == value,
    "other_type": lambda value, file, _: file.mime_type != value,
}


def error(status, reason, message="", headers=None):
    entry = {"domain": "usageLimits" if "Limit" in reason else "global", "reason": reason, "message": message or reason}
    return Reply(status, {"error": {"code": status, "message": message or reason, "errors": [entry]}}, headers or {})


def matcher(query):
    """The parents that it names, and a test of (file, is in the bin). With no query, the bin is listed too."""
    tokens, parents = [], []
    while query := query.lstrip():
        if not (token := _TOKEN.match(query)):
            raise error(400, "invalid", "Invalid Value")
        tokens.append(token)
        query = query[token.end() :]

    def takes(sign):
        return bool(tokens) and tokens[0]["sign"] == sign and tokens.pop(0)

    def joined(sign, combine, operand):
        tests = [operand()]
        while takes(sign):
            tests.append(operand())
        return lambda *facts: combine(test(*facts) for test in tests)

    def either():
        return joined("or", any, lambda: joined("and", all, term))

    def term():
        if takes("("):
            if (inner := either()) and takes(")"):
                return inner
        elif tokens and not tokens[0]["sign"]:
            name, value = (token := tokens.pop(0)).lastgroup, re.sub(r"\\(.)", r"\1", token[token.lastgroup])
            parents.extend([value] * (name == "parent"))
            return partial(_TESTS[name], value)
        raise error(400, "invalid", "Invalid Value")

    test = either() if tokens else lambda *_: True
    if tokens:
        raise error(400, "invalid", "Invalid Value")
    return parents, test


def _holds(text, file):
    """Whole words, which in double quotes must be next to each other."""
    body = file.body.decode(errors="replace") if isinstance(file.body, bytes) else str(file.body).replace("\\n", " ")
    held, asked = (re.findall(r"\w+", each.lower()) for each in (f"{file.name} {body}", text))
    return f" {' '.join(asked)} " in f" {' '.join(held)} " if text.startswith('"') else set(asked) <= set(held)


def mask_of(fields):
    """`a,b(c,d)` as {"a": {}, "b": {"c": {}, "d": {}}}."""
    open_masks, name = [{}], None
    for token in re.findall(r"\w+|\S", fields):
        if token == "(":
            open_masks.append(open_masks[-1][name])
        elif token == ")" and len(open_masks) > 1:
            open_masks.pop()
        elif token.isidentifier():
            open_masks[-1][name := token] = {}
        elif token != ",":
            raise error(400, "invalidParameter", f"Invalid field selection {fields}")
    if len(open_masks) > 1:
        raise error(400, "invalidParameter", f"Invalid field selection {fields}")
    return open_masks[0]


def masked(value, mask):
    if isinstance(value, list):
        return [masked(each, mask) for each in value]
    if not mask or not isinstance(value, dict):
        return value
    return {key: masked(each, mask[key]) for key, each in value.items() if key in mask}


def unknown_fields(mask, schema, schemas):
    """The names in a mask that the OpenAPI file does not have, for which Google answers 400."""
    while "$ref" in schema or "items" in schema:
        schema = schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema["items"]
    for name, inner in mask.items():
        if name in schema.get("properties", {}):
            yield from unknown_fields(inner, schema["properties"][name], schemas)
        else:
            yield name
