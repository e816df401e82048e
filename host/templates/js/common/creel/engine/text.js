// TextEncoder and TextDecoder, made of the engine's native conversions, as a loop would be slow.
import { Buffer } from "buffer";

/** @type {(data: ArrayBufferLike | ArrayBufferView) => Uint8Array} */
export const viewOf = (data) =>
  ArrayBuffer.isView(data) ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength) : new Uint8Array(data);

/** @type {(text: string) => Uint8Array} One byte for each character. */
export const fromLatin1 = (text) => Uint8Array.fromBase64(btoa(text));

/** @type {(bytes: Uint8Array) => string} */
export const toLatin1 = (bytes) => atob(bytes.toBase64());

export class TextEncoder {
  encoding = "utf-8";

  encode(text = "") {
    return fromLatin1(unescape(encodeURIComponent(String(text).toWellFormed())));
  }
}

export class TextDecoder {
  encoding = "utf-8";
  /** @type {Uint8Array} The start of a character that the last piece of a stream cut. */
  #held = new Uint8Array();

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    if (!/^utf-?8$/i.test(label)) throw new RangeError(`TextDecoder has only UTF-8 here. For \`${label}\`, use Buffer or iconv-lite.`);
    this.fatal = fatal;
    this.ignoreBOM = ignoreBOM;
  }

  /** @param {ArrayBufferLike | ArrayBufferView} data */
  decode(data = new Uint8Array(), { stream = false } = {}) {
    const all = this.#held.length ? Buffer.concat([this.#held, viewOf(data)]) : viewOf(data);
    let binary = toLatin1(all);
    const cut = stream ? (/[\xc0-\xdf]$|[\xe0-\xef][\x80-\xbf]?$|[\xf0-\xf7][\x80-\xbf]{0,2}$/.exec(binary.slice(-3))?.[0] ?? "") : "";
    [this.#held, binary] = [fromLatin1(cut), binary.slice(0, binary.length - cut.length)];
    let text;
    try {
      text = decodeURIComponent(escape(binary));
    } catch (cause) {
      if (this.fatal) throw new TypeError("The data is not UTF-8.", { cause });
      text = Buffer.from(fromLatin1(binary)).toString();
    }
    return !this.ignoreBOM && text[0] === "\ufeff" ? text.slice(1) : text;
  }
}
