"""The calls to Drive itself that list what exists, what matches and what has changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from citewell.connectors.drive.files import FIELDS, RESOURCE_KEYS, DriveFile, Reference, file_of
from citewell.connectors.drive.site import GoogleSite
from citewell.connectors.errors import unless_hidden
from citewell.connectors.paging import rows_of
from citewell.connectors.paths import path

OWN_FEED = ""  # the account's feed of changes, where each shared drive's goes by the drive's id
_LARGEST_PAGE = 1000
_ALL_DRIVES: dict[str, Any] = {"supportsAllDrives": True, "includeItemsFromAllDrives": True}


@dataclass
class Found:
    files: list[DriveFile] = field(default_factory=list)
    is_incomplete: bool = False
    has_more: bool = False  # than were asked for


@dataclass
class Changes:
    token: str = ""  # where the next reading starts
    files: list[DriveFile] = field(default_factory=list)
    removed: set[str] = field(default_factory=set)  # deleted, out of reach, or only moved to another drive
    drives: set[str] = field(default_factory=set)  # whose members or settings changed


class DriveApi:
    def __init__(self, site: GoogleSite) -> None:
        self.site = site

    async def drives(self) -> dict[str, str]:
        """The names, by id, of the shared drives of which the account is a member."""
        pages = self.site.pages("/drive/v3/drives", pageSize=100, fields="nextPageToken,drives(id,name)")
        rows = [row async for page in pages for row in rows_of(self.site, page, "drives")]
        if not all(isinstance(row, dict) and row.get("id") for row in rows):
            raise self.site.unexpected("the id of a shared drive")
        return {row["id"]: row.get("name") or row["id"] for row in rows}

    async def file(self, reference: Reference) -> DriveFile | None:
        """None if it is deleted, in the bin or hidden from the account."""
        target = path("/drive/v3/files/{}", reference.id)
        row = await unless_hidden(self.site.record(target, reference.headers, supportsAllDrives=True, fields=FIELDS))
        return None if row is None or (file := self._file(row)).is_trashed else file

    async def everything_in(self, drive: str) -> Found:
        """With no drive, what the account owns or has been given."""
        return await self._search("trashed = false", {}, "drive" if drive else "user", drive)

    async def any_file_in(self, drive: str) -> DriveFile | None:
        found = await self._search("trashed = false", {}, "drive" if drive else "user", drive, most=1)
        return next(iter(found.files), None)

    async def children(self, folder: DriveFile, is_member: bool) -> Found:
        query = f"{quoted(folder.id)} in parents and trashed = false"
        return await self._search(query, folder.reference.headers, *_corpus_of(folder, is_member))

    async def matching(self, condition: str, most: int, drive: str) -> Found:
        """With no drive, in all that the account can see. The best come first, as no other order may be asked for."""
        return await self._search(
            f"{condition} and trashed = false", {}, "drive" if drive else "allDrives", drive, most
        )

    async def matching_children(
        self, condition: str, most: int, folders: Sequence[DriveFile], is_member: bool
    ) -> Found:
        """The folders are in one drive."""
        parents = " or ".join(f"{quoted(folder.id)} in parents" for folder in folders)
        keys = ",".join(key for folder in folders for key in folder.reference.headers.values())
        query, headers = f"{condition} and ({parents}) and trashed = false", {RESOURCE_KEYS: keys} if keys else {}
        return await self._search(query, headers, *_corpus_of(folders[0], is_member), most)

    async def start_token(self, feed: str) -> str:
        reply = await self.site.record("/drive/v3/changes/startPageToken", driveId=feed or None, supportsAllDrives=True)
        if not reply.get("startPageToken"):
            raise self.site.unexpected("a startPageToken")
        return str(reply["startPageToken"])

    async def changes(self, feed: str, token: str) -> Changes:
        changes = Changes()
        fields = f"nextPageToken,newStartPageToken,changes(changeType,removed,fileId,driveId,file({FIELDS}))"
        params = {"driveId": feed or None, "includeRemoved": True, "pageSize": 1000, "fields": fields, **_ALL_DRIVES}
        async for page in self.site.pages("/drive/v3/changes", start=token, **params):
            changes.token = page.get("newStartPageToken") or ""
            for row in rows_of(self.site, page, "changes"):
                self._note(changes, row if isinstance(row, dict) else {})
        if not changes.token:
            raise self.site.unexpected("a newStartPageToken")
        return changes

    def _note(self, changes: Changes, row: dict[str, Any]) -> None:
        if row.get("file") and not row.get("removed"):
            changes.files.append(self._file(row["file"]))
        elif row.get("fileId"):
            changes.removed.add(row["fileId"])
        elif row.get("driveId"):
            changes.drives.add(row["driveId"])
        else:
            raise self.site.unexpected("the id of what has changed")

    async def _search(
        self, query: str, headers: Mapping[str, str], corpora: str, drive: str, most: int | None = None
    ) -> Found:
        found, fields = Found(), f"nextPageToken,incompleteSearch,files({FIELDS})"
        params = {"q": query, "corpora": corpora, "driveId": drive or None, "fields": fields, **_ALL_DRIVES}
        async for page in self.site.pages("/drive/v3/files", headers, pageSize=most or _LARGEST_PAGE, **params):
            found.files += map(self._file, rows_of(self.site, page, "files"))
            found.is_incomplete |= bool(page.get("incompleteSearch"))
            if most and len(found.files) >= most:
                found.has_more = bool(page.get("nextPageToken"))
                break
        return found

    def _file(self, row: Any) -> DriveFile:
        if (file := file_of(row)) is None:
            raise self.site.unexpected("the id and type of a file")
        return file


def _corpus_of(folder: DriveFile, is_member: bool) -> tuple[str, str]:
    """Only a member may search a shared drive by its id."""
    return ("drive", folder.drive) if is_member else ("allDrives" if folder.drive else "user", "")


def quoted(text: str) -> str:
    """A string in a Drive query."""
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
