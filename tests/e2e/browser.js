// A headless Chromium that resolves no name, driven over its debugging pipe.
import { execFileSync, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { ROOT } from "./gateway.js";

export async function startBrowser() {
  execFileSync(join(ROOT, "tests/setup/debian.sh"), ["chromium"]);
  const HOME = mkdtempSync(join(tmpdir(), "creel-chromium-"));
  const options = [
    "--headless",
    "--hide-scrollbars",
    "--remote-debugging-pipe",
    `--user-data-dir=${HOME}`,
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-background-networking",
    "--disable-component-update",
    ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
  ];
  const stdio = ["ignore", "ignore", "ignore", "pipe", "pipe"];
  const child = spawn("chromium", options, { env: { HOME, PATH: process.env.PATH }, stdio });
  process.once("exit", () => child.kill("SIGKILL"));

  const [messages, requests] = [new EventEmitter(), []];
  let [unfinished, lastId, sessionId] = ["", 0];
  child.stdio[4].setEncoding("utf8").on("data", (text) => {
    const pieces = (unfinished + text).split("\0");
    unfinished = pieces.pop();
    for (const message of pieces.map((piece) => JSON.parse(piece))) {
      messages.emit(String(message.id ?? message.method), message);
    }
  });
  messages.on("Network.requestWillBeSent", ({ params }) => requests.push(params.request.url));
  const next = (name) => once(messages, name, { signal: AbortSignal.timeout(60_000) });

  async function send(method, params) {
    child.stdio[3].write(`${JSON.stringify({ id: ++lastId, sessionId, method, params })}\0`);
    const [{ result, error }] = await next(String(lastId));
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  const { targetId } = await send("Target.createTarget", { url: "about:blank" });
  ({ sessionId } = await send("Target.attachToTarget", { targetId, flatten: true }));
  await send("Page.enable");
  await send("Network.enable");

  const resize = (width, height = 900) =>
    send("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false });

  return {
    /** Every address that a page has asked for. */
    requests,
    resize,
    async open(url, width) {
      await resize(width);
      await Promise.all([next("Page.loadEventFired"), send("Page.navigate", { url })]);
    },
    /** Runs a function in the page, and gives it the document and these values. */
    async evaluate(script, ...values) {
      const call = { expression: `(${script})(document, ...${JSON.stringify(values)})`, returnByValue: true };
      const { result, exceptionDetails } = await send("Runtime.evaluate", call);
      if (exceptionDetails) throw new Error(result.description);
      return result.value;
    },
    async screenshot() {
      const { data } = await send("Page.captureScreenshot", { captureBeyondViewport: true });
      return Buffer.from(data, "base64");
    },
    /** The page as a PDF file. */
    async print() {
      return Buffer.from((await send("Page.printToPDF")).data, "base64");
    },
    async stop() {
      if (child.kill()) await once(child, "exit");
      rmSync(HOME, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}
