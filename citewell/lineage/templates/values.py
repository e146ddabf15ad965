"""The objects a template may hold. They hand out members by name, so no Python attribute of theirs is in reach."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from jinja2 import ChainableUndefined

from citewell.lineage.model import STAND_IN
from citewell.lineage.templates.budget import LimitError, budget

PREFIX = STAND_IN
MARK = re.compile("[\U000f0000-\U000fffff]")  # private use; one character survives whatever is done to a string
_FIRST_MARK = 0xF0000
_MAX_MARKS = 10_000
_MAX_NAME = 120


class Value:
    def member(self, name: str) -> Any:
        return ChainableUndefined(name=name)


class Record(Value):
    """Fixed members, and `otherwise` for all other names. With a `function` it can be called."""

    def __init__(
        self,
        text: str,
        members: Mapping[str, Any] | None = None,
        otherwise: Callable[[str], Any] | None = None,
        function: Callable[..., Any] | None = None,
    ) -> None:
        self._text, self._members, self._otherwise, self._function = text, members or {}, otherwise, function

    def member(self, name: str) -> Any:
        if name in self._members:
            return exposed(name, self._members[name])
        return self._otherwise(name) if self._otherwise else super().member(name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._function is None:
            raise TypeError(f"{self._text} cannot be called")
        return self._function(*args, **kwargs)

    def __repr__(self) -> str:
        budget().spend(0, len(self._text))
        return self._text


class Routine(Record):
    """A macro or method that pays for its own work, so that its arguments need not be weighed."""


def exposed(name: str, value: Any) -> Any:
    """A bare function would print its address, which differs from run to run."""
    return Record(name, function=value) if callable(value) and not isinstance(value, Value) else value


def nothing(*_: Any, **__: Any) -> str:
    return ""


class Gaps:
    """What one rendering had to stand in for."""

    def __init__(self) -> None:
        self.is_exact = True
        self.problems: dict[str, None] = {}
        self._marks: dict[Unknown, str] = {}
        self._marked: dict[str, Unknown] = {}

    def note(self, problem: str = "") -> None:
        self.is_exact = False
        if problem:
            self.problems[problem] = None

    def mark(self, unknown: "Unknown") -> str:
        """Holds a place in the text: what parses there is known only when the SQL around it is."""
        self.note()
        if unknown not in self._marks:
            if len(self._marks) >= _MAX_MARKS:
                raise LimitError("too much of it is unknown")
            mark = self._marks[unknown] = chr(_FIRST_MARK + len(self._marks))
            self._marked[mark] = unknown
        return self._marks[unknown]

    def marked(self, mark: str) -> "Unknown | None":
        return self._marked.get(mark)


Arguments = tuple[tuple[str, Any], ...]  # each with its keyword, or ""


def arguments_of(args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Arguments:
    return (*(("", value) for value in args), *sorted(kwargs.items()))


@dataclass(frozen=True, repr=False)
class Unknown(Value):
    """An undefined name, a variable set elsewhere, what a missing macro gives, or a result from the warehouse."""

    gaps: Gaps
    name: str
    kind: Literal["name", "variable", "call", "result"]
    arguments: Arguments = field(default=(), compare=False)
    printed_arguments: str = ""  # lists cannot be hashed
    is_reported: bool = False

    def report(self, what: str) -> None:
        """Says that the value could hide a dependency. One that only ends up inside a string cannot."""
        if self.is_reported:
            return
        if self.kind == "call":
            self.gaps.note(f"The macro {self.name} is not in the project or its packages; what it reads may be missed.")
        elif self.kind == "result":
            self.gaps.note(f"{what} depends on what the warehouse holds when dbt runs.")
        else:
            self.gaps.note(f"{what} depends on {self.name}, whose value is not known.")

    def member(self, name: str) -> Any:
        if name == "items":
            return Record(name, function=lambda: [(item, item) for item in self])
        return self if self.kind == "result" else replace(self, name=f"{self.name}.{name}"[:_MAX_NAME])

    def __call__(self, /, *args: Any, **kwargs: Any) -> "Unknown":
        if self.kind == "name":
            self.gaps.note()
            return replace(self, kind="call").given(arguments_of(args, kwargs))
        return self.given(arguments_of(args, kwargs))

    def given(self, arguments: Arguments) -> "Unknown":
        if self.kind == "result":
            return self
        arguments = self.arguments + arguments
        budget().weigh(arguments)
        return replace(self, arguments=arguments, printed_arguments=repr(arguments))

    def __neg__(self) -> "Unknown":
        return self.given((("", "-"),))

    def __getitem__(self, key: Any) -> Any:
        return self.member(key) if isinstance(key, str) else self.given((("", str(key)),))

    def _decides(self, outcome: bool) -> bool:
        self.gaps.note()
        if self.kind != "result":  # nearly always a check that there is one, or a loop over its rows
            self.report("A branch")
        return outcome

    def __bool__(self) -> bool:
        return self._decides(self.kind != "name")

    def __gt__(self, other: Any) -> bool:
        """Among numbers it counts as one: there is something, and a search for a bound ends at once."""
        return self._decides(other < 1 if isinstance(other, int | float) else True)

    def __lt__(self, other: Any) -> bool:
        return self._decides(isinstance(other, int | float) and other > 1)

    def __ge__(self, other: Any) -> bool:
        return not self < other

    def __le__(self, other: Any) -> bool:
        return not self > other

    def __contains__(self, item: Any) -> bool:
        return self._decides(False)

    def compared(self) -> None:
        self._decides(False)

    def __iter__(self) -> Iterator["Unknown"]:
        self._decides(True)
        yield replace(self, kind="variable") if self.kind == "name" else self

    def __len__(self) -> int:
        return int(self._decides(True))

    __index__ = __len__

    def __repr__(self) -> str:
        return self.gaps.mark(self)
