"""Measures a metric on a day and on the days around it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal, InvalidOperation

from citewell.core.errors import UsageError
from citewell.core.evidence import SearchResult
from citewell.core.fences import fenced
from citewell.core.report import DayValue
from citewell.warehouse.citing import hit_from
from citewell.warehouse.daily_query import DAYS_AFTER, DAYS_BEFORE, DailyQuery, Metric
from citewell.warehouse.daily_summary import Series, figure, summary
from citewell.warehouse.database import Database
from citewell.warehouse.markdown import escaped, table
from citewell.warehouse.tables import Located, no_such_table, take_inventory
from citewell.warehouse.values import QueryError

_WINDOW_DAYS = DAYS_BEFORE + 1 + DAYS_AFTER
_ISO_DAY = re.compile(r"[1-8]\d{3}-\d\d-\d\d")


class MetricResult(SearchResult):
    database: str = ""
    table: str = ""
    sql: str = ""
    days: tuple[DayValue, ...] = ()


def measure_around(databases: Sequence[Database], metric: Metric, iso_day: str) -> MetricResult:
    day = _day_in(iso_day.strip())
    if day is None:
        raise UsageError("The date is not an ISO day. Write it like 2026-03-10.")
    inventory = take_inventory(databases)
    matches = inventory.best_matches(metric.table)
    if not matches:
        return MetricResult(notes=(no_such_table(metric.table, inventory),))
    if len(matches) > 1:
        note = f"{metric.table} fits several tables equally, so none was measured: {', '.join(map(str, matches))}."
        return MetricResult(notes=(note, *inventory.failures))
    (found,) = matches
    sql, series = _daily_values(found, metric, day)
    rows = [(str(each), "NULL" if value is None else figure(value)) for each, value in series.items()]
    paragraph = f"{summary(escaped(metric.name), day, series, date.today())} The SQL to run again:"
    text = "\n\n".join((paragraph, fenced(sql.strip(), "sql"), table(("day", "value"), rows)))
    return MetricResult(
        hits=(hit_from(found.database, f"{found.table.name}, around {day}", text),),
        notes=inventory.failures,
        database=found.database.name,
        table=found.table.name,
        sql=sql,
        days=tuple(DayValue(day=str(d), value=None if v is None else float(v)) for d, v in series.items()),
    )


def _daily_values(found: Located, metric: Metric, day: date) -> tuple[str, Series]:
    database = replace(found.database, max_rows=_WINDOW_DAYS)  # a lower cap would make days look empty
    query = DailyQuery(metric, found.table, database.dialect())
    sql = query.around(day)
    result = database.query(sql)
    series = {_day_in(label): value for label, value in result.rows}
    # Dates in another format match no day, which must not pass for a table without rows.
    sample = database.query(query.sample_time()).rows if query.reads_text and not series else ()
    if result.truncated or None in series or any(_day_in(str(time)[:10]) is None for (time,) in sample):
        raise QueryError(f"{metric.time_column} in {found} holds values that are not ISO dates. Name another column.")
    return sql, {each: _number(value) for each, value in series.items() if each}


def _day_in(text: object) -> date | None:
    try:
        return date.fromisoformat(text) if isinstance(text, str) and _ISO_DAY.fullmatch(text) else None
    except ValueError:
        return None


def _number(cell: object) -> Decimal | None:
    try:
        number = Decimal("NaN" if cell is None else str(cell))
    except InvalidOperation:
        raise UsageError("The measure does not give a number. Write an aggregate such as sum(amount).") from None
    return number if number.is_finite() else None
