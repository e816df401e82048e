// The console's jobs, in Chromium. A picture of each page is left in target/console.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { openConsole } from "./console.js";
import { fakeToken, newHome } from "./creel.js";
import { ROOT, until } from "./gateway.js";
import { audit, creel, startReplica } from "./replica.js";

const PICTURES = join(ROOT, "target/console");
const MARKUP = '<img src="x" onerror="document.title = `taken`">';

const env = {
  ...newHome(`
    agents = { ops = "assistant", research = "assistant" }
    [profiles.assistant]
    tools = ["memory/*", "openclaw_cron_list", "openclaw_cron_remove"]
    policy.budget = { usd = 5, tokens = 5_000_000 }
    policy.rules = [
      { name = "no-teardown", commands = ["terraform destroy"], action = "deny", reason = "Staging is shared" },
      { tools = ["openclaw_cron_remove"], action = "ask" },
    ]`),
  OPENCLAW_MOCK: "1",
};
writeFileSync((env.OPENCLAW_CONFIG_PATH = join(env.HOME, "openclaw.json")), "{}");
await creel(env, "connect", "openclaw");
const [host, page] = await Promise.all([startReplica(env), openConsole(env)]);
after(() => Promise.all([host.kill(), page.stop()]));

const credential = readFileSync(join(env.CREEL_HOME, "openclaw-credential"), "utf8");
const post = (sessionKey, event) =>
  host.post("/hooks/openclaw", credential, { who: { agent: sessionKey.split(":")[1], sessionKey }, ...event });
const [OPS, CHAT, RESEARCH] = ["agent:ops:main", "agent:ops:telegram:direct:4821", "agent:research:main"];
let token;
const remove = (id) => host.call(token, "openclaw_cron_remove", { id });

/** At both widths, at neither of which the page may scroll sideways. */
async function picture(name) {
  mkdirSync(PICTURES, { recursive: true });
  for (const [shape, width] of Object.entries({ narrow: 375, wide: 1200 })) {
    await page.browser.resize(width, 640);
    const overflow = (it) => it.documentElement.scrollWidth - it.documentElement.clientWidth;
    assert.equal(await page.browser.evaluate(overflow), 0, `${name}, ${shape}`);
    writeFileSync(join(PICTURES, `${name}-${shape}.png`), await page.browser.screenshot());
  }
}

test("each empty page says how to fill it", async () => {
  for (const [name, help] of [
    ["Activity", /No activity[^]*creel connect/],
    ["Approvals", /Nothing waits[^]*action = "ask"/],
    ["Memory", /Nothing is remembered[^]*Remember that/],
  ]) {
    await page.click(name);
    await page.sees(help);
    await picture(`${name.toLowerCase()}-empty`);
  }
});

