"""The two changes that can be made in Jira. Preparing one only reads; `send` alone writes."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from citewell.connectors.atlassian.jira.connector import Jira
from citewell.connectors.atlassian.jira.finding import issue_named, no_such_issue
from citewell.connectors.atlassian.jira.issues import worklogs_of
from citewell.connectors.atlassian.jira.work import Sprint, duration, sprint_of, sprints_of
from citewell.connectors.atlassian.site import AtlassianSite
from citewell.connectors.errors import RefusedError, SourceError
from citewell.connectors.http import Reply
from citewell.connectors.paths import path
from citewell.core.errors import CitewellError, TooLargeError, UsageError, one_line
from citewell.core.json_values import at, text_at
from citewell.core.words import well_formed

_AGILE = "/rest/agile/1.0"
_SPRINTS_NAMED = 10
_WIKI_MARKUP = re.compile(r"[{\[]|!(?=\S)")  # what would start a macro, a mention or a picture
_MIDDAY = time(12)  # on the same date in most zones


@dataclass(frozen=True)
class Change:
    """`question` tells of the issue as it stands, so it reads differently once the change is made."""

    question: str
    done: str
    uri: str
    to_check: str = ""
    target: str = ""  # empty if there is nothing to change
    body: Any = None


class _WritingSite(AtlassianSite):
    def throttle(self, reply: Reply) -> float | None:
        """Nothing is waited for, which leaves a 429 a refusal and a 503 an unknown outcome."""
        return None


async def send(jira: Jira, change: Change) -> None:
    site = _WritingSite(jira.api.site.label, jira.api.site.url, jira.caller)
    try:
        await site.send("POST", change.target, body=change.body, is_repeatable=False)
    except RefusedError as error:
        raise CitewellError(f"Nothing was changed. {error}") from error
    except (SourceError, TooLargeError) as error:
        raise CitewellError(
            f"It is not known whether the change was made, and it was not sent again. {error} "
            f"Before asking again, check {change.to_check} at {change.uri}"
        ) from error


async def sprint_move(jira: Jira, key: str, wanted: str) -> Change:
    issue = await _issue(jira, key)
    key, sprint = issue["key"], await _sprint(jira, issue, " ".join(wanted.split()))
    uri, present = jira.api.page_of("/browse/{}", key), [each for each in sprints_of(issue) if each.state != "closed"]
    if any(each.id == sprint.id for each in present):
        return Change("", f'{key} is already in the sprint "{sprint.name}".', uri)
    origin = f'the sprint "{present[0].name}"' if present else "the backlog"
    return Change(
        f'Move {_named(jira, issue)} from {origin} to the {sprint.state} sprint "{sprint.name}" (id {sprint.id})?',
        f'Moved {key} to the sprint "{sprint.name}".',
        uri,
        f"the Sprint field of {key}",
        _AGILE + path("/sprint/{}/issue", sprint.id),
        {"issues": [key]},
    )


async def work_entry(jira: Jira, key: str, minutes: int, day: date | None, comment: str) -> Change:
    api, issue, me = jira.api, await _issue(jira, key), await jira.api.myself()
    now = datetime.now(_zone_of(me))
    day = day or now.date()
    if day > now.date():
        raise UsageError(f"{day} is in the future. Name the day on which the work was done.")
    started = now if day == now.date() else datetime.combine(day, _MIDDAY, now.tzinfo)
    body: dict[str, Any] = {"timeSpentSeconds": minutes * 60, "started": started.strftime("%Y-%m-%dT%H:%M:%S.000%z")}
    if comment := well_formed(comment).strip():
        body["comment"] = _rich_text(comment) if api.is_cloud else _WIKI_MARKUP.sub(r"\\\g<0>", comment)
    own = [log for log in await worklogs_of(api, issue) if api.account_id(at(log, "author")) == api.account_id(me)]
    so_far = duration(sum(at(log, "timeSpentSeconds") or 0 for log in own))
    key, spent, who = issue["key"], duration(minutes * 60), text_at(me, "displayName") or api.account_id(me)
    return Change(
        f"Log {spent} of work on {_named(jira, issue)} for {day}, as {who}? "
        + f"You have logged {so_far} on it so far. " * bool(own)
        + "Any remaining estimate goes down by as much."
        + f"\nComment: {comment}" * bool(comment),
        f"Logged {spent} on {key} for {day}.",
        api.page_of("/browse/{}", key),
        f"the work log of {key}",
        api.path("issue/{}/worklog", issue["id"]),
        body,
    )


async def _issue(jira: Jira, key: str) -> Any:
    if (issue := await issue_named(jira, key)) is None:
        raise UsageError(no_such_issue(jira, key))
    return issue


def _named(jira: Jira, issue: Any) -> str:
    summary = one_line(text_at(issue, "fields", "summary").replace('"', "'") or "no summary", 80)
    return f'{issue["key"]} ("{summary}") in {jira.api.site.label}'


async def _sprint(jira: Jira, issue: Any, wanted: str) -> Sprint:
    """An open sprint on one of the project's boards, by its name or else its id."""
    api, sprints = jira.api, dict[str, Sprint]()
    project = text_at(issue, "fields", "project", "id")
    for board in await api.all_of(f"{_AGILE}/board", projectKeyOrId=project):
        if at(board, "type") == "kanban":
            continue
        try:
            rows = await api.all_of(_AGILE + path("/board/{}/sprint", text_at(board, "id")), state="active,future")
        except RefusedError as error:
            if error.status != 400:  # which a team-managed board says when it has no sprints
                raise
        else:
            sprints |= {sprint.id: sprint for sprint in map(sprint_of, rows)}
    fitting = [each for each in sprints.values() if each.name.casefold() == wanted.casefold()]
    fitting = fitting or [each for each in sprints.values() if each.id == wanted]
    if len(fitting) == 1:
        return fitting[0]
    offered = fitting or list(sprints.values())
    listed = ", ".join(f'"{each.name}" (id {each.id})' for each in offered[:_SPRINTS_NAMED])
    listed += f" and {len(offered) - _SPRINTS_NAMED} more" * (len(offered) > _SPRINTS_NAMED)
    if fitting:
        raise UsageError(f"{len(fitting)} sprints have that name. Give the id of one: {listed}.")
    raise UsageError(f'The boards of {issue["key"]} have no open sprint "{wanted}". They have: {listed or "none"}.')


def _zone_of(user: Any) -> tzinfo:
    try:
        return ZoneInfo(text_at(user, "timeZone"))
    except (KeyError, ValueError, OSError):
        return UTC


def _rich_text(text: str) -> Any:
    lines = filter(str.strip, text.splitlines())
    paragraphs = [{"type": "paragraph", "content": [{"type": "text", "text": line}]} for line in lines]
    return {"type": "doc", "version": 1, "content": paragraphs}
