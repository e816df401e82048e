// The official MCP SDK's servers, as packs. A server moves over by importing from here, and by
// naming each tool's effect.
import { toJSONSchema } from "zod/v4/core";
import { zodToJsonSchema } from "zod-to-json-schema";

import { checkKeys, Failure } from "./contract.js";
import { log, progress } from "./host.js";
import { CONDUCT, Pack } from "./pack.js";
import { servers } from "./servers.js";
import { converters } from "./shapes.js";

/** @import { Effect } from "./contract.js" */
/** @import { Conduct, Result } from "./pack.js" */
/** @import { Description, Infer } from "./shapes.js" */

/** @typedef {Result} CallToolResult */
/** @typedef {{ title?: string, readOnlyHint?: boolean, destructiveHint?: boolean, idempotentHint?: boolean, openWorldHint?: boolean }} Annotations */
/** @typedef {Conduct & { title?: string, description?: string, effect?: Effect, outputSchema?: Description, annotations?: Annotations }} Settings */
/** @typedef {Settings & { name: string, inputSchema: Description }} Tool */
/** @typedef {{ signal: AbortSignal, _meta: { progressToken: string }, sendNotification: typeof notify }} Extra */

converters.push((schema, io) =>
  schema._zod
    ? toJSONSchema(schema, { io })
    : zodToJsonSchema(schema, { pipeStrategy: io, $refStrategy: "none", target: "jsonSchema2019-09" }),
);

export const ListToolsRequestSchema = "tools/list";
export const CallToolRequestSchema = "tools/call";
// A handler for one of these is refused, with advice.
export const ListPromptsRequestSchema = "prompts/list";
export const GetPromptRequestSchema = "prompts/get";
export const ListResourcesRequestSchema = "resources/list";
export const ReadResourceRequestSchema = "resources/read";
export const ResourceTemplate = toolsOnly;
export const ErrorCode = { InvalidRequest: -32600, MethodNotFound: -32601, InvalidParams: -32602, InternalError: -32603 };

export class McpError extends Failure {
  /**
   * @param {number} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message, code === ErrorCode.InternalError ? "unavailable" : "param-invalid");
    this.code = code;
  }
}

/** Creel is the transport. */
export class StdioServerTransport {}

/** @param {{ method: string, params?: any }} notification */
async function notify({ method, params }) {
  if (method === "notifications/progress") progress(params.progress, params.total, params.message);
  if (method === "notifications/message") log(typeof params.data === "string" ? params.data : JSON.stringify(params.data));
}

/**
 * The signal never fires, as the host stops a call that is cancelled wherever it is.
 * @type {() => Extra}
 */
const extra = () => ({ signal: new AbortController().signal, _meta: { progressToken: "call" }, sendNotification: notify });

/**
 * MCP's hints name an effect too. Without any, MCP would assume the gravest.
 * @type {(settings: Settings) => Effect | undefined}
 */
function effectOf({ effect, annotations: { readOnlyHint, destructiveHint } = {} }) {
  if (effect || readOnlyHint) return effect ?? "read";
  if (destructiveHint === false) return "write";
  return readOnlyHint === false || destructiveHint ? "destructive" : undefined;
}

/** @type {(pack: Pack, name: string, settings: Settings & { inputSchema?: Description }, run: (args: any) => unknown) => void} */
function add(pack, name, settings, run) {
  const known = ["name", "title", "description", "effect", "inputSchema", "outputSchema", "annotations", "icons", "execution", "_meta"];
  checkKeys(`The tool \`${name}\``, settings, [...known, ...CONDUCT]);
  const { title = "", description = title, inputSchema: input, outputSchema: output, scoped, scopeFree, overwrites, labels } = settings;
  const effect = /** @type {Effect} */ (effectOf(settings));
  pack.tool(name, { description, effect, input, output, scoped, scopeFree, overwrites, labels }, async (args) => {
    /** @type {any} */
    const { structuredContent, isError = false, content = structuredContent || isError ? [] : undefined } = (await run(args)) ?? {};
    if (!Array.isArray(content) || content.some((block) => typeof block?.type !== "string")) {
      throw new TypeError(`\`${name}\` must return a result such as { content: [{ type: "text", text }] }.`);
    }
    return { content, structuredContent, isError };
  });
}

function toolsOnly() {
  throw new TypeError("A JavaScript pack serves only tools. Make this a tool, or serve it from a Rust pack or a skill.");
}

/** The SDK's low-level server. */
export class Server {
  pack = new Pack();
  isConnected = false;
  /** @type {Record<string, (request: any, extra: Extra) => any>} */
  #handlers = {};

  /** @param {unknown[]} _about The name and the version are those of package.json. */
  constructor(..._about) {
    servers.push(this);
  }

  /**
   * @param {"tools/list" | "tools/call"} method
   * @param {(request: { params: { name: string, arguments?: Record<string, any>, _meta?: Extra["_meta"] } }, extra: Extra) => any} handler
   */
  setRequestHandler(method, handler) {
    if (![ListToolsRequestSchema, CallToolRequestSchema].includes(method)) toolsOnly();
    this.#handlers[method] = handler;
  }

  /** The pack, with the tools that a handler lists. */
  async toPack() {
    const { [ListToolsRequestSchema]: list, [CallToolRequestSchema]: call } = this.#handlers;
    if (!list || this.pack.tools.size) return this.pack;
    if (!call) throw new TypeError("It lists tools, and has no handler for CallToolRequestSchema.");
    let cursor;
    do {
      /** @type {{ tools: Tool[], nextCursor?: string }} */
      const page = await list({ params: { cursor } }, extra());
      for (const { name, ...settings } of page.tools) {
        add(this.pack, name, settings, (args) => call({ params: { name, arguments: args, _meta: extra()._meta } }, extra()));
      }
      cursor = page.nextCursor;
    } while (cursor);
    return this.pack;
  }

  /** @param {StdioServerTransport} [_transport] */
  async connect(_transport) {
    this.isConnected = true;
  }

  async close() {}

  notification = notify;

  /** @param {{ level: string, data: unknown }} params */
  sendLoggingMessage(params) {
    return notify({ method: "notifications/message", params });
  }
}

export class McpServer extends Server {
  server = this;

  /**
   * @template {Description | undefined} [S=undefined]
   * @param {string} name
   * @param {Settings & { inputSchema?: S }} settings
   * @param {S extends undefined ? (extra: Extra) => Result | Promise<Result> : (args: Infer<S>, extra: Extra) => Result | Promise<Result>} run
   */
  registerTool(name, settings, run) {
    const handler = /** @type {Function} */ (run);
    add(this.pack, name, settings, (args) => (settings.inputSchema ? handler(args, extra()) : handler(extra())));
  }

  /**
   * The SDK's older form. The effect goes among the annotations.
   * @param {string} name
   * @param {any[]} rest A description, a shape and annotations, each if there is one, and the function.
   */
  tool(name, ...rest) {
    const run = rest.pop();
    const description = typeof rest[0] === "string" ? rest.shift() : undefined;
    const isShape = rest[0] && Object.values(rest[0]).every((field) => field?.["~standard"]);
    const inputSchema = isShape ? rest.shift() : undefined;
    const { effect, scoped, scopeFree, overwrites, labels, ...annotations } = rest[0] ?? {};
    this.registerTool(name, { description, inputSchema, effect, scoped, scopeFree, overwrites, labels, annotations }, run);
  }

  registerPrompt = toolsOnly;
  registerResource = toolsOnly;
  prompt = toolsOnly;
  resource = toolsOnly;
}
