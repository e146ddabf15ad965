"""Typed replies from chat models: the schema to send, and reading what comes back."""

import json
import re
from typing import Any

from pydantic import BaseModel, ValidationError

from citewell.core.errors import UnusableReplyError
from citewell.core.models import Reply
from citewell.core.words import well_formed

_THINKING = re.compile(r"\A.*?</think(?:ing)?>|<think(?:ing)?>.*\Z", re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*")|,\s*(?=[}\]])', re.DOTALL)


def strict_schema(shape: type[BaseModel]) -> dict[str, Any]:
    """Self-contained and with every field required, as OpenAI's strict mode and llama.cpp need."""
    schema = shape.model_json_schema()
    definitions = schema.pop("$defs", {})

    def flatten(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            node = definitions[node["$ref"].rpartition("/")[2]]
        flat = {key: value for key, value in node.items() if key in ("type", "enum", "maxItems")}
        if "items" in node:
            flat["items"] = flatten(node["items"])
        if "properties" in node:
            properties = {name: flatten(value) for name, value in node["properties"].items()}
            flat |= {"properties": properties, "required": list(properties), "additionalProperties": False}
        return flat

    return flatten(schema)


def parse_reply(text: str, shape: type[Reply]) -> Reply:
    """Reads JSON that is fenced, follows a think block or prose, or has trailing commas.

    Cut-off JSON is never completed: half a review must not pass for a whole one.
    """
    if not text.lstrip().startswith("{"):
        text = _THINKING.sub("", text)
    start = text.find("{")
    if start < 0:
        raise UnusableReplyError("the reply holds no JSON object")
    repaired = _STRING_OR_TRAILING_COMMA.sub(lambda match: match[1] or "", text[start:])
    try:
        value, _ = json.JSONDecoder(strict=False).raw_decode(repaired)
        return shape.model_validate_json(well_formed(json.dumps(value, ensure_ascii=False)))
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"]))
        raise UnusableReplyError(f"the reply does not fit the schema: {field}: {problem['msg']}") from error
    except (ValueError, RecursionError) as error:
        raise UnusableReplyError("the reply is not valid JSON") from error
