"""The identity provider's metadata and signing keys."""

import asyncio
import logging
import math
import time
from typing import Any
from urllib.parse import urlsplit

import jwt

from citewell.auth.http import json_reply
from citewell.core.errors import CitewellError
from citewell.core.hosts import is_private_channel, origin_of

_WHAT = "the identity provider"
_FRESH_SECONDS = 300  # so a key that is withdrawn stops working within this
_LONGEST_OUTAGE = 3600
_BETWEEN_FETCHES = 1  # or made-up key ids would have the provider asked at every request


class Provider:
    def __init__(self, issuer: str) -> None:
        self.issuer = issuer
        self._metadata: dict[str, Any] = {}
        self._keys: list[jwt.PyJWK] = []
        self._fetched = self._began = self._tried = -math.inf
        self._failure = ""
        self._fetching = asyncio.Lock()

    async def endpoint(self, name: str) -> str:
        self._metadata = self._metadata or await self._discover()
        if not (isinstance(url := self._metadata.get(name), str) and is_private_channel(url)):
            raise CitewellError(f"The metadata of {self.issuer} has no https {name}.")
        return url

    async def keys(self, key_id: str | None) -> list[jwt.PyJWK]:
        """Those that may have signed a token with this key id. A new id has the keys fetched again."""

        def fitting() -> list[jwt.PyJWK]:
            return [key for key in self._keys if key_id in (None, key.key_id)]

        asked, is_known = time.monotonic(), bool(fitting()) and self._age() < _LONGEST_OUTAGE
        if not is_known or (self._age() > _FRESH_SECONDS and not self._fetching.locked()):
            async with self._fetching:
                # Only keys that were fetched after the token came can show that its key does not exist.
                pause = self._tried + _BETWEEN_FETCHES - time.monotonic()
                if self._began < asked and not (self._failure and pause > 0):
                    await asyncio.sleep(pause)
                    await self._fetch()
        if self._failure and not (fitting() and self._age() < _LONGEST_OUTAGE):
            raise CitewellError(self._failure)
        return fitting()

    def _age(self) -> float:
        return time.monotonic() - self._fetched

    async def _fetch(self) -> None:
        began = time.monotonic()
        try:
            status, body = await json_reply(_WHAT, "GET", await self.endpoint("jwks_uri"))
            if status != 200:
                raise CitewellError(f"The keys of {self.issuer} cannot be read: it answered {status}.")
            self._keys = [key for key in jwt.PyJWKSet.from_dict(body).keys if key.public_key_use in (None, "sig")]
            self._fetched, self._failure = time.monotonic(), ""
        except (CitewellError, jwt.PyJWTError) as error:
            if (failure := f"Tokens cannot be checked. {error}") != self._failure:
                logging.getLogger(__name__).warning("%s", failure)
            self._failure, self._metadata = failure, {}
        self._began, self._tried = began, time.monotonic()

    async def _discover(self) -> dict[str, Any]:
        path = urlsplit(self.issuer).path.rstrip("/")
        for url in (
            f"{self.issuer.rstrip('/')}/.well-known/openid-configuration",
            f"{origin_of(self.issuer)}/.well-known/oauth-authorization-server{path}",
        ):
            status, body = await json_reply(_WHAT, "GET", url)
            if status >= 500:
                raise CitewellError(f"The identity provider answered {status} at {url}.")
            if status == 200 and "issuer" in body:
                if body["issuer"] != self.issuer:
                    raise CitewellError(f"The provider calls itself {body['issuer']}. Set auth.issuer to exactly that.")
                return body
        raise CitewellError(f"{self.issuer} publishes no OAuth metadata. Check auth.issuer.")
