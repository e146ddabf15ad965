"""What one part held at the last run. It is kept in the cursor, as a feed of changes names only what changed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from citewell.connectors.drive.files import Reference


class Node(NamedTuple):
    parent: str
    is_root: bool  # the part holds it wherever its parent is
    is_document: bool


@dataclass
class Tree:
    drive: str = ""  # of a part that is a shared drive, as its name may pass to another
    tokens: dict[str, str] = field(default_factory=dict)  # how far each feed has been read
    nodes: dict[str, Node] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    limited: set[str] = field(default_factory=set)  # where inherited grants stop
    shortcuts: dict[str, Reference] = field(default_factory=dict)
    above: dict[str, str] = field(default_factory=dict)  # folders outside whose grants reach in, with their parents

    def reached(self) -> set[str]:
        """The roots, and all that folders and shortcuts lead to from them."""
        leads = self._children()
        for shortcut, target in self.shortcuts.items():
            leads[shortcut].append(target.id)
        roots = {key for key, node in self.nodes.items() if node.is_root}
        return (roots | _beyond(roots, leads)) & self.nodes.keys()

    def beneath(self, folders: Iterable[str]) -> set[str]:
        return _beyond(folders, self._children())

    def trail(self, key: str) -> list[str]:
        """The folders that hold it, from the nearest up."""
        trail: list[str] = []
        while (key := self.nodes[key].parent if key in self.nodes else self.above.get(key, "")) and key not in trail:
            trail.append(key)
        return trail

    def forget(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.nodes.pop(key, None)
            self.shortcuts.pop(key, None)
            self.folders.discard(key)
            if key not in self.above:
                self.limited.discard(key)

    def _children(self) -> dict[str, list[str]]:
        children = defaultdict(list)
        for key, node in self.nodes.items():
            children[node.parent].append(key)
        return children


_TREES = TypeAdapter(dict[str, Tree])


def cursor_of(trees: dict[str, Tree]) -> str:
    return _TREES.dump_json(trees).decode()


def trees_in(cursor: str | None) -> dict[str, Tree]:
    """By part. A cursor that cannot be read costs only a whole listing."""
    try:
        return _TREES.validate_json(cursor or "{}")
    except ValidationError:
        return {}


def _beyond(starts: Iterable[str], leads: Mapping[str, list[str]]) -> set[str]:
    found, waiting = set[str](), list(starts)
    while waiting:
        following = set(leads.get(waiting.pop(), ())) - found
        found |= following
        waiting += following
    return found
