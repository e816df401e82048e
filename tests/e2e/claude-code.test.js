// Claude Code with a scripted model, as `creel connect claude-code --hooks` leaves it.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { after, test } from "node:test";

import { BINARY, fakeToken, newHome } from "./creel.js";
import { startOutside } from "./outside.js";
import { PACKAGES, output } from "./programs.js";

const CLAUDE = join(PACKAGES, `@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`);

/** The call that the model makes next, and the last messages that it was sent. */
let planned, messages;

const model = createServer(async (request, response) => {
  if (new URL(request.url, "http://model").pathname !== "/v1/messages") {
    return response.writeHead(404).end();
  }
  const input = await json(request);
  const call = input.tools?.length ? planned : undefined;
  if (input.tools?.length) [planned, messages] = [undefined, input.messages];
  const send = (type, data) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  const usage = { input_tokens: 1, output_tokens: 1 };
  const [content_block, delta] = call
    ? [
        { type: "tool_use", id: `toolu_${Date.now()}`, name: call.name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(call.input) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: "Done." },
      ];
  response.writeHead(200, { "content-type": "text/event-stream" });
  const id = `msg_${Date.now()}`;
  send("message_start", { message: { id, role: "assistant", content: [], model: input.model, usage } });
  send("content_block_start", { index: 0, content_block });
  send("content_block_delta", { index: 0, delta });
  send("content_block_stop", { index: 0 });
  send("message_delta", { delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage });
  send("message_stop");
  response.end();
});
await once(model.listen(0, "127.0.0.1"), "listening");
const outside = await startOutside();
after(() => [model.close().closeAllConnections(), outside.stop()]);

const RULES = `[[profiles.operator.policy.rules]]
tools = ["agent/Write"]
action = "deny"
reason = "No new files today."
`;
const { CREEL_HOME, CREEL_CACHE, HOME } = newHome(RULES);
const creel = (...args) => output({ CREEL_HOME, CREEL_CACHE, HOME }, BINARY, ...args, "--mock");
await creel("connect", "claude-code", "--hooks");
await creel("tools");

/** Runs one turn. Returns all that the model saw in it, and the result of its call. */
async function turn(prompt, name, input) {
  planned = name && { name, input };
  const env = {
    HOME,
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${model.address().port}`,
    ANTHROPIC_API_KEY: "unused",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    HTTPS_PROXY: outside.url,
    NO_PROXY: "127.0.0.1",
  };
  await output(env, CLAUDE, "--print", prompt, "--allowedTools", "Bash,Read,Write,mcp__creel");
  const result = messages.flatMap(({ content }) => content).find((it) => it.type === "tool_result");
  return { seen: JSON.stringify(messages), result: JSON.stringify(result?.content) };
}

test("the model calls one of Creel's tools", async () => {
  const { result } = await turn("List the jobs.", "mcp__creel__openclaw_cron_list", {});
  assert.match(result, /sample-weekly/);
});

test("a rule denies one of Claude Code's own tools", async () => {
  const file_path = join(HOME, "new.txt");
  const { result } = await turn("Write it.", "Write", { file_path, content: "x" });
  assert.match(result, /POLICY_DENIED.*No new files today/);
  assert.ok(!existsSync(file_path));
});

test("a secret in the result of one of its own tools never reaches the model", async () => {
  const [token, file_path] = [fakeToken(), join(HOME, "notes.txt")];
  writeFileSync(file_path, `before ${token} after\n`);
  for (const call of [
    ["Read", { file_path }],
    ["Bash", { command: `cat ${file_path}` }],
  ]) {
    const { seen, result } = await turn("Look.", ...call);
    assert.match(result, /before \[REDACTED:github-token\] after/);
    assert.ok(!seen.includes(token));
  }
});

test("what was stored is recalled before the prompt", async () => {
  const fact = { text: "The boiler is serviced on Tuesdays." };
  await turn("Note this.", "mcp__creel__powercontext_memory_store", fact);
  assert.match((await turn("When is the boiler serviced?")).seen, /on Tuesdays/);
});

test("a broken configuration blocks its tools, and lets the turn go on", async () => {
  writeFileSync(join(CREEL_HOME, "creel.toml"), "nonsense = 1");
  const { result } = await turn("Look.", "Bash", { command: "echo ran" });
  assert.match(result, /POLICY_UNAVAILABLE/);
});
