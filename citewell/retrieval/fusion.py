"""One ranking from the keyword and vector rankings, and from what the rest of each passage's document holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from citewell.core.index import Passage
from citewell.settings import RetrievalSettings

DEPTH = 100
RRF_K = 60
# Among few passages, the last is not hopeless merely for being last.
_LEAST_COSINE_SPREAD = 0.2
_DAY_WEIGHT = 0.5
_NAME_WEIGHT = 0.3


@dataclass(frozen=True)
class DocumentSigns:
    """By document. A long one gives its date at the top, and what was said far below."""

    keywords: Mapping[int, float] = field(default_factory=dict)  # the sum of each term's best score in it
    nearness: Mapping[int, float] = field(default_factory=dict)  # of its mean vector
    days: Mapping[int, float] = field(default_factory=dict)  # the share of those in the question that it names
    names: Mapping[int, float] = field(default_factory=dict)


def fuse(
    by_keyword: Sequence[Passage], by_vector: Sequence[Passage], signs: DocumentSigns, settings: RetrievalSettings
) -> list[Passage]:
    """Best first, each with its fused score. Fuses by text: of several copies, the keyword ranking's is kept."""
    passages = {passage.body: passage for passage in (*reversed(by_vector), *reversed(by_keyword))}
    share = settings.keyword_weight if by_vector else 1.0
    if settings.fusion == "rrf":
        own = _mixed(_by_rank(by_keyword), _by_rank(by_vector), share)
    else:
        keywords, vectors = ({passage.body: passage.score for passage in leg} for leg in (by_keyword, by_vector))
        own = _mixed(_bm25_scaled(keywords), _cosines_scaled(vectors), share)

    def by_body(scores: Mapping[int, float]) -> dict[int, float]:
        return {body: scores[passage.document] for body, passage in passages.items() if passage.document in scores}

    around = _mixed(_bm25_scaled(by_body(signs.keywords)), _cosines_scaled(by_body(signs.nearness)), share)
    weight = settings.document_weight

    def scored(passage: Passage) -> Passage:
        body, document = passage.body, passage.document
        particulars = _DAY_WEIGHT * signs.days.get(document, 0) + _NAME_WEIGHT * signs.names.get(document, 0)
        return replace(passage, score=(1 - weight) * own[body] + weight * around.get(body, 0) + particulars)

    return sorted((scored(passages[body]) for body in own), key=lambda passage: -passage.score)


def _mixed(keywords: Mapping[int, float], vectors: Mapping[int, float], share: float) -> dict[int, float]:
    return {key: share * keywords.get(key, 0) + (1 - share) * vectors.get(key, 0) for key in (*keywords, *vectors)}


def _by_rank(ranking: Sequence[Passage]) -> dict[int, float]:
    return {passage.body: (RRF_K + 1) / (RRF_K + rank) for rank, passage in enumerate(ranking, 1)}


def _bm25_scaled(scores: Mapping[int, float]) -> dict[int, float]:
    """1 for the best, and 0 for the hundredth or, if there are fewer, for no match."""
    ordered = sorted(scores.values(), reverse=True)
    return _scaled(scores, ordered[DEPTH - 1] if len(ordered) >= DEPTH and ordered[DEPTH - 1] < ordered[0] else 0)


def _cosines_scaled(scores: Mapping[int, float]) -> dict[int, float]:
    ordered = sorted(scores.values(), reverse=True)[:DEPTH] or [0.0]
    return _scaled(scores, min(ordered[-1], ordered[0] - _LEAST_COSINE_SPREAD))


def _scaled(scores: Mapping[int, float], low: float) -> dict[int, float]:
    spread = max(scores.values(), default=0) - low
    return {key: max(0.0, score - low) / spread if spread > 0 else 0.0 for key, score in scores.items()}
