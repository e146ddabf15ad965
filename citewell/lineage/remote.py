"""The history of a repository that a connector reads, with no checkout."""

from collections.abc import Iterable, Mapping, Sequence

from citewell.core.history import Checkout, Commit, LineageStore, LineageWriter
from citewell.lineage.file_versions import IsPrivate
from citewell.lineage.kept_history import kept_commits, kept_texts, paths_by_version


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
        texts = kept_texts(blobs, paths_by_version(commits), self._is_private)
        kept = kept_commits(commits, self._is_private, lambda version: texts.get(version) or self._store.text(version))
        self._writer.put_commits(checkout, kept, replace=anew, texts=texts)
        self.new_commits += len(kept)
