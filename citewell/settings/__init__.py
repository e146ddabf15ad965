"""citewell.toml: read once, checked strictly, and passed down."""

from citewell.settings.fields import Name, Seconds, Section, ServiceUrl, TenantName, Variable
from citewell.settings.loading import CONFIG_NAME, LOGIN_NAME, Settings, first_problem, load_settings, resolve_home
from citewell.settings.sections import (
    QUERY_PLACEHOLDER,
    AnswerSettings,
    ChatSettings,
    ConnectorSettings,
    ConnectorTable,
    DatabaseSettings,
    EmbeddingSettings,
    Endpoint,
    EnrichmentSettings,
    IngestSettings,
    ResultMapping,
    RetrievalSettings,
    SourceSettings,
    ToolMapping,
)
from citewell.settings.storage import GraphSettings, StoreSettings
from citewell.settings.team import DEFAULT_TENANT, GATEWAY_PORT, AuthSettings, GrantSettings, MtlsSettings, OAuthClient

__all__ = [
    "CONFIG_NAME",
    "DEFAULT_TENANT",
    "GATEWAY_PORT",
    "LOGIN_NAME",
    "QUERY_PLACEHOLDER",
    "AnswerSettings",
    "AuthSettings",
    "ChatSettings",
    "ConnectorSettings",
    "ConnectorTable",
    "DatabaseSettings",
    "EmbeddingSettings",
    "Endpoint",
    "EnrichmentSettings",
    "GrantSettings",
    "GraphSettings",
    "IngestSettings",
    "MtlsSettings",
    "Name",
    "OAuthClient",
    "ResultMapping",
    "RetrievalSettings",
    "Seconds",
    "Section",
    "ServiceUrl",
    "Settings",
    "SourceSettings",
    "StoreSettings",
    "TenantName",
    "ToolMapping",
    "Variable",
    "first_problem",
    "load_settings",
    "resolve_home",
]
