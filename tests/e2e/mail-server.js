// An MCP server of someone else's, whose tools only say what they would have done.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const tools = ["send", "delete"].map((name) => ({ name, inputSchema: { type: "object" } }));
const server = new Server({ name: "mail", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
server.setRequestHandler(CallToolRequestSchema, ({ params }) => ({
  content: [{ type: "text", text: `Ran ${params.name} for ${JSON.stringify(params._meta)}` }],
}));
await server.connect(new StdioServerTransport());
