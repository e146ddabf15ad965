"""Makes the index agree with folders and files, touching only what changed."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from citewell.core.access import EVERYONE, Readers
from citewell.core.document import Document, Scope
from citewell.core.errors import CitewellError, StoreError, one_line
from citewell.core.index import DocumentWriter
from citewell.core.words import well_formed
from citewell.ingest.file_kinds import language_of
from citewell.ingest.files import across_renames, bytes_of, fingerprint, read_file, require_safe_file
from citewell.ingest.formats.values import LeftOutError
from citewell.ingest.report import IngestReport, Problem, Progress
from citewell.ingest.scan import Found, reason_for, scan

_MOST_BAD_LINES = 20
_Stored = tuple[str, Mapping[str, int]]  # a file's fingerprint, and its documents by native id
_NEVER_READ: _Stored = ("", {})


class OtherReader(Protocol):
    """Something besides the index that wants to see files."""

    def offer(self, path: Path, fingerprint: str, read: Callable[[int], bytes]) -> bool:
        """Whether it uses the file. `read` gives its bytes, up to a limit."""

    def exempt_in(self, top: Path) -> Iterable[Path]:
        """The files of a repository that it needs, although a .gitignore covers them."""


class FileSync:
    """One run. Readers and collection, where not given, stay as they were last set for a path."""

    def __init__(self, writer: DocumentWriter, home: Path, progress: Progress, other: OtherReader) -> None:
        self.named: set[Path] = set()
        self.failed: set[Path] = set()  # what is stored for these stays
        self._other = other
        self._writer = writer
        self._home = home
        self._progress = progress
        self._report = IngestReport()
        self._rescoped: set[int] = set()
        self._roots: Mapping[str, Scope] = {}

    def run(self, paths: Sequence[Path], readers: Readers | None, collection: str | None) -> IngestReport:
        self._roots = self._writer.roots()
        self.named = named = {root for path in paths if (root := self._register(path, readers, collection))}
        self._roots = self._writer.roots()
        # A path that was once named is kept current with its parent, even if the parent ignores it.
        nested = [p for p in map(Path, sorted(self._roots)) if named & {p, *p.parents} and _is_still_there(p)]
        found = {item.path: item for root in nested for item in scan(root, self._home, self._other.exempt_in)}
        stored = {path: state for root in named for path, state in self._writer.files_under(str(root)).items()}
        if readers is None:
            self._follow_renames(found, stored)
        for done, item in enumerate(found.values()):
            self._progress("Reading", done, len(found))
            self._apply(item, stored.pop(str(item.path), _NEVER_READ), is_named=item.path in named)
        self._progress("Reading", len(found), len(found))
        unreadable = [item.path for item in found.values() if item.kind == "unreadable"]
        for path, (_, documents) in stored.items():
            if not any(map(Path(path).is_relative_to, unreadable)):
                self._forget(path, documents)
        return self._report

    def _register(self, path: Path, readers: Readers | None, collection: str | None) -> Path | None:
        try:
            root = path.expanduser().resolve(strict=True)
            str(root).encode()
        except (OSError, RuntimeError, ValueError) as error:
            self._fail(path, f"{reason_for(error)}; check the path")
            return None
        scope = self._scope_of(root)
        scope = replace(scope, readers=readers or scope.readers, collection=collection or scope.collection)
        self._rescoped |= self._writer.register_root(str(root), scope, readers, collection)
        return root

    def _follow_renames(self, found: Mapping[Path, Found], stored: Mapping[str, _Stored]) -> None:
        """A renamed folder keeps its own readers. Otherwise it would take its parent's, and open up."""
        gone = [root for root in map(Path, self._roots) if not _is_still_there(root)]
        new = (path for path, item in found.items() if item.kind == "file" and str(path) not in stored)
        arrived = {across_renames(fingerprint(path)): path for path in new if os.path.exists(path)} if gone else {}
        for old, (old_fingerprint, _) in stored.items():
            root = max(filter(Path(old).is_relative_to, gone), default=None)
            if root and (path := arrived.get(across_renames(old_fingerprint))):
                inner = Path(old).relative_to(root).parts
                moved = path.parents[len(inner) - 1] if inner and path.parts[-len(inner) :] == inner else path
                scope = self._roots[str(root)]
                if str(moved) not in self._roots and scope != self._scope_of(moved):
                    self._writer.register_root(str(moved), scope, None, None)
                    self._roots = self._writer.roots()
                    self._report.notes.append(f"{moved} keeps the readers and collection of {root}.")

    def _scope_of(self, path: Path) -> Scope:
        scopes = (self._roots.get(str(place)) for place in (path, *path.parents))
        return next(filter(None, scopes), Scope(EVERYONE))

    def _apply(self, item: Found, state: _Stored, is_named: bool) -> None:
        """A file that fails keeps what was stored for it; one that is left out loses it."""
        try:
            if item.kind == "unreadable":
                raise CitewellError(item.reason)
            if item.kind == "skipped":
                raise LeftOutError(item.reason)
            if well_formed(str(item.path)) != str(item.path):
                raise CitewellError("its name is not valid Unicode; rename it")
            self._read(item.path, *state)
        except StoreError:
            raise
        except LeftOutError as error:
            problems = self._report.failed if is_named else self._report.skipped
            problems.append(Problem(path=well_formed(str(item.path)), reason=str(error)))
            if state is not _NEVER_READ:
                self._forget(str(item.path), state[1])
        except (OSError, CitewellError) as error:
            self._fail(item.path, reason_for(error))
        except Exception as error:  # one odd file must not stop the run
            self._fail(item.path, f"it could not be parsed: {one_line(error)}")

    def _read(self, path: Path, old_fingerprint: str, old_documents: Mapping[str, int]) -> None:
        require_safe_file(path)
        current = fingerprint(path)
        is_used = self._other.offer(path, current, lambda limit: bytes_of(path, limit))
        if (language := language_of(path)) is None:
            if not is_used:
                raise LeftOutError(f"{path.suffix.lower()} files are not supported")
            if current != old_fingerprint:
                self._writer.set_fingerprint(str(path), current)
            return
        if current == old_fingerprint:
            for key in old_documents.values():
                self._count_kept(key)
            return
        vanished = dict(old_documents)
        scope = self._scope_of(path)
        bad_lines = 0
        for part in read_file(path, language):
            if isinstance(part, Document):
                vanished.pop(part.native_id, None)
                match self._writer.put(part, scope):
                    case "added":
                        self._report.added += 1
                    case "updated":
                        self._report.updated += 1
                    case "unchanged":
                        self._count_kept(old_documents.get(part.native_id))
            elif (bad_lines := bad_lines + 1) <= _MOST_BAD_LINES:
                self._fail(path, part)
        if bad_lines > _MOST_BAD_LINES:
            self._fail(path, f"{bad_lines - _MOST_BAD_LINES} more lines could not be read")
        if not bad_lines:  # otherwise a missing record may be one of the bad lines
            self._report.removed += self._writer.remove(vanished.values())
        self._writer.set_fingerprint(str(path), None if bad_lines else current)

    def _count_kept(self, key: int | None) -> None:
        if key in self._rescoped:
            self._report.updated += 1
        else:
            self._report.unchanged += 1

    def _forget(self, path: str, documents: Mapping[str, int]) -> None:
        self._writer.set_fingerprint(path, None)
        self._report.removed += self._writer.remove(documents.values())

    def _fail(self, path: Path, reason: str) -> None:
        self.failed.add(path)
        self._report.failed.append(Problem(path=well_formed(str(path)), reason=reason))


def _is_still_there(root: Path) -> bool:
    """False too if a link has taken its place, which could lead anywhere."""
    return os.path.exists(root) and os.path.realpath(root) == str(root)
