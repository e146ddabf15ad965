"""Checks an identity provider's access tokens."""

from collections.abc import Mapping, Sequence
from typing import Any

import jwt

from citewell.auth.identity import BadTokenError, Hop, Identity
from citewell.auth.provider import Provider
from citewell.core.errors import AccessDeniedError
from citewell.settings import DEFAULT_TENANT, AuthSettings

# Never `none`, nor a shared secret, for which a public key could be passed off.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_CLOCK_SKEW = 10
_REASONS = (
    (jwt.ExpiredSignatureError, "has expired"),
    (jwt.ImmatureSignatureError, "is not valid yet"),
    (jwt.InvalidIssuerError, "is from another issuer"),
    (jwt.InvalidAudienceError, "is meant for another service"),
    (jwt.MissingRequiredClaimError, "lacks an issuer, audience or expiry"),
)


class MissingScopeError(AccessDeniedError):
    pass


class JwtVerifier:
    def __init__(self, provider: Provider, service: Hop, audience: str, settings: AuthSettings) -> None:
        self._provider = provider
        self._service = service
        self._audience = audience
        self._settings = settings

    async def verify(self, token: str) -> Identity:
        try:
            header = jwt.get_unverified_header(token)
        except jwt.PyJWTError as error:
            raise BadTokenError("is not a JWT") from error
        keys = await self._provider.keys(header.get("kid"))
        claims = checked_claims(token, [key.key for key in keys], _ALGORITHMS, self._provider.issuer, self._audience)
        # Some providers exchange a token only if it names the gateway's client too.
        if len(audiences_in(claims)) > 1 and self._service != "gateway":
            raise BadTokenError("is valid at another service too")
        self._require_scope(claims)
        return self._identity(token, claims)

    def _require_scope(self, claims: Mapping[str, Any]) -> None:
        """An ID token has none, nor has one that Entra gives to an application with no user."""
        if not (wanted := self._settings.scope):
            return
        granted = {scope for name in ("scope", "scp") for each in _texts(claims.get(name)) for scope in each.split()}
        if self._service == "server":  # whose token has whichever the registry asks for
            if not granted:
                raise MissingScopeError("The token has no scope. Give the server one in the registry.")
        elif not granted & {wanted, wanted.rpartition("/")[2]}:  # Entra asks for api://app/NAME, and gives NAME
            raise MissingScopeError(f"The token lacks the scope {wanted}.")

    def _identity(self, token: str, claims: Mapping[str, Any]) -> Identity:
        settings = self._settings
        # Without them, what the user may read would seem not to exist.
        if isinstance(elsewhere := claims.get("_claim_names"), dict) and settings.groups_claim in elsewhere:
            raise AccessDeniedError(
                "You are in too many groups for a token. Have the provider send only those assigned to Citewell."
            )
        if settings.user_claim == "email" and claims.get("email_verified") in (False, "false"):
            raise AccessDeniedError("The provider has not verified this account's email address.")
        return Identity(
            subject=_one_name(claims, settings.user_claim),
            tenant=_one_name(claims, settings.tenant_claim) if settings.tenant_claim else DEFAULT_TENANT,
            groups=frozenset(_texts(claims.get(settings.groups_claim))),
            token=token,
            audiences=audiences_in(claims),
            expires=float(claims["exp"]),
        )


def checked_claims(
    token: str, keys: Sequence[Any], algorithms: Sequence[str], issuer: str, audience: str
) -> dict[str, Any]:
    spellings = [audience, audience.removesuffix("/"), f"{audience.removesuffix('/')}/"]
    for key in keys:
        try:
            return jwt.decode(
                token,
                key,
                list(algorithms),
                {"require": ["exp", "iss", "aud"]},
                audience=spellings,
                issuer=issuer,
                leeway=_CLOCK_SKEW,
            )
        except (jwt.PyJWTError, TypeError, ValueError) as error:  # the last two, for a key of another kind
            if reason := next((reason for kind, reason in _REASONS if isinstance(error, kind)), None):
                raise BadTokenError(reason) from error
    raise BadTokenError("is not signed by the issuer's keys")


def audiences_in(claims: Mapping[str, Any]) -> frozenset[str]:
    return frozenset(audience.removesuffix("/") for audience in _texts(claims.get("aud")))


def _texts(value: Any) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str) and each]


def _one_name(claims: Mapping[str, Any], claim: str) -> str:
    if len(names := _texts(claims.get(claim))) != 1 or not (names[0].isprintable() and names[0].strip()):
        raise AccessDeniedError(f"The token needs one name in the claim '{claim}'. Have the provider add it.")
    return names[0]
