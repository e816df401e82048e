// The role of a policy. An exception denies the call.
import { checkKeys } from "./contract.js";

/** @import { Speaker } from "creel:plugin/listener@VERSION" */
/** @import * as wit from "creel:plugin/policy@VERSION" */
/** @import { Capability } from "./contract.js" */
/** @import { Description, Infer } from "./shapes.js" */

/**
 * The functions of wit/policy.wit and wit/listener.wit. Those that are left out let everything pass.
 * @template {Description} S
 * @typedef {object} Rules
 * @property {S} settings The shape of the policy's table in the caller's profile.
 * @property {Capability[]} [capabilities]
 * @property {(text: string, speaker: Speaker, settings: Infer<S>) => void} [prompted]
 * @property {(call: wit.Call, args: any, settings: Infer<S>) => wit.Decision} before
 * @property {(call: wit.Call, request: wit.Request, settings: Infer<S>) => wit.Decision} [beforeRequest]
 * @property {(call: wit.Call, output: wit.Output, settings: Infer<S>) => wit.Revision | undefined} [after]
 * @property {(text: string, settings: Infer<S>) => wit.Redaction | undefined} [redact]
 * @property {(tools: string[], settings: Infer<S>) => string} [boundary]
 */

/** @template {Description} S */
export class Policy {
  /** @param {Rules<S>} rules */
  constructor(rules) {
    checkKeys("A Policy", rules, ["settings", "capabilities", "prompted", "before", "beforeRequest", "after", "redact", "boundary"]);
    this.rules = rules;
  }
}

/**
 * The call goes ahead.
 * @type {() => wit.Decision}
 */
export const allow = () => ({ verdict: { tag: "allow" } });

/**
 * The call does not run. `rule` goes to the audit log, and `message` to the model.
 * @type {(rule: string, message: string) => wit.Decision}
 */
export const deny = (rule, message) => ({
  rule,
  verdict: { tag: "deny", val: { code: "policy-denied", message, retry: "never" } },
});

/**
 * The call runs if a person approves. `reason` tells them why they are asked.
 * @type {(rule: string, reason: string) => wit.Decision}
 */
export const ask = (rule, reason) => ({ rule, verdict: { tag: "ask", val: reason } });

/**
 * The call goes ahead with other arguments. `note` tells the model what changed.
 * @type {(rule: string, args: object, note: string) => wit.Decision}
 */
export const rewrite = (rule, args, note) => ({
  rule,
  verdict: { tag: "rewrite", val: { arguments: JSON.stringify(args), note } },
});
