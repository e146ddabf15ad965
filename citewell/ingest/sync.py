"""Makes the index agree with folders and files, touching only what changed."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from citewell.core.access import EVERYONE
from citewell.core.document import Document, Scope
from citewell.core.errors import CitewellError, LeftOutError, StoreError, one_line
from citewell.core.index import DocumentWriter, FileProblem, FileState
from citewell.core.words import well_formed
from citewell.ingest.file_kinds import JSON, WORKBOOK, converter_of, is_lock_file, language_of
from citewell.ingest.files import across_renames, bytes_of, fingerprint, require_safe_file
from citewell.ingest.formats.values import UnreadableError
from citewell.ingest.reading import FileReader, require_readable_kind
from citewell.ingest.report import IngestReport, Problem, Progress
from citewell.ingest.scan import Found, reason_for, scan

_MOST_PROBLEMS_OF_A_FILE = 20
_CHUNKS_STORED_AT_ONCE = 200
_NEVER_READ = FileState("", {}, ())


class OtherReader(Protocol):
    """Something besides the index that wants to see files."""

    def offer(self, path: Path, fingerprint: str, read: Callable[[int], bytes]) -> bool:
        """Whether it uses the file. `read` gives its bytes, up to a limit."""

    def exempt_in(self, top: Path) -> Iterable[Path]:
        """The files of a repository that it needs, although a .gitignore covers them."""


class FileSync:
    """One run. Readers, collection and labels, where not given, stay as they were last set for a path."""

    def __init__(
        self,
        writer: DocumentWriter,
        reader: FileReader,
        home: Path,
        uploads: Path,
        progress: Progress,
        other: OtherReader,
    ) -> None:
        self.named: set[Path] = set()
        self.failed: set[Path] = set()  # what is stored for these stays
        self._other = other
        self._writer = writer
        self._reader = reader
        self._home = home
        self._uploads = uploads
        self._progress = progress
        self._report = IngestReport()
        self._rescoped: set[int] = set()
        self._roots: Mapping[str, Scope] = {}

    def run(self, paths: Sequence[Path], given: Mapping[str, Any]) -> IngestReport:
        """`given` holds fields of the Scope that these paths are to have."""
        self._roots = self._writer.roots()
        self.named = named = {root for path in paths if (root := self._register(path, given))}
        self._roots = self._writer.roots()
        # A path that was once named is kept current with its parent, even if the parent ignores it.
        nested = [p for p in map(Path, sorted(self._roots)) if named & {p, *p.parents} and _is_still_there(p)]
        found = {item.path: item for root in nested for item in scan(root, self._home, self._other.exempt_in)}
        stored = {path: state for root in named for path, state in self._writer.files_under(str(root)).items()}
        if "readers" not in given:
            self._follow_renames(found, stored)
        for done, item in enumerate(found.values()):
            self._progress("Reading", done, len(found))
            self._apply(item, stored.pop(str(item.path), _NEVER_READ), is_named=item.path in named)
        self._progress("Reading", len(found), len(found))
        unreadable = [item.path for item in found.values() if item.kind == "unreadable"]
        if not any(root.is_relative_to(self._uploads) for root in named):  # in a shared store they are no files
            unreadable.append(self._uploads)
            self.failed.add(self._uploads)
        for path, state in stored.items():
            if not any(map(Path(path).is_relative_to, unreadable)):
                self._forget(path, state, ())
        return self._report

    def _register(self, path: Path, given: Mapping[str, Any]) -> Path | None:
        try:
            root = path.expanduser().resolve(strict=True)
            str(root).encode()
        except (OSError, RuntimeError, ValueError) as error:
            self._fail(path, f"{reason_for(error)}; check the path")
            return None
        if is_lock_file(root):  # as `citewell ingest *.docx` names one
            self._report.skipped.append(Problem(path=str(root), reason="it is the lock file of an open document"))
            return None
        self._rescoped |= self._writer.register_root(str(root), replace(self._scope_of(root), **given), given)
        return root

    def _follow_renames(self, found: Mapping[Path, Found], stored: Mapping[str, FileState]) -> None:
        """A renamed folder keeps its own readers. Otherwise it would take its parent's, and open up."""
        gone = [root for root in map(Path, self._roots) if not _is_still_there(root)]
        new = (path for path, item in found.items() if item.kind == "file" and str(path) not in stored)
        arrived = {across_renames(fingerprint(path)): path for path in new if os.path.exists(path)} if gone else {}
        for old, state in stored.items():
            root = max(filter(Path(old).is_relative_to, gone), default=None)
            if root and (path := arrived.get(across_renames(state.fingerprint))):
                inner = Path(old).relative_to(root).parts
                moved = path.parents[len(inner) - 1] if inner and path.parts[-len(inner) :] == inner else path
                scope = self._roots[str(root)]
                if str(moved) not in self._roots and scope != self._scope_of(moved):
                    self._writer.register_root(str(moved), scope, ())
                    self._roots = self._writer.roots()
                    self._report.notes.append(f"{moved} keeps the readers and collection of {root}.")

    def _scope_of(self, path: Path) -> Scope:
        scopes = (self._roots.get(str(place)) for place in (path, *path.parents))
        return next(filter(None, scopes), Scope(EVERYONE))

    def _apply(self, item: Found, state: FileState, is_named: bool) -> None:
        """A file that fails keeps what was stored for it; one that is left out loses it."""
        path, read_as = item.path, None
        if well_formed(str(path)) != str(path):
            self._fail(path, "its name is not valid Unicode; rename it")
            return
        try:
            if item.kind != "file":
                raise (CitewellError if item.kind == "unreadable" else LeftOutError)(item.reason)
            require_safe_file(path)
            current = fingerprint(path)
            read_as = f"{current}/{self._reader.signature(path)}"
            self._offer_and_read(path, current, read_as, state, is_named)
        except StoreError:
            raise
        except LeftOutError as error:
            problems = self._report.failed if is_named else self._report.skipped
            problems.append(Problem(path=str(path), reason=str(error)))
            kept = (FileProblem("skipped", str(error), read_as),) if read_as and converter_of(path) else ()
            if state != FileState("", {}, kept):
                self._forget(str(path), state, kept)
        except Exception as error:  # one odd file must not stop the run
            is_explained = isinstance(error, OSError | CitewellError)
            reason = reason_for(error) if is_explained else f"it could not be parsed: {one_line(error)}"
            self._fail(path, reason)
            kept = (FileProblem("failed", reason, read_as if isinstance(error, UnreadableError) else None),)
            if kept != state.problems:
                self._writer.record_file(str(path), state.fingerprint, kept)

    def _offer_and_read(self, path: Path, current: str, read_as: str, state: FileState, is_named: bool) -> None:
        converter = converter_of(path)
        content = (lambda _: self._reader.macros(path)) if converter == WORKBOOK else partial(bytes_of, path)
        offer = partial(self._other.offer, path, current, content)
        if converter == JSON or not (converter or language_of(path)):
            if offer():  # a dbt manifest or run events, which nobody reads as a document
                if state != FileState(read_as, {}, ()):
                    self._report.removed += self._writer.remove(state.documents.values())
                    self._writer.record_file(str(path), read_as, ())
                return
            require_readable_kind(path)
        try:
            self._read(path, read_as, state, is_named)
        except CitewellError as error:
            if converter != WORKBOOK and not isinstance(error, StoreError):
                offer()  # SQL that cannot be read still counts in lineage, as unresolved
            raise
        offer()  # after the passages, which say whether the file waits for approval

    def _read(self, path: Path, read_as: str, state: FileState, is_named: bool) -> None:
        # A converter's refusal is remembered, as it may have taken minutes. Naming the file tries again.
        for problem in () if is_named else state.problems:
            if problem.fingerprint == read_as:
                raise (LeftOutError if problem.kind == "skipped" else UnreadableError)(problem.reason)
        if read_as == state.fingerprint and not any(p.kind == "failed" or is_named for p in state.problems):
            for key in state.documents.values():
                self._count_kept(key)
            return
        vanished = dict(state.documents)
        scope = self._scope_of(path)
        problems: list[FileProblem] = []
        for documents in _in_groups(self._reader.read(path), problems):
            for document, change in zip(documents, self._writer.put_all(documents, scope), strict=True):
                vanished.pop(document.native_id, None)
                match change:
                    case "added":
                        self._report.added += 1
                    case "updated":
                        self._report.updated += 1
                    case "unchanged":
                        self._count_kept(state.documents.get(document.native_id))
        is_whole = all(problem.kind == "notice" for problem in problems)
        if is_whole:  # otherwise a missing record may be one of the bad lines
            self._report.removed += self._writer.remove(vanished.values())
        # A file read in part must be read again, yet an answer must still tell when it has changed or gone.
        recorded = read_as if is_whole else f"{across_renames(read_as)}:"
        self._writer.record_file(str(path), recorded, self._reported(path, problems))

    def _reported(self, path: Path, problems: Sequence[FileProblem]) -> list[FileProblem]:
        shown = list(problems[:_MOST_PROBLEMS_OF_A_FILE])
        if more := len(problems) - len(shown):
            parts = "lines" if shown[-1].kind == "failed" else "parts"
            shown.append(replace(shown[-1], reason=f"{more} more {parts} could not be read"))
        for problem in shown:
            if problem.kind == "failed":
                self._fail(path, problem.reason)
            else:
                self._report.notes.append(f"{path}: {problem.reason}")
        return shown

    def _count_kept(self, key: int | None) -> None:
        if key in self._rescoped:
            self._report.updated += 1
        else:
            self._report.unchanged += 1

    def _forget(self, path: str, state: FileState, problems: Sequence[FileProblem]) -> None:
        self._writer.record_file(path, None, problems)
        self._report.removed += self._writer.remove(state.documents.values())

    def _fail(self, path: Path, reason: str) -> None:
        self.failed.add(path)
        self._report.failed.append(Problem(path=well_formed(str(path)), reason=reason))


def _in_groups(parts: Iterable[Document | FileProblem], problems: list[FileProblem]) -> Iterator[list[Document]]:
    """A transaction for each short record would cost more than the record. Problems are set aside."""
    group: list[Document] = []
    chunks = 0
    for part in parts:
        if not isinstance(part, Document):
            problems.append(part)
            continue
        group.append(part)
        if (chunks := chunks + max(1, len(part.chunks))) >= _CHUNKS_STORED_AT_ONCE:
            yield group
            group, chunks = [], 0
    if group:
        yield group


def _is_still_there(root: Path) -> bool:
    """False too if a link has taken its place, which could lead anywhere."""
    return os.path.exists(root) and os.path.realpath(root) == str(root)
