"""A real OAuth server, oidc-provider, on loopback."""

import base64
import hashlib
import json
import secrets
import ssl
import subprocess
import threading
import time
import uuid
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import urlencode

import httpx2
import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

NODE = Path(__file__).parents[2] / "build/node/bin/node"
NODE_PROJECT = Path(__file__).parent / "node"
TOKEN_EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"


@dataclass(frozen=True)
class Issued:
    token: str
    audience: str | None
    grant_type: str
    client: str


class SigningKey:
    def __init__(self):
        self.id = secrets.token_hex(8)
        self.private = rsa.generate_private_key(public_exponent=65537, key_size=2048)

    @property
    def jwk(self):
        jwk = RSAAlgorithm.to_jwk(self.private, as_dict=True)
        del jwk["key_ops"]  # oidc-provider rejects it
        return jwk | {"kid": self.id, "alg": "RS256", "use": "sig"}


class IdentityProvider:
    def __enter__(self):
        if not (NODE.exists() and (NODE_PROJECT / "node_modules/oidc-provider").exists()):
            raise RuntimeError("The identity provider is not installed. Run: make build/node/installed")
        self._users = {}
        self._keys = [SigningKey()]
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            [NODE, NODE_PROJECT / "provider.mjs"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
        )
        try:
            self.issuer = self._command("issuer")
            self._publish_keys()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        if not self._process.stdout.closed:
            self._process.kill()
            self._process.communicate()

    def add_user(self, email, tenant, groups=()):
        """Adding an address again changes that user's later tokens."""
        subject = str(uuid.uuid5(uuid.NAMESPACE_URL, f"mailto:{email}"))  # not the address, so a mix-up shows
        user = {"sub": subject, "email": email, "email_verified": True, "org": tenant, "groups": list(groups)}
        self._users[email] = user
        self._command("addUser", user)

    def publish_client(self, document):
        """Returns the client id. The document gets that id too, unless it names its own."""
        url = f"https://clients.example/{secrets.token_hex(8)}.json"
        self._command("publish", {"url": url, "content": {"client_id": url} | document})
        return url

    def refuse(self, audience):
        """Token exchange for this audience fails from now on."""
        self._command("refuse", audience)

    def set_lifetime(self, seconds):
        self._command("setLifetime", seconds)

    def rotate_keys(self, keep_old=True):
        self._keys = [SigningKey(), *(self._keys if keep_old else [])]
        self._publish_keys()

    @property
    def issued(self):
        return [Issued(**entry) for entry in self._command("issued")]

    def follow(self, authorization_url, email):
        """Signs in as a new browser would, and returns the redirect to the client without visiting it."""
        url = str(authorization_url)
        if not url.startswith(f"{self.issuer}/"):
            raise ValueError(f"{url} is not at {self.issuer}")
        with self._browser() as browser:
            while url.startswith(f"{self.issuer}/"):
                response = browser.get(url)
                if response.status_code == 200:
                    response = browser.post(url, data={"email": email})
                if not response.has_redirect_location:
                    raise RuntimeError(f"Sign-in as {email} stopped with {response.status_code}: {response.text}")
                url = str(response.url.join(response.headers["location"]))
        return url

    def tokens(self, email, resource, scope="citewell offline_access", client_id="citewell-cli"):
        """The token endpoint's reply to a public client, after the code flow with PKCE."""
        verifier = secrets.token_urlsafe(48)
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=").decode()
        common = {"client_id": client_id, "redirect_uri": "http://127.0.0.1/callback", "resource": resource}
        query = common | {
            "response_type": "code",
            "scope": scope,
            "prompt": "consent",  # without it the provider drops offline_access
            "code_challenge": challenge,
            "code_challenge_method": "S256",
        }
        callback = httpx2.URL(self.follow(f"{self.issuer}/auth?{urlencode(query)}", email))
        if "code" not in callback.params:
            raise RuntimeError(f"Sign-in as {email} gave no code: {callback}")
        form = common | {"grant_type": "authorization_code", "code": callback.params["code"], "code_verifier": verifier}
        with self._browser() as client:
            response = client.post(f"{self.issuer}/token", data=form)
        if not response.is_success:
            raise RuntimeError(f"The code was not accepted: {response.text}")
        return response.json()

    def access_token(self, email, resource):
        return self.tokens(email, resource, scope="citewell")["access_token"]

    def claims(self, email, audience, /, **overrides):
        """The claims of a valid access token. An override of None removes its claim."""
        now = int(time.time())
        claims = self._users[email] | {
            "iss": self.issuer,
            "aud": audience,
            "client_id": "citewell-cli",
            "scope": "citewell",
            "jti": secrets.token_urlsafe(),
            "iat": now,
            "exp": now + 3600,
        }
        return {name: value for name, value in (claims | overrides).items() if value is not None}

    def signed(self, claims, key="current", alg="RS256"):
        """The header always names the current key, so a stranger's token fails on its signature alone."""
        private = (self._stranger if key == "stranger" else {"current": self._keys[0]}[key]).private
        secret = None if alg == "none" else secrets.token_bytes(64) if alg.startswith("HS") else private
        return jwt.encode(claims, secret, algorithm=alg, headers={"kid": self._keys[0].id, "typ": "at+jwt"})

    @cached_property
    def _stranger(self):
        return SigningKey()

    @staticmethod
    def _browser():
        # Plain HTTP on loopback needs no certificates, and loading them is slow.
        return httpx2.Client(trust_env=False, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), timeout=30)

    def _publish_keys(self):
        self._command("useKeys", [key.jwk for key in self._keys])

    def _command(self, name, argument=None):
        with self._lock:
            print(json.dumps([name, argument]), file=self._process.stdin, flush=True)
            reply = self._process.stdout.readline()
        if not reply:
            raise RuntimeError("The identity provider stopped. The cause is on standard error.")
        return json.loads(reply)
