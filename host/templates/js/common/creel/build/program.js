// Bundles the author's program into one function, and refuses what could not work in a component.
import { existsSync } from "node:fs";

import { eachMapping, TraceMap } from "@jridgewell/trace-mapping";
import { build, transform } from "esbuild";

import { modules } from "./modules.js";

/** engine/loop.js says why. */
export const WITHOUT_ASYNC = { "async-await": false, "async-generator": false, "for-await": false };

const USUAL_MAINS = ["app", "src/index", "src/server", "index", "server"].flatMap((name) => [`${name}.ts`, `${name}.js`]);

/** @type {[RegExp, string][]} What the engine lacks, and what to use. */
const MISSING = [
  [/\bIntl\.\w+|\.toLocale(?:Date|Time)?String\(/g, "There are no locales. Use toISOString or toFixed, or import a polyfill from @formatjs."],
  [/\bcrypto\.subtle\b/g, "Use createHash and createHmac from node:crypto, or the @noble packages."],
  [/\bnew (?:WebSocket|EventSource|XMLHttpRequest)\b/g, "Use fetch."],
  [/\bnew (?:Decompression|Compression)Stream\b/g, "Use the package fflate."],
  [/\bnew Text(?:De|En)coderStream\b/g, "Read the whole body."],
  [/\bnew Worker\(|\bWebAssembly\.\w+\(/g, "Use plain JavaScript, or write the pack in Rust."],
  [/\b__dirname\b|\b__filename\b/g, "A pack has no files of its own. Import JSON or text, or use `Directory` from creel/host.js."],
];

/** @type {(source: string) => boolean} */
const isOwn = (source) => !/^creel[/:-]|^<|node_modules/.test(source);

/**
 * Returns the program as engine/program.js loads it, or nothing once it has printed why not.
 * @param {{ role: string, main: string | null }} manifest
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
    logOverride: { "import-is-undefined": "error" },
  }).catch(() => undefined);
  if (!bundled) return undefined;

  const options = { minify: true, keepNames: true, lineLimit: 500, supported: WITHOUT_ASYNC, legalComments: /** @type {const} */ ("none") };
  const { code, map } = await transform(bundled.outputFiles[0].text, { ...options, sourcemap: true, sourcesContent: false });
  const places = placesOf(map);
  const mistakes = findMissing(code, places, map.includes("@formatjs"));
  mistakes.forEach((mistake) => console.error(mistake));
  const parts = [JSON.stringify(manifest), JSON.stringify(places), code].join("\n");
  return mistakes.length ? undefined : parts.replace(/[^\0-\x7f]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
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

/**
 * @param {string} code
 * @param {ReturnType<typeof placesOf>} places
 * @param {boolean} hasLocales
 */
function findMissing(code, places, hasLocales) {
  return code.split("\n").flatMap((text, index) =>
    MISSING.slice(hasLocales ? 1 : 0).flatMap(([pattern, advice]) =>
      [...text.matchAll(pattern)].flatMap(({ 0: found, index: at }) => {
        const place = places.findLast(([line, column]) => line <= index || (line === index + 1 && column <= at))?.[2];
        return place ? [`${place}: \`${found.replace(/^\.|\($/g, "")}\` does not work in a pack. ${advice}`] : [];
      }),
    ),
  );
}
