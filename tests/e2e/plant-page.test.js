// The report page in a real browser. It leaves a picture in target/report-page.png.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { startBrowser } from "./browser.js";
import { BINARY, newHome, pluck } from "./creel.js";
import { ROOT } from "./gateway.js";

const env = newHome();
const creel = (...words) => execFileSync(BINARY, words, { env, cwd: env.HOME, encoding: "utf8" });
const call = (tool, args) => JSON.parse(creel("call", tool, JSON.stringify(args)));
const window = JSON.parse(creel("init", "plant").match(/'(\{.*\})'/)[1]);
appendFileSync(
  join(env.CREEL_HOME, "creel.toml"),
  `[components.plant.config]
  zone = "Asia/Kolkata"
  alarms = [
    { metric = "vibration", warning = 2.8, alarm = 7.1 },
    { metric = "temp", warning = 65, alarm = 80 },
  ]`,
);
const browser = await startBrowser();
after(browser.stop);

async function openReport(report, width = 1000) {
  const { reportId } = call("report_write", { deviceId: "DEV-003", ...report });
  const file = join(env.HOME, `${reportId}.html`);
  writeFileSync(file, creel("call", "plant_report_page", JSON.stringify({ reportId })));
  browser.requests.length = 0;
  await browser.open(pathToFileURL(file).href, width);
  assert.deepEqual(browser.requests, [pathToFileURL(file).href]);
}

const sourceOf = (query) => call("kb_search", { query }).items[0].source;

test("the page draws both sensors with their figures, and quotes what is cited", async () => {
  const read = call("mqtt_read_sensor", { ...window, limit: 500 });
  await openReport({
    taskId: "T-17",
    summary:
      "The drive-end bearing very likely has outer race damage. Vibration has passed the 7.1 mm/s alarm limit and is still rising, and the temperature is following it.",
    evidence: { window: read.window, ...read.statistics, openWorkOrder: "DEMO-1006" },
    candidates: [
      { fault: "Outer race damage", confidence: 0.82, source: sourceOf("CP-200 outer race BPFO") },
      { fault: "Past the alarm limit", confidence: 0.4, source: sourceOf("CP-200 warning alarm") },
      { fault: "Misalignment", confidence: 0.05, source: "General knowledge" },
    ],
    recommendations: [
      { level: "immediate", text: "Change to the standby pump, and stop DEV-003." },
      { level: "immediate", text: "Confirm the reading with a handheld meter." },
      { level: "planned", text: "Replace the drive-end bearing, and inspect the seal." },
    ],
    uncertainty: "No spectrum was obtained. A peak at 152 Hz would confirm the outer race.",
  });
  writeFileSync(join(ROOT, "target/report-page.png"), await browser.screenshot());

  const page = await browser.evaluate((document) => ({
    charts: [...document.querySelectorAll("#sensors figure")].map((figure) => {
      const [line, mark] = [".line", "circle"].map((it) => figure.querySelector(it).getBBox());
      return {
        share: line.width / figure.querySelector("svg").viewBox.baseVal.width,
        markIsOnTop: Math.abs(mark.y + mark.height / 2 - line.y) < 0.2,
        isOverAlarm: mark.y < figure.querySelector(".alarm-limit path").getBBox().y,
        peak: Number(figure.querySelector(".peak").textContent),
        figures: [...figure.querySelectorAll("dd")].map((it) => parseFloat(it.innerText)),
      };
    }),
    cited: [...document.querySelectorAll("a")].map((a) => document.querySelector(a.hash).innerText),
    weeks: [...document.querySelectorAll("#trend .line")].map((it) => it.getBBox().width > 700),
    ticks: [...document.querySelectorAll("#sensors svg text")].map((it) => it.textContent),
    orders: document.querySelector("#orders").innerText,
    tableRows: document.querySelectorAll("blockquote tr").length,
  }));
  assert.equal(page.charts.length, 2);
  for (const [index, metric] of ["vibration", "temp"].entries()) {
    const { share, markIsOnTop, peak, figures } = page.charts[index];
    assert.ok(share > 0.9 && markIsOnTop, metric);
    assert.equal(peak, Math.max(...read.items.map((item) => item[metric])));
    const rounded = Object.values(read.statistics[metric]).map((it) => Number(it.toPrecision(3)));
    assert.deepEqual(figures, rounded);
  }
  assert.match(page.cited[0], /chapter 2, Bearing faults · fragment #3[^]*spalling of the raceway/);
  assert.equal(page.tableRows, 4);
  assert.deepEqual(pluck(page.charts, "isOverAlarm"), [true, false]);
  assert.deepEqual(page.weeks, [true, true]);
  const lastTick = new Date(Math.floor(Date.parse(read.window.to) / 600_000) * 600_000);
  const clock = { timeZone: "Asia/Kolkata", timeStyle: "short" };
  assert.ok(page.ticks.includes(lastTick.toLocaleTimeString("en-GB", clock)), page.ticks.join());
  assert.match(page.orders, /DEMO-1006\s+Open[^]*DEMO-1005\s+Closed\s+4 Nov 2025, 15:40 IST/);
});

test("a manual that the browser prints to PDF is found by its words, with its page", async () => {
  const file = join(env.HOME, "manual.html");
  const sentence = "A fluttering baffle shifts the airflow; retighten it to 12 N·m at 40 °C.";
  writeFileSync(file, `<meta charset=utf-8><h1>Dampers</h1><p style="break-before: page">${sentence}`);
  await browser.open(pathToFileURL(file).href, 1000);
  writeFileSync(join(env.CREEL_HOME, "manuals/Dampers.pdf"), await browser.print());
  call("plant_import_manuals", {});
  const [{ chunk, source }] = call("kb_search", { query: "fluttering baffle" }).items;
  assert.deepEqual([chunk, source], [sentence, "Dampers · page 2 · fragment #2"]);
});

test("markup in a report, a device or a manual shows as text, and fits a phone", async () => {
  const markup = `</p></title><script>document.title="run"</script><img src=x onerror=alert(1)> &amp; "'`;
  const put = (name, text) => writeFileSync(join(env.CREEL_HOME, name), text);
  const cell = `"${markup.replaceAll('"', '""')}"`;
  put("import/devices.csv", `deviceId,model,location\nDEV-003,${cell},${cell}`);
  call("plant_import_devices", { file: "devices.csv" });
  put("manuals/odd.md", `# Odd\n\nZebra ${markup} [link](javascript:alert(1)) ![picture](a.png)`);
  call("plant_import_manuals", {});
  const report = {
    taskId: markup,
    summary: markup,
    evidence: { [markup]: { [markup]: markup }, long: "x".repeat(500) },
    candidates: [{ fault: markup, confidence: 1, source: `${markup} ${sourceOf("zebra")}` }],
    recommendations: [{ level: "planned", text: markup }],
    uncertainty: markup,
  };
  await openReport(report, 380);

  const page = await browser.evaluate((document) => ({
    summary: document.querySelector("#summary").innerText,
    quoted: document.querySelector("blockquote").innerText,
    text: document.body.innerText,
    active: document.querySelectorAll("script, img, [onerror], a:not([href^='#'])").length,
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  }));
  assert.equal(page.summary, markup);
  assert.match(page.quoted, /^Zebra <\/p><\/title><script>.* link picture$/);
  assert.equal(page.text.split(markup).length - 1, 11);
  assert.deepEqual([page.active, page.overflow], [0, 0]);
});
