"""As much of JQL as a connector or its settings use here. What Jira would refuse is a JqlError."""

import operator
import re
from datetime import datetime

_TOKEN = re.compile(r'\s*(?:"((?:\\.|[^"\\])*)"|(>=|<=|!=|[=~<>(),])|([\w.-]+))', re.DOTALL)
_RESERVED = {"and", "or", "not", "in", "is", "if", "empty", "order", "by"}
_COMPARISONS = {"=": operator.eq, ">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


class JqlError(Exception):
    pass


class Query:
    """`fields` gives each field's values for an issue. `check` may refuse a field's value, and `zone` is the asker's."""

    def __init__(self, jql, fields, zone, check):
        self._fields, self._zone, self._check = fields, zone, check
        self._tokens = list(_tokens(jql))[::-1]
        self.is_bounded = self._peek() not in ("order", None)
        self.matches = self._any() if self.is_bounded else lambda issue: True
        self.order, self.is_descending = None, False
        if self._takes("order"):
            self._expect("by")
            self.order = self._field()
            self.is_descending = not self._takes("asc") and self._takes("desc")
        if self._tokens:
            raise JqlError(f"Expecting either 'OR' or 'AND' but got '{self._tokens[-1][1]}'.")

    def _any(self):
        return self._joined("or", any, lambda: self._joined("and", all, self._term))

    def _joined(self, word, combine, part):
        parts = [part()]
        while self._takes(word):
            parts.append(part())
        return lambda issue: combine(each(issue) for each in parts)

    def _term(self):
        if self._takes("not"):
            return _negated(self._term())
        if self._takes("("):
            inner = self._any()
            self._expect(")")
            return inner
        field = self._field()
        values = self._fields[field]
        if self._takes("is"):
            is_negated = self._takes("not")
            self._expect("empty")
            return lambda issue: bool(values(issue)) == is_negated
        if self._takes("~"):
            return _text_search(self._value(field)[1], values)
        if self._takes("!="):
            return _negated(self._compared(field, operator.eq))
        if self._takes("in"):
            self._expect("(")
            among = self._joined(",", any, lambda: self._compared(field, operator.eq))
            self._expect(")")
            return among
        if sign := next((sign for sign in _COMPARISONS if self._takes(sign)), None):
            return self._compared(field, _COMPARISONS[sign])
        raise JqlError(f"Expecting an operator after '{field}'.")

    def _compared(self, field, compare):
        kind, value = self._value(field)
        if field in ("updated", "created") and kind == "quoted":  # to the minute, in the asker's own zone
            value = datetime.fromisoformat(value).replace(tzinfo=self._zone, second=0).timestamp() * 1000
        elif field in ("updated", "created", "id"):
            value = int(value)
        else:
            value = value.lower()
        self._check(field, value)
        held = self._fields[field]
        return lambda issue: any(
            compare(each.lower() if isinstance(each, str) else each, value) for each in held(issue)
        )

    def _field(self):
        if (name := self._peek()) not in self._fields:
            raise JqlError(f"Field '{name}' does not exist or you do not have permission to view it.")
        self._tokens.pop()
        return name

    def _value(self, field):
        if not self._tokens or self._tokens[-1][0] == "sign" or self._peek() in _RESERVED:
            raise JqlError(f"Expecting a value for '{field}'.")
        return self._tokens.pop()

    def _peek(self):
        return (self._tokens[-1][1].lower() if self._tokens[-1][0] != "quoted" else "") if self._tokens else None

    def _takes(self, word):
        return self._peek() == word and bool(self._tokens.pop())

    def _expect(self, word):
        if not self._takes(word):
            raise JqlError(f"Expecting '{word}'.")


def _tokens(jql):
    position, jql = 0, jql.strip()
    while position < len(jql):
        if not (match := _TOKEN.match(jql, position)):
            raise JqlError(f"The character at {position} is reserved.")
        position = match.end()
        if match[1] is None:
            yield ("sign", match[2]) if match[2] else ("word", match[3])
        elif set(re.findall(r"\\(.)", match[1])) - set("\"'\\tnr "):
            raise JqlError("That is an illegal JQL escape sequence.")
        else:
            yield "quoted", re.sub(r"\\(.)", r"\1", match[1])


def _negated(condition):
    return lambda issue: not condition(issue)


def _text_search(value, texts):
    """The value is parsed a second time, as a query of its own."""
    if re.search(r'[-+&|!(){}\[\]^~*?\\:/"]|\b(?:AND|OR|NOT)\b', value) or not value.strip():
        raise JqlError(f"Unable to parse the text '{value}' for field 'text'.")
    wanted = _words(value)
    return lambda issue: wanted <= _words(" ".join(texts(issue)))


def _words(text):
    return {word.removesuffix("s") for word in re.findall(r"\w+", text.lower())}
