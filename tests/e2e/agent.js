// OpenClaw's agents, connected to a Creel that serves HTTP, as `creel connect openclaw` leaves them.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { BINARY, newHome } from "./creel.js";
import { freePort, startGateway, until } from "./gateway.js";
import { connectPeer } from "./peer.js";

export const textOf = ({ content }) =>
  [content ?? []]
    .flat()
    .map((part) => part.text ?? part)
    .join("\n");

/**
 * `agents` holds each agent's entry in OpenClaw's configuration. Without it the agents are those
 * that `connect` writes, after `setUp` has had Creel's command line and the path of creel.toml.
 * `tools` adds to their `tools` settings.
 * `edit` changes OpenClaw's configuration before that. With `unattended` the plugin runs Creel,
 * which reaches this gateway and not the mock.
 * `plugin` names a directory beside this file, which OpenClaw loads as a second plugin.
 */
export async function startAgents({ toml, agents, tools, setUp, plugin, edit, unattended = false }) {
  const env = { ...newHome(toml), ...(!unattended && { OPENCLAW_MOCK: "1" }) };
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const creel = (...words) => spawnSync(BINARY, words, { env, cwd: env.HOME, encoding: "utf8" });
  const tomlPath = join(env.CREEL_HOME, "creel.toml");
  let host, workspace, original;
  setUp?.(creel, tomlPath);

  async function startHost() {
    const options = { env, cwd: env.HOME, stdio: ["ignore", "ignore", "inherit"] };
    host = spawn(BINARY, ["--http", `--http-port=${port}`], options);
    await until("Creel to serve", () => fetch(`${url}/health`).catch(() => false));
  }
  const stopHost = async () => host?.kill("SIGKILL") && (await once(host, "exit"));

  function prepare(path) {
    const config = JSON.parse(readFileSync(path, "utf8"));
    workspace = join(dirname(path), "workspace");
    mkdirSync(workspace);
    config.gateway.http = { endpoints: { chatCompletions: { enabled: true } } };
    config.plugins = { allow: ["creel"] };
    if (plugin) {
      config.plugins.allow.push(plugin);
      config.plugins.load = { paths: [join(import.meta.dirname, plugin)] };
      config.plugins.entries = { [plugin]: { enabled: true } };
    }
    if (agents) {
      config.plugins.slots = { memory: "none" };
      config.tools = { toolSearch: false, ...tools };
      config.agents.ownership = "explicit";
      config.agents.defaults.skipBootstrap = true;
      config.agents.entries = Object.fromEntries(
        Object.entries(agents).map(([id, entry]) => [id, { workspace, ...entry }]),
      );
    }
    edit?.(config);
    original = `// The operator's own file.\n${JSON.stringify(config, null, 2)}`;
    writeFileSync(path, original);
    env.OPENCLAW_CONFIG_PATH = path;
    const connected = creel("connect", "openclaw", "--url", url, `--start=${unattended}`);
    assert.equal(connected.status, 0, connected.stderr);
    return unattended || startHost();
  }

  process.once("exit", () => host?.kill("SIGKILL"));
  const gateway = await startGateway({ prepare });

  /** One turn, and what the model was shown in it. */
  async function turn(session, content) {
    const { inputs } = gateway.outside;
    const before = inputs.length;
    const response = await fetch(`${gateway.url.replace("ws", "http")}/v1/chat/completions`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${gateway.token}`,
        "content-type": "application/json",
        "x-openclaw-session-key": session,
      },
      body: JSON.stringify({
        model: `openclaw/${session.split(":")[1]}`,
        messages: [{ role: "user", content }],
      }),
    });
    const log = () => readFileSync(join(gateway.state, "gateway.log"), "utf8").slice(-3000);
    assert.ok(response.ok, response.ok || `${await response.text()}\n${log()}`);
    const { messages, tools = [] } = inputs.slice(before).at(-1);
    const result = messages.findLast(({ role }) => role === "tool");
    return {
      reply: (await response.json()).choices[0].message.content,
      seen: messages.map(textOf).join("\n"),
      offered: tools.map((tool) => tool.function.name),
      result: result && textOf(result),
    };
  }

  return {
    gateway,
    env,
    url,
    /** OpenClaw's file, before `connect`. */
    original,
    workspace,
    creel,
    turn,
    startHost,
    stopHost,
    /** By a restart, as a reload ends at no known time and drops the turn that it meets. */
    reconfigure: (edit) =>
      gateway.restart(() => {
        const config = JSON.parse(readFileSync(env.OPENCLAW_CONFIG_PATH, "utf8").replace(/^\/\/.*/, ""));
        edit(config);
        gateway.writeConfig(config);
      }),
    configPath: env.OPENCLAW_CONFIG_PATH,
    tomlPath,
    /** A turn in which the model calls one tool. */
    call: (session, tool, args) => turn(session, `Call: ${tool} ${JSON.stringify(args)}`),
    async rpc(method, params) {
      const peer = await connectPeer(gateway);
      return peer.request(method, params).finally(peer.close);
    },
    audit: (event) =>
      creel("audit", "--json", "--event", event).stdout.split("\n").filter(Boolean).map(JSON.parse),
    stop: () => Promise.all([gateway.stop(), stopHost()]),
  };
}
