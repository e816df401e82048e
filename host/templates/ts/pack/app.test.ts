// Runs the pack's tools on this machine, with no WebAssembly.
import assert from "node:assert/strict";
import { test } from "node:test";

import { pack } from "./app.ts";

test("echo returns its text", async () => {
  assert.equal(await pack.call("echo", { text: "hello" }), "hello");
});
