"""The OAuth service of Atlassian, GitHub or Google on loopback, with that vendor's habits."""

import base64
import hashlib
import secrets
import time
from urllib.parse import parse_qsl, urlencode

import httpx2

from tests.sources.fakes.service import FakeService, Reply, route

_PAGE = b"""<!doctype html><title>Allow</title><link rel="icon" href="data:,"><form method="post">
<label>Account <input name="account"></label> <button>Allow</button> <button name="deny" value="yes">Deny</button></form>"""
_ENDED = {
    "atlassian": (403, "unauthorized_client"),
    "github": (200, "bad_refresh_token"),
    "google": (400, "invalid_grant"),
}


class VendorOAuth(FakeService):
    """`admitted` is given each new access token and its account, for the fake that is then called with it."""

    def __init__(self, vendor, admitted=lambda token, account: None):
        super().__init__()
        self.vendor = vendor
        self.secret = f"secret-of-{vendor}"
        self.lifetime = 3600
        self.accounts = {}  # by access token
        self.issued = []  # every token of either kind
        self.refreshes = 0
        self._admitted = admitted
        self._codes = {}
        self._refresh_tokens = {}
        self._expires = 0

    def settings(self, *connectors):
        addresses = {"authorization_url": f"{self.url}/authorize", "token_url": f"{self.url}/token"}
        client = {"client_id": "citewell", "client_secret_env": f"{self.vendor.upper()}_SECRET"}
        return {"type": self.vendor, "connectors": list(connectors), **client, **addresses}

    @property
    def environment(self):
        return {f"{self.vendor.upper()}_SECRET": self.secret}

    def decide(self, url, account):
        """Where the browser is sent once this account has allowed it, or with None, has refused."""
        assert url.startswith(f"{self.url}/authorize?")
        return httpx2.post(url, data={"account": account} if account else {"deny": "yes"}).headers["location"]

    def revoke(self, account):
        for held in (self.accounts, self._refresh_tokens):
            for token in [token for token, owner in held.items() if owner == account]:
                del held[token]
                self._admitted(token, None)

    def outlive_last_token(self):
        time.sleep(max(0, self._expires - time.time()))

    @route("GET", "/authorize")
    def consent_page(self, request):
        return Reply(200, _PAGE, {"Content-Type": "text/html"})

    @route("POST", "/authorize")
    def consent(self, request):
        asked, form = request.query, dict(parse_qsl(request.content.decode()))
        assert (asked["client_id"], asked["response_type"]) == ("citewell", "code") and "resource" not in asked
        assert asked["code_challenge_method"] == "S256"
        assert self.vendor != "atlassian" or (asked["audience"], asked["prompt"]) == ("api.atlassian.com", "consent")
        if "deny" in form:
            returned = {"error": "access_denied"}
        else:
            self._codes[code := f"4/{secrets.token_hex(8)}+"] = (asked, form["account"])
            returned = {"code": code, "iss": "https://accounts.example"}  # which is not the token endpoint's origin
        query = urlencode({**returned, "state": asked["state"]})
        return Reply(302, None, {"Location": f"{asked['redirect_uri']}?{query}"})

    @route("POST", "/token")
    def token(self, request):
        status, body = self._outcome(dict(parse_qsl(request.content.decode())))
        if self.vendor != "github":
            return Reply(status, body)
        if "application/json" in request.headers.get("Accept", ""):
            return Reply(200, body)
        return Reply(200, urlencode(body).encode(), {"Content-Type": "application/x-www-form-urlencoded"})

    def _outcome(self, form):
        is_github = self.vendor == "github"
        if (form.get("client_id"), form.get("client_secret")) != ("citewell", self.secret):
            return 401, {"error": "incorrect_client_credentials" if is_github else "invalid_client"}
        if form["grant_type"] == "refresh_token":
            self.refreshes += 1
            rotates = self.vendor != "google"
            if not (account := self._refresh_tokens.get(form["refresh_token"])):
                return _ENDED[self.vendor][0], {"error": _ENDED[self.vendor][1]}
            if rotates:
                del self._refresh_tokens[form["refresh_token"]]
            return 200, self._tokens(account, rotates)
        asked, account = self._codes.pop(form["code"], ({}, None))
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        if (asked.get("code_challenge"), asked.get("redirect_uri")) != (challenge.decode(), form["redirect_uri"]):
            return 400, {"error": "bad_verification_code" if is_github else "invalid_grant"}
        lasts = is_github or "offline_access" in asked["scope"].split() or asked.get("access_type") == "offline"
        return 200, self._tokens(account, lasts)

    def _tokens(self, account, with_refresh_token):
        tokens = {"access_token": f"access-{secrets.token_hex(16)}"}
        self.accounts[tokens["access_token"]] = account
        self._admitted(tokens["access_token"], account)
        if with_refresh_token:
            tokens["refresh_token"] = f"refresh-{secrets.token_hex(16)}"
            self._refresh_tokens[tokens["refresh_token"]] = account
        self.issued += tokens.values()
        self._expires = time.time() + self.lifetime
        own = {"token_type": "bearer", "scope": "read:org,repo"} if self.vendor == "github" else {}
        return {"token_type": "Bearer", "expires_in": self.lifetime, **tokens, **own}
