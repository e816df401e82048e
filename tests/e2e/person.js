// A person who chats with OpenClaw's agents, while the scripted model follows plans that the
// prompts do not spell out: whatever a prompt spells out is vouched for.
import { randomUUID } from "node:crypto";

import { textOf } from "./agent.js";
import { until } from "./gateway.js";
import { connectPeer } from "./peer.js";

export const newSession = (agent) => `agent:${agent}:dashboard:${randomUUID()}`;

export function personAt(gateway) {
  const plans = [];

  gateway.outside.model.script = ({ messages, tools }) => {
    const said = messages.filter(({ role }) => role === "user").map(textOf);
    const marks = said.flatMap((text) => [...text.matchAll(/\(plan (\d+)\)/g)]);
    // A subagent's report quotes its task, whose plan is over by then.
    const plan = tools && marks.map(([, number]) => plans[number]).findLast((it) => !it.isOver);
    if (!plan) return undefined;
    const result = messages.findLast(({ role }) => role === "tool");
    if (plan.made > plan.results.length) plan.results.push(textOf(result));
    plan.isOver = plan.made === plan.calls.length;
    return plan.isOver ? undefined : plan.calls[plan.made++];
  };

  /** Calls, as `[tool, arguments]`, that the model makes once it is sent the plan's `mark`. */
  function plan(...calls) {
    const it = { calls, made: 0, results: [], isOver: false, mark: `(plan ${plans.length})` };
    plans.push(it);
    return it;
  }

  /** One turn. Gives `decision` to each question, until the plans in `waitFor` are over too. */
  async function chat(sessionKey, words, calls = [], { decision = "deny", waitFor = [] } = {}) {
    const peer = await connectPeer(gateway, { caps: ["approvals"] });
    const [own, questions] = [plan(...calls), []];
    peer.frames.on("plugin.approval.requested", ({ payload: { id, request } }) => {
      questions.push(request.description);
      peer.request("plugin.approval.resolve", { id, decision });
    });
    let news;
    peer.frames.on("chat", ({ payload }) => (news = payload));
    try {
      const message = `${words} ${own.mark}`;
      const send = () => peer.request("chat.send", { sessionKey, message, idempotencyKey: randomUUID() });
      let { runId } = await send();
      const isOver = async () => {
        // OpenClaw drops a turn that starts while it reloads, before the model has seen it.
        if (news?.runId === runId && news.state === "error" && /superseded/.test(news.errorMessage)) {
          ({ runId } = await send());
        }
        return [own, ...waitFor].every((it) => it.isOver);
      };
      await until("the model's calls", isOver, 120).catch((cause) => {
        throw new Error(`The turn stopped after ${own.made} calls, at ${JSON.stringify(news)}`, { cause });
      });
      await peer.request("agent.wait", { runId });
      return { questions, results: own.results };
    } finally {
      peer.close();
    }
  }

  return { plan, chat };
}
