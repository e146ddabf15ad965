"""One run of one model's template: resolves the names it uses, calls its macros, and keeps what it touched."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2.runtime import Context

from citewell.core.errors import one_line
from citewell.lineage.templates.budget import LimitError, budget
from citewell.lineage.templates.compiling import Compiled, compiled
from citewell.lineage.templates.context import ABSENT, References, Warehouse, adapter_type, config_object, variable
from citewell.lineage.templates.functions import FUNCTIONS
from citewell.lineage.templates.macros import Library, MacroSource, Package
from citewell.lineage.templates.sandbox import Returned, run_macro
from citewell.lineage.templates.scanning import has_jinja, literal_calls
from citewell.lineage.templates.values import Gaps, Record, Routine, Unknown, arguments_of, exposed, nothing


class _RenderError(Exception):
    """A template does not compile."""


@dataclass(frozen=True)
class Setting:
    """What all the models of a project share."""

    project: Package
    others: Sequence[Package]
    library: Library
    dialect: str


class _Scope:
    """What Jinja looks names up in. A name that the template sets somewhere is left undefined until then."""

    def __init__(self, run: "Run", package: str, assigned: frozenset[str]) -> None:
        self._run, self._package, self._assigned = run, package, assigned

    def __contains__(self, name: str) -> bool:
        return name not in self._assigned or not isinstance(self[name], Unknown)

    def __getitem__(self, name: str) -> Any:
        return self._run.resolve(name, self._package)


class Run:
    def __init__(self, setting: Setting, name: str, incremental: bool, switched_on: Collection[str] = ()) -> None:
        self._setting = setting
        self._switched_on = switched_on
        self.switched_off: set[str] = set()  # the variables that it found false
        self.gaps = Gaps()
        self.references = References(name, self.gaps)
        self.config: dict[str, Any] = {}
        self.used: dict[MacroSource, Any] = {}
        self._variables: dict[str, Any] = {}
        self._packages = [setting.project.name]  # of the macros being run, innermost last
        self._resolved: dict[tuple[str, str], Any] = {}
        self._names = self._context(name, incremental)

    def _context(self, name: str, incremental: bool) -> dict[str, Any]:
        config, project = config_object(self.config, self.gaps), self._setting.project.name
        model = {"name": name, "alias": name, "package_name": project, "unique_id": f"model.{project}.{name}"}
        builtins = {"ref": self.references.ref, "source": self.references.source, "config": config}
        return {
            **FUNCTIONS,
            **Warehouse(self.gaps, self._setting.dialect).names(self._dispatch),
            **builtins,
            "builtins": Record("builtins", builtins),
            "this": self.references.this,
            "model": model | {"resource_type": "model", "config": config, "tags": [], "meta": {}, "columns": {}},
            "project_name": project,
            "execute": True,
            "is_incremental": lambda: incremental,
            "should_full_refresh": lambda: not incremental,
            "var": Record("var", {"has_var": self._has_var}, self._airflow_variable, self._var),
            "env_var": self._env_var,
            "render": self.text,
            "adapter_macro": self._adapter_macro,
            "exceptions": Record("exceptions", {"warn": nothing}, lambda name: Record(name, function=self._raised)),
            "context": Record("context", {"get": self._from_context}, self._from_context),
            "graph": Unknown(self.gaps, "graph", "result"),
        }

    def text(self, text: str) -> str:
        """Renders Jinja that is held in a value, such as a variable or a hook."""
        if not has_jinja(text):
            return text
        budget().spend(500 + 10 * len(text))  # for compiling, whether or not it is cached
        with budget().deeper():
            return self.output(compiled(text))

    def output(self, template: Compiled) -> str:
        try:
            return self._start(template, self._packages[-1])[0]
        except Returned as returned:
            budget().weigh(returned.value)
            return str(returned.value)

    def _start(self, source: Compiled, package: str) -> tuple[str, Context]:
        if source.template is None:
            raise _RenderError(source.error)
        for problem in source.problems:
            self.gaps.note(problem)
        scope: Any = _Scope(self, package, source.assigned)
        context = source.template.new_context(scope, shared=True)
        text = "".join(source.template.root_render_func(context))  # `render` would copy the scope
        budget().weigh(text)
        return text, context

    def resolve(self, name: str, package: str) -> Any:
        if (name, package) not in self._resolved:
            self._resolved[name, package] = self._find(name, package)
        return self._resolved[name, package]

    def _find(self, name: str, package: str) -> Any:
        library = self._setting.library
        if name in self._names:  # before macros: a project's own `ref` would hide what it refers to
            return exposed(name, self._names[name])
        if macro := library.unqualified(name, package):
            return self._callable(macro, name)
        if library.has_package(name):
            return Record(
                name, otherwise=lambda member: self._callable(library.in_package(name, member), f"{name}.{member}")
            )
        if name == "stood_in":  # for the stand-ins to say what they could not do
            return Record(name, function=lambda problem="": self.gaps.note(one_line(problem) if problem else ""))
        return Unknown(self.gaps, name, "name")

    def _from_context(self, name: str, default: Any = None) -> Any:
        found = self.resolve(name, self._packages[-1])
        return default if isinstance(found, Unknown) else found

    def _dispatch(self, macro_name: str, macro_namespace: Any = None, packages: Any = None) -> Any:
        given = packages or macro_namespace or self._packages[-1]
        namespaces = [str(package) for package in (given if isinstance(given, list) else [given])]
        found = self._setting.library.dispatched(macro_name, namespaces, adapter_type(self._setting.dialect))
        return self._callable(found, macro_name)

    def _adapter_macro(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """How dbt dispatched before version 0.18."""
        package, _, macro = name.rpartition(".")
        return self._dispatch(macro, package)(*args, **kwargs)

    def _callable(self, macro: MacroSource | None, name: str) -> Any:
        if macro is None:
            return Unknown(self.gaps, name, "name")
        return Routine(name, function=lambda *args, **kwargs: self._call(macro, args, kwargs))

    def _call(self, macro: MacroSource, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self._packages.append(macro.package)
        try:
            if self.used.setdefault(macro, None) is None:
                budget().spend(200 + len(macro.text) // 2)
                self.used[macro] = self._start(compiled(macro.text), macro.package)[1].vars[macro.name]
            return run_macro(self.used[macro], args, kwargs)
        except (LimitError, RecursionError):
            raise
        except Exception as error:  # the rest of the model is still worth reading
            self.gaps.note(f"The macro {macro.name} failed ({one_line(error, 200)}); what it reads may be missed.")
            for call in literal_calls(macro.text):
                self.references.add_literal(call)
            budget().spend(len(macro.text) // 10)
            return Unknown(self.gaps, macro.name, "call", is_reported=True).given(arguments_of(args, kwargs))
        finally:
            self._packages.pop()

    def _declared(self, name: str) -> Any:
        if name not in self._variables:
            value = variable(name, self._setting.project, self._setting.others, self._packages[-1])
            if value is ABSENT:
                return value
            self._variables[name] = self.text(value) if isinstance(value, str) else value
        return self._variables[name]

    def _has_var(self, name: str) -> bool:
        return self._declared(name) is not ABSENT

    def _var(self, name: Any, default: Any = ABSENT) -> Any:
        value = self._declared(str(name))
        value = self._env_var(name, default) if value is ABSENT else value
        if value is False:
            self.switched_off.add(str(name))
        return True if str(name) in self._switched_on else value

    def _airflow_variable(self, member: str) -> Unknown:
        return Unknown(self.gaps, f"var.{member}", "variable")

    def _env_var(self, var: Any, default: Any = ABSENT) -> Any:
        if default is not ABSENT:
            return default
        self.gaps.note()
        return Unknown(self.gaps, one_line(str(var), 100), "variable")

    def _raised(self, msg: Any = "", *_: Any, **__: Any) -> str:
        """Goes on: the check that failed is often about a stand-in, and the SQL after it is still worth reading."""
        if self.gaps.is_exact:
            self.gaps.note(f"It raises an error with the project's own variables: {one_line(str(msg), 200)}")
        return ""
