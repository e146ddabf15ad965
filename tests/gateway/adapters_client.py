"""List a server's tools and call one through langchain-mcp-adapters.

Runs in build/adapters, because the adapters need mcp 1.x. Reads {connection, tool, arguments} as JSON on stdin.
"""

import asyncio
import json
import sys

from langchain_mcp_adapters.client import MultiServerMCPClient


async def list_and_call(connection, tool, arguments):
    tools = {each.name: each for each in await MultiServerMCPClient({"server": connection}).get_tools()}
    if tool not in tools:
        sys.exit(f"The server does not list {tool}. It lists: {', '.join(tools)}")
    # Only a tool call, unlike bare arguments, brings back the status and the structured content.
    message = await tools[tool].ainvoke({"type": "tool_call", "id": "1", "name": tool, "args": arguments})
    result = {
        "content": message.content,
        "structuredContent": (message.artifact or {}).get("structured_content"),
        "isError": message.status == "error",
    }
    return {"tools": list(tools), "result": result}


if __name__ == "__main__":
    print(json.dumps(asyncio.run(list_and_call(**json.load(sys.stdin)))))
