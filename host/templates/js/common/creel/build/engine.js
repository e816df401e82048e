// Makes a component of QuickJS and the web's APIs.
import { componentize } from "componentize-qjs";
import { build } from "esbuild";

import POLYFILLS from "../engine/polyfills.json" with { type: "json" };
import { WITHOUT_ASYNC } from "./program.js";

/** @type {(contents: string, options: import("esbuild").BuildOptions) => Promise<string>} */
async function bundle(contents, options) {
  const stdin = { contents, resolveDir: "creel/engine" };
  const settings = { bundle: true, minify: true, supported: WITHOUT_ASYNC, tsconfigRaw: {}, ...options };
  return (await build({ ...settings, stdin, write: false })).outputFiles[0].text;
}

/** @type {import("esbuild").Plugin} Gives each polyfill its code, as text. */
const polyfills = {
  name: "polyfills",
  setup: (build) =>
    build.onLoad({ filter: /polyfills\.json$/ }, async () => {
      const all = POLYFILLS.map(async ({ globals, modules }) => {
        return { globals, code: await bundle(modules.map((name) => `import "${name}";`).join(""), { format: "iife" }) };
      });
      return { contents: JSON.stringify(await Promise.all(all)), loader: "json" };
    }),
};

/** @param {string} role */
export async function buildEngine(role) {
  const exported = role === "pack" ? "tools, labels" : "policy, listener";
  const jsSource = await bundle(`export { component, credentials, ${exported} } from "./main.js";`, {
    format: "esm",
    external: ["creel:*", "wasi:*"],
    alias: { "base64-js": "./creel/engine/base64.js" },
    plugins: [polyfills],
  });
  return (await componentize({ witPath: "wit", world: `javascript-${role}`, jsSource, sync: true })).component;
}
