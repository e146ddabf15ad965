"""Reads a home's settings, and says what is wrong with them."""

import difflib
import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from types import UnionType
from typing import Any, Self, get_args, get_origin

import platformdirs
from pydantic import BaseModel, ValidationError, model_validator

from citewell.core.decoding import NotTextError, decode
from citewell.core.errors import UsageError
from citewell.core.names import is_web_address
from citewell.settings.fields import (
    IdentityEntry,
    Key,
    Name,
    Section,
    TenantName,
)
from citewell.settings.sections import (
    AnswerSettings,
    ChatSettings,
    ConnectorTable,
    DatabaseSettings,
    EmbeddingSettings,
    EnrichmentSettings,
    IngestSettings,
    LineageSettings,
    RetrievalSettings,
    SourceSettings,
    TracingSettings,
)
from citewell.settings.storage import GraphSettings, StoreSettings
from citewell.settings.team import (
    DEFAULT_TENANT,
    AuthSettings,
    GatewaySettings,
    MtlsSettings,
    TenantSettings,
)

CONFIG_NAME = "citewell.toml"
LOGIN_NAME = "login.json"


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
    connectors: dict[Key, ConnectorTable] = {}
    identities: dict[Name, list[IdentityEntry]] = {}
    store: StoreSettings | None = None
    graph: GraphSettings | None = None
    auth: AuthSettings | None = None
    gateway: GatewaySettings = GatewaySettings()
    mtls: MtlsSettings | None = None
    tenants: dict[TenantName, TenantSettings] = {}

    @model_validator(mode="after")
    def _tells_tenants_apart(self) -> Self:
        if self.tenants and not (self.auth and (self.auth.tenant_claim or not self.auth.issuer)):
            raise ValueError("[tenants] needs [auth], with a tenant_claim if it has an issuer")
        if self.auth and self.auth.tenant_claim and not self.tenants:
            raise ValueError("auth.tenant_claim needs a [tenants.NAME] for each value that is admitted")
        return self

    @property
    def tenant_names(self) -> list[str]:
        return list(self.tenants) or [DEFAULT_TENANT]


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


def first_problem(error: ValidationError, model: type[BaseModel] = Settings, within: Sequence[str] = ()) -> str:
    """What is wrong with settings, by dotted key, and what to do about it."""
    problems = error.errors()
    # A misspelt key also shows up as a missing one; the misspelling is the cause.
    problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
    location = [str(part) for part in problem["loc"]]
    key = ".".join([*within, *location])
    if problem["type"] != "extra_forbidden":
        return f"{f'{key}: ' * bool(key)}{problem['msg'].removeprefix('Value error, ')}. Correct it and try again."
    known = list(_section_at(model, location[:-1]).model_fields)
    close = difflib.get_close_matches(location[-1], known, n=1)
    advice = f"Did you mean '{close[0]}'?" if close else f"Use one of: {', '.join(known)}."
    return f"unknown key '{key}'. {advice}"


def _section_at(section: Any, location: Sequence[str]) -> type[BaseModel]:
    for name in location:
        is_named = get_origin(section) in (dict, list)
        section = get_args(section)[-1] if is_named else section.model_fields[name].annotation
        section = get_args(section)[0] if get_origin(section) is UnionType else section  # an optional table
    return section  # type: ignore[no-any-return]
