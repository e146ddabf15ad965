"""Finds a macro by name among a project, its installed packages and the stand-ins for those not installed."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any

from citewell.lineage.templates.scanning import macros_in

_PARENT_ADAPTERS = {"redshift": "postgres", "databricks": "spark", "sqlserver": "fabric"}


@dataclass(frozen=True)
class Package:
    """A dbt project."""

    name: str
    macro_files: Mapping[str, str]  # text by path
    variables: Mapping[str, Any]  # `vars:` of dbt_project.yml, as parsed


@dataclass(frozen=True)
class MacroSource:
    package: str
    name: str
    text: str
    path: str | None  # None for a stand-in


_macros_in = functools.lru_cache(maxsize=4096)(macros_in)


@functools.cache
def _stand_ins() -> dict[str, dict[str, MacroSource]]:
    found = {}
    for file in (resources.files(__package__) / "stand_ins").iterdir():
        package = file.name.removesuffix(".sql")
        macros = macros_in(file.read_text(encoding="utf-8"))
        found[package] = {name: MacroSource(package, name, text, None) for name, text in macros.items()}
    return found


class Library:
    def __init__(self, project: Package, others: Sequence[Package]) -> None:
        self._project = project.name
        self._packages = {package.name: package for package in (*others, project)}
        self._indexes: dict[str, dict[str, MacroSource]] = {}  # two threads at worst build the same one twice

    def has_package(self, name: str) -> bool:
        return name in self._packages or name in _stand_ins()

    def in_package(self, package: str, name: str) -> MacroSource | None:
        found = self._index(package).get(name)
        if found is None and package == "dbt_utils":  # dbt's cross-database macros began there
            return self._index("dbt").get(name)
        return found

    def unqualified(self, name: str, caller: str) -> MacroSource | None:
        return self._first((caller, self._project, "dbt"), (name,))

    def dispatched(self, name: str, namespaces: Sequence[str], adapter: str) -> MacroSource | None:
        """The project's own version comes first, as most projects configure it to."""
        prefixes = (adapter, _PARENT_ADAPTERS.get(adapter, adapter), "default")
        packages = (self._project, *namespaces)
        return self._first(packages, [f"{prefix}__{name}" for prefix in prefixes]) or next(
            (
                found
                for package in (*namespaces, "dbt")
                if (found := self._index(package).get(name)) and found.path is None
            ),
            None,
        )

    def _first(self, packages: Sequence[str], names: Sequence[str]) -> MacroSource | None:
        return next(
            (found for package in packages for name in names if (found := self._index(package).get(name))), None
        )

    def _index(self, package: str) -> Mapping[str, MacroSource]:
        if package not in self._packages:
            return _stand_ins().get(package, {})
        if package not in self._indexes:
            self._indexes[package] = {
                name: MacroSource(package, name, text, path)
                for path, file in sorted(self._packages[package].macro_files.items())
                for name, text in _macros_in(file).items()
            }
        return self._indexes[package]
