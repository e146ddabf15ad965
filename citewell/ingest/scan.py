"""Lists a folder's files as git would: nested .gitignore files apply, and links are not followed."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pathspec import GitIgnoreSpec

from citewell.core.decoding import NotTextError, decode
from citewell.ingest.file_kinds import TOOL_FOLDERS, is_clutter
from citewell.ingest.secrets import SECRET_FOLDERS, is_secret_file

_Rules = tuple[tuple[Path, GitIgnoreSpec], ...]


@dataclass(frozen=True)
class Found:
    path: Path
    kind: Literal["file", "skipped", "unreadable"]
    reason: str = ""


def scan(root: Path, home: Path, exempt_in: Callable[[Path], Iterable[Path]]) -> Iterator[Found]:
    """Everything under `root`, which is read even if ignored since the user named it.

    `exempt_in` gives the files of a repository that are read although it ignores them.
    """
    if not root.is_dir():
        yield Found(root, "file")
        return
    exempt: set[Path] = set()

    def add_exempt(top: Path) -> None:
        if os.path.exists(top / ".git"):
            exempt.update(place for path in exempt_in(top) for place in (path, *path.parents))

    try:
        add_exempt(next((folder for folder in root.parents if os.path.exists(folder / ".git")), root))
        pending = [(root, _inherited_rules(root), False)]
    except (OSError, NotTextError) as error:
        yield Found(root, "unreadable", f"a .gitignore above it cannot be read: {reason_for(error)}")
        return
    while pending:
        folder, rules, within_ignored = pending.pop()
        add_exempt(folder)
        try:
            rules = _with_rules_of(folder, rules)
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except (OSError, NotTextError) as error:
            yield Found(folder, "unreadable", f"the folder or its .gitignore: {reason_for(error)}")
            continue
        folders = []
        for entry in entries:
            path = Path(entry.path)
            is_folder = entry.is_dir(follow_symlinks=False)
            is_ignored = within_ignored or _is_ignored(path, is_folder, rules)
            if path == home or entry.name in TOOL_FOLDERS or (is_ignored and path not in exempt):
                continue
            if entry.is_symlink():
                if not Path(os.path.realpath(path)).is_relative_to(root) or not os.path.exists(path):
                    yield Found(path, "skipped", "it is a link that leaves the folder; ingest its target by name")
            elif entry.name in SECRET_FOLDERS:
                yield Found(path, "skipped", "it may hold secrets")
            elif is_folder and _is_second_checkout(path):
                yield Found(path, "skipped", "it is another work tree of the repository around it; ingest it by name")
            elif is_folder:
                if not entry.name.endswith("_cache") or not entry.name.startswith("."):
                    folders.append((path, rules, is_ignored))
            elif is_secret_file(path) or not is_clutter(path):
                yield Found(path, "file")
        pending.extend(reversed(folders))


def reason_for(error: Exception) -> str:
    return (error.strerror or str(error)).lower() if isinstance(error, OSError) else str(error)


def _is_second_checkout(folder: Path) -> bool:
    """Its copies of restricted files would lie outside the folders that restrict them."""
    try:
        is_link = (folder / ".git").is_file()
        target = (folder / ".git").read_text("utf-8", "replace").removeprefix("gitdir:").strip() if is_link else "."
    except OSError:
        return False
    store = Path(os.path.realpath(folder / target)).parent
    return store.name == "worktrees" and store.parent.name == ".git" and folder.is_relative_to(store.parent.parent)


def _inherited_rules(root: Path) -> _Rules:
    """The rules of the folders between the repository's top and `root`."""
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    rules: _Rules = ()
    for folder in reversed([parent for parent in root.parents if parent.is_relative_to(top)]):
        rules = _with_rules_of(folder, rules)
    # Drop only the rules that hide the named folder itself; `*.log` still applies within it.
    return tuple(
        (
            base,
            GitIgnoreSpec([p for p in spec.patterns if not p.match_file(f"{root.relative_to(base).as_posix()}/")]),
        )
        for base, spec in rules
    )


def _with_rules_of(folder: Path, rules: _Rules) -> _Rules:
    if (folder / ".git").exists():
        rules = ()  # a repository does not inherit from one around it
    for name in (".git/info/exclude", ".gitignore"):
        if (folder / name).is_file():
            lines = decode((folder / name).read_bytes()).split("\n")
            rules = (*rules, (folder, GitIgnoreSpec.from_lines(filter(_is_valid, lines))))
    return rules


def _is_valid(line: str) -> bool:
    """git passes over a malformed pattern, where pathspec would reject the file."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _is_ignored(path: Path, is_folder: bool, rules: _Rules) -> bool:
    for base, spec in reversed(rules):
        verdict = spec.check_file(path.relative_to(base).as_posix() + "/" * is_folder).include
        if verdict is not None:
            return verdict
    return False
