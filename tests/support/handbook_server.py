"""A third-party MCP server that knows nothing of Citewell. Usage: handbook_server.py [PORT]"""

import asyncio
import json
import os
import sys

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from starlette.responses import PlainTextResponse

server = MCPServer("handbook", log_level="ERROR")
PAGES = [
    {"slug": "freeze", "name": "Release freeze", "content": {"body": "The release freeze starts on 18 December."}},
    {"name": "A draft with no address", "content": {"body": "The release freeze starts on 1 April."}},
]


@server.tool(description="Search the engineering handbook.")
def find_pages(terms: str, top: int) -> str:
    return json.dumps({"data": {"pages": PAGES[:top] if "freeze" in terms else []}})


@server.tool(description="Search the handbook, badly.")
def broken(query: str) -> str:
    raise ToolError("the handbook's database is down")


@server.tool(description="Search the handbook, slowly.")
async def slow(query: str) -> str:
    await asyncio.sleep(600)
    return ""


@server.tool(description="Search the handbook, fatally.")
def crash(query: str) -> str:
    os._exit(1)


@server.tool(description="Delete pages.", annotations=ToolAnnotations(read_only_hint=False))
def delete_pages(query: str) -> str:
    raise AssertionError("must never be called")


def with_token(app):
    async def guarded(scope, receive, send):
        is_refused = scope["type"] == "http" and (b"authorization", b"Bearer open-sesame") not in scope["headers"]
        await (PlainTextResponse("no", 401) if is_refused else app)(scope, receive, send)

    return guarded


if __name__ == "__main__":
    if len(sys.argv) > 1:
        uvicorn.run(
            with_token(server.streamable_http_app(stateless_http=True)), port=int(sys.argv[1]), log_level="info"
        )
    else:
        server.run()
