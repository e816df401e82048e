// Runs the policy on this machine, with no WebAssembly.
import assert from "node:assert/strict";
import { test } from "node:test";

import { policy } from "./app.ts";

function verdict(name: string, effect: string) {
  const call = { tool: { name, conduct: { effect } } };
  return policy.rules.before(call, {}, { allow: ["tidy"] }).verdict.tag;
}

test("a destructive tool runs only if it is listed", () => {
  assert.equal(verdict("look", "read"), "allow");
  assert.equal(verdict("tidy", "destructive"), "allow");
  assert.equal(verdict("wipe", "destructive"), "deny");
});
