"""rewrite → BM25 and vectors → RRF → graph expansion → rerank → drop repeats."""

import asyncio
from collections import OrderedDict
from collections.abc import Sequence

from citewell.core.access import Principal
from citewell.core.errors import GraphUnavailableError, ModelError
from citewell.core.evidence import SearchResult
from citewell.core.index import LinkGraph, Passage, PassageIndex, SearchAid
from citewell.core.models import ChatModel, Embedder, Reranker
from citewell.core.words import checked_question
from citewell.retrieval.expansion import SEEDS, expand
from citewell.retrieval.ranking import blend, literal_match, reciprocal_rank_fusion, without_repeats
from citewell.retrieval.rewrite import Query, rewrite_by_model, rewrite_by_rule
from citewell.settings import RetrievalSettings

_FIRST_STAGE = 100
_CACHED_RESULTS = 256
# A passage reached through the graph enters the blend as if it had this fused rank.
_EXPANSION_RANK = 6


class DomainSearch:
    def __init__(
        self,
        index: PassageIndex,
        graph: LinkGraph,
        aid: SearchAid,
        embedder: Embedder,
        reranker: Reranker,
        chat: ChatModel | None,
        settings: RetrievalSettings,
    ) -> None:
        self._index = index
        self._graph = graph
        self._aid = aid
        self._embedder = embedder
        self._reranker = reranker
        self._chat = chat
        self._settings = settings
        self._cache: OrderedDict[tuple[Principal, int, str, str, int], SearchResult] = OrderedDict()

    async def search(self, principal: Principal, query: str, question: str | None, limit: int) -> SearchResult:
        """A caller that gives `question` has rewritten it into `query` already, so no model does it again."""
        query = checked_question(query)
        question = checked_question(question) if question and question.strip() else ""
        key = (principal, await asyncio.to_thread(self._index.generation), query, question, limit)
        if key in self._cache:
            self._cache.move_to_end(key)
            return self._cache[key]
        result = await self._search(principal, query, question, limit)
        if not result.notes:  # whatever was skipped may work next time
            self._cache[key] = result
            if len(self._cache) > _CACHED_RESULTS:
                self._cache.popitem(last=False)
        return result

    async def _search(self, principal: Principal, text: str, question: str, limit: int) -> SearchResult:
        embedded, total = await asyncio.to_thread(self._index.vector_coverage, principal, self._embedder.name)
        definitions = (await asyncio.to_thread(self._aid.named_in, principal, question or text)).definitions
        if not total and not definitions:
            return SearchResult()
        notes: list[str] = []
        if embedded < total:
            notes.append(
                f"{total - embedded} of {total} passages have no vector yet and were searched by keyword only. "
                "Run `citewell ingest` to finish."
            )
        synonyms = " ".join(await asyncio.to_thread(self._aid.synonyms, principal, text))
        query = rewrite_by_rule(text, question, synonyms)
        if self._chat and not question and not query.is_lookup:
            try:
                query = rewrite_by_rule(
                    text, alternative=f"{await rewrite_by_model(self._chat, text)} {synonyms}".strip()
                )
            except ModelError as error:
                notes.append(f"The query was rewritten by rule only: {error}")
        depth = max(_FIRST_STAGE, 2 * limit)
        legs = [asyncio.to_thread(self._index.match_keywords, principal, query.terms, depth)]
        if embedded:
            legs.append(asyncio.to_thread(self._by_vector, principal, query, depth))
        fused = reciprocal_rank_fusion(await asyncio.gather(*legs))
        if query.is_lookup:
            fused.sort(key=lambda passage: -literal_match(passage.evidence, query))
        related: list[Passage] = []
        if fused and (hops := self._settings.graph_hops):
            try:
                paths = [passage.origin for passage in fused[:SEEDS]]
                around = await asyncio.to_thread(self._aid.around, principal, text, paths, hops)
                definitions = [*definitions, *around.definitions]
                related = await asyncio.to_thread(
                    expand, self._graph, self._index, principal, query, fused, hops, around.names
                )
            except GraphUnavailableError as error:
                notes.append(f"Graph expansion was skipped: {error}.")
        # Definitions are no stored passages, so they take numbers that no stored passage has.
        related += [Passage(-n, -n, "", evidence) for n, evidence in enumerate(dict.fromkeys(definitions), 1)]
        asked = await asyncio.to_thread(self._aid.glossed, principal, question or text)
        return await asyncio.to_thread(self._rerank, query, asked, fused, related, limit, notes)

    def _by_vector(self, principal: Principal, query: Query, depth: int) -> list[Passage]:
        return self._index.match_vector(principal, self._embedder.name, self._embedder.embed_query(query.prose), depth)

    def _rerank(
        self,
        query: Query,
        question: str,
        fused: Sequence[Passage],
        related: Sequence[Passage],
        limit: int,
        notes: Sequence[str],
    ) -> SearchResult:
        ranks = {passage.body: rank for rank, passage in enumerate(fused, 1)}
        count = self._settings.rerank_candidates
        # Fusion can bury an exact match that the embedder sees nothing in.
        exact = [p for p in fused[count:] if literal_match(p.evidence, query)][:5]
        pool: dict[int, Passage] = {}
        for passage in (*fused[:count], *exact, *related):
            pool.setdefault(passage.body, passage)
        for passage in related:
            ranks[passage.body] = min(ranks.get(passage.body, _EXPANSION_RANK), _EXPANSION_RANK)
        texts = [passage.evidence.in_context for passage in pool.values()]
        relevance = dict(zip(pool, self._reranker.relevance(question, texts), strict=True))
        floor = min(relevance.values(), default=0.0)
        rest = [passage for passage in fused if passage.body not in pool][: 2 * limit]
        hits = [blend(p.evidence, query, relevance.get(p.body, floor), ranks[p.body]) for p in (*pool.values(), *rest)]
        hits.sort(key=lambda hit: -hit.score)
        return SearchResult(hits=tuple(without_repeats(hits, limit)), notes=tuple(notes))
