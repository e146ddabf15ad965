"""Stores the files that bear on lineage during an ingest run, and the history of the checkouts they lie in."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from citewell.core.errors import CitewellError
from citewell.core.history import Checkout, Commit, LineageStore, LineageWriter
from citewell.core.names import is_remote
from citewell.lineage.file_versions import (
    LARGEST_FILE,
    LARGEST_IN_HISTORY,
    IsPrivate,
    blob_id,
    may_bear,
    text_of,
    version_of,
)
from citewell.lineage.git import Git, GitError, tops_of, tracked_though_ignored
from citewell.lineage.git_log import continues, inspect, read_commits
from citewell.lineage.history_gaps import DEEPEN
from citewell.lineage.memo import code_version
from citewell.lineage.paths import PROJECT_FILE, SQL_ENDINGS, is_json, is_under, is_workbook, macro_kind
from citewell.lineage.renames import with_renames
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
            text = data.decode() if is_workbook(path) else text_of(data) or ""
            version = blob_id(data) if read_macros(path, text).statements else ""
            if version and self._is_private(path, text):
                version, text = blob_id(b"not kept: %s" % os.fsencode(path)), ""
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
                checkout = self._read_checkout(Git(top), _patterns(top, roots, tops[top]), known.get(top))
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
        paths = {v: c.path for commit in commits for c in commit.files for v in (c.before, c.after) if v}
        if lacking := self._writer.lacking(paths):
            for blobs in git.blobs(lacking, LARGEST_IN_HISTORY):
                texts = {version: text_of(data) for version, data in blobs.items()}
                self._writer.put_texts(
                    {v: text for v, text in texts.items() if text is not None and not self._is_private(paths[v], text)}
                )
        commits = [kept for commit in commits if (kept := self._tidied(commit)).files]
        self._writer.put_commits(checkout, commits, replace=after is None)
        self.new_commits += len(commits)
        return checkout

    def _tidied(self, commit: Commit) -> Commit:
        files = [change for change in commit.files if not self._is_private(change.path, "")]
        return replace(commit, files=with_renames(files, self._store.text))


def _patterns(top: str, roots: Collection[str], files: Collection[str]) -> list[str]:
    """All SQL that was ever under the roots, all that dbt reads in each project, and today's other files."""

    def relative(path: str) -> str:
        return "" if is_under(top, path) else Path(path).relative_to(top).as_posix()

    def beneath(folder: str, ending: str) -> str:
        escaped = re.sub(r"([*?\[\\])", r"\\\1", relative(folder))
        return f":(glob,icase){escaped}{'/' * bool(escaped)}**/*{ending}"

    folders = [root for root in roots if (is_under(top, root) or is_under(root, top)) and not Path(root).is_file()]
    projects = [os.path.dirname(path) for path in files if path.endswith(os.sep + PROJECT_FILE)]
    covered = [
        *((folder, (*SQL_ENDINGS, PROJECT_FILE)) for folder in folders),
        *(
            (folder, (".yml", ".yaml", ".csv", "models/**/*.py"))
            for folder in projects
            if any(is_under(folder, f) for f in folders)
        ),
    ]
    others = [
        path
        for path in files
        if not is_json(path)
        and not any(is_under(path, folder) and path.lower().endswith(endings) for folder, endings in covered)
    ]
    wide = {beneath(folder, ending) for folder, endings in covered for ending in endings}
    return sorted({*wide, *(f":(literal){relative(path)}" for path in others)}) or [":(literal).git"]
