"""Follows links, ticket keys and shared identifiers from the best hits to what they lead to."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from citewell.core.access import Principal
from citewell.core.index import LinkGraph, Neighbour, Passage, PassageIndex
from citewell.core.names import graph_names, last_part
from citewell.retrieval.rewrite import Query

SEEDS = 3
_DOCUMENTS_BY_HOP = (5, 3)
# A name that more documents share, such as `created_at` or README.md, ties none of them together.
_MOST_MENTIONING = 12
_MOST_NAMED = 3


def expand(
    graph: LinkGraph,
    index: PassageIndex,
    principal: Principal,
    query: Query,
    fused: Sequence[Passage],
    hops: int,
    named: Collection[str],
) -> list[Passage]:
    """The best passage of each document within reach, nearest first. `named` are further documents to bring."""
    seeds = fused[:SEEDS]
    visited = {seed.document for seed in seeds}
    names = {name for seed in seeds for name in (*graph_names(seed.evidence.text, seed.origin), *seed.entities)}
    names.update(graph_names(" ".join(query.literals), ""))
    neighbours = graph.neighbours(principal, {*names, *named}, visited)
    reached = _closest([n for n in neighbours if n.name in names or n.name not in named], visited, _DOCUMENTS_BY_HOP[0])
    if hops > 1 and reached:
        further = graph.referred_to(principal, list(reached))
        reached |= _closest(further, visited | set(reached), _DOCUMENTS_BY_HOP[1])
    reached = _closest([n for n in neighbours if n.is_named and n.name in named], visited, len(named)) | reached
    passages: list[Passage] = []
    for document, ties in reached.items():
        terms = [*query.terms, *(last_part(tie) for tie in ties)]
        passages += index.match_keywords(principal, terms, 1, [document]) or index.first_passages(principal, [document])
    return passages


def _closest(neighbours: Sequence[Neighbour], visited: Collection[int], limit: int) -> dict[int, list[str]]:
    """Documents with the names that tie them. Rare names count most, counted among what is readable."""
    distinct = sorted(set(neighbours), key=lambda n: (n.document, n.name))
    sharing = Counter((n.name, n.is_named) for n in distinct)
    strength: dict[int, float] = defaultdict(float)
    ties = defaultdict(list)
    for neighbour in distinct:
        count = sharing[neighbour.name, neighbour.is_named]
        if neighbour.document not in visited and count <= (_MOST_NAMED if neighbour.is_named else _MOST_MENTIONING):
            strength[neighbour.document] += (2 if neighbour.is_named else 1) / count
            ties[neighbour.document].append(neighbour.name)
    return {document: ties[document] for document in sorted(strength, key=lambda d: -strength[d])[:limit]}
