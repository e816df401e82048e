// The part of `node:crypto` that signs requests and makes ids.
import { hmac } from "@noble/hashes/hmac.js";
import { md5, sha1 } from "@noble/hashes/legacy.js";
import { sha256, sha384, sha512 } from "@noble/hashes/sha2.js";

/** @type {Record<string, import("@noble/hashes/utils.js").CHash>} */
const HASHES = { md5, sha1, sha256, sha384, sha512 };

/** @type {(data: string | Uint8Array, encoding?: BufferEncoding) => Uint8Array} */
const bytesOf = (data, encoding) => (typeof data === "string" ? Buffer.from(data, encoding) : data);

/** @param {string} name */
function algorithm(name) {
  const found = HASHES[name.toLowerCase().replace("-", "")];
  if (!found) throw new Error(`There is no \`${name}\` here, only ${Object.keys(HASHES).join(", ")}. Use @noble/hashes.`);
  return found;
}

/** @param {{ update(data: Uint8Array): unknown, digest(): Uint8Array }} state */
function wrap(state) {
  const hash = {
    update: (/** @type {string | Uint8Array} */ data, /** @type {BufferEncoding} */ encoding) => (state.update(bytesOf(data, encoding)), hash),
    digest: (/** @type {BufferEncoding} */ encoding) => (encoding ? Buffer.from(state.digest()).toString(encoding) : Buffer.from(state.digest())),
  };
  return hash;
}

export const createHash = (/** @type {string} */ name) => wrap(algorithm(name).create());
export const createHmac = (/** @type {string} */ name, /** @type {string | Uint8Array} */ key) => wrap(hmac.create(algorithm(name), bytesOf(key)));
export const randomBytes = (/** @type {number} */ size) => crypto.getRandomValues(Buffer.alloc(size));
export const { getRandomValues, randomUUID } = crypto;

/** @type {(from: number, to?: number) => number} `Math.random` draws from the host's secure source. */
export const randomInt = (from, to) => (to === undefined ? randomInt(0, from) : from + Math.floor(Math.random() * (to - from)));

/** @type {(a: Uint8Array, b: Uint8Array) => boolean} */
export const timingSafeEqual = (a, b) => a.length === b.length && a.reduce((bits, byte, at) => bits | (byte ^ b[at]), 0) === 0;

export default { createHash, createHmac, getRandomValues, randomBytes, randomInt, randomUUID, timingSafeEqual };
