"""Places a drawing's nodes: a few in columns with every edge drawn, many in bands that wrap."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import mean

import networkx

from citewell.core.counts import counted
from citewell.core.story import Drawing, Node

_MOST_IN_COLUMNS = 30
_TALLEST_COLUMN = 10
_MOST_BENDS = 40
_SWEEPS = 4


@dataclass(frozen=True)
class Layout:
    is_banded: bool
    # A title, and positions in the drawing's nodes. One past their end is a gap through which a long edge runs.
    groups: list[tuple[str, list[int]]]
    paths: list[list[int]]


def layout_of(drawing: Drawing) -> Layout:
    return (len(drawing.nodes) <= _MOST_IN_COLUMNS and _in_columns(drawing)) or _in_bands(drawing)


def _in_columns(drawing: Drawing) -> Layout | None:
    graph = networkx.DiGraph(drawing.edges)
    graph.add_nodes_from(range(len(drawing.nodes)))
    if not networkx.is_directed_acyclic_graph(graph):
        return None
    rank = {node: n for n, generation in enumerate(networkx.topological_generations(graph)) for node in generation}
    for node in reversed(list(networkx.topological_sort(graph))):
        if drawing.nodes[node].role == "upstream":  # beside what it feeds, rather than at the far left
            rank[node] = min((rank[child] - 1 for child in graph.successors(node)), default=rank[node])
    paths = []
    for source, target in drawing.edges:
        bends = {len(rank) + n: column for n, column in enumerate(range(rank[source] + 1, rank[target]))}
        paths.append([source, *bends, target])
        rank |= bends
    columns = [[node for node in sorted(rank) if rank[node] == column] for column in sorted(set(rank.values()))]
    tallest = max(sum(node < len(drawing.nodes) for node in column) for column in columns)
    if tallest > _TALLEST_COLUMN or len(rank) - len(drawing.nodes) > _MOST_BENDS:
        return None
    _untangle(columns, paths)
    return Layout(False, [("", column) for column in columns], paths)


def _untangle(columns: list[list[int]], paths: list[list[int]]) -> None:
    """Moves each node to the middle of its neighbours, back and forth."""
    neighbours = defaultdict(list)
    for one, other in (pair for path in paths for pair in pairwise(path)):
        neighbours[one].append(other)
        neighbours[other].append(one)
    for sweep in range(_SWEEPS):
        for fixed, moving in pairwise(columns if sweep % 2 else columns[::-1]):
            heights = {node: (n + 0.5) / len(fixed) for n, node in enumerate(fixed)}
            wanted = {
                node: mean(
                    [heights[other] for other in neighbours[node] if other in heights] or [(n + 0.5) / len(moving)]
                )
                for n, node in enumerate(moving)
            }
            moving.sort(key=wanted.__getitem__)


def _in_bands(drawing: Drawing) -> Layout:
    nodes = drawing.nodes
    order = sorted(range(len(nodes)), key=lambda n: (_band(nodes[n]), not nodes[n].is_asked, nodes[n].name))
    bands = [list(members) for _, members in groupby(order, key=lambda n: _band(nodes[n]))]
    return Layout(True, [(_title(nodes[band[0]], len(band)), band) for band in bands], list(map(list, drawing.edges)))


def _band(node: Node) -> int:
    return -node.hops if node.role == "upstream" else node.hops


def _title(node: Node, count: int) -> str:
    if node.role == "exposure":
        return f"Dashboards and other readers · {count:,}"
    return f"{counted(node.hops, 'hop')} {node.role} · {counted(count, 'table')}" if node.hops else ""
