// `fetch`, over wasi:http. Each step of a redirect is a request of its own, which the host checks.
import { checkHttp } from "creel:plugin/grants@VERSION";
import STATUS_TEXTS from "statuses/codes.json" with { type: "json" };
import { handle } from "wasi:http/outgoing-handler@0.2.0";
import { Fields, OutgoingBody, OutgoingRequest } from "wasi:http/types@0.2.0";

import { drop, ready } from "./loop.js";
import { Blob, Request, Response } from "./messages.js";
import { STAND_IN } from "./process.js";
import { program } from "./program.js";
import { fromLatin1, toLatin1 } from "./text.js";

/** @import { IncomingResponse } from "wasi:http/types@0.2.0" */

const MAX_REDIRECTS = 20;
/** WASI takes no more in one blocking write. */
const MAX_WRITE = 4096;
/** The host sets these itself. Nothing here could decode an answer that is compressed. */
const HOSTS_HEADERS = /^(accept-encoding|connection|content-length|host|keep-alive|te|transfer-encoding|upgrade)$/;

/** @type {(input: Request | URL | string, init?: Record<string, any>) => Promise<Response>} */
export async function fetch(input, init) {
  let request = new Request(input, init);
  for (let redirects = 0; ; redirects++) {
    const response = Object.assign(await send(request), { url: request.url, redirected: redirects > 0 });
    const { status } = response;
    const location = [301, 302, 303, 307, 308].includes(status) && response.headers.get("location");
    if (!location || request.redirect === "manual") return response;
    if (request.redirect === "error" || redirects === MAX_REDIRECTS) throw new TypeError(`${request.url} redirects.`);
    const url = new URL(location, request.url);
    const keepsBody = status > 303 || request.method === "HEAD" || (status < 303 && request.method !== "POST");
    const { headers, signal, method, source } = request;
    if (url.origin !== new URL(request.url).origin) ["authorization", "cookie"].forEach((name) => headers.delete(name));
    if (!keepsBody) headers.delete("content-type");
    request = new Request(url, { headers, signal, ...(keepsBody && { method, body: source }) });
  }
}

/**
 * A key's variable holds a stand-in, and the host puts the key only where package.json says.
 * @param {Request} request
 * @param {Uint8Array} body
 */
function checkKeys({ url, headers }, body) {
  const keys = Object.values(program.manifest.credentials);
  if (!keys.length) return;
  const { origin, pathname, search } = new URL(url);
  const own = keys.find((it) => it.origin !== "*" && new URL(it.origin).origin === origin) ?? keys.find((it) => it.origin === "*");
  const { header, prefix, query } = own ?? {};
  const declared = own && (query ? `${query}=<key>` : `${(header ?? "authorization").toLowerCase()}: ${prefix ?? (header ? "" : "Bearer ")}<key>`);
  /** @type {(value: string) => string} */
  const opened = (value) => (/^Basic /.test(value) && Buffer.from(value.slice(6), "base64").includes(STAND_IN) ? `Basic ${STAND_IN}` : value);
  const parts = [pathname, ...search.slice(1).split("&"), ...[...headers].map(([name, value]) => `${name}: ${opened(value)}`)];
  const stray = parts.filter((it) => it.includes(STAND_IN)).map((it) => it.replace(STAND_IN, "<key>")).find((it) => it !== declared);
  if (stray) {
    throw new TypeError(`The key would go to ${origin} in \`${stray}\`. Say so in package.json, with \`origin\`, and \`header\` and \`prefix\` or \`query\`.`);
  }
  if (toLatin1(body).includes(STAND_IN)) {
    throw new TypeError("The key would go in the body, where Creel cannot add it. Send it in a header or the query, or ask for its variable with `env`.");
  }
}

/** @type {(request: Request) => Promise<Response>} */
async function send(request) {
  const { method, url, signal } = request;
  const content = await request.bytes();
  checkKeys(request, content);
  signal.throwIfAborted();
  try {
    checkHttp(method, url);
  } catch (/** @type {any} */ { payload }) {
    throw Object.assign(new TypeError(payload.message), { payload });
  }
  const outgoing = build(request);
  const body = outgoing.body();
  let future;
  try {
    future = handle(outgoing, undefined);
    const sink = body.write();
    try {
      for (let at = 0; at < content.length; at += MAX_WRITE) sink.blockingWriteAndFlush(content.slice(at, at + MAX_WRITE));
    } catch {
      // If the host stops taking the body, the response says why.
    }
    drop(sink);
    OutgoingBody.finish(body, undefined);
    await ready(future.subscribe(), /** @type {any} */ (signal));
    /** @type {any} */
    const { val: outcome } = future.get();
    if (outcome.tag === "err") throw new Error(outcome.val.tag);
    return read(outcome.val);
  } catch (/** @type {any} */ cause) {
    signal.throwIfAborted();
    const message = `No whole response came (${cause.payload?.tag ?? cause.message}).`;
    const payload =
      ["GET", "HEAD", "OPTIONS"].includes(method) || cause.message === "destination-unavailable"
        ? { code: "unavailable", message, retry: "later" }
        : { code: "outcome-unknown", message: `${message} The server may have acted on the request.`, retry: "check-first" };
    throw Object.assign(new TypeError(payload.message), { payload });
  } finally {
    drop(future);
  }
}

/** @type {(request: Request) => OutgoingRequest} */
function build({ method, url, headers }) {
  const { protocol, host, pathname, search } = new URL(url);
  try {
    const kept = [...headers].filter(([name]) => !HOSTS_HEADERS.test(name));
    const outgoing = new OutgoingRequest(Fields.fromList(kept.map(([name, value]) => [name, fromLatin1(value)])));
    outgoing.setMethod({ tag: "other", val: method });
    outgoing.setScheme({ tag: "other", val: protocol.slice(0, -1) });
    outgoing.setAuthority(host);
    outgoing.setPathWithQuery((pathname + search).replace(/[\\^`]/g, encodeURIComponent));
    return outgoing;
  } catch (cause) {
    throw new TypeError("The request's URL or one of its headers is not allowed in HTTP.", { cause });
  }
}

/** @type {(response: IncomingResponse) => Response} */
function read(response) {
  const [status, fields, body] = [response.status(), response.headers(), response.consume()];
  const headers = fields.entries().map(([name, value]) => [name, toLatin1(value)]);
  const source = body.stream();
  const chunks = [];
  try {
    for (;;) chunks.push(source.blockingRead(1n << 20n));
  } catch (/** @type {any} */ end) {
    if (end.payload?.tag !== "closed") throw end;
  } finally {
    drop(source, body, fields, response);
  }
  const statusText = /** @type {Record<number, string>} */ (STATUS_TEXTS)[status];
  return new Response(new Blob(chunks), { status, statusText, headers });
}
