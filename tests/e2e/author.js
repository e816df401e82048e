// Someone with the `creel` binary, their toolchains and an empty directory.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";

import { BINARY, newHome } from "./creel.js";
import { ROOT } from "./gateway.js";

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
    OPENCLAW_CONTROL_HOME: cwd,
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
  };
}
