"""Changes that reach a table from outside lineage: a function that it calls, a package, or the metric's definition."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from citewell.core.errors import CitewellError, one_line
from citewell.core.history import FileChange
from citewell.lineage.declarations import MeasureFacts
from citewell.lineage.declared.reading import kind_of, read_declared
from citewell.lineage.declared.yaml_text import load_yaml
from citewell.lineage.effects import Effect, first_edit
from citewell.lineage.memo import Memo
from citewell.lineage.model import last_part, may_be_same, unquoted
from citewell.lineage.paths import SQL_ENDINGS, file_name
from citewell.lineage.sql.values import Difference, Edit, Nature
from citewell.lineage.templates.tokens import code_tokens
from citewell.lineage.timeline import Landing
from citewell.lineage.tree import Tree, Unit

_FUNCTION = re.compile(
    r"\bcreate\s+(?:or\s+(?:replace|alter)\s+)?(?:(?:secure|table)\s+)?function\s+(?:if\s+not\s+exists\s+)?([\w.$-]+)",
    re.IGNORECASE,
)
_PACKAGE_FILES = ("packages.yml", "dependencies.yml", "package-lock.yml")


class Indirect:
    """Of one commit."""

    def __init__(self, landing: Landing, memo: Memo) -> None:
        self._landing = landing
        self._memo = memo

    def has_any(self) -> bool:
        return bool(self._functions or self._packages)

    def effects_on(self, key: str, unit: Unit, tree: Tree) -> Iterator[Effect]:
        calls = set(re.findall(r"([\w.$-]+)\s*\(", unquoted(tree.text(unit.path)).lower())) if self.has_any() else ()
        for name, (change, words) in self._functions.items():
            if change.path != unit.path and any(may_be_same(name, call) for call in calls):
                yield self._effect(
                    key, unit.path, change, f"changed the function {name}{words}, which it calls", "logic"
                )
        for name, (change, words) in self._packages.items():
            is_used = any(call.startswith(f"{name}.") for call in calls)
            if is_used and os.path.dirname(change.path) == unit.project.folder:
                yield self._effect(key, unit.path, change, f"changed {name} {words}, and it uses its macros", "unknown")

    def redefinition(self, term: str, paths: set[str], key: str, built_by: str) -> Iterator[Effect]:
        for change in (change for change in self._landing.commit.files if change.path in paths):
            was, now = (_measure_of(term, change.path, text) for text in self._texts(change))
            if was and now and was != now:
                words = f"changed the definition of {term} from {_in_words(was)} to {_in_words(now)}"
                yield self._effect(key, built_by, change, words, "logic")

    def _effect(self, key: str, path: str, change: FileChange, words: str, nature: Nature) -> Effect:
        edit = Edit(one_line(words), "value" if nature == "logic" else "other")
        return Effect(self._landing, key, path, Difference(nature, (edit,), any_column=True), [change])

    @cached_property
    def _functions(self) -> Mapping[str, tuple[FileChange, str]]:
        found = {}
        for change in (change for change in self._landing.commit.files if change.path.lower().endswith(SQL_ENDINGS)):
            old, new = map(_functions_in, self._texts(change))
            for name in old.keys() & new.keys():
                if code_tokens(old[name]) != code_tokens(new[name]):
                    found[name] = (change, first_edit(old[name], new[name]))
        return found

    @cached_property
    def _packages(self) -> Mapping[str, tuple[FileChange, str]]:
        found: dict[str, tuple[FileChange, str]] = {}
        for change in (change for change in self._landing.commit.files if file_name(change.path) in _PACKAGE_FILES):
            old, new = map(_versions_in, self._texts(change))
            found |= {n: (change, f"from {old[n]} to {new[n]}") for n in old.keys() & new.keys() if old[n] != new[n]}
        return found

    def _texts(self, change: FileChange) -> list[str]:
        return [self._memo.text(version) or "" if version else "" for version in (change.before, change.after)]


def _functions_in(text: str) -> dict[str, str]:
    _, *parts = _FUNCTION.split(unquoted(text))
    return {name.lower(): body for name, body in zip(parts[::2], parts[1::2], strict=True)}


def _versions_in(text: str) -> dict[str, str]:
    try:
        listed = load_yaml(text)["packages"]
        named = {str(p.get("package") or p.get("git")): p.get("version") or p.get("revision") for p in listed}
    except (CitewellError, TypeError, KeyError, AttributeError):
        return {}
    return {n.removesuffix(".git").rpartition("/")[2].replace("-", "_"): str(v) for n, v in named.items()}


def _measure_of(name: str, path: str, text: str) -> MeasureFacts | None:
    terms = read_declared(kind, path, text).terms if (kind := kind_of(path, text)) else ()
    return next((term.measure for term in terms if term.name == name), None)


def _in_words(measure: MeasureFacts) -> str:
    condition, by = f" where {measure.condition}" * bool(measure.condition), f" by {measure.time_column}"
    return f"{measure.expression} over {last_part(measure.table.name)}{condition}{by * bool(measure.time_column)}"
