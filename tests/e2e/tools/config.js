import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { fakeToken, holds } from "../creel.js";
import { until } from "../gateway.js";

export function config({ call, fails, result, gateway }) {
  test("set replaces, patch merges, and the gateway's secrets survive both", async () => {
    const groupChat = () => gateway.config().messages.groupChat;
    await call("config_set", {
      path: "messages.groupChat",
      value: { mentionPatterns: ["a", "b"], historyLimit: 5 },
    });
    await call("config_set", { path: "messages.groupChat.mentionPatterns[0]", value: null });
    await fails(
      "config_patch",
      { mergePath: "messages.groupChat.mentionPatterns.0", mergeValue: "c" },
      /inside an array/,
    );
    await call("config_patch", {
      mergePath: "messages.groupChat",
      mergeValue: { historyLimit: 6 },
    });
    assert.deepEqual(groupChat(), { mentionPatterns: ["b"], historyLimit: 6 });
    await call("config_set", { path: "messages.groupChat", value: { historyLimit: 7 } });
    assert.deepEqual(groupChat(), { historyLimit: 7 });
    await call("config_patch", { raw: '{"messages":{"groupChat":{"historyLimit":8}}}' });
    holds(await call("config_apply"), { ok: true });
    assert.deepEqual(groupChat(), { historyLimit: 8 });
    holds(gateway.config(), {
      gateway: { auth: { token: gateway.token } },
      models: { providers: { scripted: { apiKey: "unused" } } },
    });
  });

  test("a write says what changed and points out an unknown model, and is undone", async () => {
    const [path, { agents, messages }] = ["agents.defaults.model.primary", gateway.config()];
    await call("config_set", { path: "messages.groupChat.historyLimit", value: 1 });
    const { content } = await result("config_set", { path, value: "scripted/parot" });
    holds(JSON.parse(content[0].text), { changed: [path], before: { agents: { defaults: { model: agents.defaults.model } } } });
    assert.ok(content[0].text.length < 1000, content[0].text);
    assert.match(content[1].text, /no model `scripted\/parot`.*nearest names: scripted\/parrot/);
    holds(await call("config_undo"), { changed: [path] });
    await call("config_undo");
    assert.deepEqual([gateway.config().agents, gateway.config().messages], [agents, messages]);

    await call("config_set", { path: "messages.groupChat.historyLimit", value: 2 });
    const { hash } = await call("config_get");
    gateway.writeConfig({ ...gateway.config(), messages });
    await until("the new file", async () => (await call("config_get")).hash !== hash);
    await fails("config_undo", {}, /^CONFLICT.*edited messages.groupChat.historyLimit/);
  });

  test("a value sent as a string is saved as what its place takes", async () => {
    const model = { primary: "scripted/parrot" };
    await call("config_set", { path: "agents.defaults.model", value: JSON.stringify(model) });
    await call("config_set", { path: "agents.defaults.timeoutSeconds", value: "600" });
    await call("config_patch", { mergePath: "messages.groupChat.historyLimit", mergeValue: "9" });
    await call("config_set", { path: "messages.responsePrefix", value: "[1]" });
    holds(gateway.config(), {
      agents: { defaults: { model, timeoutSeconds: 600 } },
      messages: { groupChat: { historyLimit: 9 }, responsePrefix: "[1]" },
    });
    const path = "agents.defaults.model";
    await fails("config_set", { path, value: "{primary: 'a/b'}" }, /not valid JSON/);
    const value = '{"primary":"\\u005bREDACTED:jwt]"}';
    await fails("config_set", { path, value }, /REDACTED mask/);
    await fails("config_patch", { mergePath: path, mergeValue: value }, /REDACTED mask/);
  });

  test("a whole configuration is applied, unless it has changed since it was read", async () => {
    const { parsed, hash } = await call("config_get");
    const raw = JSON.stringify({ ...parsed, messages: { ackReaction: "a" } });
    await call("config_apply", { raw, baseHash: hash });
    assert.deepEqual(gateway.config().messages, { ackReaction: "a" });
    await fails("config_set", { raw, baseHash: hash }, /^CONFLICT/);
  });

  test("an edit keeps the file's references to variables and to other files", async () => {
    const written = async (change) => {
      const { hash } = await call("config_get");
      gateway.writeConfig({ ...gateway.config(), ...change });
      await until("the new file", async () => (await call("config_get")).hash !== hash);
    };
    writeFileSync(join(gateway.state, "ui.json"), '{"seamColor":"#112233"}');
    const references = { messages: { responsePrefix: "${HOME}" }, ui: { $include: "./ui.json" } };
    await written(references);
    await call("config_set", { path: "messages.ackReaction", value: "b" });
    holds(gateway.config(), references);
    assert.equal(gateway.config().messages.ackReaction, "b");

    // Creel masks its own credentials even from the pack, and the mask must not be saved.
    await written({ messages: { responsePrefix: gateway.token } });
    await fails(
      "config_set",
      { path: "messages.ackReaction", value: "c" },
      /openclaw_config_patch/,
    );
    await call("config_patch", { mergePath: "messages.ackReaction", mergeValue: "c" });
    assert.deepEqual(gateway.config().messages, {
      responsePrefix: gateway.token,
      ackReaction: "c",
    });
    await call("config_patch", { mergePath: "messages.responsePrefix", mergeValue: null });
  });

  test("a path gives only its part", async () => {
    const { config } = await call("config_get", { path: "agents.defaults.model" });
    assert.deepEqual(config, { agents: { defaults: { model: { primary: "scripted/parrot" } } } });
  });

  test("the schema is looked up by path, and cut to size when whole", async () => {
    holds(await call("config_schema_lookup", { path: "cron" }), { children: [{ key: "enabled" }] });
    const { isError, content } = await result("config_schema");
    assert.ok(!isError && JSON.parse(content[0].text) && content[0].text.length <= 65_536);
    assert.equal(content.length, 2);
  });
}

