// The official MCP conformance suite, against a pack that is built on the public SDK.
import assert from "node:assert/strict";
import { execFile, execFileSync, spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";

import { BINARY, newHome } from "./creel.js";
import { CURRENT, ROOT, packageOf } from "./gateway.js";

const SUITE = join(ROOT, "tests/e2e/node_modules/@modelcontextprotocol/conformance");
const TARGET = "wasm32-unknown-unknown";
const GUESTS = join(ROOT, "target/guests");
const BUNDLED = join(packageOf(CURRENT), "skills");

/** The checks that do not pass, by scenario. Each needs sampling, roots or logging. */
const REVISIONS = {
  "2025-11-25": {
    scored: 30,
    exceptions: {
      "logging-set-level": ["logging-set-level"],
      "tools-call-with-logging": ["tools-call-with-logging"],
      "tools-call-sampling": ["tools-call-sampling"],
    },
  },
  "2026-07-28": {
    scored: 37,
    exceptions: {
      "server-stateless": [
        "sep-2575-server-rejects-undeclared-capability",
        "sep-2575-missing-capability-http-400",
      ],
      "input-required-result-basic-sampling": ["sep-2322-sampling-incomplete"],
      "input-required-result-basic-list-roots": ["sep-2322-list-roots-incomplete"],
      "input-required-result-multiple-input-requests": ["sep-2322-multiple-inputs-incomplete"],
      "input-required-result-capability-check": ["sep-2322-respect-client-capabilities"],
    },
  },
};

const CONFIG = `
  components.openclaw.enabled = false
  components.fixtures.source = '${join(GUESTS, TARGET, "guest/guest_conformance.wasm")}'
  components.skills.grant.dirs.bundled = '${BUNDLED}'
`;
const env = newHome(CONFIG);
let server, url;
let hidden = false;

/** Hides a tool and a prompt that no scenario uses, or shows them again. */
function changeLists() {
  hidden = !hidden;
  const except = hidden ? 'profiles.operator.except = ["spare", "prompt:spare"]' : "";
  writeFileSync(join(env.CREEL_HOME, "creel.toml"), CONFIG + except);
  // The suite waits less long than Creel does to be sure that a file has been saved whole.
  const digest = createHash("sha256").update(CONFIG + except).digest("hex");
  const state = { version: 1, digest, names_database: false };
  writeFileSync(join(env.CREEL_HOME, "config-state.json"), JSON.stringify(state));
}

before(async () => {
  const build = ["--package=guest-conformance", "--profile=guest", `--target=${TARGET}`];
  execFileSync("cargo", ["build", "--quiet", ...build, "--target-dir", GUESTS], { cwd: ROOT });
  // The suite is impatient, so the pack is compiled beforehand.
  execFileSync(BINARY, ["tools"], { env, cwd: env.HOME });
  server = spawn(BINARY, ["--http", "--http-port=0", "--no-auth"], { env, cwd: env.HOME });
  url = await new Promise((resolve, reject) => {
    server.once("exit", () => reject(new Error("Creel ended before it served.")));
    createInterface(server.stderr).on("line", (line) => {
      const [, address] = line.match(/Serving MCP at ([^"]+)/) ?? [];
      if (address) resolve(address);
      if (line.includes("Change the lists.")) changeLists();
    });
  });
});

after(() => server?.kill());

function scoredScenarios(revision) {
  const requirements = readFileSync(join(SUITE, "requirements", `${revision}.yaml`), "utf8");
  const [list] = requirements.match(/^server:\n(?:(?: .*)?\n)+/m);
  return [...list.matchAll(/^ +- (\S+)/gm)].map(([, name]) => name);
}

/** Runs the suite, and returns a function that gives one scenario's checks. */
async function runSuite(option, value) {
  const results = join(env.HOME, value);
  const options = ["--url", url, option, value, "--output-dir", results];
  // It exits with an error because of the exceptions, so its records are read instead.
  await new Promise((resolve) =>
    execFile(process.execPath, [join(SUITE, "dist/index.js"), "server", ...options], resolve),
  );
  return (scenario) => {
    const named = new RegExp(`^server-${scenario}-\\d{4}-`);
    const folder = readdirSync(results).find((name) => named.test(name));
    assert.ok(folder, `${scenario} did not run`);
    return JSON.parse(readFileSync(join(results, folder, "checks.json"), "utf8"));
  };
}

for (const [revision, { scored, exceptions }] of Object.entries(REVISIONS)) {
  test(`every scored scenario of ${revision} passes, but for the deprecated features`, async (t) => {
    const [scenarios, checksOf] = [scoredScenarios(revision), await runSuite("--requirements", revision)];
    assert.equal(scenarios.length, scored);
    for (const scenario of scenarios) {
      await t.test(scenario + (scenario in exceptions ? " (an exception)" : ""), () => {
        const checks = checksOf(scenario);
        const unmet = checks.filter(({ status }) => ["FAILURE", "WARNING"].includes(status));
        const reasons = unmet.map(({ id, errorMessage }) => `${id}: ${errorMessage}`).join("\n");
        const ids = unmet.map(({ id }) => id);
        assert.deepEqual(ids, exceptions[scenario] ?? [], reasons);
        assert.ok(unmet.length > 0 || checks.some(({ status }) => status === "SUCCESS"));
      });
    }
  });
}

for (const scenario of ["sep-2640-skills-enumeration", "sep-2640-skills-manifest"]) {
  test(`${scenario} passes with the skills that OpenClaw comes with`, async (t) => {
    const checks = (await runSuite("--scenario", scenario))(scenario);
    const having = (...statuses) => checks.filter(({ status }) => statuses.includes(status));
    assert.deepEqual(having("FAILURE", "WARNING"), []);
    assert.ok(having("SUCCESS").length > 0);
    t.diagnostic(`${having("SUCCESS").length} of ${checks.length} checks ran and passed.`);
  });
}

test("every skill that OpenClaw comes with is served", () => {
  const report = JSON.parse(spawnSync(BINARY, ["--health", "--mock"], { env }).stdout);
  assert.ok(report.components.skills);
  assert.deepEqual(
    report.warnings.filter((warning) => warning.includes("skill")),
    [],
  );
});
