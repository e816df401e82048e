// Joins a policy to the exports of the world `javascript-policy`.
import * as hostConversation from "creel:plugin/conversation@VERSION";
import * as hostFacts from "creel:plugin/facts@VERSION";

import { conversation, facts } from "../host.js";
import { imports } from "../imports.js";
import { allow, Policy } from "../policy.js";
import { readTable } from "../shapes.js";

Object.assign(facts, {
  isLabelled: hostFacts.isLabelled,
  current: () => JSON.parse(hostFacts.current()),
  arguments: () => JSON.parse(hostFacts.arguments()),
  resolve: hostFacts.resolve,
});

Object.assign(conversation, {
  hearsPrompts: hostConversation.hearsPrompts,
  isWhole: hostConversation.isWhole,
  /** @type {typeof conversation.get} */
  get: (keys) => hostConversation.get(keys).map((value) => value ?? undefined),
  /** @type {typeof conversation.set} */
  set: (entries, lifetimeMs) =>
    hostConversation.set(
      Object.entries(entries).map(([key, value]) => ({ key, value })),
      lifetimeMs === undefined ? undefined : BigInt(Math.ceil(lifetimeMs)),
    ),
});

/**
 * @param {Record<string, unknown>} app What the program exports.
 * @param {string} config
 * @returns {Promise<import("../engine/program.js").Roles>}
 */
export async function serve(app, config) {
  const rules = Object.values(app).find((it) => it instanceof Policy)?.rules;
  if (!rules) throw new Error("It exports no `Policy`.");
  imports.engine.ask(rules.capabilities ?? []);
  await readTable({}, config);
  /** @type {any} */
  let settings;
  return {
    prompted: (text, speaker) => rules.prompted?.(text, speaker, settings),
    async load(table) {
      settings = await readTable(rules.settings ?? {}, table);
    },
    before: (call, args) => rules.before(call, JSON.parse(args), settings),
    beforeRequest: (call, request) => (rules.beforeRequest ? rules.beforeRequest(call, request, settings) : allow()),
    refused: allow,
    after: (call, _outcome, output) => rules.after?.(call, output, settings),
    redact: (text) => rules.redact?.(text, settings),
    boundary: (tools) => rules.boundary?.(tools, settings) ?? "",
  };
}
