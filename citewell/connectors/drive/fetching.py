"""The content of one file, each kind by the way that loses least of it."""

import asyncio
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from citewell.connectors.drive import docs, sheets
from citewell.connectors.drive.files import DOC, SHEET, SLIDES, DriveFile
from citewell.connectors.drive.kinds import PPTX, XLSX, file_name
from citewell.connectors.drive.site import GoogleSite, is_for
from citewell.connectors.errors import RefusedError
from citewell.connectors.http import Reply
from citewell.connectors.paths import path
from citewell.connectors.values import Content, File
from citewell.core.errors import LeftOutError, TooLargeError
from citewell.core.json_values import items_at
from citewell.ingest.formats.values import Converted, UnreadableError

_Body = tuple[File | Converted, tuple[str, ...]]  # with notices
_FINAL = {
    "cannotDownloadAbusiveFile": "Google has marked it as malware or spam",
    "cannotDownloadFile": "its owner does not let the account download it",
    "cannotExportFile": "its owner does not let the account download it",
}


class _ExportLimitError(LeftOutError):
    def __init__(self) -> None:
        super().__init__("it is larger than the 10 MB that Google exports; split it")


class Fetcher:
    def __init__(self, drive: GoogleSite, of_docs: GoogleSite, of_sheets: GoogleSite, most_bytes: int) -> None:
        self._drive = drive
        self._of_docs = of_docs
        self._of_sheets = of_sheets
        self._most_bytes = most_bytes

    async def content(self, file: DriveFile) -> Content:
        read = {DOC: self._doc, SHEET: self._sheet, SLIDES: self._slides}.get(file.mime_type, self._upload)
        try:
            body, notices = await read(file)
        except RefusedError as error:
            if reason := next((said for code, said in _FINAL.items() if is_for(error, code)), None):
                raise LeftOutError(reason) from error
            raise
        return Content(
            _address(file),
            file.name,
            body,
            updated=file.modified[:10] or None,
            aliases=_aliases(file),
            notices=notices,
            has_fragments=isinstance(body, Converted),
        )

    async def _doc(self, file: DriveFile) -> _Body:
        # Left to itself, it gives the first tab alone, with suggestions mixed in as if they were accepted.
        params = {"includeTabsContent": True, "suggestionsViewMode": "PREVIEW_WITHOUT_SUGGESTIONS"}
        document = await self._structure(self._of_docs, path("/v1/documents/{}", file.id), file, "tabs", **params)
        return await _off_the_loop(lambda: docs.converted(document, "&" if "?" in _address(file) else "?")), ()

    async def _sheet(self, file: DriveFile) -> _Body:
        """An export cuts the names of sheets and rewrites Google's own functions, but it is far smaller."""
        target = path("/v4/spreadsheets/{}", file.id)
        try:
            book = await self._structure(self._of_sheets, target, file, "sheets", fields=sheets.FIELDS)
        except TooLargeError:
            notice = "it was read from an export, being large, so its citations do not open their own sheet"
            return File(file_name(file), await self._export(file, XLSX)), (notice,)
        return await _off_the_loop(lambda: sheets.converted(book)), ()

    async def _slides(self, file: DriveFile) -> _Body:
        try:
            return File(file_name(file), await self._export(file, PPTX)), ()
        except (_ExportLimitError, TooLargeError):
            notice = "it is too large to export whole, so it was read as plain text, without slide numbers"
            return File(f"{file_name(file)}.txt", await self._export(file, "text/plain")), (notice,)

    async def _upload(self, file: DriveFile) -> _Body:
        reply = await self._get(
            self._drive, path("/drive/v3/files/{}", file.id), file, alt="media", supportsAllDrives=True
        )
        return File(file_name(file), reply.content), ()

    async def _export(self, file: DriveFile, mime_type: str) -> bytes:
        target = path("/drive/v3/files/{}/export", file.id)
        try:
            return (await self._get(self._drive, target, file, mimeType=mime_type)).content
        except RefusedError as error:
            if is_for(error, "exportSizeLimitExceeded"):
                raise _ExportLimitError from error
            raise

    async def _structure(self, site: GoogleSite, target: str, file: DriveFile, key: str, **params: Any) -> Any:
        reply = await self._get(site, target, file, prettyPrint=False, **params)
        if not items_at(reply.json, key):
            raise site.unexpected(f"a list of {key}")
        return reply.json

    async def _get(self, site: GoogleSite, target: str, file: DriveFile, **params: Any) -> Reply:
        headers = {"Accept": "*/*", **file.reference.headers}
        return await site.send("GET", target, params=params, headers=headers, file_limit=self._most_bytes)


async def _off_the_loop(convert: Callable[[], Converted]) -> Converted:
    try:
        return await asyncio.to_thread(convert)
    except UnreadableError as error:  # past a limit, so fetching it again would not help
        raise LeftOutError(str(error)) from error


def _address(file: DriveFile) -> str:
    """Without the parameters that tell of the account that syncs."""
    parts = urlsplit(file.link)
    kept = [(name, value) for name, value in parse_qsl(parts.query) if name in ("id", "resourcekey")]
    return parts._replace(query=urlencode(kept), fragment="").geturl()


def _aliases(file: DriveFile) -> tuple[str, ...]:
    """The forms in which people paste a link to it."""
    page = _address(file).partition("?")[0]
    endings = ("", "?usp=sharing", "?usp=drive_link", "?tab=t.0", "?gid=0")
    forms = [page.rpartition("/")[0], *(page + ending for ending in endings)] if f"/{file.id}/" in page else []
    return (_address(file), f"https://drive.google.com/open?id={file.id}", *forms)
