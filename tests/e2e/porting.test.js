// Two ordinary MCP servers, each before and after the manual's diff, against one API.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";

import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

import { AUTHORS, example, installToolchains, newUser } from "./author.js";
import { connect } from "./creel.js";

const { venv } = installToolchains();
const [KEY, CHART] = [randomBytes(12).toString("hex"), randomBytes(200_000)];
const VESSELS = ["Ægir", "Brisling", "Corvina", "Dorado", "Eider"].map((name, at) => ({ name, metres: 10 * at + 5 }));

let requests = 0;
const harbour = createServer((request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://localhost");
  const [port, at] = [searchParams.get("port"), Number(searchParams.get("cursor"))];
  if (request.headers["x-api-key"] !== KEY) return response.writeHead(401).end();
  if (++requests % 3 === 0 || port === "Busy") return response.writeHead(429, { "retry-after": "0.02" }).end();
  if (port !== "Tromsø havn") return response.writeHead(404).end();
  if (pathname === "/chart") return response.end(CHART);
  response.end(JSON.stringify({ vessels: VESSELS.slice(at, at + 2), next: at < 4 ? String(at + 2) : null }));
}).listen(0, "127.0.0.1");
await once(harbour, "listening");
after(() => harbour.close());
const origin = `http://127.0.0.1:${harbour.address().port}`;
const otherOrigin = origin.replace("127.0.0.1", "localhost");

/** One more tool, which puts the key's stand-in where the host would not replace it. */
const MISPLACING = {
  ts: `
server.registerTool("misplace", { effect: "write", inputSchema: { place: z.string() } }, ({ place }) => {
  const key = process.env.HARBOUR_KEY;
  const init = { basic: { headers: { authorization: "Basic " + btoa(key + ":") } }, body: { body: key }, origin: { headers: { "x-api-key": key } } };
  return fetch(place === "origin" ? "${otherOrigin}" : "${origin}", { method: "POST", ...init[place] });
});`,
  python: `
@mcp.tool(effect="write")
def misplace(place: str):
    init = {"basic": {"auth": (KEY, "")}, "body": {"content": KEY}, "origin": {"headers": {"x-api-key": KEY}}}
    httpx.post("${otherOrigin}" if place == "origin" else API, **init[place])
`,
};

/** Applies a diff whose hunks have no line numbers, and returns how many lines it changes. */
function apply(diff, directory) {
  let changed = 0;
  for (const [, file, hunks] of diff.matchAll(/^--- (.*)\n((?:(?!--- ).*\n)*)/gm)) {
    let text = readFileSync(join(directory, file), "utf8");
    for (const hunk of hunks.split("@@\n")) {
      const side = (mark) => hunk.replace(new RegExp(`^[^ ${mark}].*\\n`, "gm"), "").replace(/^./gm, "");
      assert.ok(text.includes(side("-")), side("-"));
      text = text.replace(side("-"), side("+"));
      changed += Math.max(...[/^-/gm, /^\+/gm].map((mark) => hunk.match(mark)?.length ?? 0));
    }
    writeFileSync(join(directory, file), text);
  }
  return changed;
}

/** What a client learns from a server. Titles and the wording around an error are each server's own. */
async function interview(client) {
  const { tools } = await client.listTools();
  const call = (name, args) => client.callTool({ name, arguments: args });
  const declared = tools.filter(({ name }) => ["list_vessels", "chart"].includes(name)).map((tool) => ({
    name: tool.name,
    description: tool.description,
    required: tool.inputSchema.required,
    arguments: ["port", "longer_than"].map((name) => ({ ...tool.inputSchema.properties[name], title: undefined })),
    output: Object.keys(tool.outputSchema?.properties ?? {}),
  }));
  const results = [];
  for (const [name, args] of [
    ["list_vessels", { port: "Tromsø havn" }],
    ["list_vessels", { port: "Tromsø havn", longer_than: 20 }],
    ["chart", { port: "Tromsø havn" }],
    ["list_vessels", { port: "Busy" }],
    ["chart", { port: "Atlantis" }],
    ["list_vessels", { port: "X" }],
  ]) {
    const { content, structuredContent, isError } = await call(name, args);
    results.push(isError ? { error: content[0].text.match(/The harbour answered.*?\./)?.[0] } : { content, structuredContent });
  }
  return { declared: declared.sort((a, b) => a.name.localeCompare(b.name)), results };
}

