// Other people's programs, run to their end.
import { execFile, execFileSync } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";

import { ROOT } from "./gateway.js";

execFileSync(join(ROOT, "tests/setup/mcp-clients.sh"), { stdio: "inherit" });

export const PACKAGES = join(ROOT, "target/tools/mcp-clients/node_modules");
export const installed = (program) => join(PACKAGES, ".bin", program);

/** What a program prints, given only `env` and PATH, in its PWD or HOME. It must succeed. */
export async function output(env, program, ...args) {
  const options = { env: { PATH: process.env.PATH, ...env }, cwd: env.PWD ?? env.HOME, maxBuffer: 1 << 26 };
  const running = promisify(execFile)(program, args, options);
  running.child.stdin.end();
  return (await running).stdout;
}
