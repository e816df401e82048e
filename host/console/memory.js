// What the memory holds. It is read only when asked for, as each reading is a call on record.
import { ask, button, element, empty, prose, when } from "./common.js";

/** @typedef {{ citation: string, text: string } & Partial<Record<"kind" | "time" | "agent" | "person" | "project", string>>} Item */

/** @param {Item} item */
function card({ citation, text, kind, time, agent, person, project }) {
  const forget = () => ask("forget", { what: citation, agent, person, project }).then(() => made.remove());
  const actions = element("div", "actions");
  const offer = async () => actions.replaceChildren(button("Delete", "", confirm));
  const confirm = async () => actions.replaceChildren(button("Keep", "", offer), button("Delete for good", "danger", forget));
  const whose = [agent, person, project, time && when(time)].filter(Boolean).join(" · ");
  const about = element("p", "quiet", element("span", "badge", kind ?? "entry"), ` ${whose}`);
  const made = element("article", "card memory", element("div", "", element("p", "text", text), about), actions);
  offer();
  return made;
}

/** @returns {import("./common.js").Page} */
export function memoryPage() {
  const search = element("input", { type: "search", placeholder: "Words or a question", ariaLabel: "Search" });
  const list = element("div", "cards");

  async function load() {
    const query = search.value.trim() || undefined;
    /** @type {{ items: Item[], hasMore: boolean }} */
    const { items, hasMore } = await ask("memory", { query });
    list.replaceChildren(...items.map(card));
    const more = "There is more. Search for it, or run `creel memory list`.";
    if (hasMore) list.append(element("p", "quiet end", ...prose(more)));
    if (items.length > 0) return;
    const help = "Tell a connected agent “Remember that …”, or bring a file in with `creel memory import`.";
    list.append(query ? empty("Nothing matches", "Try other words.") : empty("Nothing is remembered yet", help));
  }

  const show = () => load().catch((error) => list.replaceChildren(empty("The memory cannot be read", error.message)));
  const form = element("form", "filters", search, element("button", "", "Search"));
  form.onsubmit = (event) => {
    event.preventDefault();
    show();
  };
  show();
  return { root: element("section", "", form, list) };
}
