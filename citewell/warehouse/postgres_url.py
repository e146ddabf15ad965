"""A PostgreSQL URL, and what may be shown of it."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from citewell.core.errors import UsageError

# A stray @ would move part of the password into the host or database name, which errors show.
_URL = re.compile(
    r"postgres(?:ql)?(?:\+\w+)?://(?P<rest>(?:(?P<user>[^@/]*)@)?(?P<place>[^@?]*)(?:\?(?P<query>[^@]*))?)",
    re.IGNORECASE,
)
_PLACE_KEYS = ("host", "hostaddr", "port", "dbname", "service")


@dataclass(frozen=True)
class PostgresUrl:
    full: str = field(repr=False)
    passwords: tuple[str, ...] = field(repr=False)
    public: str

    def redacted(self, message: str) -> str:
        for password in self.passwords:
            message = message.replace(password, "***").replace(unquote(password), "***")
        return message


def is_postgres_url(text: str) -> bool:
    return text.lower().startswith("postgres") and "://" in text


def parse_postgres_url(text: str) -> PostgresUrl:
    match = _URL.fullmatch(text.strip())
    if not match or "?password=" in (match["user"] or "") or "&password=" in (match["user"] or ""):
        raise malformed_url()
    options = [option.partition("=")[::2] for option in (match["query"] or "").split("&")]
    passwords = [(match["user"] or "").partition(":")[2], *(value for key, value in options if "password" in key)]
    where = "&".join(f"{key}={value}" for key, value in options if key in _PLACE_KEYS)
    return PostgresUrl(
        full=f"postgresql://{match['rest']}",
        passwords=tuple(filter(None, passwords)),
        public=f"postgresql://{match['place']}{'?' if where else ''}{where}",
    )


def malformed_url() -> UsageError:
    return UsageError(
        "The PostgreSQL URL is not valid. Write postgresql://USER:PASSWORD@HOST:PORT/NAME, "
        "with any @, /, % or space inside a part percent-encoded."
    )
