"""One service as connectors and live servers call it: patient, and careful with credentials."""

import asyncio
import base64
import json
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

import httpx2

from citewell.connectors.credentials import Credential
from citewell.connectors.errors import RateLimitedError, RefusedError, SignedOutError, SourceError, UnavailableError
from citewell.connectors.http import Caller, Reply
from citewell.core.errors import one_line
from citewell.core.retry_after import retry_after
from citewell.core.words import fits_a_header, well_formed

_MOST_REDIRECTS = 5
_REDIRECTS = (301, 302, 303, 307, 308)


class Site:
    """One service at one origin. A subclass says how that service signs in, throttles and words its errors."""

    headers: Mapping[str, str] = {"Accept": "application/json"}

    def __init__(self, label: str, url: str, caller: Caller) -> None:
        self.label = label
        self.url = url.rstrip("/")
        self.caller = caller
        self._origin = _origin_of(httpx2.URL(self.url))
        self._pause = asyncio.Lock()  # held while one request waits out a rate limit, so that all do
        self._secrets: set[str] = set()

    async def get(self, target: str, /, **params: Any) -> Any:
        """JSON. `target` is a path beneath the site's URL, or a whole address at its origin."""
        return (await self.send("GET", target, params=params)).json

    async def post(self, target: str, body: Any, /, **params: Any) -> Any:
        """For a POST that only reads, as it is retried. A write goes through `send`."""
        return (await self.send("POST", target, params=params, body=body)).json

    async def download(self, target: str, limit: int, /, **params: Any) -> bytes:
        """Follows a redirect to a file store too, without credentials. Raises TooLargeError past `limit` bytes."""
        return (await self.send("GET", target, params=params, headers={"Accept": "*/*"}, file_limit=limit)).content

    async def send(
        self,
        method: str,
        target: str,
        *,
        params: Mapping[str, Any] | None = None,
        body: Any = None,
        form: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        file_limit: int | None = None,
        is_repeatable: bool = True,
    ) -> Reply:
        """A 2xx reply, which holds JSON or is a 204 unless a file is wanted. Parameters that are None are left out."""
        request = self._request(method, target, params or {}, body, form, headers or {})
        attempts, has_renewed = self.caller.patience.attempts if is_repeatable else 1, False
        attempt = 0
        while True:
            attempt += 1
            try:
                return self._accepted(await self._exchange(request, file_limit), wants_json=file_limit is None)
            except SignedOutError:
                if has_renewed or not await self.renew():
                    raise
                has_renewed = True
            except UnavailableError as error:
                asked = error.seconds if isinstance(error, RateLimitedError) else 0
                if attempt >= attempts or asked > self.caller.patience.longest_wait:
                    raise
                await self._wait(attempt, asked, is_for_all=isinstance(error, RateLimitedError))

    async def credential(self) -> Credential | None:
        """None for a site that is sent no Authorization header."""
        return await self.caller.credential()

    async def renew(self) -> bool:
        """After a 401: whether a new token was made, with which the request is sent once more."""
        return False

    def is_signed_out(self, reply: Reply) -> bool:
        return reply.status == 401

    def throttle(self, reply: Reply) -> float | None:
        """For a rate limit, the seconds that the service asks for, or 0 if it does not say. Else None."""
        asked = retry_after(reply.headers)
        return asked or 0 if reply.status == 429 or (reply.status == 503 and asked is not None) else None

    def said(self, reply: Reply) -> str:
        """The service's own words for an error."""
        return "; ".join(reply.messages)

    async def signed_out(self, how: str) -> SignedOutError:
        credential = await self.credential()
        return SignedOutError(f"{self.label} {how}. {credential.advice if credential else ''}".strip())

    def unexpected(self, what: str) -> UnavailableError:
        """For a reply that lacks what it must hold, and so must not be taken for an empty one."""
        return UnavailableError(f"{self.label} sent a reply without {what}. Check that {self.url} is its address.")

    def _request(
        self,
        method: str,
        target: str,
        params: Mapping[str, Any],
        body: Any,
        form: Mapping[str, str] | None,
        headers: Mapping[str, str],
    ) -> httpx2.Request:
        try:
            url = httpx2.URL(self.url + target if target.startswith("/") else target)
        except httpx2.InvalidURL as error:
            raise SourceError(f"{self.label} gave an address that is not valid.") from error
        if _origin_of(url) != self._origin:
            raise SourceError(
                f"{self.label} links to {url.scheme}://{url.netloc.decode()}, which is not {self.url}, "
                "so the link was not followed. Set url to the address that the service calls itself."
            )
        given = {k: well_formed(v) if isinstance(v, str) else v for k, v in params.items() if v is not None}
        typed = {"Content-Type": "application/json"} if body is not None else {}
        # Not built by the client, which would add cookies: a session could outlive the token that opened it.
        return httpx2.Request(
            method,
            url.copy_merge_params(given) if given else url,
            headers={"User-Agent": _agent(), "Accept-Encoding": "gzip", **self.headers, **typed, **headers},
            content=None if body is None else json.dumps(body).encode(),
            data=form,
        )

    async def _exchange(self, request: httpx2.Request, file_limit: int | None) -> Reply:
        """Follows redirects by hand, to decide for each address whether it gets the credentials."""
        url = request.url
        for _ in range(_MOST_REDIRECTS + 1):
            is_own = _origin_of(url) == self._origin
            headers = httpx2.Headers(request.headers if is_own else {"User-Agent": _agent()})
            headers.pop("Host", None)
            if is_own and (credential := await self.credential()):
                headers["Authorization"] = self._authorization(credential)
            async with self._pause:
                pass
            reply = await self._read(
                httpx2.Request(request.method, url, headers=headers, content=request.read()), file_limit
            )
            if is_own and self.is_signed_out(reply):
                raise await self.signed_out(f"did not accept the token{self._quoted(reply)}")
            if reply.status not in _REDIRECTS:
                return reply
            url = self._redirected(reply, request.method, may_leave=file_limit is not None)
        raise SourceError(f"{self.label} redirects in a circle. Check that {self.url} is its address.")

    def _redirected(self, reply: Reply, method: str, may_leave: bool) -> httpx2.URL:
        try:
            url = reply.url.join(reply.headers.get("location", ""))
        except httpx2.InvalidURL as error:
            raise SourceError(f"{self.label} redirects to an address that is not valid.") from error
        is_own = _origin_of(url) == self._origin
        if method == "GET" and (is_own or (may_leave and url.scheme in ("https", self._origin[0]))):
            return url
        raise SourceError(
            f"{self.label} redirects to {url.scheme}://{url.netloc.decode()}{url.path}, which was not followed. "
            "Check url: the service may have moved, or a sign-in page may stand before it.",
            reply.status,
        )

    async def _read(self, request: httpx2.Request, file_limit: int | None) -> Reply:
        try:
            return await self.caller.send(request, file_limit)
        except (TimeoutError, httpx2.TimeoutException) as error:
            raise UnavailableError(f"{self.label} did not reply in {self.caller.timeout_seconds:g} s.") from error
        except httpx2.HTTPError as error:
            raise self._unreachable(error) from error

    def _unreachable(self, error: httpx2.HTTPError) -> SourceError:
        cause = self._masked(one_line(error, 160))
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            return SourceError(f"The certificate of {self.url} is not trusted. Name its issuer's in SSL_CERT_FILE.")
        return UnavailableError(f"Cannot reach {self.label} at {self.url} ({cause}). Check url and the network.")

    def _accepted(self, reply: Reply, wants_json: bool) -> Reply:
        if (seconds := self.throttle(reply)) is not None:
            wait = f" and asks for a wait of {seconds:.0f} s" if seconds else ""
            raise RateLimitedError(f"{self.label} is limiting requests ({reply.status}){wait}.", seconds)
        if reply.status >= 500 or reply.status == 408:
            raise UnavailableError(f"{self.label} failed with {reply.status}{self._quoted(reply)}.", reply.status)
        if reply.status >= 300:
            message = f"{self.label} answered {reply.status}{self._quoted(reply)} for {one_line(reply.url.path, 120)}."
            raise RefusedError(message, reply.status)
        if wants_json and reply.status != 204 and reply.json is None:
            raise self.unexpected("JSON")
        return reply

    async def _wait(self, attempt: int, asked: float, is_for_all: bool) -> None:
        if is_for_all and not self._pause.locked():
            async with self._pause:
                await self.caller.patience.wait(attempt, asked)
        else:
            await self.caller.patience.wait(attempt, asked)

    def _authorization(self, credential: Credential) -> str:
        if not fits_a_header(credential.secret):
            raise SignedOutError(f"The token for {self.label} holds characters that no token has. Set it alone.")
        basic = base64.b64encode(f"{credential.user}:{credential.secret}".encode()).decode()
        self._secrets |= {credential.secret, basic}
        return f"Basic {basic}" if credential.user else f"Bearer {credential.secret}"

    def _quoted(self, reply: Reply) -> str:
        said = self._masked(self.said(reply)).strip()
        return f" ({one_line(said, 200).rstrip('.')})" if said else ""

    def _masked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text


def _origin_of(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


@cache
def _agent() -> str:
    return f"citewell/{version('citewell')}"
