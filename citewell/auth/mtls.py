"""Mutual TLS between the gateway and its servers."""

import ssl
from pathlib import Path

from citewell.core.errors import UsageError, one_line
from citewell.settings import MtlsSettings


def mtls_context(settings: MtlsSettings, home: Path, is_server: bool) -> ssl.SSLContext:
    """It trusts the one authority, and requires the other side's certificate."""
    side = "server" if is_server else "gateway"
    certificate, key = (getattr(settings, f"{side}_{part}") for part in ("certificate", "key"))
    if not (certificate and key):
        raise UsageError(f"Set {side}_certificate and {side}_key in [mtls].")
    try:
        purpose = ssl.Purpose.CLIENT_AUTH if is_server else ssl.Purpose.SERVER_AUTH
        context = ssl.create_default_context(purpose, cafile=home / settings.authority)
        context.load_cert_chain(home / certificate, home / key, password="")
    except OSError as error:
        raise UsageError(f"Cannot load the files that [mtls] names: {one_line(error, 160)}. Use PEM.") from error
    context.verify_mode = ssl.CERT_REQUIRED
    return context
