"""Lineage as nodes and edges to draw."""

from collections.abc import Collection, Mapping
from typing import Any

from citewell.app.workspace import Workspace
from citewell.core.access import Principal
from citewell.core.answer import Answer
from citewell.core.errors import CitewellError
from citewell.core.story import Drawing, Node
from citewell.lineage.walk import DIRECTIONS

_MOST_NODES = 1000


def drawing_of_change(workspace: Workspace, principal: Principal, answer: Answer, asked: str) -> Drawing | None:
    """The changed table with what it reads, and all that is downstream. None if that table is gone."""
    if not answer.changes:
        return None
    service = workspace.lineage
    try:
        view, _ = service.around(principal, answer.changes[0]["table"], "", DIRECTIONS, None, "", workspace.now())
    except CitewellError:
        return None
    subject, lineage = service.subject_of(principal, asked), service.vocabulary(principal).lineage
    near = [table for table in view["tables"] if table.get("direction") != "upstream" or table["hops"] == 1]
    return drawing_of({**view, "tables": near}, {lineage.name_of(key) for key, _ in subject.targets} if subject else ())


def drawing_of(view: Mapping[str, Any], asked: Collection[str] = ()) -> Drawing:
    """`view` is the lineage around one table. If it is too large, the nearest tables are kept."""
    nodes: dict[tuple[str, bool], Node] = {}
    # A table on a cycle is on both sides, and counts as downstream.
    for table in sorted(view["tables"], key=lambda table: (table.get("direction") == "upstream", table["hops"])):
        name, role = table["table"], table.get("direction", "focus")
        node = Node(name=name, kind=table["kind"], owner=table["owner"], role=role, hops=table["hops"])
        nodes.setdefault((name, False), node.model_copy(update={"is_asked": name in asked}))
    furthest = max(node.hops for node in nodes.values())
    for exposure in view["exposures"]:
        nodes[exposure["name"], True] = Node(**exposure, role="exposure", hops=furthest + 1)
    kept = {key: n for n, key in enumerate(sorted(nodes, key=lambda key: nodes[key].hops)[:_MOST_NODES])}
    ends = [((edge["from"], False), (edge["to"], edge["kind"] == "exposes")) for edge in view["edges"]]
    return Drawing(
        nodes=tuple(nodes[key] for key in kept),
        edges=tuple(dict.fromkeys((kept[a], kept[b]) for a, b in ends if a in kept and b in kept and a != b)),
        left_out=len(nodes) - len(kept),
        unresolved=len(view["unresolved"]),
    )
