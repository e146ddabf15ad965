"""Syncs Google Drive, and searches it live."""

from collections.abc import AsyncIterator, Iterator, Sequence

from citewell.connectors.connector import Connector
from citewell.connectors.drive.checks import checks_of
from citewell.connectors.drive.fetching import Fetcher
from citewell.connectors.drive.files import NATIVE, DriveFile, Listed
from citewell.connectors.drive.kinds import why_left_out
from citewell.connectors.drive.listing import Listing
from citewell.connectors.drive.parts import Part, parts_of
from citewell.connectors.drive.readers import grantees_of
from citewell.connectors.drive.search import Search
from citewell.connectors.drive.services import Services
from citewell.connectors.drive.settings import EXAMPLE, DriveSettings
from citewell.connectors.drive.sign_in import DRIVE_SCOPE, ScopeRefusedError
from citewell.connectors.drive.tree import Tree, cursor_of, trees_in
from citewell.connectors.errors import RateLimitedError, RefusedError, SignedOutError, SourceError, UnavailableError
from citewell.connectors.http import Caller
from citewell.connectors.live import Found
from citewell.connectors.values import Check, Content, Cursor, Entry, Item, Unchanged, Unlisted
from citewell.core.document import sha256
from citewell.core.errors import LeftOutError
from citewell.core.grants import Access, Account, Audience, Group
from citewell.core.json_values import object_at

_INCOMPLETE = "Google Drive says that its search was incomplete, so nothing of it was deleted. Sync again later."


class GoogleDrive(Connector[DriveSettings]):
    settings_type = DriveSettings
    title = "Google Drive"
    example = EXAMPLE

    def __init__(self, name: str, settings: DriveSettings, caller: Caller) -> None:
        super().__init__(name, settings, caller)
        self._services = services = Services(name, settings, caller)
        self._api = services.drive
        self._fetcher = Fetcher(services.drive.site, services.docs, services.sheets, settings.max_file_bytes)

    async def identity(self) -> Account:
        try:
            about = await self._api.site.record("/drive/v3/about", fields="user(permissionId,emailAddress)")
        except RefusedError as error:
            if error.status != 403:
                raise
            advice = f"Enable the Drive API in the key's Cloud project, and sign in with the scope {DRIVE_SCOPE}."
            raise SignedOutError(f"{error} {advice}") from error
        if not (user := object_at(about, "user")).get("permissionId"):
            raise self._api.site.unexpected("the account")
        return Account(user["permissionId"], user.get("emailAddress") or "")

    async def entries(self, cursor: str | None) -> AsyncIterator[Entry]:
        earlier, drives = trees_in(cursor), await self._api.drives()
        parts = list(parts_of(self.settings, drives))
        whole = {part.drive for part in parts if isinstance(part, Part) and part.drive}
        trees, named = dict[str, Tree](), set[str]()
        for part in parts:
            if isinstance(part, Unlisted):
                yield part
                continue
            listing = Listing(self, self._api, part, drives, whole)
            try:
                await listing.read(earlier.get(part.name))
            except RateLimitedError:
                raise
            except SourceError as error:
                yield Unlisted(part.name, error)
                continue
            for entry in self._entries_of(part, listing, named):
                yield entry
            if listing.is_incomplete:
                yield Unlisted(part.name, UnavailableError(_INCOMPLETE))
            trees[part.name] = listing.tree
        yield Cursor(cursor_of(trees))

    async def readers(self, item: Item) -> Access:
        listed: Listed = item.data
        if listed.why_left_out:  # nothing of it is stored, so no call is spent on it
            return ()
        grantees = await grantees_of(self._api.site, listed.file.reference)
        if grantees is None:
            return () if listed.is_limited else ((Audience.UNKNOWN,),)
        return (grantees,)

    async def members(self, group: Group) -> Sequence[Account] | None:
        try:
            return await self._services.directory.members(group) if group.name else None
        except (RefusedError, ScopeRefusedError):
            return None

    async def fetch(self, item: Item) -> Content:
        listed: Listed = item.data
        if listed.why_left_out:
            raise LeftOutError(listed.why_left_out)
        return await self._fetcher.content(listed.file)

    async def checks(self) -> Sequence[Check]:
        return [check async for check in checks_of(self._services, self.settings)]

    async def find(self, query: str, limit: int) -> Found:
        return await Search(self._api, self.settings).find(query, limit)

    def _entries_of(self, part: Part, listing: Listing, named: set[str]) -> Iterator[Item | Unchanged]:
        """A file that several parts hold is named by the first."""
        for key, node in listing.tree.nodes.items():
            if node.is_document and key not in named:
                named.add(key)
                yield self._item(part, listing, listing.fresh[key]) if key in listing.fresh else Unchanged(key)

    def _item(self, part: Part, listing: Listing, file: DriveFile) -> Item:
        most_bytes = self.settings.max_file_bytes
        reason = why_left_out(file, most_bytes)
        # Only fetching tells whether one of Google's own files fits the limit.
        limit = most_bytes if file.mime_type.startswith(NATIVE) else None
        stamp = (file.modified, file.checksum) if file.modified else file.revision
        version = sha256(repr((stamp, file.name, file.mime_type, file.reference.resource_key, reason, limit)))[:16]
        listed = Listed(file, listing.is_limited(file), reason)
        return Item(file.id, version, file.name, part.name, listing.place_of(file), listed)
