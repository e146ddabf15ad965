"""The facts of one SELECT, each with the changes that certainly make it false or unsupported."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from random import Random

from sqlglot import exp

from benchmarks.near_misses import facts
from benchmarks.near_misses import sql_wording as wording
from benchmarks.near_misses.facts import FLIP, Change, Fact, absent, wrong

UNKNOWN = "jinja_value"
JINJA_BLOCK = re.compile(r"\{%-?\s*(if|for)\b.*?\{%-?\s*end\1\s*-?%\}", re.DOTALL)
_PLAIN_VALUE = re.compile(r"\w[\w -]{0,38}\w|\w")
_DATE = re.compile(r"[12]\d{3}-\d\d-\d\d")
_UNITS = ("minute", "hour", "day", "week", "month", "year")
_FUNCTIONS = {exp.Sum: "sum of", exp.Avg: "average of", exp.Min: "lowest value of", exp.Max: "highest value of"}
_BOUNDS = {  # by (is a date, includes the bound)
    (False, False): (("more than", "less than"), ("above", "below")),
    (False, True): (("at least", "at most"), ("no less than", "no more than")),
    (True, False): (("after", "before"), ("later than", "earlier than")),
    (True, True): (("on or after", "on or before"), ("no earlier than", "no later than")),
}


def _column(node: exp.Expr | None) -> str:
    return node.name.lower() if isinstance(node, exp.Column) and node.name not in ("*", UNKNOWN) else ""


def _columns(*nodes: exp.Expr) -> list[str]:
    return [name for node in nodes for column in node.find_all(exp.Column) if (name := _column(column))]


def _whole(node: exp.Expr) -> int | None:
    return int(node.name) if node.is_number and isinstance(node, exp.Literal) and node.name.isdigit() else None


def _conjuncts(node: exp.Expr) -> list[exp.Expr]:
    return list(node.flatten()) if isinstance(node, exp.And) else [node]


@dataclass(frozen=True)
class Vocabulary:
    columns: frozenset[str]
    tables: frozenset[str]
    strings: frozenset[str]

    @classmethod
    def of(cls, trees: Iterable[exp.Expr]) -> "Vocabulary":
        nodes = [node for tree in trees for node in tree.walk() if UNKNOWN not in node.name]
        strings = (node.name for node in nodes if node.is_string and node.find_ancestor(exp.EQ, exp.NEQ, exp.In))
        return cls(
            frozenset(filter(None, map(_column, nodes))),
            frozenset(node.name.lower() for node in nodes if isinstance(node, exp.Table) and node.name.isidentifier()),
            frozenset(filter(_PLAIN_VALUE.fullmatch, strings)),
        )


class SelectFacts:
    def __init__(self, select: exp.Select, subject: str, text: str, vocabulary: Vocabulary, rng: Random) -> None:
        self.select, self.subject, self.text, self.vocabulary, self.rng = select, subject, text, vocabulary, rng
        self.style = rng.randrange(4)
        self.tree = select.root()
        self.own = Vocabulary.of([self.tree])
        self.tested = _columns(*self.tree.find_all(exp.Where, exp.Join, exp.Having, exp.Qualify))
        # What conditional Jinja tests is not in the tree, and could make a near miss true on some runs.
        self.tested += [word for block in JINJA_BLOCK.finditer(text) for word in re.findall(r"\w+", block[0].lower())]
        copies = (alias for alias in self.tree.find_all(exp.Alias) if len(set(_columns(alias))) == 1)
        self.synonyms = [{alias.alias.lower(), *_columns(alias)} for alias in copies]

    def all(self) -> Iterator[Fact]:
        if where := self.select.args.get("where"):
            for condition in _conjuncts(where.this):
                yield from self._filter(condition)
        for find in (self._tables, self._outputs, self._orders, self._intervals):
            yield from find()

    def _fact(self, topic: str, words: tuple[str, ...], changes: list[Change], side: int = 0, **values: str) -> Fact:
        return Fact(topic, words, {"it": self.subject, **values}, changes, side)

    def _other_columns(self, column: str, taken: Iterable[str]) -> list[Change]:
        """Never a column in the same role, nor the right one under another name."""
        barred = {column, *taken}
        barred = barred.union(*(names for names in self.synonyms if names & barred))
        others = [*(self.own.columns - barred), *absent(self.vocabulary.columns, self.text, self.rng)]
        return wrong("name", "column", others, self.text)

    def _other_numbers(self, slot: str, number: int, direction: int = 0) -> list[Change]:
        """A looser bound would still be true, so bounds move only in the stricter direction."""
        seen = facts.numbers_in(self.text)
        return [
            Change("number", {slot: facts.spell_count(other, self.style)}, other in seen)
            for other in sorted((seen | facts.nearby(number)) - {number})
            if (other - number) * direction >= 0
        ]

    def _other_strings(self, right: list[str]) -> list[Change]:
        alike = (value for value in self.vocabulary.strings if value.isdigit() == right[0].isdigit())
        others = {*self.own.strings, *absent(alike, self.text, self.rng)}
        barred = {value.lower() for value in right}
        return [
            Change("name", {"value": f"'{other}'"}, other in self.own.strings)
            for other in sorted(others)
            if other.lower() not in barred
        ]

    def _filter(self, condition: exp.Expr) -> Iterator[Fact]:
        test = condition.this if isinstance(condition, exp.Not) else condition
        negated = test is not condition or isinstance(test, exp.NEQ) or bool(test.args.get("negate"))
        if not (column := _column(test.this)) or self.tested.count(column) > 1:
            return
        changes = [FLIP, *self._other_columns(column, self.tested)]
        right = test.expression
        if isinstance(test, exp.Is) and isinstance(right, exp.Null):
            yield self._fact("missing", wording.MISSING, changes, negated, column=column)
        elif isinstance(test, exp.In) and len(test.expressions) > 1:
            listed = [item.name for item in test.expressions]
            if all(item.is_string and item.name in self.own.strings for item in test.expressions):
                changes += self._other_strings(listed)
                value = f"'{self.rng.choice(listed)}'"
                yield self._fact("listed", wording.LISTED, changes, negated, column=column, value=value)
        elif isinstance(condition, exp.EQ | exp.NEQ):
            if (number := _whole(right)) is not None:
                changes += self._other_numbers("value", number)
                value = facts.spell_count(number, self.style)
            elif right.is_string and right.name in self.own.strings:
                changes += self._other_strings([right.name])
                value = f"'{right.name}'"
            else:
                return
            yield self._fact("equals", wording.EQUALS, changes, negated, column=column, value=value)
        elif isinstance(condition, exp.GT | exp.GTE | exp.LT | exp.LTE):
            yield from self._threshold(condition, column, changes)
        elif isinstance(condition, exp.Between):
            low, high = _whole(condition.args["low"]), _whole(condition.args["high"])
            if low is not None and high is not None and high > low + 2:
                bounds = {"low": facts.spell_count(low, self.style), "high": facts.spell_count(high, self.style)}
                tighter = Change("number", {"high": facts.spell_count(self.rng.randrange(low + 1, high), self.style)})
                yield self._fact("range", wording.RANGE, [*changes[1:], tighter], 0, column=column, **bounds)

    def _threshold(self, test: exp.Expr, column: str, changes: list[Change]) -> Iterator[Fact]:
        direction = 1 if isinstance(test, exp.GT | exp.GTE) else -1
        bound = test.expression
        if (number := _whole(bound)) is not None:
            value = facts.spell_count(number, self.style)
            changes += self._other_numbers("value", number, direction)
        elif _DATE.fullmatch(bound.name):
            day, seen = date.fromisoformat(bound.name), set(_DATE.findall(self.text))
            value = facts.spell_date(day, self.style)
            stricter = (other for other in facts.other_dates(day) if (other - day).days * direction > 0)
            changes += [Change("date", {"value": facts.spell_date(d, self.style)}, str(d) in seen) for d in stricter]
        else:
            return
        more, less = self.rng.choice(_BOUNDS[number is None, isinstance(test, exp.GTE | exp.LTE)])
        values = {"column": column, "value": value, "more": more, "less": less}
        yield self._fact("threshold", wording.THRESHOLD, changes, direction < 0, **values)

    def _tables(self) -> Iterator[Fact]:
        strangers = absent(self.vocabulary.tables, self.text, self.rng)
        read = {table.name.lower() for table in self.select.find_all(exp.Table)}
        steps = {cte.alias.lower() for cte in self.tree.find_all(exp.CTE)}
        unread = set() if read & steps else self.own.tables - read - steps  # a CTE passes its own sources on
        changes = wrong("name", "table", [*strangers, *unread], self.text)
        for clause in self.select.find_all(exp.From, exp.Join):
            table = clause.this.name.lower() if isinstance(clause.this, exp.Table) else ""
            if clause.parent is not self.select or table not in self.own.tables:
                continue
            if isinstance(clause, exp.From):
                yield self._fact("source", wording.SOURCE, changes, table=table)
            elif on := clause.args.get("on"):
                for test in _conjuncts(on):
                    if clause.this.alias_or_name not in (column.table for column in test.find_all(exp.Column)):
                        continue
                    if isinstance(test, exp.EQ) and (key := _column(test.this)) and key == _column(test.expression):
                        mistakes = [*changes, *self._other_columns(key, self.tested)]
                        yield self._fact("join", wording.JOIN, mistakes, table=table, column=key)

    def _outputs(self) -> Iterator[Fact]:
        for output in self.select.expressions:
            if not isinstance(output, exp.Alias) or UNKNOWN in output.alias:
                continue
            alias, node = output.alias.lower(), output.this
            if (column := _column(node)) and column != alias:
                changes = [facts.swap({"column": column, "alias": alias}, "column", "alias")]
                changes += self._other_columns(column, [alias])
                yield self._fact("rename", wording.RENAME, changes, column=column, alias=alias)
            elif (function := _FUNCTIONS.get(type(node))) and (column := _column(node.this)):
                changes = self._other_columns(column, [alias])
                if isinstance(node, exp.Min | exp.Max):
                    opposite = _FUNCTIONS[exp.Min if isinstance(node, exp.Max) else exp.Max]
                    changes.append(Change("direction", {"function": opposite}))
                yield self._fact("aggregate", wording.AGGREGATE, changes, column=column, alias=alias, function=function)

    def _orders(self) -> Iterator[Fact]:
        ordered = _columns(*self.tree.find_all(exp.Order))
        for order in self.select.find_all(exp.Order):
            first = order.expressions[0]
            owner = order.find_ancestor(exp.Select, exp.SetOperation)
            if owner is self.select and ordered.count(column := _column(first.this)) == 1:
                rows = "the rows of a window" if isinstance(order.parent, exp.Window) else "rows"
                changes = [FLIP, *self._other_columns(column, ordered)]
                yield self._fact(
                    "order", wording.ORDER, changes, bool(first.args.get("desc")), column=column, rows=rows
                )

    def _intervals(self) -> Iterator[Fact]:
        shifts = list(self.tree.find_all(exp.DateAdd, exp.DateSub, exp.Interval))
        if len(shifts) != 1 or shifts[0].parent_select is not self.select:  # a second could make the near miss true
            return
        shift = shifts[0]
        step, amount = (shift.parent, shift.this) if isinstance(shift, exp.Interval) else (shift, shift.expression)
        unit = shift.text("unit").lower().removesuffix("s")
        if not isinstance(step, exp.Add | exp.Sub | exp.DateAdd | exp.DateSub) or unit not in _UNITS:
            return
        start = "the current date" if isinstance(step.this, exp.CurrentDate) else _column(step.this)
        if not start or not re.fullmatch(r"-?[1-9]\d*", digits := amount.sql().strip("'")):
            return
        size, seen = abs(int(digits)), facts.numbers_in(self.text)
        changes = [FLIP] + [
            Change("number", {"span": facts.spell_span(other, unit, self.style)}, other in seen)
            for other in sorted((seen | facts.nearby(size)) - {size})
        ]
        backwards = isinstance(step, exp.Sub | exp.DateSub) != digits.startswith("-")
        span = facts.spell_span(size, unit, self.style)
        yield self._fact("interval", wording.INTERVAL, changes, backwards, column=start, span=span)
