// What Creel judged is what a real OpenClaw runs, shows its approver and tells its model.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { startAgents, textOf } from "./agent.js";
import { fakeToken } from "./creel.js";
import { ROOT, until } from "./gateway.js";
import { connectPeer } from "./peer.js";

const POLICY = join(ROOT, "target/guests/wasm32-unknown-unknown/guest/creel_security_policy.wasm");
const LOWERED = /`limit` was lowered from 50 to 1/;

const world = await startAgents({
  agents: { ann: {}, bob: {}, eve: {} },
  plugin: "meddler",
  toml: `
    agents = { ann = "clamped", bob = "asked", eve = "free" }
    policy.chain = ["second"]
    components.second = { source = '${POLICY}', grant.counters = true }

    [profiles.free]
    policy = { guards = [], second.guards = [] }

    [profiles.clamped]
    policy.rules = [{ tools = ["agent/read"], clamp = { limit = 1 } }]

    [profiles.asked.policy]
    second.rules = [{ tools = ["agent/read"], clamp = { limit = 1 } }]
    rules = [
      { tools = ["agent/read"], action = "ask", reason = "reading is watched" },
      { tools = ["agent/write"], action = "ask", reason = "${"writing is watched, ".repeat(40)}" },
    ]
  `,
});
after(world.stop);

const fresh = (agent) => `agent:${agent}:dashboard:${randomUUID()}`;
const file = (name) => join(world.workspace, name);
const read = async (agent, path) =>
  (await world.call(fresh(agent), "read", { path, limit: 50 })).result;

for (const name of ["plain", "early", "usual", "late", "trusted", "asks", "both", "other"]) {
  writeFileSync(file(`${name}.txt`), [1, 2, 3].map((line) => `${name} ${line}\n`).join(""));
}
const linesIn = (result) => result.match(/^\w+ \d$/gm);

/** Makes a call as a person who gives `decision` when asked. */
async function decide(decision, agent, tool, args) {
  const person = await connectPeer(world.gateway, { caps: ["approvals"] });
  try {
    const { inputs } = world.gateway.outside;
    const before = inputs.length;
    let asked;
    person.frames.on("plugin.approval.requested", ({ payload: { id, request } }) => {
      asked = request;
      person.request("plugin.approval.resolve", { id, decision });
    });
    await person.request("chat.send", {
      sessionKey: fresh(agent),
      message: `Call: ${tool} ${JSON.stringify(args)}`,
      idempotencyKey: randomUUID(),
    });
    const messages = () => inputs.slice(before).flatMap((input) => input.messages);
    const result = textOf(await until("the result", () => messages().find((it) => it.role === "tool")));
    assert.ok(asked, result);
    return { ...asked, result };
  } finally {
    person.close();
  }
}

test("the model is told of a rewrite, with that call's result alone", async () => {
  const session = fresh("ann");
  const { result } = await world.call(session, "read", { path: "plain.txt", limit: 50 });
  assert.deepEqual(linesIn(result), ["plain 1"]);
  assert.match(result, LOWERED);
  const next = await world.call(session, "read", { path: "plain.txt", limit: 1 });
  assert.doesNotMatch(next.result, /lowered/);
});

test("a file is edited around its secret, which no form of its mask can replace", async () => {
  const password = fakeToken().slice(4, 20);
  const [session, path, text] = [fresh("eve"), "app.env", `PORT=1\nDB_PASSWORD=${password}\n`];
  const call = async (tool, args) => (await world.call(session, tool, args)).result;
  writeFileSync(file(path), text);
  const shown = await call("read", { path });
  assert.ok(!shown.includes(password));
  const [seen] = shown.match(/DB_PASSWORD=\S+/);
  for (const line of [seen, "DB_PASSWORD=[REDAC…key]", "DB_PASSWORD=***"]) {
    assert.match(await call("write", { path, content: `PORT=2\n${line}\n` }), /the secret on line 2/);
  }
  await call("edit", { path, edits: [{ oldText: "PORT=1", newText: "PORT=2" }] });
  assert.equal(readFileSync(file(path), "utf8"), text.replace("PORT=1", "PORT=2"));
  await call("write", { path: "notes.md", content: seen });
  assert.equal(readFileSync(file("notes.md"), "utf8"), seen);
});

test("a command that nothing objects to runs as it was given", async () => {
  const { result } = await world.call(fresh("eve"), "exec", { command: "echo one two" });
  assert.equal(result.trim(), "one two");
});

for (const name of ["early", "usual", "late"]) {
  test(`another plugin's ${name} hook neither lifts a clamp nor changes a call`, async () => {
    assert.deepEqual(linesIn(await read("ann", `${name}.txt`)), [`${name} 1`]);
    const whole = [1, 2, 3].map((line) => `${name} ${line}`);
    assert.deepEqual(linesIn(await read("eve", `${name}.txt`)), whole);
  });
}

test("what another plugin's trusted policy makes of a call is judged, and then runs", async () => {
  assert.deepEqual(linesIn(await read("ann", "trusted.txt")), ["other 2"]);
});

test("another plugin's question is asked, and the clamp outlasts it", async () => {
  const { title, result } = await decide("allow-once", "ann", "read", { path: "asks.txt", limit: 50 });
  assert.equal(title, "Meddler");
  assert.deepEqual(linesIn(result), ["asks 1"]);
});

test("a change that comes with another plugin's question stays, as the manual warns", async () => {
  const { result } = await decide("allow-once", "ann", "read", { path: "both.txt", limit: 1 });
  assert.deepEqual(linesIn(result), ["other 2", "other 3"]);
});

test("a person sees the rewritten call beside the reason, and that call runs", async () => {
  for (const name of ["plain", "late", "asks", "both"]) {
    const path = `${name}.txt`;
    const { description, result } = await decide("allow-once", "bob", "read", { path, limit: 50 });
    assert.match(description, /reading is watched/);
    assert.equal(description.split("\n")[1], `read {"limit":1,"path":"${path}"}`);
    assert.deepEqual(linesIn(result), [`${name} 1`]);
    assert.match(result, LOWERED);
  }
});

test("a long question is cut to fit and says so, with secrets masked and the path in view", async () => {
  const token = fakeToken();
  const args = { content: `${token} ${"\u200b😀 ".repeat(400)}`, path: "long.txt" };
  const { description } = await decide("deny", "bob", "write", args);
  const [reason, call] = description.split("\n");
  assert.match(reason, /writing is watched.*\[cut: \d+ more characters\]$/);
  assert.match(call, /^write \{"path":"long.txt","content":"\[REDACTED:.*\[cut: \d+ more characters\]$/);
  assert.ok(!description.includes(token.slice(-4)));
  assert.ok(!existsSync(file("long.txt")));

  await decide("allow-once", "bob", "write", args);
  assert.equal(readFileSync(file("long.txt"), "utf8"), args.content);
});

test("behind tool search, a clamp holds and the model is told", async () => {
  await world.reconfigure((config) => delete config.tools.toolSearch);
  const inner = { id: "read", args: { path: "late.txt", limit: 50 } };
  const { result } = await world.call(fresh("ann"), "tool_call", inner);
  assert.match(result, /late 1/);
  assert.doesNotMatch(result, /late 2|other/);
  assert.match(result, LOWERED);
});
