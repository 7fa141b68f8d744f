/** @file The small charts of what hooks did on each of the last days. */

/** @import { Child } from "./dom.js" */
/** @import { Day } from "./types.js" */
import { h, svg } from "./dom.js";
import { bytes, compact, duration } from "./format.js";

export const DAYS = 14;

/**
 * @param {Day[]} days
 * @param {Exclude<keyof Day, "day">} key
 */
const sum = (days, key) => days.reduce((total, day) => total + day[key], 0);

/** @type {{label: string, of: (days: Day[]) => number, show: (value: number) => string}[]} */
const CHARTS = [
  { label: "Prompts saved", of: (days) => sum(days, "approved"), show: compact },
  { label: "Commands stopped", of: (days) => sum(days, "refused") + sum(days, "asked"), show: compact },
  { label: "Output trimmed", of: (days) => sum(days, "trimmed_bytes"), show: bytes },
  {
    label: "Hook time for a call",
    of: (days) => sum(days, "hook_microseconds") / (sum(days, "tool_calls") || 1),
    show: duration,
  },
];

/**
 * @param {string} label
 * @param {string} figure
 * @param {Child} [chart]
 */
export function tile(label, figure, chart) {
  return h("div", "card padded", h("p", "soft small", label), h("p", "figure", figure), chart);
}

/** @param {{today: string, days: Day[]}} totals Dates are the daemon's, whose zone need not be the browser's. */
export function charts({ today, days }) {
  const dateAt = (/** @type {number} */ at) => new Date(Date.parse(today) - (DAYS - 1 - at) * 86_400_000);
  const dates = Array.from({ length: DAYS }, (_, at) => dateAt(at).toISOString().slice(0, 10));
  const recent = days.filter(({ day }) => dates.includes(day));
  return CHARTS.map(({ label, of, show }) => {
    const values = dates.map((date) => of(recent.filter(({ day }) => day === date)));
    const words = values.map((value, at) => `${dates[at]}: ${show(value)}`);
    const bars = values.map((value, at) => {
      const height = value ? Math.max(3, (value / Math.max(...values)) * 40) : 1.5;
      const box = { x: at * 10, y: 40 - height, width: 7.5, height, rx: 1, class: !value && "none" };
      return svg("rect", box, svg("title", {}, words[at]));
    });
    const frame = { class: "bars", viewBox: `0 0 ${DAYS * 10 - 2.5} 40`, preserveAspectRatio: "none" };
    return tile(label, show(of(recent)), svg("svg", { ...frame, role: "img", "aria-label": words.join(", ") }, bars));
  });
}
