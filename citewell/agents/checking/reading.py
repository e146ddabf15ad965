"""Evidence as plain statements. An entailment model knows no SQL, diffs or tables, so they are put in words."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any, Literal

from citewell.agents.statements import statements
from citewell.core.evidence import Evidence

Kind = Literal["prose", "field", "row", "code", "added", "removed", "changed", "former"]

_OPERATORS = tuple(
    (re.compile(rf"\s*(?:{operator})\s*", re.IGNORECASE), f" {words} ")
    for operator, words in (
        ("<>|!=", "is not"),
        (">=", "is at least"),
        ("<=", "is at most"),
        (r"(?<![=>-])>(?!>)", "is greater than"),
        (r"<(?![<-])", "is less than"),
        (r"(?<![:!])==?(?!>)", "is"),
        (r"\bnot in\b", "is not any of"),
        (r"\bin(?= ?\()", "is one of"),
        (r"\bdesc\b", "descending"),
        (r"\basc\b", "ascending"),
        (r"(?<=[\w)]) ?\* ?(?=[\d(])|(?<=[\w)]) \* (?!from)", "multiplied by"),
        (r"(?<=[\w)]) / ", "divided by"),
        (r"(?<=[\w)]) - ", "minus"),
        (r"(?<=[\w)]) \+ ", "plus"),
    )
)
_SQL = re.compile(
    r"^\s*(?:select\b[^.]*?(?:\s|\.\w.*\s)from\s|with \w+ as\s*\(|create\s+(?:\w+\s+){0,3}(?:table|view)\s"
    r"|insert into \S+\s*[(sv]|update \S+\s+set\s|delete from \S+\s+where|merge into|\{\{"
    r"|(?:where|having|and)\s+[\w.()]+\s*(?:[<>=!]|in ?\()|select\s*$)",
    re.IGNORECASE | re.MULTILINE,
)
_CLAUSE = re.compile(
    r"\s+(?=(?:where|having|group by|order by|limit|and|or|when|else|from|(?:(?:left|right|inner|full) )?join)\s)",
    re.IGNORECASE,
)
_DIFF = re.compile(r"^(?:@@ .*@@|diff --git |\+\+\+ \S)", re.MULTILINE)
_DIFF_HEADER = re.compile(r"(?:@@|diff --git|index \w+\.\.|(?:---|\+\+\+) (?:[ab]/|/dev|\S+$))")
_FIELD = re.compile(r"([A-Za-z][\w ]{0,28}): (\S.{0,100})")
_FIELD_LINE = re.compile(rf"^(?={_FIELD.pattern}$)", re.MULTILINE)
_HEADING = re.compile(r"^#+ +(.*)", re.MULTILINE)
_NEXT_FIELD = re.compile(r"(?:; | \| |, |\. )(?=[A-Za-z][\w ]{0,28}: \S)")
_TOKEN = re.compile(r"'[^']*'|\d+(?:\.\d+)?|[\w.]+|[<>=!]+|\S")


@dataclass(frozen=True)
class Said:
    text: str
    kind: Kind
    code: str = ""  # of a line of code: the line alone, in words
    before: str = ""  # of a changed line: the part that was replaced, and what replaced it
    after: str = ""


def read(passage: Evidence) -> list[Said]:
    text = passage.text.replace("\0", "")
    if (record := _json(text)) is not None:
        return [Said(line, "field") for line in _fields(record, "")]
    if passage.language == "diff" or _is_diff(text):
        return list(_diff(text.split("\n")))
    if passage.language == "markdown" and _SQL.search(text) and "```" not in text:
        return [said for line in text.split("\n") for said in _code(line, "code")]
    if passage.language == "markdown":  # a line that is a field is no wrapped sentence, and a heading may hold a fact
        text = _FIELD_LINE.sub("- ", _HEADING.sub(r"\1\n", text))
    found: list[Said] = []
    for statement in statements(passage.model_copy(update={"text": text})):
        if statement.kind == "code":
            found += _code(statement.text, "code")
        elif statement.kind == "row":
            found.append(Said(statement.text, "row"))
        else:
            pieces = _NEXT_FIELD.split(statement.text)
            is_fields = all(_FIELD.fullmatch(piece) and len(piece.split()) < 9 for piece in pieces)
            found += [Said(piece, "field") for piece in pieces] if is_fields else [Said(statement.text, "prose")]
    return found


def in_words(code: str) -> str:
    if code.lstrip().startswith(("--", "#", "//")):
        return code.strip(" \t-#/")
    for operator, words in _OPERATORS:
        code = operator.sub(words, code)
    return " ".join(code.split())


def _code(line: str, kind: Kind) -> list[Said]:
    clauses = [line] if line.lstrip().startswith(("--", "#")) or " between " in line.lower() else _CLAUSE.split(line)
    return [Said(text, kind, text) for clause in clauses if re.search(r"\w", text := in_words(clause))]


def _is_diff(text: str) -> bool:
    signs = {line[:1] for line in text.split("\n") if not line.startswith(("--", "++"))}
    return bool(_DIFF.search(text)) or {"+", "-"} <= signs or bool(re.search(r"^\+\s*\w.*[=<>_(]", text, re.MULTILINE))


def _diff(lines: Sequence[str]) -> Iterator[Said]:
    for is_edit, group in groupby(lines, lambda line: line[:1] in ("+", "-") and not _DIFF_HEADER.match(line)):
        run = list(group)
        if not is_edit:
            for line in run:
                if line.startswith(("+++ ", "--- ")):
                    yield Said(f"File: {re.sub('^[ab]/', '', line[4:])}", "field")
                elif _FIELD.fullmatch(" ".join(line.split())) and not line.startswith(" "):
                    yield Said(" ".join(line.split()), "field")
                elif not _DIFF_HEADER.match(line):
                    yield from _code(line, "code")
            continue
        old, new = ([line[1:].strip() for line in run if line[0] == sign] for sign in "-+")
        for line in old:
            partner = max(new, key=lambda other: SequenceMatcher(None, line, other).ratio(), default="")
            if SequenceMatcher(None, line, partner).ratio() < 0.6 and not len(old) == len(new) == 1:
                yield Said(f"The change removed: {in_words(line)}", "removed", in_words(line))
            else:
                new.remove(partner)
                yield from _changed(line, partner)
        yield from (Said(f"The change added: {in_words(line)}", "added", in_words(line)) for line in new if line)


def _changed(old: str, new: str) -> Iterator[Said]:
    was, now = (list(_TOKEN.finditer(line)) for line in (old, new))
    for step, a, b, c, d in SequenceMatcher(
        None, [m[0] for m in was], [m[0] for m in now], autojunk=False
    ).get_opcodes():
        before = in_words(old[was[a].start() : was[b - 1].end()]) if b > a else ""
        after = in_words(new[now[c].start() : now[d - 1].end()]) if d > c else ""
        if step == "replace":
            yield Said(
                f"It changed from {before} to {after}, and is now: {in_words(new)}",
                "changed",
                in_words(new),
                before,
                after,
            )
        elif step != "equal":
            kind: Kind = "added" if after else "removed"
            line = in_words(new if after else old)
            yield Said(f"The change {kind} {before}{after} in: {line}", kind, line, before, after)
    yield Said(f"Before the change it was: {in_words(old)}", "former", in_words(old))


def _json(text: str) -> Any:
    try:
        return json.loads(text, parse_float=str, parse_int=str) if text.lstrip().startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def _fields(value: Any, name: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, f"{name} {key}".strip())
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(inner, name)
    else:
        yield f"{name}: {value if isinstance(value, str) else json.dumps(value)}"
