// In place of the package `base64-js`, which Buffer uses, and which is far slower.

/** @type {(bytes: Uint8Array) => string} */
export const fromByteArray = (bytes) => bytes.toBase64();

/** @type {(text: string) => Uint8Array} */
export const toByteArray = (text) => Uint8Array.fromBase64(text.replaceAll("-", "+").replaceAll("_", "/").replace(/=+$/, ""));
