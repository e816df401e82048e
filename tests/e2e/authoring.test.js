// From `creel new` to a call, with each language's real toolchain, outside the checkout.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { after, describe, test } from "node:test";

import { AUTHORS, example, examples, installToolchains, newUser } from "./author.js";

const LANGUAGES = {
  rust: { source: "src/lib.rs", edit: ["Ok(arguments.text)", 'println!("It ran."); Ok(arguments.text + "!")'] },
  python: { source: "app.py", installs: [".venv"], edit: ["return text", 'print("It ran."); return text + "!"'] },
  ts: {
    source: "app.ts",
    installs: ["node_modules", "creel/node_modules"],
    edit: ["=> text", '=> (console.log("It ran."), text + "!")'],
  },
};

/** Edits to a new pack, and what the build says to each. */
const UNFIT = {
  rust: [["Ok(arguments.text)", 'Ok(format!("{}{:?}", arguments.text, std::time::SystemTime::now()))', /src\/lib.rs:12 .*creel_sdk::time/]],
  python: [
    ["from typing", "from pydantic import BaseModel; import httpx\nfrom typing", /`httpx` will be refused.*\napp.py:3: .*native extension pydantic_core.*dataclasses/],
    ["return text", "if text:\n        import subprocess", /app.py:14: `subprocess` does not work/],
    ["return text", "try:\n        import ssl\n    except Exception:\n        pass", /app.py:14: `ssl` does not work/],
    ["return text", "return txet", /app.py:13: `txet` is not defined/],
    ["return text", "from threading import Thread as T; T().start()", /app.py:13: `threading.Thread` does not work.*asyncio/],
    ["return text", "import sqlite3; sqlite3.connect(text)", /`sqlite3.connect` does not work.*creel.Database/],
    [/$/, "from creel.mcp import Context\nasync def ask(c: Context): await c.elicit()", /app.py:15: `c.elicit` does not work/],
  ],
  ts: [
    ["import * as z", 'import "node:fs";\nimport * as z', /`node:fs` does not work.*Directory[^]*app.ts:2/],
    [
      "=> text",
      "=> [text.toLocaleString(), new WebSocket(txet), process.uptime(), fetch(text)]",
      /app.ts:16: `toLocaleString` does not work.*\n.*Use fetch.\n.*:16: `txet` is not defined.*\n.*performance.now.*\n.*asks for no origin/,
    ],
    ["input:", "inputs:", /unknown key `inputs`.*at app.ts:\d+/],
    ['"read"', '"reads"', /must name its effect/],
    [/z\.string.*\)/, '"string"', /`text` is not a schema/],
    ['"echo"', '"no spaces"', /`no spaces` is not served/],
  ],
};

const { venv, jco } = installToolchains();

/** There is no terminal here for `creel add` to ask at. */
const unattended = (commands) => commands.replace("--dev", "--dev --yes");

let isBusy = false;
const weather = createServer(async (request, response) => {
  const body = await buffer(request);
  if (request.url === "/never") return;
  if (request.url === "/moved") return response.writeHead(307, { location: "/echo" }).end();
  if (request.url === "/busy" && (isBusy = !isBusy)) return response.writeHead(429).end();
  if (request.method === "POST") return response.end(body);
  const { city, days } = Object.fromEntries(new URL(request.url, "http://localhost").searchParams);
  if (city === "Babel") return request.socket.destroy();
  response.statusCode = city === "Atlantis" ? 404 : 200;
  response.end(JSON.stringify({ city, days }));
}).listen(0, "127.0.0.1");
await once(weather, "listening");
after(() => weather.close().closeAllConnections());
const origin = `http://127.0.0.1:${weather.address().port}`;

