"""Looks beyond the passages that matched, at the documents that they are part of."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from citewell.core.access import Principal
from citewell.core.index import PassageIndex
from citewell.core.models import Vectors
from citewell.retrieval.fusion import DocumentSigns
from citewell.retrieval.rewrite import Query


def document_signs(
    index: PassageIndex,
    principal: Principal,
    query: Query,
    documents: Collection[int],
    model: str,
    vector: Vectors | None,
) -> DocumentSigns:
    terms = [(term,) for term in query.terms if not any(term in day for day in query.days)]
    sought = list(dict.fromkeys([*terms, *query.days, *query.names]))
    found = dict(zip(sought, index.best_scores(principal, sought, documents), strict=True))
    keywords: dict[int, float] = {}
    for scores in (found[spellings] for spellings in (*terms, *query.days)):
        keywords |= {document: keywords.get(document, 0) + score for document, score in scores.items()}
    return DocumentSigns(
        keywords,
        {} if vector is None else index.nearness(principal, model, vector, documents),
        _shares([found[day] for day in query.days]),
        _shares([found[name] for name in query.names]),
    )


def _shares(holders: Sequence[Mapping[int, float]]) -> dict[int, float]:
    counts = Counter(document for documents in holders for document in documents)
    return {document: count / len(holders) for document, count in counts.items()}
