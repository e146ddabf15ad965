"""Stores the files that bear on lineage during an ingest run, and the history of the checkouts they lie in."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from citewell.core.errors import CitewellError
from citewell.core.history import Checkout, LineageStore, LineageWriter
from citewell.core.names import is_remote
from citewell.core.passwords import masked_vba
from citewell.lineage.file_versions import (
    LARGEST_FILE,
    LARGEST_IN_HISTORY,
    IsPrivate,
    blob_id,
    may_bear,
    text_of,
    version_of,
    withheld_version,
)
from citewell.lineage.git import Git, GitError, tops_of, tracked_though_ignored
from citewell.lineage.git_log import continues, inspect, read_commits
from citewell.lineage.history_gaps import DEEPEN
from citewell.lineage.kept_history import kept_commits, kept_texts, paths_by_version
from citewell.lineage.memo import code_version
from citewell.lineage.paths import PROJECT_FILE, is_under, is_workbook, macro_kind
from citewell.lineage.pathspecs import pathspecs
from citewell.lineage.vba.finding import read_macros


class Intake:
    """One run. `is_private` tells, from a path and its text, what must never be stored."""

    def __init__(self, store: LineageStore, writer: LineageWriter, is_private: IsPrivate) -> None:
        self._store = store
        self._writer = writer
        self._is_private = is_private
        self._held = dict(writer.fingerprints())
        self._offered: set[str] = set()
        self.new_commits = 0

    def offer(self, path: Path, fingerprint: str, read: Callable[[int], bytes]) -> bool:
        """Whether the file bears on lineage. `read` gives its bytes, up to a limit.

        Of a workbook it gives JSON that maps each VBA module to its source.
        """
        name = str(path)
        if macro_kind(name):
            return self._offer_macros(name, fingerprint, read)
        if not may_bear(name):
            return False
        in_project = any(os.path.exists(folder / PROJECT_FILE) for folder in path.parents)
        fingerprint = f"{fingerprint}:{in_project:d}"
        if self._held.get(name, ("", ""))[0] != fingerprint:
            version, text = version_of(name, in_project, read, self._is_private)
            self._writer.put_file(name, fingerprint, version, text)
            self._held[name] = (fingerprint, version)
        self._offered.add(name)
        return bool(self._held[name][1])

    def _offer_macros(self, path: str, fingerprint: str, read: Callable[[int], bytes]) -> bool:
        fingerprint = f"{fingerprint}:{code_version()}"  # another version may find SQL where this one finds none
        self._offered.add(path)
        if self._held.get(path, ("", ""))[0] != fingerprint:
            try:
                data = read(LARGEST_FILE)
            except CitewellError:  # what is held stays; reading the file as a document reports why
                return bool(self._held.get(path, ("", ""))[1])
            if not is_workbook(path):  # whose modules come masked
                data = masked_vba(text_of(data) or "").encode()
            text = data.decode()
            version = blob_id(data) if read_macros(path, text).statements else ""
            if version and self._is_private(path, text):
                version, text = withheld_version(path), ""
            self._writer.put_file(path, fingerprint, version, text if version and text else None)
            self._held[path] = (fingerprint, version)
        return bool(self._held[path][1])

    def exempt_in(self, top: Path) -> list[Path]:
        return tracked_though_ignored(top)

    def forget_others(self, roots: Collection[Path], kept: Collection[Path]) -> None:
        """Drops what lay under these roots and was not offered again, except under the `kept` paths."""
        gone = [
            path
            for path in self._held.keys() - self._offered
            if any(is_under(path, str(root)) for root in roots) and not any(is_under(path, str(k)) for k in kept)
        ]
        if gone:
            self._writer.remove_files(gone)
        self._held = dict(self._writer.fingerprints())

    def read_history(self, named: Collection[Path], roots: Collection[str]) -> Iterator[str]:
        """Reads new commits of the checkouts that the named paths touch, and yields notes for the user."""
        tops = tops_of(
            path for path, (_, version) in self._held.items() if version and not (macro_kind(path) or is_remote(path))
        )
        known = self._writer.checkouts()
        for top in sorted({*tops, *known}):
            if not any(is_under(top, str(path)) or is_under(str(path), top) for path in named):
                continue
            if top not in tops:
                # Files that are held but not here were read on another machine, which still has the checkout.
                if os.path.exists(top) or not any(is_under(path, top) for path in self._held):
                    self._writer.remove_checkout(top)
                continue
            try:
                checkout = self._read_checkout(Git(top), pathspecs(top, roots, tops[top]), known.get(top))
            except GitError as error:
                yield f"The history of {top} was not read: {error}."
                continue
            if checkout and checkout.cut_at:
                yield f"{top} is a shallow clone, so older changes are unknown. {DEEPEN}"

    def _read_checkout(self, git: Git, patterns: Sequence[str], old: Checkout | None) -> Checkout | None:
        checkout = inspect(git, patterns)
        if checkout is None or checkout == old:
            return checkout
        after = old.tip if old and continues(git, old, checkout) else None
        commits = read_commits(git, checkout, after)
        paths = paths_by_version(commits)
        if lacking := self._writer.lacking(paths):
            for blobs in git.blobs(lacking, LARGEST_IN_HISTORY):
                self._writer.put_texts(kept_texts(blobs, paths, self._is_private))
        commits = kept_commits(commits, self._is_private, self._store.text)
        self._writer.put_commits(checkout, commits, replace=after is None)
        self.new_commits += len(commits)
        return checkout
