"""What one rendering may spend. Work is counted, not timed, so a template ends the same way on every machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from jinja2.utils import Namespace

MAX_STEPS = 1_000_000
_MAX_CHARACTERS = 30_000_000  # read or made in all, which bounds memory too
_MAX_SIZE = 2_000_000  # of one value, and of the output
_MAX_DEPTH = 48  # of calls; reached well before Python's own limit
MAX_BITS = 70
_COLLECTIONS = (list, tuple, dict)


class LimitError(Exception):
    """A template asked for more than any real model needs."""


class Budget:
    def __init__(self) -> None:
        self.steps = 0
        self.characters = 0
        self.depth = 0

    def spend(self, steps: int, characters: int = 0) -> None:
        self.steps += steps
        self.characters += characters
        if self.steps > MAX_STEPS:
            raise LimitError("it takes too many steps")
        if characters > _MAX_SIZE or self.characters > _MAX_CHARACTERS:
            raise LimitError("it makes too much text")

    def weigh(self, value: Any) -> int:
        """Pays for reading a value in full and gives its size. A part held twice counts twice, as it prints twice."""
        if isinstance(value, str):
            self.spend(0, len(value))
            return len(value)
        size, parts, waiting = 4, 0, [value]
        while waiting:
            part = waiting.pop()
            if isinstance(part, _COLLECTIONS):
                parts += len(part)
                if parts > _MAX_SIZE // 4:  # also ends a list that holds itself
                    break
                waiting += part.items() if isinstance(part, dict) else part
            elif isinstance(part, str):
                size += len(part)
            elif isinstance(part, int) and part.bit_length() > MAX_BITS:
                raise LimitError("it makes too large a number")
            elif isinstance(part, Namespace):
                waiting.append(part._Namespace__attrs)
        size += 4 * parts
        self.spend(parts, size)
        return size

    @contextmanager
    def deeper(self) -> Iterator[None]:
        if self.depth >= _MAX_DEPTH:
            raise LimitError("its macros or variables call each other without end")
        self.spend(10)
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1


_current: ContextVar[Budget] = ContextVar("template_budget")  # compiled templates are shared between threads
budget = _current.get


@contextmanager
def new_budget() -> Iterator[None]:
    token = _current.set(Budget())
    try:
        yield
    finally:
        _current.reset(token)
