// The MCP servers that the program has made. It is apart from mcp.js, which needs zod.

/** @type {import("./mcp.js").Server[]} */
export const servers = [];
