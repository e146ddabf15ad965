"""An issue's sprints and the work logged on it, which are read live and never indexed."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from citewell.connectors.atlassian.jira.api import JiraApi
from citewell.connectors.atlassian.jira.content import custom_type
from citewell.connectors.atlassian.jira.standing import values_of
from citewell.connectors.atlassian.jira.times import in_utc
from citewell.connectors.values import Content, Item
from citewell.core.json_values import at, text_at
from citewell.ingest.formats.atlassian.jira_dates import iso_date
from citewell.ingest.formats.atlassian.jira_fields import people_in, person, rich_text
from citewell.ingest.formats.composer import Composer
from citewell.ingest.formats.values import Place

# Data Center gives a sprint as the Java object prints itself. A name may hold commas.
_PRINTED = re.compile(r"[\[,](id|state|name|startDate|endDate|completeDate)=(.*?)(?=,\w+=|\]$)", re.DOTALL)


@dataclass(frozen=True)
class Sprint:
    id: str
    name: str
    state: str  # future, active or closed
    start: str | None
    end: str | None


def sprint_of(value: Any) -> Sprint:
    said = dict(reversed(_PRINTED.findall(value))) if isinstance(value, str) else value
    start, planned, done = (iso_date(in_utc(text_at(said, f"{end}Date"))) for end in ("start", "end", "complete"))
    name = " ".join(text_at(said, "name").split())
    return Sprint(text_at(said, "id"), name, text_at(said, "state").lower(), start, done or planned)


def sprints_of(issue: Any) -> list[Sprint]:
    fields = (field for field in issue["fields"] if custom_type(issue, field) == "gh-sprint")
    return [sprint_of(value) for field in fields for value in values_of(issue, field)]


def duration(seconds: int) -> str:
    """Never in days, whose length each site sets for itself."""
    hours, minutes = divmod(round(seconds / 60), 60)
    return " ".join(filter(None, (f"{hours}h" * bool(hours), f"{minutes}m" * bool(minutes)))) or "0m"


def work_items(api: JiraApi, issue: Any, worklogs: Sequence[Any]) -> list[Item]:
    """Documents of their own, so that the issue's stays equal to its indexed copy."""
    key = text_at(issue, "key")

    def item(name: str, title: str, lines: Sequence[str]) -> Item:
        composer = Composer()
        composer.prose("\n".join(lines), Place(f"{key}, {name}"))
        content = Content(
            url=api.page_of("/browse/{}", key),
            title=title,
            body=composer.finish(),
            updated=iso_date(text_at(issue, "fields", "updated")),
            tags=tuple(map(text_at, values_of(issue, "labels"))),
            projects=(text_at(issue, "fields", "project", "key"),),
        )
        return Item(f"{issue['id']}/{name}", "", content=content)

    parts = (
        ("sprints", f"Sprints of {key}", [_sprint_line(key, sprint) for sprint in sprints_of(issue)]),
        ("worklog", f"Work logged on {key}", _work_lines(key, worklogs)),
    )
    return [item(name, title, lines) for name, title, lines in parts if lines]


def _sprint_line(key: str, sprint: Sprint) -> str:
    days = f", from {sprint.start} to {sprint.end}" if sprint.start and sprint.end else ""
    return f'- {key} {"was" if sprint.state == "closed" else "is"} in the {sprint.state} sprint "{sprint.name}"{days}.'


def _work_lines(key: str, worklogs: Sequence[Any]) -> list[str]:
    people, totals, lines = people_in(list(worklogs)), Counter[str](), []
    for log in sorted(worklogs, key=lambda log: text_at(log, "started")):
        author, spent = person(at(log, "author"), people) or "Someone", at(log, "timeSpentSeconds")
        totals[author] += (seconds := spent if isinstance(spent, int) else 0)
        day, said = iso_date(text_at(log, "started")), " ".join(rich_text(at(log, "comment"), people).split())
        lines.append(f"- {author} logged {duration(seconds)}{f' on {day}' * bool(day)}{f': {said}' if said else '.'}")
    shares = ", ".join(f"{duration(seconds)} by {author}" for author, seconds in totals.most_common())
    return [f"The work logged on {key} totals {duration(totals.total())}: {shares}.", "", *lines] if lines else []
