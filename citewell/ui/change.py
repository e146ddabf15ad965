"""The pictures of a change: the metric, a timeline, the diff, and the lineage."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from typing import Any

import streamlit as st

from citewell.core.answer import Answer
from citewell.core.conversation import Exchange
from citewell.core.story import Measurement, Story
from citewell.ui.layout import layout_of
from citewell.ui.panels import show

_OTHER_COMMITS = 3
_DOCUMENT_ROLES = {"rule": "Rule updated", "ticket": "Ticket updated", "context": "Note updated"}
_MARK = "#d9730d"


@dataclass(frozen=True)
class Moment:
    day: date
    time: str
    kind: str
    text: str
    weight: str = ""  # "main" or "minor"


def draw_change(exchange: Exchange, answer: Answer, zone: tzinfo | None) -> None:
    story, key = exchange.story, exchange.id
    tabs: dict[str, Callable[[], object]] = {}
    if (measurement := story.measurement) and story.is_charted:
        tabs["Metric"] = lambda: _draw_metric(measurement, answer)
    if answer.changes:
        tabs["Timeline"] = lambda: show("timeline", f"timeline-{key}", moments=timeline_of(answer, story, zone))
        tabs["Diff"] = lambda: show("diff", f"diff-{key}", change=answer.changes[0])
    if drawing := story.drawing:
        values = {"drawing": drawing, "layout": layout_of(drawing), "focus": "Changed", "can_move": False}
        tabs["Lineage"] = lambda: show("drawing", f"drawing-{key}", **values)
    if not tabs:
        return
    # A follow-up opens on the picture of what it asked.
    told = set(story.roles) - {"reading"}
    opened = "Diff" if told == {"cause"} else "Lineage" if "impact" in told and "cause" not in told else None
    shown = st.tabs(list(tabs), default=opened if opened in tabs else None, key=f"change-{key}")
    for tab, draw in zip(shown, tabs.values(), strict=True):
        with tab:
            draw()


def timeline_of(answer: Answer, story: Story, zone: tzinfo | None) -> list[Moment]:
    """On one day, what has no time of day comes first if it leads to the change, and last if it follows."""
    return sorted(dict.fromkeys(_moments(answer, story, zone)), key=lambda moment: moment.day)


def _chart_of(measurement: Measurement, answer: Answer) -> dict[str, Any]:
    values = {date.fromisoformat(each.day): each.value for each in measurement.days}
    asked = date.fromisoformat(measurement.day)
    first, last = min([asked, *values]), max([asked, *values])
    days = [first + timedelta(n) for n in range((last - first).days + 1)]  # a day without rows is a gap in the line
    rows = [{"day": _label(day), "value": values.get(day), "mark": ""} for day in days]
    if answer.changes and (landed := date.fromisoformat(answer.changes[0]["date"])) in days:
        rows[days.index(landed)]["mark"] = f"Commit {answer.changes[0]['commit'][:8]}"
    x = {
        "field": "day",
        "type": "ordinal",
        "sort": None,
        "title": None,
        "axis": {"labelAngle": 0, "labelOverlap": True, "labelFlush": False},
    }
    y = {"field": "value", "type": "quantitative", "title": measurement.name, "scale": {"zero": False, "padding": 24}}
    tooltip = [{"field": "day"}, {"field": "value", "type": "quantitative", "format": ",.4~f"}]
    is_marked, is_asked = [{"filter": "datum.mark"}], [{"filter": {"field": "day", "equal": _label(asked)}}]
    note = {"type": "text", "color": _MARK, "fontSize": 12, "fontWeight": 600}
    return {
        "data": {"values": rows},
        "encoding": {"x": {**x, "scale": {"domain": [row["day"] for row in rows]}}},
        "layer": [
            {"mark": {"type": "line", "point": {"size": 45}}, "encoding": {"y": y, "tooltip": tooltip}},
            {"transform": is_marked, "mark": {"type": "rule", "color": _MARK, "strokeDash": [4, 3], "size": 1.5}},
            {
                "transform": is_marked,
                "mark": {**note, "align": "left", "dx": 6, "y": 8},
                "encoding": {"text": {"field": "mark"}},
            },
            {"transform": is_asked, "mark": {"type": "point", "size": 220, "color": _MARK}, "encoding": {"y": y}},
        ],
    }


def _draw_metric(measurement: Measurement, answer: Answer) -> None:
    described = f"{measurement.name} by day; the ring is {measurement.day}"
    st.vega_lite_chart(_chart_of(measurement, answer), height=230, alt=described)
    with st.expander("The SQL behind this chart", type="compact"):
        st.code(measurement.sql, "sql", wrap_lines=True)


def _moments(answer: Answer, story: Story, zone: tzinfo | None) -> Iterator[Moment]:
    def at(time: str, kind: str, text: str, weight: str) -> Moment:
        local = datetime.fromisoformat(time).astimezone(zone)
        return Moment(local.date(), f"{local:%H:%M}", kind, text, weight)

    def documents(*roles: str) -> Iterator[Moment]:
        cited = {evidence.id: evidence for evidence in answer.evidence}
        for claim, role in zip(answer.claims, story.roles, strict=False):
            if role in roles:
                evidence = cited[claim.citations[0].evidence_id]
                with suppress(ValueError):  # undated
                    yield Moment(
                        date.fromisoformat((evidence.updated or "")[:10]), "", _DOCUMENT_ROLES[role], evidence.title
                    )

    by_commit: dict[str, dict[str, Any]] = {}  # one that changed several tables is told by the likeliest
    for change in answer.changes:
        by_commit.setdefault(change["commit"], change)
    first, *others = by_commit.values()
    timed = [at(first["time"], "Commit", f"{_commit(first)}, by {first['author'] or 'an unnamed author'}", "main")]
    if first.get("run_time"):
        timed.append(at(first["run_time"], "Run", f"{first['job']}, its first after the commit", "main"))
    for other in others[:_OTHER_COMMITS]:
        timed.append(at(other["time"], "Other commit" if other["reaches"] else "Ruled out", _commit(other), "minor"))
    yield from documents("rule", "ticket")
    yield from sorted(timed, key=lambda moment: moment.time)
    if measured := story.measurement:
        yield Moment(date.fromisoformat(measured.day), "", "Day measured", measured.name, "main")
    yield from documents("context")


def _commit(change: dict[str, Any]) -> str:
    tickets = f" ({', '.join(change['tickets'])})" * bool(change["tickets"])
    return f"{change['commit'][:8]}{tickets} to {change['table']}: {change['summary']}"


def _label(day: date) -> str:
    return f"{day.day} {day:%b}"
