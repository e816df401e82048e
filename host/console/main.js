// Opens the session, shows the page that the address names, and keeps it up to date.
import { activityPage } from "./activity.js";
import { approvalsPage, watchApprovals } from "./approvals.js";
import { ask, empty, prose } from "./common.js";
import { componentsPage } from "./components.js";
import { memoryPage } from "./memory.js";

const REFRESH_MS = 1500;

/** @type {Record<string, () => import("./common.js").Page>} */
const PAGES = { activity: activityPage, approvals: approvalsPage, memory: memoryPage, components: componentsPage };

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const problem = /** @type {HTMLElement} */ (document.getElementById("problem"));

/** @type {import("./common.js").Page | undefined} */
let page;

/** @param {Promise<unknown> | undefined} work */
async function report(work) {
  const message = await work?.then(
    () => "",
    (error) => error.message,
  );
  problem.replaceChildren(...prose(message ?? ""));
  problem.hidden = !message;
}

async function show() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key) {
    history.replaceState(null, "", "#activity");
    try {
      sessionStorage.session = (await ask("open", { key })).session;
    } catch {
      // The link is used up. If this tab used it, the session still holds.
    }
  }
  if (!sessionStorage.session) {
    const help = "A link opens the console once. For a new one, press Enter where `creel console` runs.";
    return main.replaceChildren(empty("This page needs a fresh link", help));
  }
  const name = Object.keys(PAGES).find((it) => location.hash === `#${it}`) ?? "activity";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#${name}` ? "page" : null;
  }
  page = PAGES[name]();
  main.replaceChildren(page.root);
  await report(page.refresh?.());
}

addEventListener("hashchange", show);
await show();
for (;;) {
  // A hidden tab still counts the approvals in its title.
  if (page) await report(Promise.all([watchApprovals(), !document.hidden && page.refresh?.()]));
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
}
