"""How a Databricks workspace signs in: with a token as it is, or with one made from a client's id and secret."""

import asyncio
import re

from citewell.connectors.credentials import Credential
from citewell.connectors.errors import RefusedError
from citewell.connectors.http import Caller, Reply
from citewell.connectors.site import Site

_LABEL = "Databricks"
_BAD_TOKEN = re.compile(r"\binvalid (?:access )?token|\btoken (?:is |has )?expired", re.IGNORECASE)


class WorkspaceSite(Site):
    def __init__(self, url: str, caller: Caller) -> None:
        super().__init__(_LABEL, url, caller)
        self._issuer = Site(_LABEL, url, caller)
        self._issued: Credential | None = None
        self._issuing = asyncio.Lock()

    async def credential(self) -> Credential:
        given = await self.caller.credential()
        if not given.user:
            return given
        async with self._issuing:
            self._issued = self._issued or await self._issue(given)
            return self._issued

    async def renew(self) -> bool:
        self._issued = None
        return bool((await self.caller.credential()).user)

    def is_signed_out(self, reply: Reply) -> bool:
        """A bad token can get the same 403 as a missing privilege, and only the words tell them apart."""
        return reply.status == 401 or (reply.status == 403 and bool(_BAD_TOKEN.search(self.said(reply))))

    async def _issue(self, client: Credential) -> Credential:
        form = {"grant_type": "client_credentials", "scope": "all-apis"}
        try:
            reply = (await self._issuer.send("POST", "/oidc/v1/token", form=form)).json
        except RefusedError as error:
            raise await self._issuer.signed_out(f"gave no token for this client_id ({error.status})") from error
        if not (isinstance(reply, dict) and isinstance(token := reply.get("access_token"), str) and token):
            raise self.unexpected("an access token")
        return Credential(token, advice="Check that the service principal is active in this workspace.")
