"""Calls to Confluence, and its ways of paging."""

from collections.abc import AsyncIterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

from citewell.connectors.atlassian.site import AtlassianSite
from citewell.connectors.errors import SourceError, unless_refused
from citewell.connectors.http import Reply
from citewell.connectors.paging import paged, rows_of
from citewell.core.json_values import text_at

_Position = tuple[tuple[str, str], ...]

_ROWS = 200
_FEWEST_ROWS = 10
_OVERLAP = 5  # rows read twice, as a deletion between two requests moves the later ones up
_RETRIES_OF_A_400 = 2
_FEW_ATTEMPTS = 3


class ConfluenceSite(AtlassianSite):
    _rows_asked = _ROWS

    def is_signed_out(self, reply: Reply) -> bool:
        """A sound token gets 401 too, for a call beyond its scopes."""
        lacks_scope = reply.status == 401 and "scope does not match" in self.said(reply)
        return not lacks_scope and super().is_signed_out(reply)

    async def get_if_allowed(self, target: str, /, **params: Any) -> Any:
        """None if it is refused."""
        return await unless_refused(self.get(target, **params))

    def rows(self, target: str, params: Mapping[str, Any] | None = None) -> AsyncIterator[Any]:
        """Of a list in either version of the API. A row may come twice."""

        async def page(position: _Position) -> tuple[Sequence[Any], _Position | None]:
            reply = await self._page(target, {**dict(position), **(params or {})}, is_first=not position)
            rows = rows_of(self, reply, "results")
            return rows, _following(position, len(rows), text_at(reply, "_links", "next"))

        first: _Position = ()
        return paged(self, first, page)

    async def all(self, target: str, params: Mapping[str, Any] | None = None) -> list[Any]:
        """Of a list of things with ids, each once."""
        found = {text_at(row, "id"): row async for row in self.rows(target, params)}
        if "" in found:
            raise self.unexpected("ids")
        return list(found.values())

    async def _page(self, target: str, params: Mapping[str, Any], is_first: bool) -> Any:
        retries = 0 if is_first else _RETRIES_OF_A_400  # Data Center rejects a sound request now and then
        while True:
            asked = self._rows_asked
            try:
                return await self.get(target, **{"limit": asked, **params})
            except SourceError as error:
                if error.status == 504 and asked > _FEWEST_ROWS and "limit" not in params:
                    self._rows_asked = max(_FEWEST_ROWS, asked // 5)
                elif error.status == 400 and retries:
                    retries -= 1
                else:
                    raise


class AnonymousSite(AtlassianSite):
    """The site as someone sees it who has not signed in."""

    async def credential(self) -> None:
        return None

    def is_signed_out(self, reply: Reply) -> bool:
        is_sign_in_page = 300 <= reply.status < 400 or (reply.status == 200 and reply.json is None)
        return is_sign_in_page or super().is_signed_out(reply)


def less_patient(site: AtlassianSite) -> AtlassianSite:
    """For a call whose failure is most often a refusal, which waiting would not change."""
    site, caller = copy(site), copy(site.caller)
    caller.patience = replace(caller.patience, attempts=min(caller.patience.attempts, _FEW_ATTEMPTS))
    site.caller = caller
    return site


def _following(position: _Position, received: int, link: str) -> _Position | None:
    """Only the link's query is used, since its path has the context path in some replies and not in others."""
    if not link:
        return None
    query = {name: value for name, value in parse_qsl(link.partition("?")[2]) if name != "limit"}
    if received and "cursor" not in query:  # Data Center may miscount `start`
        start = dict(position).get("start", "")
        query["start"] = str(int(start if start.isdecimal() else 0) + received - min(_OVERLAP, received // 2))
    return tuple(sorted(query.items()))
