"""citewell.toml: read once, checked strictly, and passed down."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import platformdirs
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from citewell.core.decoding import NotTextError, decode
from citewell.core.errors import UsageError
from citewell.core.names import is_web_address
from citewell.core.periods import zone_named

CONFIG_NAME = "citewell.toml"
QUERY_PLACEHOLDER = "{query}"


def _web_address(url: str) -> str:
    if not is_web_address(url):
        raise ValueError("must be an address that starts with http:// or https://")
    return url


def _time_zone(name: str) -> str:
    try:
        zone_named(name)
    except UsageError as error:
        raise ValueError("must be a time zone such as Europe/London or UTC") from error
    return name


Url = Annotated[str, AfterValidator(_web_address)]
Name = Annotated[str, Field(min_length=1)]
Key = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]*$")]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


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
    max_tool_calls: int = Field(default=24, ge=1)
    max_model_tokens: int = Field(default=40_000, ge=1)
    max_seconds: Seconds = 600
    evidence_tokens: int = Field(default=3000, ge=200)
    source_timeout_seconds: Seconds = 90
    time_zone: Annotated[str, AfterValidator(_time_zone)] | None = None


class ResultMapping(Section):
    """Where the parts of a piece of evidence are in a tool's result: dotted paths, or {path} templates."""

    items: str = ""
    text: Name = "text"
    uri: Name = "uri"
    title: Name = "title"
    id: Name = "id"
    locator: Name = "locator"
    updated: Name = "updated"


class SourceSettings(Section):
    command: list[str] | None = Field(default=None, min_length=1)
    env: list[Name] = []
    url: Url | None = None
    token_env: Name | None = None
    tool: Name
    description: str | None = None
    arguments: dict[str, Any] | None = None
    results: ResultMapping = ResultMapping()
    readers: list[Name] = []
    timeout_seconds: Seconds | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give either command or url")
        if self.arguments is not None and QUERY_PLACEHOLDER not in repr(self.arguments):
            raise ValueError(f"one of the arguments must hold {QUERY_PLACEHOLDER}")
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


class Settings(Section):
    model: ChatSettings = ChatSettings()
    embeddings: EmbeddingSettings = EmbeddingSettings()
    retrieval: RetrievalSettings = RetrievalSettings()
    answer: AnswerSettings = AnswerSettings()
    lineage: LineageSettings = LineageSettings()
    ingest: IngestSettings = IngestSettings()
    enrichment: EnrichmentSettings = EnrichmentSettings()
    tracing: TracingSettings = TracingSettings()
    sources: dict[Key, SourceSettings] = {}
    databases: dict[Key, DatabaseSettings] = {}


def resolve_home(home: str | os.PathLike[str] | None) -> Path:
    chosen = home or os.environ.get("CITEWELL_HOME") or platformdirs.user_data_dir("citewell", appauthor=False)
    return Path(chosen).expanduser().resolve()


def load_settings(home: Path, model: str | None = None, base_url: str | None = None) -> Settings:
    """The home's settings, with the chat model given on the command line laid over them."""
    path = home / CONFIG_NAME
    try:
        settings = Settings.model_validate(tomllib.loads(decode(path.read_bytes())) if path.exists() else {})
    except (OSError, NotTextError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"Cannot read {path}: {error}. Correct the file and try again.") from error
    except ValidationError as error:
        raise UsageError(f"{path}: {first_problem(error)}") from error
    if settings.enrichment != EnrichmentSettings() and not settings.model.name:
        raise UsageError(f"{path}: enrichment needs a chat model. Set model.name, or turn enrichment off.")
    if base_url is not None and not is_web_address(base_url):
        raise UsageError("--base-url must start with http:// or https://, as in http://localhost:11434/v1.")
    if base_url and not (model or settings.model.name):
        raise UsageError("--base-url needs --model: name the model that the server should use.")
    given = {key: value for key, value in (("name", model), ("base_url", base_url)) if value}
    if base_url and base_url != settings.model.base_url:
        # The configured key belongs to the configured server.
        settings = settings.model_copy(update={"model": settings.model.model_copy(update={"api_key_env": None})})
    return settings.model_copy(update={"model": settings.model.model_copy(update=given)})


def first_problem(error: ValidationError) -> str:
    """What is wrong with settings, by dotted key, and what to do about it."""
    problems = error.errors()
    # A misspelt key also shows up as a missing one; the misspelling is the cause.
    problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
    location = [str(part) for part in problem["loc"]]
    key = ".".join(location)
    if problem["type"] != "extra_forbidden":
        return f"{key}: {problem['msg'].removeprefix('Value error, ')}. Correct it and try again."
    known = list(_section_at(location[:-1]).model_fields)
    close = difflib.get_close_matches(location[-1], known, n=1)
    advice = f"Did you mean '{close[0]}'?" if close else f"Use one of: {', '.join(known)}."
    return f"unknown key '{key}'. {advice}"


def _section_at(location: list[str]) -> type[BaseModel]:
    section: Any = Settings
    named = {"sources": SourceSettings, "databases": DatabaseSettings}
    if location and location[0] in named:
        section, location = named[location[0]], location[2:]
    for name in location:
        section = section.model_fields[name].annotation
    return section  # type: ignore[no-any-return]
