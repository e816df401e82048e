// `creel --http` in a home of its own, and requests to it that need no session.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

import { BINARY } from "./creel.js";
import { ROOT } from "./gateway.js";

const REVISION = "2026-07-28";

/** Builds the guest that takes whatever steps it is given, and gives its file. */
export function buildReach() {
  const [target, guests] = ["wasm32-unknown-unknown", join(ROOT, "target/guests")];
  const build = ["--package=guest-reach", "--profile=guest", `--target=${target}`];
  execFileSync("cargo", ["build", "--quiet", ...build, "--target-dir", guests], { cwd: ROOT });
  return join(guests, target, "guest/guest_reach.wasm");
}

/** What a command prints. It rejects if the command fails. */
export async function creel(env, ...args) {
  const options = { env, cwd: env.HOME, maxBuffer: 1 << 28 };
  return (await promisify(execFile)(BINARY, args, options)).stdout.trim();
}

export async function audit(env, ...filters) {
  const lines = (await creel(env, "audit", "--json", ...filters)).split("\n");
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

export async function startReplica(env) {
  const server = spawn(BINARY, ["--http", "--http-port=0", "--mock"], { env, cwd: env.HOME });
  const log = [];
  const url = await new Promise((resolve, reject) => {
    server.once("close", () => reject(new Error(`Creel ended: ${JSON.stringify(log)}`)));
    createInterface(server.stderr).on("line", (line) => {
      log.push(JSON.parse(line));
      const [, address] = log.at(-1).message.match(/Serving MCP at (.*)\/mcp/) ?? [];
      if (address) resolve(address);
    });
  });

  const post = (path, bearer, body, headers) =>
    fetch(url + path, {
      method: "POST",
      body: JSON.stringify(body),
      headers: {
        authorization: `Bearer ${bearer}`,
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
        ...headers,
      },
    });

  /** The reply, with its `text`, and a `code` that is `OK` or says what went wrong. */
  async function call(bearer, name, args = {}, { capabilities = {}, ...more } = {}) {
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": REVISION,
      "io.modelcontextprotocol/clientCapabilities": capabilities,
      "io.modelcontextprotocol/clientInfo": { name: "creel-e2e", version: "1" },
    };
    const params = { name, arguments: args, _meta, ...more };
    const request = { jsonrpc: "2.0", id: 1, method: "tools/call", params };
    const headers = { "mcp-protocol-version": REVISION, "mcp-method": request.method };
    const response = await post("/mcp", bearer, request, { ...headers, "mcp-name": name });
    const body = await response.text();
    if (!body.startsWith("{")) return { code: `HTTP ${response.status}`, text: body };
    const { result, error } = JSON.parse(body);
    if (error) return { code: `RPC ${error.code}`, text: error.message };
    const text = result.content?.[0].text;
    return { ...result, text, code: result.isError ? text.split(":")[0] : "OK" };
  }

  return {
    env,
    url,
    log,
    post,
    call,
    async metrics(bearer) {
      const headers = { authorization: `Bearer ${bearer}` };
      return (await fetch(`${url}/metrics`, { headers })).text();
    },
    async kill() {
      if (server.kill("SIGKILL")) await once(server, "exit");
    },
  };
}

/** How many replies have each code. */
export function tally(replies) {
  const groups = Object.entries(Object.groupBy(replies, ({ code }) => code));
  return Object.fromEntries(groups.map(([code, group]) => [code, group.length]));
}
