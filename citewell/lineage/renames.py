"""Tells a renamed file from one removed and another added. git's own detection fails on a clone that lacks a blob."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from citewell.core.history import FileChange
from citewell.lineage.paths import file_name

_ALIKE = 0.5
_MOST_PAIRS = 10_000


def with_renames(files: Sequence[FileChange], text_of: Callable[[str], str | None]) -> tuple[FileChange, ...]:
    removed = dict.fromkeys(change for change in files if not change.after)
    added = dict.fromkeys(change for change in files if not change.before)
    result = [change for change in files if change.before and change.after]

    def pair(old: FileChange, new: FileChange) -> None:
        del removed[old], added[new]
        result.append(FileChange(new.path, old.path, old.before, new.after))

    signs: tuple[Callable[[FileChange], object], ...] = (
        lambda change: (change.before or change.after, file_name(change.path)),
        lambda change: change.before or change.after,
        lambda change: file_name(change.path),
    )
    for sign in signs:
        olds, news = _unique_by(removed, sign), _unique_by(added, sign)
        for key in olds.keys() & news.keys():
            # query.sql in one folder has nothing to do with query.sql in another, unless they read alike.
            if (
                sign is not signs[-1]
                or _likeness(_words(text_of(olds[key].before)), _words(text_of(news[key].after))) > 0.3
            ):
                pair(olds[key], news[key])
    if 0 < len(removed) * len(added) <= _MOST_PAIRS:
        words = {change: _words(text_of(change.before or change.after)) for change in (*removed, *added)}
        pairs = [(_likeness(words[old], words[new]), old, new) for old in removed for new in added]
        for likeness, old, new in sorted(pairs, key=lambda scored: -scored[0]):
            same_kind = old.path.rpartition(".")[2] == new.path.rpartition(".")[2]
            if likeness >= _ALIKE and same_kind and old in removed and new in added:
                pair(old, new)
    return tuple(sorted((*result, *removed, *added), key=lambda change: change.path))


def _unique_by(changes: Iterable[FileChange], sign: Callable[[FileChange], object]) -> dict[object, FileChange]:
    groups: dict[object, list[FileChange]] = {}
    for change in changes:
        groups.setdefault(sign(change), []).append(change)
    return {key: group[0] for key, group in groups.items() if len(group) == 1}


def _words(text: str | None) -> set[tuple[str, str]]:
    """Pairs of neighbouring words, which two unrelated queries share few of."""
    words = (text or "").lower().split()
    return set(pairwise(words))


def _likeness(one: set[tuple[str, str]], other: set[tuple[str, str]]) -> float:
    return len(one & other) / max(len(one), len(other), 1)
