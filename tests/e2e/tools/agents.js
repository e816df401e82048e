import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { fakeToken, holds, pluck } from "../creel.js";
import { until } from "../gateway.js";

export function agents({ call, fails, gateway }) {
  const inWorkspace = (name) => join(gateway.state, "workspace", name);

  test("a file with a secret is read masked, and cannot be saved so", async () => {
    const [file, content] = [
      { agentId: "main", path: "USER.md" },
      `Deploy with ${fakeToken()} only.`,
    ];
    await call("agents_files_set", { ...file, body: content });
    holds(await call("agents_files_list", { agentId: "main" }), {
      files: [{ name: "USER.md", size: content.length }],
    });
    const read = (await call("agents_files_get", file)).file.content;
    assert.match(read, /^Deploy with \[REDACTED:.*\] only.$/);
    await fails("agents_files_set", { ...file, content: read }, /mask/i);
    assert.equal(readFileSync(inWorkspace("USER.md"), "utf8"), content);
  });

  test("the dream diary is read and tended", async () => {
    const entries = ["Rain.", "Rain.", "Sun."]
      .map((text) => `\n---\n\n*January 1, 2026*\n\n${text}\n`)
      .join("");
    const marked = (edge) => `<!-- openclaw:dreaming:diary:${edge} -->`;
    writeFileSync(
      inWorkspace("DREAMS.md"),
      `# Dream Diary\n\n${marked("start")}${entries}\n${marked("end")}\n`,
    );
    const dreams = async (args) =>
      (await call("doctor_memory_dreamDiary", args)).content.match(/Rain|Sun/g);
    assert.deepEqual(await dreams({ limit: 2 }), ["Rain", "Sun"]);
    holds(await call("doctor_memory_status"), { agentId: "main" });
    await call("doctor_memory_dedupeDreamDiary");
    assert.deepEqual(await dreams(), ["Rain", "Sun"]);
    for (const action of [
      "backfillDreamDiary",
      "repairDreamingArtifacts",
      "resetDreamDiary",
      "resetGroundedShortTerm",
    ]) {
      const done = await call(`doctor_memory_${action}`, { agentId: "main" });
      assert.ok(action.startsWith(done.action), done.action);
    }
  });

  test("an agent is made with an id and a name, changed and deleted", async () => {
    await call("agents_create", {
      agentId: "helper",
      displayName: "Night Shift",
      model: "scripted/parrot",
    });
    // The gateway takes a moment to reload each change.
    const named = (name) =>
      until(
        name,
        async () => (await call("agent_identity_get", { agentId: "helper" })).name === name,
      );
    await named("Night Shift");
    await call("agents_update", { agentId: "helper", displayName: "Day Shift" });
    await named("Day Shift");
    await call("sessions_create", { agentId: "helper", title: "Theirs" });
    assert.deepEqual(
      pluck(
        (
          await call("sessions_list", {
            agentId: "helper",
            includeGlobal: true,
            includeUnknown: true,
          })
        ).sessions,
        "label",
      ),
      ["Theirs"],
    );
    await call("agents_delete", { agentId: "helper" });
    await until(
      "the agent to go",
      async () => pluck((await call("agents_list")).agents, "id").join() === "main",
    );
  });
}
