"""Jira writes times in the zone of whoever asks. In UTC, everyone's copy of an issue is the same."""

import re
from datetime import UTC, datetime
from typing import Any

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)")


def moment_of(written: str) -> datetime | None:
    try:
        return datetime.fromisoformat(written).astimezone(UTC) if _TIMESTAMP.fullmatch(written) else None
    except (ValueError, OverflowError):
        return None


def in_utc(value: Any) -> Any:
    """Any part of a reply. What people typed in rich text is left as it is."""
    if isinstance(value, list):
        return [in_utc(each) for each in value]
    if isinstance(value, dict):
        return value if value.get("type") == "doc" else {name: in_utc(each) for name, each in value.items()}
    moment = moment_of(value) if isinstance(value, str) else None
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z") if moment else value
