// The calls that wait for a person.
import { ask, button, element, empty, prose, showAll, when, who } from "./common.js";

/**
 * @typedef {object} Approval
 * @property {string} id
 * @property {import("./common.js").Caller} caller
 * @property {string} tool
 * @property {string} arguments
 * @property {string} reason
 * @property {string} expires
 */

const list = element("div", "cards");
const nothing = empty(
  "Nothing waits for you",
  'When a guard, or a rule with `action = "ask"`, stops a call, you can approve or deny it here.',
);
nothing.hidden = true;

/**
 * One argument on each line. Nothing is cut, as what is not shown must not be approved.
 * @param {string} json
 */
function argumentsOf(json) {
  try {
    // A number is shown as it was written, as a large one would be rounded.
    const exact = (/** @type {string} */ _, /** @type {unknown} */ value, /** @type {any} */ context = {}) =>
      typeof value === "number" ? /** @type {any} */ (JSON).rawJSON(context.source) : value;
    const members = Object.entries(JSON.parse(json, exact)).flatMap(([name, value]) => [
      element("dt", "", name),
      element("dd", "", element("pre", "", typeof value === "string" ? value : JSON.stringify(value, null, 2))),
    ]);
    return element("dl", "", ...members);
  } catch {
    return element("pre", "", json);
  }
}

/**
 * @param {Approval} approval
 * @param {boolean} mayApprove
 */
function card({ id, caller, tool, arguments: json, reason, expires }, mayApprove) {
  const answer = (/** @type {boolean} */ approve) => () => ask("answer", { id, approve }).then(watchApprovals);
  return element(
    "article",
    "card waiting",
    element("h2", "", element("code", "", tool)),
    element("p", "quiet", `${who(caller)} · until ${when(expires)}`),
    element("p", "", ...prose(reason)),
    argumentsOf(json),
    element("div", "actions", mayApprove && button("Approve", "primary", answer(true)), button("Deny", "", answer(false))),
    !mayApprove && element("p", "quiet", ...prose("To approve, start `creel console` in a terminal.")),
  );
}

export async function watchApprovals() {
  /** @type {{ waiting: Approval[], mayApprove: boolean }} */
  const { waiting, mayApprove } = await ask("approvals");
  const count = /** @type {HTMLElement} */ (document.getElementById("waiting"));
  [count.textContent, count.hidden] = [String(waiting.length), waiting.length === 0];
  document.title = waiting.length ? `(${waiting.length}) Creel` : "Creel";
  nothing.hidden = waiting.length > 0;
  showAll(
    list,
    waiting,
    (it) => it.id,
    (it) => card(it, mayApprove),
  );
}

/** @returns {import("./common.js").Page} */
export const approvalsPage = () => ({ root: element("section", "", nothing, list) });
