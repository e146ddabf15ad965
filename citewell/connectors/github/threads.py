"""Lists issues and pull requests, which share their numbers and their comments."""

from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import groupby
from typing import Any

from citewell.connectors.errors import RefusedError
from citewell.connectors.github.repositories import Repo
from citewell.connectors.github.site import Api
from citewell.connectors.values import Item
from citewell.core.document import sha256

# An edited comment need not move its issue's time, and to list every comment each time would cost too much.
_EDITS_SOUGHT = timedelta(days=14)
# An edit moves nothing in this order, so no row slips between two pages.
_OLDEST_FIRST = {"sort": "created", "direction": "asc"}


@dataclass(frozen=True)
class Thread:
    repo: Repo
    number: int
    row: Any  # as the list of issues gives it
    commented: str = ""  # when a comment was last written or edited, if lately

    @property
    def key(self) -> str:
        return f"{self.repo.name}#{self.number}"

    @property
    def is_pull_request(self) -> bool:
        return bool(self.row.get("pull_request"))

    def item(self, part: str) -> Item:
        # Times are in whole seconds, so two edits may share one.
        facts = [self.row.get(name) for name in ("title", "body", "state", "comments")]
        changed = max(self.row.get("updated_at") or "", self.commented)
        version = f"{changed} {sha256(repr((self.repo.url, facts)))[:16]}"
        return Item(thread_id(self.repo, self.number), version, self.key, part, self.repo.place, self)


def thread_id(repo: Repo, number: int) -> str:
    return f"{repo.id}#{number}"


def thread_of(api: Api, repo: Repo, row: Any) -> Thread:
    if not (number := api.text(row, "number")).isdecimal():
        raise api.unexpected("an issue's number")
    return Thread(repo, int(number), row)


async def thread_numbered(api: Api, repo: Repo, number: int) -> Thread | None:
    """None if it was deleted, or moved to another repository."""
    try:
        row = await api.get(repo.target("/issues/{}", number))
    except RefusedError as error:
        if error.status in (404, 410):
            return None
        raise
    is_here = api.text(row, "html_url").lower().startswith(f"{repo.url.lower()}/")
    return thread_of(api, repo, row) if is_here else None


async def threads_of(api: Api, repo: Repo, since: str | None) -> AsyncIterator[Thread]:
    """All of them, or those changed since then."""
    commented: dict[int, str] | None = None
    listed = set()
    async for row in _rows(api, repo, since):
        commented = await _commented(api, repo, since) if commented is None else commented
        listed.add(number := thread_of(api, repo, row).number)
        yield Thread(repo, number, row, commented.get(number, ""))
    if since:
        commented = await _commented(api, repo, since) if commented is None else commented
        for number in sorted(commented.keys() - listed):
            if thread := await thread_numbered(api, repo, number):
                yield Thread(repo, number, thread.row, commented[number])


def stamp(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def as_runs(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """Each run's first and last, which keeps a cursor short."""
    runs = ([n for _, n in run] for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]))
    return [(run[0], run[-1]) for run in runs]


async def _rows(api: Api, repo: Repo, since: str | None) -> AsyncIterator[Any]:
    try:
        async for row in api.rows(repo.target("/issues"), state="all", since=since, **_OLDEST_FIRST):
            yield row
    except RefusedError as error:
        if error.status != 410:  # issues are turned off, which leaves the pull requests
            raise
        async for row in api.rows(repo.target("/pulls"), state="all", **_OLDEST_FIRST):
            yield {**row, "pull_request": True}


async def _commented(api: Api, repo: Repo, since: str | None) -> dict[int, str]:
    since, latest = since or stamp(datetime.now(UTC) - _EDITS_SOUGHT), dict[int, str]()
    for target, holder in (("/issues/comments", "issue_url"), ("/pulls/comments", "pull_request_url")):
        try:
            async for row in api.rows(repo.target(target), since=since, **_OLDEST_FIRST):
                if (number := api.text(row, holder).rpartition("/")[2]).isdecimal():
                    latest[int(number)] = max(latest.get(int(number), ""), api.text(row, "updated_at"))
        except RefusedError as error:
            if error.status not in (403, 404, 410):  # a token that lacks one kind is told so where it fetches that
                raise
    return latest
