"""Runs git's read-only commands, with nothing that a repository's own configuration could make it execute."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from citewell.core.errors import CitewellError, one_line
from citewell.lineage.paths import PROJECT_FILE, SQL_ENDINGS, YAML_ENDINGS

_SETTINGS = (
    "core.fsmonitor=false",
    "core.hooksPath=" + os.devnull,
    "log.showSignature=false",
    "log.showRoot=true",
    "log.follow=false",
    "diff.relative=false",
    "protocol.allow=never",  # a partial clone would fetch what it lacks
    "i18n.logOutputEncoding=UTF-8",
)
_SECONDS = 600
_BLOBS_AT_ONCE = 500


class GitError(CitewellError):
    """A repository's history cannot be read."""


class Git:
    def __init__(self, top: str) -> None:
        self.top = top

    def run(self, *arguments: str, given: bytes = b"") -> bytes:
        result = self._run(arguments, given)
        if result.returncode:
            raise GitError(f"git said: {one_line(result.stderr.decode(errors='replace'), 300)}")
        return result.stdout

    def ask(self, *arguments: str) -> str | None:
        """The output, or None where git answers no."""
        result = self._run(arguments, b"")
        return None if result.returncode else result.stdout.decode(errors="replace").strip()

    def blobs(self, versions: Iterable[str], most_bytes: int) -> Iterator[dict[str, bytes]]:
        """Contents in batches, less those that are too large or not in the clone."""
        listing = self.run(
            "cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname) %(objectsize)"
        )
        wanted = set(versions)
        sizes = (line.split() for line in listing.decode().splitlines())
        present = [name for name, size in sizes if name in wanted and int(size) <= most_bytes]
        for start in range(0, len(present), _BLOBS_AT_ONCE):
            batch = present[start : start + _BLOBS_AT_ONCE]
            output, offset, found = self.run("cat-file", "--batch", given="\n".join(batch).encode()), 0, {}
            for version in batch:
                body = output.index(b"\n", offset) + 1
                end = body + int(output[offset:body].split()[2])
                found[version], offset = output[body:end], end + 1
            yield found

    def _run(self, arguments: Sequence[str], given: bytes) -> subprocess.CompletedProcess[bytes]:
        # GIT_DIR and its kin, as set within a hook, would point at another repository.
        kept = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith("GIT_CONFIG")}
        environment = {**kept, "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}
        options = [word for setting in _SETTINGS for word in ("-c", setting)]
        try:
            return subprocess.run(
                ["git", "--no-pager", "-C", self.top, *options, *arguments],
                input=given,
                capture_output=True,
                env=environment,
                timeout=_SECONDS,
            )
        except FileNotFoundError as error:
            raise GitError("git is not installed") from error
        except (OSError, subprocess.TimeoutExpired) as error:
            raise GitError(f"git did not finish: {type(error).__name__}") from error


def tracked_though_ignored(top: Path) -> list[Path]:
    """Committed SQL and dbt files that a .gitignore covers, as `downloads/` or `logs/` may a folder of models."""
    try:
        listing = Git(str(top)).run("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    except GitError:  # reading its history fails too, and says why
        return []
    paths = [top / os.fsdecode(name) for name in listing.split(b"\0") if name]
    return [
        path
        for path in paths
        if path.suffix.lower() in SQL_ENDINGS
        or (path.suffix in (*YAML_ENDINGS, ".csv") and any(os.path.exists(p / PROJECT_FILE) for p in path.parents))
    ]


def tops_of(paths: Iterable[str]) -> dict[str, list[str]]:
    """The paths that lie in a git checkout, by its top folder."""

    @cache
    def top_of(folder: str) -> str | None:
        if os.path.exists(os.path.join(folder, ".git")):
            return folder
        return top_of(parent) if (parent := os.path.dirname(folder)) != folder else None

    tops: dict[str, list[str]] = {}
    for path in paths:
        if top := top_of(os.path.dirname(path)):
            tops.setdefault(top, []).append(path)
    return tops
