"""A chart's titles and the figures that it saved, as tables."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import groupby
from xml.etree.ElementTree import Element

from citewell.ingest.formats import limits
from citewell.ingest.formats.office.package import is_on, number, setting
from citewell.ingest.formats.office.text import Block

_FORMAT_LITERALS = re.compile(r'"[^"]*"|\[[^\]\[]*\]|\\.')
_Points = dict[int, str]
_Series = tuple[str, _Points, _Points]  # name, categories, values


def chart_blocks(space: Element) -> Iterator[Block]:
    title = _words(space.find("chart/title"))
    axes = ", ".join(filter(None, map(_words, space.iterfind("chart/plotArea/*/title"))))
    yield Block("paragraph", "Chart" + (f": {title}" if title else "") + (f" (axes: {axes})" if axes else ""))
    first_day = datetime(1904, 1, 1) if is_on(space, "date1904") else datetime(1899, 12, 30)
    for categories, alike in groupby(_series(space, first_day), lambda series: series[1]):
        columns = [(name or "Value", values) for name, _, values in alike]
        positions = sorted({position for _, values in columns for position in values})
        limits.CELLS.require(len(positions) * len(columns))
        rows = [[categories.get(at, str(at + 1)), *(values.get(at, "") for _, values in columns)] for at in positions]
        if rows:
            yield Block("table", rows=[["Category", *(name for name, _ in columns)], *rows])


def _series(space: Element, first_day: datetime) -> Iterator[_Series]:
    for series in space.iter("ser"):
        name = _words(series.find("tx"))
        categories = _points(series.findall("cat") or series.findall("xVal"), first_day)
        yield name, categories, _points(series.findall("val") or series.findall("yVal"), first_day)
        if sizes := _points(series.findall("bubbleSize"), first_day):
            yield f"{name} size", categories, sizes
    # Waterfalls, funnels and the other newer charts keep their figures apart from their series.
    figures = {data.get("id"): data for data in space.iterfind("chartData/data")}
    for series in space.iter("series"):
        if (data := figures.get(setting(series, "dataId"))) is not None:
            categories, values = (_points(data.findall(name), first_day) for name in ("strDim", "numDim"))
            yield _words(series.find("tx")), categories, values


def _points(sources: list[Element], first_day: datetime) -> _Points:
    """Categories of several levels list the innermost first, and name an outer one only where it starts."""
    levels = []
    for source in sources:
        for cache in (element for element in source.iter() if element.find("pt") is not None):
            form = cache.findtext("formatCode") or cache.get("formatCode", "")
            is_figure = cache.tag.startswith("num") or source.tag == "numDim"
            saved = {number(point.get("idx")): "".join(point.itertext()).strip() for point in cache.findall("pt")}
            levels.append({at: _shown(text, form, first_day) if is_figure else text for at, text in saved.items()})
    points, current = {}, [""] * len(levels)
    for position in sorted({position for level in levels for position in level}):
        current = [level.get(position, held) for level, held in zip(levels, current, strict=True)]
        points[position] = " ".join(filter(None, reversed(current)))
    return points


def _shown(saved: str, form: str, first_day: datetime) -> str:
    form = _FORMAT_LITERALS.sub("", form).lower()
    with suppress(ValueError, OverflowError):
        value = float(saved)
        if "%" in form:
            return f"{value * 100:.13g}%"
        if re.search("[dy]|mmm", form) and form != "standard":
            return (first_day + timedelta(days=value)).isoformat(" ", "minutes").removesuffix(" 00:00")
        return f"{value:.15g}"
    return saved


def _words(label: Element | None) -> str:
    if label is None:
        return ""
    typed = ("".join(text.text or "" for text in paragraph.iter("t")) for paragraph in label.iter("p"))
    return " ".join(filter(None, typed)) or " ".join(value.text or "" for value in label.iter("v"))
