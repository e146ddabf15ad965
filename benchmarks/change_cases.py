"""Derives "why did this change?" cases from a checkout's history: python -m benchmarks.change_cases FOLDER COUNT

It uses git and regular expressions alone, so that its labels owe nothing to Citewell's parser. A case is a commit
that edited one table's SQL, asked about through a table up to three hops below, when nothing else above that table
changed within three days. Tables are dbt models, or folders named dataset/table that hold query.sql or view.sql.
"""

import json
import random
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path

_QUIET = timedelta(days=3)
_QUESTIONS = (
    "Why did {table} change on {day:%Y-%m-%d}, which job changed it, and what else does that job touch?",
    "The numbers in {table} look different since {day.day} {day:%B %Y}. What happened?",
    "What changed upstream of {table} around {day:%B} {day.day}, {day.year}?",
)
_NOT_CODE = re.compile(r"--[^\n]*|/\*.*?\*/|\{#.*?#\}|^\s*#[^\n]*", re.DOTALL | re.MULTILINE)
_NAMED = re.compile(r"ref\(\s*['\"](\w+)['\"]\s*\)|\b(?:from|join)\s+`?(?:[\w-]+`?\.`?)?(\w+`?\.`?\w+)")


def _git(folder: Path, *arguments: str) -> str:
    return subprocess.run(["git", "-C", folder, *arguments], capture_output=True).stdout.decode(errors="replace")


def _table(path: str) -> str | None:
    *folders, name = path.lower().split("/")
    if name in ("query.sql", "view.sql"):
        return ".".join(folders[-2:])
    return name.removesuffix(".sql") if folders[:1] == ["models"] and name.endswith(".sql") else None


def _code(folder: Path, commit: str, path: str) -> str:
    return _NOT_CODE.sub("", _git(folder, "show", f"{commit}:./{path}")).lower()


def _parents(folder: Path, commit: str) -> dict[str, set[str]]:
    """Only for tables that one file defines."""
    texts: dict[str, str] = {}
    for line in _git(folder, "grep", "-z", "-I", "-e", "", commit, "--", "*.sql").split("\n"):
        path, _, text = line.removeprefix(f"{commit}:").partition("\0")
        if _table(path):
            texts[path] = f"{texts.get(path, '')}\n{text}"
    names = [_table(path) for path in texts]
    return {
        str(name): {(a or b).replace("`", "") for a, b in _NAMED.findall(_NOT_CODE.sub("", text).lower())} - {str(name)}
        for name, text in zip(names, texts.values(), strict=True)
        if names.count(name) == 1
    }


def _above(parents: Mapping[str, set[str]], table: str) -> dict[str, int]:
    hops, level = {table: 0}, {table}
    while level := {parent for name in level for parent in parents.get(name, ()) if parent not in hops}:
        hops |= dict.fromkeys(level, max(hops.values()) + 1)
    return hops


def cases(folder: Path) -> Iterator[dict[str, object]]:
    log = _git(folder, "log", "--first-parent", "-m", "--relative", "--no-renames", "--name-only", "--format=@%H %ct")
    commits = []
    for entry in log.split("\n@"):
        header, *paths = entry.lstrip("@").split("\n")
        edited = {str(_table(path)): path for path in paths if _table(path)}
        commits.append((header.split()[0], datetime.fromtimestamp(int(header.split()[1]), UTC), edited))
    today, chance = _parents(folder, "HEAD"), random.Random(0)
    for commit, time, edited in chance.sample(commits, len(commits)):
        model = chance.choice(sorted(edited)) if edited else ""
        if not (children := sorted(name for name, above in today.items() if model in above)) or model not in today:
            continue
        before, after = ("".join(_code(folder, c, edited[model]).split()) for c in (f"{commit}^", commit))
        if not (before and after) or before == after:
            continue
        near = [(other, names) for other, when, names in commits if other != commit and abs(when - time) <= _QUIET]
        noise = {name for _, names in near for name in names} | (set(edited) - {model})
        then = _parents(folder, commit)
        for table in chance.sample(sorted(then.keys() & today.keys()), len(then.keys() & today.keys())):
            if 1 <= (above := _above(then, table)).get(model, 0) <= 3 and not noise & above.keys():
                yield {
                    "question": chance.choice(_QUESTIONS).format(table=table, day=time),
                    "table": table,
                    "commit": commit,
                    "changed_model": model,
                    "direct_children_at_head": children,
                    "unrelated_commits": [other for other, names in near if names],
                }
                break


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    for number, case in zip(range(1, int(sys.argv[2]) + 1), cases(Path(sys.argv[1])), strict=False):
        print(json.dumps({"id": f"change-{number}", **case}), flush=True)
