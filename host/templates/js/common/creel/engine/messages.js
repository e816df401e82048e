// The values that `fetch` takes and gives. The host holds bodies whole, and so do these.
import { Buffer } from "buffer";

import { viewOf } from "./text.js";

/** @type {(parts: unknown[]) => Uint8Array<ArrayBuffer>} */
function join(parts) {
  const bytes = parts.map((part) => {
    if (part instanceof Blob) return part.content;
    return part instanceof ArrayBuffer || ArrayBuffer.isView(part) ? viewOf(part) : new TextEncoder().encode(String(part));
  });
  return new Uint8Array(bytes.length === 1 ? bytes[0] : Buffer.concat(bytes));
}

/**
 * `instanceof` would load the streams for nothing.
 * @param {any} it
 * @returns {it is ReadableStream}
 */
const isStream = (it) => typeof it?.getReader === "function";

/** @type {(content: Uint8Array) => ReadableStream} */
const streamOf = (content) =>
  new ReadableStream({
    start(controller) {
      if (content.length) controller.enqueue(content);
      controller.close();
    },
  });

/** The ways to read some bytes. */
class Readable {
  /** @returns {Promise<Uint8Array<ArrayBuffer>>} */
  async bytes() {
    return new Uint8Array();
  }

  async arrayBuffer() {
    return (await this.bytes()).slice().buffer;
  }

  async text() {
    return new TextDecoder().decode(await this.bytes());
  }
}

export class Blob extends Readable {
  /** @param {unknown[]} parts */
  constructor(parts = [], { type = "" } = {}) {
    super();
    /** @type {Uint8Array<ArrayBuffer>} */
    this.content = join(parts);
    this.size = this.content.length;
    this.type = type;
  }

  async bytes() {
    return this.content;
  }

  /** @type {(start?: number, end?: number, type?: string) => Blob} */
  slice(start, end, type) {
    return new Blob([this.content.subarray(start, end)], { type });
  }

  stream() {
    return streamOf(this.content);
  }
}

export class File extends Blob {
  /**
   * @param {unknown[]} parts
   * @param {string} name
   * @param {{ type?: string }} [options]
   */
  constructor(parts, name, options) {
    super(parts, options);
    this.name = name;
  }
}

/**
 * Names with values, of which there may be several under one.
 * @template T
 */
class Pairs {
  /** @type {[string, T][]} */
  pairs = [];

  /** @type {(name: string) => string} */
  spell(name) {
    return String(name);
  }

  /** @type {(name: string, value: any, ...rest: any[]) => void} */
  append(name, value) {
    this.pairs.push([this.spell(name), value]);
  }

  /** @type {(name: string, value: any, ...rest: any[]) => void} */
  set(name, value, ...rest) {
    this.delete(name);
    this.append(name, value, ...rest);
  }

  /** @param {string} name */
  delete(name) {
    this.pairs = this.pairs.filter(([its]) => its !== this.spell(name));
  }

  /** @param {string} name */
  getAll(name) {
    return this.pairs.filter(([its]) => its === this.spell(name)).map(([, value]) => value);
  }

  /** @type {(name: string) => T | null} */
  get(name) {
    return this.getAll(name)[0] ?? null;
  }

  /** @param {string} name */
  has(name) {
    return this.getAll(name).length > 0;
  }

  entries() {
    return this.pairs.values();
  }

  keys() {
    return this.entries().map(([name]) => name);
  }

  values() {
    return this.entries().map(([, value]) => value);
  }

  /** @param {(value: T, name: string, all: this) => void} visit */
  forEach(visit) {
    for (const [name, value] of this) visit(value, name, this);
  }

  [Symbol.iterator]() {
    return this.entries();
  }
}

/** @extends {Pairs<string>} */
export class Headers extends Pairs {
  /** @param {any} [init] */
  constructor(init) {
    super();
    for (const [name, value] of init?.[Symbol.iterator] ? init : Object.entries(init ?? {})) this.append(name, value);
  }

  /** @param {string} name */
  spell(name) {
    return String(name).toLowerCase();
  }

  /** @type {(name: string, value: unknown) => void} */
  append(name, value) {
    super.append(name, String(value).trim());
  }

  /** @param {string} name */
  get(name) {
    return this.has(name) ? this.getAll(name).join(", ") : null;
  }

  getSetCookie() {
    return this.getAll("set-cookie");
  }