test("the timeline grows by itself, filters, and opens a denial to its rule", async () => {
  // Earlier hours, as the first release recorded them.
  const earlier = Array.from({ length: 22 }, (_, hour) => {
    const base = { v: 1, time: new Date(Date.now() - (23 - hour) * 3_600_000), caller: { profile: "assistant", agent: "research" } };
    const calls = Array(1 + ((hour * 7) % 9)).fill({ ...base, event: "call", tool: "agent/web_search", verdict: "allow" });
    return [...calls, { ...base, event: "usage", model: "maker/large", tokens: calls.length * 9000, usd: calls.length * 0.02 }];
  });
  writeFileSync(join(env.CREEL_HOME, "audit/earlier.jsonl"), earlier.flat().map((it) => `${JSON.stringify(it)}\n`).join(""));
  await page.click("Activity");
  await page.sees(/Spending\s+\$2\.\d\d/);

  const call = (session, tool, args) => post(session, { event: "call", tool, arguments: args });
  await call(RESEARCH, "web_fetch", { url: "https://example.com/pumps/bearing-wear" });
  await call(RESEARCH, "write", { path: "notes/bearings.md", content: "Wear shows first as heat." });
  await call(OPS, "exec", { command: `GH_TOKEN=${fakeToken()} make release` });
  await call(OPS, "exec", { command: "rm -rf ~/backups" });
  await call(CHAT, "exec", { command: "cd infra && terraform destroy -auto-approve" });
  await call(CHAT, "read", { path: "infra/README.md" });
  await page.sees(/infra\/README.md[^]*terraform destroy[^]*GH_TOKEN=\[REDACTED/);
  await page.click("terraform destroy");
  await page.sees(/Staging is shared[^]*security-policy: no-teardown[^]*commands = \["terraform destroy"\]/);
  await picture("activity");

  await post(OPS, { event: "usage", model: "local/small", tokens: 900 });
  await page.sees(/Spending leaves out local\/small/);
  await page.fill("Agent", "ops");
  await page.sees(/Calls\s+4\s[^]*Denials\s+1\s/);
  await page.fill("Conversation", OPS);
  await page.fill("Verdict", "stopped");
  await until("the filters", async () => !/terraform|make release|bearing/.test(await page.text()));
  await page.sees(/asked[^]*rm -rf ~\/backups/);
  for (const label of ["Agent", "Verdict"]) await page.fill(label, "");
});

test("an approval lets the call run once, and a denial does not", async () => {
  token = await creel(env, "token", "--profile=assistant", "--agent=ops");
  await remove("sample-weekly");
  await page.sees(/Approvals\s+1/);
  await page.click("Approvals");
  await page.sees(/openclaw_cron_remove[^]*needs approval[^]*sample-weekly/);
  await picture("approvals");
  await page.click("Deny");
  await page.sees(/Nothing waits/);
  assert.equal((await remove("sample-weekly")).code, "APPROVAL_REQUIRED");
  await page.click("Approve");
  await page.sees(/Nothing waits/);
  assert.equal((await remove("sample-weekly")).code, "OK");
  const answers = (await audit(env, "--event=approval")).map((it) => `${it.verdict} in ${it.answeredIn}`);
  assert.deepEqual(answers, ["deny in console", "allow in console"]);
});

test("the memory is searched, and an entry deleted after a second click", async () => {
  for (const [session, fact] of [
    [OPS, "releases go out on Tuesdays, never before a holiday"],
    [CHAT, "my locker code is on the blue card"],
  ]) {
    await post(session, { event: "capture", message: `Remember that ${fact}.` });
  }
  await host.call(token, "powercontext_memory_store", { text: "The staging cluster is shared with the data team.", kind: "fact" });
  await page.click("Memory");
  await page.sees(/data team[^]*Tuesdays/);
  await picture("memory");
  await page.fill("Search", "staging");
  await page.click("Search");
  await until("the search", async () => !/Tuesdays/.test(await page.text()));
  await page.click("Delete");
  await page.click("Delete for good");
  await until("the entry to go", async () => !/data team/.test(await page.text()));
  const left = await creel(env, "memory", "list");
  assert.ok(left.includes("Tuesdays") && !left.includes("data team"), left);
});

test("the components are listed with their grants", async () => {
  await page.click("Components");
  await page.sees(/memory[^]*database memory, writable[^]*openclaw[^]*gateway \*[^]*granted nothing/);
  await picture("components");
});

test("a model's text stays text on every page, and nothing is loaded from elsewhere", async () => {
  await post(OPS, { event: "call", tool: MARKUP, arguments: {} });
  await post(`agent:ops:${MARKUP}`, { event: "call", tool: "exec", arguments: { command: `echo '${MARKUP}'` } });
  await host.call(token, "powercontext_memory_store", { text: MARKUP });
  await remove(`${MARKUP}\u202e${"x".repeat(400)}`);
  for (const name of ["Activity", "Memory", "Approvals"]) {
    await page.click(name);
    await page.sees(/<img src="x" onerror/);
    assert.equal(await page.browser.evaluate((it) => it.querySelector("img")), null);
    await picture(`${name.toLowerCase()}-markup`);
  }
  await page.sees(/\\u\{202e\}x{400}/);
  const origin = new URL(page.link).origin;
  assert.deepEqual(page.browser.requests.filter((it) => !it.startsWith(origin) && !it.startsWith("data:")), []);
});

test("a link works once, and Enter gives another", async () => {
  await page.browser.evaluate((it) => it.defaultView.sessionStorage.clear());
  await page.browser.open("about:blank", 1200);
  await page.browser.open(page.link, 1200);
  await page.sees(/needs a fresh link/);
  await page.browser.evaluate((it, link) => it.location.assign(link), await page.newLink());
  await page.sees(/Denials/);
});
