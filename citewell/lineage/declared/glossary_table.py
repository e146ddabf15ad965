"""Glossaries as rows under a header: CSV and TSV files, and the tables of a Markdown page."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from citewell.lineage.declarations import Declared, Lines, TermFacts
from citewell.lineage.declared.entries import problem
from citewell.lineage.declared.glossary_titles import may_name_glossary, surely_names_glossary
from citewell.lineage.declared.term_fields import DEFINING_ROLES, NAMING_ROLES, role_of, term_of

Row = tuple[Lines, list[str]]
_DELIMITERS = ",;\t|"
_TITLE_ROWS = 20
_OPENING = 8000
_DEFINING_WORD = re.compile(r"(?i)def|desc|mean|expla|expan|stands|short.for|(?:full|long).?(?:name|form)|summary")


def header_roles(cells: Sequence[str], is_announced: bool) -> list[str] | None:
    """What each column holds, if this row heads a glossary. Ordinary data has names and descriptions too."""
    roles = [role_of(cell) for cell in cells]
    known = set(roles)
    filled = [role for role, cell in zip(roles, cells, strict=True) if cell.strip()]
    if len(filled) < 2:
        return None
    if not is_announced:
        is_defined = "definition" in known and bool(known & {"term", "acronym", "metric"})
        is_mostly_known = 3 * sum(map(bool, filled)) > 2 * len(filled)
        is_described = filled[0] in ("term", "acronym") and bool(known & DEFINING_ROLES) and is_mostly_known
        return roles if is_defined or is_described else None
    if known & DEFINING_ROLES and not known & set(NAMING_ROLES) - {"expansion", "column"} and not filled[0]:
        first = next(position for position, cell in enumerate(cells) if cell.strip())
        if "column" not in known and not re.fullmatch(r"(?i)#|id|no\.?", cells[first].strip()):
            roles[first] = "term"
    named = set(roles) & set(NAMING_ROLES)
    return roles if named and len(set(roles) - {""}) > 1 else None


def row_terms(roles: list[str], rows: Sequence[Row], problems: list[str]) -> Iterator[TermFacts]:
    for lines, cells in rows:
        filled = [cell for cell in cells if cell.strip()]
        if not filled or [role_of(cell) for cell in cells[: len(roles)]] == roles:
            continue
        fields = list(zip(roles, cells, strict=False))
        given = {role for role, cell in fields if cell.strip()}
        is_named = "term" not in roles or bool(given & {"term", "name", "acronym"})
        if is_named and (term := term_of(fields, lines)):
            if len(filled) > 1:  # alone in its row, it is a subheading or a footnote
                yield term
        elif len(filled) > 1 or given & DEFINING_ROLES:
            problems.append(problem(lines[0], "this row names no term; fill it in"))


def looks_like_csv_glossary(stem: str, text: str) -> bool:
    if surely_names_glossary(stem):
        return True
    if not _DEFINING_WORD.search(text, 0, _OPENING):
        return False
    header = _header(text, may_name_glossary(stem))
    return header is not None and not DEFINING_ROLES.isdisjoint(header[2])


def read_csv_glossary(text: str) -> Declared:
    problems: list[str] = []
    if not (header := _header(text, is_announced=True) or _two_columns(text)):
        cause = "no header row names the columns; add one such as: term,definition"
        return Declared(problems=(problem(1, cause),))
    delimiter, header_line, roles = header
    rows: list[Row] = []
    written = io.StringIO(text).readlines()
    for lines, cells in _rows(text, delimiter, problems):
        if lines[0] <= header_line:
            continue
        if any(cell.strip() for cell in cells[len(roles) :]):
            if roles[-1] not in DEFINING_ROLES:
                problems.append(
                    problem(lines[0], f"this row has more cells than the header; quote text with {delimiter!r}")
                )
                continue
            as_typed = next(csv.reader(written[lines[0] - 1 : lines[1]], delimiter=delimiter))
            cells = [*cells[: len(roles) - 1], delimiter.join(as_typed[len(roles) - 1 :]).rstrip(delimiter)]
        rows.append((lines, cells))
    terms = tuple(row_terms(roles, rows, problems))
    return Declared(terms=terms, problems=tuple(problems))


def _rows(text: str, delimiter: str, problems: list[str]) -> Iterator[Row]:
    lines = io.StringIO(text).readlines()
    done = 0
    while done < len(lines):
        start = done
        remaining = (lines[number] for number in range(start, len(lines)))
        reader = csv.reader(remaining, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                first, done = done + 1, start + reader.line_num
                yield (first, done), cells
        except csv.Error:
            line, done = lines[done], done + 1
            if line.count('"') % 2 == 0 and len(line) < csv.field_size_limit() and "\r" not in line:
                # Text after a closing quote, as in: "Active" means paying
                yield (done, done), next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            else:
                problems.append(problem(done, "a quotation mark in this row is not closed; close or double it"))


def _header(text: str, is_announced: bool) -> tuple[str, int, list[str]] | None:
    """The separator is whichever one makes the most known columns appear."""
    found = []
    for delimiter in _DELIMITERS:
        if delimiter not in text[:_OPENING]:
            continue
        for (_, last), cells in islice(_rows(text[:_OPENING], delimiter, []), _TITLE_ROWS):
            if roles := header_roles(cells, is_announced):
                found.append((delimiter, last, roles))
                break
            if not is_announced and sum(bool(cell.strip()) for cell in cells) > 2:
                break  # a header of something else, not a title
    return max(found, key=lambda header: sum(map(bool, header[2])), default=None)


def _two_columns(text: str) -> tuple[str, int, list[str]] | None:
    for delimiter in reversed(_DELIMITERS):
        widths = [len(cells) for _, cells in _rows(text[:_OPENING], delimiter, []) if any(cells)]
        if widths and 2 * widths.count(2) > len(widths):
            return delimiter, 0, ["term", "definition"]
    return None
