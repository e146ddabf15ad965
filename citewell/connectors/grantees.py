"""Keeps the members of the accounts and groups that a sync comes upon."""

import asyncio
from collections.abc import Collection
from typing import Any

from citewell.connectors.connector import Connector
from citewell.connectors.identities import Identities
from citewell.core.access import Readers
from citewell.core.counts import counted
from citewell.core.grants import Access, Account, Audience, Grantee, Group
from citewell.core.syncing import SyncStore

_NAMED = 5


class Grantees:
    """One pass. A group is listed once between two refreshes, however many documents it may read."""

    def __init__(self, connector: Connector[Any], identities: Identities, store: SyncStore, since: float) -> None:
        self._connector = connector
        self._identities = identities
        self._store = store
        self._current = store.grantees_since(since)
        self._seen: set[Grantee] = {Audience.PUBLIC}
        self._unsaved: list[tuple[str, Collection[str]]] = []
        self._unknown: dict[str, None] = {}
        self._unmatched: dict[str, None] = {}
        self.refusal = ""  # the first time that the service would not give an item's readers at all

    async def readers(self, access: Access) -> Readers:
        for grantee in {grantee for level in access for grantee in level} - self._seen:
            await self._connector.once(("grantee", grantee), lambda each=grantee: self._read(each))  # type: ignore[misc]
            self._seen.add(grantee)
        return self._identities.readers(access)

    async def save(self) -> None:
        """Called once the identity is proven again: what an anonymous caller was told must not be kept."""
        while self._unsaved:
            key, names = self._unsaved.pop()
            await asyncio.to_thread(self._store.put_grantee, key, names, key not in self._current)
            self._current.add(key)

    def notes(self) -> list[str]:
        name, notes = self._connector.name, []
        if Audience.UNKNOWN in self._seen and not self._connector.settings.readers_if_unknown:
            notes.append(
                "The readers of some documents could not be read, so only the owner sees those. "
                "`citewell doctor` says what the token lacks; or name them in readers_if_unknown."
            )
        if self.refusal:
            notes.append(f"Only the owner sees the documents whose readers were refused: {self.refusal}")
        if self._unknown:
            groups = _some([f"{name}:group:{group}" for group in self._unknown])
            notes.append(f"These give nobody access, as their members could not be listed: {groups}. See [identities].")
        if self._unmatched:
            accounts = _some([f"{name}:{account}" for account in self._unmatched])
            count = counted(len(self._unmatched), "account")
            notes.append(f"No user is known for {count}, with no address and no entry in [identities]: {accounts}.")
        return notes

    async def _read(self, grantee: Grantee) -> None:
        key, members = self._identities.key(grantee), None
        if isinstance(grantee, Group):
            if key in self._current:
                return
            members = await self._connector.members(grantee)
        names = self._identities.names(grantee, members or ())
        if isinstance(grantee, Group) and members is None and not names:
            self._unknown[grantee.name or grantee.id] = None
        for account in (grantee, *(members or ())):
            if isinstance(account, Account) and not self._identities.names(account):
                self._unmatched[account.name or account.id] = None
        self._unsaved.append((key, names))


def _some(names: list[str]) -> str:
    return ", ".join(names[:_NAMED]) + f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
