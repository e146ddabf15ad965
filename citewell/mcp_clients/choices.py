"""A server's question back to the asker, such as which of two tables is meant.

Nothing waits for the reply. The call ends, and is made again once there is one, which may be after a restart.
"""

from collections.abc import Awaitable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from mcp.types import INVALID_REQUEST, ElicitResult, ErrorData

from citewell.core.errors import one_line
from citewell.core.sources import Choice

Result = TypeVar("Result")
_MOST_OPTIONS = 50


@dataclass
class _Dialogue:
    source: str
    replies: Mapping[str, str]
    open_choice: Choice | None = None


# A connection serves many askers at once, and the SDK calls back in the task of the call that is concerned.
_DIALOGUE: ContextVar[_Dialogue | None] = ContextVar("dialogue", default=None)


async def or_choice(source: str, replies: Mapping[str, str] | None, call: Awaitable[Result]) -> Result | Choice:
    """The call's result, or what the server asked that has no reply yet."""
    dialogue = _Dialogue(source, replies or {})
    token = _DIALOGUE.set(dialogue)
    try:
        return await call
    except Exception:
        if dialogue.open_choice is None:
            raise
        return dialogue.open_choice
    finally:
        _DIALOGUE.reset(token)


async def on_elicitation(context: Any, params: Any) -> ElicitResult | ErrorData:
    """Only a pick from a list is put to the asker, so a server cannot have them type a secret or open an address."""
    dialogue = _DIALOGUE.get()
    fields = (getattr(params, "requested_schema", None) or {}).get("properties", {})
    if dialogue is None or len(fields) != 1:
        return ElicitResult(action="decline")
    ((name, schema),) = fields.items()
    if not 0 < len(options := _options(schema)) <= _MOST_OPTIONS:
        return ElicitResult(action="decline")
    choice = Choice(source=dialogue.source, message=one_line(params.message), options=tuple(options))
    if choice.key not in dialogue.replies:
        dialogue.open_choice = choice
        return ErrorData(code=INVALID_REQUEST, message="The user has not replied yet.")
    reply = dialogue.replies[choice.key]
    return ElicitResult(action="accept", content={name: options[reply]}) if reply else ElicitResult(action="decline")


def _options(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Values by their labels."""
    if schema.get("type") == "boolean":
        return {"Yes": True, "No": False}
    titled = {str(one.get("title") or one["const"]): one["const"] for one in schema.get("oneOf", ()) if "const" in one}
    return titled or {str(value): value for value in schema.get("enum", ()) if value != ""}
