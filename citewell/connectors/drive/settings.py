"""The keys of a [connectors.NAME] table whose type is google-drive."""

import os
import re
from typing import Annotated
from urllib.parse import parse_qs, urlsplit

from pydantic import AfterValidator

from citewell.connectors.drive.files import ID, Reference
from citewell.connectors.drive.keys import USER, key_in
from citewell.connectors.errors import SignedOutError
from citewell.settings import ConnectorSettings, Name, ServiceUrl, Variable

EXAMPLE = """\
[connectors.drive]
type = "google-drive"
# The variable holds a service-account key or an authorised user's JSON, or the path of that file.
token_env = "GOOGLE_DRIVE_KEY"
# With domain-wide delegation, the user whose Drive is read.
# subject = "citewell@acme.example"
# Shared drives by name or id, and folders by address or id. With neither, all that the account can see.
# drives = ["Finance"]
# folders = ["https://drive.google.com/drive/folders/FOLDER_ID"]
"""


def folder_named(entry: str) -> Reference:
    """From a folder's id, or its address in a browser."""
    address = urlsplit(entry := entry.strip())
    query = {name: values[0] for name, values in parse_qs(address.query).items()}
    if address.scheme in ("http", "https"):
        match = re.search(r"/folders/([^/]+)", address.path)
        entry = match[1] if match else query.get("id", "")
    if not ID.fullmatch(entry):
        raise ValueError("must be a folder's address as the browser shows it, or its id, and not its name")
    return Reference(entry, query.get("resourcekey", ""))


def _folder(entry: str) -> str:
    folder_named(entry)
    return entry


def _address(subject: str) -> str:
    if not re.fullmatch(r"[^\s@]+@[^\s@]+", subject):
        raise ValueError("must be the email address of a user in your Workspace")
    return subject


class DriveSettings(ConnectorSettings):
    token_env: Variable
    drives: tuple[Name, ...] = ()
    folders: tuple[Annotated[str, AfterValidator(_folder)], ...] = ()
    subject: Annotated[str, AfterValidator(_address)] | None = None
    api_url: ServiceUrl | None = None

    @property
    def is_personal(self) -> bool:
        """Only the key tells. One that cannot be read is reported by sync, or with no sync, by the live call."""
        if self.subject:
            return False
        try:
            return bool(key_in(os.environ.get(self.token_env, "").strip(), self.token_env)["type"] == USER)
        except SignedOutError:
            return not self.sync

    def url_of(self, host: str) -> str:
        """The paths of Google's APIs do not overlap, so one proxy can stand for all their hosts."""
        return self.api_url or f"https://{host}.googleapis.com"
