/** @file Numbers, times and paths, for people. */

let userHome = "";

/** @param {string} folder */
export function setUserHome(folder) {
  userHome = folder;
}

/** @param {string} path */
export function shortPath(path) {
  return userHome && path.startsWith(`${userHome}/`) ? `~${path.slice(userHome.length)}` : path;
}

/** @param {string} path */
export function folderName(path) {
  return path.split(/[\\/]/).findLast(Boolean) ?? path;
}

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const FULL = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const RELATIVE = new Intl.RelativeTimeFormat("en");

/** @param {number} number */
export const compact = (number) => COMPACT.format(number);

/** @param {string} time */
export const clock = (time) => CLOCK.format(new Date(time));

/** @param {string} time */
export const dateAndTime = (time) => FULL.format(new Date(time));

/** @param {string} time */
export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return RELATIVE.format(-minutes, "minute");
  return minutes < 1440
    ? RELATIVE.format(-Math.floor(minutes / 60), "hour")
    : RELATIVE.format(-Math.floor(minutes / 1440), "day");
}

/** @param {number} count */
export function bytes(count) {
  const power = Math.min(3, Math.floor(Math.log10(count || 1) / 3));
  return `${Number((count / 1000 ** power).toFixed(1))} ${["B", "kB", "MB", "GB"][power]}`;
}

/** @param {number} microseconds */
export function duration(microseconds) {
  if (microseconds >= 1e6) return `${(microseconds / 1e6).toFixed(1)} s`;
  return `${(microseconds / 1000).toFixed(microseconds < 10_000 ? 2 : 0)} ms`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
