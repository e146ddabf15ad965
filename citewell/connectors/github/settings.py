"""The keys of a GitHub connector."""

import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from citewell.settings import ConnectorSettings, ServiceUrl, Variable

_PUBLIC_API = "https://api.github.com"
_ENTRY = re.compile(r"[A-Za-z0-9][\w-]{0,38}(?:/(?!\.\.?$)[\w.-]{1,100})?", re.ASCII)

EXAMPLE = """\
[connectors.github]
type = "github"
repos = ["acme/warehouse"]  # each is owner/name, or an owner for all of its repositories
token_env = "GITHUB_TOKEN"  # a token that reads metadata, contents, issues and pull requests
# url = "https://github.acme.example"  # for GitHub Enterprise
# history_days = 365  # how far back commits are read
# To sync as a GitHub App, give these three in place of token_env.
# app_id = 123456
# installation_id = 7654321
# private_key_env = "GITHUB_APP_KEY"
"""


def _entry(entry: str) -> str:
    if not _ENTRY.fullmatch(entry := entry.strip()) or entry.endswith(".git"):
        raise ValueError("must be owner/name, such as acme/warehouse, or an owner alone")
    return entry


def _site(url: str) -> str:
    if urlsplit(url).path not in ("", "/api/v3"):
        raise ValueError("must be the site's address, such as https://github.acme.example; repositories go in repos")
    return url


class GitHubSettings(ConnectorSettings):
    repos: list[Annotated[str, AfterValidator(_entry)]] = Field(min_length=1)
    url: Annotated[ServiceUrl, AfterValidator(_site)] = "https://github.com"
    history_days: int = Field(default=365, ge=1, le=36_500)
    app_id: int | None = Field(default=None, ge=1)
    installation_id: int | None = Field(default=None, ge=1)
    private_key_env: Variable | None = None

    @model_validator(mode="after")
    def _one_way_to_sign_in(self) -> Self:
        of_app = (self.app_id, self.installation_id, self.private_key_env)
        if any(of_app) and not all(of_app):
            raise ValueError("a GitHub App needs all of app_id, installation_id and private_key_env")
        if self.app_id and self.token_env:
            raise ValueError("give token_env or the keys of a GitHub App, not both")
        return self

    @property
    def is_personal(self) -> bool:
        return self.app_id is None

    @property
    def api_url(self) -> str:
        """GitHub's own hosts keep the API on a subdomain; Enterprise Server keeps it under a path."""
        parts = urlsplit(self.url)
        host = (parts.hostname or "").removeprefix("www.").removeprefix("api.")
        if host == "github.com" or host.endswith(".ghe.com"):
            return f"https://api.{host}"
        return f"{parts.scheme}://{parts.netloc}/api/v3"

    @property
    def is_enterprise(self) -> bool:
        return self.api_url != _PUBLIC_API

    @property
    def named(self) -> list[str]:
        return [entry for entry in self._entries if "/" in entry]

    @property
    def owners(self) -> list[str]:
        return [entry for entry in self._entries if "/" not in entry]

    @property
    def _entries(self) -> list[str]:
        return list({entry.lower(): entry for entry in self.repos}.values())
