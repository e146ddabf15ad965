"""Composes the query for a metric's value on each day around a date. Fragments are parsed, never pasted."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import TokenType

from citewell.core.errors import UsageError
from citewell.warehouse.guard import parse_problem
from citewell.warehouse.values import Column, Table

DAYS_BEFORE = 7
DAYS_AFTER = 6

_DATED_TYPE = re.compile("date|timestamp", re.IGNORECASE)
_NUMERIC_TYPE = re.compile(r"int|real|floa|doub|dec|numeric|bool", re.IGNORECASE)
_AGGREGATING = (exp.AggFunc, exp.Anonymous)  # a function that sqlglot does not know may be an aggregate
# Reserved in one of the dialects, though sqlglot reads them as names.
_RESERVED = re.compile(r"user|check|column|to|add|transaction|group|order|primary|foreign|default|cast|current_\w+")
_PLAIN_KEYWORDS = {"date", "timestamp", "datetime", "time"}


@dataclass(frozen=True)
class Metric:
    name: str
    table: str
    measure: str
    time_column: str
    condition: str = ""


class DailyQuery:
    def __init__(self, metric: Metric, table: Table, dialect: str) -> None:
        self._table = table
        self._dialect = Dialect.get_or_raise(dialect)
        self._is_sqlite = dialect == "sqlite"
        self._measure = self._aggregate(metric.measure)
        self._conditions = [self._fragment("condition", metric.condition)] if metric.condition.strip() else []
        column = self._column_named(metric.time_column)
        self._time = (
            exp.column(self._name(column.name)) if column else self._fragment("time column", metric.time_column)
        )
        if isinstance(self._time, exp.Column) and not (column := column or self._column_named(self._time.name)):
            raise UsageError(f"{table.name} has no column {self._time.name}. Correct the metric's time column.")
        if column and _NUMERIC_TYPE.search(column.type):
            raise UsageError(f"{column.name} is {column.type}, not a date, timestamp or ISO text. Name another column.")
        # SQLite keeps every date as text, whatever the column is declared as.
        self.reads_text = self._is_sqlite or bool(column and not _DATED_TYPE.search(column.type))

    def around(self, day: date) -> str:
        # A bare string compares with dates, timestamps and ISO text alike, and lets an index be used.
        first, end = (exp.Literal.string(day + timedelta(days)) for days in (-DAYS_BEFORE, DAYS_AFTER + 1))
        window = exp.and_(self._time >= first, self._time < end)
        conditions = [exp.paren(each) if isinstance(each, exp.Connector) else each for each in self._conditions]
        lines = [
            f"SELECT {self._sql(self._day())} AS day, {self._sql(self._measure)} AS value",
            f"FROM {self._source()}",
            f"WHERE {self._sql(window)}",
            *(f"  AND {self._sql(condition)}" for condition in conditions),
            "GROUP BY 1",
            "ORDER BY 1",
        ]
        return "\n".join(lines)

    def sample_time(self) -> str:
        time = self._sql(self._time)
        return f"SELECT {time} FROM {self._source()} WHERE {time} <> '' LIMIT 1"

    def _day(self) -> exp.Expr:
        if self.reads_text:
            return exp.Anonymous(this="SUBSTR", expressions=[self._time.copy(), exp.convert(1), exp.convert(10)])
        return exp.cast(self._time, "DATE")

    def _source(self) -> str:
        return ".".join(self._sql(self._name(part)) for part in self._table.path)

    def _aggregate(self, text: str) -> exp.Expr:
        measure = self._fragment("measure", text)
        # For a column outside an aggregate, SQLite picks any row's value where other engines object.
        bare = [c for c in measure.find_all(exp.Column) if not c.find_ancestor(*_AGGREGATING, exp.Filter, exp.Query)]
        if not measure.find(*_AGGREGATING) or (bare and self._is_sqlite):
            raise UsageError("The measure is not an aggregate. Write one such as sum(amount).")
        return measure

    def _fragment(self, role: str, text: str) -> exp.Expr:
        try:
            parsed = self._dialect.parse_into(exp.Condition, text)
        except (SqlglotError, RecursionError) as error:
            raise UsageError(f"The {role} is not one SQL expression ({parse_problem(error)}). Correct it.") from error
        if len(parsed) != 1 or parsed[0] is None or len(self._sql(parsed[0]).splitlines()) != 1:
            raise UsageError(f"The {role} is not one SQL expression on one line. Correct it.")
        for column in parsed[0].find_all(exp.Column):
            if column.find_ancestor(exp.Query):
                continue
            if known := self._column_named(column.name):
                column.set("this", self._name(known.name))
            elif self._is_sqlite and column.this.args.get("quoted"):  # SQLite would take it for a string
                raise UsageError(f"{self._table.name} has no column {column.name}. Correct the {role}.")
        return parsed[0]

    def _column_named(self, name: str) -> Column | None:
        alike = [column for column in self._table.columns if column.name.casefold() == name.strip().casefold()]
        return next((column for column in alike if column.name == name), alike[0] if alike else None)

    def _name(self, name: str) -> exp.Identifier:
        is_plain = (
            re.fullmatch("[a-z_][a-z0-9_]*", name)
            and not _RESERVED.fullmatch(name)
            and (name in _PLAIN_KEYWORDS or self._dialect.tokenize(name)[0].token_type == TokenType.VAR)
        )
        return exp.to_identifier(name, quoted=not is_plain)

    def _sql(self, node: exp.Expr) -> str:
        return node.sql(self._dialect, comments=False)
