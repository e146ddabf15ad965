"""What was lost of dbt's files and of run events, and the tables that the lost parts may read."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping

from citewell.lineage.declarations import Declared
from citewell.lineage.declared.dbt_names import refs_in
from citewell.lineage.declared.entries import line_of
from citewell.lineage.declared.reading import kind_of
from citewell.lineage.doubts import finder_of
from citewell.lineage.model import Table, Unresolved
from citewell.lineage.naming import Naming
from citewell.lineage.paths import PROJECT_FILE, is_json, short_path


class Unread:
    def __init__(self, naming: Naming, tables: Mapping[str, Table]) -> None:
        self._naming, self._tree, self._tables = naming, naming.tree, tables
        self._named_in = finder_of(tables)

    def problems(self) -> Iterator[Unresolved]:
        for project in self._tree.projects.values():
            if project.problem:
                yield Unresolved("", f"{project.folder}/{PROJECT_FILE}", project.problem, "tables")
        for key, (first, *others) in self._tree.node_files.items():
            reason = f"Several files define {first.name}; only {short_path(first.path)} was read."
            for other in others:
                unseen = self._referred_to(other.path, self._tree.text(other.path)) - self._tables[key].parents.keys()
                yield Unresolved(key, other.path, reason, "tables", tuple(sorted(unseen - {key})))
        for path, declared in self._tree.declared.items():
            for problem, suspects in self._with_suspects(path, declared) if declared.problems else ():
                yield Unresolved("", path, problem, "tables" if is_json(path) else "terms", tuple(sorted(suspects)))

    def _with_suspects(self, path: str, declared: Declared) -> Iterator[tuple[str, set[str]]]:
        text, suspects = self._tree.text(path), set[str]()
        kind = kind_of(path, text)
        if kind == "openlineage":  # the event at fault ends before the next run that was read
            lines = text.split("\n")
            starts = [*sorted(run.lines[0] for run in declared.runs), len(lines) + 1]
            for problem in declared.problems:
                first = line_of(problem)
                yield problem, self._named_in("\n".join(lines[first - 1 : starts[bisect_right(starts, first)] - 1]))
            return
        if kind == "manifest":  # where the project's own files are here, they tell what it would have
            suspects = {key for key, table in self._tables.items() if table.place.path == path}
        elif kind == "properties" and "exposures:" in text:
            spans = (facts.lines for found in (declared.tables, declared.exposures, declared.terms) for facts in found)
            read = {number for first, last in spans for number in range(first, last + 1)}
            rest = (line for number, line in enumerate(text.split("\n"), 1) if number not in read)
            suspects = self._referred_to(path, "\n".join(rest))
        yield from ((problem, suspects) for problem in declared.problems)

    def _referred_to(self, path: str, text: str) -> set[str]:
        return {self._naming.of_ref(ref, self._tree.project_of(path)) for ref in refs_in(text)}
