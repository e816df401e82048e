// What is in a component before the program starts: QuickJS with the web's APIs. The build takes a
// snapshot of it. The program starts with each instance, so it sees that instance's variables and time.
import "./globals.js";

import * as attachment from "creel:plugin/attachment@VERSION";
import * as cache from "creel:plugin/cache@VERSION";
import * as catalog from "creel:plugin/catalog@VERSION";
import * as context from "creel:plugin/context@VERSION";
import * as conversation from "creel:plugin/conversation@VERSION";
import * as counters from "creel:plugin/counters@VERSION";
import * as elicitation from "creel:plugin/elicitation@VERSION";
import * as facts from "creel:plugin/facts@VERSION";
import * as gateway from "creel:plugin/gateway@VERSION";
import * as gatewayAdmin from "creel:plugin/gateway-admin@VERSION";
import * as grants from "creel:plugin/grants@VERSION";
import * as participant from "creel:plugin/participant@VERSION";
import * as spending from "creel:plugin/spending@VERSION";
import * as sql from "creel:plugin/sql@VERSION";

import { files } from "./files.js";
import { settle, until } from "./loop.js";
import { Exit, missedVariables, setVariables } from "./process.js";
import { load, locate, program } from "./program.js";

/** @import { Capability } from "creel:plugin/component@VERSION" */
/** @import { Roles } from "./program.js" */

/** @type {Roles} */
let roles = {};
/** @type {Capability[]} */
let asked = [];

const SWITCHES = ["gateway-raw", "gateway-admin", "counters"];
const NAMES = ["gateway", "gateway-events", "http", "env"];

/** @param {any[]} capabilities */
function ask(capabilities) {
  for (const it of capabilities) {
    const isStore = ["dir", "sql"].includes(it?.tag) && typeof it.val?.name === "string" && typeof it.val.writable === "boolean";
    if (isStore || SWITCHES.includes(it?.tag) || (NAMES.includes(it?.tag) && typeof it.val === "string")) continue;
    throw new TypeError(`${JSON.stringify(it)} is no capability. One is { tag: "http", val: ORIGIN }, or { tag: "sql", val: { name, writable } }.`);
  }
  asked = capabilities;
}

Object.defineProperty(globalThis, Symbol.for("creel.imports"), {
  value: {
    ...{ cache, catalog, context, conversation, counters, elicitation, facts, gateway, grants, participant, spending, sql, files },
    "gateway-admin": gatewayAdmin,
    engine: { ask, locate, until },
  },
});

/**
 * A program that stops for want of a variable needs a setting. Any other is broken.
 * @type {(error: any) => { key: string, message: string }}
 */
function blame(error) {
  if (typeof error?.payload?.key === "string") return error.payload;
  const missed = [...missedVariables].reverse();
  const key = missed.find((name) => String(error?.message).includes(name)) ?? (error instanceof Exit ? missed[0] : undefined);
  return key ? { key, message: "the program reads this variable, and stops without it" } : { key: "(start)", message: locate(error) };
}

/** @type {typeof import("creel:plugin/component@VERSION")} */
export const component = {
  describe() {
    const { name, version, capabilities } = program.manifest;
    const unique = new Map([...capabilities, ...asked].map((it) => [JSON.stringify(it), it]));
    return { name, version, capabilities: [...unique.values()] };
  },

  configure(config) {
    try {
      const start = load(attachment.read());
      setVariables(JSON.parse(config), Object.keys(program.manifest.credentials));
      roles = settle(async () => (await start())(config));
    } catch (error) {
      throw Object.assign(new Error("It did not start."), { payload: blame(error) });
    }
  },
};

export const credentials = { listCredentials: () => Object.values(program.manifest.credentials) };

/** @type {(...names: string[]) => Roles} */
const forward = (...names) => Object.fromEntries(names.map((name) => [name, (...args) => call(name, args)]));

/** @type {(name: string, args: unknown[]) => unknown} */
function call(name, args) {
  try {
    return settle(() => roles[name](...args));
  } catch (/** @type {any} */ error) {
    if (error?.payload) throw error;
    console.error(error);
    if (name !== "callTool") throw error;
    throw Object.assign(error, { payload: { code: "component-failed", message: locate(error), retry: "check-first" } });
  }
}

export const tools = forward("listTools", "callTool");
export const labels = forward("listLabels");
export const listener = forward("prompted");
export const policy = forward("load", "before", "beforeRequest", "refused", "after", "redact", "boundary");
