"""The registry: a TOML file, or a folder of them, that names each server and whom it is for."""

import re
import tomllib
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from typing import Annotated, Self

import httpx2
from pydantic import AfterValidator, Field, TypeAdapter, ValidationError, model_validator

from citewell.auth.identity import Identity
from citewell.core.decoding import NotTextError, decode
from citewell.core.errors import UsageError
from citewell.settings import Name, Seconds, Section, ServiceUrl, TenantName, ToolMapping, Variable, first_problem

# With no underscore or dot, which end a prefix; and fit to open a URI's scheme.
_PREFIX = r"[a-z][a-z0-9-]{0,23}"
_PREFIX_RULE = "a small letter and up to 23 more small letters, digits and -"
_TENANT_NAME: TypeAdapter[str] = TypeAdapter(TenantName)


def _tenant(name: str) -> str:
    try:
        return name if name == "*" else _TENANT_NAME.validate_python(name)
    except ValidationError:
        raise ValueError("must be a tenant's name, or * for all") from None


def _callable(url: str) -> str:
    try:
        httpx2.URL(url).host.encode("idna")
    except (httpx2.InvalidURL, UnicodeError):
        raise ValueError("must be an address with a valid host name") from None
    return url


def _prefix(prefix: str) -> str:
    if prefix and not re.fullmatch(_PREFIX, prefix):
        raise ValueError(f"must be empty, or {_PREFIX_RULE}")
    return prefix


class Entry(Section):
    tenants: list[Annotated[str, AfterValidator(_tenant)]]
    url: Annotated[ServiceUrl, AfterValidator(_callable)] | None = None
    command: list[str] | None = Field(default=None, min_length=1)
    owner: str = ""
    version: str = ""
    prefix: Annotated[str, AfterValidator(_prefix)] | None = None
    groups: list[Name] | None = None
    tools: list[Name] | None = None
    audience: Name | None = None
    scope: Name | None = None
    shared: bool = False
    env: tuple[Variable, ...] = ()
    token_env: Variable | None = None
    timeout_seconds: Seconds = 90
    source: ToolMapping | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give either command or url")
        if (self.command or self.token_env) and not self.shared:
            raise ValueError(
                "it has one identity for all users. If everyone in its tenants may see its data, set shared = true"
            )
        if (self.env and self.url) or (self.token_env and self.command):
            raise ValueError("env goes with command, and token_env goes with url")
        if self.shared and (self.audience or self.scope):
            raise ValueError("audience and scope are of no use with shared = true, which sends no token of the user's")
        return self

    @property
    def own_audience(self) -> str | None:
        """None if it is sent no token of the user's."""
        return None if self.shared else self.audience or self.url

    def admits(self, identity: Identity) -> bool:
        is_tenant = identity.tenant in self.tenants or "*" in self.tenants
        return is_tenant and (self.groups is None or identity.is_among(self.groups))

    def offers(self, tool: str) -> bool:
        return self.tools is None or tool in self.tools


class _File(Section):
    servers: dict[str, Entry] = Field(default_factory=dict)


def registry_texts(path: Path) -> dict[Path, bytes]:
    try:
        files = sorted(each for each in path.glob("*.toml") if each.name[0] != ".") if path.is_dir() else [path]
        return {file: file.read_bytes() for file in files}
    except OSError as error:
        advice = "Write it, with a [servers.NAME] for each server."
        raise UsageError(f"Cannot read the registry at {error.filename}: {error.strerror}. {advice}") from error


def entries_in(texts: Mapping[Path, bytes], gateway_audience: str) -> dict[str, Entry]:
    """Each with its prefix filled in."""
    entries: dict[str, Entry] = {}
    for file, text in texts.items():
        for name, entry in _read(file, text).items():
            if name in entries or not re.fullmatch(_PREFIX, name):
                rule = "is in two files" if name in entries else f"needs a name of {_PREFIX_RULE}"
                raise UsageError(f"{file}: the server '{name}' {rule}.")
            entries[name] = entry.model_copy(update={"prefix": name if entry.prefix is None else entry.prefix})
    _require_distinct(entries, gateway_audience)
    return entries


def _read(file: Path, text: bytes) -> dict[str, Entry]:
    try:
        return _File.model_validate(tomllib.loads(decode(text))).servers
    except ValidationError as error:
        raise UsageError(f"{file}: {first_problem(error, _File)}") from error
    except (NotTextError, ValueError, RecursionError) as error:
        raise UsageError(f"Cannot read {file}: {error}. Correct the file.") from error


def _require_distinct(entries: Mapping[str, Entry], gateway_audience: str) -> None:
    audiences = {name: (entry.own_audience or "").removesuffix("/") for name, entry in entries.items()}
    for name, audience in audiences.items():
        if audience == gateway_audience.removesuffix("/"):
            raise UsageError(f"The server '{name}' has the gateway's own audience. Give it another.")
    for (first, one), (second, other) in combinations(entries.items(), 2):
        shares_a_tenant = "*" in (*one.tenants, *other.tenants) or set(one.tenants) & set(other.tenants)
        if one.prefix == other.prefix and shares_a_tenant:
            raise UsageError(f"The servers '{first}' and '{second}' have one prefix in one tenant. Change one.")
        if audiences[first] and audiences[first] == audiences[second] and one.url != other.url:
            raise UsageError(f"The servers '{first}' and '{second}' have one audience. Give each its own.")
