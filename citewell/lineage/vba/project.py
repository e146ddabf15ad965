"""The modules of one file, which share constants, variables and procedures."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from citewell.lineage.vba.expressions import Evaluator
from citewell.lineage.vba.following import Follower
from citewell.lineage.vba.recognition import Use, may_open_sql
from citewell.lineage.vba.syntax import Procedure, around, keys_of, procedures_in, spelled, split_at
from citewell.lineage.vba.texts import ARGUMENT, Array, Literal, Text, Texts, Value, fewest, plain

Found = TypeVar("Found")
_DEEPEST_CALL = 5
_MOST_STATEMENTS_IN_CALLS = 50_000


class Sighting(NamedTuple):
    text: Text
    use: Use
    at: Literal


class Project:
    def __init__(self, sources: Mapping[str, str]) -> None:
        self.procedures = [found for module, source in sources.items() for found in procedures_in(module, source)]
        self._modules = {module.lower(): module for module in sources}
        self._named: dict[str, dict[str, Procedure]] = defaultdict(dict)  # by name, then by module
        self._declaring: dict[str, dict[str, Procedure]] = defaultdict(dict)
        self._assigning: dict[str, dict[Procedure, None]] = defaultdict(dict)
        self._types: dict[Procedure, dict[str, str]] = defaultdict(dict)
        self._outcomes: dict[tuple[Procedure, tuple[Value, ...]], dict[str, Value]] = {}
        self._entered: list[Evaluator] = []
        self._followed_in_calls = 0
        self._sightings: dict[Sighting, None] = {}
        for procedure in self.procedures:
            self._index(procedure)

    def sightings(self) -> list[Sighting]:
        """Each text that may be SQL, wherever it is held or handed on."""
        for procedure in sorted(self.procedures, key=lambda procedure: bool(procedure.name)):
            self.outcome(procedure, ())
        return list(self._sightings)

    def note(self, texts: Texts, use: Use, at: Literal) -> None:
        self._sightings |= {Sighting(text, use, at): None for text in texts if use == "run" or may_open_sql(text.text)}

    def procedure(self, name: str, seen_from: Procedure) -> Procedure | None:
        return self._visible(self._named, name, seen_from)

    def type_of(self, name: str, seen_from: Procedure) -> str:
        declarations = self._visible(self._declaring, name, seen_from) or seen_from
        return self._types[seen_from].get(name) or self._types[declarations].get(name, "")

    def shared(self, name: str, seen_from: Procedure) -> Value | None:
        """A module's constant, or all that other procedures leave in its variable."""
        if (seen_from.name and name in self._types[seen_from]) or not (
            declarations := self._visible(self._declaring, name, seen_from)
        ):
            return None
        name = name.rpartition(".")[2]
        setters = [p for p in self._assigning[name] if self._visible(self._declaring, name, p) is declarations]
        outcomes = [self.outcome(p, ()) for p in (declarations, *setters) if not (p.name and name in self._types[p])]
        values = [outcome[name] for outcome in outcomes if name in outcome]
        if len(values) == 1:
            return values[0]
        return fewest(text for value in values if not isinstance(value, Array) for text in value) or None

    def outcome(self, procedure: Procedure, arguments: tuple[Value, ...]) -> dict[str, Value]:
        """Its variables at its end. Empty for a call that is too deep or too costly to follow."""
        if not any(isinstance(value, Array) or any(text.literals for text in value) for value in arguments):
            arguments = ()
        if (procedure, arguments) not in self._outcomes:
            if any(entered.procedure is procedure for entered in self._entered):
                return {}
            if self._entered and procedure.name:
                self._followed_in_calls += len(procedure.statements)
                if len(self._entered) > _DEEPEST_CALL or self._followed_in_calls > _MOST_STATEMENTS_IN_CALLS:
                    return {}
            names = [name for name, _ in procedure.parameters]
            given = dict.fromkeys(names, plain(ARGUMENT)) | dict(zip(names, arguments, strict=False))
            self._entered.append(Evaluator(procedure, self, given))
            self._outcomes[procedure, arguments] = Follower(self._entered[-1]).final_variables()
            self._entered.pop()
        return self._outcomes[procedure, arguments]

    def _visible(self, index: Mapping[str, Mapping[str, Found]], name: str, seen_from: Procedure) -> Found | None:
        owner, _, last = name.rpartition(".")
        by_module = index.get(last, {})
        if owner:
            return by_module.get(self._modules.get(owner, ""))
        return by_module.get(seen_from.module) or (next(iter(by_module.values())) if len(by_module) == 1 else None)

    def _index(self, procedure: Procedure) -> None:
        if procedure.name:
            self._named[procedure.name.lower()].setdefault(procedure.module, procedure)
        for tokens, _ in procedure.statements:
            first, second = keys_of(tokens, 2)
            if second == "=":
                self._assigning[first][procedure] = None
            for declared in filter(None, split_at(tokens[1:], ",")) if first in ("dim", "const") else ():
                self._types[procedure][declared[0].text] = spelled(around(declared, "as")[1]).removeprefix("new")
                if not procedure.name:
                    self._declaring[declared[0].text][procedure.module] = procedure
