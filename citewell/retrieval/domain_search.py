"""rewrite → BM25 and vectors → fusion → graph expansion → rerank → drop repeats."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import lru_cache

from citewell.core.access import Principal
from citewell.core.counts import counted
from citewell.core.errors import GraphUnavailableError, ModelError, UsageError
from citewell.core.evidence import Hit, SearchResult
from citewell.core.filters import NO_FILTERS, Filters
from citewell.core.index import LinkGraph, Passage, PassageIndex, SearchAid
from citewell.core.models import ChatModel, Embedder, Reranker, Vectors
from citewell.core.words import checked_question
from citewell.retrieval.copies import Copies
from citewell.retrieval.documents import document_signs
from citewell.retrieval.expansion import SEEDS, expand
from citewell.retrieval.fusion import DEPTH, DocumentSigns, fuse
from citewell.retrieval.ranking import blend, literal_match, without_repeats
from citewell.retrieval.rewrite import Query, rewrite_by_model, rewrite_by_rule
from citewell.settings import RetrievalSettings
from citewell.telemetry.spans import note, span

_CACHED_RESULTS = 256
_CACHED_QUERIES = 2048
# A passage reached through the graph enters the blend as if it were at most this far behind the best.
_EXPANSION_BEHIND = 0.22
# Where the lead is clear, the later half of the candidates is not reranked: from this far behind, few catch up.
_OUT_OF_REACH = 0.65
_NONE_PASSES = "No document passes the filters, or those that do wait for approval. See `citewell status`."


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
        doubts: Callable[[Principal, Filters], Sequence[str]],
    ) -> None:
        """`doubts` gives the reasons why the index may lack something."""
        self._index = index
        self._graph = graph
        self._aid = aid
        self._embedder = embedder
        # Of all writes to the index, only a switch to another width outdates a query's vector.
        self._vector_of = lru_cache(_CACHED_QUERIES)(lambda text, width: embedder.embed_query(text))
        self._reranker = reranker
        self._chat = chat
        self._settings = settings
        self._doubts = doubts
        self._cache: OrderedDict[tuple[Principal, int, str, str, int, Filters], SearchResult] = OrderedDict()

    async def search(
        self,
        principal: Principal,
        query: str,
        question: str | None,
        limit: int,
        filters: Filters = NO_FILTERS,
        min_score: float | None = None,
    ) -> SearchResult:
        """A caller that gives `question` has rewritten it into `query` already, so no model does it again."""
        if min_score is not None and not 0 <= min_score <= 1:
            raise UsageError("The lowest score must be between 0 and 1; 0.5 is as likely relevant as not.")
        question = checked_question(question) if question and question.strip() else ""
        with span("search"):
            result = await self._cached(principal, checked_question(query), question, limit, filters)
        if doubts := await asyncio.to_thread(self._doubts, principal, filters):
            told = {"notes": (*result.notes, *doubts), "problems": (*result.problems, *doubts)}
            result = result.model_copy(update=told)
        if not min_score:
            return result
        hits = tuple(hit for hit in result.hits if hit.score >= min_score)
        notes = [f"The best passage scores only {result.hits[0].score:.2f}."] if result.hits and not hits else []
        return result.model_copy(update={"hits": hits, "notes": (*result.notes, *notes)})

    async def _cached(
        self, principal: Principal, query: str, question: str, limit: int, filters: Filters
    ) -> SearchResult:
        key = (principal, await asyncio.to_thread(self._index.generation), query, question, limit, filters)
        note(cache_hits=int(key in self._cache))
        if key in self._cache:
            self._cache.move_to_end(key)
            return self._cache[key]
        result = await self._search(principal, query, question, limit, filters)
        if not result.notes:  # whatever was skipped may work next time
            self._cache[key] = result
            if len(self._cache) > _CACHED_RESULTS:
                self._cache.popitem(last=False)
        return result

    async def _search(
        self, principal: Principal, text: str, question: str, limit: int, filters: Filters
    ) -> SearchResult:
        index, is_filtered = self._index.narrowed(filters), filters != NO_FILTERS
        coverage = await asyncio.to_thread(index.vector_coverage, principal, self._embedder.name)
        if is_filtered and not coverage.has_passages:
            return SearchResult(notes=(_NONE_PASSES,))
        named = await asyncio.to_thread(self._aid.named_in, principal, question or text)
        definitions = named.definitions
        unaided = (f"Glossary terms and lineage were not searched: {named.failure}",) * bool(named.failure)
        if not coverage.has_passages and not definitions:
            return SearchResult(notes=unaided, problems=unaided)
        notes: list[str] = []
        if coverage.waiting:
            notes.append(
                f"With no vector yet, {counted(coverage.waiting, 'passage')} could be searched by keyword only. "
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
        depth = max(DEPTH, 2 * limit)
        problems: list[str] = []
        by_keyword, (vector, by_vector) = await asyncio.gather(
            asyncio.to_thread(span("match keywords")(index.match_keywords), principal, query.terms, depth),
            asyncio.to_thread(self._by_vector, index, principal, query, depth, coverage.width, problems),
        )
        copies = Copies(f"{question} {text}")
        by_keyword, by_vector = copies.thinned(by_keyword), copies.thinned(by_vector)
        signs = DocumentSigns()
        if self._settings.document_weight:
            documents = {passage.document for passage in (*by_keyword, *by_vector)}
            model = self._embedder.name
            signs = await asyncio.to_thread(document_signs, index, principal, query, documents, model, vector)
        fused = fuse(by_keyword, by_vector, signs, self._settings)
        if query.is_lookup:
            fused.sort(key=lambda passage: -literal_match(passage.evidence, query))
        related: list[Passage] = []
        if fused and (hops := self._settings.graph_hops):
            try:
                paths = [passage.origin for passage in fused[:SEEDS]]
                with span("expand by graph"):
                    around = await asyncio.to_thread(self._aid.around, principal, text, paths, hops)
                    definitions = [*definitions, *around.definitions]
                    related = await asyncio.to_thread(
                        expand, self._graph, index, principal, query, fused, hops, around.names
                    )
                related = copies.thinned(related)
            except GraphUnavailableError as error:
                notes.append(f"Graph expansion was skipped: {error}.")
        if not is_filtered:  # definitions are no stored passages: they have no labels, and take numbers that none has
            related += [Passage(-n, -n, "", evidence) for n, evidence in enumerate(dict.fromkeys(definitions), 1)]
        asked = await asyncio.to_thread(self._aid.glossed, principal, question or text)
        if problems and not (fused or related):
            raise ModelError(problems[0])
        hits = await asyncio.to_thread(self._rerank, query, asked, fused, related, limit)
        return SearchResult(hits=hits, notes=(*notes, *problems, *unaided), problems=(*problems, *unaided))

    @span("match vectors")
    def _by_vector(
        self, index: PassageIndex, principal: Principal, query: Query, depth: int, width: int, problems: list[str]
    ) -> tuple[Vectors | None, list[Passage]]:
        if not width:
            return None, []
        try:
            vector = self._vector_of(query.prose, width)
        except ModelError as error:
            problems.append(f"Only keywords were searched: {error}")
            return None, []
        return vector, index.match_vector(principal, self._embedder.name, vector, depth)

    def _rerank(
        self,
        query: Query,
        question: str,
        fused: Sequence[Passage],
        related: Sequence[Passage],
        limit: int,
    ) -> tuple[Hit, ...]:
        best = max((passage.score for passage in fused), default=0.0)
        behind = {passage.body: best - passage.score for passage in fused}
        count = self._settings.rerank_candidates
        likely = [
            passage
            for rank, passage in enumerate(fused[:count])
            if 2 * rank < count or behind[passage.body] <= _OUT_OF_REACH or literal_match(passage.evidence, query)
        ]
        # Fusion can bury an exact match that the embedder sees nothing in.
        exact = [p for p in fused[count:] if literal_match(p.evidence, query)][:5]
        pool: dict[int, Passage] = {}
        for passage in (*likely, *exact, *related):
            pool.setdefault(passage.body, passage)
        for passage in related:
            behind[passage.body] = min(behind.get(passage.body, _EXPANSION_BEHIND), _EXPANSION_BEHIND)
        texts = [f"{p.model_written}\n{p.evidence.in_context}".lstrip("\n") for p in pool.values()]
        relevance = dict(zip(pool, self._reranker.relevance(question, texts), strict=True)) if count else {}
        floor = min(relevance.values(), default=0.0)
        rest = [passage for passage in fused if passage.body not in pool][: 2 * limit]
        hits = [blend(p, query, relevance.get(p.body, floor), behind[p.body]) for p in (*pool.values(), *rest)]
        hits.sort(key=lambda hit: -hit.score)
        return tuple(without_repeats(hits, limit))
