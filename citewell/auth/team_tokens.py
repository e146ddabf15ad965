"""For a team with no identity provider: tokens that Citewell makes, and the short ones that follow them on each hop."""

import asyncio
import secrets
import time
from collections.abc import Sequence

import jwt

from citewell.auth.identity import BadTokenError, Identity
from citewell.auth.jwts import audiences_in, checked_claims
from citewell.auth.sealing import Secret
from citewell.core.document import sha256
from citewell.core.tokens import Service, TeamToken, TokenStore

_PREFIX = "cw_"
_ISSUER = "citewell-gateway"
_HOP_SECONDS = 60


def create_token(
    store: TokenStore, user: str, groups: Sequence[str], tenant: str, service: Service, days: float
) -> tuple[TeamToken, str]:
    """Only its hash is kept. It is random and long, so a slow hash would add nothing."""
    key, now = secrets.token_hex(4), time.time()
    text = f"{_PREFIX}{key}_{secrets.token_urlsafe(32)}"
    token = TeamToken(key, user, tuple(groups), tenant, service, created=now, expires=now + days * 86_400)
    store.add(token, sha256(text))
    return token, text


class TeamTokenVerifier:
    """Looks each one up every time, so that a revocation holds at once."""

    def __init__(self, store: TokenStore, service: Service) -> None:
        self._store = store
        self._service = service

    async def verify(self, token: str) -> Identity:
        if not (found := await asyncio.to_thread(self._store.with_hash, sha256(token))):
            raise BadTokenError("is unknown or was revoked")
        if found.expires <= time.time():
            raise BadTokenError("has expired")
        if found.service != self._service:
            raise BadTokenError("is meant for another service")
        return Identity(found.user, found.tenant, frozenset(found.groups), token, expires=found.expires)


class HopTokens:
    """Made by the gateway for one server, which checks them with the same secret."""

    def __init__(self, secret: Secret) -> None:
        self._key = secret.key_for("hops")

    async def exchange(self, identity: Identity, audience: str, scope: str | None) -> tuple[str, float]:
        expires = int(time.time()) + _HOP_SECONDS
        who = {"sub": identity.subject, "tenant": identity.tenant, "groups": sorted(identity.groups)}
        return jwt.encode({"iss": _ISSUER, "aud": audience, "exp": expires, **who}, self._key, "HS256"), expires


class HopTokenVerifier:
    def __init__(self, secret: Secret, audience: str) -> None:
        self._key = secret.key_for("hops")
        self._audience = audience

    async def verify(self, token: str) -> Identity:
        claims = checked_claims(token, [self._key], ["HS256"], _ISSUER, self._audience)
        return Identity(
            claims["sub"], claims["tenant"], frozenset(claims["groups"]), token, audiences_in(claims), claims["exp"]
        )
