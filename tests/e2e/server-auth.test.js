// Creel as the client of remote servers: the conformance suite, tokens that expire, and headers.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, readdirSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text as readAll } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { User } from "./servers.js";

const SUITE = join(import.meta.dirname, "node_modules/@modelcontextprotocol/conformance");
const CLIENT = `${process.execPath} ${join(import.meta.dirname, "conformance-client.js")}`;

for (const [revision, scored] of [["2025-11-25", 18], ["2026-07-28", 32]]) {
  test(`every scored client scenario of ${revision} passes, and so does the client credentials grant`, async () => {
    const user = new User();
    await user.creel("tools");
    const results = user.folder("results");
    const options = ["--command", CLIENT, "--requirements", revision, "--timeout", "300000", "--output-dir", results];
    await new Promise((resolve) => execFile(process.execPath, [join(SUITE, "dist/index.js"), "client", ...options], { maxBuffer: 1 << 28 }, resolve));

    const [list] = readFileSync(join(SUITE, "requirements", `${revision}.yaml`), "utf8").match(/^client:\n(?:(?: .*)?\n)+/m);
    const scenarios = [...list.matchAll(/^ +- (\S+)/gm)].map(([, name]) => name);
    assert.equal(scenarios.length, scored);
    const records = readdirSync(results, { recursive: true }).filter((path) => path.endsWith("checks.json"));
    for (const scenario of [...scenarios, "auth/client-credentials-basic"]) {
      const record = records.find((path) => new RegExp(`^${scenario}-\\d{4}-`).test(path));
      const checks = JSON.parse(readFileSync(join(results, record), "utf8"));
      const complaints = readFileSync(join(results, record, "../stderr.txt"), "utf8");
      const unmet = checks.filter(({ status }) => ["FAILURE", "WARNING"].includes(status));
      assert.deepEqual(unmet.map(({ id }) => id), [], `${scenario}\n${complaints}`);
      assert.ok(checks.some(({ status }) => status === "SUCCESS"), scenario);
    }
  });
}

/** An MCP server and its authorization server. Each refresh token works once. */
async function startRemote(t) {
  const remote = { accepted: new Set(), refreshTokens: new Set(), refreshes: 0, lifetime: 3600, seen: [], isCutOff: false };
  const issue = () => {
    const [access_token, refresh_token] = [crypto.randomUUID(), crypto.randomUUID()];
    remote.accepted.add(access_token);
    remote.refreshTokens.add(refresh_token);
    return [200, { access_token, refresh_token, token_type: "Bearer", expires_in: remote.lifetime }];
  };
  const routes = {
    "/.well-known/oauth-protected-resource/mcp": () => [200, { resource: remote.url, authorization_servers: [origin] }],
    "/.well-known/oauth-authorization-server": () => [200, {
      issuer: origin,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      registration_endpoint: `${origin}/register`,
      response_types_supported: ["code"],
      code_challenge_methods_supported: ["S256"],
    }],
    "/register": ({ body }) => [201, { ...JSON.parse(body), client_id: "client", client_secret: "client-phrase" }],
    "/authorize": ({ query }) => [302, {}, { location: `${query.get("redirect_uri")}?code=c&state=${query.get("state")}` }],
    async "/token"({ body, headers }) {
      if (headers.authorization !== `Basic ${btoa("client:client-phrase")}`) return [401, { error: "invalid_client" }];
      const spent = new URLSearchParams(body).get("refresh_token");
      if (!spent) return issue();
      if (!remote.refreshTokens.delete(spent)) return [400, { error: "invalid_grant" }];
      remote.refreshes++;
      // Long enough for the other processes to find that they need a new token too.
      await sleep(700);
      return issue();
    },
    "/moved": () => [307, {}, { location: remote.url }],
    "/mcp"({ body, headers }) {
      remote.seen.push(headers.authorization);
      const token = headers.authorization?.replace("Bearer ", "");
      if (!remote.accepted.has(token)) return [401, {}, { "www-authenticate": "Bearer" }];
      if (!body) return [405, {}];
      const { id, method } = JSON.parse(body);
      const result = {
        initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "remote", version: "1" } },
        "tools/list": { tools: [{ name: "whoami", inputSchema: { type: "object" } }] },
        "tools/call": { content: [{ type: "text", text: `You are ${token}` }] },
      }[method];
      return id === undefined ? [202, {}] : [200, { jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "No." } }) }];
    },
  };
  const sockets = [];
  let dead = new Set();
  const server = createServer(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, origin);
    // The authorization server's connections that were open while the person logged in have died unnoticed.
    if (pathname !== "/mcp" && dead.has(request.socket)) return request.socket.destroy();
    if (pathname === "/authorize") dead = new Set(sockets);
    const route = routes[pathname] ?? (() => [404, {}]);
    const [status, json, headers] = await route({ query, headers: request.headers, body: await readAll(request) });
    if (json.result?.content && remote.isCutOff) {
      json.result.content[0].text = "cut 🦞".slice(0, -1);
      return response.writeHead(status, { "content-type": "text/event-stream" }).end(`data: ${JSON.stringify(json)}\n\n`);
    }
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(json));
  }).listen(0, "127.0.0.1");
  server.on("connection", (socket) => sockets.push(socket));
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  return Object.assign(remote, { url: `${origin}/mcp` });
}

