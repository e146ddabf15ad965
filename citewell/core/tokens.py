"""What authentication keeps, and what it needs from a store."""

from dataclasses import dataclass
from typing import Literal, Protocol

Service = Literal["gateway", "api"]


@dataclass(frozen=True)
class TeamToken:
    """All but its secret. Times are in seconds since the epoch."""

    id: str
    user: str
    groups: tuple[str, ...]
    tenant: str
    service: Service
    created: float
    expires: float


class TokenStore(Protocol):
    def add(self, token: TeamToken, digest: str) -> None: ...

    def with_hash(self, digest: str) -> TeamToken | None: ...


class Vault(Protocol):
    """Small values that replicas share."""

    def get(self, key: str) -> str | None: ...

    def swap(self, key: str, expected: str | None, value: str | None, seconds: float | None) -> bool:
        """Sets it for that long, or with None deletes it, only if it still is as expected."""
