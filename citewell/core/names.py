"""Identifiers: the literals that must survive rewriting, and that tie documents together."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

_FILE_ENDINGS = "py|sql|md|ya?ml|jsonl?|toml|txt|csv|[jt]sx?|java|go|rs|sh|xlsx?|xlsm|pdf|docx|ipynb"
TICKET_KEY = re.compile(
    r"(?<![\w-])(?!(?:[Tt]op|[Mm]id|pre|post|last|first|next|over|under|day|week|tier|step)-)"
    r"[A-Za-z][A-Za-z0-9]{1,9}-\d{1,7}(?!\w|-\d)"
)
# An issue or pull request with its repository, as in acme/warehouse#88.
THREAD_KEY = re.compile(r"(?<![\w./-])[A-Za-z0-9][\w-]{0,38}/[\w.-]{1,100}#\d{1,9}(?!\w)", re.ASCII)
_TOKEN = re.compile(r"--[a-z][\w-]*|\w+(?:[./-]\w+)*")
_FILE_NAME = re.compile(rf".+\.(?:{_FILE_ENDINGS})", re.IGNORECASE)
_DOTTED = re.compile(r"[A-Za-z_]\w+(?:\.[A-Za-z_]\w+)+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_BACKTICKED = re.compile(r"`([^`\n]{2,100})`")
_QUOTED = re.compile(r"[\"“]([^\"”\n]{3,100})[\"”]")
_URL = re.compile(r"https?://[^\s<>\"')\]]+")
_LINK_TARGET = re.compile(r"\]\(<?([^)\s>]{1,500})")
_LONGEST_NAME = 120
_RENDERED = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".org", ".csv", ".tsv")  # shown with no line numbers

# Ends the path under which lineage keeps what a catalog says of a table. The rest is the table's page.
CATALOG_ENTRY = "/catalog-entry.json"


def is_identifier(token: str) -> bool:
    """Whether a token is a name from code or a tracker, rather than a word."""
    if len(token) > _LONGEST_NAME or not any(map(str.isalpha, token)):
        return False
    return bool(
        "_" in token.strip("_")
        or token.startswith(("--", "__"))
        or TICKET_KEY.fullmatch(token)
        or is_file_name(token)
        or _DOTTED.fullmatch(token)
        or _CAMEL_HUMP.search(token)
    )


def is_file_name(token: str) -> bool:
    return bool(_FILE_NAME.fullmatch(token))


def last_part(path: str) -> str:
    """Of a path that may come from any platform."""
    return path.replace("\\", "/").rpartition("/")[2]


def identifiers(text: str) -> list[str]:
    """The identifiers in a text, in order and without repeats."""
    tokens = dict.fromkeys(_TOKEN.findall(_URL.sub(" ", text)))
    found: list[str] = []
    for token in tokens:
        if token.isalnum() and (token[1:].islower() or not _CAMEL_HUMP.search(token)):  # most are plain words
            continue
        # "orders/refund_date" and "fct_orders-based" hold a name; "models/orders.sql" is one.
        whole = is_file_name(token) or token.startswith("--") or TICKET_KEY.fullmatch(token)
        parts = [token] if whole else TICKET_KEY.findall(token) or re.split(r"[/-]", token)
        found.extend(filter(is_identifier, parts))
    return list(dict.fromkeys(found))


def literals(question: str) -> list[str]:
    """What a question names exactly: its identifiers, and whatever it puts in backticks."""
    rest = _BACKTICKED.sub(" ", question)
    named = [*_BACKTICKED.findall(question), *THREAD_KEY.findall(rest), *identifiers(THREAD_KEY.sub(" ", rest))]
    return list(dict.fromkeys(named))


def quoted_phrases(question: str) -> list[str]:
    return _QUOTED.findall(question)


def contains_literal(text: str, literal: str) -> bool:
    """Whether the literal stands whole in the text: DQ-101 is not in DQ-1017."""
    return bool(re.search(rf"(?<!\w){re.escape(literal)}(?!\w)", text, re.IGNORECASE))


def refers_to(text: str, literal: str) -> bool:
    """Like `contains_literal`, but `sales.fct_orders` is also referred to by `fct_orders` alone."""
    parts = [] if is_file_name(literal) else list(filter(is_identifier, literal.split(".")))
    return contains_literal(text, literal) or (bool(parts) and all(contains_literal(text, part) for part in parts))


def split_camel_case(text: str) -> str:
    return _CAMEL_HUMP.sub(" ", text)


def graph_names(text: str, origin: str) -> list[str]:
    """The graph's keys for what a text refers to. Relative links resolve against the file `origin`."""
    names = [url.partition("#")[0].rstrip(".,;") for url in _URL.findall(text)]
    for target in _LINK_TARGET.findall(text):
        path = unquote(target.partition("#")[0])
        if path and ":" not in path:
            names.append(os.path.normpath(os.path.join(os.path.dirname(origin), path)))
    for name in identifiers(text):
        name = name.casefold()
        if is_file_name(name):
            names.append(name.rpartition("/")[2])
        else:
            # "analytics.fct_orders" and "o.net_rev" refer to what their parts name.
            names.extend([part for part in name.split(".") if is_identifier(part)] or [name])
    return list(dict.fromkeys(names))


def is_web_address(uri: str) -> bool:
    try:
        parts = urlsplit(uri)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.netloc)


def is_remote(path: str) -> bool:
    """What a connector reads has its web address for a path, not percent-encoded, so that folders nest alike."""
    return path.startswith(("https://", "http://"))


def uri_of(path: str) -> str:
    """The address that opens a path, on this machine or elsewhere."""
    if not is_remote(path):
        return Path(path).as_uri()
    scheme, _, host, *steps = path.removesuffix(CATALOG_ENTRY).replace(os.sep, "/").split("/")
    return "/".join([scheme, "", host, *map(quote, steps)]) + "?plain=1" * path.lower().endswith(_RENDERED)
