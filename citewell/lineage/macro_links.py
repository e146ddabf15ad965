"""What macros read and write, as consumers of tables, and what could not be followed in them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePath

from citewell.lineage.citing import locator_of
from citewell.lineage.doubts import finder_of
from citewell.lineage.macro_scripts import MacroScript
from citewell.lineage.model import Exposure, MacroUse, Table, Unresolved
from citewell.lineage.naming import Naming
from citewell.lineage.paths import macro_kind
from citewell.lineage.tree import Unit

_PROBLEM = re.compile(r"line (\d+): (.*)", re.DOTALL)
_ALIKE_FOR = 40
_CALLED = re.compile(r"\b(?:exec|execute|call)\s+(?:[\w\[\]]*\.)*\[?(\w+)", re.IGNORECASE)


class MacroLinks:
    def __init__(self, naming: Naming) -> None:
        self._naming = naming
        self._tree = naming.tree

    @cached_property
    def uses(self) -> Sequence[MacroUse]:
        """For each macro, the first statement that does each thing to each table."""
        labels = _told_apart({unit.path for unit, _ in self._macros})
        found: dict[tuple[str, str, str], MacroUse] = {}
        for unit, macro in self._macros:
            for flow in self._tree.traced(unit).flows:
                place, code = macro.place_at(flow.lines[0]), macro.statement_at(flow.lines[0]).code
                done = [("reads", name) for name in flow.reads]
                done += (
                    [("changes" if flow.verb in ("update", "delete") else "loads", flow.target)] if flow.target else []
                )
                for verb, name in done:
                    key = self._naming.of_relation(name)
                    found.setdefault((unit.key, verb, key), MacroUse(labels[unit.path], verb, key, place, code))
        return list(found.values())

    def problems(self, tables: Mapping[str, Table]) -> Iterator[Unresolved]:
        """Each under the table that its statement writes, if that is known."""
        for path in (path for path in self._tree.vba_files if not self._tree.text(path)):
            yield Unresolved("", path, "Its macros hold SQL, but also a private key, so they were not kept.", "tables")
        named_in = finder_of(tables)
        for unit, macro in self._macros:
            script = self._tree.traced(unit)
            targets = {flow.lines[0]: flow.target for flow in script.flows}
            causes = [(int(m[1]), m[2]) for m in map(_PROBLEM.fullmatch, script.problems) if m]
            # The ways through a macro's branches often fail alike.
            alike = {(macro.place_at(n), targets.get(n), cause[:_ALIKE_FOR]): (n, cause) for n, cause in causes}
            for line, cause in alike.values():
                key = self._naming.of_relation(target) if (target := targets.get(line)) else ""
                suspects = named_in(self._clues(macro, line)) - {key}
                reason = f"In {locator_of(macro.place_at(line))}: {cause}."
                yield Unresolved(key, unit.path, reason, "tables", tuple(sorted(suspects)))

    def _clues(self, macro: MacroScript, line: int) -> str:
        """Where the tables of a statement that was not followed may be named."""
        sql = macro.statement_at(line).sql
        names = "|".join(_CALLED.findall(sql))
        defines = re.compile(
            rf"\b(?:create|alter)\s+proc\w*\s+\S*\b(?:{names})\b|replace\s+procedure\s+\S*\b(?:{names})\b", re.I
        )
        scripts = (self._tree.text(unit.path) for unit in self._tree.scripts if names and not unit.macro)
        return " ".join([sql, *self._tree.vba_files[macro.path].names, *filter(defines.search, scripts)])

    @cached_property
    def _macros(self) -> Sequence[tuple[Unit, MacroScript]]:
        return [(unit, unit.macro) for unit in self._tree.scripts if unit.macro]


def respelled(uses: Sequence[MacroUse], longer: Mapping[str, str]) -> list[MacroUse]:
    return [replace(use, table=longer.get(use.table, use.table)) for use in uses]


def consumers(uses: Sequence[MacroUse]) -> Iterator[Exposure]:
    by_file = defaultdict(list)
    for use in (use for use in uses if use.verb == "reads"):
        by_file[use.file].append(use)
    for name, reads in by_file.items():
        place = reads[0].place
        yield Exposure(name, name, macro_kind(place.path), "", tuple(dict.fromkeys(u.table for u in reads)), place)


def _told_apart(paths: Collection[str]) -> dict[str, str]:
    """Each file's name, with as many of its folders as tell it from the others."""
    depth = dict.fromkeys(paths, 1)
    while True:
        names = {path: PurePath(*PurePath(path).parts[-depth[path] :]).as_posix() for path in paths}
        counts = Counter(names.values())
        if not (clashing := [path for path in paths if counts[names[path]] > 1]):
            return names
        for path in clashing:
            depth[path] += 1
