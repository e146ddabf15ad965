"""The servers that the registry names now. It is read again every second."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from citewell.auth.exchange import Exchanges
from citewell.auth.http import trusted
from citewell.auth.identity import Identity
from citewell.core.errors import UsageError
from citewell.gateway.child_link import ChildLink
from citewell.gateway.http_link import HttpLink
from citewell.gateway.links import Link
from citewell.gateway.registry import Entry, entries_in, registry_texts
from citewell.gateway.upstream import Upstream
from citewell.telemetry.metrics import Reading

Watcher = Callable[[Sequence[Entry]], None]  # is given the entries, old and new, of what changed

_BETWEEN_READS = 1
_SECONDS_TO_SETTLE = 0.2
_log = logging.getLogger(__name__)


class Fleet:
    def __init__(
        self, path: Path, audience: str, exchanges: Exchanges | None, mtls: ssl.SSLContext | None, result_limit: int
    ) -> None:
        self._path = path
        self._audience = audience
        self._exchanges = exchanges
        self._mtls = mtls
        self._result_limit = result_limit
        self._texts = registry_texts(path)
        self._first = self._entries()
        self._servers: dict[str, Upstream] = {}
        self._running: dict[Upstream, anyio.CancelScope] = {}
        self._watchers: list[Watcher] = []
        self.problem = ""  # why the latest edit has not taken effect

    def open_to(self, identity: Identity) -> list[Upstream]:
        return [server for server in self._servers.values() if server.entry.admits(identity)]

    def check(self) -> None:
        """A bad edit does not count: it reaches every replica at once, and each can go on as it was."""
        registry_texts(self._path)

    @property
    def readings(self) -> list[Reading]:
        def are_up() -> dict[tuple[str, ...], float]:
            return {(name,): server.link.is_up for name, server in self._servers.items()}

        return [
            Reading("upstream_up", "1 if the server can be reached.", ("server",), are_up),
            Reading("registry_ok", "0 if its latest edit has not taken effect.", (), lambda: {(): not self.problem}),
        ]

    @contextmanager
    def watched_by(self, watcher: Watcher) -> Iterator[None]:
        self._watchers.append(watcher)
        try:
            yield
        finally:
            self._watchers.remove(watcher)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with anyio.create_task_group() as tasks:
            self._apply(self._first, tasks)
            tasks.start_soon(self._follow_edits, tasks)
            yield
            tasks.cancel_scope.cancel()

    def _entries(self) -> dict[str, Entry]:
        entries = entries_in(self._texts, self._audience)
        for name, entry in entries.items():
            if self._mtls and entry.own_audience and not (entry.url or "").startswith("https://"):
                raise UsageError(f"With [mtls], the url of the server '{name}' must start with https://.")
        return entries

    async def _follow_edits(self, tasks: TaskGroup) -> None:
        while True:
            await asyncio.sleep(_BETWEEN_READS)
            try:
                texts = await asyncio.to_thread(registry_texts, self._path)
                if (texts != self._texts or self.problem) and await self._has_settled(texts):
                    self._texts = texts
                    self._apply(self._entries(), tasks)
                    self.problem = ""
                    _log.info("The registry now holds: %s.", ", ".join(self._servers) or "no server")
            except UsageError as error:
                if str(error) != self.problem:
                    _log.error("%s The registry stays as it was.", error)
                self.problem = str(error)

    async def _has_settled(self, texts: dict[Path, bytes]) -> bool:
        """A file that is being saved may be valid though it is empty, or ends before the line that limits a server."""
        await asyncio.sleep(_SECONDS_TO_SETTLE)
        return texts == await asyncio.to_thread(registry_texts, self._path)

    def _apply(self, entries: dict[str, Entry], tasks: TaskGroup) -> None:
        before = {name: server.entry for name, server in self._servers.items()}
        kept = {
            name: old for name, old in self._servers.items() if name in entries and _is_same(old.entry, entries[name])
        }
        for server in set(self._servers.values()) - set(kept.values()):
            tasks.start_soon(self._retire, server)
        self._servers = {name: kept.get(name) or self._start(name, entry, tasks) for name, entry in entries.items()}
        for name, server in kept.items():
            if server.entry != entries[name]:
                server.entry = entries[name]
                server.lists.clear()
        changed = [name for name in before | entries if before.get(name) != entries.get(name)]
        self._tell([side[name] for side in (before, entries) for name in changed if name in side])

    def _start(self, name: str, entry: Entry, tasks: TaskGroup) -> Upstream:
        async def run() -> None:
            with scope:
                await server.link.run()

        server, scope = Upstream(name, entry, self._link(name, entry), self._exchanges), anyio.CancelScope()
        self._running[server] = scope
        tasks.start_soon(run)
        return server

    def _link(self, name: str, entry: Entry) -> Link:
        on_change = partial(self._on_change, name)
        if entry.url is None:

            def patience() -> float:
                return (self._servers[name].entry if name in self._servers else entry).timeout_seconds

            return ChildLink(entry.command or (), entry.env, self._path.parent, self._result_limit, patience, on_change)
        tls = self._mtls if self._mtls and not entry.shared else trusted()
        return HttpLink(entry.url, tls, self._result_limit, on_change)

    async def _retire(self, server: Upstream) -> None:
        """Calls under way may finish; each has its deadline."""
        while server.calls:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        self._running.pop(server).cancel()

    def _on_change(self, name: str) -> None:
        if server := self._servers.get(name):
            if not server.link.is_up:
                _log.warning("The server %s is down: %s", name, server.link.problem)
            server.lists.clear()
            self._tell([server.entry])

    def _tell(self, entries: Sequence[Entry]) -> None:
        for watcher in self._watchers[:] if entries else ():
            watcher(entries)


def _is_same(old: Entry, new: Entry) -> bool:
    """Whether it is reached as before."""
    return (old.url, old.command, old.env, old.shared) == (new.url, new.command, new.env, new.shared)
