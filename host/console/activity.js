// What the callers did: totals over time, and a timeline in which each record opens.
import { chart, periods } from "./chart.js";
import { ask, element, empty, prose, shortName, showAll, when, who } from "./common.js";

/**
 * A line of the audit log.
 * @typedef {{ time: string, event: string, caller?: import("./common.js").Caller } & Record<string, any>} Entry
 */

/** @type {Record<string, string>} */
const VERDICTS = { allow: "allowed", rewrite: "rewritten", ask: "asked", deny: "denied" };

/** @type {{ days: number, agent?: string, conversation?: string, stopped?: boolean }} */
const view = { days: 1 };

const count = new Intl.NumberFormat([], { notation: "compact", maximumSignificantDigits: 3 }).format;
const dollars = (/** @type {number} */ usd) => `$${usd.toFixed(usd > 0 && usd < 0.1 ? 3 : 2)}`;

/**
 * @param {Entry} entry
 * @returns {[string, string]} A word, and the class that colours it.
 */
function outcome({ event, verdict, code, changedBy }) {
  if (code === "UNANSWERED") return ["unanswered", "ask"];
  if (event === "approval") return verdict === "allow" ? ["approved", "allow"] : ["declined", "deny"];
  if (event === "shadow") return ["shadow", ""];
  if (code && verdict !== "deny" && verdict !== "ask") return ["failed", "rewrite"];
  if (event === "result" && changedBy) return ["masked", "rewrite"];
  return verdict ? [VERDICTS[verdict], verdict] : [event.replace("-", " "), ""];
}

/** @param {Entry} entry */
async function details(entry) {
  const { rule, caller, policyDigest } = entry;
  const { setting, hasChanged } = rule && caller ? await ask("rule", { profile: caller.profile, rule, policyDigest }) : {};
  const code = (/** @type {string | undefined} */ text) => text && element("pre", "", text);
  const rows = Object.entries({
    Why: entry.message && element("span", "", ...prose(entry.message)),
    Rule: rule,
    [hasChanged ? "Setting, as it is now" : "Setting"]: code(setting),
    Commands: code(entry.touched?.commands?.join("\n")),
    Paths: code(entry.touched?.paths?.join("\n")),
    Destinations: code(entry.touched?.destinations?.join("\n")),
    "Gateway methods": entry.methods?.join(", "),
    "Changed by": entry.changedBy?.join(", "),
    "Answered in": entry.answeredIn,
    Code: entry.code,
    Profile: caller?.profile,
    Conversation: caller?.conversation,
    Time: new Date(entry.time).toLocaleString(),
    Trace: entry.trace,
  });
  const shown = rows.filter(([, value]) => value);
  return element("dl", "", ...shown.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)]));
}

/** @param {Entry} entry */
function row(entry) {
  const [word, colour] = outcome(entry);
  const touched = Object.values(entry.touched ?? {}).flat();
  const summary = element(
    "summary",
    "",
    element("time", "quiet", when(entry.time)),
    element("span", `badge ${colour}`, word),
    element(
      "span",
      "what",
      element("b", "", entry.tool ?? (entry.event === "turn" ? "A turn" : "")),
      " ",
      touched.length ? element("code", "", touched.join("  ")) : (entry.methods?.join(", ") ?? entry.message?.replaceAll("`", "")),
    ),
    element("span", "who quiet", who(entry.caller)),
  );
  const made = element("details", "", summary);
  const open = () => details(entry).then((it) => made.append(it), (error) => made.append(error.message));
  made.addEventListener("toggle", open, { once: true });
  return made;
}

/**
 * @param {string} label
 * @param {(value: string | undefined) => void} choose
 */
function choice(label, choose) {
  const select = element("select", { ariaLabel: label, onchange: () => choose(select.value || undefined) });
  /**
   * @param {string[][]} options Each value, with its text.
   * @param {string | undefined} chosen
   */
  const offer = (options, chosen) => {
    showAll(
      select,
      options,
      ([value]) => value,
      ([value, text]) => element("option", { value }, text),
    );
    select.value = chosen ?? "";
  };
  return { select, offer };
}

/** @returns {import("./common.js").Page} */
export function activityPage() {
  const change = (/** @type {Partial<typeof view>} */ changes) => Object.assign(view, changes) && refresh();
  const days = choice("Period", (it) => change({ days: Number(it) }));
  const agents = choice("Agent", (agent) => change({ agent, conversation: undefined }));
  const conversations = choice("Conversation", (conversation) => change({ conversation }));
  const kinds = choice("Verdict", (it) => change({ stopped: Boolean(it) }));
  const [charts, note, list] = [element("div", "charts"), element("p", "notice"), element("div", "card timeline")];
  const end = element("div", "");
  let last = "";
  note.hidden = list.hidden = true;

  async function refresh() {
    const asked = JSON.stringify(view);
    /** @type {{ records: Entry[], totals: any } & Record<"agents" | "conversations" | "unpriced", string[]>} */
    const shown = await ask("activity", view);
    const state = asked + JSON.stringify(shown) + new Date().getHours();
    if (asked !== JSON.stringify(view) || state === last) return;
    last = state;
    days.offer([["1", "Last 24 hours"], ["7", "Last 7 days"], ["30", "Last 30 days"]], String(view.days));
    agents.offer([["", "All agents"], ...shown.agents.map((it) => [it, it])], view.agent);
    const names = shown.conversations.map((it) => [it, view.agent ? shortName(it) : it.replace(/^agent:/, "")]);
    conversations.offer([["", "All conversations"], ...names], view.conversation);
    kinds.offer([["", "All verdicts"], ["stopped", "Denied or asked"]], view.stopped ? "stopped" : "");

    const all = periods(shown.totals, view.days);
    charts.replaceChildren(
      chart("Calls", "calls", all, count),
      chart("Denials", "denials", all, count),
      chart("Spending", "usd", all, dollars),
      chart("Tokens", "tokens", all, count),
    );
    note.hidden = shown.unpriced.length === 0;
    note.replaceChildren(element("span", "", `Spending leaves out ${shown.unpriced.join(", ")}: no price is known.`));
    list.hidden = shown.records.length === 0;
    showAll(list, shown.records, (it) => it.hash ?? JSON.stringify(it), row);
    const help =
      view.agent || view.conversation || view.stopped
        ? "Choose a longer period, or fewer filters."
        : "Calls appear here as they are made. `creel connect CLIENT` puts a client behind Creel, and `creel call openclaw_status` makes a first call.";
    const rest = element("p", "quiet end", ...prose("`creel audit` has every record."));
    end.replaceChildren(list.hidden ? empty("No activity in this period", help) : rest);
  }

  const filters = element("div", "filters", ...[days, agents, conversations, kinds].map((it) => it.select));
  return { root: element("section", "", filters, charts, note, list, end), refresh };
}
