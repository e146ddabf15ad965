"""What is stored of commits, from a checkout or a connector alike: nothing of a private file."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from citewell.core.history import Commit
from citewell.lineage.file_versions import IsPrivate, text_of
from citewell.lineage.renames import with_renames


def paths_by_version(commits: Iterable[Commit]) -> dict[str, str]:
    changes = (change for commit in commits for change in commit.files)
    return {version: change.path for change in changes for version in (change.before, change.after) if version}


def kept_texts(blobs: Mapping[str, bytes], paths: Mapping[str, str], is_private: IsPrivate) -> dict[str, str]:
    texts = ((version, text_of(data)) for version, data in blobs.items())
    return {v: text for v, text in texts if text is not None and not is_private(paths.get(v, ""), text)}


def kept_commits(commits: Iterable[Commit], is_private: IsPrivate, text: Callable[[str], str | None]) -> list[Commit]:
    """Those that touch any other file, with their renames found."""
    kept = []
    for commit in commits:
        if files := [change for change in commit.files if not is_private(change.path, "")]:
            kept.append(replace(commit, files=with_renames(files, text)))
    return kept
