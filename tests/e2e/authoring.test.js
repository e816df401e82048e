// From `creel new` to a call, with each language's real toolchain, outside the checkout.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, describe, test } from "node:test";

import { newUser } from "./author.js";
import { ROOT } from "./gateway.js";

const LANGUAGES = {
  rust: { source: "src/lib.rs" },
  python: { source: "app.py", installs: ".venv" },
  js: { source: "app.js", installs: "node_modules" },
};

function example(page, language, index = 0) {
  const text = readFileSync(join(ROOT, "docs", page), "utf8");
  return [...text.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\`$`, "gms"))][index][1];
}

/** There is no terminal here for `creel add` to ask at. */
const unattended = (commands) => commands.replace("--dev", "--dev --yes");

const weather = createServer((request, response) => {
  const { city, days } = Object.fromEntries(new URL(request.url, "http://localhost").searchParams);
  if (city === "Babel") return request.socket.destroy();
  response.statusCode = city === "Atlantis" ? 404 : 200;
  response.end(JSON.stringify({ city, days }));
}).listen(0, "127.0.0.1");
await once(weather, "listening");
after(() => weather.close());
const origin = `http://127.0.0.1:${weather.address().port}`;

for (const [language, { source, installs }] of Object.entries(LANGUAGES)) {
  describe(language, () => {
    const user = newUser();

    test("the steps that `creel new` prints end in a call", async () => {
      const printed = await user.creel("new", "pack", "weather", "--lang", language);
      const steps = printed.match(/^ {2}.*/gm).join("\n");
      const output = await user.shell(unattended(steps));
      assert.match(output, /^Tools +echo +read .*\nLint +none\nAsks for +none\n/m);
      assert.match(output, /\nhello\n$/);
      assert.equal(await user.call("echo", { text: "龙虾\n\"🦞\"" }), "龙虾\n\"🦞\"\n");
      assert.equal(user.config().includes("memory ="), language !== "rust");
    });

    test("the guide's pack reads its configuration and reaches only its origin", async () => {
      writeFileSync(user.path("weather", source), example("writing-packs.md", language));
      await user.creel("build", "weather");
      const add = ["add", "weather/weather.wasm", "--dev", "--yes"];
      await assert.rejects(user.creel(...add, "--config", "server=5"), /at `server`/);
      await user.creel(...add, "--config", `server=${origin}`);
      await assert.rejects(user.call("forecast", { city: "Oslo" }), /CAPABILITY_DENIED/);

      await user.creel(...add, "--grant", `http=${origin}`);
      const forecast = JSON.parse(await user.call("forecast", { city: "Å & Ø", days: 2 }));
      assert.deepEqual(forecast, { city: "Å & Ø", days: "2" });
      assert.equal(JSON.parse(await user.call("forecast", { city: "Oslo" })).days, "1");
      await assert.rejects(user.call("forecast", { city: "Atlantis" }), /PARAM_INVALID: There is no/);
      await assert.rejects(user.call("forecast", { city: "Babel" }), /UNAVAILABLE: No whole/);
      await assert.rejects(user.call("forecast", { days: 2 }), /PARAM_INVALID.*city/);

      // Without its labels, a link in any argument would count as a destination.
      const facts = await user.creel("policy", "explain", "forecast", '{"city":"https://a.example/"}');
      assert.match(facts, /^result +untrusted$/m);
      assert.doesNotMatch(facts, /goes to/);
    });

    test("a new policy passes its test, and judges calls by its settings", async () => {
      const printed = await user.creel("new", "policy", "careful", "--lang", language);
      // The toolchain that the pack installed serves here too.
      if (installs) symlinkSync(user.path("weather", installs), user.path("careful", installs));
      const steps = printed.match(/^ {2}.*/gm).filter((step) => !step.includes("install"));
      await user.shell(unattended(steps.join("\n")));

      const remove = () => user.call("openclaw_cron_remove", { id: "sample-weekly" });
      await user.call("openclaw_health", {});
      await assert.rejects(remove(), /POLICY_DENIED: `openclaw_cron_remove` is destructive/);
      const set = (value) => user.creel("add", "careful/careful.wasm", "--dev", "-y", "--setting", value);
      await assert.rejects(set("allow=[5]"), /careful\.allow\[0\]/);
      await assert.rejects(set("alow=[]"), /careful\.alow/);
      await set('allow=["openclaw_cron_remove"]');
      await remove();
    });

    if (language === "rust") return;
    test("the guide's policy hears prompts, sees facts and keeps state by conversation", async () => {
      const author = newUser();
      await author.creel("new", "policy", "named", "--lang", language);
      symlinkSync(user.path("weather", installs), author.path("named", installs));
      writeFileSync(author.path("named", source), example("writing-policies.md", language));
      await author.creel("build", "named");
      await author.creel("add", "named/named.wasm", "--yes");

      const hook = (event) => author.shell(`echo '${JSON.stringify(event)}' | creel hook claude-code`);
      const url = `${origin}/page`;
      const fetching = { hook_event_name: "PreToolUse", tool_name: "WebFetch", tool_input: { url } };
      await hook({ hook_event_name: "UserPromptSubmit", session_id: "a", prompt: `Read ${url}` });
      assert.equal(await hook({ ...fetching, session_id: "a" }), "");
      assert.match(await hook({ ...fetching, session_id: "b" }), /has not named all of: http/);
    });
  });
}

test("the guide's policy asks about an unknown recipient, whichever tool sends", async () => {
  const user = newUser();
  await user.creel("new", "policy", "recipients");
  writeFileSync(user.path("recipients/src/lib.rs"), example("writing-policies.md", "rust"));
  await user.creel("build", "recipients");
  await user.creel("add", "recipients/recipients.wasm", "--yes");
  const settings = example("writing-policies.md", "toml");
  writeFileSync(user.path("creel/creel.toml"), `${user.config()}\n${settings}`);

  for (const send of [
    (params) => user.call("openclaw_send", params),
    (params) => user.call("openclaw_call", { method: "send", params }),
  ]) {
    await send({ to: "+15550100", message: "Hello" });
    await assert.rejects(send({ to: "+15550199", message: "Hello" }), /APPROVAL_REQUIRED.*not a known/);
  }
});

test("the guides' commands work as they are written", async () => {
  const user = newUser();
  const follow = (page, index) =>
    user.shell(unattended(example(page, "sh", index)).replaceAll("https://api.example.com", origin));
  assert.match(await follow("writing-packs.md", 0), /\nhello\n$/);
  writeFileSync(user.path("weather/src/lib.rs"), example("writing-packs.md", "rust"));
  await user.creel("build", "weather");
  assert.match(await follow("writing-packs.md", 1), /\n{"city":"Oslo","days":"2"}\n$/);
  assert.match(await follow("writing-policies.md", 0), /^verdict +deny\n.*\nrule +careful/m);
});