export function secrets({ call, result, gateway }) {
  test("a secret is stored, and revealed only with approval", async () => {
    const value = fakeToken();
    await call("secrets_set", { name: "MODEL_KEY", value });
    holds(await call("read", { method: "secrets.store.list" }), {
      entries: [{ name: "MODEL_KEY", kind: "secret" }],
    });
    const reference = { source: "store", provider: "default", id: "MODEL_KEY" };
    await call("config_set", { path: "models.providers.scripted.apiKey", value: reference });
    await until("the gateway to reload", async () => {
      const { configRevisionHash, appliedConfigHash } = await call("config_get");
      return configRevisionHash === appliedConfigHash;
    });
    holds(await call("secrets_reload"), { ok: true });
    const targetIds = ["models.providers.*.apiKey"];
    holds(await call("secrets_resolve", { commandName: "e2e", targetIds }), {
      assignments: [{ value }],
    });
    assert.match(
      (await result("secrets_resolve", { commandName: "e2e" })).content[1].text,
      /targetIds/,
    );
  });

  test("an edit that restarts the gateway is saved, and the connection comes back", async () => {
    const { cursor } = await call("events_wait", { timeoutMs: 0 });
    await call("secrets_set", { name: "DEPLOY_TOKEN", value: "plain-words-8", scope: "env.vars" });
    const { events, missed } = await call("events_wait", {
      cursor,
      events: ["shutdown"],
      timeoutMs: 90_000,
    });
    assert.ok(events.length === 1 || missed);
    await until("the gateway to return", async () => !(await result("cron_status")).isError, 120);
    assert.equal(gateway.config().env.vars.DEPLOY_TOKEN, "plain-words-8");
  });

  test("a secret in the configuration is masked even when its path is asked for", async () => {
    const [scope, value] = ["skills.entries.weather.config", "plain-words-7"];
    await call("secrets_set", { name: "db_password", value, scope });
    assert.equal(gateway.config().skills.entries.weather.config.db_password, value);
    const read = await call("config_get", { path: `${scope}.db_password` });
    assert.ok(read.found && !JSON.stringify(read).includes(value));
    await call("skills_update", { skillKey: "weather", enabled: false });
    holds(gateway.config().skills.entries.weather, {
      enabled: false,
      config: { db_password: value },
    });
  });
}
