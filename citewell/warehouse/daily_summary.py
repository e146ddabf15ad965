"""Says what a metric's daily values show, and no more than they show."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal

from citewell.warehouse.daily_query import DAYS_AFTER, DAYS_BEFORE

# A day that has rows but no value maps to None; a day without rows is absent.
Series = Mapping[date, Decimal | None]

_SMALL_FIGURES = 4


def summary(name: str, day: date, series: Series, today: date) -> str:
    before = [value for other, value in series.items() if other < day and value is not None]
    after = [value for other, value in series.items() if other > day and value is not None]
    when = f"{day:%A} {day.day} {day:%B %Y}"
    if (value := series.get(day)) is None:
        lack = "has no value" if day in series else "has no rows"
        reason = ": there are rows, but the measure is NULL or not a finite number" if day in series else ""
        sentences = [f"Measured: {name} {lack} on {when}{reason}.", _average(before, DAYS_BEFORE, "before")]
    elif before:
        sentences = [f"Measured: {name} was {figure(value)} on {when}, {_comparison(value, before)}."]
        if min(before) <= value <= max(before) and min(before) < max(before):
            sentences.append(f"That is within the range of those days, {figure(min(before))} to {figure(max(before))}.")
    else:
        sentences = [f"Measured: {name} was {figure(value)} on {when}.", _average(before, DAYS_BEFORE, "before")]
    if after or day < today:
        sentences.append(_average(after, DAYS_AFTER, "after"))
    if today in series:
        sentences.append("The figure for today may be incomplete.")
    return " ".join(sentences)


def figure(value: Decimal) -> str:
    """Two decimals at most, or four significant digits for a small value such as a rate."""
    if value == value.to_integral_value():
        return f"{int(value):,}"
    if abs(value) >= 10:
        return f"{value:,.2f}"
    return f"{round(value, _SMALL_FIGURES - 1 - value.adjusted()).normalize():f}"


def _comparison(value: Decimal, before: list[Decimal]) -> str:
    baseline = _mean(before)
    usual = f"its daily average of {figure(baseline)} over {_days(len(before), DAYS_BEFORE, 'before')}"
    if value == baseline:
        return f"the same as {usual}"
    gap = abs(value - baseline)
    if baseline <= 0:  # a percentage of it would be undefined, or have the wrong sign
        size = figure(gap)
    else:
        size = f"{gap / baseline:,.1%}" if gap / baseline > Decimal("0.0005") else "less than 0.1%"
    return f"{size} {'above' if value > baseline else 'below'} {usual}"


def _average(values: list[Decimal], span: int, side: str) -> str:
    if not values:
        return f"None of the {span} days {side} has data."
    return f"Over {_days(len(values), span, side)}, it averaged {figure(_mean(values))}."


def _days(count: int, span: int, side: str) -> str:
    return f"the {span} days {side}" + ("" if count == span else f" (only {count} of them had data)")


def _mean(values: list[Decimal]) -> Decimal:
    return sum(values, Decimal()) / len(values)
