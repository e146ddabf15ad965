"""One connector's run: list everything, update what is due, and delete only what a whole listing lacks.

A run that is killed resumes by itself: each item is stored with its version and the time of its readers, so the
next run lists again and passes over what is done.
"""

import asyncio
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from citewell.connectors.connector import Connector
from citewell.connectors.errors import RateLimitedError, RefusedError
from citewell.connectors.grantees import Grantees
from citewell.connectors.http import FOR_SYNC
from citewell.connectors.identities import Identities
from citewell.connectors.registry import Connection
from citewell.connectors.report import ConnectorReport
from citewell.connectors.updating import Due, Updater
from citewell.connectors.values import Cursor, Item, Unchanged, Unlisted
from citewell.core.counts import counted
from citewell.core.document import sha256
from citewell.core.errors import CitewellError, StoreError, explained
from citewell.core.grants import Account
from citewell.core.syncing import StoredItem, SyncState, SyncStore
from citewell.ingest.reading import FileReader
from citewell.ingest.report import Problem, Progress
from citewell.lineage.remote import RemoteHistory

_BATCH = 32
_TOO_MANY_TO_VANISH = 10
_UNFINISHED = "its first sync has not finished"
# Settings that change neither what is listed nor who may read it.
_INCIDENTAL = {"live", "sync", "readers_minutes", "timeout_seconds", "token_env"}


@dataclass
class _Listing:
    present: set[str] = field(default_factory=set)
    updated: set[tuple[str, str]] = field(default_factory=set)  # ids with their versions
    unlisted: list[Unlisted] = field(default_factory=list)
    cursor: str | None = None


