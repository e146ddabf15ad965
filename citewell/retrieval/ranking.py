"""Blending the reranker's scores with the fused ones, and thinning the result."""

import re
from collections.abc import Iterable

from citewell.core.boilerplate import without_boilerplate
from citewell.core.evidence import Evidence, Hit
from citewell.core.index import Passage
from citewell.core.likeness import headings_tell_apart
from citewell.core.names import contains_literal, last_part
from citewell.retrieval.rewrite import Query

# Weights in the reranker's log-odds. Reranking alone does worse than this blend on some corpora.
_FUSED_WEIGHT = 8.0
_LITERAL_WEIGHT = 2.0
_LOOKUP_WEIGHT = 40.0
_SCALE = 8.0
_TOKEN = re.compile(r"\w+|[^\w\s*`]")


def literal_match(evidence: Evidence, query: Query) -> float:
    """From 0 to 3: being what a literal names counts for more than mentioning it."""

    def level(literal: str) -> float:
        name = last_part(evidence.document_id)
        if contains_literal(name, literal) or contains_literal(evidence.title.partition(" ")[0], literal):
            return 3.0
        if contains_literal(evidence.context, literal):
            return 1.5
        return float(contains_literal(evidence.text, literal))

    return sum(map(level, query.literals)) / len(query.literals) if query.literals else 0.0


def blend(passage: Passage, query: Query, relevance: float, behind: float) -> Hit:
    """A score between 0 and 1 from the reranker, how far behind the best it was before that, and exact matches."""
    evidence = passage.evidence
    literal_weight = _LOOKUP_WEIGHT if query.is_lookup else _LITERAL_WEIGHT
    total = relevance - _FUSED_WEIGHT * behind + literal_weight * literal_match(evidence, query)
    score = 0.5 + 0.5 * total / (_SCALE + abs(total))
    return Hit(**{**dict(evidence), "score": score, "model_written": passage.model_written})


def without_repeats(hits: Iterable[Hit], limit: int) -> list[Hit]:
    """Drops a passage that a better one holds word for word. One changed word or sign keeps both."""
    kept: list[tuple[Hit, str]] = []
    for hit in hits:
        tokens = f" {' '.join(_TOKEN.findall(without_boilerplate(hit.text) or hit.text))} "
        # Short texts such as "30 days" recur by chance, and mean something else under each heading.
        holders = (better for better, other in kept if tokens == other or (len(tokens) > 200 and tokens in other))
        if all(headings_tell_apart(better, hit) for better in holders):
            kept.append((hit, tokens))
        if len(kept) == limit:
            break
    return [hit for hit, _ in kept]
