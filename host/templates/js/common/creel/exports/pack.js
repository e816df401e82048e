// Joins a pack, or an MCP server, to the exports of the world `javascript-pack`.
import { Failure } from "../contract.js";
import { imports } from "../imports.js";
import { NO_LABELS, Pack, textOf, toJson } from "../pack.js";
import { servers } from "../servers.js";
import { readTable, toJsonSchema } from "../shapes.js";

/** @import { Tool } from "creel:plugin/tools@VERSION" */
/** @import { Content, Output, Scoping } from "creel:plugin/types@VERSION" */
/** @import { Conduct } from "../pack.js" */

/**
 * @param {Record<string, unknown>} app What the program exports.
 * @param {string} config
 * @returns {Promise<import("../engine/program.js").Roles>}
 */
export async function serve(app, config) {
  const own = Object.values(app).find((it) => it instanceof Pack);
  // A server may be put together by a `main` that nothing awaits.
  if (!own) await imports.engine.until(() => servers.some((it) => it.isConnected));
  const pack = own ?? (await (servers.find((it) => it.isConnected) ?? servers.at(-1))?.toPack());
  if (!pack || (!own && !pack.tools.size)) {
    throw new Error("It has no tools. Export a `Pack`, or register tools with a server from creel/mcp.js as the program starts.");
  }
  imports.engine.ask(pack.capabilities);
  // A server finds its configuration in `process.env`.
  if (own) pack.config = await readTable(pack.configShape, config);

  /** @type {Tool[]} */
  const declared = [...pack.tools].map(([name, tool]) => ({
    name,
    description: tool.description ?? "",
    inputSchema: JSON.stringify(tool.schema),
    outputSchema: tool.output && JSON.stringify(toJsonSchema(tool.output, "output")),
    conduct: {
      effect: tool.effect,
      audience: "everyone",
      scoping: scoping(tool),
      overwrites: tool.overwrites ?? false,
      revealsSecret: false,
      methods: [],
    },
  }));
  return {
    listLabels: () => [...pack.tools].flatMap(([tool, it]) => (it.labels ? [{ ...NO_LABELS, ...it.labels, tool }] : [])),
    listTools: () => declared,
    callTool: (name, args) => call(pack, name, args),
  };
}

/** @type {(pack: Pack<any>, name: string, args: string) => Promise<Output>} */
async function call(pack, name, args) {
  const isRead = pack.tools.get(name)?.effect === "read";
  try {
    const result = await pack.run(name, JSON.parse(args));
    // MCP's errors do not say what kind they are.
    if (result.isError) throw new Failure(textOf(result) || "The tool failed.", "unavailable", isRead ? "later" : "check-first");
    const { content, structuredContent } = result;
    const structured = structuredContent ? toJson(structuredContent) : undefined;
    return { content: content.length || !structured ? content.map(block) : [{ tag: "text", val: structured }], structured };
  } catch (/** @type {any} */ error) {
    // A `Failure` has a payload, and so has a refusal by one of the host's interfaces.
    for (let cause = error, depth = 0; cause && depth < 8; cause = cause.cause, depth++) {
      const payload = cause.payload?.failure ?? cause.payload;
      if (payload?.retry) throw new Failure(payload.message, payload.code, payload.retry);
    }
    console.error(error);
    throw new Failure(`The tool threw ${imports.engine.locate(error)}`, "component-failed", isRead ? "never" : "check-first");
  }
}

/** @type {(block: Record<string, any>) => Content} */
function block(given) {
  /** @type {(from: Record<string, any>, key: string) => string} */
  function text(from, key) {
    if (typeof from?.[key] === "string") return from[key].toWellFormed();
    throw new TypeError(`A result's block of the type \`${given.type}\` needs a string as \`${key}\`.`);
  }
  /** @type {(from: Record<string, any>, key: string) => Uint8Array} */
  const bytes = (from, key) => (from[key] instanceof Uint8Array ? from[key] : Uint8Array.fromBase64(text(from, key)));
  const { type, resource, description, mimeType } = given;
  if (type === "text") return { tag: type, val: text(given, "text") };
  if (type === "image" || type === "audio") {
    return { tag: type, val: { mimeType: text(given, "mimeType"), data: bytes(given, "data") } };
  }
  if (type === "resource_link") {
    return { tag: "link", val: { uri: text(given, "uri"), name: text(given, "name"), description, mimeType } };
  }
  if (type !== "resource") {
    throw new TypeError(`A result's block has the type \`${type}\`. Use text, image, audio, resource or resource_link.`);
  }
  const uri = text(resource, "uri");
  /** @type {import("creel:plugin/types@VERSION").Body} */
  const body = "blob" in resource ? { tag: "blob", val: bytes(resource, "blob") } : { tag: "text", val: text(resource, "text") };
  return { tag: "document", val: { uri, mimeType: resource.mimeType, body } };
}

/** @type {(tool: Conduct & { schema: Record<string, any> }) => Scoping} */
function scoping({ scoped, scopeFree, schema }) {
  if (!scoped) return { tag: scopeFree ? "free" : "undeclared" };
  /** @type {(path: string) => boolean} */
  const isList = (path) => path.split(".").reduce((at, step) => at?.properties?.[step], schema)?.type === "array";
  return {
    tag: "by",
    val: Object.entries(scoped).map(([name, scope]) => ({ name, scope, place: isList(name) ? "values" : "value" })),
  };
}
