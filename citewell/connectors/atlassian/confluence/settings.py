"""The keys of a Confluence connector."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from citewell.connectors.atlassian.site import AtlassianSettings

EXAMPLE = """\
[connectors.confluence]
type = "confluence"
url = "https://acme.atlassian.net/wiki"
email = "ana@acme.example"  # the account that made the API token; leave it out for Data Center
token_env = "CONFLUENCE_TOKEN"
# spaces = ["DATA", "FIN"]  # by key; without it, all but personal spaces
# attachments = false
"""

_KEY = re.compile(r"~[^\s,/]+|\w[\w-]*")


def _space_key(value: str) -> str:
    if not _KEY.fullmatch(value):
        raise ValueError("give a space's key, such as DATA, which follows /spaces/ or /display/ in its address")
    return value


class ConfluenceSettings(AtlassianSettings):
    spaces: list[Annotated[str, AfterValidator(_space_key)]] = Field(default_factory=list)

    @property
    def web_root(self) -> str:
        return self._root(self.url)

    @property
    def api_root(self) -> str:
        return self._root(self.api_url or self.url)

    def covers(self, *keys: str) -> bool:
        """Whether the space with these keys is among those to be read."""
        if not self.spaces:
            return not any(key.startswith("~") for key in keys)
        return not {key.casefold() for key in keys}.isdisjoint(map(str.casefold, self.spaces))

    def _root(self, address: str) -> str:
        address = address.rstrip("/")
        return f"{address.removesuffix('/wiki')}/wiki" if self.is_cloud else address
