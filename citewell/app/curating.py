"""Taking things out of the index, and deciding what it serves."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from citewell.app.lineage_ingest import LineageIngest
from citewell.app.uploads import Uploads
from citewell.app.workspace import Workspace
from citewell.core.access import EVERYONE, LOCAL_TENANT, OWNER
from citewell.core.catalog import CollectionView
from citewell.core.errors import NoDocumentError, UsageError
from citewell.core.evidence import Evidence
from citewell.core.filters import checked_collection
from citewell.core.words import well_formed
from citewell.ingest.files import across_renames
from citewell.lineage.paths import nearest
from citewell.stores.approvals import DbApprovals
from citewell.stores.writer import DbWriter


@dataclass(frozen=True)
class Removal:
    documents: int
    files_left: Sequence[str]  # the user's own, which are never deleted


def remove(workspace: Workspace, references: Sequence[str], collection: str | None, by_path: bool = True) -> Removal:
    """Every reference is resolved first, so that a mistake in one removes nothing."""
    if bool(references) == (collection is not None):
        raise UsageError("Name either documents or a collection to remove.")
    writer, uploads = DbWriter(workspace.database), Uploads(workspace)
    with uploads.lock():
        documents: dict[int, str] = {}
        files: set[str] = set()
        for reference in checked_references(references):
            # A path also stands for all beneath it, and for a file that gave no document.
            beneath = writer.files_under(os.path.realpath(os.path.expanduser(reference))) if by_path else {}
            documents |= {key: file for file, state in beneath.items() for key in state.documents.values()}
            unread = set() if beneath else uploads.waiting(reference)
            with suppress(*[NoDocumentError] * bool(unread)):
                documents |= {} if beneath else workspace.catalog.located(OWNER, reference, None)
            files |= {*beneath, *unread, *documents.values()}
        if collection is not None:
            view = workspace.collections.named(OWNER, checked_collection(collection))
            documents = workspace.catalog.located(OWNER, None, collection := view.name)
            files = {*documents.values(), *_files_of(writer, collection)}
        count = writer.remove(documents)
        emptied = [file for file in sorted(files) if _mark_unread(writer, file)]
        LineageIngest(workspace, lambda *_: None).forget(emptied)
        uploads.forget(emptied, collection)
        if collection is not None:
            _forget_collection(workspace, writer, view)
    workspace.database.flush()
    return Removal(count, [f for f in sorted(files) if Path(f).exists() and not Path(f).is_relative_to(uploads.folder)])


def held(workspace: Workspace, references: Sequence[str], collection: str | None) -> list[tuple[str, Evidence]]:
    approvals = DbApprovals(workspace.database)
    return approvals.held(OWNER, checked_references(references), _existing(workspace, collection))


def approve(workspace: Workspace, references: Sequence[str], collection: str | None) -> int:
    approvals = DbApprovals(workspace.database)
    count = approvals.approve(OWNER, checked_references(references), _existing(workspace, collection))
    _settle(workspace)
    return count


def withdraw(workspace: Workspace, references: Sequence[str]) -> int:
    if not references:
        raise UsageError("Name the documents or passages to withdraw.")
    count = DbApprovals(workspace.database).withdraw(OWNER, checked_references(references))
    _settle(workspace)
    return count


def save_collection(workspace: Workspace, name: str, description: str | None, approval: bool | None) -> CollectionView:
    name = checked_collection(name)
    workspace.collections.save(LOCAL_TENANT, name, description and well_formed(description), approval)
    _settle(workspace)
    return workspace.collections.named(OWNER, name)


def checked_references(references: Sequence[str]) -> list[str]:
    if not all(reference.strip() for reference in references):
        raise UsageError("A name is empty. Give a document's id or path.")
    return [well_formed(reference).replace("\0", "") for reference in references]


def _existing(workspace: Workspace, collection: str | None) -> str | None:
    return None if collection is None else workspace.collections.named(OWNER, checked_collection(collection)).name


def _settle(workspace: Workspace) -> None:
    LineageIngest(workspace, lambda *_: None).link()
    workspace.database.flush()


def _files_of(writer: DbWriter, collection: str) -> list[str]:
    """With those that gave no document, such as a dbt manifest."""
    roots = writer.roots()
    files = (
        file for root, scope in roots.items() if scope.collection == collection for file in writer.files_under(root)
    )
    return [file for file in files if (scope := nearest(roots, file)) and scope.collection == collection]


def _mark_unread(writer: DbWriter, file: str) -> bool:
    """So that the next ingest reads the file again. True if nothing of it is left."""
    state = writer.files_under(file).get(file)
    if state and state.documents:
        writer.record_file(file, state.fingerprint and f"{across_renames(state.fingerprint)}:", state.problems)
        return False
    writer.record_file(file, None, ())
    return True


def _forget_collection(workspace: Workspace, writer: DbWriter, collection: CollectionView) -> None:
    """A restricted path stays known, or the next ingest of a folder above it would open it to all."""
    if not collection.requires_approval:
        roots = writer.roots().items()
        writer.forget_roots([p for p, s in roots if s.collection == collection.name and s.readers == EVERYONE])
    workspace.collections.mark_removed(LOCAL_TENANT, collection.name)
