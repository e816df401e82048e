// `creel console` at a terminal, and a person who uses it in Chromium.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

import { startBrowser } from "./browser.js";
import { BINARY } from "./creel.js";
import { until } from "./gateway.js";

export async function openConsole(env, width = 1200) {
  const words = ["--quiet", "--command", `exec '${BINARY}' console`, "/dev/null"];
  const terminal = spawn("/usr/bin/script", words, { env, cwd: env.HOME });
  process.once("exit", () => terminal.kill());
  const links = [];
  createInterface(terminal.stdout).on("line", (line) => links.push(...(line.match(/http:\S+/) ?? [])));
  const browser = await startBrowser();
  const link = await until("the console's link", () => links.shift());
  await browser.open(link, width);

  const text = () => browser.evaluate((page) => page.body.innerText);
  const sees = (pattern) =>
    until(`the page to show ${pattern}`, async () => pattern.test(await text()), 30).catch(async (error) => {
      throw new Error(`${error.message} It shows:\n${await text()}`);
    });
  /** Clicks the first link, button or row that holds these words, once there is one. */
  const click = (words) =>
    until(`something to click that says ${words}`, () =>
      browser.evaluate((page, words) => {
        const found = [...page.querySelectorAll("a, button, summary")].find((it) => it.innerText.includes(words));
        found?.click();
        return Boolean(found);
      }, words),
    );
  return {
    browser,
    link,
    text,
    sees,
    click,
    /** Gives a value to the field with this label. */
    fill: (label, value) =>
      browser.evaluate(
        (page, label, value) => {
          const field = Object.assign(page.querySelector(`[aria-label=${label}]`), { value });
          field.dispatchEvent(new Event("change"));
        },
        label,
        value,
      ),
    newLink: () => terminal.stdin.write("\n") && until("another link", () => links.shift()),
    async stop() {
      terminal.stdin.write("\x03");
      await Promise.all([once(terminal, "exit"), browser.stop()]);
    },
  };
}
