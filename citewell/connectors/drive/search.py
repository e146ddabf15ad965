"""Drive's own search, for one live call."""

import asyncio
from collections.abc import Sequence
from itertools import zip_longest

from citewell.connectors.drive.api import DriveApi, quoted
from citewell.connectors.drive.files import FOLDER, NATIVE, DriveFile, Listed
from citewell.connectors.drive.kinds import is_document, why_left_out
from citewell.connectors.drive.places import Place, places_of
from citewell.connectors.drive.settings import DriveSettings
from citewell.connectors.errors import SourceError
from citewell.connectors.keywords import keywords
from citewell.connectors.live import Found, Unread, why_too_large
from citewell.connectors.values import Item

_MOST_HITS_LOOKED_AT = 100
_CALLS_AT_ONCE = 4


class Search:
    def __init__(self, api: DriveApi, settings: DriveSettings) -> None:
        self._api = api
        self._settings = settings
        self._label = api.site.label
        self._turns = asyncio.Semaphore(_CALLS_AT_ONCE)
        self._unread: list[Unread] = []
        self._problems: list[str] = []
        self._has_answered = False
        self._has_more = False
        self._is_incomplete = False

    async def find(self, query: str, limit: int) -> Found:
        if not (conditions := _conditions(query)):
            return Found(notes=["The query has no word to search Google Drive for."])
        places = await places_of(self._api, self._settings)
        self._problems += places.problems
        files = await self._best(places.open, conditions, limit)
        if self._problems and not self._has_answered:
            raise SourceError(" ".join(dict.fromkeys(self._problems)))
        if self._is_incomplete or places.is_incomplete:
            self._problems.append(f"{self._label} says that its search was incomplete, so files may be missing.")
        closed = f"{self._label} was not searched in {places.closed} of its drives and folders, closed to this user."
        return Found(
            [Item(file.id, "", file.name, data=Listed(file)) for file in files],
            [closed] * bool(places.closed),
            self._problems,
            self._unread,
            is_cut=self._has_more and len(files) < limit,
        )

    async def _best(self, places: Sequence[Place], conditions: Sequence[str], limit: int) -> list[DriveFile]:
        """Drive gives no scores, so the places take turns."""
        best: dict[str, DriveFile] = {}
        for condition in conditions:
            rankings = await asyncio.gather(*(self._api.site.caller.start(self._hits(p, condition)) for p in places))
            for file in (file for rank in zip_longest(*rankings) for file in rank if file and is_document(file)):
                if reason := self._why_unread(file):
                    self._unread.append(Unread(file.name, reason))
                else:
                    best.setdefault(file.id, file)
                if len(best) >= limit:
                    return list(best.values())
        return list(best.values())

    async def _hits(self, place: Place, condition: str) -> list[DriveFile]:
        try:
            async with self._turns:
                found = await place(f"{condition} and mimeType != {quoted(FOLDER)}", _MOST_HITS_LOOKED_AT)
        except SourceError as error:
            self._problems.append(str(error))
            return []
        self._has_answered = True
        self._has_more |= found.has_more
        self._is_incomplete |= found.is_incomplete
        return found.files

    def _why_unread(self, file: DriveFile) -> str:
        size = 0 if file.mime_type.startswith(NATIVE) else file.size  # which only fetching tells
        return why_left_out(file, self._settings.max_file_bytes) or why_too_large(size)


def _conditions(query: str) -> list[str]:
    """All of the keywords, then any. Double quotes keep the parts of an identifier together."""
    terms = [f"fullText contains {quoted(word if word.isalnum() else _phrase(word))}" for word in keywords(query)]
    return [" and ".join(terms), f"({' or '.join(terms)})"][: len(terms)]


def _phrase(text: str) -> str:
    return f'"{text}"'
