"""Brings batches of listed items up to date: their readers, their content, or both."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from citewell.connectors.connector import Connector
from citewell.connectors.errors import RateLimitedError, RefusedError, SignedOutError
from citewell.connectors.grantees import Grantees
from citewell.connectors.intake import rewrite_of
from citewell.connectors.report import ConnectorReport
from citewell.connectors.values import Item
from citewell.core.access import NOBODY, Readers
from citewell.core.document import Scope
from citewell.core.errors import AccessDeniedError, CitewellError, LeftOutError, StoreError, TooLargeError, one_line
from citewell.core.grants import Account
from citewell.core.index import FileProblem
from citewell.core.syncing import Rewrite, StoredItem, SyncStore
from citewell.core.words import well_formed
from citewell.ingest.reading import FileReader
from citewell.ingest.report import Problem
from citewell.lineage.remote import RemoteHistory

_AT_ONCE = 4
_MOST_PROBLEMS_OF_AN_ITEM = 20
_ENDS_THE_RUN = (AccessDeniedError, RateLimitedError, StoreError)


@dataclass(frozen=True)
class Due:
    item: Item
    old: StoredItem | None
    wants_content: bool


@dataclass
class _Read:
    due: Due
    readers: Readers | None = None  # None if they could not be read
    is_fetched: bool = False  # if so, this version is not fetched again
    rewrite: Rewrite | None = None
    problems: Sequence[FileProblem] = ()
    has_history: bool = False


class Updater:
    def __init__(
        self,
        connector: Connector[Any],
        account: Account,
        grantees: Grantees,
        store: SyncStore,
        reader: FileReader,
        history: RemoteHistory,
        report: ConnectorReport,
    ) -> None:
        self._connector = connector
        self._account = account
        self._grantees = grantees
        self._store = store
        self._reader = reader
        self._history = history
        self._report = report
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._parsing = asyncio.Lock()
        self.missed = 0  # items that an outage kept out, which the cursor must not pass

    async def update(self, batch: Sequence[Due]) -> None:
        tasks = [self._connector.caller.start(self._read(due)) for due in batch]
        reads = await asyncio.gather(*tasks)
        await self.prove_identity()
        await self._grantees.save()
        for read in reads:
            await asyncio.to_thread(self._save, read)
            if read.has_history:
                await self._read_history(read)

    async def prove_identity(self) -> None:
        """A token that expires in mid-run may go on getting 200, with no restrictions and empty lists."""
        if (await self._connector.identity()).id != self._account.id:
            raise SignedOutError(f"{self._connector.title} took the token for another account in mid-run.")

    async def _read(self, due: Due) -> _Read:
        read = _Read(due)
        async with self._turns:
            try:
                read.readers = await self._readers(due.item)
                if due.wants_content:
                    await self._fetch(read)
            except _ENDS_THE_RUN:
                raise
            except Exception as error:
                await self._fail(read, error)
        return read

    async def _readers(self, item: Item) -> Readers:
        try:
            return await self._grantees.readers(await self._connector.readers(item))
        except RefusedError as error:
            self._grantees.refusal = self._grantees.refusal or str(error)
            return NOBODY

    async def _fetch(self, read: _Read) -> None:
        item = read.due.item
        try:
            content = item.content or await self._connector.fetch(item)
        except (LeftOutError, TooLargeError) as error:
            advice = "it is larger than max_file_mb" if isinstance(error, TooLargeError) else str(error)
            read.rewrite, read.problems, read.is_fetched = Rewrite(""), [FileProblem("skipped", advice)], True
            return
        async with self._parsing:
            name = self._connector.name
            read.rewrite, read.problems = await asyncio.to_thread(rewrite_of, name, item.id, content, self._reader)
        read.has_history = content.has_history
        read.is_fetched = not content.has_history

    async def _fail(self, read: _Read, error: Exception) -> None:
        if not isinstance(error, RefusedError):
            await self.prove_identity()  # which tells one bad item from an outage, and ends the run in an outage
            self.missed += 1
        is_explained = isinstance(error, CitewellError)
        reason = one_line(error) if is_explained else f"unexpected {type(error).__name__}: {one_line(error)}"
        read.problems = [FileProblem("failed", reason)]

    async def _read_history(self, read: _Read) -> None:
        read = replace(read, rewrite=None, problems=())
        try:
            await self._connector.read_history(read.due.item, self._history)
            read.is_fetched = True
        except _ENDS_THE_RUN:
            raise
        except Exception as error:
            await self._fail(read, error)
        await asyncio.to_thread(self._save, read, False)

    def _save(self, read: _Read, is_counted: bool = True) -> None:
        item, old, report = read.due.item, read.due.old, self._report
        # First: once its version is stored, an item is not read again, and a kill would lose what is wrong with it.
        self._note(item, read.problems[:_MOST_PROBLEMS_OF_AN_ITEM], read.due.wants_content)
        if read.readers is not None:
            kept = old.version if old and not read.due.wants_content else ""
            stored = StoredItem(item.id, item.part, item.place, item.version if read.is_fetched else kept, time.time())
            tally = self._store.put(stored, Scope(read.readers, self._connector.settings.collection), read.rewrite)
            added, updated = tally.changes.count("added"), tally.changes.count("updated")
            report.added += added
            report.updated += updated
            report.removed += tally.removed
            is_same = not (added or updated or tally.removed or read.problems)
            report.unchanged += bool(old) and is_same and is_counted
        elif old and old.place != item.place:  # it has moved, and to where is unknown
            self._store.close_items([item.id])

    def _note(self, item: Item, problems: Sequence[FileProblem], is_of_content: bool) -> None:
        label = one_line(well_formed(item.label or item.id), 200)
        if is_of_content:
            self._store.note_problems(item.id, label, problems)
        for problem in problems:
            if problem.kind == "notice":
                self._report.notes.append(f"{label}: {problem.reason}")
            else:
                kept = self._report.failed if problem.kind == "failed" else self._report.skipped
                kept.append(Problem(path=label, reason=problem.reason))
