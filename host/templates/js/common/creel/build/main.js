// `creel build` and `creel dev` run this in the project, with a mode and a directory that has
// manifest.json. It leaves component.wasm there, and the program as `attachment`. Both modes build the same.
import { spawnSync } from "node:child_process";
import { hash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const work = process.argv[3];

/** @type {(path: string) => string} */
const read = (path) => (existsSync(path) ? readFileSync(path, "utf8") : "");

/** The SDK's packages are its own, so that an update of it changes nothing in package.json. */
function install() {
  /** @type {Record<string, string>} */
  const wanted = JSON.parse(read("creel/package.json")).dependencies;
  const versionOf = (/** @type {string} */ name) => JSON.parse(read(`creel/node_modules/${name}/package.json`) || "{}").version;
  if (Object.entries(wanted).every(([name, version]) => versionOf(name) === version)) return;
  console.error("Installing the SDK's packages into creel/node_modules.");
  // Without its peers, so that the SDK and the program share one zod.
  const command = "npm install --prefix . --legacy-peer-deps --ignore-scripts --no-package-lock --no-audit --no-fund --prefer-offline --loglevel=error";
  if (spawnSync(command, { cwd: "creel", shell: true, stdio: ["ignore", 2, 2] }).status !== 0) process.exit(1);
  writeFileSync("creel/node_modules/.gitignore", "*\n");
}

install();
const { packProgram } = await import("./program.js");
const manifest = JSON.parse(read(join(work, "manifest.json")));
const program = await packProgram(manifest);
if (!program) process.exit(1);
writeFileSync(join(work, "attachment"), program);

// The engine is the same for every program, so it is kept for as long as the SDK stays the same.
const [component, builtFrom] = [join(work, "component.wasm"), join(work, "built-from")];
const sources = ["wit", "creel/engine", "creel/build"].flatMap((directory) => readdirSync(directory, { recursive: true, withFileTypes: true }));
const texts = sources.filter((it) => it.isFile()).map((it) => read(join(it.parentPath, it.name)));
const version = hash("sha256", [manifest.role, read("creel/package.json"), ...texts].join());
if (read(builtFrom) !== version || !existsSync(component)) {
  const { buildEngine } = await import("./engine.js");
  rmSync(builtFrom, { force: true });
  writeFileSync(component, await buildEngine(manifest.role));
  writeFileSync(builtFrom, version);
}
