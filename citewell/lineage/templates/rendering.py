"""Renders a dbt model, or SQL with Jinja in it, to SQL that can be parsed. No code of the repository is run."""

import contextlib
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from citewell.core.errors import one_line
from citewell.lineage.declarations import Ref
from citewell.lineage.templates.budget import budget, new_budget
from citewell.lineage.templates.compiling import MAX_SOURCE, Compiled, compiled
from citewell.lineage.templates.lines import lines_restored
from citewell.lineage.templates.macros import Library, Package
from citewell.lineage.templates.placing import placed
from citewell.lineage.templates.relations import PLACEHOLDER, with_placeholders_whole
from citewell.lineage.templates.running import Run, Setting
from citewell.lineage.templates.scanning import blocks, has_jinja, literal_calls
from citewell.lineage.templates.spelling import Speller
from citewell.lineage.templates.tokens import SQL_TOKEN
from citewell.lineage.templates.values import MARK, PREFIX

__all__ = ["Package", "Rendered", "Renderer"]

_HOOKS = re.compile(r"(pre|post)[-_]hook|sql_header")  # dbt renders these a second time
_EMPTY_QUERY = re.compile(r"(?i)\b(?:as|from)\s*+\(\s*+\)")
_MAX_PROBLEMS = 20
_MAX_NAME = 1000


@dataclass(frozen=True)
class Rendered:
    sql: str  # empty if rendering failed
    relations: Mapping[str, Ref]  # what each placeholder in the SQL stands for
    refs: tuple[Ref, ...]  # every model and source it depends on, in any branch
    config: Mapping[str, Any]  # the arguments of config(), as JSON values
    macro_files: frozenset[str]  # of the macros it calls, directly or not
    macros: frozenset[str]
    is_exact: bool  # false if anything was stood in for
    problems: tuple[str, ...]  # only what may hide a dependency, and failure to render


class Renderer:
    """Cheap to make, and safe to share between threads. Its methods never raise."""

    def __init__(self, project: Package, others: Sequence[Package] = (), dialect: str = "") -> None:
        self._setting = Setting(project, tuple(others), Library(project, others), dialect.lower())

    def render(self, text: str, name: str, incremental: bool = True) -> Rendered:
        """`name` is the model's, or that of one snapshot in the text."""
        for block in blocks(text, "snapshot"):
            if block.name.lower() == name.lower():
                text = "\n" * text.count("\n", 0, block.start) + block.body
                break
        if not has_jinja(text):
            return Rendered(text, {}, (), {}, frozenset(), frozenset(), True, ())
        rendered, switches = self._render(text, name, incremental)
        if switches and _is_hollow(rendered.sql):  # it may have SQL only where someone turns it on
            switched, _ = self._render(text, name, incremental, switches)
            if not _is_hollow(switched.sql):
                refs = tuple(dict.fromkeys(rendered.refs + switched.refs))
                return replace(switched, refs=refs, config=rendered.config, is_exact=False)
        if not rendered.problems and _is_hollow(rendered.sql):
            return replace(rendered, problems=("With the project's own variables, a query in it has no SQL.",))
        return rendered

    def _render(
        self, text: str, name: str, incremental: bool, switches: Collection[str] = ()
    ) -> tuple[Rendered, set[str]]:
        with new_budget():
            run = Run(self._setting, name[:_MAX_NAME], incremental, switches)
        speller = Speller(run.gaps, run.references.relations, self._setting.dialect)
        template = compiled(text, keeps_lines=True)
        sql = _sql(run, template, speller)
        config = _config(run, speller)
        for call in template.calls if template.template else literal_calls(text[:MAX_SOURCE]):
            run.references.add_literal(call)
        named = {name for found in PLACEHOLDER.findall(sql.lower()) for name in (found, found.rpartition(".")[0])}
        macros = [macro for macro in run.used if macro.path is not None]
        return Rendered(
            sql,
            {placeholder: ref for placeholder, ref in run.references.relations.items() if placeholder in named},
            tuple(run.references.refs),
            config,
            frozenset(str(macro.path) for macro in macros),
            frozenset(macro.name for macro in macros),
            run.gaps.is_exact,
            tuple(MARK.sub("…", problem) for problem in list(run.gaps.problems)[-_MAX_PROBLEMS:]),
        ), run.switched_off

    def value(self, text: str) -> str:
        """A value from a YAML file, rendered; empty if any part of it is unknown."""
        if not has_jinja(text):
            return text
        with new_budget(), contextlib.suppress(Exception):
            value = Run(self._setting, PREFIX, incremental=False).text(text)
            return "" if MARK.search(value) or PREFIX in value.lower() else value.strip()
        return ""


def _is_hollow(sql: str) -> bool:
    if all(token["comment"] for token in SQL_TOKEN.finditer(sql)):
        return True
    return bool(_EMPTY_QUERY.search(sql)) and bool(_EMPTY_QUERY.search(SQL_TOKEN.sub(_code_only, sql)))


def _code_only(token: re.Match[str]) -> str:
    return " " if token["comment"] else "''" if token["quoted"] else token[0]


def _sql(run: Run, template: Compiled, speller: Speller) -> str:
    try:
        with new_budget():
            sql = placed(with_placeholders_whole(lines_restored(run.output(template))), speller)
            budget().weigh(sql)
            return sql
    except Exception as error:  # a template can make Python raise anything
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else one_line(error, 200)
        run.gaps.note(f"The template could not be rendered: {cause.rstrip('.')}.")
        return ""


def _config(run: Run, speller: Speller) -> dict[str, Any]:
    """The settings as plain values. Hooks are rendered too, for the tables that they read."""
    config: dict[str, Any] = {}
    try:
        with new_budget():
            budget().weigh(run.config)
            config = _plain(run.config, speller)
            for hook in _strings([value for key, value in config.items() if _HOOKS.fullmatch(key)]):
                run.text(hook)
    except Exception as error:
        run.gaps.note(f"Its config or a hook in it could not be read: {one_line(error, 200).rstrip('.')}.")
    return config


def _plain(value: Any, speller: Speller) -> Any:
    if isinstance(value, dict):
        return {speller.words(str(key)): _plain(item, speller) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, speller) for item in value]
    if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return speller.words(str(value))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
