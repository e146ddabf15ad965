"""The caller, as a verified token tells."""

import math
from collections.abc import Collection
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Protocol

from citewell.core.access import OWNER, Principal
from citewell.core.errors import AccessDeniedError
from citewell.settings import DEFAULT_TENANT

Hop = Literal["gateway", "server", "api"]


@dataclass(frozen=True)
class Identity:
    subject: str
    tenant: str
    groups: frozenset[str] = frozenset()
    token: str = field(default="", repr=False, compare=False)  # for exchanging; never sent on
    audiences: frozenset[str] = field(default=frozenset(), compare=False)
    expires: float = field(default=math.inf, compare=False)
    is_owner: bool = False

    @cached_property
    def principal(self) -> Principal:
        """Within the tenant's own home, which no other tenant's requests open."""
        return OWNER if self.is_owner else Principal(self.subject, groups=self.groups)

    @property
    def key(self) -> str:
        return f"{self.tenant}/{self.subject}"  # a tenant's name holds no slash

    def is_among(self, names: Collection[str]) -> bool:
        return self.principal.is_among(list(names))


LOCAL_OWNER = Identity(OWNER.subject, DEFAULT_TENANT, is_owner=True)

# Set for the length of a request. It has no default, so that a call with no identity fails.
CALLER: ContextVar[Identity] = ContextVar("caller")


class BadTokenError(AccessDeniedError):
    """The message, which follows "The token", never holds any of it."""


class Verifier(Protocol):
    async def verify(self, token: str) -> Identity:
        """Raises BadTokenError; AccessDeniedError if it is sound but admits to nothing; else, if it cannot tell."""
