"""What Confluence and Jira share: how they are addressed, sign in and throttle."""

import time
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import model_validator

from citewell.connectors.http import Reply
from citewell.connectors.site import Site
from citewell.settings import ConnectorSettings, Name, ServiceUrl, Variable

_CLOUD_HOSTS = (".atlassian.net", ".jira.com")
_SIGNED_OUT = ("AUTHENTICATED_FAILED", "AUTHENTICATION_DENIED")


class AtlassianSettings(ConnectorSettings):
    url: ServiceUrl
    token_env: Variable
    email: Name | None = None
    deployment: Literal["cloud", "data-center"] | None = None
    api_url: ServiceUrl | None = None  # where calls go, if not to `url`: api.atlassian.com for a scoped token
    attachments: bool = True

    @model_validator(mode="after")
    def _signs_in(self) -> Self:
        if self.is_cloud and not self.email:  # Cloud takes a bare API token for nobody, and lists nothing
            raise ValueError("set email to the address of the account that made the API token")
        return self

    @property
    def is_cloud(self) -> bool:
        if self.deployment:
            return self.deployment == "cloud"
        return bool(self.email) or (urlsplit(self.url).hostname or "").endswith(_CLOUD_HOSTS)

    @property
    def basic_user(self) -> str:
        return self.email or "" if self.is_cloud else ""


class AtlassianSite(Site):
    def is_signed_out(self, reply: Reply) -> bool:
        """An expired token may get 200 and what anonymous users see, with only this header to show it."""
        reason = reply.headers.get("x-seraph-loginreason", "")
        return reply.status == 401 or any(sign in reason for sign in _SIGNED_OUT)

    def throttle(self, reply: Reply) -> float | None:
        is_spent = reply.headers.get("x-ratelimit-remaining") == "0" or "retry-after" in reply.headers
        seconds = super().throttle(reply if reply.status != 403 or not is_spent else replace(reply, status=429))
        if seconds == 0 and "retry-after" not in reply.headers:
            with suppress(KeyError, ValueError):
                return max(0.0, datetime.fromisoformat(reply.headers["x-ratelimit-reset"]).timestamp() - time.time())
        return seconds