for (const [index, language, packages, link, command] of [
  [0, "ts", join(import.meta.dirname, "node_modules"), "node_modules", [process.execPath, "src/index.ts"]],
  [1, "python", venv, ".venv", [join(venv, "bin/python"), "server.py"]],
]) {
  test(`a server in ${language} gives the same answers as a pack, after ten changed lines at most`, async (t) => {
    const user = newUser();
    const cwd = user.path("harbour");
    cpSync(join(AUTHORS, `harbour-${language}`), cwd, { recursive: true });
    symlinkSync(packages, join(cwd, link));
    const env = { HARBOUR_URL: origin, HARBOUR_KEY: KEY };
    const { client: original } = await connect(new StdioClientTransport({ command: command[0], args: command.slice(1), cwd, env, stderr: "ignore" }));
    t.after(() => original.close());
    const expected = await interview(original);
    assert.deepEqual(expected.results[0].structuredContent, { names: VESSELS.map((it) => it.name), pages: 3 });
    assert.equal(expected.results[2].content[1].data, CHART.toString("base64"));
    assert.equal(expected.results[3].error, "The harbour answered 429 Too Many Requests.");
    await assert.rejects(user.creel("build", "harbour"), /`(tool\.)?creel` must be a table/);

    const diff = example("porting.md", "diff", index).replace("https://api.example.com", origin);
    assert.ok(apply(diff, cwd) <= 10);
    appendFileSync(join(cwd, command.at(-1)), MISPLACING[language]);
    await user.creel("build", "harbour");
    const added = await user.creel("add", "harbour/harbour.wasm", "--yes", "--config", `HARBOUR_URL=${origin}`);
    await user.shell(`echo ${KEY} | ${added.match(/creel secret set .*/)[0]}`);
    const ported = await user.serve();
    t.after(() => ported.close());
    assert.deepEqual(await interview(ported), expected);
    assert.ok(!user.config().includes(KEY));

    for (const [place, message] of [
      ["basic", /would go to .* in `authorization: Basic <key>`/],
      ["body", /would go in the body/],
      ["origin", /would go to http:..localhost:\d+ in `x-api-key: <key>`/],
    ]) {
      assert.match((await ported.callTool({ name: "misplace", arguments: { place } })).content[0].text, message);
    }
  });
}

describe("other servers in JavaScript", () => {
  const user = newUser();
  before(() => {
    mkdirSync(user.path("other"));
    symlinkSync(join(import.meta.dirname, "node_modules"), user.path("other/node_modules"));
    writeFileSync(user.path("other/package.json"), JSON.stringify({ name: "other", creel: {} }));
  });
  function install(source) {
    writeFileSync(user.path("other/index.js"), `import * as mcp from "./creel/mcp.js";\n${source}`);
    return user.shell("creel build other && creel add other/other.wasm --yes");
  }

  test("a low-level one with JSON Schema, and an older one with zod 3, move over too", async () => {
    for (const source of [
      `const server = new mcp.Server({}, {});
      const inputSchema = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };
      server.setRequestHandler(mcp.ListToolsRequestSchema, async () => ({ tools: [{ name: "twice", effect: "read", inputSchema }] }));
      server.setRequestHandler(mcp.CallToolRequestSchema, async ({ params }) => ({ content: [{ type: "text", text: String(2 * params.arguments.n) }] }));
      await server.connect();`,
      `import { z } from "zod/v3";
      const twice = ({ n, by }) => ({ content: [{ type: "text", text: String(by * n) }] });
      new mcp.McpServer({}).tool("twice", "Doubles.", { n: z.number(), by: z.number().default(2) }, { readOnlyHint: true }, twice);`,
    ]) {
      await install(source);
      assert.equal(await user.call("twice", { n: 21 }), "42\n");
      await assert.rejects(user.call("twice", {}), /PARAM_INVALID/);
    }
  });

  test("a mistake is refused by the build, or fails the call", async () => {
    const handling = (request) => `new mcp.Server({}).setRequestHandler(mcp.${request}RequestSchema, () => {});`;
    await assert.rejects(install(handling("ListResources")), /serves only tools/);
    await assert.rejects(install(handling("ListTools")), /no handler for CallTool/);
    await install('new mcp.McpServer({}).registerTool("typo", { effect: "read" }, () => ({ contents: [] }));');
    await assert.rejects(user.call("typo", {}), /COMPONENT_FAILED.*must return a result such as/);
  });
});
