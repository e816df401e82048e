import assert from "node:assert/strict";
import { test } from "node:test";

import { holds, pluck } from "../creel.js";
import { until } from "../gateway.js";
import { connectNode, connectPeer } from "../peer.js";

export function devices({ call, fails, asked, gateway }) {
  test("another device's token is rotated and revoked, and the device removed", async () => {
    const peer = await connectPeer(gateway);
    peer.close();
    const { deviceId } = peer.device;
    const entry = async () =>
      (await call("device_pair_list")).paired.find((device) => device.deviceId === deviceId);
    const questions = asked.length;
    await call("device_token_rotate", { deviceId });
    assert.equal(asked.length, questions + 1);
    assert.ok((await entry()).tokens[0].rotatedAtMs);
    await call("device_token_revoke", { deviceId });
    assert.ok((await entry()).tokens[0].revokedAtMs);
    await call("device_pair_remove", { deviceId });
    assert.equal(await entry(), undefined);
  });

  // This gateway approves local devices itself. link.test.js decides real requests.
  test("an unknown pairing request is refused", async () => {
    for (const tool of ["device_pair_approve", "device_pair_reject"]) {
      await fails(tool, { requestId: "absent" }, /unknown requestId/);
    }
  });
}

export function nodes({ call, fails, gateway }) {
  async function arrive(t) {
    const node = await connectNode(gateway);
    t.after(node.close);
    const nodeId = node.device.deviceId;
    const request = async () =>
      (await call("node_pair_list")).pending.find((one) => one.nodeId === nodeId);
    return {
      node,
      nodeId,
      request,
      requestId: (await until("the node's request", request)).requestId,
    };
  }

  test("a node is approved, renamed, invoked and given work", async (t) => {
    const { node, nodeId, requestId } = await arrive(t);
    await call("node_pair_approve", { requestId });
    await call("node_rename", { nodeId, newName: "Kitchen" });
    holds(await call("node_list"), {
      nodes: [{ nodeId, displayName: "Kitchen", connected: true }],
    });
    holds(await call("node_describe", { nodeId }), { commands: ["system.notify"] });
    const params = { title: "Tea" };
    holds(await call("node_invoke", { nodeId, method: "system.notify", params }), {
      payload: params,
    });
    const spelt = { nodeId, command: "system.notify", params: JSON.stringify(params) };
    holds(await call("node_invoke", spelt), { payload: params });
    await call("node_pending_enqueue", { nodeId, type: "location.request" });
    assert.ok(
      pluck((await node.request("node.pending.drain")).items, "type").includes("location.request"),
    );

    await fails("exec_approvals_node_get", { nodeId }, /system.execApprovals.get/);
    await fails(
      "exec_approvals_node_set",
      { nodeId, file: { version: 1 }, baseHash: "h" },
      /system.execApprovals.set/,
    );
  });

  test("a node is rejected", async (t) => {
    const { request, requestId } = await arrive(t);
    await call("node_pair_reject", { requestId });
    assert.equal(await request(), undefined);
  });

  test("the methods that only a node may send, or that are gone, say what to use", async () => {
    for (const [tool, args, advice] of [
      ["node_invoke_result", { invocationId: "i" }, /node role.*openclaw_node_invoke/],
      ["node_event", { event: "e", nodeId: "n" }, /node role.*openclaw_system_event/],
      ["node_pending_pull", { nodeId: "n" }, /node role.*openclaw_node_pending_enqueue/],
      ["node_pending_drain", { nodeId: "n" }, /node role.*openclaw_node_pending_enqueue/],
      [
        "node_pending_ack",
        { nodeId: "n", itemId: "i" },
        /node role.*openclaw_node_pending_enqueue/,
      ],
      ["node_pair_request", {}, /no method.*openclaw_node_pair_list/],
      ["node_pair_verify", {}, /no method.*openclaw_node_pair_list/],
      ["node_canvas_capability_refresh", {}, /no method.*openclaw_node_describe/],
    ]) {
      await fails(tool, args, advice);
    }
  });
}
