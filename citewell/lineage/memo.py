"""Remembers what was worked out from texts, in this process and in the store."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from citewell.core.document import sha256
from citewell.core.history import LineageStore

Result = TypeVar("Result")
_IN_MEMORY = 50_000
_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


class Memo:
    def __init__(self, store: LineageStore) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._held: OrderedDict[str, Any] = OrderedDict()
        self._unsaved: dict[str, bytes] = {}
        self.used: set[str] = set()

    def text(self, version: str) -> str | None:
        return self.briefly(f"text {version}", lambda: self._store.text(version))

    def briefly(self, key: str, compute: Callable[[], Result]) -> Result:
        """For this process only."""
        with self._lock:
            if key in self._held:
                self._held.move_to_end(key)
                return self._held[key]  # type: ignore[no-any-return]
        result = compute()
        with self._lock:
            self._held[key] = result
            if len(self._held) > _IN_MEMORY:
                self._held.popitem(last=False)
        return result

    def get(self, shape: type[Result], inputs: object, compute: Callable[[], Result]) -> Result:
        """`inputs` must hold, in its repr, all that the result depends on."""
        key = self.key(shape, inputs)
        self.used.add(key)
        return self.briefly(key, lambda: self.stored(shape, key, compute))

    def stored(self, shape: type[Result], key: str, compute: Callable[[], Result]) -> Result:
        if (saved := self._store.recall(key)) is not None:
            recalled: Result = _adapter(shape).validate_json(saved)
            return recalled
        result = compute()
        self._unsaved[key] = _adapter(shape).dump_json(result)
        return result

    def key(self, shape: type, inputs: object) -> str:
        return sha256(f"{code_version()} {shape.__name__} {inputs!r}")

    def save(self) -> None:
        unsaved, self._unsaved = self._unsaved, {}
        if unsaved:
            self._store.remember(dict(unsaved))


@cache
def code_version() -> str:
    """Changes with any upgrade that could change a result, so that no stale one is used."""
    sources = sorted(path for path in Path(__file__).parent.rglob("*") if path.suffix in (".py", ".sql"))
    return sha256(version("sqlglot") + "".join(path.read_text("utf-8") for path in sources))
