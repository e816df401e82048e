// What creel.toml names, and what each is granted.
import { ask, element, prose, showAll } from "./common.js";

/** @typedef {{ name: string, state: string, source: string, grants: string[] }} Entry */

/** @param {Entry} entry */
function card({ name, state, source, grants }) {
  const chips = grants.map((grant) => element("li", "badge", grant));
  return element(
    "article",
    "card",
    element("h2", "", name),
    element("p", state.startsWith("broken") ? "failure" : "quiet", ...prose(`${state} · ${source}`)),
    chips.length ? element("ul", "grants", ...chips) : element("p", "quiet", "It is granted nothing."),
  );
}

/** @returns {import("./common.js").Page} */
export function componentsPage() {
  const list = element("div", "cards columns");
  const help = "A component gets only the part of its grant that it asks for. `creel add` installs another.";
  return {
    root: element("section", "", list, element("p", "quiet end", ...prose(help))),
    refresh: async () => showAll(list, await ask("components"), JSON.stringify, card),
  };
}
