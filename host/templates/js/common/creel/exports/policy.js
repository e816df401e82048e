// The exports of the world `listener-role`.
import * as hostConversation from "creel:plugin/conversation@VERSION";
import * as hostFacts from "creel:plugin/facts@VERSION";

import * as app from "../../app.js";
import { conversation, facts } from "../host.js";
import { allow } from "../policy.js";
import { describe, readTable } from "./component.js";

const { rules } = app.policy;

/** @type {any} */
let settings;

Object.assign(facts, {
  isLabelled: hostFacts.isLabelled,
  current: () => JSON.parse(hostFacts.current()),
  arguments: () => JSON.parse(hostFacts.arguments()),
  resolve: hostFacts.resolve,
});

Object.assign(conversation, {
  hearsPrompts: hostConversation.hearsPrompts,
  isWhole: hostConversation.isWhole,
  get: hostConversation.get,
  /** @type {typeof conversation.set} */
  set: (entries, lifetimeMs) =>
    hostConversation.set(
      Object.entries(entries).map(([key, value]) => ({ key, value })),
      lifetimeMs === undefined ? undefined : BigInt(Math.ceil(lifetimeMs)),
    ),
});

/** @type {typeof import("creel:plugin/listener@VERSION")} */
export const listener = {
  prompted: (text, speaker) => rules.prompted?.(text, speaker, settings),
};

/** @type {typeof import("creel:plugin/component@VERSION")} */
export const component = {
  describe: () => describe(rules.capabilities ?? []),
  configure(config) {
    readTable({}, config);
  },
};

/** @type {typeof import("creel:plugin/policy@VERSION")} */
export const policy = {
  load(table) {
    settings = readTable(rules.settings, table);
  },
  before: (call, args) => rules.before(call, JSON.parse(args), settings),
  beforeRequest: (call, request) =>
    rules.beforeRequest ? rules.beforeRequest(call, request, settings) : allow(),
  refused: allow,
  after: (call, _outcome, output) => rules.after?.(call, output, settings),
  redact: (text) => rules.redact?.(text, settings),
  boundary: (tools) => rules.boundary?.(tools, settings) ?? "",
};
