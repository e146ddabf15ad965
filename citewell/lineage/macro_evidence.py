"""What macros do to tables, as evidence that shows their code."""

from collections.abc import Collection, Iterator

from citewell.core.evidence import Hit
from citewell.core.report import Aspect
from citewell.lineage.citing import fenced, hit_at
from citewell.lineage.model import Lineage, MacroUse, Unresolved
from citewell.lineage.paths import macro_kind

_MOST_TOLD = 5
_MOST_LINES = 40
_LONGEST_LINE = 1023  # VBA's own limit


def macro_sentence(lineage: Lineage, use: MacroUse) -> str:
    file = f"the workbook {use.file}" if macro_kind(use.place.path) == "workbook" else use.file
    return f"The macro {use.place.macro} in {file} {use.verb} {lineage.name_of(use.table)}."


def only_today(lineage: Lineage, use: MacroUse) -> Unresolved:
    reason = (
        f"It {use.verb} {lineage.name_of(use.table)} today and may not have then: the history of macros is not read."
    )
    return Unresolved(use.table, use.place.path, reason, "tables")


def macro_findings(lineage: Lineage, aspect: Aspect, keys: Collection[str]) -> Iterator[tuple[Aspect, Hit, str]]:
    """For an impact, the macros that read these tables; otherwise those that write them. Each file is told once."""
    order = {key: place for place, key in enumerate(keys)}
    uses = [use for use in lineage.macro_uses if use.table in order and (use.verb == "reads") == (aspect == "impact")]
    told: dict[str, MacroUse] = {}
    for use in sorted(uses, key=lambda use: (order[use.table], use.verb != "loads")):
        told.setdefault(use.file, use)
    for use in list(told.values())[:_MOST_TOLD]:
        sentence = macro_sentence(lineage, use)
        code = fenced([line[:_LONGEST_LINE] for line in use.code], "vb", _MOST_LINES)
        yield aspect, hit_at(use.place, use.place.path, use.file, f"{sentence}\n\n{code}"), sentence
