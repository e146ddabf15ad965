"""The kinds of value that settings take."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from citewell.core.errors import UsageError
from citewell.core.filters import checked_collection
from citewell.core.hosts import is_private_channel, origin_of
from citewell.core.names import is_web_address
from citewell.core.periods import zone_named


def _web_address(url: str) -> str:
    if not is_web_address(url):
        raise ValueError("must be an address that starts with http:// or https://")
    return url


def _service_address(url: str) -> str:
    parts = urlsplit(url := _web_address(url.strip()))
    if "@" in parts.netloc or parts.query or parts.fragment or not re.fullmatch(r"[^\s\\]+", url) or parts.port == 0:
        raise ValueError("must be the service's address alone, with no user, password, query or fragment")
    return url.rstrip("/")


def _private_address(url: str) -> str:
    """As it is written, since an issuer is compared letter for letter."""
    if not is_private_channel(_service_address(url)):
        raise ValueError("must start with https://, or with http:// on this machine")
    return url.strip()


def _gateway_address(url: str) -> str:
    if urlsplit(url).path.rstrip("/") not in ("", "/mcp"):
        raise ValueError("must have a host of its own, as in https://citewell.example.com/mcp")
    return f"{origin_of(url)}/mcp"


def _variable(name: str) -> str:
    """The message never holds the value, which may be a token pasted in by mistake."""
    if not re.fullmatch(r"[A-Za-z_]\w{0,63}", name, re.ASCII) or (len(name) > 30 and not name.isupper()):
        raise ValueError("must be the name of an environment variable, such as JIRA_TOKEN, and not the secret itself")
    return name


def _collection(name: str) -> str:
    try:
        return checked_collection(name)
    except UsageError as error:
        raise ValueError(str(error).rstrip(".")) from error


def _identity(entry: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*:.+|[^\s:@]+@[^\s:@]+", entry.strip()):
        raise ValueError("must be an email address, CONNECTOR:ACCOUNT or CONNECTOR:group:GROUP")
    return entry


def _time_zone(name: str) -> str:
    try:
        zone_named(name)
    except UsageError as error:
        raise ValueError("must be a time zone such as Europe/London or UTC") from error
    return name


Url = Annotated[str, AfterValidator(_web_address)]
ServiceUrl = Annotated[str, AfterValidator(_service_address)]
PrivateUrl = Annotated[str, AfterValidator(_private_address)]
Name = Annotated[str, Field(min_length=1)]
Variable = Annotated[str, AfterValidator(_variable)]
Key = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]*$")]
TenantName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]
Scope = Annotated[str, Field(pattern=r"^[!#-\[\]-~]+$")]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
TimeZone = Annotated[str, AfterValidator(_time_zone)]
Collection = Annotated[str, AfterValidator(_collection)]
IdentityEntry = Annotated[str, AfterValidator(_identity)]
GatewayUrl = Annotated[PrivateUrl, AfterValidator(_gateway_address)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
