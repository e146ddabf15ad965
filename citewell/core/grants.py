"""Who may read something, as the system that holds it says."""

from dataclasses import dataclass
from enum import Enum


@dataclass(frozen=True)
class Account:
    id: str  # one that a rename leaves alone
    email: str = ""
    name: str = ""  # a unique login or user name, never a display name


@dataclass(frozen=True)
class Group:
    """Any set of accounts with an id: also a role, a security level, or all licensed users."""

    id: str
    name: str = ""


@dataclass(frozen=True)
class Domain:
    """Everyone with an address there."""

    name: str


class Audience(Enum):
    PUBLIC = "public"  # readable without signing in
    UNKNOWN = "unknown"  # the source would not say; stands for `readers_if_unknown`


Grantee = Account | Group | Domain | Audience

# Levels that must all be met, each by any one of its grantees. No levels, or an empty one, means nobody.
Access = tuple[tuple[Grantee, ...], ...]
