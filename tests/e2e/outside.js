// Everything that a test gateway would reach on the internet, scripted on one loopback port: a
// model, a ClawHub that holds nothing to install, and a proxy that refuses the rest.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** The model's reply, unless the last user message holds `Say: "..."` or a line `Call: TOOL {...}`. */
const USUAL_REPLY = "Nothing to report.";

async function complete(request, response, inputs, model) {
  const input = await json(request);
  inputs.push(input);
  const { messages } = input;
  const said = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  const prompt = said
    .flatMap(({ content }) => content)
    .map((part) => part?.text ?? part)
    .join("\n")
    // What the memory recalls or finds may quote an earlier prompt.
    .replace(/^\{"(citation|count)":.*/gm, "");
  const [, manner, reply = USUAL_REPLY] =
    [...prompt.matchAll(/Say( slowly)?: "(.*?)"/g)].at(-1) ?? [];
  const send = (delta, reason) => {
    const choices = [{ index: 0, delta, finish_reason: reason }];
    response.write(`data: ${JSON.stringify({ object: "chat.completion.chunk", choices })}\n\n`);
  };
  const end = () => {
    const counts = { object: "chat.completion.chunk", choices: [], usage: model.usage };
    response.end(`${model.usage ? `data: ${JSON.stringify(counts)}\n\n` : ""}data: [DONE]\n\n`);
  };
  response.writeHead(200, { "content-type": "text/event-stream" });
  const [, ...told] = prompt.match(/Call: (\S+) (\{.*\})$/m) ?? [];
  const chosen = model.script?.(input);
  const [name, params] = chosen ? [chosen[0], JSON.stringify(chosen[1])] : told;
  if (name) {
    const call = { index: 0, id: `call_${inputs.length}`, type: "function" };
    send({ tool_calls: [{ ...call, function: { name, arguments: params } }] }, "tool_calls");
    return end();
  }
  // Pieces that ignore the words' bounds, as a real model's do.
  for (const content of reply.match(/.{1,9}/g)) {
    if (response.destroyed) return;
    send({ role: "assistant", content }, null);
    if (manner) await sleep(300);
  }
  send({}, "stop");
  end();
}

export async function startOutside() {
  const [requests, inputs, model] = [[], [], {}];
  const server = createServer((request, response) => {
    requests.push(request.url);
    if (request.url === "/v1/chat/completions") return complete(request, response, inputs, model);
    const found = request.url.startsWith("/api/v1/search");
    response.writeHead(found ? 200 : 404, { "content-type": "application/json" });
    response.end(JSON.stringify(found ? { results: [] } : { error: "not in the scripted hub" }));
  });
  server.on("connect", (_, socket) =>
    socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n"),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    /** What the model was sent. */
    inputs,
    /**
     * Its `script`, if it is given one, turns an input into the next call: `[tool, arguments]`. It
     * reports its `usage`, if it is given one, with each answer.
     */
    model,
    stop: () => server.close().closeAllConnections(),
  };
}
