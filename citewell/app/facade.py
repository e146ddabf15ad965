"""The public Python API."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any, Self, TypeVar

from citewell.app import asking
from citewell.app.workspace import Workspace
from citewell.core.access import principal_named
from citewell.core.answer import Answer
from citewell.core.errors import NoDocumentError, UsageError
from citewell.core.evidence import DocumentView, SearchResult
from citewell.core.words import checked_question, well_formed
from citewell.ingest.report import IngestReport, Progress
from citewell.lineage.documents import lineage_document
from citewell.lineage.walk import DIRECTIONS

Result = TypeVar("Result")
MAX_HITS = 1000


class Citewell:
    """One home's documents. Methods block, may be called from any thread, and raise CitewellError.

    `reader` is "NAME" or "NAME,GROUP,…" and gives what that reader may see; None is the local owner.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        model: str | None = None,
        base_url: str | None = None,
    ) -> None:
        self._workspace = Workspace(home, model, base_url)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._starting = threading.Lock()

    def ingest(
        self,
        *paths: str | os.PathLike[str],
        readers: Sequence[str] | None = None,
        collection: str | None = None,
        dialect: str | None = None,
        wait: bool = True,
        reembed: bool = False,
        on_progress: Progress | None = None,
    ) -> IngestReport:
        """Reads files and folders, or applies what changed in them. With no path, finishes pending vectors."""
        from citewell.app import ingesting  # which loads the SQL parser

        if not all(map(os.fspath, paths)):  # an unset shell variable must not mean the current folder
            raise UsageError("A path is empty. Name a file or a folder.")
        names = readers.split(",") if isinstance(readers, str) else readers
        progress = on_progress or (lambda *_: None)
        return ingesting.ingest(
            self._workspace, list(map(Path, paths)), names, collection, dialect, wait, reembed, progress
        )

    def search(self, query: str, *, k: int = 10, reader: str | None = None) -> SearchResult:
        """The `k` best passages."""
        if not 1 <= k <= MAX_HITS:
            raise UsageError(f"k must be between 1 and {MAX_HITS}.")
        query, principal = checked_question(query), principal_named(reader)
        self._workspace.warm_up(principal)
        return self._run(self._workspace.domain_search.search(principal, query, None, k))

    def ask(
        self,
        question: str,
        *,
        history: Sequence[Mapping[str, Any]] = (),
        reader: str | None = None,
        now: datetime | None = None,
        time_zone: str | None = None,
        on_progress: Callable[[str], None] | None = None,
    ) -> Answer:
        """A short answer of checked, cited claims. `history` holds earlier turns as {role, content}."""
        progress = on_progress or (lambda _: None)
        now = self._workspace.now(now, time_zone)
        return self._run(asking.ask(self._workspace, principal_named(reader), question, history, now, progress))

    def lineage(
        self,
        table: str | None = None,
        *,
        column: str | None = None,
        direction: str | None = None,
        depth: int | None = None,
        at: str | date | None = None,
        reader: str | None = None,
    ) -> dict[str, Any]:
        """Around one table, or with none, all of it. `direction` is "upstream", "downstream" or None for both."""
        service, principal, now = self._workspace.lineage, principal_named(reader), self._workspace.now()
        directions = [way for way in DIRECTIONS if direction in (None, way)]
        if not directions or (depth is not None and depth < 1):
            raise UsageError("direction must be upstream or downstream, and depth at least 1.")
        if at is not None and not str(at).strip():
            raise UsageError("The date is empty. Write it as 2026-03-10.")
        if table is not None:
            return service.around(principal, well_formed(table), column or "", directions, depth, str(at or ""), now)[0]
        if column or direction or depth:
            raise UsageError("A column, a direction or a depth needs a table. Name one.")
        return service.everything(principal, str(at or ""), now)

    def get(self, id_or_path: str | os.PathLike[str], *, reader: str | None = None) -> DocumentView:
        """A whole document, by its id, URI or path; or a commit, `table://name` or `glossary://term`."""
        reference = well_formed(os.fspath(id_or_path)).replace("\0", "")
        principal = principal_named(reader)
        try:
            return self._workspace.catalog.get(principal, reference)
        except NoDocumentError:
            if document := lineage_document(self._workspace.lineage, principal, reference):
                return document
            raise

    def status(self, *, reader: str | None = None) -> dict[str, Any]:
        """What the index holds."""
        workspace, principal = self._workspace, principal_named(reader)
        return {
            "home": str(workspace.home),
            **workspace.catalog.counts(principal),
            "chat_model": workspace.settings.model.name,
            "sources": workspace.source_names(principal),
            "problems": workspace.problems(),
        }

    def close(self) -> None:
        """Ends connections to other servers and releases the index."""
        if loop := self._loop:
            self._run(self._workspace.disconnect())
            self._loop = None
            loop.call_soon_threadsafe(loop.stop)
        self._workspace.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, work: Coroutine[Any, Any, Result]) -> Result:
        # A loop of our own: it outlives each call, and works where one is running, as in a notebook.
        with self._starting:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=_serve, args=(self._loop,), name="citewell", daemon=True).start()
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    with asyncio.Runner(loop_factory=lambda: loop) as runner:  # which cancels what is left, and closes
        runner.get_loop().run_forever()
