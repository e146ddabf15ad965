"""The keys of a Jira connector."""

import re
from typing import Annotated

from pydantic import AfterValidator

from citewell.connectors.atlassian.site import AtlassianSettings

EXAMPLE = """\
[connectors.jira]
type = "jira"
url = "https://example.atlassian.net"
email = "you@example.com"  # Cloud only: the account that made the API token
token_env = "JIRA_TOKEN"
# projects = ["DATA", "FIN"]  # default: every project that the account can browse
# jql = "created >= -730d"  # only the issues that match
# attachments = false
# allow_writes = true  # for `citewell serve tracker-write`
"""


def _project_key(written: str) -> str:
    if not re.fullmatch(r"[^\W\d_]\w*", key := written.strip()):
        raise ValueError(f"'{written}' is not a project's key; use the part of an issue's key before the dash")
    return key.upper()


class JiraSettings(AtlassianSettings):
    projects: list[Annotated[str, AfterValidator(_project_key)]] = []  # noqa: RUF012
    jql: str = ""
    allow_writes: bool = False