const MASKED = "You are [REDACTED:credential]";

test("a token that expires, or is refused, is refreshed once across processes", async (t) => {
  const [remote, user] = [await startRemote(t), new User()];
  remote.lifetime = 6;
  await user.add("remote", remote.url);
  remote.lifetime = 3600;
  const hosts = await Promise.all([1, 2, 3, 4].map(() => user.serve(t)));
  const callAll = async () => assert.deepEqual(await Promise.all(hosts.map((host) => host.text("whoami"))), hosts.map(() => MASKED));

  const [first] = remote.accepted;
  await sleep(4000);
  remote.seen = [];
  await callAll();
  assert.equal(remote.refreshes, 1);
  assert.ok(!remote.seen.includes(`Bearer ${first}`), "it is renewed before it is sent again");

  remote.accepted.clear();
  await callAll();
  assert.equal(remote.refreshes, 2);

  [remote.accepted, remote.refreshTokens].forEach((tokens) => tokens.clear());
  assert.match(await hosts[0].text("whoami"), /^UNAVAILABLE: .*needs a login.*creel add --server remote/);
  await user.add("remote");
  await callAll();

  const logins = join(user.env.CREEL_HOME, "logins.json");
  assert.equal(statSync(logins).mode & 0o777, 0o600);
  await user.creel("remove", "remote");
  assert.doesNotMatch(readFileSync(logins, "utf8"), /token/);
});

test("a header comes from a stored secret, and no credential goes to another address", async (t) => {
  const [remote, other, user, token] = [await startRemote(t), await startRemote(t), new User(), crypto.randomUUID()];
  const header = ["--config", "headers.Authorization.secret=key"];
  await user.store("key", token);
  assert.match((await user.run(["add", "--server", "remote", remote.url, ...header])).text, /refused its `Authorization` header/);
  remote.accepted.add(token);
  remote.seen = [];
  assert.match((await user.run(["add", "--server", "remote", remote.url.replace("mcp", "moved"), ...header])).text, /HTTP 307/);
  assert.deepEqual(remote.seen, []);

  await user.add("remote", remote.url, ...header);
  assert.match(await user.call("whoami"), /^You are \[REDACTED:credential\]/);
  assert.ok(!readFileSync(user.config, "utf8").includes(token));
  remote.isCutOff = true;
  assert.equal(await user.call("whoami"), "cut \ufffd\n");
  await user.add("remote", other.url);
  remote.seen = [];
  await user.add("remote", remote.url);
  assert.ok(!other.seen.includes(`Bearer ${token}`));
  assert.ok(![...other.accepted].some((own) => remote.seen.includes(`Bearer ${own}`)));
});
