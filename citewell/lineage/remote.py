"""The history of a repository that a connector reads, with no checkout."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from citewell.core.history import Checkout, Commit, LineageStore, LineageWriter
from citewell.lineage.file_versions import IsPrivate, text_of
from citewell.lineage.renames import with_renames


class RemoteHistory:
    def __init__(self, store: LineageStore, writer: LineageWriter, is_private: IsPrivate) -> None:
        self._store = store
        self._writer = writer
        self._is_private = is_private
        self.new_commits = 0

    def checkout(self, top: str) -> Checkout | None:
        """How far it has been read. `top` is the `path` of the repository's own content."""
        return self._writer.checkouts().get(top)

    def files(self, top: str) -> list[str]:
        """Those of today that bear on lineage, by their paths within the repository."""
        held = (path for path, (_, version) in self._writer.fingerprints().items() if version)
        return [path.removeprefix(f"{top}/") for path in held if path.startswith(f"{top}/")]

    def lacking(self, versions: Iterable[str]) -> list[str]:
        return self._writer.lacking(versions)

    def add(self, checkout: Checkout, commits: Sequence[Commit], blobs: Mapping[str, bytes], anew: bool) -> None:
        """Oldest first, with the `blobs` that were lacking. `anew` drops what was read before."""
        paths = {v: c.path for commit in commits for c in commit.files for v in (c.before, c.after)}
        decoded = {version: text_of(data) for version, data in blobs.items()}
        texts = {v: t for v, t in decoded.items() if t is not None and not self._is_private(paths.get(v, ""), t)}

        def tidied(commit: Commit) -> Commit:
            files = [change for change in commit.files if not self._is_private(change.path, "")]
            return replace(commit, files=with_renames(files, lambda v: texts.get(v) or self._store.text(v)))

        kept = [commit for commit in map(tidied, commits) if commit.files]
        self._writer.put_commits(checkout, kept, replace=anew, texts=texts)
        self.new_commits += len(kept)
