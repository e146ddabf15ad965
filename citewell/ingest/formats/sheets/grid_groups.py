"""Puts the name of a group row, such as "France", into the rows beneath it, since each row is quoted alone."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from citewell.ingest.formats.sheets.grid import Cell, Row
from citewell.ingest.formats.sheets.grid_blocks import Block, Merges

_TOTAL = re.compile(r"(?:(?:grand|overall) |(?P<partial>sub[- ]?))?totals?\b|sum$", re.IGNORECASE)
_LONGEST_GROUP_NAME = 80
_DEEPEST_NESTING = 3


def with_groups(block: Block, merges: Merges) -> Block:
    if not any(row.is_lone_text for row in block.body):
        return block
    # With no header in between, the first group's name was taken for a title.
    opening = [] if block.header else block.titles[-1:]
    rows = [*opening, *block.body]
    groups = _group_rows(rows, merges, block.columns)
    return replace(block, body=_carried(rows, groups)[len(opening) :]) if groups else block


def _group_rows(rows: Sequence[Row], merges: Merges, columns: Sequence[int]) -> set[int]:
    """Their numbers. A record whose other cells are merely empty must not become the group of those after it."""
    records = [row for row in rows if not row.is_lone_text]
    if not records:
        return set()
    labels, left = {row.first.text for row in records}, min(min(row.cells) for row in records)
    lone = [row for row in rows if row.is_lone_text and min(row.cells) <= left and _is_name(row.first.text)]
    is_bold_rare = 2 * sum(row.first.is_bold for row in records) < len(records)
    if marked := {
        row.number
        for row in lone
        if (row.is_bold and is_bold_rare)
        or row.first.text.endswith(":")
        or min(row.cells) < left
        or ((area := merges.get((row.number, min(row.cells)))) and area.right >= columns[-1] > area.left)
    }:
        return marked
    plain = {row.number for row in lone if row.first.text not in labels}
    has_several = any(number > records[0].number for number in plain)
    return plain if has_several and rows[0].number in plain and len(plain) <= 2 * len(records) else set()


def _is_name(text: str) -> bool:
    return len(text) <= _LONGEST_GROUP_NAME and not text.endswith(".")


def _carried(rows: Sequence[Row], groups: set[int]) -> list[Row]:
    """Group rows that follow one another are nested, as deeply as the first ones are."""
    result: list[Row] = []
    path: list[Row] = []
    has_subtotals = False
    for is_group, run in groupby(rows, key=lambda row: row.number in groups):
        found = list(run)
        if is_group:
            path = [*path[: -len(found)], *found][-(len(path) or _DEEPEST_NESTING) :]
            result += found
            continue
        count = _member_count(found) if path else 0
        if path and count < len(found) and (total := _TOTAL.match(found[count].first.text)):
            # The total beneath the last group is that of the whole table, unless earlier groups have their own.
            has_subtotals |= found[-1] is not rows[-1] or bool(total["partial"])
            count += has_subtotals and not total[0].lower().startswith(("grand", "overall"))
        result += [*(_within(path, row) for row in found[:count]), *found[count:]]
    return result


def _member_count(rows: Sequence[Row]) -> int:
    """A group ends at a total, an empty row, or a row that is set off as a result, such as "Net profit"."""
    for at, row in enumerate(rows):
        is_apart = at and (row.number > rows[at - 1].number + 1 or (row.is_bold and not rows[0].is_bold))
        if is_apart or _TOTAL.match(row.first.text):
            return at
    return len(rows)


def _within(path: Sequence[Row], row: Row) -> Row:
    if row.is_lone_text:
        return row
    cells = dict(row.cells)
    for group in reversed(path):
        column, name = min(group.cells), group.first.text.rstrip(": ")
        cells[column] = Cell(f"{name} > {cells[column].text}" if column in cells else name)
    return Row(row.number, dict(sorted(cells.items())))
