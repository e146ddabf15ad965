"""What one commit did to a table, whether it edited the table's file or something that the file uses."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Any, get_args

from citewell.core.history import FileChange
from citewell.lineage.assembly import Assembly
from citewell.lineage.model import STAND_IN
from citewell.lineage.paths import PROJECT_FILE, file_name
from citewell.lineage.seeds import compare_seeds
from citewell.lineage.sql.comparison import compare
from citewell.lineage.sql.values import Difference, Edit, EditKind, Nature
from citewell.lineage.templates.scanning import macros_in
from citewell.lineage.templates.tokens import code_tokens
from citewell.lineage.timeline import Landing
from citewell.lineage.tree import Unit

_SAME = Difference("same")
_ONLY_DESCRIBES = frozenset({"meta", "docs", "description", "persist_docs", "grants", "group", "access", "labels"})
_WORD = re.compile(r"\d+(?:\.\d+)+|\w+")
# These say when, where and how fast a model is built, and leave its rows alone.
_ONLY_RUNS = frozenset(
    {"tags", "snowflake_warehouse", "cluster_by", "sort", "dist", "indexes", "query_tag", "transient"}
)
_LONGEST_SETTING = 80
_MOST_TOKENS = 4000
_CONFIG_CALL = re.compile(r"\{\{-?\s*config\s*\(.*?\)\s*-?\}\}", re.DOTALL)


@dataclass(frozen=True)
class Effect:
    landing: Landing
    key: str
    path: str  # of the file that builds the table
    difference: Difference
    files: Sequence[FileChange]  # the edits that did it
    through: str = ""  # as in "the macro cents_to_pounds"


class Comparison:
    """The trees on both sides of one commit."""

    def __init__(self, landing: Landing, before: Assembly, after: Assembly) -> None:
        self._landing = landing
        self._before, self._after = before.naming, after.naming
        self._changed = {change.path: change for change in landing.commit.files}
        self._old_units = {(unit.path, unit.name): unit for unit in before.tree.units}

    def effects_on(self, key: str) -> Iterator[Effect]:
        units = self._after.units_of(key)
        for unit in (unit for unit in units if not unit.facts):
            if effect := self._effect(key, unit):
                yield effect
        kept = {self._changed[unit.path].old_path if unit.path in self._changed else unit.path for unit in units}
        for unit in self._before.units_of(key):
            change = next((c for c in self._changed.values() if c.old_path == unit.path), None)
            if change and unit.path not in kept and not (change.after and unit.kind != "script"):
                words = f"{'stopped building it in' if change.after else 'removed'} {file_name(unit.path)}"
                yield Effect(self._landing, key, unit.path, _whole(words), [change])
        old, new = self._before.sources.get(key), self._after.sources.get(key)
        if old and new and old.relation != new.relation and new.path in self._changed:
            words = f"now reads {new.relation} in place of {old.relation}"
            yield Effect(self._landing, key, new.path, _whole(words, "source"), [self._changed[new.path]])

    def _effect(self, key: str, unit: Unit) -> Effect | None:
        own = self._changed.get(unit.path)
        shared = [self._changed[p] for p in sorted(self._after.tree.rendered(unit).macro_files) if p in self._changed]
        if not (own or shared) and (earlier := self._old_units.get((unit.path, unit.name))):
            # A macro that is gone may have overridden the one that it uses now.
            used = self._before.tree.rendered(earlier).macro_files
            shared = [change for change in self._changed.values() if change.old_path in used]
        described_in = {side.tree.properties.get(unit.key, ("",))[0] for side in (self._before, self._after)}
        project = [
            change
            for change in self._changed.values()
            if change.path in described_in or (file_name(change.path) == PROJECT_FILE and unit.project.folder)
        ]
        if not (own or shared or project):
            return None
        old = self._old_unit(unit, own)
        if old is None:
            return Effect(self._landing, key, unit.path, self._of_new_file(key, unit), [own]) if own else None
        macros = self._edited_macros(unit, shared)
        difference = _combined(self._in_sql(key, old, unit, own, macros), self._in_settings(old, unit))
        if old.path != unit.path:
            what = f"renamed {old.name} to {unit.name}" if old.name != unit.name else "moved its file"
            difference = _combined(difference, replace(_SAME, nature="rename", edits=(Edit(what, "rename"),)))
        if difference.nature == "same" and own:
            difference = replace(_SAME, nature="formatting")
        if difference.nature == "same" or (not own and difference.nature in ("formatting", "comments")):
            return None
        through = f"the macro {', '.join(macros)}" if macros else "" if own else file_name((project or shared)[0].path)
        files = [*([own] if own else []), *(shared if macros else ())] or project or shared
        return Effect(self._landing, key, unit.path, difference, files, through)

    def _of_new_file(self, key: str, unit: Unit) -> Difference:
        if unit.kind != "script" or not (earlier := [u for u in self._before.units_of(key) if not u.macro]):
            return _whole("added the script that builds it" if unit.kind == "script" else f"added the {unit.kind}")
        flows = self._after.tree.traced(unit).flows
        verbs = {f.verb: f.target for f in flows if f.target and self._after.of_relation(f.target) == key}
        if "create" not in verbs:
            return _whole(f"added {file_name(unit.path)}, which runs {' and '.join(verbs) or 'a statement'} on it")
        # A migration that creates it anew takes the place of the last one that did.
        was, now = self._before.tree.rendered(earlier[-1]).sql, self._after.tree.rendered(unit).sql
        return compare(was, now, self._after.tree.dialect_of(unit), target=verbs["create"])

    def _old_unit(self, unit: Unit, own: FileChange | None) -> Unit | None:
        path = own.old_path if own else unit.path
        same_file = [old for (old_path, _), old in self._old_units.items() if old_path == path]
        same_name = self._before.tree.nodes.get(unit.key)  # moved, and too much rewritten to pass for a rename
        return self._old_units.get((path, unit.name)) or (same_file[0] if len(same_file) == 1 else same_name)

    def _edited_macros(self, unit: Unit, shared: Sequence[FileChange]) -> list[str]:
        used, edited = self._after.tree.rendered(unit).macros, []
        for change in shared:
            old, new = macros_in(self._before.tree.text(change.old_path)), macros_in(self._after.tree.text(change.path))
            edited += [n for n in new if n in used and code_tokens(old.get(n, "")) != code_tokens(new[n])]
        return sorted(set(edited))

    def _in_sql(self, key: str, old: Unit, new: Unit, own: FileChange | None, macros: Sequence[str]) -> Difference:
        before, after = self._before.tree, self._after.tree
        if new.kind == "seed":
            is_edited = own and own.before != own.after
            return (
                compare_seeds(*(t.memo.text(t.files[u.path]) for t, u in ((before, old), (after, new))))
                if is_edited
                else _SAME
            )
        old_text, new_text = before.text(old.path), after.text(new.path)
        targets = [name for name in self._after.targets_of(new) if new.kind == "script" and name != new.key]
        target = next((name for name in targets if self._after.of_relation(name) == key), None)
        difference = _SAME
        for incremental in (True, False) if "is_incremental" in old_text + new_text else (True,):
            was, now = before.rendered(old, incremental), after.rendered(new, incremental)
            if was.sql != now.sql and was.sql and now.sql:
                found = compare(was.sql, now.sql, after.dialect_of(new), self._renamed(old), target)
                difference = _combined(difference, found)
        is_edited = bool(macros) or code_tokens(_CONFIG_CALL.sub("", old_text)) != code_tokens(
            _CONFIG_CALL.sub("", new_text)
        )
        if not (was.sql and now.sql):
            is_unknown = is_edited or (own is not None and own.before != own.after and not (old_text and new_text))
            return _whole("changed code that could not be compared", "other", "unknown") if is_unknown else _SAME
        # Code in a branch that was not taken, or in what only a run could fill in, may still matter.
        is_guessed = not (was.is_exact and now.is_exact) or re.search(
            r"\{%-?\s*if (?!is_incremental\(\)\s*-?%)", new_text
        )
        is_unseen = is_edited and is_guessed and code_tokens(was.sql) == code_tokens(now.sql)
        shared = [path for path in after.files if path in now.macro_files or file_name(path) == PROJECT_FILE]
        written = "".join([old_text, new_text, *(tree.text(path) for tree in (before, after) for path in shared)])
        told = tuple(edit for edit in difference.edits if not _quotes_a_stand_in(edit, written))
        if is_unseen or told != difference.edits:
            edit = Edit(
                f"changed template code{first_edit(old_text, new_text)} in a way that only a run would show", "other"
            )
            nature = difference.nature if told else "unknown"
            return replace(difference, nature=nature, edits=(*told, edit), any_column=True)
        return difference

    def _renamed(self, old: Unit) -> dict[str, str]:
        """Following a model's new name is no change of logic."""
        paths = {change.old_path: change.path for change in self._changed.values() if change.old_path != change.path}
        new_names = {unit.path: unit.name for unit in self._after.tree.nodes.values()} if paths else {}
        renamed = {}
        for placeholder, ref in self._before.tree.rendered(old).relations.items():
            unit = self._before.tree.nodes.get(self._before.of_ref(ref, old.project))
            if unit and (name := new_names.get(paths.get(unit.path, ""))) and name != unit.name:
                renamed[placeholder] = f"{placeholder.rpartition('.')[0]}.{name}"
        return renamed

    def _in_settings(self, old: Unit, new: Unit) -> Difference:
        was, now = self._before.tree.config_of(old), self._after.tree.config_of(new)
        names = [n for n in {**was, **now} if n not in _ONLY_DESCRIBES and _setting(was, n) != _setting(now, n)]
        edits = [_setting_edit(name, _setting(was, name), _setting(now, name)) for name in names]
        return (
            replace(_SAME, nature="logic", edits=tuple(edits), any_column=not _ONLY_RUNS.issuperset(names))
            if edits
            else _SAME
        )


