/** @file One session: its tokens, its tree of subagents, and its timeline. */

/** @import { Detail, Entry, Subagent, View } from "./types.js" */
import { ask } from "./api.js";
import { tile } from "./charts.js";
import { h, redrawing } from "./dom.js";
import { bytes, clock, compact, dateAndTime, duration, shortPath } from "./format.js";
import { stateBadge } from "./sessions.js";
import { decisionBadge, heading, note, pager, table } from "./widgets.js";

const PAGE = 50;

/**
 * @param {URLSearchParams} query
 * @returns {View}
 */
export function sessionView(query) {
  const [id, top, timeline] = [query.get("id") ?? "", h("div", "view"), h("div", "stack")];
  const pages = pager(PAGE, (/** @type {Entry} */ last) => last.id);
  const drawTop = redrawing(top, (/** @type {Detail | null} */ session) =>
    session ? summary(session) : [heading("Session", ""), note("warn", "No session has this id. Old ones are pruned.")],
  );
  const drawTimeline = redrawing(timeline, (/** @type {Entry[]} */ entries) => {
    const columns = ["Received", "Event", "Tool", "Decision", "Hook time", "Trimmed"];
    return entries.length > 0 && [h("h2", "", "Timeline"), table("Timeline", columns, entries.map(row))];
  });
  return {
    element: h("div", "view", top, timeline, pages.element),
    async refresh() {
      const [session, entries] = await Promise.all([
        ask("session", { id }),
        pages.load((after, limit) => ask("timeline", { id, after, limit })),
      ]);
      drawTop(session);
      drawTimeline(entries);
    },
  };
}

/** @param {Detail} session */
function summary(session) {
  const { id, agent, project, folder, branch, tokens, tree } = session;
  const where = [agent, folder && shortPath(folder), branch, `since ${dateAndTime(session.first_received_at)}`, id];
  const title = h(
    "div",
    "",
    h("h1", "row", project ?? "Session", stateBadge(session)),
    h("p", "soft", where.filter(Boolean).join(" · ")),
  );
  const counts = tokens && {
    "Input tokens": tokens.input,
    "Output tokens": tokens.output,
    "Read from the cache": tokens.cache_read,
    "Written to the cache": tokens.cache_write,
  };
  const orphans = tree.filter(({ parent }) => parent === null);
  return [
    title,
    counts
      ? h("div", "grid even", ...Object.entries(counts).map(([label, count]) => tile(label, compact(count))))
      : h("p", "soft", "Tokens and subagents are read from the agent's transcript, and this session has none."),
    tree.length > 0 &&
      h(
        "section",
        "card padded",
        h("h2", "", "Subagents"),
        branches(tree, id),
        orphans.length > 0 && [
          h("p", "soft inset", "The transcript does not show what started these"),
          branches(tree, null),
        ],
      ),
  ];
}

/**
 * @param {Subagent[]} tree
 * @param {string | null} parent
 * @param {number} [depth] Only deeper subagents are drawn, so that no cycle of parents can go on for ever.
 * @returns {HTMLElement | false}
 */
function branches(tree, parent, depth = -1) {
  const children = tree.filter((subagent) => subagent.parent === parent && subagent.depth > depth);
  const items = children.map((child) => {
    const about = h("span", "soft small", `${child.id} · ${compact(child.tokens.total)} tokens`);
    const line = h("p", "row", h("strong", "", child.kind ?? "subagent"), stateBadge(child), about);
    return h("li", "", line, branches(tree, child.id, child.depth));
  });
  return items.length > 0 && h("ul", "tree", items);
}

/** @param {Entry} entry */
function row({ received_at, event, subagent, tool, decision, microseconds, trimmed_bytes }) {
  return [
    h("span", "soft", clock(received_at)),
    [h("code", "", event), subagent && h("span", "soft small", ` by ${subagent}`)],
    tool,
    decision && decisionBadge(decision),
    microseconds !== null && duration(microseconds),
    trimmed_bytes > 0 && bytes(trimmed_bytes),
  ];
}
