// An MCP server whose one tool fails, with this program's argument in the error.
import { createInterface } from "node:readline";

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const serverInfo = { name: "other", version: "1" };
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo },
    "tools/list": { tools: [{ name: "fail", inputSchema: { type: "object" } }] },
    "tools/call": { isError: true, content: [{ type: "text", text: `Bad token ${process.argv[2]}` }] },
  }[method];
  const answer = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
