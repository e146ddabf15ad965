"""A unified diff as statements of what was added, removed and changed, and of what stayed."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import groupby

from citewell.agents.checking.clauses import clauses, lines_of_code, lines_of_yaml
from citewell.agents.checking.said import Kind, Said

_STARTS = re.compile(r"^(?:@@ .*@@|diff --git |\+\+\+ \S)", re.MULTILINE)
_HEADER = re.compile(
    r"@@|diff --git|index \w+\.\.|(?:---|\+\+\+) (?:[ab]/|/dev|\S+$)|\\ No newline|(?:new|deleted) file "
)
_FIELD = re.compile(r"(?:[A-Z][\w-]{0,20}: +|commit )\S.*")
_OTHER_FILE = re.compile(r"\.(?!sql\b)\w+$")
_TOKEN = re.compile(
    r"'[^']*'|\d{4}-\d\d-\d\d|date(?:time)?\([\d, ]+\)|\d+(?:\.\d+)?\b|is (?:not|at \w+|\w+ than)|\w+|\S"
)
_ALIKE = 0.5
_MOST_PAIRED = 40  # clauses on a side; pairing takes their product


def is_diff(text: str) -> bool:
    signs = {line[:1] for line in text.split("\n") if not line.startswith(("--", "++"))}
    return bool(_STARTS.search(text) or {"+", "-"} <= signs or re.search(r"^\+\s*\w.*[=<>_(]", text, re.MULTILINE))


def read_diff(text: str, path: str = "") -> Iterator[Said]:
    start = _STARTS.search(text)
    preamble = text[: start.start()] if start else ""
    if any(line.startswith("+") for line in preamble.split("\n")):  # the tail of a hunk
        preamble = ""
    for line in map(str.strip, preamble.split("\n")):
        if line and not _HEADER.match(line):
            yield Said(" ".join(line.split()), "field" if _FIELD.fullmatch(line) else "prose")
    for is_header, lines in groupby(text[len(preamble) :].split("\n"), lambda line: bool(_HEADER.match(line))):
        if not is_header:
            yield from _hunk(list(lines), _reader_for(path))
        elif paths := [line[4:] for line in lines if line.startswith(("+++ ", "--- ")) and "/dev/null" not in line]:
            path = re.sub("^[ab]/", "", paths[-1])
            yield Said(f"File: {path}", "field")


def _reader_for(path: str) -> Callable[[str], list[Said]]:
    if path.endswith((".yml", ".yaml")):
        return lines_of_yaml
    return lines_of_code if _OTHER_FILE.search(path) else clauses


def _hunk(lines: Sequence[str], read: Callable[[str], list[Said]]) -> Iterator[Said]:
    old, new = (
        read("\n".join(line[1:] if line[:1] == own else line for line in lines if line[:1] != other))
        for own, other in ("-+", "+-")
    )
    for step, a, b, c, d in _steps([_essence(said) for said in old], [_essence(said) for said in new]):
        if step == "equal":
            yield from new[c:d]
        else:
            yield from _edits(old[a:b], new[c:d])


def _edits(gone: list[Said], come: list[Said]) -> Iterator[Said]:
    is_one_for_one = len(gone) == len(come) == 1 and gone[0].role == come[0].role
    likeness = [
        (SequenceMatcher(None, _TOKEN.findall(old.code), _TOKEN.findall(new.code)).ratio(), i, j)
        for i, old in enumerate(gone[:_MOST_PAIRED])
        for j, new in enumerate(come[:_MOST_PAIRED])
        if old.code and new.code
    ]
    paired: dict[int, int] = {}
    for ratio, i, j in sorted(likeness, reverse=True):
        if (ratio >= _ALIKE or is_one_for_one) and i not in paired and j not in paired.values():
            paired[i] = j
    for i, old in enumerate(gone):
        if i in paired:
            yield from _changed(old, come[paired[i]])
        else:
            yield replace(old, text=f"The change removed: {old.text}", kind="removed", before=old.code)
    for j, new in enumerate(come):
        if j not in paired.values():
            yield replace(new, text=f"The change added: {new.text}", kind="added", after=new.code)


def _changed(old: Said, new: Said) -> Iterator[Said]:
    was, now = (list(_TOKEN.finditer(said.code)) for said in (old, new))
    for step, a, b, c, d in _steps([m[0].lower() for m in was], [m[0].lower() for m in now]):
        before = old.code[was[a].start() : was[b - 1].end()].strip(", ") if b > a else ""
        after = new.code[now[c].start() : now[d - 1].end()].strip(", ") if d > c else ""
        if step != "equal" and (before or after):
            kind: Kind = "changed" if before and after else "added" if after else "removed"
            what = f"It changed from {before} to {after}" if kind == "changed" else f"The change {kind} {before}{after}"
            own = old if kind == "removed" else new
            yield replace(own, text=f"{what} in: {own.code}", kind=kind, before=before, after=after)
    yield replace(old, text=f"Before the change: {old.text}", kind="former")
    yield replace(new, text=f"After the change: {new.text}")


def _steps(old: Sequence[str], new: Sequence[str]) -> Sequence[tuple[str, int, int, int, int]]:
    return SequenceMatcher(None, old, new, autojunk=False).get_opcodes()


def _essence(said: Said) -> str:
    return (said.code or said.text).lower()
