// A total, above bars for each hour or day that it is made of.
import { element } from "./common.js";

/**
 * @typedef {Record<"calls" | "denials" | "usd" | "tokens", number>} Totals
 * @typedef {{ start: Date, totals: Totals }} Period
 */

/**
 * The last day's hours, or else the last days, in local time.
 * @param {Record<string, Totals>} slots By the second at which each begins.
 * @param {number} days
 * @returns {Period[]}
 */
export function periods(slots, days) {
  const all = Array.from({ length: days === 1 ? 25 : days + 1 }, (_, back) => {
    const start = new Date();
    if (days === 1) start.setTime(start.setMinutes(0, 0, 0) - back * 3_600_000);
    else start.setHours(-24 * back, 0, 0, 0);
    return { start, totals: { calls: 0, denials: 0, usd: 0, tokens: 0 } };
  });
  for (const [second, slot] of Object.entries(slots)) {
    const totals = all.find(({ start }) => start.getTime() <= Number(second) * 1000)?.totals;
    for (const name of /** @type {(keyof Totals)[]} */ (Object.keys(totals ?? {}))) {
      if (totals) totals[name] += slot[name];
    }
  }
  return all.reverse();
}

/**
 * @param {string} title
 * @param {keyof Totals} name
 * @param {Period[]} all
 * @param {(amount: number) => string} spell
 */
export function chart(title, name, all, spell) {
  const amounts = all.map(({ totals }) => totals[name]);
  const isHourly = all[1].start.getTime() - all[0].start.getTime() <= 3_600_000;
  const label = (/** @type {Date} */ start) =>
    start.toLocaleString([], isHourly ? { weekday: "short", hour: "numeric" } : { month: "short", day: "numeric" });
  const bars = all.map(({ start }, at) => {
    const bar = element("span", { title: `${label(start)}: ${spell(amounts[at])}`, className: amounts[at] ? "filled" : "" });
    bar.style.height = `${amounts[at] && (100 * amounts[at]) / Math.max(...amounts)}%`;
    return bar;
  });
  return element(
    "figure",
    `card chart ${name}`,
    element("figcaption", "quiet", title),
    element("strong", "", spell(amounts.reduce((sum, it) => sum + it))),
    element("div", "bars", ...bars),
    element("div", "axis quiet", element("span", "", label(all[0].start)), element("span", "", "now")),
  );
}
