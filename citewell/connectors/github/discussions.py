"""An issue or a pull request as one document, with all that was said in it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from citewell.connectors.github.site import Api
from citewell.connectors.github.threads import Thread
from citewell.connectors.paging import rows_of
from citewell.connectors.values import Content
from citewell.core.json_values import at
from citewell.ingest.formats.composer import Composer

_MOST_FILES_NAMED = 50
_UNSEEN = re.compile(r"^ {0,3}<!--(?:(?!<!--).)*?-->[ \t]*", re.DOTALL | re.MULTILINE)  # a template's advice
_FENCED = re.compile(r"(```.*?(?:```|\Z))", re.DOTALL)
_TOP_HEADING = re.compile(r"^# ", re.MULTILINE)
_VERDICTS = {
    "APPROVED": "{} approved the changes.",
    "CHANGES_REQUESTED": "{} requested changes.",
    "DISMISSED": "This review by {} was dismissed.",
}


@dataclass(frozen=True, order=True)
class _Remark:
    time: str
    heading: str
    text: str


async def discussion(api: Api, thread: Thread) -> Content:
    repo, row, number = thread.repo, thread.row, thread.number
    remarks, files = list[_Remark](), list[str]()
    if row.get("comments") != 0:
        comments = [comment async for comment in api.rows(repo.target("/issues/{}/comments", number))]
        remarks += [_remark("Comment", comment, comment.get("created_at")) for comment in comments]
    if thread.is_pull_request:
        row = await api.get(repo.target("/pulls/{}", number))
        changed = await api.get(repo.target("/pulls/{}/files", number), per_page=_MOST_FILES_NAMED)
        files = [api.text(file, "filename") for file in rows_of(api, changed)]
        remarks += await _reviews(api, thread)
    composer = Composer()
    if description := _shown(row):
        composer.heading("Description", 1)
        composer.prose(description)
    composer.heading("Details", 1)
    composer.prose("\n".join(f"- {line}" for line in _details(thread, row, files)))
    for remark in sorted(remark for remark in remarks if remark.text):
        composer.heading(remark.heading, 1)
        composer.prose(remark.text)
    return Content(
        api.text(row, "html_url"),
        f"{thread.key} {api.text(row, 'title')}",
        composer.finish(),
        key=thread.key,
        updated=_day(row.get("updated_at")) or None,
        tags=tuple(label if isinstance(label, str) else at(label, "name") or "" for label in row.get("labels") or ()),
        categories=("pull request" if thread.is_pull_request else "issue",),
        projects=(repo.name,),
        aliases=(thread.key,),
    )


async def _reviews(api: Api, thread: Thread) -> list[_Remark]:
    """A pending review and its comments are shown to their author alone, who may be the account that syncs."""
    reviews = [review async for review in api.rows(thread.repo.target("/pulls/{}/reviews", thread.number))]
    pending = {api.text(review, "id") for review in reviews if at(review, "state") == "PENDING"}
    remarks = [
        _remark("Review", review, review.get("submitted_at"), _VERDICTS.get(review.get("state"), ""))
        for review in reviews
        if api.text(review, "id") not in pending
    ]
    if reviews:  # every comment on a line belongs to one
        async for comment in api.rows(thread.repo.target("/pulls/{}/comments", thread.number)):
            if str(at(comment, "pull_request_review_id")) not in pending:
                line = comment.get("line") or comment.get("original_line")
                where = f"{comment.get('path') or 'the changes'}{f', line {line},' * bool(line)}"
                remarks.append(_remark(f"Review comment on {where}", comment, comment.get("created_at")))
    return remarks


def _remark(kind: str, row: Any, time: str | None, verdict: str = "") -> _Remark:
    author = _login(row, "user")
    text = "\n\n".join(filter(None, (verdict.format(author), _shown(row))))
    return _Remark(time or "", f"{kind} by {author}{f' on {_day(time)}' * bool(time)}", text)


def _details(thread: Thread, row: Any, files: Sequence[str]) -> Iterator[str]:
    kind = "Pull request" if thread.is_pull_request else "Issue"
    yield f"{kind} {thread.key} was opened by {_login(row, 'user')} on {_day(row.get('created_at'))}."
    yield f"Status: {_status(row, thread.is_pull_request)}."
    if assignees := [login for each in row.get("assignees") or () if (login := at(each, "login"))]:
        yield f"Assigned to: {', '.join(assignees)}."
    if milestone := at(row, "milestone", "title"):
        yield f"Milestone: {milestone}."
    if branch := at(row, "head", "ref"):
        yield f"Branch: {branch}."
    if files:
        more = (row.get("changed_files") or 0) - len(files)
        yield f"Files: {', '.join(files)}{f' and {more:,} more' * (more > 0)}."


def _status(row: Any, is_pull_request: bool) -> str:
    """An open pull request has a `merge_commit_sha` too, of a trial merge that is on no branch."""
    if merged := _day(row.get("merged_at")):
        by = f" by {_login(row, 'merged_by')}" * bool(row.get("merged_by"))
        commit = f", as commit {row.get('merge_commit_sha')}" * bool(row.get("merge_commit_sha"))
        return f"merged into {at(row, 'base', 'ref') or 'its base'} on {merged}{by}{commit}"
    if row.get("state") != "closed":
        return f"open{' as a draft' * bool(row.get('draft'))}{', not merged' * is_pull_request}"
    reason = (row.get("state_reason") or "").replace("_", " ")
    how = " without being merged" if is_pull_request else f" as {reason}" * bool(reason)
    closed = _day(row.get("closed_at"))
    return f"closed{how}" + f" on {closed}" * bool(closed)


def _shown(row: Any) -> str:
    """Its top headings go down a level, so that it stays under the one that says whose words it is."""
    pieces = _FENCED.split(row.get("body") or "")
    pieces[::2] = [_TOP_HEADING.sub("## ", _UNSEEN.sub("", prose)) for prose in pieces[::2]]
    return "".join(pieces).strip()


def _login(row: Any, role: str) -> str:
    return str(at(row, role, "login") or "a deleted account")


def _day(time: str | None) -> str:
    return (time or "")[:10]
