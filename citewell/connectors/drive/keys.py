"""What the variable in `token_env` holds: a service account's key or an authorised user's JSON."""

import json
from pathlib import Path
from typing import Any

from citewell.connectors.errors import SignedOutError

_SERVICE_ACCOUNT, USER = "service_account", "authorized_user"
_LARGEST_KEY = 2**16


def key_in(value: str, variable: str) -> dict[str, Any]:
    """No message quotes the value, which is the secret if it is not a path."""
    try:
        if value.startswith("{"):
            key = json.loads(value)
        else:
            with Path(value).expanduser().open("rb") as file:
                key = json.loads(file.read(_LARGEST_KEY))
    except (OSError, RuntimeError, ValueError):
        raise SignedOutError(
            f"{variable} holds neither a key's JSON nor the path of a readable file with it. "
            "Set it to a service-account key or an authorised user's JSON."
        ) from None
    kind = key.get("type", USER if "refresh_token" in key else None) if isinstance(key, dict) else None
    if kind not in (_SERVICE_ACCOUNT, USER):
        raise SignedOutError(
            f"The JSON in {variable} is neither a service-account key nor an authorised user's. "
            "An OAuth client's own file is not enough: sign in with it first."
        )
    return {**key, "type": kind}
