"""The SQL of one macro as a script that can be traced, and the way back from its lines to the macro's."""

import re
from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from citewell.lineage.model import STAND_IN, Place
from citewell.lineage.sql.dialects import guessed_dialect
from citewell.lineage.sql.tokens import printable, tokens_of
from citewell.lineage.sql.values import Flow, Script
from citewell.lineage.vba.finding import MacroSql
from citewell.lineage.vba.texts import UNKNOWN

_SHEET = f"{STAND_IN}_sheet"  # as a stand-in it gives no edge, yet nothing about it is unknown
_BETWEEN = "\n;\n"
_QUOTED = r"'[^']*'"
_SOURCE = r"\[[^\]\n]*;[^\]\n]*\]\s*\.\s*"
# What Access, ODBC and Excel's own driver write differently. Quoted text is left as it is.
_REWRITES = [
    (re.compile(f"({_QUOTED})|{pattern}", re.IGNORECASE), new)
    for pattern, new in (
        (_SOURCE, ""),
        (rf"\['?[^\[\]\n]*(?:\$[\w:${UNKNOWN}]*|[.#](?:csv|txt))'?\]|`[^`\n]*\$[\w:]*`", _SHEET),
        (rf"#[\d{UNKNOWN}][\d{UNKNOWN}/:. apm-]*#", "''"),
        (r"\{\s*(?:d|t|ts)\s*'[^']*'\s*\}", "''"),
        (r"\[?\b(?:forms|reports|tempvars)\]?(?:[!.](?:\[[^\]]*\]|\w+))*!(?:\[[^\]]*\]|\w+)(?:\.\w+)*", "?"),
        (r"(?<=[\w\]])!(?=[\w\[])", "."),
        (r"\{\w+\}", UNKNOWN),
        (r"^\{\s*(?=call\b)", ""),
        (r"\bdelete\s+(?:distinctrow\s+)?(?:(?:\w+|\[[^\]]*\])\.)?\*\s*(?=from\b)", "DELETE "),
        (r"\bdistinctrow\b", "DISTINCT"),
        (rf"\btop\s+{UNKNOWN}", "TOP 1"),
    )
]
_ONLY_TSQL = re.compile(
    r"\b(?:from|join|into|update|table)[\s(]+(?:\w+\.)*\[|\bselect\b[^;]*?(?<!insert)(?<!merge)\sinto\s+[\w#]", re.I
)
_UNKNOWN_TABLE = "the name of a table is known only when it runs"


@dataclass(frozen=True)
class MacroScript:
    path: str
    statements: tuple[MacroSql, ...]  # of one procedure, so that its temporary tables are followed through

    @cached_property
    def sql(self) -> str:
        return _BETWEEN.join(self._parts)

    def dialect(self, named: str) -> str:
        """Brackets and SELECT INTO show SQL Server or Access, whatever the files around it are written for."""
        return "tsql" if _ONLY_TSQL.search(self.sql) else named or guessed_dialect(self.sql) or "tsql"

    def statement_at(self, line: int) -> MacroSql:
        return self.statements[bisect_right(self._starts, line) - 1]

    def place_at(self, line: int) -> Place:
        statement = self.statement_at(line)
        return Place(self.path, statement.lines, statement.macro)

    def settled(self, script: Script) -> Script:
        """With no table whose name is unknown as a target, and a problem for each statement that has one."""
        problems = [
            f"line {start}: {problem}"
            for start, statement in zip(self._starts, self.statements, strict=True)
            if (problem := _why_unreadable(statement.sql))
        ]
        problems += map(_readable, script.problems)
        flows = []
        for flow in script.flows:
            if any(_is_unknown(name) and name != _SHEET for name in (flow.target or "", *flow.reads)):
                problems.append(f"line {flow.lines[0]}: {_UNKNOWN_TABLE}")
            flows.append(_known_part(flow))
        return Script(tuple(flows), script.dialect, tuple(problems))

    @cached_property
    def _parts(self) -> list[str]:
        return ["" if _why_unreadable(each.sql) else _standard(each.sql) for each in self.statements]

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate(((part + _BETWEEN).count("\n") for part in self._parts[:-1]), initial=1))


def _standard(sql: str) -> str:
    for pattern, new in _REWRITES:
        sql = pattern.sub(lambda match, new=new: match[1] or new, sql)  # type: ignore[misc]
    return sql.replace(UNKNOWN, STAND_IN)


def _why_unreadable(sql: str) -> str:
    """An open quote would swallow the statements after it."""
    if sql.startswith(UNKNOWN):
        return "its SQL is known only when it runs"
    standard = _standard(sql)
    if any(token.kind == "stray" for token in tokens_of(standard, "tsql")):
        return f"could not parse {printable(_readable(standard), 60)} (a quote or a comment is never closed)"
    return ""


def _is_unknown(name: str) -> bool:
    return STAND_IN in name or name.startswith("@")


def _known_part(flow: Flow) -> Flow:
    return replace(
        flow,
        target=None if _is_unknown(flow.target or "") else flow.target,
        reads=tuple(name for name in flow.reads if not _is_unknown(name)),
        problems=tuple(_readable(problem) for problem in flow.problems if f"Column {STAND_IN} " not in problem),
    )


def _readable(text: str) -> str:
    return re.sub(rf"{STAND_IN}…?|\bdb(?:t\w*)?…", "…", text.replace(_SHEET, "[a sheet]"))
