"""Tables whose rows would mislead if each were read alone beneath the first: forms, and rows in groups."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

_FIGURE = re.compile(r"(?:[A-Z]{3} ?)?\W{0,3}\d[\d\W]*(?:[^\W\d]{1,8}\.?)?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_NUMBER = re.compile(r"[-−+(]?\d[\d.,' ]*\)?")
_NO_VALUE = re.compile(r"\W*|n/?a", re.IGNORECASE)
_TOTAL = re.compile(r"\W*(?:(?:grand|sub)[ -]?)?totals?\b|\W*(?:overall|sum)\b", re.IGNORECASE)
# Words that name a column of values, and are hardly ever a value themselves.
_COLUMN_NAME = re.compile(
    r"(?:value|description|definition|meaning|detail|note|comment|answer|amount|count|name|owner|status|type|date"
    r"|result|example|purpose|action|total|price|cost|rate)s?",
    re.IGNORECASE,
)
_LINK = re.compile(r"\[[^\]]*\]\(\S*\)")
_LONGEST_LABEL = 120


def as_labelled_values(rows: Sequence[Sequence[str]], marked: Sequence[Sequence[bool]] = ()) -> list[str] | None:
    """The "- label: value" items of a two-column table with no header row, else None.

    `marked` says which cells the format sets off as names, as by bold type. That outranks what they hold.
    In doubt there is no header: one read as an item says little, but a value read as a header says what is false.
    """
    filled = [[cell.strip() for cell in row] for row in rows if any(map(str.strip, row))]
    if max(map(len, filled), default=0) != 2:
        return None
    pairs = [[*row, ""][:2] for row in filled]
    marks = [tuple(row) for row in marked]
    if marks[:1] == [(True, True)] and not all(map(all, marks)):
        return None
    if set(marks) != {(True, False)} and _starts_with_header(pairs):
        return None
    cells = ((label.rstrip(": "), value) for label, value in with_groups_in_rows(pairs))
    return ["- " + " ".join(": ".join(filter(None, pair)).split()) for pair in cells if any(pair)]


def with_groups_in_rows(rows: Sequence[Sequence[str]], merged: Collection[int] = ()) -> list[list[str]]:
    """`rows` are those beneath the header. Each keeps its position, and gains its group: "Chicago > Edible tallow".

    `merged` are the positions of rows that are one cell across the table, if the format tells.
    """
    groups = {at for at in merged if _is_label_alone(rows[at])} or _group_rows(rows)
    repeats = Counter(row[0] for row in rows if row)
    group, result = "", []
    for position, row in enumerate(rows):
        first = row[0] if row else ""
        if position in groups:
            group = first.rstrip(": ") if len(first) <= _LONGEST_LABEL else ""
        elif (_TOTAL.match(first) and repeats[first] == 1) or (
            not merged and _may_be_group(row)
        ):  # it may add up all the groups
            group = ""
        elif group and any(row):
            first = " > ".join(filter(None, (group, first)))
        result.append([first, *row[1:]] if row else [])
    return result


def _group_rows(rows: Sequence[Sequence[str]]) -> set[int]:
    """A label alone may just lack its values, so it takes a table that opens with one and has more, or a colon."""
    filled = [position for position, row in enumerate(rows) if any(row)]
    alone = {position for position in filled if _is_label_alone(rows[position])}
    if len(alone - set(filled[-1:])) > 1 and filled[0] in alone:
        return alone
    with_colon = {position for position in filled if rows[position][0].endswith(":")}
    return with_colon if with_colon <= alone else set()


def _is_label_alone(row: Sequence[str]) -> bool:
    return bool(row and row[0]) and all(not cell or _LINK.fullmatch(cell) for cell in row[1:]) and not all(row)


def _may_be_group(row: Sequence[str]) -> bool:
    """A label with at most a remark far from it."""
    rest = [cell for cell in row[1:] if cell]
    is_remarked = len(rest) == 1 and len(row) > 3 and rest[0] == row[-1] and not _FIGURE.fullmatch(rest[0])
    return _is_label_alone(row) or (is_remarked and bool(row[0]))


def _starts_with_header(pairs: Sequence[Sequence[str]]) -> bool:
    (label, value), *body = pairs
    if label.endswith(":") and not value.endswith(":"):
        return False
    if not label or _COLUMN_NAME.fullmatch(value):
        return True
    if not value or (_FIGURE.fullmatch(value) and not _YEAR.fullmatch(value)):
        return False
    if _YEAR.fullmatch(value) and any(_YEAR.fullmatch(cell) for _, cell in body):
        return False
    return any(_heads_figures(name, [row[column] for row in body]) for column, name in enumerate((label, value)))


def _heads_figures(name: str, cells: Sequence[str]) -> bool:
    """Whether words stand over figures of one unit. The values of a form are of many kinds."""
    values = [cell for cell in cells if not _NO_VALUE.fullmatch(cell) and not _TOTAL.match(cell)]
    if len(values) < 2 or not all(map(_FIGURE.fullmatch, values)):
        return False
    units = {_NUMBER.sub("", value).strip().removesuffix("s") for value in values}
    return len(units) == 1 and (not _FIGURE.fullmatch(name) or bool(_YEAR.fullmatch(name)))
