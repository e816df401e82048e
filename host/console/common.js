// What every page needs: the server, and elements in which text stays text.

/**
 * @typedef {Node | string | false | null | undefined} Child
 * @typedef {{ root: HTMLElement, refresh?: () => Promise<void> }} Page
 * @typedef {{ profile?: string, agent?: string, conversation?: string }} Caller
 */

/** Characters that could hide or reorder what a person is asked to judge. */
const INVISIBLE = /(?![\n\t])[\p{Cc}\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;

/** @param {string} text */
const visible = (text) => text.replace(INVISIBLE, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties A class, or properties.
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, typeof properties === "string" ? { className: properties } : properties);
  for (const child of children) if (child) made.append(typeof child === "string" ? visible(child) : child);
  return made;
}

/**
 * @param {string} job
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function ask(job, body = {}) {
  const headers = { "content-type": "application/json", authorization: `Bearer ${sessionStorage.session}` };
  const response = await fetch(`api/${job}`, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The console has stopped. Run `creel console` for a new link.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/**
 * Sets what stands between backticks as code.
 * @param {string} text
 */
export const prose = (text) => text.split("`").map((part, at) => (at % 2 ? element("code", "", part) : part));

/**
 * @param {string} title
 * @param {string} help
 */
export const empty = (title, help) =>
  element("div", "empty", element("h2", "", title), element("p", "", ...prose(help)));

/**
 * A failure stays beside the button until it is pressed again.
 * @param {string} label
 * @param {string} className
 * @param {() => Promise<unknown>} action
 */
export function button(label, className, action) {
  const made = element("button", className, label);
  const failure = element("p", { className: "failure", role: "alert" });
  made.onclick = async () => {
    made.disabled = true;
    failure.remove();
    await action().catch((error) => {
      failure.replaceChildren(...prose(error.message));
      made.parentElement?.append(failure);
    });
    made.disabled = false;
  };
  return made;
}

/**
 * Shows these items in order. One that is there already keeps its element, open or focused as it is.
 * @template Item
 * @param {HTMLElement} list
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 * @param {(item: Item) => HTMLElement} make
 */
export function showAll(list, items, keyOf, make) {
  const old = new Map([...list.children].map((it) => [/** @type {HTMLElement} */ (it).dataset.key, it]));
  const keys = new Set(items.map(keyOf));
  for (const [key, child] of old) if (!keys.has(key ?? "")) child.remove();
  let next = list.firstElementChild;
  for (const item of items) {
    if (old.has(keyOf(item))) next = old.get(keyOf(item))?.nextElementSibling ?? null;
    else list.insertBefore(make(item), next).dataset.key = keyOf(item);
  }
}

/** @param {string} time */
export function when(time) {
  const date = new Date(time);
  if (date.toDateString() === new Date().toDateString()) return date.toLocaleTimeString([], { timeStyle: "medium" });
  return date.toLocaleString([], { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
}

/**
 * A conversation's name, without the agent's.
 * @param {string} name
 */
export const shortName = (name) => name.replace(/^agent:[^:]+:/, "");

/** @param {Caller} [caller] */
export const who = ({ profile, agent, conversation } = {}) =>
  [agent ?? profile, conversation && shortName(conversation)].filter(Boolean).join(" · ");