for (const [language, { source, installs = [], edit }] of Object.entries(LANGUAGES)) {
  describe(language, () => {
    const user = newUser();
    /** The toolchain that the first pack installed serves other projects too. */
    const share = (project) => installs.forEach((path) => symlinkSync(user.path("weather", path), join(project, path)));

    test("the steps that `creel new` prints end in a call", async () => {
      const printed = await user.creel("new", "pack", "weather", "--lang", language);
      const steps = printed.match(/^ {2}.*/gm).join("\n");
      const output = await user.shell(unattended(steps));
      assert.match(output, /^Tools +echo +read .*\nLint +none\nAsks for +none\n/m);
      assert.match(output, /\nhello\n$/);
      assert.equal(await user.call("echo", { text: "龙虾\n\"🦞\"" }), "龙虾\n\"🦞\"\n");
      assert.equal(user.config().includes("memory ="), language === "python");
    });

    test("`creel dev` swaps each edit into a running host, and shows its log and its errors", async (t) => {
      const [dev, client] = [user.develop("weather", "--yes"), await user.serve()];
      t.after(() => [dev.stop(), client.close()][1]);
      await dev.shows(/swapped in, after/);
      const [path, text] = [user.path("weather", source), readFileSync(user.path("weather", source), "utf8")];
      writeFileSync(path, text.replace(edit[0], `${edit[0]} )`));
      await dev.shows(new RegExp(`${source}:\\d+[^]*Nothing was swapped in`));
      const echo = async () => (await client.callTool({ name: "echo", arguments: { text: "hello" } })).content[0].text;
      assert.equal(await echo(), "hello");

      writeFileSync(path, text.replace(...edit));
      await dev.shows(/swapped in, after/);
      while ((await echo()) !== "hello!");
      await dev.shows(/^It ran\.$/m);
      await assert.rejects(user.creel("sign", "weather/weather.wasm"), /from `creel dev`/);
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
      share(user.path("careful"));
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

    test("what could not work is refused, with its place and what to use", async () => {
      const author = newUser();
      await author.creel("new", "pack", "unfit", "--lang", language);
      if (language === "python") symlinkSync(venv, author.path("unfit/.venv"));
      else share(author.path("unfit"));
      const [path, text] = [author.path("unfit", source), readFileSync(author.path("unfit", source), "utf8")];
      for (const [old, replacement, message] of UNFIT[language]) {
        writeFileSync(path, text.replace(old, replacement));
        await assert.rejects(author.creel("build", "unfit"), message);
        assert.ok(!existsSync(author.path("unfit/unfit.wasm")));
      }
    });

    test("a project that Creel 0.1.0 made still builds and loads", async () => {
      const author = newUser();
      const project = language === "ts" ? "old-js" : `old-${language}`;
      await author.shell(`tar xzf ${AUTHORS}/released.tar.gz ${project}`);
      if (language !== "rust") symlinkSync(language === "ts" ? jco : venv, author.path(project, installs[0]));
      const printed = await author.shell(`creel build ${project} 2>&1`);
      assert.match(printed, language === "ts" ? /is left as it is/ : /Wrote this Creel's SDK/);
      await author.creel("add", `${project}/${project}.wasm`, "--yes");
      assert.equal(await author.call("echo", { text: "hello" }), "hello\n");
      if (language !== "ts") return;

      rmSync(author.path(project, "creel"), { recursive: true });
      await author.shell(`cd ${project} && creel build && npm test && creel add ${project}.wasm --yes`);
      assert.equal(await author.call("echo", { text: "again" }), "again\n");
    });

    if (language === "rust") return;
    test("each part of the SDK works in a component, and against its fake", async (t) => {
      const author = newUser();
      const extension = source.slice(-2);
      await author.creel("new", "pack", "all", "--lang", language);
      if (language === "python") symlinkSync(venv, author.path("all/.venv"));
      else share(author.path("all"));
      copyFileSync(join(AUTHORS, `everything.${extension}`), author.path("all", source));
      const native = language === "ts" ? "app.test.ts" : "test_app.py";
      copyFileSync(join(AUTHORS, `everything-test.${extension}`), author.path("all", native));
      writeFileSync(author.path("all/depths.json"), "[9.5]");
      mkdirSync(author.path("out"));
      await author.shell(`cd all && ${language === "ts" ? "npm test" : ".venv/bin/python -m unittest"} && creel build`);
      const grants = [`http=${origin}`, "dirs.out=out", "sql.main=main.db"].flatMap((it) => ["--grant", it]);
      await author.creel("add", "all/all.wasm", "--yes", "--config", `server=${origin}`, ...grants);

      const use = async (part) => JSON.parse(await author.call("use", { part }));
      assert.equal(await use("gateway"), true);
      assert.deepEqual(await use("sql"), [{ bay: "Å", depth: 9.5, crabs: 3 }]);
      assert.deepEqual(await use("files"), [["a.txt"], "龙虾"]);
      assert.deepEqual([await use("cache"), await use("cache")], [1, 2]);
      assert.deepEqual(await use("http"), [5000, 5000, "TimeoutError"]);
      assert.notEqual(await use("random"), await use("random"));
      if (language === "ts") {
        const signature = createHmac("sha256", "key").update("é").digest("base64url");
        assert.deepEqual(await use("library"), [signature, { a: new Date(0).toJSON() }, "https://a.test/b%20c?d=%C3%A9"]);
        await assert.rejects(use("escape"), /CAPABILITY_DENIED/);
        assert.equal(await author.call("plain", { n: 1 }), "2\n");
        assert.deepEqual(await use("promises"), [[1, 2], 1, 1, ["fulfilled"]]);
        const words = "Zoe ada Ada Åse ase Émile eve _x a10 a9 a-b Ørn Straße strasse résumé resume".split(" ");
        const sorted = [false, true].map((numeric) => words.toSorted((a, b) => a.localeCompare(b, "en", { numeric })));
        assert.deepEqual(JSON.parse(await author.call("sort", { words })), sorted);
      } else {
        assert.deepEqual(await use("library"), ["2027-01-31T09:00:00Z", [233], "<a/>", [9.5], [1, 2, null]]);
        await assert.rejects(use("unwritable"), /FileNotFoundError.*`creel.directory`/);
        assert.deepEqual(await use("secure"), Array(3).fill("capability-denied"));
        assert.equal(JSON.parse(await author.call("send", { to: "@", on: "2027-01-31" })).weekday, 7);
      }
      assert.deepEqual(JSON.parse(await author.call("send", { to: "a@example.com" })), { to: "a@example.com", copies: 1 });
      await assert.rejects(author.call("send", { to: "a" }), /PARAM_INVALID/);
      await assert.rejects(use("error"), /UNAVAILABLE: No such pot/);
      await assert.rejects(use("miscoded"), /PARAM_INVALID: No such pot[^]*got `not-found`/);
      const line = readFileSync(author.path("all", source), "utf8").split("\n").findIndex((it) => it.endsWith("The crash.")) + 1;
      await assert.rejects(use("crash"), new RegExp(`COMPONENT_FAILED.*at ${source}:${line}\\)[^]*About to crash`));

      const client = await author.serve();
      t.after(() => client.close());
      const { content } = await client.callTool({ name: "use", arguments: { part: "blocks" } });
      assert.deepEqual(content, [
        { type: "audio", data: "AAEC", mimeType: "audio/wav" },
        { type: "resource", resource: { uri: "note://a", text: "A" } },
        { type: "resource", resource: { uri: "note://b", blob: "AAEC" } },
        { type: "resource_link", uri: "note://c", name: "C" },
      ]);
    });

    test("the guide's policy hears prompts, sees facts and keeps state by conversation", async () => {
      const author = newUser();
      await author.creel("new", "policy", "named", "--lang", language);
      share(author.path("named"));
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

  const job = (to) => ({
    name: "Daily",
    schedule: { kind: "every", everyMs: 60_000 },
    sessionTarget: "isolated",
    payload: { kind: "agentTurn", message: "Hello" },
    delivery: { mode: "announce", channel: "whatsapp", to },
  });
  await user.call("openclaw_send", { to: "+15550100", message: "Hello" });
  const to = "+15550199";
  await assert.rejects(user.call("openclaw_send", { to, message: "Hello" }), /APPROVAL_REQUIRED.*not a known/);
  for (const [method, params] of [
    ["send", (to) => ({ to, message: "Hello" })],
    ["poll", (to) => ({ to, question: "Tea?", options: ["Yes", "No"] })],
    ["agent", (to) => ({ to, message: "Hello", deliver: true })],
    ["message.action", (to) => ({ channel: "whatsapp", action: "send", params: { target: to, message: "Hello" } })],
    ["cron.add", job],
  ]) {
    const explain = (to) => user.creel("policy", "explain", "openclaw_call", JSON.stringify({ method, params: params(to) })).catch(String);
    assert.doesNotMatch(await explain("+15550100"), /not a known/, method);
    await assert.rejects(user.call("openclaw_call", { method, params: params(to) }), /APPROVAL_REQUIRED.*not a known/, method);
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

test("the README's tool works as it is written", async () => {
  assert.match(await newUser().shell(example("../README.md", "sh", 2)), /\nhello\nRemoved /);
});

test("the tool tutorial prints what it shows", async () => {
  const [user, page] = [newUser(), "tutorial-tool.md"];
  await user.shell(example(page, "sh"));
  writeFileSync(user.path("notes/src/lib.rs"), example(page, "rust"));
  const exchanges = examples(page, "console").flatMap((block) => block.split(/^\$ /m).slice(1));
  assert.ok(exchanges.length > 0);
  for (const exchange of exchanges) {
    const [command, ...shown] = exchange.trim().split("\n");
    const printed = await user.shell(`${command} 2>&1`).catch((error) => error.message);
    const pattern = shown.join("\n").split("…").map(RegExp.escape).join(".*");
    assert.match(printed.trim(), new RegExp(`^${pattern}$`, "s"), command);
  }
});
