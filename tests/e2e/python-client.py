"""Lists tools and calls one through the Python MCP SDK. Usage: MODE TOOL URL-OR-COMMAND..."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def main(mode, tool, target, *arguments):
    server = target
    if not target.startswith("http"):
        server = StdioServerParameters(command=target, args=list(arguments), env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        tools = [listed.name for listed in (await client.list_tools()).tools]
        result = await client.call_tool(tool, {})
    print(json.dumps({"tools": tools, "isError": result.is_error, "text": result.content[0].text}))


asyncio.run(main(*sys.argv[1:]))
