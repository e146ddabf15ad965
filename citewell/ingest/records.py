"""JSON Lines records: one document a line."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from citewell.core.document import Document, sha256
from citewell.core.evidence import line_fragment
from citewell.core.names import is_web_address
from citewell.core.words import well_formed
from citewell.ingest.describe import date_of, facets, keys_in, mentions
from citewell.ingest.formats import limits
from citewell.ingest.formats.values import UnreadableError
from citewell.ingest.markdown import read_markdown
from citewell.ingest.secrets import holds_private_key

SOURCE = "files"
_OWN_FIELDS = frozenset({"_id", "id", "title", "text", "url", "uri", "tags", "categories", "projects"})


def holds_records(text: str) -> bool:
    """False for valid JSON Lines of some other shape, such as a log, which is read as plain text."""
    lines = [line for line in text.split("\n", 50)[:50] if line.strip()]
    rows = []
    for line in lines:
        with suppress(ValueError, RecursionError):
            rows.append(json.loads(line))
    return not rows or any(isinstance(row, dict) and "text" in row for row in rows)


def read_records(path: Path, text: str) -> Iterator[Document | str]:
    """A document for each good line, and the reason for each bad one."""
    first_line_of: dict[str, int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = _parsed(line)
            native_id = _native_id(record)
            if first_line_of.setdefault(native_id, number) != number:
                raise ValueError(f"id '{native_id}' is already on line {first_line_of[native_id]}")
            yield _document(path, number, native_id, record)
        except (ValueError, UnreadableError) as error:
            yield f"line {number}: {error}"


def _parsed(line: str) -> dict[str, Any]:
    try:
        record = json.loads(well_formed(json.dumps(json.loads(line, strict=False), ensure_ascii=False)))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"not valid JSON ({getattr(error, 'msg', 'nested too deeply')})") from error
    if not isinstance(record, dict):
        raise ValueError("not a JSON object")
    if "text" not in record or not isinstance(record["text"], str | None):
        raise ValueError("'text' is missing or is not a string")
    if holds_private_key(line):
        raise ValueError("it holds a private key")
    return record


def _native_id(record: dict[str, Any]) -> str:
    value = record.get("_id", record.get("id"))
    if not isinstance(value, str | int) or not str(value).strip():
        raise ValueError("'_id' or 'id' is missing")
    return str(value)


def _document(path: Path, number: int, native_id: str, record: dict[str, Any]) -> Document:
    title = " ".join(str(record.get("title") or "").split())
    body = (record["text"] or "").replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")
    text = "\n\n".join(filter(None, (body, _fields(record)))) or title
    limits.CHARACTERS.require(len(text))
    keys = keys_in(native_id, title)
    address = str(record.get("url") or record.get("uri") or "")
    return Document(
        source=SOURCE,
        origin=str(path),
        native_id=native_id,
        version=sha256(json.dumps(record, sort_keys=True)),
        uri=address if is_web_address(address) else path.as_uri() + line_fragment(number, number),
        title=title or native_id,
        # A record's lines are not the file's lines, so its URI opens the record as a whole.
        chunks=tuple(
            replace(chunk, locator=f"record {native_id}, {chunk.locator}", fragment="")
            for chunk in read_markdown(text).chunks
        ),
        text=text,
        label=native_id if keys and native_id not in title else "",
        updated=date_of(record),
        known_as=frozenset(keys | ({address} if is_web_address(address) else set())),
        mentions=mentions(f"{title}\n{text}", str(path)),
        **facets(record, title, body),
    )


def _fields(record: dict[str, Any]) -> str:
    """Further fields, such as a ticket's status and assignee, as a list that can be quoted."""
    return "\n".join(
        f"- {key}: {shown}" for key, value in record.items() if key not in _OWN_FIELDS and (shown := _shown(value))
    )


def _shown(value: Any, depth: int = 2) -> str:
    """The record itself is the first level."""
    if not isinstance(value, list | dict):
        return "" if value is None else " ".join(str(value).split())
    limits.NESTING.require(depth)
    if isinstance(value, list):
        return ", ".join(filter(None, [_shown(item, depth + 1) for item in value]))
    return "; ".join([f"{key}: {shown}" for key, item in value.items() if (shown := _shown(item, depth + 1))])
