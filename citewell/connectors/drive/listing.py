"""Brings one part's tree up to date: from the feeds of changes where it can, and by listing where it must."""

import asyncio
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from citewell.connectors.connector import Connector
from citewell.connectors.drive.api import OWN_FEED, Changes, DriveApi, Found
from citewell.connectors.drive.files import DriveFile, Reference
from citewell.connectors.drive.kinds import is_document
from citewell.connectors.drive.parts import Part, missing_folder
from citewell.connectors.drive.tree import Node, Tree
from citewell.connectors.errors import RefusedError
from citewell.core.document import sha256

_FOLDERS_AT_ONCE = 4


class Listing:
    """`joined` are the shared drives of which the account is a member, and `whole` those that are parts."""

    def __init__(
        self, connector: Connector[Any], api: DriveApi, part: Part, joined: Collection[str], whole: Collection[str]
    ) -> None:
        self._connector = connector
        self._api = api
        self._part = part
        self._joined = joined
        self._whole = whole
        self.tree = Tree(part.drive)
        self.fresh: dict[str, DriveFile] = {}  # what Drive has described in this run
        self.is_incomplete = False
        self._unwalked: set[str] = set()
        # Targets that are out of reach or in another part. Each run tries them, as no feed need tell of their return.
        self._unfollowed: set[str] = set()
        self._changed: set[str] = set()
        self._gone: set[str] = set()
        self._is_all_changed = False

    async def read(self, earlier: Tree | None) -> None:
        if not (earlier and earlier.drive == self._part.drive and await self._catch_up(earlier)):
            await self._list_anew()
        await self._settle()

    def place_of(self, file: DriveFile) -> str:
        """Differs after a move, and after any change to the file or a folder above, which may be to its sharing."""
        trail = self.tree.trail(file.id)
        is_touched = self._is_all_changed or not self._changed.isdisjoint((file.id, *trail))
        return sha256(repr((trail, is_touched and sorted(self.tree.tokens.items()))))[:16]

    def is_limited(self, file: DriveFile) -> bool:
        return not self.tree.limited.isdisjoint((file.id, *self.tree.trail(file.id)))

    async def _list_anew(self) -> None:
        self.tree = Tree(self._part.drive)
        if folder := self._part.folder:
            await self._follow(OWN_FEED)
            if (root := await self._file(folder)) is None:
                raise missing_folder(folder)
            self._add(root, is_root=True)
            return
        await self._follow(self._part.drive)
        for file in filter(self._belongs, self._files_of(await self._api.everything_in(self._part.drive))):
            self._add(file)
            if file.drive == self._part.drive:  # else it is from a drive of others, of which only the top is listed
                self._unwalked.discard(file.id)

    async def _catch_up(self, tree: Tree) -> bool:
        """False if the changes do not tell what the part now holds."""
        try:
            feeds = {feed: await self._changes(feed, token) for feed, token in tree.tokens.items()}
        except RefusedError:  # a token that Drive no longer takes, or a drive that the account has left
            self._is_all_changed = True
            return False
        files = await self._changed_files(list(feeds.values()), tree)
        self._changed = files.keys() | self._gone
        self._is_all_changed = any(not changes.drives.isdisjoint(feeds) for changes in feeds.values())
        if self._is_all_changed or self._needs_listing(tree):
            return False
        self.tree, tree.tokens = tree, {feed: changes.token for feed, changes in feeds.items()}
        # No change arrives for what a folder holds when the folder is moved or shared, so it is walked again.
        tree.forget(tree.beneath(self._changed & tree.folders) | self._changed)
        for file in files.values():
            self._add(file)
        return True

    async def _changed_files(self, feeds: Sequence[Changes], tree: Tree) -> dict[str, DriveFile]:
        described = sorted((file for changes in feeds for file in changes.files), key=lambda file: file.revision)
        latest: dict[str, DriveFile | None] = {file.id: file for file in described}
        for key in {key for changes in feeds for key in changes.removed}:
            if key in latest or key in tree.nodes or key in tree.above:  # it may only have left one feed for another
                latest[key] = await self._api.file(Reference(key))
        files = {key: file for key, file in latest.items() if file and not file.is_trashed}
        self._gone = latest.keys() - files.keys()
        return files

    def _needs_listing(self, tree: Tree) -> bool:
        if not self._changed.isdisjoint(tree.above):
            return True
        if self._part.folder:
            return any(key in tree.nodes and tree.nodes[key].is_root for key in self._changed)
        # A file can stay shared with the account when the folder that holds it no longer is.
        return not self._part.drive and not self._gone.isdisjoint(tree.folders)

    async def _settle(self) -> None:
        tree = self.tree
        while True:
            reached = tree.reached()
            targets = {target.id: target for key, target in tree.shortcuts.items() if key in reached}
            await self._watch(reached)
            if folders := reached & self._unwalked:
                await self._walk(sorted(folders))
            elif unknown := targets.keys() - tree.nodes.keys() - self._unfollowed:
                for key in sorted(unknown):
                    await self._resolve(targets[key])
            else:
                tree.forget(tree.nodes.keys() - reached)
                return

    async def _walk(self, waiting: list[str]) -> None:
        walked = set[str]()
        while waiting:
            batch = {waiting.pop() for _ in waiting[:_FOLDERS_AT_ONCE]} - walked
            walked |= batch
            tasks = [self._connector.caller.start(self._children(self.fresh[key])) for key in sorted(batch)]
            for found in await asyncio.gather(*tasks):
                for file in self._files_of(found):
                    self._add(file, is_root=file.id in self.tree.nodes and self.tree.nodes[file.id].is_root)
                    waiting += [file.id] * (file.id in self._unwalked)
        self._unwalked -= walked

    async def _children(self, folder: DriveFile) -> Found:
        try:
            return await self._api.children(folder, is_member=folder.drive in self._joined)
        except RefusedError as error:
            if error.status == 404 and await self._api.file(folder.reference) is None:  # deleted since it was listed
                return Found()
            raise

    async def _resolve(self, target: Reference) -> None:
        file = await self._file(target)
        if file is None or file.id != target.id or (file.drive in self._whole and file.drive != self._part.drive):
            self._unfollowed.add(target.id)
        else:
            self._add(file)

    async def _watch(self, reached: set[str]) -> None:
        """Follows the feeds that tell of these files, and notes the outer folders whose grants reach them."""
        tree = self.tree
        for file in [file for key, file in self.fresh.items() if key in reached]:
            await self._follow(file.drive if file.drive in self._joined else OWN_FEED)
            parent = "" if self._belongs(file) else file.parent
            while parent and parent not in reached and parent not in tree.above:
                folder = await self._file(Reference(parent))
                tree.limited.update([parent] if folder and folder.is_limited else [])
                tree.above[parent] = folder.parent if folder else ""
                parent = tree.above[parent]

    async def _follow(self, feed: str) -> None:
        """Before what it tells of is listed, so that no change falls between the two."""
        if feed not in self.tree.tokens:
            self.tree.tokens[feed] = await self._connector.once(("start", feed), partial(self._api.start_token, feed))

    async def _changes(self, feed: str, token: str) -> Changes:
        return await self._connector.once(("changes", feed, token), partial(self._api.changes, feed, token))

    async def _file(self, reference: Reference) -> DriveFile | None:
        return await self._connector.once(("file", reference), partial(self._api.file, reference))

    def _files_of(self, found: Found) -> list[DriveFile]:
        """A search may lag behind the feed."""
        self.is_incomplete |= found.is_incomplete
        return [file for file in found.files if file.id not in self._gone]

    def _belongs(self, file: DriveFile) -> bool:
        """By the drive that it is in, whichever folder holds it."""
        if self._part.folder:
            return False
        return file.drive == self._part.drive if self._part.drive else file.drive not in self._joined

    def _add(self, file: DriveFile, is_root: bool = False) -> None:
        tree, is_new = self.tree, file.id not in self.fresh
        if not is_new and self.fresh[file.id].revision > file.revision:
            return
        self.fresh[file.id] = file
        tree.nodes[file.id] = Node(file.parent, is_root or self._belongs(file), is_document(file))
        if file.target:
            tree.shortcuts[file.id] = file.target
        if file.is_limited:
            tree.limited.add(file.id)
        if file.is_folder:
            tree.folders.add(file.id)
            self._unwalked.update([file.id] * (is_new and file.can_list))
