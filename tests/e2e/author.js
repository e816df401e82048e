// Someone with the `creel` binary, their toolchains and an empty directory.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";

import { BINARY, newHome, startCreel } from "./creel.js";
import { ROOT } from "./gateway.js";

export const AUTHORS = join(ROOT, "tests/e2e/authors");

/** Returns a virtual environment, and the packages that Creel 0.1.0's JavaScript builds with. */
export function installToolchains() {
  execFileSync(join(ROOT, "tests/setup/authors.sh"), { stdio: "inherit" });
  return { venv: join(ROOT, "target/tools/python-authors"), jco: join(ROOT, "target/tools/jco-1.42.0/node_modules") };
}

/** A page's blocks in one language. */
export function examples(page, language) {
  const text = readFileSync(join(ROOT, "docs", page), "utf8");
  return [...text.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\`$`, "gms"))].map(([, block]) => block);
}

/** A block of the manual. */
export const example = (page, language, index = 0) => examples(page, language)[index];

/** A running `creel dev`. `shows` waits for what it prints next. */
function develop(args, options) {
  const child = spawn(BINARY, ["dev", ...args], options);
  let printed = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => child.emit("printed", (printed += chunk)));
  }
  return {
    async shows(pattern) {
      const signal = AbortSignal.timeout(300_000);
      while (!pattern.test(printed)) {
        await once(child, "printed", { signal }).catch(() => Promise.reject(new Error(`No ${pattern} in ${printed}`)));
      }
      printed = printed.slice(printed.search(pattern) + 1);
    },
    stop: () => child.kill(),
  };
}

/** Each command gives its standard output, or rejects with all that it printed. */
export function newUser(variables = {}) {
  const { HOME: cwd, ...home } = newHome();
  // Package managers keep the real home, where their caches and mirrors are set.
  const env = {
    ...process.env,
    ...home,
    ...variables,
    PATH: `${dirname(BINARY)}:${process.env.PATH}`,
    CARGO_TARGET_DIR: join(ROOT, "target/tools/scaffolds"),
    OPENCLAW_MOCK: "1",
    OPENCLAW_CONTROL_HOME: join(cwd, "control"),
    // With this, `npm test` would report to this runner instead of running.
    NODE_TEST_CONTEXT: undefined,
  };
  async function run(program, args) {
    try {
      return (await promisify(execFile)(program, args, { cwd, env })).stdout;
    } catch (error) {
      throw new Error(`${error.stdout}${error.stderr}`, { cause: error });
    }
  }
  return {
    path: (...parts) => join(cwd, ...parts),
    config: () => readFileSync(join(home.CREEL_HOME, "creel.toml"), "utf8"),
    shell: (script) => run("sh", ["-ec", script]),
    creel: (...args) => run(BINARY, args),
    call: (tool, args) => run(BINARY, ["call", tool, JSON.stringify(args)]),
    develop: (...args) => develop(args, { cwd, env }),
    serve: async () => (await startCreel({ ...home, ...variables, HOME: cwd, OPENCLAW_MOCK: "1" })).client,
  };
}
