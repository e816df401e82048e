// The author's program, as build/program.js packed it, and the way back to its files and lines.
import { toLatin1 } from "./text.js";

/** @import { Capability } from "creel:plugin/component@VERSION" */
/** @import { Credential } from "creel:plugin/credentials@VERSION" */

/** @typedef {Record<string, (...args: any[]) => any>} Roles The functions of the exported interfaces. */
/** @typedef {{ name: string, version: string, capabilities: Capability[], credentials: Record<string, Credential> }} Manifest */

/** The engine's name for evaluated code. `anonymous` is code that the program made itself. */
const FRAME = /^ *at (?!anonymous )(?:.*\()?<input>:(\d+):(\d+)\)?$/gm;
const FOREIGN_FRAME = /^ +at .*(?:<input>|componentize-qjs:|\(native\)).*\n?/gm;

export const program = {
  /** @type {Manifest} */
  manifest: { name: "", version: "", capabilities: [], credentials: {} },
  /** Where each of the author's lines begins in the code, as JSON. */
  places: "[]",
};

/**
 * Reads three parts, with a line break after the first and the second. They are all ASCII.
 * @type {(attachment: Uint8Array) => () => Promise<(config: string) => Promise<Roles>>}
 */
export function load(attachment) {
  const text = toLatin1(attachment);
  const [manifest, places] = text.split("\n", 2);
  Object.assign(program, { manifest: JSON.parse(manifest), places });
  return (0, eval)(text.slice(manifest.length + places.length + 2));
}

/**
 * Rewrites the frames of any stack in a text, and leaves out those that are not the author's.
 * @type {(text: string) => string}
 */
export function withOwnFrames(text) {
  if (!text.includes("    at ")) return text;
  /** @type {[line: number, column: number, place: string][]} */
  const places = JSON.parse(program.places);
  const mapped = text.replace(FRAME, (frame, line, column) => {
    const place = places.findLast(([itsLine, itsColumn]) => itsLine < line || (itsLine === Number(line) && itsColumn < column))?.[2];
    return place ? `    at ${place}` : frame;
  });
  return mapped.replace(FOREIGN_FRAME, "").trimEnd();
}

/**
 * An error in one line, with the author's file and line.
 * @type {(error: unknown) => string}
 */
export function locate(error) {
  const place = withOwnFrames(String(/** @type {any} */ (error)?.stack)).match(/^ {4}at (.*)/m)?.[1];
  const words = typeof error === "object" && !(error instanceof Error) ? JSON.stringify(error) : String(error);
  return place ? `${words} (at ${place})` : words;
}
