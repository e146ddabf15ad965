"""From a tool's result to evidence."""

import json
import re
from typing import Any

from mcp.types import CallToolResult, TextContent

from citewell.core.document import sha256
from citewell.core.errors import DENIED, AccessDeniedError, CitewellError, one_line
from citewell.core.evidence import Evidence, evidence_id
from citewell.core.report import Report
from citewell.core.words import well_formed
from citewell.settings import ResultMapping

_PLACEHOLDER = re.compile(r"\{([\w.-]+)\}")
_OPENABLE = re.compile(r"(?!javascript:|data:|vbscript:)[a-z][a-z0-9+.-]+:\S+", re.IGNORECASE)
_MOST_ITEMS = 20
_MOST_CHARACTERS = 20_000

Found = tuple[list[Evidence], list[str]]  # evidence, and notes on what was left out


def error_of(result: CallToolResult) -> CitewellError:
    text = " ".join(_texts(result)) or "the tool reported an error"
    text = one_line(re.sub(r"^Error executing tool \w+: ", "", text))
    return AccessDeniedError(text.removeprefix(DENIED)) if text.startswith(DENIED) else CitewellError(text)


def native_evidence(report: Report) -> Found:
    """What a model wrote about a passage stops here, so that no writer or reviewer sees it."""
    evidence = [Evidence(**hit.model_dump(exclude={"score", "model_written"})) for hit in report.hits]
    return evidence, list(report.notes)


def mapped_evidence(result: CallToolResult, source: str, mapping: ResultMapping) -> Found:
    items = _items(result, source, mapping.items)
    usable = [evidence for item in items if (evidence := _evidence(item, source, mapping))]
    if items and not usable:
        raise CitewellError(
            f"none of its {len(items)} results has both text at '{mapping.text}' and a URI at '{mapping.uri}'. "
            f"Correct [sources.{source}.results]."
        )
    notes = []
    if len(usable) < len(items):
        notes.append(f"{len(items) - len(usable)} of {len(items)} results had no text or URI and were left out.")
    if len(usable) > _MOST_ITEMS:
        notes.append(f"Using {_MOST_ITEMS} of {len(usable)} results.")
    if any(len(_field(item, mapping.text)) > _MOST_CHARACTERS for item in items):
        notes.append(f"Long results were cut at {_MOST_CHARACTERS:,} characters.")
    return usable[:_MOST_ITEMS], notes


def _texts(result: CallToolResult) -> list[str]:
    return [block.text for block in result.content if isinstance(block, TextContent)]


def _items(result: CallToolResult, source: str, path: str) -> list[Any]:
    payload = result.structured_content
    if isinstance(payload, dict) and list(payload) == ["result"] and path.partition(".")[0] != "result":
        payload = payload["result"]  # the SDK's wrapper for lists and strings
    if payload is None or isinstance(payload, str):
        blocks = [_decoded(text) for text in _texts(result)]
        payload = blocks[0] if len(blocks) == 1 else blocks
    items = _at(payload, path) if path and payload != [] else payload
    if items is None:
        raise CitewellError(f"its result has nothing at '{path}'. Correct items in [sources.{source}.results].")
    return items if isinstance(items, list) else [items]


def _decoded(text: str) -> Any:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict | list) else {"text": text}


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        elif isinstance(value, dict):
            value = value.get(key)
        else:
            return None
    return value


def _field(item: Any, rule: str) -> str:
    """Empty when any value the rule needs is absent: half an address would be a dead citation."""
    template = rule if "{" in rule or "://" in rule else f"{{{rule}}}"
    values = {path: _at(item, path) for path in _PLACEHOLDER.findall(template)}
    if any(value in (None, "") or isinstance(value, dict | list) for value in values.values()):
        return ""
    return well_formed(_PLACEHOLDER.sub(lambda match: str(values[match[1]]), template))


def _evidence(item: Any, source: str, mapping: ResultMapping) -> Evidence | None:
    text = _field(item, mapping.text)[:_MOST_CHARACTERS]
    uri = _field(item, mapping.uri).strip().replace(" ", "%20")
    if not text.strip() or not _OPENABLE.fullmatch(uri):
        return None
    document, version = _field(item, mapping.id) or uri, sha256(text)
    locator = _field(item, mapping.locator) or "search result"
    return Evidence(
        id=evidence_id(f"{source}:{document}", version, locator, text),
        source=source,
        document_id=document,
        uri=uri,
        title=_field(item, mapping.title) or document,
        locator=locator,
        text=text,
        version=version,
        updated=_field(item, mapping.updated) or None,
    )
