"""Jira's CSV export: one issue a row, and a column repeated for each further value."""

import re
from collections.abc import Iterator, Mapping, Sequence

from citewell.ingest.formats.atlassian.jira_dates import iso_date
from citewell.ingest.formats.atlassian.jira_issue import (
    UNASSIGNED,
    Issue,
    Part,
    authored,
    is_internal,
    issue_document,
    with_distinct_keys,
)
from citewell.ingest.formats.atlassian.jira_wiki import wiki_to_markdown
from citewell.ingest.formats.values import Converted

_PEOPLE = ("assignee", "reporter", "creator", "watchers", "project lead")
_NOT_LISTED = frozenset(
    {"issue key", "key", "summary", "issue id", "parent id", "project type", "project url", "project description"}
    | {"last viewed", "work ratio", "project lead", *(f"{role} id" for role in _PEOPLE)}
)
_DATES = frozenset({"created", "updated", "resolved", "due date", "status category changed"})
_CUSTOM = re.compile(r"custom field \((.*)\)", re.IGNORECASE)
_ACCOUNT_ID = re.compile(r"(?:\w+:)*(?:[0-9a-f]{24}|[0-9a-f]{8}-[0-9a-f-]{27})|JIRAUSER\d+")
_STAMPED = re.compile(r"(\w{1,4}[-/. ]\w{1,9}\.?,?[-/. ]\d{1,4}(?:[ T,]+[\d:.+-]+ ?[APap]?[Mm]?)?);([^;\n]*);")

_Values = Mapping[str, list[str]]  # a row's filled cells, by column name in lower case


def is_export(header: Sequence[str]) -> bool:
    names = set(map(_folded, header))
    return {"issue key", "summary"} <= names or {"key", "summary", "issue type"} <= names


def issues(header: Sequence[str], rows: Sequence[tuple[int, Sequence[str]]]) -> Iterator[Converted]:
    """Each row comes with the number of its first line in the file."""
    names = list(map(_folded, header))
    labels = {name: _CUSTOM.sub(r"\1", " ".join(label.split())) for name, label in zip(names, header, strict=True)}
    records = [(line, values) for line, row in rows if (values := _values(names, row))]
    records = [(line, values) for line, values in records if _folded(_key(values)) not in ("issue key", "key")]
    people = {
        account: name
        for _, values in records
        for role in _PEOPLE
        if len(values.get(role, ())) == len(values.get(f"{role} id", ()))
        for name, account in zip(values.get(role, ()), values.get(f"{role} id", ()), strict=True)
    }
    keys = {_first(values, "issue id"): _key(values) for _, values in records}
    return with_distinct_keys(issue_document(_issue(values, labels, people, keys), line) for line, values in records)


def _folded(name: str) -> str:
    return " ".join(name.lstrip("\ufeff").split()).casefold()


def _values(names: Sequence[str], row: Sequence[str]) -> _Values:
    values: dict[str, list[str]] = {}
    for position, cell in enumerate(row):
        if cell.strip():
            name = names[position] if position < len(names) else ""
            values.setdefault(name or f"Column {position + 1}", []).append(cell.strip())
    return values


def _first(values: _Values, *names: str) -> str:
    return next((values[name][0] for name in names if name in values), "")


def _key(values: _Values) -> str:
    return _first(values, "issue key", "key")


def _issue(values: _Values, labels: Mapping[str, str], people: Mapping[str, str], keys: Mapping[str, str]) -> Issue:
    fields, parts = [], []
    parent = _first(values, "parent", "parent id")
    if parent and (parent := _first(values, "parent key") or keys.get(parent, "" if parent.isdigit() else parent)):
        fields.append(("Parent", parent))
    for name, cells in values.items():
        label = labels.get(name, name)
        if name in _NOT_LISTED or name in ("parent", "parent key", "comment"):
            continue
        if name == "description" or any("\n" in cell for cell in cells):
            parts += [Part(name if name == "description" else label, wiki_to_markdown(cell, people)) for cell in cells]
        else:
            fields.append((label, ", ".join(filter(None, (_shown(name, cell, people) for cell in cells)))))
    if "assignee" in labels and not values.keys() & {"assignee", "assignee id"}:
        fields.append((labels["assignee"], UNASSIGNED))
    parts += [_comment(cell, people) for cell in values.get("comment", ())]
    return Issue(
        key=_key(values),
        summary=_first(values, "summary"),
        fields=tuple(fields),
        parts=tuple(parts),
        updated=iso_date(_first(values, "updated", "created")),
        labels=tuple(label for cell in values.get("labels", ()) for label in re.split(r"[\s,;]+", cell)),
        categories=(*values.get("components", ()), *values.get("component/s", ()), _first(values, "issue type")),
        projects=(
            _first(values, "project key") or _key(values).rpartition("-")[0],
            _first(values, "project name", "project"),
        ),
    )


def _shown(name: str, cell: str, people: Mapping[str, str]) -> str:
    if name == "attachment" and (stamp := _STAMPED.match(cell)):
        return cell[stamp.end() :].rsplit(";", 1)[0]
    if name == "log work" and cell.count(";") >= 3:
        note, written_date, account, seconds = cell.rsplit(";", 3)
        return f"{authored(f'{seconds} seconds', _person(account, people), written_date)} {note}".strip()
    if name in _DATES and (day := iso_date(cell)):
        return " ".join([day, *re.findall(r"(?<![\d:+-])\d\d?:\d\d(?::\d\d)?(?: ?[APap][Mm])?", cell)[:1]])
    if name in _PEOPLE:
        return _person(cell, people)
    return "" if is_internal(cell) else people.get(cell, cell)


def _person(account: str, people: Mapping[str, str]) -> str:
    return people.get(account, "" if _ACCOUNT_ID.fullmatch(account) else account)


def _comment(cell: str, people: Mapping[str, str]) -> Part:
    """A cell holds the date, the author's account and the text, with semicolons between."""
    if stamp := _STAMPED.match(cell):
        name = authored("comment", _person(stamp[2], people), stamp[1])
        return Part(name, wiki_to_markdown(cell[stamp.end() :], people))
    return Part("comment", wiki_to_markdown(cell, people))
