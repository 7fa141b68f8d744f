/** @file Hooks and their runs, in words. */

/** @import { Child } from "./dom.js" */
/** @import { Json, Listed, Run, Target } from "./types.js" */
import { h } from "./dom.js";
import { folderName } from "./format.js";
import { badge, decisionBadge } from "./widgets.js";

const NESTED = { any: "one of several conditions holds", not: "no exception applies" };

/** @param {Target} target */
export function whose({ scope, of = "" }) {
  if (scope === "owner") return "your hooks";
  return scope === "project" ? `the project ${folderName(of)}` : `the session ${of}`;
}

/**
 * The built-in hooks are changed through the owner's file.
 * @param {{scope: Listed["scope"], of?: string}} hook
 * @returns {Target}
 */
export function targetOf({ scope, of }) {
  return scope === "owner" || scope === "built-in" ? { scope: "owner" } : { scope, of };
}

/** @param {unknown} value */
function listed(value) {
  const items = [value].flat().map((item) => h("code", "", typeof item === "string" ? item : JSON.stringify(item)));
  return items.flatMap((item, at) => (at ? [" ", item] : [item]));
}

/**
 * A hook in one line: its events, conditions and action.
 * @param {Listed} hook
 */
export function sentence(hook) {
  const conditions = Object.entries(hook.when ?? {}).flatMap(([key, value], at) => [
    at ? " and " : " when ",
    ...(key === "any" || key === "not" ? [NESTED[key]] : [`${key} `, ...listed(value)]),
  ]);
  return h("p", "soft", "On ", listed(hook.event), conditions, " do ", listed(hook.do));
}

/** @param {string[]} may What a hook may do, in plain words. */
export function capabilities(may) {
  if (may.length === 0) return h("p", "soft", "It may do nothing outside its sandbox.");
  return h("div", "", h("p", "soft", "It may"), h("ul", "may", ...may.map((what) => h("li", "", what))));
}

/** @param {Json} value */
export const asJson = (value) => JSON.stringify(value, null, 2);

/**
 * A run's decision, or what it did instead of deciding.
 * @param {Run} run
 */
export function runBadge({ decision, command, context }) {
  if (decision !== "pass" || !(command || context)) return decisionBadge(decision);
  return badge("info", command ? "rewrite" : "context");
}

/**
 * What a run answered and printed.
 * @param {Run} run
 * @returns {Record<string, Child>}
 */
export function outcome(run) {
  return {
    [run.decision === "error" ? "Error" : "Reason"]: run.reason,
    "Runs instead": run.command && h("code", "", run.command),
    "Tells the model": run.context,
    Printed: run.printed && h("pre", "", run.printed.trimEnd()),
  };
}
