"""What to say of history that was not read. The cure for a checkout is not that for a synced repository."""

from collections.abc import Sequence

from citewell.core.names import CATALOG_ENTRY, is_remote

DEEPEN = "Run `git fetch --unshallow` there, and ingest it again."
_REACH_BACK = "Raise its connector's history_days, and run `citewell sync`."


def lacks_earlier(top: str) -> str:
    if is_remote(top):
        return f"The synced history of {top} does not reach back to those days. {_REACH_BACK}"
    return f"{top} is a shallow clone, which lacks the commits of those days. {DEEPEN}"


def lacks_later(top: str) -> str:
    if is_remote(top):
        return f"The history of {top} is not synced to its end. Run `citewell sync` again."
    return f"{top} has commits of those days that were not ingested. Ingest it again."


def lacks_history(asked: str, files: Sequence[str]) -> str:
    if all(is_remote(path) and not path.endswith(CATALOG_ENTRY) for path in files):
        return f"No git history was synced for {asked}. Run `citewell sync` again."
    return f"No git history was ingested for {asked}. Ingest a checkout of its repository, or sync it."


def starts_later(top: str) -> str:
    return f"{'Its synced history' if is_remote(top) else 'It is a shallow clone that'} starts after that date."


def starts_too_late(top: str) -> str:
    if is_remote(top):
        return f"The synced history of {top} starts after that date. {_REACH_BACK}"
    return f"{top} is a shallow clone that starts after that date. {DEEPEN}"
