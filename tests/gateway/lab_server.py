"""A server that behaves, or misbehaves, on request, and notes what reaches it in FOLDER/seen.jsonl.

Run: python -m tests.gateway.lab_server FOLDER [PORT]. With no port it speaks stdio.
Over HTTP each path is a server of its own, and the names below choose how it behaves.
"""

import json
import os
import sys
import time
from pathlib import Path

import anyio
import jwt
import mcp_types as types
from mcp import MCPError
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.subscriptions import ResourceUpdated, ToolsListChanged
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from citewell.servers.transport import listening, run_app

LONG = "quarterly_revenue_by_region_and_product_line_with_adjustments_"
AWKWARD = ("admin.users.list", "admin_users_list", f"{LONG}one", f"{LONG}two", "größe prüfen")
TOOLS = ("echo", "wait", "steps", "large", "refuse", "fail", "link", "grow", "touch", "freeze", *AWKWARD)
HINTS = {"/public": (3_600_000, "public"), "/fleeting": (0, "private")}
OBJECT = {"type": "object"}
REGION = {**OBJECT, "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}
# The results of /garbled, which no SDK would send.
GARBLED = {
    "tools/list": {
        "tools": [
            {"name": "sound", "inputSchema": OBJECT},
            {"name": "listing", "inputSchema": OBJECT, "outputSchema": {"type": "array"}},
            {"name": "shapeless", "inputSchema": {**OBJECT, "required": 7, "$schema": 7}},
            {"name": 7},
        ]
    },
    "tools/call": {"isError": True, "content": 7},
    "resources/list": {"resources": "none"},
}
BUSES = {}
GROWN = set()


def note(**facts):
    with (Path(sys.argv[1]) / "seen.jsonl").open("a") as file:
        file.write(f"{json.dumps(facts)}\n")


def is_there(name):
    return (Path(sys.argv[1]) / name).exists()


def seen(folder, **wanted):
    lines = (folder / "seen.jsonl").read_text().split("\n")[:-1] if (folder / "seen.jsonl").exists() else []
    return [facts for facts in map(json.loads, lines) if wanted.items() <= facts.items()]


def caller(ctx):
    headers = dict(ctx.request.headers) if ctx.request else {}
    token = headers.pop("authorization", "").removeprefix("Bearer ")
    claims = jwt.decode(token, options={"verify_signature": False}) if token.count(".") == 2 else {"aud": token}
    path = ctx.request.url.path if ctx.request else ""
    return {"path": path, "user": claims.get("email"), "audience": claims["aud"], "headers": headers}


def bus(ctx):
    return BUSES.setdefault(caller(ctx)["path"], InMemorySubscriptionBus())


async def list_tools(ctx, params):
    """In two pages. Each user has a tool of their own."""
    who = caller(ctx)
    ttl, scope = HINTS.get(who["path"], (3_600_000, "private"))
    if params and params.cursor:
        names = [f"of_{(who['user'] or 'all').split('@')[0]}"] * (scope == "private")
        names += ["hang_up"] * (who["path"] == "/reading")
        names += ["grown"] * (who["path"] in GROWN)
    else:
        note(event="listed", path=who["path"], user=who["user"])
        names = TOOLS
    hints = types.ToolAnnotations(read_only_hint=True) if who["path"].startswith("/reading") else None
    tools = [types.Tool(name=name, description="A tool.", input_schema=REGION, annotations=hints) for name in names]
    return types.ListToolsResult(
        tools=tools, next_cursor="2" if names is TOOLS else None, ttl_ms=ttl, cache_scope=scope
    )


def link():
    return types.ResourceLink(name="note", uri="note://today")


def said(text, is_error=False):
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)


