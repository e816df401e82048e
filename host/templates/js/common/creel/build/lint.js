// Finds in the author's own files what would build, and then fail when a tool is called.
import { readFileSync } from "node:fs";
import { runInNewContext } from "node:vm";

import { originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";
import { transform } from "esbuild";

/** The language's names, those that the bundler resolves, and those of engine/globals.js. */
const GLOBALS = new Set([
  ...runInNewContext("Object.getOwnPropertyNames(globalThis)"),
  ..."arguments exports module require".split(" "),
  ..."AbortController AbortSignal atob Blob btoa Buffer clearImmediate clearInterval clearTimeout crypto".split(" "),
  ..."DOMException Event EventTarget fetch File FormData global Headers performance process queueMicrotask".split(" "),
  ..."ReadableStream Request Response self setImmediate setInterval setTimeout structuredClone TextDecoder".split(" "),
  ..."TextEncoder TransformStream URL URLSearchParams WritableStream".split(" "),
]);

const KEYWORDS = new Set([
  ..."await break case catch class const continue debugger default delete do else enum export extends".split(" "),
  ..."false finally for function if import in instanceof new null return super switch this throw true".split(" "),
  ..."try typeof var void while with yield".split(" "),
]);

/** What stands before each name that nothing declares. */
const UNDECLARED = "$undeclared.";

const MISSPELT = "Check its spelling, or import it.";
const NO_LOCALES = "There are no locales. Use toISOString or toFixed, or import a polyfill from @formatjs.";

/** @type {[RegExp, string][]} What the engine lacks, and what to use. The first that fits a place is told. */
const MISSING = [
  [/\bIntl\.\w+|\.toLocale(?:Date|Time)?String\(/g, NO_LOCALES],
  [
    /\bcrypto\.subtle\b|\.(?:create(?:Cipheriv|Decipheriv|Sign|Verify|PrivateKey|PublicKey)|(?:generateKeyPair|pbkdf2|scrypt)Sync)\(/g,
    "Use createHash and createHmac from node:crypto, or the @noble packages.",
  ],
  [/\$undeclared\.(?:WebSocket|EventSource|XMLHttpRequest)\b/g, "Use fetch."],
  [/\$undeclared\.(?:Dec|C)ompressionStream\b/g, "Use the package fflate."],
  [/\$undeclared\.Text(?:De|En)coderStream\b/g, "Read the whole body."],
  [/\$undeclared\.Worker\b|\bWebAssembly\.\w+\(/g, "Use plain JavaScript, or write the pack in Rust."],
  [/\$undeclared\.__(?:dir|file)name\b/g, "A pack has no files of its own. Import JSON or text, or use `Directory` from creel/host.js."],
  [/\$undeclared\.[\w$]+/g, MISSPELT],
  [/(?<=\$)process\.(?:hrtime|uptime)\b/g, "Use performance.now()."],
  [/(?<=\$)process\.(?!(?:cwd|exit|nextTick|on|once)\()\w+\(/g, "Its `process` has little more than `env`, so leave this out."],
  [/\.elicitInput\(/g, "Use the module creel:plugin/elicitation."],
  [/\b[sS]erver\.(?:createMessage|listRoots)\(/g, "A pack cannot call its client. Take an argument instead."],
];

/** Strings and comments, which may spell anything. A template's expressions stay. */
const PROSE = /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`$]*`|\/\*[^]*?\*\/|^\s*\/\/.*/gm;

/** @type {(text: string) => RegExpExecArray[]} */
const wordsOf = (text) => [...text.matchAll(/(typeof\s+)?([A-Za-z_$][\w$]*)/g)];

/**
 * Returns the file's mistakes, and where it first calls `fetch`.
 * @param {string} path
 * @param {boolean} hasLocales
 */
export async function lint(path, hasLocales) {
  const source = readFileSync(path, "utf8");
  // A program may ask whether a name exists before it uses it.
  const tested = new Set(wordsOf(source).flatMap(([, isTested, name]) => (isTested ? [name] : [])));
  const names = wordsOf(source).flatMap(([, , name]) => (GLOBALS.has(name) || KEYWORDS.has(name) || tested.has(name) ? [] : [name]));
  // The bundler replaces a name only where nothing declares it.
  const define = { ...Object.fromEntries(names.map((name) => [name, UNDECLARED + name])), process: "$process" };
  const { code, map } = await transform(source, { loader: /\.[cm]?ts$/.test(path) ? "ts" : "js", define, sourcemap: true, sourcefile: path });
  const [trace, lines] = [new TraceMap(map), code.replace(PROSE, (it) => it.replace(/./g, " ")).split("\n")];

  /** @type {(pattern: RegExp) => { place: string, found: string }[]} */
  const find = (pattern) =>
    lines.flatMap((text, index) =>
      [...text.matchAll(pattern)].map(({ 0: found, index: column }) => ({
        place: `${path}:${originalPositionFor(trace, { line: index + 1, column }).line}`,
        found: found.replace(UNDECLARED, "").replace(/^\.|\($/g, ""),
      })),
    );
  /** @type {Map<string, string>} */
  const mistakes = new Map();
  for (const [pattern, advice] of MISSING.filter(([, advice]) => advice !== NO_LOCALES || !hasLocales)) {
    for (const { place, found } of find(pattern)) {
      const [subject, flaw] = [`${place}: \`${found}\``, advice === MISSPELT ? "is not defined" : "does not work in a pack"];
      if (!mistakes.has(subject)) mistakes.set(subject, `${subject} ${flaw}. ${advice}`);
    }
  }
  return { mistakes: [...mistakes.values()], fetches: find(/(?<![.\w$])fetch\(/g).at(0)?.place, asksForHttp: code.includes('"http"') };
}
