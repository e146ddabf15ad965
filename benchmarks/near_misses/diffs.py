"""Real hunks of a git history as evidence."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from random import Random

from benchmarks.near_misses import facts
from benchmarks.near_misses.facts import FLIP, Change, Fact, Passage, absent, git, occurs, swap, wrong

_TOKEN = re.compile(r"'[^']*'|\"[^\"]*\"|\d+\.\d+|\w+|\S")
_NAME = re.compile(r"\b[a-z][a-z0-9]*(?:_+[a-z0-9]+)+\b(?!\s*[(.])")
_ALIAS = re.compile(r"\s*,.*\bas (\w+)\s*|.*\bas (\w+),\s*")
_TABLE_ALIAS = re.compile(r"[\s,]*(?:\)|lateral\b|unnest\b|table\s*\()")
_CONDITION = re.compile(r"\s*(?:where|and)\s+(?:\w+\.)?(\w+)\s*(?:[<>=!]|is\b|in\b|not\b).*")
_TABLE = re.compile(r"(?:ref|source)\([^)]*?['\"](\w+)['\"]\s*\)")
_COMPARISON = re.compile(r"\b([a-z_]\w*)\s*(?:[<>!]?=|<>|[<>])\s*(\d+)\b(?!\s*[-+*/.])")
_COMPARED = (
    "A line that {it} [adds|removes] compares {name} with {number}.",
    "{person} [wrote|deleted] a line in {file} that tests {name} against {number}.",
    "With {it}, {file} [gains|loses] a comparison of {name} with {number}.",
    "On {day}, a check of {name} against {number} was [added to|dropped from] {file}.",
    "In the code that {it} [introduces|takes out], {name} is compared to {number}.",
)
_AUTHOR = (
    "{person} changed {file} on {day}.",
    "On {day}, {file} was edited by {person}.",
    "{it} was written by {person} and is dated {day}.",
    "A change to {file} dated {day} came from {person}.",
    "{person} is the author of the {day} change to {file}.",
)
_COLUMN = (
    "{it} [adds|removes] the column {name} in {file}.",
    "A column called {name} was [added to|dropped from] a select in {file}.",
    "{person} [introduced|deleted] the {name} field in {file}.",
    "With {it}, a select in {file} [gains|loses] {name}.",
    "On {day}, the {name} column was [put into|taken out of] a select list in {file}.",
)
_FILTER = (
    "{it} [adds|removes] a condition on {name}.",
    "A condition on {name} was [added to|dropped from] {file}.",
    "{person} [introduced|deleted] a check on {name} in {file}.",
    "With {it}, {file} [gains|loses] a condition involving {name}.",
    "On {day}, a condition that tests {name} was [put into|taken out of] {file}.",
)
_SOURCE = (
    "{it} [adds|removes] a reference to {name}.",
    "A reference to the {name} table was [added to|dropped from] {file}.",
    "{person} [introduced|deleted] a use of {name} in {file}.",
    "With {it}, {file} [gains|loses] a reference to {name}.",
    "On {day}, a reference to {name} was [put into|taken out of] {file}.",
)
_REPLACED = (
    "{it} replaces {old} with {new}.",
    "{person} switched a line of {file} from {old} to {new}.",
    "After {it}, {file} uses {new} where it used to have {old}.",
    "In {file}, {old} was changed to {new} on {day}.",
    "{it} puts {new} in place of {old} in {file}.",
)
_RESIZED = (
    "{it} [raises|lowers] a value in {file} from {old} to {new}.",
    "{person} [increased|reduced] a number in {file} to {new}.",
    "A figure in {file} went [up|down] from {old} to {new} on {day}.",
    "After {it}, {file} has {new} where it had {old}.",
    "The value that {it} [increases|decreases] was {old} before.",
)


@dataclass(frozen=True)
class _Hunk:
    text: str
    path: str
    lines: tuple[str, ...]

    def side(self, marks: str) -> list[str]:
        return [line[1:].split("--")[0] for line in self.lines if line[:1] and line[0] in marks]

    def holds(self, name: str, marks: str) -> bool:
        text = "\n".join(line for line in self.lines if line[:1] in marks)
        return occurs(name, text) or occurs(name.replace("__", "."), text)  # dbt's name for schema.table

    def announces(self, name: str) -> bool:
        """A commit message that names it could support a claim that the hunk does not."""
        subject = self.text.splitlines()[4]
        return occurs(name, subject) or occurs(name.replace("_", " "), subject)


def _matches(pattern: re.Pattern[str], lines: list[str]) -> set[str]:
    find = pattern.search if pattern is _TABLE else pattern.fullmatch
    found = (find(line.lower()) for line in lines if not _TABLE_ALIAS.match(line.lower()))
    return {name for match in found if match and (name := "".join(match.groups(""))).isidentifier()}


def _added_or_removed(hunk: _Hunk, base: Fact, names: set[str], tables: set[str], rng: Random) -> Iterator[Fact]:
    for topic, pattern, words in (
        ("column", _ALIAS, _COLUMN),
        ("filter", _CONDITION, _FILTER),
        ("table", _TABLE, _SOURCE),
    ):
        for side, (mark, opposite) in enumerate((("+", "-"), ("-", "+"))):
            around = _matches(pattern, hunk.side(" " + opposite))
            if pattern is not _TABLE:
                around |= set(_NAME.findall("\n".join(hunk.side(" ")))) - tables
            others = [name for name in around if not hunk.holds(name, mark) and not hunk.announces(name)]
            others += absent(tables if pattern is _TABLE else names - tables, hunk.text, rng)
            changes = [FLIP, *base.changes, *wrong("name", "name", others, hunk.text)]
            for name in sorted(_matches(pattern, hunk.side(mark))):
                if not hunk.holds(name, opposite):
                    yield Fact(topic, words, {**base.values, "name": name}, changes, side)


def _comparisons(hunk: _Hunk, base: Fact, rng: Random) -> Iterator[Fact]:
    seen, style = facts.numbers_in("\n".join(hunk.side("+- "))), rng.randrange(4)
    for side, (mark, opposite) in enumerate((("+", "-"), ("-", "+"))):
        lines = [line.lower() for line in hunk.side(mark)]
        tests = [line for line in lines if re.search(r"\b(where|and|or|when)\b", line) and "{" not in line]
        for name, digits in _COMPARISON.findall("\n".join(tests)):
            if hunk.holds(name, opposite) or sum(occurs(name, line) for line in lines) > 1:
                continue
            taken = {int(found) for line in lines if occurs(name, line) for found in re.findall(r"\d+", line)}
            changes = [
                Change("number", {"number": facts.spell_count(other, style)}, other in seen)
                for other in sorted((seen | facts.nearby(int(digits))) - taken)
            ]
            values = {**base.values, "name": name, "number": facts.spell_count(int(digits), style)}
            yield Fact("compared", _COMPARED, values, [FLIP, *changes, *base.changes], side)


def _replacement(hunk: _Hunk, base: Fact, names: set[str], rng: Random) -> Iterator[Fact]:
    """Only hunks whose whole effect is to put one token for another."""
    before, after = (_TOKEN.findall("\n".join(hunk.side(mark))) for mark in "-+")
    edits = {(old, new) for old, new in zip(before, after, strict=False) if old.lower() != new.lower()}
    if len(before) != len(after) or len(edits) != 1:
        return
    old, new = (token.strip("'\"") for token in edits.pop())
    if old == new:
        return
    slot, values = rng.choice(("old", "new")), {**base.values, "old": old, "new": new}
    if all(re.fullmatch(r"[1-9]\d*", token) for token in (old, new)):
        seen = facts.numbers_in("\n".join(hunk.side("+- ")))
        others = (seen | facts.nearby(int(values[slot]))) - {int(old), int(new)}
        changes = [FLIP, swap(values, "old", "new"), *wrong("number", slot, map(str, others), hunk.text)]
        yield Fact("resized", _RESIZED, values, changes, int(new) < int(old))
    elif all(re.fullmatch(r"\w[\w -]{2,70}", token) for token in (old, new)):
        around = {name for name in _NAME.findall("\n".join(hunk.side(" "))) if name not in f"{old} {new}".lower()}
        mistakes = wrong("name", slot, [*around, *absent(names, hunk.text, rng)], hunk.text)
        yield Fact("replaced", _REPLACED, values, [swap(values, "old", "new"), *mistakes, *base.changes])


def _authorship(hunk: _Hunk, commit: str, people: set[str], rng: Random) -> Fact:
    person, written = re.findall(r"Author: (.*) <.*\nDate: +(.*)", hunk.text)[0]
    day, style = datetime.strptime(written, "%a %b %d %H:%M:%S %Y %z").date(), rng.randrange(4)
    # People commit under several names, so a stranger shares no part of a name with anyone here.
    lowered = hunk.text.lower()
    strangers = (name for name in people if not any(part in lowered for part in name.lower().split()))
    changes = wrong("name", "person", absent(strangers, hunk.text, rng), hunk.text)
    changes += [Change("date", {"day": facts.spell_date(other, style)}) for other in facts.other_dates(day)]
    it = rng.choice(("the commit", "the change", f"the commit {commit[:7]}"))
    values = {"it": it, "person": person, "day": facts.spell_date(day, style), "file": Path(hunk.path).name}
    return Fact("author", _AUTHOR, values, changes)


def _hunks(checkout: Path, commit: str) -> Iterator[_Hunk]:
    """Files with one hunk only: what one of several hunks removes, the next may add again."""
    options = ("--format=medium", "--date=default", "--no-decorate", "--no-color", "--no-renames", "--diff-filter=M")
    header, *files = re.split(r"(?m)^(?=diff --git )", git(checkout, "show", *options, commit, "--", "*.sql"))
    heading = "\n".join(header.splitlines()[:5])
    for diff in files:
        parts = re.split(r"(?m)^@@.*\n", diff)
        path = re.search(r"(?m)^\+\+\+ b/(.*)", parts[0])
        if path and len(parts) == 2 and len(parts[1]) <= facts.EVIDENCE_LIMIT and not re.search(r"/\*|\*/|\{#", diff):
            yield _Hunk(f"{heading}\n\n{diff.rstrip()}", path[1].strip(), tuple(parts[1].splitlines()))


def diff_passages(checkout: Path, rng: Random) -> Iterator[Passage]:
    log = git(checkout, "log", "--no-merges", "--no-renames", "--diff-filter=M", "--format=%H %aN", "--", "*.sql")
    commits = [line.split(" ", 1) for line in log.splitlines()]
    people = {person for _, person in commits if re.fullmatch(r"\w{3,} \w{3,}", person)}
    rng.shuffle(commits)
    names: set[str] = set()
    tables: set[str] = set()
    for commit, _ in commits:
        hunks = list(_hunks(checkout, commit))
        for hunk in rng.sample(hunks, min(3, len(hunks))):
            names |= set(_NAME.findall("\n".join(hunk.side("+- "))))
            tables |= _matches(_TABLE, hunk.side("+- "))
            base = _authorship(hunk, commit, people, rng)
            found = [*_added_or_removed(hunk, base, names, tables, rng), *_replacement(hunk, base, names, rng)]
            found += _comparisons(hunk, base, rng)
            if found:
                yield Passage(hunk.text, [base, *found])
