"""Google leaves out whatever is empty or at its default, at any depth of a reply."""

from typing import Any

Json = dict[str, Any]


def within(value: Any, *keys: str) -> Json:
    """The object at this path, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}
