// An ordinary MCP server, which knows nothing of Creel. The manual's diff makes a pack of it.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const API = process.env.HARBOUR_URL ?? "https://api.example.com";
const KEY = process.env.HARBOUR_KEY;
if (!KEY) {
  console.error("Set HARBOUR_KEY.");
  process.exit(1);
}

interface Page {
  vessels: { name: string; metres: number }[];
  next: string | null;
}

async function get(path: string, query: Record<string, string> = {}): Promise<Response> {
  const url = new URL(path, API);
  url.search = new URLSearchParams(query).toString();
  for (let attempt = 1; ; attempt++) {
    const response = await fetch(url, { headers: { "X-Api-Key": KEY! }, signal: AbortSignal.timeout(30_000) });
    if (response.status !== 429 || attempt === 3) return response;
    await new Promise((resolve) => setTimeout(resolve, Number(response.headers.get("retry-after")) * 1000));
  }
}

const refusal = (response: Response) => ({
  content: [{ type: "text" as const, text: `The harbour answered ${response.status} ${response.statusText}.` }],
  isError: true,
});

const server = new McpServer({ name: "harbour", version: "1.2.0" });

server.registerTool(
  "list_vessels",
  {
    description: "Lists the vessels in a port.",
    inputSchema: { port: z.string().min(2).describe("The port's name."), longer_than: z.number().default(0) },
    outputSchema: { names: z.array(z.string()), pages: z.number().int() },
  },
  async ({ port, longer_than }) => {
    const found = { names: [] as string[], pages: 0 };
    for (let cursor: string | null = ""; cursor !== null; found.pages++) {
      const response = await get("/vessels", { port, cursor });
      if (!response.ok) return refusal(response);
      const page = (await response.json()) as Page;
      found.names.push(...page.vessels.filter((it) => it.metres > longer_than).map((it) => it.name));
      cursor = page.next;
    }
    return { content: [{ type: "text", text: JSON.stringify(found) }], structuredContent: found };
  },
);

server.registerTool(
  "chart",
  {
    description: "Draws a port's chart.",
    inputSchema: { port: z.string() },
  },
  async ({ port }) => {
    const response = await get("/chart", { port });
    if (!response.ok) return refusal(response);
    const data = Buffer.from(await response.arrayBuffer()).toString("base64");
    return { content: [{ type: "text", text: `The chart of ${port}.` }, { type: "image", data, mimeType: "image/png" }] };
  },
);

async function main() {
  await server.connect(new StdioServerTransport());
  console.error("The harbour's server is running.");
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
