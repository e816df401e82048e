import assert from "node:assert/strict";
import { test } from "node:test";

import { holds, pluck, progress } from "../creel.js";
import { until } from "../gateway.js";
import { connectPeer } from "../peer.js";

const KINDS = [
  ["exec", { command: "uptime" }],
  ["plugin", { title: "Publish", description: "Publishes the draft." }],
];

export function approvals({ call, fails, gateway }) {
  for (const [kind, request] of KINDS) {
    const tool = (action) => `${kind}_approval_${action}`;

    test(`another client's ${kind} approval waits for us, and gets our decision`, async (t) => {
      const peer = await connectPeer(gateway);
      t.after(peer.close);
      const { cursor } = await call("events_wait", { timeoutMs: 0 });
      const decided = peer.request(`${kind}.approval.request`, request);
      const { events } = await call("events_wait", {
        cursor,
        events: ["*.approval.requested"],
        timeoutMs: 10_000,
      });
      const { id } = events[0].payload;
      assert.deepEqual(pluck(await call(tool("list"), { status: "pending" }), "id"), [id]);
      if (kind === "exec") holds(await call(tool("get"), { id }), { commandText: "uptime" });
      await fails(tool("resolve"), { id, decision: "approve", approved: false }, /contradicts/);
      await call(tool("resolve"), { id, decision: "approve" });
      holds(await decided, { decision: "allow-once" });
      assert.deepEqual(await call(tool("list")), []);
    });

    test(`our own ${kind} approval is waited for, with a time limit`, async (t) => {
      t.after((await connectPeer(gateway, { caps: ["approvals"] })).close);
      const { id, status } = await call(tool("request"), request);
      assert.equal(status, "accepted");
      holds(await call(tool("waitDecision"), { id, timeoutMs: 100 }), { status: "pending" });
      const watch = progress();
      const waiting = call(tool("waitDecision"), { id }, watch);
      await until("the wait to begin", () => watch.messages.length);
      await call(tool("resolve"), { id, approved: false });
      holds(await waiting, { decision: "deny" });
    });
  }
}

export function policy({ call, fails }) {
  test("the policy on commands is replaced, unless it has changed since it was read", async () => {
    const { file, hash } = await call("exec_approvals_get");
    await call("exec_approvals_set", { file: { ...file, defaults: { security: "deny" } } });
    await fails("exec_approvals_set", { file, baseHash: hash }, /^CONFLICT/);
    holds(await call("exec_approvals_get"), { file: { defaults: { security: "deny" } } });
  });
}
