"""The statements of SQL in a file's macros, each with the lines that build it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from citewell.lineage.declarations import Lines
from citewell.lineage.paths import file_name, is_workbook
from citewell.lineage.vba.project import Project, Sighting
from citewell.lineage.vba.recognition import is_sql, may_open_sql
from citewell.lineage.vba.syntax import flattened
from citewell.lineage.vba.texts import ARGUMENT, UNKNOWN, UNSET, Literal

_MODULE_NAME = re.compile(r'^Attribute VB_Name = "([^"\n]+)"', re.MULTILINE)
_MAY_HOLD_SQL = re.compile(
    r'"[^"\n]*\b(?:select|insert|update|delete|merge|create|alter|truncate|exec|execute|call)\b'
    r"|\.(?:execute|open|commandtext|runsql|openrecordset)\b|\bd(?:lookup|count|sum|avg|min|max|first|last)\(",
    re.IGNORECASE,
)
_WITHOUT_ITS_TABLE = re.compile(rf"\b(?:from|join|into|update)\s+(?:\S*[.\[])?{UNSET}+(?![\w\[{UNKNOWN}])", re.I)
_WITHOUT_ITS_VALUE = re.compile(rf"[=<>]\s*{UNSET}+(?![\w'{UNKNOWN}])|[,(]\s*{UNSET}+(?=\s*[,)])")
_TABLE_NAME = re.compile(r"[\w.\[\]]{1,200}")


@dataclass(frozen=True)
class MacroSql:
    macro: str  # as in Module1.LoadRevenue
    lines: Lines
    sql: str  # with UNKNOWN for each piece that only a run would know
    code: tuple[str, ...]  # the lines that hold its literals, as written


@dataclass(frozen=True)
class MacroFile:
    statements: tuple[MacroSql, ...] = ()
    names: tuple[str, ...] = ()  # the other literals that could be a table's name


def modules_in(path: str, text: str) -> Mapping[str, str]:
    """A workbook's text is JSON that maps each module to its source."""
    if is_workbook(path):
        return {name: re.sub(r"\r\n?", "\n", source) for name, source in json.loads(text or "{}").items()}
    return {named[1] if (named := _MODULE_NAME.search(text)) else file_name(path).rpartition(".")[0]: text}


def read_macros(path: str, text: str) -> MacroFile:
    sources = modules_in(path, text)
    if not any(map(_MAY_HOLD_SQL.search, sources.values())):
        return MacroFile()
    project, lines = Project(sources), {module: source.split("\n") for module, source in sources.items()}
    found: dict[tuple[str, str], MacroSql] = {}
    sightings = list(_whole_statements(project.sightings()))
    for sighting in sightings:
        statement = _placed(sighting, lines)
        found.setdefault((statement.macro, statement.sql), statement)
    used = {(literal.procedure, literal.start) for sighting in sightings for literal in sighting.text.literals}
    tokens = (
        t for p in project.procedures for s in p.statements for t in flattened(s.tokens) if (p, t.start) not in used
    )
    names = {t.text.lower() for t in tokens if t.kind == "string" and _TABLE_NAME.fullmatch(t.text)}
    return MacroFile(tuple(sorted(found.values(), key=lambda s: (s.macro, s.lines))), tuple(sorted(names)))


def _whole_statements(sightings: Sequence[Sighting]) -> Iterator[Sighting]:
    """What is run, and what else reads as SQL without being a message, a template or the start of something longer."""
    shown = {literal for s in sightings if s.use == "shown" for literal in s.text.literals}
    possible = [s for s in sightings if s.use != "shown" and not _is_impossible(s)]
    settled = {s.at for s in possible if may_open_sql(s.text.text)}
    # Where some way through the branches gives a statement, the ways that give none are not taken.
    candidates = [*possible, *(s for s in sightings if s.at not in settled and _is_impossible(s))]
    used: set[Literal] = set()
    for sighting in sorted(candidates, key=lambda s: (s.use != "run", -len(s.text.literals))):
        text, use, _ = sighting
        is_message = use == "shown" or (use == "held" and shown.issuperset(text.literals))
        is_new = use == "run" or not used.issuperset(text.literals)
        if is_new and not is_message and is_sql(text.text, use):
            used.update(text.literals)
            yield sighting


def _is_impossible(sighting: Sighting) -> bool:
    text = sighting.text.text
    if sighting.use == "run" and not (may_open_sql(text) or text.lstrip(UNSET).startswith((UNKNOWN, ARGUMENT))):
        return True
    return UNSET in text and bool(_WITHOUT_ITS_TABLE.search(text))


def _placed(sighting: Sighting, lines: Mapping[str, Sequence[str]]) -> MacroSql:
    """In the procedure where its text begins, or else in the one that uses it."""
    literals = sighting.text.literals
    procedure = literals[0].procedure if literals and literals[0].procedure.name else sighting.at.procedure
    own = sorted({literal.lines for literal in literals if literal.procedure is procedure}) or [sighting.at.lines]
    spans = [(procedure.module, span) for span in own] + [(each.procedure.module, each.lines) for each in literals]
    numbers = dict.fromkeys((module, n) for module, (first, last) in spans for n in range(first, last + 1))
    code = tuple(lines[module][n - 1].strip() for module, n in numbers if n <= len(lines[module]))
    sql = (
        _WITHOUT_ITS_VALUE.sub(rf"\g<0>{UNKNOWN}", sighting.text.text)
        .replace(UNSET, "")
        .replace(ARGUMENT, UNKNOWN)
        .strip()
    )
    return MacroSql(procedure.title, (own[0][0], own[-1][1]), sql, code)
