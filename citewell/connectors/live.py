"""Asks connectors now, as one user, and gives what they find as evidence."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

from citewell.connectors.connector import Connector
from citewell.connectors.credentials import Credentials
from citewell.connectors.documents import documents_of
from citewell.connectors.errors import RefusedError, SourceError
from citewell.connectors.http import FOR_A_PERSON
from citewell.connectors.registry import Connection
from citewell.connectors.values import Content, Item
from citewell.core.access import Principal
from citewell.core.document import PICTURE, Chunk, Document
from citewell.core.errors import AccessDeniedError, CitewellError, LeftOutError, TooLargeError, UsageError, one_line
from citewell.core.evidence import Hit, SearchResult, evidence_id
from citewell.core.filters import Filters
from citewell.core.names import contains_literal, literals
from citewell.core.tokens import Vault
from citewell.core.words import stems
from citewell.ingest.reading import FileReader
from citewell.settings import IngestSettings

Kind = TypeVar("Kind", bound=Connector[Any])

_PASSAGES_OF_A_RESULT = 4
_LARGEST_FILE = 5 * 2**20
_MOST_UNREAD_NAMED = 10
_PASSAGES_OF_A_WHOLE = 60
_FETCHED_AT_ONCE = 4
_SECONDS_FOR_A_SITE = 60  # within a source's default time, so that a slow site does not cost the others' results


class Unread(NamedTuple):
    """It matches, and is left out for what it is, which is no failure."""

    name: str
    reason: str


def why_too_large(size: int) -> str:
    """Empty for a file that is worth a person's wait."""
    return "it is too large for a live search" * (size > _LARGEST_FILE)


@dataclass(frozen=True)
class Found:
    items: Sequence[Item] = ()  # the best first
    notes: Sequence[str] = ()
    problems: Sequence[str] = ()  # why something may be missing
    unread: Sequence[Unread] = ()
    is_cut: bool = False  # it stopped looking with fewer results than were wanted, though more match


