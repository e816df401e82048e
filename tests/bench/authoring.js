// From saving an edit to the first call that shows it, and what a JavaScript pack weighs and costs.
import { mkdtempSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { AUTHORS, installToolchains, newUser } from "../e2e/author.js";

const [EDITS, CALLS] = [5, 2000];
const { venv, jco } = installToolchains();

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const verdict = (isMet) => (isMet ? "met" : "NOT MET");
const echo = async (client) => (await client.callTool({ name: "echo", arguments: { text: "hello" } })).content[0].text;

async function seconds(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

async function newPack(user, language) {
  await user.creel("new", "pack", "pack", "--lang", language);
  if (language !== "rust") symlinkSync(...(language === "python" ? [venv, user.path("pack/.venv")] : [jco, user.path("pack/node_modules")]));
}

console.log("\n## Writing a pack (`authoring`)\n\n| From saving to the first call that shows it | Median | Slowest |\n|---|---|---|");
for (const [language, source, old, edited] of [
  ["rust", "src/lib.rs", "Ok(arguments.text)", (mark) => `Ok(arguments.text + "${mark}")`],
  ["python", "app.py", "return text", (mark) => `return text + "${mark}"`],
  ["ts", "app.ts", "=> text", (mark) => `=> text + "${mark}"`],
]) {
  const user = newUser();
  await newPack(user, language);
  const dev = user.develop("pack", "--yes");
  await dev.shows(/swapped in, after/);
  const [client, text, times] = [await user.serve(), readFileSync(user.path("pack", source), "utf8"), []];
  for (let edit = 0; edit < EDITS; edit++) {
    // No earlier run has left this one's code in the cache.
    const mark = Date.now();
    const time = await seconds(async () => {
      writeFileSync(user.path("pack", source), text.replace(old, edited(mark)));
      while ((await echo(client)) !== `hello${mark}`) await sleep(100);
    });
    times.push(time);
  }
  dev.stop();
  await client.close();
  const slowest = Math.max(...times);
  console.log(`| ${language} | ${median(times).toFixed(1)} s | ${slowest.toFixed(1)} s (at most 5: ${verdict(slowest <= 5)}) |`);
}

/** The size of a project's file in MB, the seconds of its first load, and the microseconds of a call. */
async function weigh(prepare) {
  const cache = mkdtempSync(join(tmpdir(), "creel-cache-"));
  const user = newUser();
  const file = (await user.creel("build", await prepare(user))).trim();
  const load = await seconds(() => user.shell(`CREEL_CACHE=${cache} creel inspect ${file}`));
  rmSync(cache, { recursive: true });
  writeFileSync(user.path("creel/creel.toml"), 'policy.defaults.rate = "100000/s"\n');
  await user.creel("add", file, "--yes");
  const [client, times] = [await user.serve(), []];
  for (let call = 0; call < CALLS; call++) times.push(await seconds(() => echo(client)));
  if ((await echo(client)) !== "hello") throw new Error("The calls failed.");
  await client.close();
  return [statSync(user.path(file)).size / 1e6, load, median(times) * 1e6];
}

const before = await weigh(async (user) => {
  await user.shell(`tar xzf ${AUTHORS}/released.tar.gz old-js && ln -s ${jco} old-js/node_modules`);
  return "old-js";
});
const now = await weigh(async (user) => (await newPack(user, "js"), "pack"));
console.log("\n| A new JavaScript pack | With the SDK of 0.1.0 | Now | Ratio |\n|---|---|---|---|");
["File, MB", "First load, s", "A call, µs"].forEach((label, at) => {
  const ratio = now[at] / before[at];
  const target = at < 2 ? ` (at most 0.25: ${verdict(ratio <= 0.25)})` : "";
  console.log(`| ${label} | ${before[at].toFixed(1)} | ${now[at].toFixed(1)} | ${ratio.toFixed(2)}${target} |`);
});
