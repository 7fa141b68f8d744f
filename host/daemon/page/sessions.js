/** @file Sessions: what each agent is doing, under the totals of the last two weeks. */

/** @import { Answers, Session, Status, View } from "./types.js" */
import { ask } from "./api.js";
import { charts, DAYS } from "./charts.js";
import { h, redrawing } from "./dom.js";
import { ago, compact } from "./format.js";
import { badge, empty, heading, pager, table } from "./widgets.js";

const PAGE = 12;
const NO_SESSIONS = "Start Claude Code, Codex or Gemini CLI. If it does not show up here, run `barbless setup`.";

/** @param {Status} status */
export function stateBadge({ state, needs_permission }) {
  if (needs_permission) return badge("warn", "needs permission");
  return badge(state === "working" ? "good" : state === "waiting" ? "info" : "plain", state);
}

/** @returns {View} */
export function sessionsView() {
  const [totals, list] = [h("div", "grid even"), h("div", "stack")];
  const pages = pager(PAGE, (/** @type {Session} */ last) => [last.last_received_at, last.id]);
  const drawTotals = redrawing(totals, (/** @type {Answers["days"]} */ days) => charts(days));
  const drawList = redrawing(list, (/** @type {(Session & {ago: string})[]} */ sessions) => {
    const columns = ["Project", "State", "Agent", "Events", "Tokens", "Last event"];
    return sessions.length
      ? table("Sessions", columns, sessions.map(row))
      : empty("sessions", "No sessions yet", NO_SESSIONS);
  });
  const about = `What every agent is doing, and what hooks did in the last ${DAYS} days.`;
  return {
    element: h("div", "view", heading("Sessions", about), totals, list, pages.element),
    async refresh() {
      const [days, sessions] = await Promise.all([
        ask("days", { limit: DAYS }),
        pages.load((after, limit) => ask("sessions", { after, limit })),
      ]);
      drawTotals(days);
      drawList(sessions.map((session) => ({ ...session, ago: ago(session.last_received_at) })));
    },
  };
}

/** @param {Session & {ago: string}} session */
function row(session) {
  const { id, project, branch, agent, events, tokens } = session;
  const link = h(
    "a",
    { href: `#sessions/one?${new URLSearchParams({ id })}`, "data-key": id },
    project ?? id.slice(0, 13),
  );
  const name = h("div", "clip name", link, branch && h("span", "soft small", ` ${branch}`));
  return [name, stateBadge(session), agent, events, tokens ? compact(tokens.total) : "–", session.ago];
}
