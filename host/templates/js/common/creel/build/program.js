// Bundles the author's program into one function, and refuses what could not work in a component.
import { existsSync } from "node:fs";

import { eachMapping, TraceMap } from "@jridgewell/trace-mapping";
import { build, transform } from "esbuild";

import { lint } from "./lint.js";
import { modules } from "./modules.js";

/** engine/loop.js says why. */
export const WITHOUT_ASYNC = { "async-await": false, "async-generator": false, "for-await": false };

const USUAL_MAINS = ["app", "src/index", "src/server", "index", "server"].flatMap((name) => [`${name}.ts`, `${name}.js`]);

/** @type {(source: string) => boolean} */
const isOwn = (source) => !/^creel[/:-]|^<|node_modules/.test(source);

/**
 * Returns the program as engine/program.js loads it, or nothing once it has printed why not.
 * @param {{ role: string, main: string | null, capabilities: { tag: string }[] }} manifest
 */
export async function packProgram(manifest) {
  const main = manifest.main ?? USUAL_MAINS.find((path) => existsSync(path));
  if (!main || !existsSync(main)) {
    return console.error(`There is no ${main ?? "app.ts or app.js"}. Name the program's source file as \`creel.main\` in package.json.`);
  }
  const contents = `
    import { serve } from "./creel/exports/${manifest.role}.js";
    import * as app from ${JSON.stringify(`./${main}`)};
    provide((config) => serve(app, config));`;
  const bundled = await build({
    stdin: { contents, resolveDir: "." },
    bundle: true,
    write: false,
    format: "esm",
    conditions: ["worker"],
    plugins: [modules],
    loader: { ".md": "text", ".sql": "text", ".graphql": "text", ".html": "text" },
    define: { "import.meta": '{"url":"file:///main","main":true}', "process.env.NODE_ENV": '"production"' },
    // As the body of a function it can start later, and a top-level `await` is an ordinary one.
    banner: { js: 'globalThis.start = async () => { "use strict"; let provided; const provide = (it) => (provided = it);' },
    footer: { js: "return provided; };" },
    sourcemap: "inline",
    sourcesContent: false,
    metafile: true,
    logOverride: { "import-is-undefined": "error" },
  }).catch(() => undefined);
  if (!bundled || !(await isFit(Object.keys(bundled.metafile.inputs), manifest.capabilities))) return undefined;

  const options = { minify: true, keepNames: true, lineLimit: 500, supported: WITHOUT_ASYNC, legalComments: /** @type {const} */ ("none") };
  const { code, map } = await transform(bundled.outputFiles[0].text, { ...options, sourcemap: true, sourcesContent: false });
  const parts = [JSON.stringify(manifest), JSON.stringify(placesOf(map)), code].join("\n");
  return parts.replace(/[^\0-\x7f]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/**
 * Prints what is wrong in the author's files.
 * @param {string[]} sources
 * @param {{ tag: string }[]} capabilities
 */
async function isFit(sources, capabilities) {
  const hasLocales = sources.some((it) => it.includes("@formatjs"));
  const own = sources.filter((it) => isOwn(it) && /\.[cm]?[jt]s$/.test(it) && existsSync(it));
  const reports = await Promise.all(own.map((it) => lint(it, hasLocales)));
  const mistakes = reports.flatMap((it) => it.mistakes);
  mistakes.forEach((mistake) => console.error(mistake));
  const fetches = reports.find((it) => it.fetches)?.fetches;
  if (fetches && !capabilities.some((it) => it.tag === "http") && !reports.some((it) => it.asksForHttp)) {
    console.error(`${fetches}: each request will be refused, as the pack asks for no origin. List them as \`creel.http\` in package.json.`);
  }
  return !mistakes.length;
}

/**
 * Where in the code each of the author's lines begins, or code of someone else's.
 * @param {string} map
 */
function placesOf(map) {
  /** @type {[line: number, column: number, place: string][]} */
  const places = [];
  eachMapping(new TraceMap(map), ({ generatedLine, generatedColumn, source, originalLine }) => {
    const place = source && isOwn(source) ? `${source}:${originalLine}` : "";
    if (place !== places.at(-1)?.[2]) places.push([generatedLine, generatedColumn, place]);
  });
  return places;
}
