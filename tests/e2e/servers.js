// What the tests of other MCP servers share: the real ones, a home to add them to, and a client.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, readFileSync, readdirSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

import { BINARY, newHome } from "./creel.js";
import { ROOT } from "./gateway.js";

/** @typedef {Record<string, string>} Env */

const tools = (/** @type {string} */ path) => join(realpathSync(join(ROOT, "target/tools")), path);
export const fromNpm = (/** @type {string} */ name) => tools(`mcp-servers/node_modules/.bin/${name}`);
export const fromPypi = (/** @type {string} */ name) => tools(`python-servers/bin/${name}`);
export const install = () => execFileSync(join(ROOT, "tests/setup/mcp-servers.sh"), { stdio: "inherit" });

/** Stands in for a person who logs in at once. */
const BROWSER = `'${process.execPath}' -e 'fetch(process.argv[1])'`;

/** A new user, whose Creel serves no gateway tools. */
export class User {
  /** @param {Env} variables */
  constructor(variables = {}) {
    this.env = { ...newHome(), PATH: process.env.PATH, BROWSER, ...variables };
    this.config = join(this.env.CREEL_HOME, "creel.toml");
    writeFileSync(this.config, "[components.openclaw]\nenabled = false\n");
  }

  /** Makes a folder in the user's home. @param {string} name @param {Env} files */
  folder(name, files = {}) {
    const path = join(this.env.HOME, name);
    mkdirSync(path, { recursive: true });
    for (const [file, text] of Object.entries(files)) writeFileSync(join(path, file), text);
    return realpathSync(path);
  }

  /** Adds to creel.toml, which is replaced whole. @param {string} toml */
  configure(toml) {
    writeFileSync(`${this.config}.new`, readFileSync(this.config));
    appendFileSync(`${this.config}.new`, `\n${toml}\n`);
    renameSync(`${this.config}.new`, this.config);
  }

  /** @param {string[]} args @returns {Promise<{ code: number, text: string }>} */
  run(args, input = "") {
    return new Promise((resolve) => {
      const options = { env: this.env, cwd: this.env.HOME, maxBuffer: 1 << 26 };
      const done = (error, stdout, stderr) => resolve({ code: error?.code ?? 0, text: stdout + stderr });
      execFile(BINARY, args, options, done).stdin.end(input);
    });
  }

  /** What a command prints. It must succeed. @param {string[]} args */
  async creel(...args) {
    const { code, text } = await this.run(args);
    assert.equal(code, 0, text);
    return text;
  }

  /** @param {string} name @param {string[]} args */
  add(name, ...args) {
    return this.creel("add", "--yes", "--server", name, ...args);
  }

  /** @param {string} tool @param {object} args @param {string[]} options */
  async call(tool, args = {}, ...options) {
    return (await this.run(["call", tool, JSON.stringify(args), ...options])).text;
  }

  /** @param {string} name @param {string} value */
  async store(name, value) {
    assert.equal((await this.run(["secret", "set", name], value)).code, 0);
  }

  /** A client of this user's Creel, which ends with the test. @param {string[]} args */
  async serve(t, args = [], answer = undefined) {
    const session = await open(BINARY, args, this.env, answer);
    t.after(() => session.client.close());
    return session;
  }
}

/**
 * A client of a server on stdio, whose user gives `answer` to each question.
 * @param {string} command @param {string[]} args @param {Env} env
 * @param {(params: object) => object} [answer]
 */
export async function open(command, args, env, answer = () => ({ action: "decline" })) {
  const transport = new StdioClientTransport({ command, args, env, cwd: env.HOME, stderr: "pipe" });
  const capabilities = { elicitation: { form: { applyDefaults: true } } };
  const client = new Client({ name: "creel-e2e", version: "1" }, { capabilities });
  const session = {
    client,
    asked: [],
    log: "",
    pid: () => transport.pid,
    result: (name, args = {}, options = {}) => client.callTool({ name, arguments: args }, undefined, options),
    text: async (...call) => (await session.result(...call)).content[0].text,
    names: async () => (await client.listTools()).tools.map(({ name }) => name),
  };
  transport.stderr.on("data", (data) => (session.log += data));
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
    session.asked.push(params);
    return answer(params);
  });
  await client.connect(transport);
  return session;
}

/** The running processes whose command line holds `mark`. @param {string} mark */
export function processesWith(mark) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(mark);
    } catch {
      return false;
    }
  });
}

/** Waits until `check` holds. @param {string} what @param {() => unknown} check */
export async function until(what, check) {
  for (let tries = 0; !(await check()); tries++) {
    assert.ok(tries < 600, `It never happened that ${what}.`);
    await sleep(50);
  }
}
