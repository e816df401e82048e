// Creel as its users run it: started by the official MCP client, in a home of its own.
import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

import { ROOT } from "./gateway.js";

export const BINARY = process.env.CREEL_BIN;

const scratch = mkdtempSync(join(tmpdir(), "creel-e2e-"));
process.once("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** The environment of a new user, with the given creel.toml. */
export function newHome(toml) {
  const HOME = mkdtempSync(join(scratch, "home-"));
  const CREEL_HOME = join(HOME, "creel");
  mkdirSync(CREEL_HOME, { mode: 0o700 });
  if (toml) writeFileSync(join(CREEL_HOME, "creel.toml"), toml);
  return { HOME, CREEL_HOME, CREEL_CACHE: join(ROOT, "target/tools/creel-cache") };
}

export const variablesFor = ({ url, token }) => ({
  OPENCLAW_GATEWAY_URL: url,
  OPENCLAW_GATEWAY_TOKEN: token,
});

export function startCreel(env, args = []) {
  return connect(new StdioClientTransport({ command: BINARY, args, env, cwd: env.HOME }));
}

/** A client whose user approves whatever they are asked. Tools are named without `openclaw_`. */
export async function connect(transport) {
  const client = new Client(
    { name: "creel-e2e", version: "1" },
    { capabilities: { elicitation: {} } },
  );
  const [called, asked] = [new Set(), []];
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
    asked.push(params.message);
    const fields = Object.keys(params.requestedSchema.properties);
    return { action: "accept", content: Object.fromEntries(fields.map((name) => [name, true])) };
  });
  await client.connect(transport);

  function result(tool, args = {}, options = {}) {
    called.add(`openclaw_${tool}`);
    const request = { name: `openclaw_${tool}`, arguments: args };
    return client.callTool(request, undefined, { timeout: 120_000, ...options });
  }

  return {
    client,
    called,
    asked,
    result,
    close: () => client.close(),
    /** The payload of a call that must succeed. */
    async call(tool, args, options) {
      const { isError, content } = await result(tool, args, options);
      assert.ok(!isError, `${tool}: ${content[0].text}`);
      return JSON.parse(content[0].text);
    },
    /** Makes a call that must fail with a message like `pattern`. */
    async fails(tool, args, pattern) {
      const { isError, content } = await result(tool, args);
      assert.ok(isError, `${tool} succeeded: ${content[0].text}`);
      assert.match(content[0].text, pattern);
    },
  };
}

/** Options for a call, and the progress messages that they collect. */
export function progress() {
  const messages = [];
  return { messages, onprogress: ({ message }) => messages.push(message) };
}

export const pluck = (items, field) => items.map((item) => item[field]);
export const holds = (actual, expected) => assert.partialDeepStrictEqual(actual, expected);

/** A made-up token in the shape of a real one. */
export const fakeToken = () => ["ghp", crypto.randomUUID().replaceAll("-", "") + "Ab1c"].join("_");
