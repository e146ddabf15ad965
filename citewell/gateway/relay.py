"""Passes one call to its server, and its progress and result back. Nothing is kept between calls."""

from contextlib import suppress
from functools import partial
from typing import Any, get_args

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.shared import inbound
from mcp.types.methods import SERVER_RESULTS
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from citewell.core.errors import DENIED
from citewell.core.json_values import Json, object_at
from citewell.gateway.calls import Call
from citewell.gateway.discovery import PROMPTS, TOOLS, listing_of, only_reads
from citewell.gateway.fleet import Fleet
from citewell.gateway.links import PROGRESS, Request, UnavailableError, always
from citewell.gateway.names import public_uri
from citewell.gateway.routing import route_name, route_uri
from citewell.gateway.upstream import Upstream

Context = ServerRequestContext[Any, Any]

_ENVELOPE = (types.PROTOCOL_VERSION_META_KEY, types.CLIENT_CAPABILITIES_META_KEY, types.CLIENT_INFO_META_KEY)


async def call_tool(fleet: Fleet, call: Call, context: Context) -> Json:
    params = dict(context.params or {})
    server, name = await route_name(fleet, call.caller, TOOLS, params["name"])
    call.server, call.tool, call.is_listed = server.name, name, name in server.tools
    result = await _relay(server, call, context, {"name": name}, await _param_headers(server, call, context, name))
    if isinstance(blocks := result.get("content"), list):
        if result.get("isError"):
            said = object_at(next(iter(blocks), None)).get("text", "")
            call.outcome = "denied" if DENIED in str(said) else "error"
        result["content"] = [_with_public_link(server, block) for block in blocks]
    return result


async def get_prompt(fleet: Fleet, call: Call, context: Context) -> Json:
    server, call.tool = await route_name(fleet, call.caller, PROMPTS, (context.params or {})["name"])
    result = await _relay(server, call, context, {"name": call.tool})
    if isinstance(messages := result.get("messages"), list):
        for message in map(object_at, messages):
            message["content"] = _with_public_link(server, message.get("content"))
    return result


async def read_resource(fleet: Fleet, call: Call, context: Context) -> Json:
    server, uri = route_uri(fleet, call.caller, (context.params or {})["uri"])
    try:
        result = await _relay(server, call, context, {"uri": uri})
    except MCPError as error:
        raise MCPError(error.code, error.message, _with_public_uri(server, error.data)) from error
    if isinstance(contents := result.get("contents"), list):
        result["contents"] = [_with_public_uri(server, each) for each in contents]
    return result


async def complete(fleet: Fleet, call: Call, context: Context) -> Json:
    if (reference := dict((context.params or {})["ref"]))["type"] == "ref/prompt":
        server, reference["name"] = await route_name(fleet, call.caller, PROMPTS, reference["name"])
    else:
        server, reference["uri"] = route_uri(fleet, call.caller, reference["uri"])
    try:
        return await _relay(server, call, context, {"ref": reference})
    except MCPError as error:
        if error.code != types.METHOD_NOT_FOUND:
            raise
    return {"completion": {"values": []}, "resultType": "complete"}


async def _relay(server: Upstream, call: Call, context: Context, own: Json, headers: Json | None = None) -> Json:
    async def on_notice(method: str, params: Json) -> None:
        with suppress(ValueError):  # a malformed notice is no reason to lose the result
            if method == PROGRESS:
                told = types.ProgressNotificationParams.model_validate({**params, "progressToken": 0})
                await context.session.report_progress(told.progress, told.total, told.message)
            elif method == "notifications/message":
                notice = types.LoggingMessageNotification.model_validate({"params": params})
                await context.session.send_notification(notice, context.request_id)

    call.server, given = server.name, object_at(context.params, "_meta")
    meta = {key: value for key, value in given.items() if key not in _ENVELOPE} | {"traceparent": call.traceparent}
    # A client of the earlier protocol cannot be asked back, as the gateway keeps no session.
    capabilities = object_at(given, types.CLIENT_CAPABILITIES_META_KEY) if is_modern(context) else {}
    params = {**(context.params or {}), **own, "_meta": meta}
    may_repeat = partial(only_reads, server, call.caller, call.tool) if context.method == "tools/call" else always
    request = Request(context.method, params, capabilities, headers or {}, on_notice, may_repeat)
    result = await server.call(call.caller, request)
    object_at(result, "_meta").pop(types.SERVER_INFO_META_KEY, None)
    if result.setdefault("resultType", "complete") == "input_required":
        call.outcome = "input_required"
    elif context.method == "resources/read":
        # Who may read it is the registry's to say too, so no shared cache may keep it.
        result |= {"ttlMs": result.get("ttlMs", 0), "cacheScope": "private"}
    _fit_to_caller(server, context, result)
    return result


def _fit_to_caller(server: Upstream, context: Context, result: Json) -> None:
    """The SDK would take a bad result for the gateway's own fault, and write its text to the log."""
    asks_back = result["resultType"] == "input_required"
    if not is_modern(context):
        if asks_back:
            raise UnavailableError(f"The server {server.name} asks back, which takes a client of a later protocol.")
        if not isinstance(result.get("structuredContent", {}), dict):
            del result["structuredContent"]
    elif not asks_back and isinstance(result["resultType"], str) and result["resultType"] != "complete":
        return  # an extension's, whose shape is its own
    # Not the union, as nearly anything passes for a question back.
    either: Any = SERVER_RESULTS[context.method, context.protocol_version]
    shapes = [each for each in get_args(either) if ("request_state" in each.model_fields) == asks_back]
    try:
        (shapes[0] if shapes else either).model_validate(result, by_name=False)
    except ValidationError:
        raise UnavailableError(f"The server {server.name} sent a malformed result.") from None


async def _param_headers(server: Upstream, call: Call, context: Context, tool: str) -> Json:
    """The server checks them against the arguments. A client of the earlier protocol sends none, so they are made."""
    if is_modern(context):
        given = context.request.headers.items() if context.request else ()
        return {name: value for name, value in given if name.startswith(inbound.MCP_PARAM_HEADER_PREFIX.lower())}
    listed = (await listing_of(server, call.caller, TOOLS)).items
    schema: Json = next((each["inputSchema"] for each in listed if each["name"] == tool), {})
    return inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), object_at(context.params, "arguments"))


def is_modern(context: Context) -> bool:
    return context.protocol_version in MODERN_PROTOCOL_VERSIONS


def _with_public_link(server: Upstream, block: Any) -> Any:
    return _with_public_uri(server, block) if _is_own_link(object_at(block)) else block


def _is_own_link(block: Json) -> bool:
    """A web address is opened directly, and any other through the gateway."""
    return block.get("type") == "resource_link" and not str(block.get("uri")).startswith(("http://", "https://"))


def _with_public_uri(server: Upstream, item: Any) -> Any:
    uri = object_at(item).get("uri")
    return {**item, "uri": public_uri(server.prefix, uri)} if isinstance(uri, str) else item
