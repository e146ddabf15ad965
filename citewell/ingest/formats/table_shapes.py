"""Tables whose rows would mislead if each were read alone beneath the first: forms, and rows in groups."""

import re
from collections import Counter
from collections.abc import Sequence

_FIGURE = re.compile(r"(?:[A-Z]{3} ?)?\W{0,3}\d[\d\W]*(?:[^\W\d]{1,8}\.?)?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_NUMBER = re.compile(r"[-−+(]?\d[\d.,' ]*\)?")
_NO_VALUE = re.compile(r"\W*|n/?a", re.IGNORECASE)
_TOTAL = re.compile(r"\W*(?:(?:grand|sub)[ -]?)?totals?\b|\W*overall\b", re.IGNORECASE)
# Words that name a column of values, and are hardly ever a value themselves.
_COLUMN_NAME = re.compile(
    r"(?:value|description|definition|meaning|detail|note|comment|answer|amount|count|name|owner|status|type|date"
    r"|result|example|purpose|action|total|price|cost|rate)s?",
    re.IGNORECASE,
)
_LONGEST_LABEL = 80


def as_labelled_values(rows: Sequence[Sequence[str]]) -> list[str] | None:
    """The "- label: value" items of a two-column table with no header row, else None.

    In doubt there is no header: one read as an item says little, but a value read as a header says what is false.
    """
    filled = [[cell.strip() for cell in row] for row in rows if any(map(str.strip, row))]
    if max(map(len, filled), default=0) != 2:
        return None
    pairs = [[*row, ""][:2] for row in filled]
    return None if _starts_with_header(pairs) else labelled_items(pairs)


def labelled_items(pairs: Sequence[Sequence[str]]) -> list[str]:
    """For two columns that are known to have no header row."""
    cells = ((label.rstrip(": "), value) for label, value in with_groups_in_rows(pairs))
    return ["- " + " ".join(": ".join(filter(None, pair)).split()) for pair in cells if any(pair)]


def with_groups_in_rows(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    """`rows` are those beneath the header. Each keeps its position, and gains its group: "Chicago > Edible tallow".

    A row with only its first cell filled may just lack its values, so it names a group only where the table opens
    with such a row, or where it ends in a colon.
    """
    filled = [row for row in rows if any(row)]
    opens_with_group = bool(filled) and _is_label_alone(filled[0])
    repeats = Counter(row[0] for row in filled)
    group, result = "", []
    for row in rows:
        first = row[0] if row else ""
        if _is_label_alone(row):
            is_group = (opens_with_group or first.endswith(":")) and len(first) <= _LONGEST_LABEL
            group = first.rstrip(": ") if is_group else ""
        elif _TOTAL.match(first) and repeats[first] == 1:  # it may add up all the groups
            group = ""
        elif group and any(row):
            first = " > ".join(filter(None, (group, first)))
        result.append([first, *row[1:]] if row else [])
    return result


def _is_label_alone(row: Sequence[str]) -> bool:
    return bool(row and row[0]) and not any(row[1:])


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
