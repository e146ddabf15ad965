"""Uploaded files: on disk before they are acknowledged, then ingested by a job like any other file."""

import math
import os
import re
import time
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

from citewell.app.ingesting import Filing, filing_of, new_reader, read_paths
from citewell.app.workspace import Workspace
from citewell.core.access import OWNER
from citewell.core.document import Document, sha256
from citewell.core.errors import CitewellError, LeftOutError, RetryLaterError, StoreError, TooLargeError, UsageError
from citewell.core.filters import LABEL_KINDS, Names
from citewell.core.jobs import Job, JobStatus
from citewell.core.names import last_part
from citewell.core.words import well_formed
from citewell.ingest.file_kinds import is_lock_file, size_limit
from citewell.ingest.formats.values import UnreadableError
from citewell.ingest.reading import FileReader, require_readable_kind
from citewell.stores.uploaded import INCOMING
from citewell.stores.writer import DbWriter

_UNSAFE_IN_A_NAME = re.compile(r'[\x00-\x1f\x7f<>:"|?*]')
_LONGEST_NAME_BYTES = 200
_LONGEST_WRITE_SECONDS = 3600


class Uploads:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.folder = workspace.uploads_folder
        self._files = workspace.uploaded
        self._incoming = self.folder.with_name(INCOMING)

    def lock(self) -> AbstractContextManager[None]:
        """Held while an upload is put in place or deleted."""
        return self._workspace.database.lock("uploads", math.inf)

    def accept(
        self, name: str, content: IO[bytes], collection: str, readers: Sequence[str] | None, labels: Mapping[str, Names]
    ) -> JobStatus:
        """A file of the same name in the same collection is replaced, once the new one has been read."""
        scope = filing_of(readers, collection, labels).scope
        self._workspace.collections.named(OWNER, scope["collection"])
        target = self.folder / _folder_name(scope["collection"]) / _file_name(name)
        if content.seek(0, os.SEEK_END) > size_limit(target):
            raise TooLargeError(size_limit(target))
        content.seek(0)
        job_id = uuid.uuid4().hex
        payload = {**{kind: scope.get(kind) for kind in ("collection", *LABEL_KINDS)}, "readers": readers}
        try:
            self._files.write(self._incoming / job_id / target.name, content)
            self._workspace.jobs.add_upload(job_id, str(target), {**payload, "path": str(target)})
        except BaseException:
            with suppress(StoreError):  # a commit whose reply was lost may have made the job all the same
                if job_id not in self._workspace.jobs.unfinished_uploads():
                    self._discard([job_id])
            raise
        return self._workspace.jobs.status(job_id)

    def process(self, job: Job) -> dict[str, Any]:
        """Safe to repeat: the staged bytes stay until the job is done."""
        given, jobs = job.payload, self._workspace.jobs
        target = Path(given["path"])
        staged = self._incoming / job.id / target.name
        if target.parent.parent != self.folder:
            raise UnreadableError(f"{target.name} was uploaded to another home, {target.parent}. Upload it again.")
        filing = filing_of(given["readers"], given["collection"], {kind: given[kind] for kind in LABEL_KINDS})
        with new_reader(self._workspace) as reader, self._files.as_file(staged):
            _require_readable(reader, staged)
            with self._turn():
                states = dict(jobs.uploads_of(str(target)))
                if states.get(job.id, "done") == "done":  # deleted, or replaced by a later one, meanwhile
                    return {}
                result = self._put_in_place(reader, staged, target, filing)
                self._close([*takewhile(job.id.__ne__, states)], "A later upload has replaced this one.")
                jobs.finish(job, result)
        self._discard([job.id])
        return result

    def sweep(self) -> None:
        """Deletes the bytes that a killed process left with no job."""
        wanted = self._workspace.jobs.unfinished_uploads()
        staged = self._files.listed(self._incoming).items()
        old = {path.parent.name for path, written in staged if time.time() - written > _LONGEST_WRITE_SECONDS}
        self._discard(old - wanted.keys())

    def waiting(self, reference: str) -> set[str]:
        """The paths of the queued and failed uploads that go by this name."""
        paths = {payload["path"] for payload in self._workspace.jobs.unfinished_uploads().values()}
        found = {path for path in paths if path == reference or path.endswith(os.sep + reference.replace("/", os.sep))}
        if len(found) > 1:
            raise UsageError(f"'{reference}' fits {len(found)} uploads. Give it as COLLECTION/NAME.")
        return found

    def forget(self, paths: Collection[str], collection: str | None) -> None:
        """Deletes those of these files that were uploaded, and cancels the uploads that would bring them back."""
        unfinished = self._workspace.jobs.unfinished_uploads().items()
        doomed = [key for key, given in unfinished if given["path"] in paths or given["collection"] == collection]
        self._close(doomed, "It was deleted before it was read.")
        uploaded = [path for path in paths if Path(path).is_relative_to(self.folder)]
        for path in uploaded:
            self._files.delete(Path(path))
        DbWriter(self._workspace.database).forget_roots(uploaded)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """The lock takes a connection of its own. If a full server refuses it, the job must not fail for good."""
        with ExitStack() as stack:
            try:
                stack.enter_context(self.lock())
            except StoreError as error:
                raise RetryLaterError(str(error)) from error
            yield

    def _put_in_place(self, reader: FileReader, staged: Path, target: Path, filing: Filing) -> dict[str, Any]:
        notes = [f"It replaces the earlier {target.name} in this collection."] * bool(self._files.listed(target))
        self._remove_if_readers_change(target, filing.scope)
        with staged.open("rb") as content:
            self._files.write(target, content)
        with self._files.as_file(target):
            report = read_paths(self._workspace, reader, [target], filing, lambda *_: None)
        if failed := [problem.reason for problem in report.failed if problem.path == str(target)]:
            raise UnreadableError(f"{target.name}: {'; '.join(failed)}")
        state = DbWriter(self._workspace.database).files_under(str(target))[str(target)]
        return {"documents": list(state.documents), "notes": [*notes, *report.notes]}

    def _close(self, job_ids: Collection[str], note: str) -> None:
        self._workspace.jobs.close_uploads(job_ids, note)
        self._discard(job_ids)

    def _remove_if_readers_change(self, target: Path, scope: Mapping[str, Any]) -> None:
        """The new readers must not see the old text, even for a moment."""
        writer = DbWriter(self._workspace.database)
        old, state = writer.roots().get(str(target)), writer.files_under(str(target)).get(str(target))
        if old and state and scope.get("readers", old.readers) != old.readers:
            writer.remove(state.documents.values())

    def _discard(self, job_ids: Collection[str]) -> None:
        for job_id in job_ids:
            self._files.delete(self._incoming / job_id)


def _require_readable(reader: FileReader, staged: Path) -> None:
    try:
        parts = [(True, "") if isinstance(p, Document) else (False, p.reason) for p in reader.read(staged)]
    except (CitewellError, OSError) as error:
        raise UnreadableError(f"{staged.name}: {error}") from error
    if not any(is_document for is_document, _ in parts):
        raise UnreadableError(f"{staged.name}: {parts[0][1] if parts else 'it holds no text'}")


def _file_name(given: str) -> str:
    name = _UNSAFE_IN_A_NAME.sub("_", last_part(well_formed(given))).strip().rstrip(". ")
    if not name or len(name.encode()) > _LONGEST_NAME_BYTES:
        raise UsageError(f"The file needs a name with its ending, of at most {_LONGEST_NAME_BYTES} bytes.")
    if is_lock_file(Path(name)):
        raise LeftOutError("it is the lock file of an open document")
    require_readable_kind(Path(name))
    return name


def _folder_name(collection: str) -> str:
    """Distinct for distinct collections, also where the file system ignores case."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,60}", collection):
        return collection
    return f"{quote(collection, safe='')[:60].replace('.', '_')}.{sha256(collection)[:8]}"