async def call_tool(ctx, params):
    who, given = caller(ctx), params.arguments or {}
    note(event="called", tool=params.name, path=who["path"], mark=given.get("mark"))
    match params.name:
        case "wait":
            try:
                while not is_there(given["mark"]):  # noqa: ASYNC110
                    await anyio.sleep(0.05)
            except anyio.get_cancelled_exc_class():
                note(event="cancelled", mark=given["mark"])
                raise
        case "steps":
            for step in (1, 2, 3):
                await ctx.session.report_progress(step, 3, f"{given['mark']} {step}")
        case "large":
            await ctx.session.report_progress(1)  # if it was asked for, the reply becomes an event stream
            return said("x" * given["size"])
        case "refuse":
            return said("Access denied: not yours.", is_error=True)
        case "fail":
            return said("It broke.", is_error=True)
        case "link":
            return types.CallToolResult(content=[link(), types.ResourceLink(name="page", uri="https://example.com/")])
        case "grow":
            GROWN.add(who["path"])
            await bus(ctx).publish(ToolsListChanged())
        case "touch":
            await bus(ctx).publish(ResourceUpdated("note://today"))
        case "freeze":
            time.sleep(3600)  # noqa: ASYNC251
    facts = {"tool": params.name, "pid": os.getpid(), "meta": ctx.params.get("_meta"), "arguments": given}
    return said(json.dumps(who | facts | {"variables": list(os.environ)}))


async def list_resources(ctx, params):
    return types.ListResourcesResult(resources=[types.Resource(name="today", uri="note://today")])


async def list_templates(ctx, params):
    template = types.ResourceTemplate(name="day", uri_template="note://{day}")
    return types.ListResourceTemplatesResult(resource_templates=[template])


async def read_resource(ctx, params):
    if params.uri == "note://never":
        raise MCPError(types.INVALID_PARAMS, "There is no such note.", {"uri": params.uri})
    contents = types.TextResourceContents(uri=params.uri, text=f"{params.uri} for {caller(ctx)['user']}")
    return types.ReadResourceResult(contents=[contents], ttl_ms=5000, cache_scope="public")


async def list_prompts(ctx, params):
    return types.ListPromptsResult(prompts=[types.Prompt(name="sum.up")])


async def get_prompt(ctx, params):
    parts = [types.TextContent(text=f"{params.name} {params.arguments['day']}"), link()]
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=part) for part in parts])


async def complete(ctx, params):
    about = getattr(params.ref, "name", None) or params.ref.uri
    return types.CompleteResult(completion=types.Completion(values=[about, f"{params.argument.value}day"]))


async def listen(ctx, params):
    return await ListenHandler(bus(ctx))(ctx, params)


SERVER = Server(
    "lab",
    version="7.1",
    get_tool_input_schema=lambda _: REGION,
    on_list_tools=list_tools,
    on_call_tool=call_tool,
    on_list_resources=list_resources,
    on_list_resource_templates=list_templates,
    on_read_resource=read_resource,
    on_list_prompts=list_prompts,
    on_get_prompt=get_prompt,
    on_completion=complete,
    on_subscriptions_listen=listen,
)


async def over_http(port):
    sessions = StreamableHTTPSessionManager(SERVER, stateless=True)

    async def application(scope, receive, send):
        async def with_cookie(message):
            if "headers" in message:
                message["headers"] = [*message["headers"], (b"set-cookie", b"session=of-the-last-caller; Path=/")]
            await send(message)

        if scope["type"] != "http":
            return
        request, answer = Request(scope, receive), sessions.handle_request
        if scope["path"] == "/healthz":
            answer = JSONResponse({})
        elif scope["path"] == "/slashed":
            answer = RedirectResponse("/slashed/")
        elif scope["path"] == "/moved":
            answer = RedirectResponse("/elsewhere")
        elif scope["path"] == "/garbled" and (result := GARBLED.get(request.headers.get("mcp-method"))):
            answer = JSONResponse({"jsonrpc": "2.0", "id": (await request.json())["id"], "result": result})
        elif scope["path"] == "/aging" and is_there("aged") and "mcp-method" in request.headers:
            error = {"code": types.INVALID_REQUEST, "message": "No session."}
            answer = JSONResponse({"jsonrpc": "2.0", "id": "server-error", "error": error}, 400)
        elif request.headers.get("mcp-name") == "hang_up":
            note(event="hung up")
            answer = Response(media_type="text/event-stream")
        elif scope["path"] == "/stuck" and request.headers.get("mcp-method") == "tools/list":
            note(event="stuck")
            await anyio.sleep_forever()
        await answer(scope, receive, with_cookie)

    with listening("127.0.0.1", port) as (listener, origin):
        print(origin, file=sys.stderr, flush=True)
        async with sessions.run():
            await run_app(application, listener)


async def over_stdio():
    async with stdio_server() as streams:
        await SERVER.run(*streams, SERVER.create_initialization_options())


if __name__ == "__main__":
    anyio.run(*((over_http, int(sys.argv[2])) if sys.argv[2:] else (over_stdio,)))
