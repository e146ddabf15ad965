"""One secret, the keys that come from it, and values that are stored encrypted."""

import asyncio
import base64
import hmac
import os
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from filelock import FileLock

from citewell.core.errors import StoreError, UsageError
from citewell.core.tokens import Vault

_SECRET_NAME = "secret.key"
_SHORTEST = 32
_NONCE = 12


@dataclass(frozen=True)
class Secret:
    value: str = field(repr=False)

    def key_for(self, purpose: str) -> bytes:
        return hmac.digest(self.value.encode(errors="surrogateescape"), f"citewell/{purpose}".encode(), "sha256")


def secret_of(home: Path, variable: str | None) -> Secret:
    """From the variable if one is named. Else from a file in the home, which is made on first need."""
    value, where = (os.environ.get(variable, ""), variable) if variable else (_kept(home), home / _SECRET_NAME)
    if len(value.strip()) < _SHORTEST:
        raise UsageError(f"{where} must hold at least {_SHORTEST} characters, such as those of: openssl rand -hex 32")
    return Secret(value.strip())


def _kept(home: Path) -> str:
    path = home / _SECRET_NAME
    try:
        with FileLock(f"{path}.lock"):  # replicas may start together
            if not (path.exists() and path.stat().st_size):
                with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:  # noqa: PTH123
                    file.write(secrets.token_hex(32))
                    file.flush()
                    os.fsync(file.fileno())
            return path.read_text(errors="replace")
    except OSError as error:
        raise StoreError(f"Cannot use {path}: {error.strerror}. Or name a variable in auth.secret_env.") from error


class SealedStore:
    """The MCP SDK's OAuthStore. A value is bound to its key, so that none can be copied to another user's."""

    def __init__(self, vault: Vault, secret: Secret, longest: int | None = None) -> None:
        """Nothing is kept for more than `longest` seconds after it was last written."""
        self._vault = vault
        self._longest = longest
        self._cipher = AESGCM(secret.key_for("vault"))

    async def get(self, key: object, /) -> str | None:
        return self._opened(str(key), await asyncio.to_thread(self._vault.get, str(key)))

    async def compare_and_set(self, key: object, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        stored = await asyncio.to_thread(self._vault.get, name := str(key))
        if self._opened(name, stored) != expected:
            return False
        return await asyncio.to_thread(self._vault.swap, name, stored, self._sealed(name, value), ttl or self._longest)

    async def put(self, key: str, value: str | None, ttl: int | None = None) -> None:
        while not await self.compare_and_set(key, await self.get(key), value, ttl):
            pass

    def _sealed(self, key: str, value: str | None) -> str | None:
        if value is None:
            return None
        nonce = secrets.token_bytes(_NONCE)
        return base64.b64encode(nonce + self._cipher.encrypt(nonce, value.encode(), key.encode())).decode()

    def _opened(self, key: str, stored: str | None) -> str | None:
        """What another secret sealed counts as missing, so its user signs in again."""
        if stored is not None:
            with suppress(InvalidTag, ValueError):
                data = base64.b64decode(stored)
                return self._cipher.decrypt(data[:_NONCE], data[_NONCE:], key.encode()).decode()
        return None
