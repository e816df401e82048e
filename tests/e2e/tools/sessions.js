import assert from "node:assert/strict";
import { test } from "node:test";

import { fakeToken, holds, pluck, progress } from "../creel.js";
import { until } from "../gateway.js";

const waitMs = 90_000;
const SENTENCE = "The quick brown fox jumps over the lazy dog, twice.";
const ENDLESS = `Say slowly: "${"and on ".repeat(200)}"`;

export function turns({ call, result }) {
  const newSession = async (title) => (await call("sessions_create", { title })).key;

  test("a turn gives its reply when waited for, and its run id when not", async () => {
    holds(await call("agent", { message: 'Say: "One."', waitMs }), { status: "ok", reply: "One." });
    const sessionKey = await newSession("Replies");
    holds(await call("chat_send", { sessionKey, message: 'Say: "Two."', wait: true }), {
      reply: "Two.",
    });
    const { runId, status } = await call("chat_send", {
      sessionKey,
      message: `Say slowly: "${SENTENCE}"`,
    });
    assert.equal(status, "started");
    holds(await call("agent_wait", { runId, timeoutMs: 1 }), { status: "timeout" });
    holds(await call("agent_wait", { runId, timeoutMs: waitMs }), {
      status: "ok",
      reply: SENTENCE,
    });
  });

  test("two equal calls are two turns", async () => {
    const id = await newSession("Twice");
    for (let turn = 0; turn < 2; turn++)
      await call("sessions_send", { id, text: "Again.", waitMs });
    const { messages } = await call("chat_history", { sessionKey: id, compact: true });
    assert.deepEqual(pluck(messages, "role"), ["user", "assistant", "user", "assistant"]);
  });

  test("a growing reply is reported, and no part of a token in it is", async () => {
    const [token, watch] = [fakeToken(), progress()];
    const message = `Say slowly: "Here is the one that you lost ${token} so keep it safe now."`;
    const { reply } = await call(
      "chat_send",
      { sessionKey: await newSession("Leak"), message, waitMs },
      watch,
    );
    assert.ok(
      watch.messages.some((text) => /^Here is.*…$/.test(text)),
      watch.messages.join("\n"),
    );
    for (const text of [reply, ...watch.messages])
      assert.ok(!text.includes(token.slice(0, 7)), text);
  });

  test("a tail streams a turn while it happens", async () => {
    const [key, watch] = [await newSession("Tail"), progress()];
    const tail = call(
      "sessions_tail",
      { key, durationMs: waitMs, intervalMs: 100, untilDone: true },
      watch,
    );
    await until("the tail to begin", () => watch.messages.length);
    await call("sessions_send", { key, message: `Say slowly: "${SENTENCE}"` });
    const { messages, stoppedBy, missed } = await tail;
    assert.deepEqual(
      [pluck(messages, "role"), stoppedBy, missed],
      [["user", "assistant"], "done", false],
    );
    assert.equal(messages[1].text, SENTENCE);
    const growing = watch.messages.filter((text) => /^The.*…$/.test(text));
    assert.ok(growing.length > 1, watch.messages.join("\n"));
    for (const text of growing) assert.ok(SENTENCE.startsWith(text.replace("…", " ")), text);
  });

  test("cancelling a wait leaves the run, which either abort stops", async () => {
    for (const [tool, argument] of [
      ["chat_abort", "sessionKey"],
      ["sessions_abort", "id"],
    ]) {
      const [sessionKey, idempotencyKey, cancel] = [
        await newSession(tool),
        crypto.randomUUID(),
        new AbortController(),
      ];
      const onprogress = ({ message }) => message.startsWith("and on") && cancel.abort();
      const send = { sessionKey, message: ENDLESS, idempotencyKey, waitMs };
      await assert.rejects(
        result("chat_send", send, { signal: cancel.signal, onprogress }),
        /abort/i,
      );
      assert.ok(
        JSON.stringify(await call(tool, { [argument]: sessionKey })).includes(idempotencyKey),
      );
      assert.ok((await call("agent_wait", { runId: idempotencyKey, timeoutMs: waitMs })).endedAt);
    }
  });
}

export function sessions({ call, fails }) {
  test("a session is reached by its id, changed, compacted, reset and deleted", async () => {
    const { key, sessionId: id } = await call("sessions_create", {
      agentId: "main",
      title: "Life",
    });
    const row = async () => (await call("sessions_list", { search: key })).sessions[0];
    await call("sessions_patch", { id, label: "Changed" });
    holds(await row(), { label: "Changed" });
    await call("sessions_patch", { id, label: null });
    assert.equal((await row()).label, undefined);

    await call("agent", { sessionId: id, message: 'Say: "First."', waitMs });
    const { runId } = await call("sessions_send", { id, message: `Say slowly: "${SENTENCE}"` });
    holds(await call("agent_wait", { sessionId: id, timeoutMs: waitMs }), {
      runId,
      reply: SENTENCE,
    });
    const said = async () =>
      pluck((await call("sessions_preview", { keys: [key] })).previews[0].items, "text");
    assert.ok((await said()).includes("First."));
    holds(await call("tools_effective", { sessionId: id }), { agentId: "main" });
    holds(await call("sessions_compact", { id, maxLines: 2 }), { compacted: true });
    assert.ok(!(await said()).includes("First."));
    await call("sessions_reset", { key });
    assert.deepEqual(await said(), []);
    await call("sessions_delete", { id: key });
    assert.equal(await row(), undefined);
    await fails("sessions_patch", { id, label: "Gone" }, /No session/);
  });

  test("sessions are filtered, sorted, paged and summarised", async () => {
    const { key: unused } = await call("sessions_create", { title: "Unused" });
    const keys = async (args) =>
      pluck((await call("sessions_list", { compact: true, ...args })).sessions, "key");
    const all = await keys({ sortBy: "updatedAt", sortDir: "desc" });
    assert.equal(all[0], unused);
    assert.deepEqual(
      await keys({ sortDir: "asc", offset: 1, limit: 2 }),
      all.toReversed().slice(1, 3),
    );
    const done = await keys({ status: "done" });
    assert.ok(done.length > 0 && !done.includes(unused));
    await fails("sessions_list", { status: "sleepy" }, /^PARAM_INVALID/);
  });

  test("subscriptions turn a session's events on and off", async () => {
    const { key: id } = await call("sessions_create", { title: "Events" });
    async function heard(name) {
      const { cursor } = await call("events_wait", { timeoutMs: 0 });
      await call("call", { method: "chat.inject", params: { sessionKey: id, message: "Noted." } });
      return (
        (
          await call("events_wait", {
            cursor,
            events: [name],
            match: { sessionKey: id },
            timeoutMs: 1500,
          })
        ).events.length > 0
      );
    }
    await call("sessions_messages_subscribe", { id });
    assert.equal(await heard("session.message"), true);
    await call("sessions_messages_unsubscribe", { id });
    assert.equal(await heard("session.message"), false);
    await call("sessions_subscribe");
    assert.equal(await heard("session*"), true);
  });

  test("the session methods that the gateway has dropped say what to use", async () => {
    await fails("sessions_unsubscribe", {}, /no method.*ends with the connection/);
    await fails("sessions_compaction_list", { id: "main" }, /no method.*sessions.rewind/);
    for (const action of ["get", "restore", "branch"]) {
      await fails(
        `sessions_compaction_${action}`,
        { id: "c1", sessionId: "main" },
        /no method.*sessions.rewind/,
      );
    }
  });
}
