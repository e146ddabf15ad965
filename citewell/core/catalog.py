"""What the index holds, as people and MCP clients browse it."""

from datetime import datetime
from typing import Protocol

from pydantic import Field

from citewell.core.access import Principal
from citewell.core.evidence import DocumentView, Evidence, Value


class CollectionView(Value):
    name: str
    description: str = ""
    requires_approval: bool = False
    documents: int = 0
    pending: int = Field(default=0, description="Passages that wait for approval.")
    withdrawn: int = 0


class Root(Value):
    """A file or folder that was ingested."""

    path: str
    collection: str
    documents: int
    synced: datetime | None  # when it was last read to its end


class FilterValues(Value):
    """Each value in use, with the number of documents that have it."""

    collections: dict[str, int]
    tags: dict[str, int]
    categories: dict[str, int]
    projects: dict[str, int]


class Catalog(Protocol):
    """A reference is a document's id, URI, path or title. An unknown one raises NoDocumentError."""

    def get(self, principal: Principal, reference: str) -> DocumentView: ...

    def passages(self, principal: Principal, reference: str, offset: int, limit: int) -> tuple[list[Evidence], int]:
        """Some of its passages in order, and how many it has."""

    def filter_values(self, principal: Principal) -> FilterValues: ...
