/** @file Log: the latest runs of hooks, as they happen. */

/** @import { Run, View } from "./types.js" */
import { ask } from "./api.js";
import { outcome, runBadge } from "./describe.js";
import { h } from "./dom.js";
import { withValue } from "./draft.js";
import { openEditor } from "./editor.js";
import { select } from "./field.js";
import { clock, counted, duration } from "./format.js";
import { button, empty, facts, heading, messageOf, note, prose } from "./widgets.js";

const KEPT = 200;
const DECISIONS = ["refuse", "ask", "approve", "pass", "error"];
const NO_RUNS = "Give your agent a task, and each hook that runs shows up here. If none does, run `barbless doctor`.";

/** @returns {View} */
export function logView() {
  /** Newest first. Rows are only added and dropped, so an open one stays open. */
  const rows = /** @type {{run: Run, element: HTMLElement}[]} */ ([]);
  const wanted = { decision: "", agent: "", words: "" };
  let [seen, paused] = [0, false];
  const [list, tally, none] = [
    h("div", "card list"),
    h("p", "soft small"),
    empty("log", "No hook has run yet", NO_RUNS),
  ];

  /** @param {Run} run */
  function matches(run) {
    const text = [run.hook, run.event, run.about, run.reason, run.printed, run.session].join("\n").toLowerCase();
    const is = (/** @type {"decision" | "agent"} */ key) => !wanted[key] || wanted[key] === run[key];
    return is("decision") && is("agent") && text.includes(wanted.words);
  }

  /** @param {Partial<typeof wanted>} [change] */
  function filter(change) {
    Object.assign(wanted, change);
    for (const { run, element } of rows) element.hidden = !matches(run);
    const count = rows.filter(({ element }) => !element.hidden).length;
    [none.hidden, list.hidden, tally.hidden] = [rows.length > 0, count === 0, rows.length === 0];
    const all = counted(rows.length, "run");
    tally.textContent = count === rows.length ? all : `${count} of ${all} match the filters`;
  }

  const search = h("input", { type: "search", class: "grow", placeholder: "Filter by hook, command or output" });
  search.ariaLabel = "Filter";
  search.addEventListener("input", () => filter({ words: search.value.trim().toLowerCase() }));
  /** @type {[string, string][]} */
  const decisions = [["", "Any decision"]];
  for (const name of DECISIONS) decisions.push([name, name]);
  const byDecision = select(decisions, "", (decision) => filter({ decision }));
  const byAgent = select([["", "Any agent"]], "", (agent) => filter({ agent }));
  [byDecision.ariaLabel, byAgent.ariaLabel] = ["Decision", "Agent"];
  const pause = button("Pause", () => {
    paused = !paused;
    pause.textContent = paused ? "Resume" : "Pause";
  });

  const top = heading("Log", `The latest ${KEPT} runs, kept in memory only and with secrets masked.`, pause);
  return {
    element: h("div", "view", top, h("div", "stack", h("div", "row", search, byDecision, byAgent), none, list, tally)),
    async refresh() {
      if (paused) return;
      const { runs, count } = await ask("log", { seen });
      seen = count;
      for (const run of runs) {
        const element = runRow(run);
        rows.unshift({ run, element });
        list.prepend(element);
        if (![...byAgent.options].some(({ value }) => value === run.agent)) byAgent.add(h("option", "", run.agent));
      }
      for (const { element } of rows.splice(KEPT)) element.remove();
      filter();
    },
  };
}

/** @param {Run} run */
function runRow(run) {
  const summary = h(
    "summary",
    "",
    h("span", "soft small", clock(run.time)),
    runBadge(run),
    h("strong", "clip", run.hook),
    h("span", run.about ? "mono clip" : "soft clip", run.about || run.event),
    h("span", "soft small", duration(run.microseconds)),
  );
  const row = h("details", "run", summary);
  row.addEventListener("toggle", async () => row.append(await details(run)), { once: true });
  return row;
}

/** @param {Run} run */
async function details(run) {
  const isOwners = run.scope === "owner" || run.scope === "built-in";
  const isPass = run.action === "judge" && run.decision === "pass" && isOwners;
  const entries = {
    About: run.about && h("code", "", run.about),
    ...outcome(run),
    Hook: `${run.hook} (${run.scope}), which does ${run.action}`,
    Event: `${run.event} from ${run.agent}, in the session ${run.session}`,
  };
  const why = isPass && (await explanation(run).catch((error) => note("warn", messageOf(error))));
  return h("div", "stack", facts(entries), why);
}

/**
 * Why the judge passed, and a way to have it approve.
 * @param {Run} run
 */
async function explanation(run) {
  const parts = await ask("explain", { run });
  const entries = parts.flatMap(({ entry }) => entry ?? []);
  const reasons = parts.map(({ part, reason }) => h("p", "note plain", h("code", "", part), " ", prose(reason)));
  return [reasons, entries.length > 0 && button("Approve this from now on…", () => draftApproval(run.hook, entries))];
}

/**
 * Opens a judge's hook with more entries under `approve`.
 * @param {string} id
 * @param {string[]} entries
 */
async function draftApproval(id, entries) {
  const target = /** @type {const} */ ({ scope: "owner" });
  const written = await ask("written", { target, id });
  const approve = [...new Set([...(written.with?.approve ?? []), ...entries])];
  openEditor(target, { id, start: withValue(written, ["with", "approve"], approve) });
}
