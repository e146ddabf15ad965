"""The commits of a checkout's main branch."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from citewell.core.history import Checkout, Commit, FileChange, Repository
from citewell.core.names import TICKET_KEY, is_remote
from citewell.lineage.git import Git, GitError

_USUAL_NAMES = ("main", "master", "trunk", "develop")
_REMOTE = re.compile(
    r"(?:(?:https?|ssh|git)://(?:[^/]*@)?|[\w.-]+@)([\w.-]+)(?::\d+(?=/))?[:/]([\w./~-]+?)(?:\.git)?/?"
)
_COMMIT_PAGES = {"github.com": "commit", "gitlab.com": "-/commit", "bitbucket.org": "commits", "codeberg.org": "commit"}
_PULL_REQUEST = re.compile(r"(?<![\w&])[#!]\d{1,7}\b")
_BRANCH = re.compile(r"^Merge (?:pull request #\d+ from|branch|remote-tracking branch) (\S+)")
_NOT_TICKETS = re.compile(
    r"(?:UTF|SHA|ISO|RFC|AES|PEP|COVID|GPT|UTC|GMT|PATCH|FIX|HOTFIX|REVERT|RELEASE|PART|Q\d|V\d*)-"
)
_FORMAT = "--format=%x00%H %P%x00%cI%x00%an%x00%B"
_LONGEST_MESSAGE = 2000


@dataclass(frozen=True)
class LogEntry:
    parents: Sequence[str]
    time: datetime
    author: str
    message: str


def inspect(git: Git, patterns: Sequence[str]) -> Checkout | None:
    """Where the main branch stands. None if there are no commits yet."""
    git.run("rev-parse", "--git-dir")  # fails with git's own reason if the checkout is damaged or not trusted
    if not (found := _main_branch(git)):
        return None
    branch, tip = found
    is_shallow = git.ask("rev-parse", "--is-shallow-repository") == "true"
    cut_at = git.ask("rev-list", "--first-parent", "--max-parents=0", tip) if is_shallow else ""
    remote = _REMOTE.fullmatch(git.ask("config", "--get", "remote.origin.url") or "")
    if not remote or remote[1] not in _COMMIT_PAGES:
        return Checkout(git.top, branch, tip, tuple(patterns), cut_at or "")
    unpushed = git.run("rev-list", "--first-parent", tip, "--not", "--remotes=origin").decode().split()
    url = f"https://{remote[1]}/{remote[2]}/{_COMMIT_PAGES[remote[1]]}/"
    return Checkout(git.top, branch, tip, tuple(patterns), cut_at or "", url, tuple(unpushed))


def continues(git: Git, old: Checkout, new: Checkout) -> bool:
    """Whether what was read before is still the start of the main branch, as it is not after a force push."""
    if (old.patterns, old.cut_at) != (new.patterns, new.cut_at):
        return False
    added = git.ask("rev-list", "--first-parent", "--parents", new.tip, "--not", old.tip)
    return old.tip == new.tip or bool(added and added.split("\n")[-1].split()[1:2] == [old.tip])


def is_behind(repository: Repository, until: datetime) -> bool:
    """Whether the checkout, if it is still here, has commits up to that time that were not read."""
    checkout, git = repository.checkout, Git(repository.checkout.top)
    if is_remote(checkout.top):
        return checkout.is_unfinished and repository.commits[-1].time <= until
    try:
        found = _main_branch(git) if repository.commits[-1].time <= until and os.path.exists(checkout.top) else None
        span = (
            ("--first-parent", "-1", f"--until={until.isoformat()}", found[1], "--not", checkout.tip) if found else ()
        )
        return bool(span and git.ask("rev-list", *span, "--", *checkout.patterns))
    except GitError:
        return False


def read_commits(git: Git, checkout: Checkout, after: str | None) -> list[Commit]:
    """Oldest first, and only those that touch the checkout's patterns. Renames appear as a removal and an addition."""
    span = [checkout.tip, *(["--not", after] if after else [])]
    entries = _entries(git, span)
    touched = dict(_touched(git, span, checkout.patterns))
    line = [checkout.tip]
    while line[-1] in entries and entries[line[-1]].parents:
        line.append(entries[line[-1]].parents[0])
    commits = []
    for name in reversed([name for name in line if name in entries]):
        entry = entries.pop(name)
        merged = _take_merged(entries, entry.parents[1:])
        if touched.get(name):
            commits.append(landed(name, entry, merged, touched[name]))
    return commits


