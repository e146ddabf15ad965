"""A server on mcp 1.x, which knows only the earlier protocol. It runs in the adapters' environment.

Run: python old_server.py FOLDER [PORT]. With no port it speaks stdio.
"""

import json
import os
import socket
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp.server.fastmcp import Context, FastMCP

server = FastMCP("old", log_level="CRITICAL")


def note(**facts):
    with (Path(sys.argv[1]) / "seen.jsonl").open("a") as file:
        file.write(f"{json.dumps(facts)}\n")


@server.tool(structured_output=False)
def echo(ctx: Context) -> str:
    request = ctx.request_context.request
    return json.dumps({"pid": os.getpid(), "session": request.headers["mcp-session-id"] if request else None})


@server.tool(structured_output=False)
async def steps(mark: str, ctx: Context) -> str:
    for step in (1, 2, 3):
        await ctx.report_progress(step, 3, f"{mark} {step}")
    return "Done."


@server.tool(structured_output=False)
async def wait(mark: str) -> str:
    note(event="called", mark=mark)
    try:
        await anyio.sleep_forever()
    finally:
        note(event="cancelled", mark=mark)


@server.tool(structured_output=False)
def large(size: int) -> str:
    return "x" * size


@server.resource("note://today")
def today() -> str:
    return "An old note."


if sys.argv[2:]:
    listener = socket.create_server(("127.0.0.1", int(sys.argv[2])))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="critical")).run([listener])
else:
    server.run()
