"""Which tables and columns each statement of a script reads and writes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType

from citewell.lineage.sql.defaults import Defaults
from citewell.lineage.sql.parsing import Parsed, parse, quietly
from citewell.lineage.sql.relations import Mark, MarkKind, Relation, listed
from citewell.lineage.sql.scripts import Follower, Step
from citewell.lineage.sql.tokens import printable
from citewell.lineage.sql.values import Flow, Origin, Script
from citewell.lineage.sql.writes import Write

_LONGEST_PROBLEM = 400


def trace(sql: str, dialect: str = "", schemas: Mapping[str, Sequence[str]] = MappingProxyType({})) -> Script:
    """Never raises: what cannot be parsed or settled comes back as a problem.

    `schemas` holds the complete columns of tables that are read or written, under their names as a flow gives them.
    """
    with quietly():
        parsed = parse(sql, dialect)
        steps = Follower(_as_written(schemas, parsed)).follow_all(parsed)
    flows, defaults = list[Flow](), Defaults()
    for step in steps:
        defaults = defaults.after(step.statement, parsed.dialect)
        flows += [defaults.applied_to(_flow(write, step)) for write in step.writes if not write.temporary]
    problems = tuple(f"line {step.statement.lines[0]}: {step.problem}" for step in steps if step.problem)
    return Script(tuple(flows), parsed.dialect, problems)


def _as_written(schemas: Mapping[str, Sequence[str]], parsed: Parsed) -> Mapping[str, Sequence[str]]:
    """After a USE, the script spells tables more briefly than its flows do."""
    if not any(statement.tokens and statement.tokens[0].key == "use" for statement in parsed.statements):
        return schemas
    endings = [
        (name.split(".", cut)[-1], columns)
        for name, columns in schemas.items()
        for cut in range(1, name.count(".") + 1)
    ]
    counts = Counter(ending for ending, _ in endings)
    return {**{ending: columns for ending, columns in endings if counts[ending] == 1}, **schemas}


def _flow(write: Write, step: Step) -> Flow:
    relation = write.relation
    columns: dict[str, frozenset[Mark]] = {}
    for name, trail in relation.fields:
        columns[name] = columns.get(name, frozenset()) | trail.marks
    marks = relation.rows.marks.union(*columns.values(), *(rest.trail.marks for rest in relation.rests))
    reads = step.reads
    if len(step.writes) > 1:
        reads = tuple(table for table in reads if {Mark("read", table), Mark("probe", table)} & marks)
    passes = tuple(dict.fromkeys(table for rest in relation.rests for table in rest.tables + rest.rivals))
    alike = len({(rest.tables, rest.dropped) for rest in relation.rests}) == 1
    dropped = frozenset.intersection(*(r.dropped for r in relation.rests if r.tables or r.rivals)) if passes else ()
    doubts = sorted(mark.subject for mark in marks if mark.kind == "doubt") + _unnamed_columns(relation)
    return Flow(
        target=write.target,
        verb=write.verb,
        lines=step.statement.lines,
        reads=reads,
        probes=tuple(table for table in reads if Mark("probe", table) in marks and Mark("read", table) not in marks),
        columns={name: _origins(found, "value") for name, found in columns.items()},
        passes=passes,
        passes_surely=bool(passes) and alike and not any(rest.rivals for rest in relation.rests),
        dropped=tuple(sorted(dropped)),
        filters=_origins(marks, "filter"),
        joins=_origins(marks, "join"),
        problems=tuple(printable(doubt, _LONGEST_PROBLEM) for doubt in doubts),
    )


def _origins(marks: Iterable[Mark], kind: MarkKind) -> tuple[Origin, ...]:
    return tuple(Origin(mark.subject, mark.column) for mark in sorted(marks) if mark.kind == kind)


def _unnamed_columns(relation: Relation) -> list[str]:
    marks = [mark for rest in relation.rests if not rest.unlikely for mark in rest.trail.marks]
    origins = [f"{origin.table}.{origin.column}" for origin in _origins(marks, "value")]
    return [f"Columns whose names are not known are made from {listed(origins)}."] if origins else []
