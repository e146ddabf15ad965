"""What a connector is written against. Everything else in this package is private."""

from citewell.connectors.connector import Connector
from citewell.connectors.errors import RefusedError, SignedOutError, SourceError
from citewell.connectors.site import Site
from citewell.connectors.values import Check, Content, Cursor, File, Item, Unchanged, Unlisted
from citewell.core.grants import Access, Account, Audience, Domain, Group
from citewell.settings import ConnectorSettings

__all__ = [
    "Access",
    "Account",
    "Audience",
    "Check",
    "Connector",
    "ConnectorSettings",
    "Content",
    "Cursor",
    "Domain",
    "File",
    "Group",
    "Item",
    "RefusedError",
    "SignedOutError",
    "Site",
    "SourceError",
    "Unchanged",
    "Unlisted",
]
