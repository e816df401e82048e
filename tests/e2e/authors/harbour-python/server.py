"""An ordinary MCP server, which knows nothing of Creel. The manual's diff makes a pack of it."""

import asyncio
import os
from dataclasses import dataclass
from typing import Annotated

import httpx
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

API = os.environ.get("HARBOUR_URL", "https://api.example.com")
KEY = os.environ["HARBOUR_KEY"]

mcp = MCPServer("harbour")


@dataclass
class Found:
    names: list[str]
    pages: int


async def get(path: str, **query: str) -> httpx.Response:
    headers = {"X-Api-Key": KEY}
    async with httpx.AsyncClient(base_url=API, headers=headers, follow_redirects=True) as client:
        for _ in range(3):
            response = await client.get(path, params=query, timeout=30)
            if response.status_code != 429:
                break
            await asyncio.sleep(float(response.headers["retry-after"]))
    if response.is_error:
        raise ToolError(f"The harbour answered {response.status_code} {response.reason_phrase}.")
    return response


@mcp.tool()
async def list_vessels(
    port: Annotated[str, Field(min_length=2, description="The port's name.")],
    ctx: Context,
    longer_than: float = 0,
) -> Found:
    """Lists the vessels in a port."""
    found, cursor = Found([], 0), ""
    while cursor is not None:
        page = (await get("/vessels", port=port, cursor=cursor)).json()
        found.names += [it["name"] for it in page["vessels"] if it["metres"] > longer_than]
        found.pages, cursor = found.pages + 1, page["next"]
        await ctx.report_progress(found.pages)
    return found


@mcp.tool()
async def chart(port: str) -> list[str | Image]:
    """Draws a port's chart."""
    response = await get("/chart", port=port)
    return [f"The chart of {port}.", Image(data=response.content, format="png")]


if __name__ == "__main__":
    mcp.run()
