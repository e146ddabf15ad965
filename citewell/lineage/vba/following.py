"""Follows a procedure from top to bottom, through both sides of each branch and once through each loop."""

from collections.abc import Mapping
from dataclasses import dataclass

from citewell.lineage.vba.expressions import Evaluator, path_length
from citewell.lineage.vba.recognition import may_open_sql, use_by_name
from citewell.lineage.vba.syntax import Tokens, around, flattened, keys_of, spelled, split_at
from citewell.lineage.vba.texts import UNKNOWN, UNSET, Array, Value, either, joined, plain, texts_of

_WITHOUT_EFFECT = ("dim", "redim", "next", "loop", "wend", "exit", "end", "on", "goto", "resume", "attribute")


@dataclass
class _Branch:
    """ElseIf and Case are branches within the Else of the one before."""

    condition: str
    before: dict[str, Value]
    is_chained: bool
    selector: str = ""
    if_true: dict[str, Value] | None = None  # once its Else has begun


class Follower:
    def __init__(self, evaluator: Evaluator) -> None:
        self._at = evaluator
        self._branches: list[_Branch] = []
        self._selector: str | None = None  # of a Select Case that has had no Case yet

    def final_variables(self) -> dict[str, Value]:
        for tokens, lines in self._at.procedure.statements:
            self._at.lines = lines
            if not self._steer(tokens):
                self._perform(tokens[1:] if tokens[0].key in ("call", "let", "set") else tokens)
        return self._at.variables

    def _steer(self, tokens: Tokens) -> bool:
        """Whether the statement opens, divides or closes a block."""
        at, branches = self._at, self._branches
        match keys_of(tokens, 2):
            case "if", _:
                at.value(tokens[1:])
                self._open(spelled(tokens[1:]), is_chained=False)
            case "select", "case":
                self._selector = spelled(tokens[2:])
            case "case", _ if self._selector is not None:
                self._open(f"{self._selector}={spelled(tokens[1:])}", is_chained=False, selector=self._selector)
                self._selector = None
            case ("else", _) | ("case", "else") if branches:
                self._turn()
            case "elseif" | "case", _ if branches:
                selector = branches[-1].selector
                self._turn()
                self._open(f"{selector}=" * bool(selector) + spelled(tokens[1:]), is_chained=True, selector=selector)
            case ("end", "if" | "select") | ("endif", _):
                while self._selector is None and branches and self._close().is_chained:
                    pass
                self._selector = None
            case "with", _:
                at.value(tokens[1:])
                at.subjects.append(at.name_of(tokens[1:]))
            case "end", "with":
                del at.subjects[-1:]
            case "for", "each":
                name, over = around(tokens[2:], "in")
                items = value.items if isinstance(value := at.value(over), Array) else ()
                at.variables[spelled(name)] = either(items, f"{spelled(name)} {at.lines}")
            case "for", name:
                at.variables[name] = plain(UNKNOWN)
            case _:
                return False
        return True

    def _open(self, condition: str, *, is_chained: bool, selector: str = "") -> None:
        self._branches.append(_Branch(condition, dict(self._at.variables), is_chained, selector))
        self._at.choices.append((condition, 1))

    def _turn(self) -> None:
        if (branch := self._branches[-1]).if_true is None:
            branch.if_true, self._at.variables = self._at.variables, dict(branch.before)
            self._at.choices[-1] = (branch.condition, 0)

    def _close(self) -> _Branch:
        self._turn()
        branch, _ = self._branches.pop(), self._at.choices.pop()
        self._at.variables = _merged(self._at.variables, branch.if_true or {}, branch.condition)
        return branch

    def _perform(self, tokens: Tokens) -> None:
        if not tokens or tokens[0].key in _WITHOUT_EFFECT:
            return
        if tokens[0].key == "const":
            for definition in split_at(tokens[1:], ","):
                self._assign(definition[:1], around(definition, "=")[1], is_constant=True)
            return
        length = path_length(tokens)
        if length and keys_of(tokens[length:], 1) == ("=",):
            self._assign(tokens[:length], tokens[length + 1 :])
        elif length == len(tokens):
            self._at.value(tokens)
        elif length:
            # In `Run ("a") & b`, the parentheses belong to the first argument.
            length -= tokens[length - 1].kind == "group" and tokens[length - 1].is_spaced
            self._at.call(tokens[:length], tokens[length:])

    def _assign(self, target: Tokens, code: Tokens, *, is_constant: bool = False) -> None:
        at = self._at
        is_item = len(target) == 2 and target[1].kind == "group"
        name = at.name_of(target[:1] if is_item else target)
        last = name.rpartition(".")[2]
        grows = not is_item and any(token.key == last for token in flattened(code))
        if grows and name not in at.variables:
            at.variables[name] = plain("")
        value = at.value(code)
        if last == "commandtext" and isinstance(value, Array):  # as Excel's recorder writes a long query
            value = joined(value.items)
        texts = texts_of(value)
        if last == "commandtext" and not grows:
            at.run(tuple(text for text in texts if not may_open_sql(text.text)), last)
        for held in value.items if isinstance(value, Array) else (texts,):
            at.note(held, use_by_name(last))
        if is_item:
            value = _with_item(at.variables.get(name), spelled(target[1].inner), value)
        elif not is_constant and len(code) == 1 and code[0].kind == "number":  # a counter has other values later
            value = plain(UNKNOWN)
        at.variables[name] = value


def _with_item(array: Value | None, index: str, value: Value) -> Array:
    """An item whose place only a run would know is taken to be the next."""
    items = list(array.items) if isinstance(array, Array) else []
    place = int(index) if index.isdecimal() and len(index) < 4 else len(items)
    items += [plain(UNSET)] * (place + 1 - len(items))
    items[place] = texts_of(value)
    return Array(tuple(items))


def _merged(if_false: Mapping[str, Value], if_true: Mapping[str, Value], condition: str) -> dict[str, Value]:
    merged = {**if_false, **if_true}
    for name in merged:
        one, other = if_false.get(name, plain(UNSET)), if_true.get(name, plain(UNSET))
        if one is other:
            continue
        if isinstance(one, Array) or isinstance(other, Array):
            rows = [side.items if isinstance(side, Array) else () for side in (one, other)]
            pairs = ([row[n] if n < len(row) else plain(UNSET) for row in rows] for n in range(max(map(len, rows))))
            merged[name] = Array(tuple(a if a is b else either([a, b], condition) for a, b in pairs))
        else:
            merged[name] = either([one, other], condition)
    return merged
