"""How Google's APIs sign in, throttle and page."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from citewell.connectors.credentials import Credential
from citewell.connectors.drive.sign_in import Tokens
from citewell.connectors.errors import RefusedError
from citewell.connectors.http import Caller, Reply
from citewell.connectors.paging import paged
from citewell.connectors.site import Site
from citewell.core.json_values import items_at, text_at

_THROTTLED = {"userRateLimitExceeded", "rateLimitExceeded", "RATE_LIMIT_EXCEEDED"}
_SPENT_FOR_TODAY = {"dailyLimitExceeded", "quotaExceeded"}
_HOUR = 3600


class GoogleSite(Site):
    def __init__(self, label: str, url: str, caller: Caller, tokens: Tokens, quota_wait: float = 0) -> None:
        """`quota_wait` is for an API whose quota fills again by the minute, which backing off would not outlast."""
        super().__init__(label, url, caller)
        self._tokens = tokens
        self._quota_wait = quota_wait

    async def credential(self) -> Credential:
        return await self._tokens.current()

    async def renew(self) -> bool:
        return self._tokens.discard()

    def throttle(self, reply: Reply) -> float | None:
        """A 403 for a quota must not pass for a refusal, which would hide what is still there."""
        reasons = set(_reasons(reply)) if reply.status == 403 else set()
        if reasons & _SPENT_FOR_TODAY:
            return _HOUR
        seconds = super().throttle(replace(reply, status=429) if reasons & _THROTTLED else reply)
        return self._quota_wait if seconds == 0 else seconds

    def said(self, reply: Reply) -> str:
        """The reason comes first, where no cut of a long message loses it."""
        return ": ".join(filter(None, (*_reasons(reply)[:1], super().said(reply))))

    async def record(self, target: str, headers: Mapping[str, str] | None = None, **params: Any) -> dict[str, Any]:
        reply = await self.send("GET", target, params=params, headers=headers)
        if not isinstance(reply.json, dict):
            raise self.unexpected("a JSON object")
        return reply.json

    def pages(
        self, target: str, headers: Mapping[str, str] | None = None, start: str = "", **params: Any
    ) -> AsyncIterator[dict[str, Any]]:
        """Whole replies, as they say more than their rows."""

        async def page(token: str) -> tuple[Sequence[Any], str | None]:
            reply = await self.record(target, headers, pageToken=token or None, **params)
            return [reply], reply.get("nextPageToken") or None

        return paged(self, start, page)


def is_for(error: RefusedError, *reasons: str) -> bool:
    return any(f"({reason}" in str(error) for reason in reasons)


def _reasons(reply: Reply) -> list[str]:
    """Drive gives them in `errors`, and the newer APIs in `details`."""
    entries = (entry for key in ("errors", "details") for entry in items_at(reply.json, "error", key))
    return [reason for entry in entries if (reason := text_at(entry, "reason"))]