def _quotes_a_stand_in(edit: Edit, written: str) -> bool:
    """Rendering makes up names, and the date of the run. Neither is a fact about the code."""
    return STAND_IN in edit.text or any(year not in written for year in re.findall(r"(?<![\d.])20\d\d", edit.text))


def first_edit(old_text: str, new_text: str) -> str:
    old, new = (re.findall(rf"{_WORD.pattern}|[^\w\s]", _CONFIG_CALL.sub("", text)) for text in (old_text, new_text))
    steps = SequenceMatcher(None, old, new).get_opcodes() if len(old) + len(new) < _MOST_TOKENS else []
    for step, a, b, c, d in steps:
        was, now = (", ".join(filter(_WORD.fullmatch, words[:12])) for words in (old[a:b], new[c:d]))
        if step != "equal" and (was or now):
            return f" ({f'{was} to {now}' if was and now else f'added {now}' if now else f'removed {was}'})"
    return ""


def _setting(config: Mapping[str, Any], name: str) -> str:
    value = config.get(name)
    text = ", ".join(map(str, value)) if isinstance(value, list | tuple) else str("" if value is None else value)
    return " ".join(text.split()) or "none"


def _setting_edit(name: str, was: str, now: str) -> Edit:
    is_long = max(len(was), len(now)) > _LONGEST_SETTING
    return Edit(f"changed the setting {name}{first_edit(was, now) if is_long else f' from {was} to {now}'}", "other")


def _whole(words: str, kind: EditKind = "statement", nature: Nature = "logic") -> Difference:
    return Difference(nature, (Edit(words, kind),), rows=True, any_column=True)


def _combined(one: Difference, other: Difference) -> Difference:
    return Difference(
        max(one.nature, other.nature, key=get_args(Nature).index),
        tuple(dict.fromkeys((*one.edits, *other.edits))),
        one.rows or other.rows,
        one.columns | other.columns,
        one.added | other.added,
        one.any_column or other.any_column,
    )
