// The exports of the world `policy-role`.
import * as app from "../../app.js";
import { allow } from "../policy.js";
import { describe, readTable } from "./component.js";

const { rules } = app.policy;

/** @type {any} */
let settings;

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