@dataclass(frozen=True)
class Live:
    """`withdrawn` tells which of some passages' digests the owner has taken out of search."""

    connections: Sequence[Connection]
    principal: Principal
    credentials: Credentials
    withdrawn: Callable[[Collection[str]], Collection[str]]
    vault: Vault
    filters: Filters  # of which collections and tags hold

    def of(self, kind: type[Connector[Any]]) -> list[Connection]:
        return [connection for connection in self.connections if issubclass(connection.kind, kind)]

    def one(self, kind: type[Connector[Any]], name: str = "") -> Connection:
        fitting = [connection for connection in self.of(kind) if name in ("", connection.name)]
        if len(fitting) != 1:
            names = ", ".join(connection.name for connection in self.of(kind)) or "none"
            raise UsageError(f"Name one connector for {kind.title}. There are: {names}.")
        return fitting[0]

    @asynccontextmanager
    async def opened(self, kind: type[Kind], name: str = "") -> AsyncIterator[Kind]:
        """As the user, whose identity is proven first, as an anonymous search finds nothing and looks sound."""
        connection = self.one(kind, name)
        credential = partial(self.credentials.of, self.principal, connection.name, connection.settings)
        async with connection.opened(FOR_A_PERSON, credential) as connector:
            await connector.identity()
            yield cast(Kind, connector)

    async def check(self) -> None:
        for connection in self.connections:
            async with self.opened(connection.kind, connection.name):
                pass

    async def search(
        self, kind: type[Kind], query: str | None, find: Callable[[Kind], Awaitable[Found]]
    ) -> SearchResult:
        """Every connector of this kind at once. Gives the passages nearest to `query`, or with None, all of them."""

        async def ask(name: str) -> SearchResult | CitewellError:
            try:
                async with asyncio.timeout(_SECONDS_FOR_A_SITE), self.opened(kind, name) as connector:
                    return await self._read(connector, query, await find(connector))
            except TimeoutError:
                return SourceError(f"{kind.title} ({name}) did not finish in {_SECONDS_FOR_A_SITE} s.")
            except CitewellError as error:
                return error

        outcomes = await asyncio.gather(*(ask(each.name) for each in self.of(kind) if each.passes(self.filters)))
        results = [outcome for outcome in outcomes if isinstance(outcome, SearchResult)]
        errors = [outcome for outcome in outcomes if isinstance(outcome, CitewellError)]
        if errors and not results:
            is_denied = all(isinstance(error, AccessDeniedError) for error in errors)
            raise (AccessDeniedError if is_denied else CitewellError)(" ".join(map(str, errors)))
        problems = (*map(str, errors), *(problem for result in results for problem in result.problems))
        return SearchResult(
            hits=tuple(sorted((hit for result in results for hit in result.hits), key=lambda hit: -hit.score)),
            notes=tuple(dict.fromkeys((*problems, *(note for result in results for note in result.notes)))),
            problems=problems,
        )

    async def _read(self, connector: Connector[Any], query: str | None, found: Found) -> SearchResult:
        hits: list[Hit] = []
        notes, problems, unread = list(found.notes), list(found.problems), list(found.unread)
        if found.is_cut:
            site = f"{connector.title} ({connector.name})"
            problems.append(f"{site} has more matches than were looked at. Use more exact words.")
        turns = asyncio.Semaphore(_FETCHED_AT_ONCE)

        async def documents(item: Item) -> list[Document]:
            try:
                async with turns:
                    content = item.content or await connector.fetch(item)
                return await asyncio.to_thread(_documents, connector.name, item, content)
            except AccessDeniedError:
                raise
            except (LeftOutError, TooLargeError) as error:
                unread.append(Unread(item.label or f"A result from {connector.title}", str(error)))
            except CitewellError as error:
                # A search lags: what it names may be gone, or closed to this user by now.
                if not (isinstance(error, RefusedError) and error.status == 404):
                    problems.append(f"A result from {connector.title} could not be read: {one_line(error, 200)}")
            return []

        wanted = {tag.casefold() for tag in self.filters.tags}
        fetched = await asyncio.gather(*(connector.caller.start(documents(item)) for item in found.items))
        for document in (document for each in fetched for document in each):
            if wanted and not wanted.intersection(map(str.casefold, document.tags)):
                continue
            held = await asyncio.to_thread(self.withdrawn, [chunk.digest for chunk in document.chunks])
            own = [_hit(document, c, query) for c in document.chunks if c.digest not in held and c.language != PICTURE]
            if query is None and len(own) > _PASSAGES_OF_A_WHOLE:
                notes.append(f"Showing {_PASSAGES_OF_A_WHOLE} of the {len(own):,} passages of {document.title}.")
            most = _PASSAGES_OF_A_WHOLE if query is None else _PASSAGES_OF_A_RESULT
            hits += sorted(own, key=lambda hit: -hit.score)[:most]
        return SearchResult(
            hits=tuple(hits), notes=(*_notes_of(unread), *notes), problems=tuple(dict.fromkeys(problems))
        )


def _notes_of(unread: Sequence[Unread]) -> list[str]:
    notes = [f"{one_line(name)} matches, but was not read: {reason}." for name, reason in dict.fromkeys(unread)]
    if (unnamed := len(notes) - _MOST_UNREAD_NAMED) > 0:
        notes[_MOST_UNREAD_NAMED:] = [f"Further results that match, but were not read: {unnamed}."]
    return notes


def _documents(connector: str, item: Item, content: Content) -> list[Document]:
    with FileReader(IngestSettings(), wants_pictures=False) as reader:
        return [part for part in documents_of(connector, item.id, content, reader) if isinstance(part, Document)]


def _hit(document: Document, chunk: Chunk, query: str | None) -> Hit:
    """With the id that the index gives the same passage."""
    shared = {name: getattr(document, name) for name in ("source", "title", "version", "updated")}
    return Hit(
        id=evidence_id(document.native_id, document.version, chunk.locator, chunk.text),
        document_id=document.native_id,
        uri=document.uri.partition("#")[0] + chunk.fragment if chunk.fragment else document.uri,
        locator=chunk.locator,
        text=chunk.text,
        heading=chunk.heading,
        language=chunk.language,
        tags=document.tags,
        categories=document.categories,
        projects=document.projects,
        live=True,
        score=1.0 if query is None else _share(query, f"{document.label} {document.title}", chunk),
        **shared,
    )


def _share(query: str, title: str, chunk: Chunk) -> float:
    """How much of the query a passage holds. What only its title holds counts half."""
    asked, named, text = stems(query), literals(query), f"{chunk.heading}\n{chunk.text}"
    held = len(asked & stems(text)) + len(asked & stems(title) - stems(text)) / 2
    held += 2 * sum(contains_literal(text, name) for name in named)
    return round(held / max(1, len(asked) + 2 * len(named)), 4)
