"""Tools with which an MCP client reads whole documents, and learns what it can filter by."""

import asyncio
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from pydantic import Field

from citewell.core.access import Principal
from citewell.core.catalog import Catalog, FilterValues
from citewell.core.errors import UsageError
from citewell.core.evidence import Evidence, Value
from citewell.core.sources import FOR_BROWSING
from citewell.servers.base import READ_ONLY, explained_to_caller

PAGE_CHARACTERS = 12_000
_MOST_VALUES = 200

Reference = Annotated[
    str, Field(min_length=1, description="A hit's document_id, or a document's file name, path or exact title.")
]


class DocumentPage(Value):
    id: str
    title: str
    uri: str
    text: str
    page: int
    pages: int


class ChunkPage(Value):
    chunks: tuple[Evidence, ...]
    total: int
    next_offset: int | None


class FilterList(FilterValues):
    notes: tuple[str, ...] = ()


def add_browsing_tools(server: MCPServer, catalog: Catalog, principal: Principal) -> None:
    meta = {FOR_BROWSING: True}

    @server.tool(
        annotations=READ_ONLY,
        meta=meta,
        description="Read one whole document as Markdown, a page at a time. Use it when a passage from search_domain "
        "needs its context, or the user names a document. Do not use it to search.",
    )
    async def get_document(
        document: Reference, page: Annotated[int, Field(ge=1, description="The result says how many there are.")] = 1
    ) -> DocumentPage:
        with explained_to_caller():
            view = await asyncio.to_thread(catalog.get, principal, document)
            pages = _pages(view.text)
            if page > len(pages):
                raise UsageError(f"'{view.title}' ends at page {len(pages)}, so it has no page {page}.")
        return DocumentPage(
            id=view.id, title=view.title, uri=view.uri, text=pages[page - 1], page=page, pages=len(pages)
        )

    @server.tool(
        annotations=READ_ONLY,
        meta=meta,
        description="List one document's passages in order, each with its locator (page, slide, cell or lines) and "
        "link. Use it to cite exact places in a document. Do not use it to search.",
    )
    async def get_document_chunks(
        document: Reference,
        offset: Annotated[int, Field(ge=0, description="How many passages to pass over.")] = 0,
        limit: Annotated[int, Field(ge=1, le=100, description="How many passages to return.")] = 20,
    ) -> ChunkPage:
        with explained_to_caller():
            chunks, total = await asyncio.to_thread(catalog.passages, principal, document, offset, limit)
        return ChunkPage(
            chunks=tuple(chunks), total=total, next_offset=offset + limit if offset + limit < total else None
        )

    @server.tool(
        annotations=READ_ONLY,
        meta=meta,
        description="List the collections, tags, categories and projects that search_domain can filter by, each with "
        "its number of documents. Use it before filtering, rather than guessing a value.",
    )
    async def list_filters() -> FilterList:
        with explained_to_caller():
            values = dict(await asyncio.to_thread(catalog.filter_values, principal))
        return FilterList(
            **{kind: dict(list(counts.items())[:_MOST_VALUES]) for kind, counts in values.items()},
            notes=tuple(
                f"Showing the {_MOST_VALUES} commonest of {len(counts)} {kind}."
                for kind, counts in values.items()
                if len(counts) > _MOST_VALUES
            ),
        )


def _pages(text: str) -> list[str]:
    """Cut at line ends where there are any. Joined, they are the text."""
    pages, start = [], 0
    while len(text) - start > PAGE_CHARACTERS:
        end = text.rfind("\n", start + PAGE_CHARACTERS // 2, start + PAGE_CHARACTERS) + 1 or start + PAGE_CHARACTERS
        pages.append(text[start:end])
        start = end
    return [*pages, text[start:]]
