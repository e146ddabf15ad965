"""Whose token a call carries."""

import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Protocol

from citewell.connectors.errors import SignedOutError
from citewell.core.access import Principal
from citewell.settings import ConnectorSettings


@dataclass(frozen=True)
class Credential:
    secret: str = field(repr=False)
    user: str = ""  # with one, the secret is sent as Basic; without, as Bearer
    advice: str = ""  # what to do when it is refused


CredentialSource = Callable[[], Awaitable[Credential]]


class Credentials(Protocol):
    """Live servers get every token here, and never fall back to another."""

    def serves(self, principal: Principal, connector: str, settings: ConnectorSettings) -> bool:
        """Whether this user can be spoken for. If not, the connector is not offered to them."""

    async def of(self, principal: Principal, connector: str, settings: ConnectorSettings) -> Credential:
        """Raises AccessDeniedError if there is none."""


class PersonalTokens:
    """On a laptop, the token that syncs is the owner's own. It speaks for nobody else."""

    def serves(self, principal: Principal, connector: str, settings: ConnectorSettings) -> bool:
        return principal.is_owner and settings.is_personal

    async def of(self, principal: Principal, connector: str, settings: ConnectorSettings) -> Credential:
        if not self.serves(principal, connector, settings):
            raise SignedOutError(f"There is no token of {principal.subject}'s own for {connector}.")
        return await configured_credential(connector, settings)


async def configured_credential(connector: str, settings: ConnectorSettings) -> Credential:
    variable = settings.token_env
    if variable is None:
        raise SignedOutError(f"No token is named. Set token_env in [connectors.{connector}].")
    if not (secret := os.environ.get(variable, "").strip()):
        raise SignedOutError(f"The environment variable {variable} is not set. Set it to the token for {connector}.")
    return Credential(secret, settings.basic_user, f"The token in {variable} may have expired; make a new one.")