@dataclass
class Sync:
    connection: Connection
    identities: Mapping[str, Sequence[str]]
    store: SyncStore
    reader: FileReader
    history: RemoteHistory
    progress: Progress

    async def run(self, readers_now: bool = False, fetch_all: bool = False) -> ConnectorReport:
        """Whatever goes wrong with the service is in the report."""
        report, state = ConnectorReport(name=self.connection.name), self.store.state()
        if (left := state.paused_until - time.time()) > 0:
            reason = f"It asked to be left alone for {left:.0f} s more. Run `citewell sync` again then."
            return report.model_copy(update={"failed": [Problem(path=report.name, reason=reason)]})
        self.store.save_state(replace(state, error=state.error or _UNFINISHED * (not state.synced)))
        try:
            async with self.connection.opened(FOR_SYNC) as connector:
                account = await connector.identity()
                was_resumed = self._plan(account, readers_now or fetch_all, report)
                await self._pass(connector, account, fetch_all, report)
                is_stale = was_resumed and self._is_due(self.store.state())
            if is_stale:  # what was read before the break is older than the schedule allows
                return _joined(report, await self.run())
        except StoreError:
            raise
        except Exception as error:
            wait = error.seconds if isinstance(error, RateLimitedError) else 0
            reason = explained(error)
            self.store.save_state(replace(self.store.state(), error=reason, paused_until=wait and time.time() + wait))
            report.failed.append(Problem(path=report.name, reason=reason))
        return report

    def _is_due(self, state: SyncState) -> bool:
        return not 0 <= time.time() - state.refresh_from < self.connection.settings.readers_minutes * 60

    def _plan(self, account: Account, is_forced: bool, report: ConnectorReport) -> bool:
        """Starts a refresh of readers if one is due. True if an earlier one goes on."""
        state, shown = self.store.state(), account.email or account.name or account.id
        settings = self.connection.settings.model_dump_json(exclude=_INCIDENTAL)
        basis = sha256(repr((account.id, settings, sorted(self.identities.items()))))
        if state.account not in ("", shown):
            report.notes.append(f"It now syncs as {shown}, in place of {state.account}.")
        if is_forced or basis != state.basis or (not state.is_refreshing and self._is_due(state)):
            self.store.save_state(
                replace(state, basis=basis, account=shown, cursor=None, refresh_from=time.time(), is_refreshing=True)
            )
            return False
        return state.is_refreshing

    async def _pass(
        self, connector: Connector[Any], account: Account, fetch_all: bool, report: ConnectorReport
    ) -> None:
        started, state, stored = time.time(), self.store.state(), await asyncio.to_thread(self.store.items)
        identities = Identities(connector.name, self.identities, connector.settings.readers_if_unknown)
        grantees = Grantees(connector, identities, self.store, state.refresh_from)
        updater = Updater(connector, account, grantees, self.store, self.reader, self.history, report)
        listing, batch = _Listing(), list[Due]()
        try:
            async for entry in connector.entries(state.cursor):
                match entry:
                    case Cursor(value):
                        listing.cursor = value
                    case Unlisted():
                        listing.unlisted.append(entry)
                    case Unchanged(key):
                        listing.present.add(key)
                    case Item() if (entry.id, entry.version) not in listing.updated:
                        listing.present.add(entry.id)
                        if due := _due(entry, stored.get(entry.id), state.refresh_from, fetch_all):
                            listing.updated.add((entry.id, entry.version))
                            batch.append(due)
                if len(batch) >= _BATCH:
                    await self._update(updater, batch, listing, len(stored))
        except (StoreError, RateLimitedError):
            raise
        except CitewellError:
            await self._update(updater, batch, listing, len(stored))  # what was listed is still worth having
            raise
        await self._update(updater, batch, listing, len(stored))
        await updater.prove_identity()
        updated = {key for key, _ in listing.updated}
        report.unchanged += len((listing.present & stored.keys()) - updated)
        report.notes += grantees.notes()
        errors = await asyncio.to_thread(self._apply_absences, listing, stored, report)
        errors += [f"{counted(updater.missed, 'item')} could not be fetched."] * bool(updater.missed)
        # An item that is known only by its id has yet to be fetched, which takes a listing with no cursor.
        is_whole = not errors and listing.present <= stored.keys() | updated
        self.store.save_state(
            replace(
                state,
                cursor=listing.cursor if is_whole else None,
                is_refreshing=False,
                refreshed=state.refresh_from if state.cursor is None and not errors else state.refreshed,
                synced=started if report.is_complete else state.synced,
                error=" ".join(errors[:3]),
                paused_until=0,
            )
        )
        report.readers_refreshed = state.is_refreshing

    async def _update(self, updater: Updater, batch: list[Due], listing: _Listing, expected: int) -> None:
        due = batch[:]
        batch.clear()
        if due:
            await updater.update(due)
        self.progress(self.connection.name, len(listing.present), max(expected, len(listing.present)))

    def _apply_absences(
        self, listing: _Listing, stored: Mapping[str, StoredItem], report: ConnectorReport
    ) -> list[str]:
        """Returns why the listing was not whole."""
        failures = [Problem(path=u.part or report.name, reason=explained(u.error)) for u in listing.unlisted if u.error]
        absent = [item for key, item in stored.items() if key not in listing.present]
        kept = {unlisted.part for unlisted in listing.unlisted}
        closed = {u.part for u in listing.unlisted if isinstance(u.error, RefusedError) and u.error.is_hidden}
        # A part that seems to have vanished may be one that failed under a new name.
        if any(u.error and u.part not in closed for u in listing.unlisted):
            seen = {item.part for key, item in stored.items() if key in listing.present}
            vanished = {item.part for item in absent} - seen - kept - {""}
            kept, closed = kept | vanished, closed | vanished
        if not (listing.present or listing.unlisted) and len(absent) >= _TOO_MANY_TO_VANISH:
            kept = closed = {""}
            reason = (
                f"It lists nothing, where {len(absent):,} items were synced, so they are kept for the owner alone. "
                f"Check the account's access, or delete them with `citewell sync --forget {report.name}`."
            )
            failures.append(Problem(path=report.name, reason=reason))
        self.store.close_items([item.id for item in absent if closed & {"", item.part}])
        gone = {item.id for item in absent if not kept & {"", item.part}}
        report.removed += self.store.remove_items(gone)
        self.store.forget_problems_but((listing.present | stored.keys()) - gone)
        report.failed += failures
        report.is_complete = not failures
        return [problem.reason for problem in failures]


def _due(item: Item, old: StoredItem | None, refresh_from: float, fetch_all: bool) -> Due | None:
    wants_content = fetch_all or old is None or not old.version or old.version != item.version
    has_moved = old and (old.part, old.place) != (item.part, item.place)
    return (
        Due(item, old, wants_content) if wants_content or has_moved or (old and old.readers_at < refresh_from) else None
    )


def _joined(first: ConnectorReport, second: ConnectorReport) -> ConnectorReport:
    counts = {name: getattr(first, name) + getattr(second, name) for name in ("added", "updated", "removed")}
    lists = {
        name: [*getattr(first, name), *(each for each in getattr(second, name) if each not in getattr(first, name))]
        for name in ("failed", "skipped", "notes")
    }
    return second.model_copy(update={**counts, **lists, "unchanged": min(first.unchanged, second.unchanged)})
