// Runs everything.ts against the SDK's fakes.
import assert from "node:assert/strict";
import { test } from "node:test";

import { pack } from "./app.ts";
import { fakeHost } from "./creel/testing.js";

const use = async (part: string) => JSON.parse(await pack.call("use", { part }));

test("each capability has a fake", async () => {
  await assert.rejects(use("sql"), /fakeHost/);
  const host = fakeHost({
    http: async (request) => new Response(await request.text()),
    gateway: (method) => ({ jobs: [method] }),
    dirs: { out: "../out" },
  });
  pack.config = { server: "https://a.test" };
  assert.equal(await use("gateway"), true);
  assert.deepEqual(await use("sql"), [{ bay: "Å", depth: 9.5, crabs: 3 }]);
  assert.deepEqual(await use("files"), [["a.txt"], "龙虾"]);
  await assert.rejects(use("escape"), /leads out/);
  assert.deepEqual([await use("cache"), await use("cache"), host.progress], [1, 2, [1, 1]]);
  assert.equal((await use("http"))[0], 5000);
});
