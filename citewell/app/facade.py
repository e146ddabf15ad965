"""The public Python API."""

import os
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, Self

from citewell.app import asking, searching
from citewell.app.status import status_of
from citewell.app.workspace import Workspace
from citewell.core.access import principal_named
from citewell.core.answer import Answer, Judgement
from citewell.core.conversation import Event
from citewell.core.errors import NoDocumentError, UsageError
from citewell.core.evidence import DocumentView, SearchResult
from citewell.core.filters import Names, filters_of
from citewell.core.sources import Choice
from citewell.core.words import well_formed
from citewell.ingest.report import IngestReport, Progress
from citewell.lineage.documents import lineage_document
from citewell.lineage.walk import DIRECTIONS

if TYPE_CHECKING:
    from citewell.connectors.report import SyncReport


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

    def ingest(
        self,
        *paths: str | os.PathLike[str],
        readers: Sequence[str] | None = None,
        collection: str | None = None,
        tags: Names = None,
        categories: Names = None,
        projects: Names = None,
        require_approval: bool = False,
        dialect: str | None = None,
        wait: bool = True,
        reembed: bool = False,
        on_progress: Progress | None = None,
    ) -> IngestReport:
        """Reads files and folders, or applies what changed in them. With no path, finishes pending vectors."""
        from citewell.app import ingesting  # which loads the SQL parser

        labels = {"tags": tags, "categories": categories, "projects": projects}
        filing = ingesting.filing_of(readers, collection, labels, dialect, require_approval)
        progress = on_progress or (lambda *_: None)
        return ingesting.ingest(self._workspace, ingesting.checked_paths(paths), filing, wait, reembed, progress)

    def sync(
        self,
        *names: str,
        refresh_readers: bool = False,
        full: bool = False,
        wait: bool = True,
        on_progress: Progress | None = None,
    ) -> "SyncReport":
        """Runs the connectors of citewell.toml once: these, or all of them. Their failures are in the report."""
        from citewell.app.syncing import Syncing

        return Syncing(self._workspace, on_progress or (lambda *_: None), refresh_readers, full).once(names, wait)

    def search(
        self,
        query: str,
        *,
        k: int = 10,
        reader: str | None = None,
        collections: Names = None,
        tags: Names = None,
        categories: Names = None,
        projects: Names = None,
        document: str | None = None,
        min_score: float | None = None,
    ) -> SearchResult:
        """The `k` best passages, from documents that have any value of each list that is given."""
        filters = filters_of(collections, tags, categories, projects, document)
        return searching.search(self._workspace, principal_named(reader), query, k, filters, min_score)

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

        def on_event(event: Event) -> None:
            if on_progress and event.kind == "working":
                on_progress(event.text)

        principal, moment = principal_named(reader), self._workspace.now(now, time_zone)
        asked = asking.Asking(principal, question, history, moment, gateway=self._workspace.gateway_for(principal))
        result = self._workspace.loop.run(asking.ask(self._workspace, asked, on_event))
        assert not isinstance(result, Choice)  # no source may ask back
        return result[0]

    def check(self, claim: str, evidence: str | Sequence[str]) -> Judgement:
        """Whether the evidence supports the claim, as the reviewer of answers would judge."""
        from citewell.app.checking import check

        return self._workspace.loop.run(check(self._workspace, claim, evidence))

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

    def remove(self, *ids_or_paths: str | os.PathLike[str], collection: str | None = None) -> int:
        """Deletes documents, or a collection, from the index, and says how many documents went."""
        from citewell.app import curating

        return curating.remove(self._workspace, [os.fspath(name) for name in ids_or_paths], collection).documents

    def approve(self, *ids_or_paths: str | os.PathLike[str], collection: str | None = None) -> int:
        """Lets the passages named, or those that wait in these documents or this collection, be found."""
        from citewell.app import curating

        if not ids_or_paths and collection is None:
            raise UsageError("Name the documents, passages or collection to approve.")
        return curating.approve(self._workspace, [os.fspath(name) for name in ids_or_paths], collection)

    def withdraw(self, *ids_or_paths: str | os.PathLike[str]) -> int:
        """Takes documents or single passages out of search, and says how many passages went."""
        from citewell.app import curating

        return curating.withdraw(self._workspace, [os.fspath(name) for name in ids_or_paths])

    def status(self, *, reader: str | None = None) -> dict[str, Any]:
        """What the index holds."""
        return status_of(self._workspace, principal_named(reader))

    def close(self) -> None:
        """Ends connections to other servers and releases the index."""
        self._workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