def _main_branch(git: Git) -> tuple[str, str] | None:
    default = (git.ask("symbolic-ref", "-q", "refs/remotes/origin/HEAD") or "").removeprefix("refs/remotes/origin/")
    current = (git.ask("symbolic-ref", "-q", "HEAD") or "").removeprefix("refs/heads/")
    head = git.ask("rev-parse", "-q", "--verify", "HEAD^{commit}")
    for name in filter(None, (default, *(current,) * (current in _USUAL_NAMES[:2]), *_USUAL_NAMES)):
        references = (f"refs/heads/{name}^{{commit}}", f"refs/remotes/origin/{name}^{{commit}}")
        if tips := [tip for reference in references if (tip := git.ask("rev-parse", "-q", "--verify", reference))]:
            # A checkout of an older commit is read as it stood then.
            if head and not current and any(git.ask("merge-base", head, tip) == head for tip in tips):
                return name, head
            # From another branch, the local one may not have been pulled for long.
            is_behind = current != name and git.ask("merge-base", tips[0], tips[-1]) == tips[0]
            return name, tips[-1 if is_behind else 0]
    return (current or "HEAD", head) if head else None


def _entries(git: Git, span: Sequence[str]) -> dict[str, LogEntry]:
    fields = git.run("log", "--no-notes", _FORMAT, *span, "--").decode(errors="replace").split("\0")[1:]
    entries = {}
    for names, time, author, message in zip(*(fields[start::4] for start in range(4)), strict=True):
        name, *parents = names.split()
        try:
            when = datetime.fromisoformat(time)
        except ValueError:  # git stores any offset it is given
            when = datetime.fromisoformat(f"{time[:19] or '1970-01-01T00:00:00'}+00:00")
        entries[name] = LogEntry(parents, when, author, message.strip())
    return entries


def _touched(git: Git, span: Sequence[str], patterns: Sequence[str]) -> Iterator[tuple[str, list[FileChange]]]:
    options = ("--first-parent", "-m", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-ext-diff", "--no-textconv")
    fields = iter(git.run("log", *options, "--no-color", "--format=%H", *span, "--", *patterns).split(b"\0"))
    name, files = "", list[FileChange]()
    for field in map(bytes.strip, fields):
        if not field.startswith(b":"):
            yield name, files
            name, files = field.decode(), []
            continue
        old_mode, new_mode, before, after, _ = field[1:].decode().split()
        path = os.path.join(git.top, os.path.normpath(next(fields).decode(errors="replace")))
        # Links and submodules have other modes.
        change = FileChange(path, path, before * old_mode.startswith("100"), after * new_mode.startswith("100"))
        if change.before != change.after:
            files.append(change)
    yield name, files


def _take_merged(entries: dict[str, LogEntry], tips: Sequence[str]) -> list[LogEntry]:
    """What a merge brought. Older commits have been taken already, so what is left of its branch is its own."""
    merged, pending = [], list(tips)
    while pending:
        if entry := entries.pop(pending.pop(), None):
            merged.append(entry)
            pending.extend(entry.parents)
    return [entry for entry in reversed(merged) if len(entry.parents) < 2]


def tickets_in(text: str) -> list[str]:
    return [key for key in TICKET_KEY.findall(text) if key.isupper() and not _NOT_TICKETS.match(key)]


def landed(name: str, entry: LogEntry, merged: Sequence[LogEntry], files: Sequence[FileChange]) -> Commit:
    """`merged` is what a merge brought, oldest first."""
    subjects = [other.message.partition("\n")[0] for other in merged]
    message = "\n".join([entry.message, *(f"* {subject}" for subject in subjects if subject not in entry.message)])
    branch = _BRANCH.match(entry.message)
    said = "\n".join(
        [entry.message, branch[1].upper().replace("_", " ") if branch else "", *(o.message for o in merged)]
    )
    return Commit(
        hash=name,
        time=entry.time,
        author=", ".join(list(dict.fromkeys(other.author for other in merged))[:3]) or entry.author,
        message=message[:_LONGEST_MESSAGE],
        tickets=tuple(dict.fromkeys(tickets_in(said))),
        pull_requests=tuple(dict.fromkeys(_PULL_REQUEST.findall(entry.message))),
        files=tuple(files),
    )
