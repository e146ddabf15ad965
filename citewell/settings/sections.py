"""The tables of citewell.toml for models, search and sources."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from citewell.core.document import DEFAULT_COLLECTION
from citewell.settings.fields import Collection, Name, Seconds, Section, TimeZone, Url, Variable

QUERY_PLACEHOLDER = "{query}"


class Endpoint(Section):
    base_url: Url | None = None
    api_key_env: Name | None = None
    api_version: Name | None = None
    timeout_seconds: Seconds = 120


class ChatSettings(Endpoint):
    name: Name | None = None
    context_tokens: int = Field(default=4096, ge=2048)
    max_output_tokens: int = Field(default=800, ge=64)
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None

    @model_validator(mode="after")
    def _room_for_a_prompt(self) -> Self:
        if self.context_tokens - self.max_output_tokens < 1024:
            raise ValueError("context_tokens must exceed max_output_tokens by at least 1024")
        return self


class EmbeddingSettings(Endpoint):
    model: Name = "sentence-transformers/all-MiniLM-L6-v2"
    batch_size: int = Field(default=32, ge=1, le=2048)


class RetrievalSettings(Section):
    reranker: Name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    rerank_candidates: int = Field(default=20, ge=0, le=200)
    fusion: Literal["scores", "rrf"] = "scores"
    keyword_weight: float = Field(default=0.5, ge=0, le=1)
    document_weight: float = Field(default=0.5, ge=0, le=1)
    graph_hops: int = Field(default=2, ge=0, le=2)


class AnswerSettings(Section):
    entailment_model: Name = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    max_rounds: int = Field(default=3, ge=1, le=10)
    max_tool_calls: int = Field(default=48, ge=1)
    max_model_tokens: int = Field(default=40_000, ge=1)
    max_seconds: Seconds = 600
    evidence_tokens: int = Field(default=3000, ge=200)
    source_timeout_seconds: Seconds = 90
    time_zone: TimeZone | None = None


class ResultMapping(Section):
    """Where the parts of a piece of evidence are in a tool's result: dotted paths, or {path} templates."""

    items: str = ""
    text: Name = "text"
    uri: Name = "uri"
    title: Name = "title"
    id: Name = "id"
    locator: Name = "locator"
    updated: Name = "updated"


class ToolMapping(Section):
    """How another server's tool is searched with, and how its results are read."""

    tool: Name
    description: str | None = None
    arguments: dict[str, Any] | None = None
    results: ResultMapping = ResultMapping()

    @model_validator(mode="after")
    def _takes_a_query(self) -> Self:
        if self.arguments is not None and QUERY_PLACEHOLDER not in repr(self.arguments):
            raise ValueError(f"one of the arguments must hold {QUERY_PLACEHOLDER}")
        return self


class SourceSettings(ToolMapping):
    command: list[str] | None = Field(default=None, min_length=1)
    env: list[Name] = []
    url: Url | None = None
    token_env: Name | None = None
    readers: list[Name] = []
    timeout_seconds: Seconds | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give either command or url")
        return self


class DatabaseSettings(Section):
    path: Name | None = None  # a DuckDB or SQLite file, or a folder of Parquet or CSV files; relative to the home
    url_env: Name | None = None  # the variable that holds a postgresql:// URL
    readers: list[Name] = []
    max_rows: int = Field(default=1000, ge=1, le=100_000)
    timeout_seconds: Seconds = 30

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.path is None) == (self.url_env is None):
            raise ValueError("give either path or url_env")
        return self


class ConnectorTable(BaseModel):
    """Its other keys are checked by the connector that `type` names."""

    model_config = ConfigDict(extra="allow", frozen=True)
    type: Name


class ConnectorSettings(Section):
    """The keys of every connector. A subclass adds its own."""

    type: Name
    token_env: Variable | None = None
    sync: bool = True
    live: bool = True
    collection: Collection = DEFAULT_COLLECTION
    readers_if_unknown: list[Name] = []
    readers_minutes: float = Field(default=60, ge=0, le=7 * 24 * 60)
    max_file_mb: int = Field(default=50, ge=1, le=200)
    timeout_seconds: Seconds = 30

    @property
    def basic_user(self) -> str:
        """The name that goes with the token, where a service wants Basic authentication."""
        return ""

    @property
    def is_personal(self) -> bool:
        """Whether the token may be a person's own. An app's or a service account's never makes a live call."""
        return True

    @property
    def max_file_bytes(self) -> int:
        return self.max_file_mb * 2**20


class LineageSettings(Section):
    lookback_days: int = Field(default=7, ge=0, le=366)


class IngestSettings(Section):
    converter: Literal["built-in", "docling"] = "built-in"
    ocr_languages: str = Field(default="eng", pattern=r"^\w+(\+\w+)*$")
    timeout_seconds: float = Field(default=120, gt=0, le=86_400)


class EnrichmentSettings(Section):
    pictures: bool = False
    code: bool = False
    entities: bool = False


class TracingSettings(Section):
    keep: int = Field(default=1000, ge=0)
    otlp_endpoint: Url | None = None
