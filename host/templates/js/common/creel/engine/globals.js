// Gives QuickJS, which has only the language, the globals that a server expects.
import "./collation.js";
import "./loop.js";

import { Buffer } from "buffer";
import { getRandomBytes } from "wasi:random/random@0.2.0";

import { console } from "./console.js";
import * as events from "./events.js";
import { fetch } from "./fetch.js";
import * as messages from "./messages.js";
import POLYFILLS from "./polyfills.json" with { type: "json" };
import { process } from "./process.js";
import { TextDecoder, TextEncoder, viewOf } from "./text.js";

const crypto = {
  /** @type {<T extends ArrayBufferView>(array: T) => T} */
  getRandomValues(array) {
    viewOf(array).set(getRandomBytes(BigInt(array.byteLength)));
    return array;
  },

  randomUUID() {
    const bytes = getRandomBytes(16n);
    [bytes[6], bytes[8]] = [(bytes[6] & 0x0f) | 0x40, (bytes[8] & 0x3f) | 0x80];
    return bytes.toHex().replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },
};

// The engine's own seed is in the snapshot, so each instance would draw the same numbers.
const drawn = new Uint32Array(512);
let left = 0;
Math.random = () => {
  if (!left) left = crypto.getRandomValues(drawn).length;
  left -= 2;
  return ((drawn[left] >>> 11) * 2 ** 32 + drawn[left + 1]) / 2 ** 53;
};

// The package `buffer` lacks Node's `base64url`.
const { from } = Buffer;
const { toString } = Buffer.prototype;
Object.assign(Buffer, {
  from: (/** @type {any} */ data, /** @type {any} */ encoding, /** @type {any} */ length) => from(data, encoding === "base64url" ? "base64" : encoding, length),
});
Buffer.prototype.toString = function (/** @type {any} */ encoding, /** @type {number[]} */ ...range) {
  return encoding === "base64url" ? this.subarray(...range).toBase64({ alphabet: encoding, omitPadding: true }) : toString.call(this, encoding, ...range);
};

// These are large once they have run, so each runs when one of its globals is first used.
for (const { globals, code } of /** @type {{ globals: string[], code?: string }[]} */ (POLYFILLS)) {
  /** @param {string} name */
  function provide(name) {
    globals.forEach((it) => Reflect.deleteProperty(globalThis, it));
    (0, eval)(String(code));
    return Reflect.get(globalThis, name);
  }
  for (const name of globals) {
    const set = (/** @type {unknown} */ value) => Object.defineProperty(globalThis, name, { value, writable: true });
    Object.defineProperty(globalThis, name, { configurable: true, get: () => provide(name), set });
  }
}

Error.stackTraceLimit = 50;
Object.assign(globalThis, events, messages, { Buffer, console, crypto, fetch, process, TextDecoder, TextEncoder });
Object.assign(globalThis, { self: globalThis, global: globalThis });
