// Claude Code with a scripted model, as `creel connect claude-code --hooks` leaves it.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";

import { BINARY, newHome } from "./creel.js";
import { startOutside } from "./outside.js";
import { PACKAGES, output } from "./programs.js";

export const CLAUDE = join(PACKAGES, `@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`);
const ALLOWED = "Agent,Bash,Edit,Read,WebFetch,WebSearch,Write,mcp__creel,mcp__other";

function stream(response, model, { call, text }) {
  const send = (type, data) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  const usage = { input_tokens: 1, output_tokens: 1 };
  const [content_block, delta] = call
    ? [
        { type: "tool_use", id: `toolu_${randomUUID()}`, name: call[0], input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(call[1]) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text },
      ];
  response.writeHead(200, { "content-type": "text/event-stream" });
  const id = `msg_${randomUUID()}`;
  send("message_start", { message: { id, role: "assistant", content: [], model, usage } });
  send("content_block_start", { index: 0, content_block });
  send("content_block_delta", { index: 0, delta });
  send("content_block_stop", { index: 0 });
  send("message_delta", { delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage });
  send("message_stop");
  response.end();
}

/** `variables` add to Claude Code's environment. A web search finds the text `found`. */
export async function startClaude(toml, { variables, found = "Nothing." } = {}) {
  /** The calls that the model makes next, and the last messages that it was sent. */
  let planned, messages;

  function reply({ tools = [], messages: sent }) {
    if (tools.some(({ name }) => name === "web_search")) return { text: found };
    // Asked without tools, as for a page's summary, it repeats what it was given.
    if (tools.length === 0) return { text: [sent[0].content].flat().map((it) => it.text ?? it).join("\n") };
    messages = sent;
    return { call: planned.shift(), text: "Done." };
  }

  const model = createServer(async (request, response) => {
    if (new URL(request.url, "http://model").pathname !== "/v1/messages") {
      return response.writeHead(404).end();
    }
    const input = await json(request);
    stream(response, input.model, reply(input));
  });
  await once(model.listen(0, "127.0.0.1"), "listening");
  const outside = await startOutside();

  const { CREEL_HOME, CREEL_CACHE, HOME } = newHome(toml);
  const creel = (...args) => output({ CREEL_HOME, CREEL_CACHE, HOME }, BINARY, ...args, "--mock");
  await creel("connect", "claude-code", "--hooks");
  await creel("tools");

  const env = {
    HOME,
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${model.address().port}`,
    ANTHROPIC_API_KEY: "unused",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    HTTPS_PROXY: outside.url,
    NO_PROXY: "127.0.0.1",
    ...variables,
  };

  function shown() {
    const blocks = messages.flatMap(({ content }) => content);
    return { seen: JSON.stringify(messages), results: blocks.filter((it) => it.type === "tool_result") };
  }

  /** Runs one turn of several calls. Returns all that the model saw in it, and their results. */
  async function turnOf(prompt, calls, ...flags) {
    [planned, messages] = [[...calls], []];
    const printed = await output(env, CLAUDE, "--print", prompt, ...flags, "--allowedTools", ALLOWED);
    return { ...shown(), printed };
  }

  /** Like `turnOf`, with a person who is asked the `questions`, and approves all or none. */
  async function attendedTurn(prompt, calls, { approves = false, flags = [] } = {}) {
    [planned, messages] = [[...calls], []];
    const formats = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];
    const args = ["--print", ...formats, "--permission-prompt-tool", "stdio", ...flags, "--allowedTools", ALLOWED];
    const options = { env: { PATH: process.env.PATH, ...env }, cwd: HOME, stdio: ["pipe", "pipe", "inherit"] };
    const child = spawn(CLAUDE, args, options);
    const [exited, questions] = [once(child, "exit"), []];
    const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
    let session;
    send({ type: "user", message: { role: "user", content: prompt } });
    for await (const line of createInterface(child.stdout)) {
      const { type, request, request_id, session_id } = JSON.parse(line);
      session ??= session_id;
      if (type === "result") child.stdin.end();
      if (type !== "control_request") continue;
      questions.push(request.decision_reason ?? request.message ?? JSON.stringify(request));
      const permission = approves ? { behavior: "allow", updatedInput: request.input } : { behavior: "deny", message: "No." };
      const response = request.subtype === "elicitation" ? { action: "decline" } : permission;
      send({ type: "control_response", response: { subtype: "success", request_id, response } });
    }
    assert.deepEqual(await exited, [0, null]);
    return { ...shown(), questions, session };
  }

  const stop = () => [model.close().closeAllConnections(), outside.stop()];
  /** Like `turnOf`, with Claude Code started in a folder. */
  function turnIn(folder, ...rest) {
    env.PWD = folder;
    return turnOf(...rest).finally(() => delete env.PWD);
  }

  return { HOME, CREEL_HOME, creel, turnOf, turnIn, attendedTurn, stop };
}
