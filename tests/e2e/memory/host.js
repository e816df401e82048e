// `creel --http`, driven as its OpenClaw plugin drives it: events, and calls that carry tickets.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { BINARY, connect, newHome } from "../creel.js";
import { freePort, until } from "../gateway.js";

export async function startHost(toml, variables = {}) {
  const env = { ...newHome(`agents."*" = "operator"\n${toml}`), ...variables };
  const creel = (args, input) =>
    execFileSync(BINARY, args, { env, input, cwd: env.HOME, encoding: "utf8", stdio: "pipe" });
  const port = await freePort();
  const [url, openclaw] = [`http://127.0.0.1:${port}`, join(env.HOME, ".openclaw/openclaw.json")];
  mkdirSync(join(env.HOME, ".openclaw"));
  writeFileSync(openclaw, "{}");
  creel(["connect", "openclaw", "--url", url]);
  const child = spawn(BINARY, ["--http", `--http-port=${port}`], {
    env,
    cwd: env.HOME,
    stdio: "ignore",
  });
  process.once("exit", () => child.kill("SIGKILL"));
  await until("Creel", () => fetch(url).catch(() => false));

  const { headers } = JSON.parse(readFileSync(openclaw, "utf8")).mcp.servers.creel;
  const transport = new StreamableHTTPClientTransport(new URL("/mcp", url), {
    requestInit: { headers },
  });
  const { client } = await connect(transport);
  const authorization = `Bearer ${readFileSync(join(env.CREEL_HOME, "openclaw-credential"))}`;

  /** One conversation of one agent. `more` is what else the plugin says of it. */
  function agent(name, { session = "main", projects = [], ...more } = {}) {
    const who = { agent: name, sessionKey: `agent:${name}:${session}`, projects, ...more };
    async function post(event, fields) {
      const body = JSON.stringify({ who, event, ...fields });
      const response = await fetch(`${url}/hooks/openclaw`, {
        method: "POST",
        headers: { authorization },
        body,
      });
      assert.equal(response.status, 200);
      return response.json();
    }
    async function result(verb, args) {
      const name = `powercontext_memory_${verb}`;
      const ticketed = await post("call", { tool: `creel__${name}`, arguments: args });
      const { isError, content } = await client.callTool({ name, ...ticketed });
      return { isError, text: content[0].text };
    }
    async function call(verb, args) {
      const { isError, text } = await result(verb, args);
      assert.ok(!isError, `${verb}: ${text}`);
      return JSON.parse(text);
    }
    return {
      call,
      async fails(verb, args, pattern) {
        const { isError, text } = await result(verb, args);
        assert.ok(isError, `${verb} succeeded: ${text}`);
        assert.match(text, pattern);
      },
      store: async (text) => (await call("store", { text })).citation,
      find: async (query) => (await call("search", { query })).results.map(({ text }) => text),
      recall: async (prompt) => (await post("prompt", { prompt })).context,
      capture: (message) => post("capture", { message }),
      flush: () => post("flush"),
    };
  }

  return {
    agent,
    client,
    home: env.CREEL_HOME,
    /** What `creel call` prints. */
    operate: (tool, args) => creel(["call", tool, "-"], JSON.stringify(args)),
    async stop() {
      await client.close();
      child.kill("SIGKILL");
      await once(child, "exit");
    },
  };
}
