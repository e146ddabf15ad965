"""What a sync did."""

from pydantic import BaseModel, Field

from citewell.ingest.report import IngestReport, Problem


class ConnectorReport(BaseModel):
    name: str
    added: int = 0  # documents, like the next two
    updated: int = 0
    removed: int = 0
    unchanged: int = 0  # items, of which one may hold several documents
    failed: list[Problem] = []
    skipped: list[Problem] = []
    notes: list[str] = []
    is_complete: bool = False  # everything was listed, so deletions were applied
    readers_refreshed: bool = False


class SyncReport(IngestReport):
    """The sums, and each connector's own."""

    connectors: list[ConnectorReport] = Field(default_factory=list)
