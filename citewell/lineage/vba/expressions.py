"""The value of an expression at one point in a procedure, and what is done there with texts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from citewell.lineage.declarations import Lines
from citewell.lineage.vba.built_ins import CONSTANTS, built_in
from citewell.lineage.vba.recognition import Use, as_statement, runs_sql, use_by_name
from citewell.lineage.vba.syntax import Procedure, Token, Tokens, around, keys_of, spelled, split_at
from citewell.lineage.vba.texts import (
    UNKNOWN,
    UNSET,
    Array,
    Choice,
    Literal,
    Text,
    Texts,
    Value,
    chosen,
    either,
    joined,
    plain,
    texts_of,
)

_OVER_A_TABLE = ("dlookup", "dcount", "dsum", "davg", "dmin", "dmax", "dfirst", "dlast")  # Access only


class Surroundings(Protocol):
    """The modules that a procedure is among."""

    def procedure(self, name: str, seen_from: Procedure) -> Procedure | None: ...
    def shared(self, name: str, seen_from: Procedure) -> Value | None: ...
    def type_of(self, name: str, seen_from: Procedure) -> str: ...
    def outcome(self, procedure: Procedure, arguments: tuple[Value, ...]) -> dict[str, Value]: ...
    def note(self, texts: Texts, use: Use, at: Literal) -> None: ...


@dataclass
class Evaluator:
    procedure: Procedure
    modules: Surroundings
    variables: dict[str, Value] = field(default_factory=dict)
    subjects: list[str] = field(default_factory=list)  # of the With blocks that are open
    choices: list[Choice] = field(default_factory=list)  # that lead to this point
    lines: Lines = (1, 1)

    def value(self, tokens: Tokens) -> Value:
        parts = [self._operand(part) for part in split_at(tokens, "&", "+")]
        if len(parts) == 1:
            return parts[0]
        is_sum = any(token.key == "+" for token in tokens) and any(token.kind == "number" for token in tokens)
        return plain(UNKNOWN) if is_sum and len(tokens) == 2 * len(parts) - 1 == 3 else joined(map(texts_of, parts))

    def call(self, path: Tokens, given: Tokens) -> Value:
        """Also a variable, a property or an array's item, which are all written alike."""
        name = self.name_of(path)
        receiver, _, method = name.rpartition(".")
        codes = [around(code, ":=")[1] or code for code in split_at(given, ",")] if given else []
        arguments, written = [self.value(code) for code in codes], [spelled(code) for code in codes]
        held = self.held(receiver if method == "tostring" else name)
        is_recursive = bool(codes) and name == self.procedure.name.lower()
        if isinstance(held, Array) and codes:
            index = int(written[0]) if written[0].isdecimal() and len(written[0]) < 6 else None
            return (
                held.items[index] if index is not None and index < len(held.items) else either(held.items, written[0])
            )
        if held is not None and not codes:
            return held
        if not is_recursive and (procedure := self.modules.procedure(name, self.procedure)):
            return self._own(procedure, arguments, codes)
        if receiver in ("", "vba", "vba.strings") and (result := built_in(method, arguments, written)) is not None:
            return (
                Array((plain(UNSET), *result.items))
                if self._counts_from_one(name) and isinstance(result, Array)
                else result
            )
        if method in ("append", "appendline") and arguments:  # a string builder
            parts = [self.held(receiver) or plain(""), arguments[0], plain("\n" * (method == "appendline"))]
            self.variables[receiver] = whole = joined(map(texts_of, parts))
            self.note(whole, use_by_name(receiver))
        elif arguments and self._runs_sql(receiver, method):
            self.run(texts_of(arguments[0]), method)
        elif method in _OVER_A_TABLE and receiver in ("", "application") and arguments[1:]:
            self.run(texts_of(arguments[1]), "open")
        elif name != "debug.print":
            for argument in arguments:
                self.note(texts_of(argument), "named" if method in ("execute", "open") else use_by_name(method))
        return plain(UNKNOWN)

    def held(self, name: str) -> Value | None:
        value = self.variables[name] if name in self.variables else self.modules.shared(name, self.procedure)
        if value is None:
            return plain(CONSTANTS[last]) if (last := name.removeprefix("vba.")) in CONSTANTS else None
        if isinstance(value, Array) or len(value) == 1:
            return value
        asked = {question for text in value for question, _ in text.choices}
        return chosen(value, [choice for choice in self.choices if choice[0] in asked])

    def name_of(self, path: Tokens) -> str:
        subject = self.subjects[-1] if self.subjects and keys_of(path, 1) == (".",) else ""
        return (subject + spelled(path)).removeprefix("me.")

    def note(self, texts: Texts, use: Use) -> None:
        self.modules.note(texts, use, Literal(self.procedure, self.lines, 0))

    def run(self, texts: Texts, method: str) -> None:
        self.note(tuple(replace(text, text=as_statement(text.text, method)) for text in texts), "run")

    def _counts_from_one(self, function: str) -> bool:
        return function == "array" and self.procedure.counts_from_one

    def _runs_sql(self, receiver: str, method: str) -> bool:
        name = receiver.rpartition(".")[2]
        declared = self.modules.type_of(name, self.procedure)
        return runs_sql(name if declared in ("", "object", "variant") else declared, method)

    def _operand(self, tokens: Tokens) -> Value:
        if len(tokens) == 1 and tokens[0].kind in ("string", "number"):
            return (Text(tokens[0].text, (Literal(self.procedure, self.lines, tokens[0].start),)),)
        if len(tokens) == 1 and tokens[0].kind == "group":
            return self.value(tokens[0].inner)
        result: Value = plain(UNKNOWN)
        start = 0
        while start < len(tokens):
            path = tokens[start : start + max(1, path_length(tokens[start:]))]
            for place, token in enumerate(path):
                if token.kind == "group":
                    result = self.call(path[:place], token.inner) if place else self.value(token.inner)
            if path[-1].kind == "name":
                result = self.call(path, ())
            start += len(path)
        return result if path_length(tokens) == len(tokens) else plain(UNKNOWN)

    def _own(self, procedure: Procedure, arguments: Sequence[Value], codes: Sequence[Tokens]) -> Value:
        for argument in arguments:
            self.note(texts_of(argument), use_by_name(procedure.name.lower()))
        after = self.modules.outcome(procedure, tuple(arguments))
        for (parameter, is_shared), argument, code in zip(procedure.parameters, arguments, codes, strict=False):
            if is_shared and len(code) == 1 and code[0].kind == "name" and after.get(parameter, argument) != argument:
                self.variables[code[0].text] = after[parameter]
        return after.get(procedure.name.lower(), plain(UNKNOWN))


def path_length(tokens: Tokens) -> int:
    """How many of the first tokens make up something like `Sheets(1).Range("A1").Value`."""
    previous: Token | None = None
    for place, token in enumerate(tokens):
        follows_dot = previous is None or previous.key in (".", "!")
        is_attached = previous is None or not token.is_spaced
        if token.kind == "group":
            continues = previous is not None
        else:
            continues = is_attached if token.key in (".", "!") else follows_dot and token.kind in ("name", "other")
        if not continues:
            return place
        previous = token
    return len(tokens)