  entries() {
    const names = [...new Set(this.pairs.map(([name]) => name))].sort();
    return names.map((name) => /** @type {[string, string]} */ ([name, this.get(name)])).values();
  }
}

/** @extends {Pairs<string | File>} */
export class FormData extends Pairs {
  /** @type {(name: string, value: any, fileName?: string) => void} */
  append(name, value, fileName = value?.name ?? "blob") {
    super.append(name, value instanceof Blob ? new File([value], fileName, value) : String(value));
  }
}

// Libraries tell these apart by their tags.
for (const [value, kind] of Object.entries({ Blob, File, FormData, Headers })) {
  Object.defineProperty(kind.prototype, Symbol.toStringTag, { value });
}

/** @type {(body: unknown) => Blob} */
function toBlob(body) {
  if (body instanceof Blob) return body;
  if (body instanceof ArrayBuffer || ArrayBuffer.isView(body)) return new Blob([body]);
  if (body instanceof URLSearchParams) return new Blob([body], { type: "application/x-www-form-urlencoded;charset=UTF-8" });
  if (!(body instanceof FormData)) return new Blob([body], { type: "text/plain;charset=UTF-8" });
  const boundary = crypto.randomUUID();
  const quoted = (/** @type {string} */ name) => `"${name.replace(/["\r\n]/g, encodeURIComponent)}"`;
  const parts = body.pairs.flatMap(([name, value]) => {
    const file = value instanceof File ? `; filename=${quoted(value.name)}\r\nContent-Type: ${value.type || "application/octet-stream"}` : "";
    return [`--${boundary}\r\nContent-Disposition: form-data; name=${quoted(name)}${file}\r\n\r\n`, value, "\r\n"];
  });
  return new Blob([...parts, `--${boundary}--\r\n`], { type: `multipart/form-data; boundary=${boundary}` });
}

class Message extends Readable {
  bodyUsed = false;
  /** @type {ReadableStream | undefined} */
  #stream;

  /**
   * @param {unknown} body
   * @param {unknown} headers
   */
  constructor(body, headers) {
    super();
    this.headers = new Headers(headers);
    /** @type {Blob | ReadableStream | null} */
    this.source = body === undefined || body === null ? null : isStream(body) ? body : toBlob(body);
    const type = this.source instanceof Blob && this.source.type;
    if (type && !this.headers.has("content-type")) this.headers.set("content-type", type);
  }

  get body() {
    return this.source instanceof Blob ? (this.#stream ??= this.source.stream()) : this.source;
  }

  async bytes() {
    this.bodyUsed = true;
    if (isStream(this.source)) this.source = new Blob(await Array.fromAsync(/** @type {any} */ (this.source)));
    return this.source?.content ?? new Uint8Array();
  }

  async json() {
    return JSON.parse(await this.text());
  }

  async blob() {
    return new Blob([await this.bytes()], { type: this.headers.get("content-type") ?? "" });
  }
}

export class Request extends Message {
  /**
   * @param {Request | URL | string} input
   * @param {Record<string, any>} [init]
   */
  constructor(input, init) {
    const base = input instanceof Request ? input : undefined;
    super(init?.body ?? base?.source, init?.headers ?? base?.headers);
    /** @type {string} */
    this.url = new URL(base?.url ?? String(input)).href;
    /** @type {string} */
    this.method = (init?.method ?? base?.method ?? "GET").toUpperCase();
    /** @type {string} */
    this.redirect = init?.redirect ?? base?.redirect ?? "follow";
    /** @type {AbortSignal} */
    this.signal = init?.signal ?? base?.signal ?? new AbortController().signal;
  }

  clone() {
    return new Request(this);
  }
}

export class Response extends Message {
  url = "";
  redirected = false;

  /**
   * @param {unknown} [body]
   * @param {{ status?: number, statusText?: string, headers?: unknown }} [init]
   */
  constructor(body, { status = 200, statusText = "", headers } = {}) {
    super(body, headers);
    this.status = status;
    this.statusText = statusText;
    this.ok = status >= 200 && status < 300;
  }

  /** @type {(data: unknown, init?: ConstructorParameters<typeof Response>[1]) => Response} */
  static json(data, init) {
    return new Response(new Blob([JSON.stringify(data)], { type: "application/json" }), init);
  }

  clone() {
    return Object.assign(new Response(this.source, this), { url: this.url, redirected: this.redirected });
  }
}
