"""One home's parts, chosen from its settings and built on first use."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from citewell.app.background_loop import BackgroundLoop
from citewell.app.graphs import Graphs
from citewell.app.live_servers import LIVE_SERVERS, RESEARCH_SERVERS, live_connections, live_server
from citewell.app.querying import databases_for
from citewell.app.storage import open_database, own_database, uploaded_to
from citewell.app.sync_standing import sync_doubts
from citewell.core.access import OWNER, Principal
from citewell.core.errors import CitewellError, UsageError
from citewell.core.evidence import SearchResult
from citewell.core.filters import NO_FILTERS, Filters
from citewell.core.models import ChatModel, Embedder
from citewell.core.periods import moment, zone_named
from citewell.core.words import checked_question
from citewell.lineage.search_aid import LineageAid
from citewell.lineage.service import LineageService
from citewell.models.local import LocalEmbedder, LocalEntailer, LocalReranker
from citewell.retrieval.code_search import CodeSearch
from citewell.retrieval.domain_search import DomainSearch
from citewell.settings import LOGIN_NAME, load_settings, resolve_home
from citewell.stores.catalog import DbCatalog
from citewell.stores.collections import DbCollections
from citewell.stores.index import DbIndex
from citewell.stores.jobs import DbJobs
from citewell.stores.lineage import DbLineage
from citewell.stores.traces import DbTraces
from citewell.stores.uploaded import UPLOADS

if TYPE_CHECKING:
    from mcp.server.mcpserver import MCPServer

    from citewell.agents.checking.verifier import Verifier
    from citewell.agents.roles import Agents
    from citewell.app.login import Login
    from citewell.connectors.credentials import Credentials
    from citewell.connectors.registry import Connection
    from citewell.core.sources import Source
    from citewell.mcp_clients.gateway import Gateway
    from citewell.mcp_clients.sources import ConfiguredSource
    from citewell.telemetry.recording import Recorder

_ALWAYS = ("domain-search", "code")
_OWN_SERVERS = (*_ALWAYS, "lineage-graph", "live-sql")
SERVERS = (*_OWN_SERVERS, *LIVE_SERVERS)


class Workspace:
    """MCP, LangGraph and the OpenAI SDK take seconds to import, so each is imported where it is needed."""

    def __init__(self, home: str | os.PathLike[str] | None, model: str | None, base_url: str | None) -> None:
        self.home = resolve_home(home)
        self.settings = settings = load_settings(self.home, model, base_url)
        if taken := set(_ALWAYS) & set(settings.sources):
            raise UsageError(f"sources.{taken.pop()} has the name of a built-in source. Rename it in citewell.toml.")
        self.database = open_database(self.home, settings)
        self.uploaded = uploaded_to(self.database, self.home)
        self.catalog = DbCatalog(self.database)
        self.collections = DbCollections(self.database)
        self.jobs = DbJobs(self.database)
        self.traces = DbTraces(self.database, settings.tracing.keep)
        self.index = DbIndex(self.database)
        self.graphs = Graphs(self.home, settings.graph, self.database)
        self.lineage = LineageService(DbLineage(self.database), settings.lineage.lookback_days)
        self.aid = LineageAid(self.lineage, self.graphs.lineage)
        self.reranker = LocalReranker(settings.retrieval.reranker)
        self.loop = BackgroundLoop()
        self._configured: dict[tuple[str, bool], ConfiguredSource] = {}

    @property
    def uploads_folder(self) -> Path:
        return self.uploaded.home / UPLOADS

    @cached_property
    def embedder(self) -> Embedder:
        if self.settings.embeddings.base_url is None:
            return LocalEmbedder(self.settings.embeddings.model)
        from citewell.models.remote_embedder import RemoteEmbedder

        return RemoteEmbedder(self.settings.embeddings)

    @cached_property
    def connections(self) -> Mapping[str, "Connection"]:
        if not self.settings.connectors:
            return {}
        from citewell.connectors.registry import connection

        return {name: connection(name, table) for name, table in self.settings.connectors.items()}

    @cached_property
    def credentials(self) -> "Credentials":
        from citewell.connectors.credentials import PersonalTokens

        return PersonalTokens()

    @cached_property
    def login(self) -> "Login":
        from citewell.app.login import Login

        # A sign-in is this home's alone, so it stays out of a shared store.
        return Login(self.home, own_database(self.home) if self.database.is_shared else self.database)

    @property
    def is_logged_in(self) -> bool:
        return (self.home / LOGIN_NAME).exists()

    def gateway_for(self, principal: Principal) -> "Gateway | None":
        """The one that this home's owner has signed in to."""
        if not self.is_logged_in:
            return None
        if not principal.is_owner:
            raise UsageError("--as is refused through a gateway, which answers as who is signed in. Leave it out.")
        return self.login.gateway()

    @cached_property
    def recorder(self) -> "Recorder":
        from citewell.telemetry.recording import Recorder

        return Recorder(self.settings.tracing.otlp_endpoint)

    @cached_property
    def chat(self) -> ChatModel | None:
        if self.settings.model.name is None:
            return None
        from citewell.models.chat import OpenAIChat

        return OpenAIChat(self.settings.model, self.settings.model.name)

    @cached_property
    def domain_search(self) -> DomainSearch:
        models, doubts = (self.embedder, self.reranker, self.chat), partial(sync_doubts, self)
        return DomainSearch(self.index, self.graphs.links, self.aid, *models, self.settings.retrieval, doubts)

    @cached_property
    def verifier(self) -> "Verifier":
        from citewell.agents.checking.verifier import Verifier

        return Verifier(LocalEntailer(self.settings.answer.entailment_model), self.reranker)

    @cached_property
    def agents(self) -> "Agents":
        from citewell.agents.conflicts.comparer import LocalComparer
        from citewell.agents.investigators import Investigators
        from citewell.agents.local_planner import LocalPlanner
        from citewell.agents.local_reviewer import LocalReviewer
        from citewell.agents.local_writer import LocalWriter
        from citewell.agents.model_planner import ModelPlanner
        from citewell.agents.model_reviewer import ModelReviewer
        from citewell.agents.model_writer import ModelWriter
        from citewell.agents.roles import Agents

        writer = LocalWriter(self.reranker)
        reviewer = LocalReviewer(self.verifier)
        agents = Agents(LocalPlanner(), writer, reviewer)
        if self.chat:
            prompt_tokens = self.settings.model.context_tokens - self.settings.model.max_output_tokens
            agents = Agents(
                ModelPlanner(self.chat),
                ModelWriter(self.chat, writer, self.reranker, self.settings.answer.evidence_tokens, prompt_tokens),
                ModelReviewer(self.chat, reviewer, prompt_tokens),
            )
        investigators = Investigators(agents, reviewer, self.reranker)
        return Agents(investigators, investigators, investigators, LocalComparer(self.verifier.entailer))

    def now(self, given: datetime | None = None, time_zone: str | None = None) -> datetime:
        name = self.settings.answer.time_zone if time_zone is None and not (given and given.tzinfo) else time_zone
        return moment(given, None if name is None else zone_named(name))

    def check(self) -> None:
        self.catalog.check(self.settings.embeddings.model)

    def problems(self) -> list[str]:
        found = []
        try:
            self.check()
        except CitewellError as error:
            found.append(str(error))
        if self.settings.retrieval.graph_hops and not (self.graphs.server or find_spec("arcadedb_embedded")):
            found.append("arcadedb-embedded is not installed on this platform, so searches skip graph expansion.")
        return found

    def server(
        self, name: str, principal: Principal, now: Callable[[], datetime] | None = None, filters: Filters = NO_FILTERS
    ) -> "MCPServer":
        """A server that answers as this principal, whom no tool argument can change."""
        if name in LIVE_SERVERS:
            return live_server(self, name, principal, filters)
        from citewell.servers.code import code_server
        from citewell.servers.domain_search import domain_search_server
        from citewell.servers.lineage_graph import lineage_graph_server
        from citewell.servers.live_sql import live_sql_server

        builders: dict[str, Callable[[], MCPServer]] = {
            "domain-search": lambda: domain_search_server(
                self.domain_search, self.catalog, principal, self.check, filters
            ),
            "code": lambda: code_server(CodeSearch(self.index.narrowed(filters)), principal, self.check),
            "lineage-graph": lambda: lineage_graph_server(self.lineage, principal, now or self.now, self.check),
            "live-sql": lambda: live_sql_server(databases_for(self.settings, self.home, principal)),
        }
        require_server(name)
        return builders[name]()

    def offers(self, server: str, principal: Principal, filters: Filters = NO_FILTERS) -> bool:
        """Whether it has anything for this reader."""
        if server in LIVE_SERVERS:
            return bool(live_connections(self, server, principal, filters))
        if server == "live-sql":
            return bool(databases_for(self.settings, self.home, principal).names)
        return server != "lineage-graph" or bool(self.lineage.holdings(principal).files)

    def built_in_sources(self, principal: Principal, now: datetime, filters: Filters = NO_FILTERS) -> list["Source"]:
        from citewell.mcp_clients.sources import InProcessSource

        timeout = self.settings.answer.source_timeout_seconds
        servers = [
            self.server(name, principal, lambda: now, filters) for name in self._built_in_names(principal, filters)
        ]
        return [InProcessSource(server, timeout) for server in servers]

    def source_names(self, principal: Principal) -> list[str]:
        return [*self._built_in_names(principal), *self._configured_names(principal)]

    def has_other_sources(self, principal: Principal) -> bool:
        """Whether there is lineage, a database or a live server to ask, even with no documents."""
        return len(self._built_in_names(principal)) > len(_ALWAYS)

    def configured_sources(self, principal: Principal, may_ask_back: bool) -> list["Source"]:
        keys = [(name, may_ask_back) for name in self._configured_names(principal)]
        for name, _ in set(keys) - set(self._configured):
            from citewell.mcp_clients.sources import ConfiguredSource

            settings, timeout = self.settings.sources[name], self.settings.answer.source_timeout_seconds
            self._configured[name, may_ask_back] = ConfiguredSource(name, settings, self.home, timeout, may_ask_back)
        return [self._configured[key] for key in keys]

    def warm_up(self, principal: Principal, meanwhile: Callable[[], object] = lambda: None) -> None:
        """Loads what a search needs, so that a first download is not taken for a slow source.

        The graph engine starts on another core, and takes longest. `meanwhile` is further loading to do in that time.
        """
        coverage = self.index.vector_coverage(principal, self.settings.embeddings.model)
        lineage = self.lineage.vocabulary(principal).lineage
        graph = Thread(target=self._refresh_graphs_quietly, args=(bool(lineage.tables),), daemon=True)
        if coverage.has_passages and self.settings.retrieval.graph_hops and not self.graphs.server:
            graph.start()
        try:
            if coverage.width and isinstance(self.embedder, LocalEmbedder):
                self.embedder.load()
            if coverage.has_passages or lineage.tables or lineage.terms:
                self.reranker.load()
            meanwhile()
        finally:
            if graph.ident:
                graph.join()

    def warm_up_quietly(self) -> None:
        with suppress(CitewellError):  # the first search says what is wrong
            self.warm_up(OWNER)

    def search(
        self, principal: Principal, query: str, limit: int, filters: Filters, min_score: float | None
    ) -> SearchResult:
        query = checked_question(query)
        self.warm_up(principal)
        return self.loop.run(self.domain_search.search(principal, query, None, limit, filters, min_score))

    def close(self) -> None:
        if self.loop.is_running:
            self.loop.run(self._disconnect())
            self.loop.stop()
        if recorder := vars(self).pop("recorder", None):
            recorder.close()
        self.graphs.close()
        self.database.close()

    async def _disconnect(self) -> None:
        while self._configured:
            await self._configured.popitem()[1].close()

    def _built_in_names(self, principal: Principal, filters: Filters = NO_FILTERS) -> list[str]:
        """A configured source of the same name takes one's place."""
        names = (*_OWN_SERVERS, *RESEARCH_SERVERS)
        return [name for name in names if name not in self.settings.sources and self.offers(name, principal, filters)]

    def _configured_names(self, principal: Principal) -> list[str]:
        """A configured server knows one identity, so only the readers named for it may ask it."""
        return [name for name, source in self.settings.sources.items() if principal.is_among(source.readers)]

    def _refresh_graphs_quietly(self, has_tables: bool) -> None:
        with suppress(CitewellError):  # the search that needs it says what is wrong
            self.graphs.refresh(has_tables)


def require_server(name: str) -> None:
    if name not in SERVERS:
        raise UsageError(f"There is no server '{name}'. Choose one of: {', '.join(SERVERS)}.")
