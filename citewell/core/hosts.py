"""Which addresses stay on this machine."""

import ipaddress
from urllib.parse import urlsplit


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def browser_origin(url: str) -> str:
    """As a browser writes it: in lower case, and without the scheme's usual port."""
    scheme, _, rest = url.lower().partition("://")
    return f"{scheme}://{rest.partition('/')[0]}".removesuffix(":443" if scheme == "https" else ":80")


def is_private_channel(url: str) -> bool:
    """Whether a secret may be sent there."""
    return url.startswith("https://") or (url.startswith("http://") and is_loopback(host_of(url)))
