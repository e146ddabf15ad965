"""How GitHub's API is called: its headers, its lists and its rate limits."""

from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from citewell.connectors.github.settings import GitHubSettings
from citewell.connectors.http import Caller, Reply
from citewell.connectors.paging import by_link_header
from citewell.connectors.site import Site
from citewell.core.json_values import at
from citewell.core.retry_after import retry_after

_UNSTATED_WAIT = 60


class Api(Site):
    headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}  # noqa: RUF012

    def __init__(self, settings: GitHubSettings, caller: Caller) -> None:
        super().__init__("GitHub", settings.api_url, caller)
        self.settings = settings

    def rows(self, target: str, key: str = "", /, **params: Any) -> AsyncIterator[Any]:
        return by_link_header(self, target, {**params, "per_page": 100}, key)

    def text(self, row: Any, *keys: str) -> str:
        """What a reply must hold under these nested keys."""
        value = at(row, *keys)
        if not isinstance(value, str | int) or value == "":
            raise self.unexpected(f"the field {'.'.join(keys)}")
        return str(value)

    def throttle(self, reply: Reply) -> float | None:
        """A 403 is a rate limit or a refusal, which only its headers and words tell apart."""
        if reply.status not in (403, 429):
            return super().throttle(reply)
        if (asked := retry_after(reply.headers)) is not None:
            return asked
        if reply.headers.get("x-ratelimit-remaining") == "0":
            with suppress(KeyError, ValueError):
                return max(1, int(reply.headers["x-ratelimit-reset"]) - time_of(reply).timestamp() + 1)
            return _UNSTATED_WAIT
        return _UNSTATED_WAIT if reply.status == 429 or "rate limit" in self.said(reply).lower() else None


class Anonymous(Api):
    async def credential(self) -> None:
        return None


def time_of(reply: Reply) -> datetime:
    """By the service's clock, which is the one that its reset times and `since` go by."""
    with suppress(KeyError, ValueError):
        return datetime.fromtimestamp(parsedate_to_datetime(reply.headers["date"]).timestamp(), UTC)
    return datetime.now(UTC)
