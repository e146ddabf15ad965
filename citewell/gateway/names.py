"""The names and URIs under which the gateway publishes a server's things."""

import re

from citewell.core.document import sha256

# What OpenAI's and Anthropic's APIs allow. One bad name fails a client's whole request.
_LONGEST = 64
_FORBIDDEN = re.compile(r"[^A-Za-z0-9_-]")
_MARKED = re.compile(r"-[0-9a-f]{8}$")
_PREFIXED_NAME = re.compile(r"([^_.]+)[_.](.+)", re.DOTALL)


def public_name(prefix: str, name: str) -> str:
    """One that had to be altered ends in a hash, so that two never become one."""
    whole = f"{prefix}_{name}" if prefix else name
    if len(whole) <= _LONGEST and not _FORBIDDEN.search(whole):
        return whole
    return f"{_FORBIDDEN.sub('_', whole)[: _LONGEST - 9]}-{sha256(name)[:8]}"


def may_be_altered(name: str) -> bool:
    return bool(_MARKED.search(name))


def split_name(name: str) -> tuple[str, str]:
    """The prefix and the rest, at an underscore or a dot."""
    return (match[1], match[2]) if (match := _PREFIXED_NAME.fullmatch(name)) else ("", name)


def public_uri(prefix: str, uri: str) -> str:
    return f"{prefix}+{uri}" if prefix else uri


def split_uri(uri: str) -> tuple[str, str]:
    prefix, plus, rest = uri.partition("+")
    return (prefix, rest) if plus else ("", uri)
