/** @file Signs in, shows the view that the address names, and keeps it fresh. */

/** @import { Overview, View } from "./types.js" */
import { ask, enter, SignedOut } from "./api.js";
import { fill, h, redrawing } from "./dom.js";
import { editorView } from "./editor.js";
import { setUserHome } from "./format.js";
import { hooksView, templatesView } from "./hooks.js";
import { logView } from "./log.js";
import { receiptsView } from "./receipts.js";
import { sessionView } from "./session.js";
import { sessionsView } from "./sessions.js";
import { waitingView } from "./waiting.js";
import { badge, empty, heading, icon, messageOf, note } from "./widgets.js";

const REFRESH_MILLISECONDS = 1000;

const TABS = /** @type {const} */ ([
  ["waiting", "Waiting for you"],
  ["hooks", "Hooks"],
  ["log", "Log"],
  ["sessions", "Sessions"],
  ["receipts", "Receipts"],
]);

/** @type {Map<string, (query: URLSearchParams, overview: Overview) => View | Promise<View>>} */
const VIEWS = new Map(
  Object.entries({
    waiting: waitingView,
    hooks: hooksView,
    "hooks/templates": templatesView,
    "hooks/edit": editorView,
    log: logView,
    sessions: sessionsView,
    "sessions/one": sessionView,
    receipts: receiptsView,
  }),
);

/** @param {string} selector */
const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

const [main, trouble, count] = [part("main"), h("div", "stack"), h("span", "count")];
const links = TABS.map(([name, label]) => h("a", { href: `#${name}` }, icon(name), label, name === "waiting" && count));
const showTrouble = redrawing(trouble, (/** @type {string} */ cause) => cause && note("bad", cause));
const showLive = redrawing(part("#connection"), (live) => (live ? badge("good", "Live") : badge("bad", "Not live")));

/** @type {{address: string, view: View} | undefined} */
let shown;
let timer = 0;
/** Refreshes take turns, so that an old answer never covers a newer one. */
let turn = Promise.resolve();

/** @param {Overview} overview */
async function open(overview) {
  const address = location.hash;
  const [, path = "", query] = /^#?([^?]*)\??(.*)$/.exec(address) ?? [];
  const name = VIEWS.has(path) ? path : "waiting";
  const view = await (VIEWS.get(name) ?? waitingView)(new URLSearchParams(query), overview);
  await view.refresh?.(overview);
  for (const link of links) link.ariaCurrent = `#${name}`.startsWith(link.hash) ? "page" : null;
  fill(main, h("div", "view", trouble, view.element));
  if (shown) main.focus();
  scrollTo(0, 0);
  shown = { address, view };
}

async function update() {
  const code = /^#enter\/(\w+)$/.exec(location.hash)?.[1];
  if (code) {
    history.replaceState(null, "", "#waiting");
    await enter(code);
  }
  const overview = await ask("overview");
  const waits = overview.proposals.length + overview.waiting.length;
  setUserHome(overview.user_home);
  count.textContent = waits ? String(waits) : "";
  document.title = waits ? `(${waits}) barbless` : "barbless";
  await (shown?.address === location.hash ? shown.view.refresh?.(overview) : open(overview));
}

async function refresh() {
  clearTimeout(timer);
  try {
    await update();
    showTrouble("");
    showLive(true);
  } catch (error) {
    showLive(false);
    if (error instanceof SignedOut) return signOut();
    showTrouble(messageOf(error));
    if (shown?.address !== location.hash) {
      shown = undefined;
      fill(main, h("div", "view", heading("barbless", "This view cannot be shown."), trouble));
    }
  }
  timer = setTimeout(refreshSoon, document.hidden ? 10 * REFRESH_MILLISECONDS : REFRESH_MILLISECONDS);
}

function refreshSoon() {
  turn = turn.then(refresh);
}

function signOut() {
  const next = "Run `barbless ui` in a terminal. Each link works once, and a visit ends when the daemon does.";
  const about = heading("Signed out", "This page is for the owner of this machine's hooks.");
  shown = undefined;
  fill(main, h("div", "view", about, empty("hooks", "Open a new link", next)));
}

fill(part("nav"), links);
addEventListener("hashchange", refreshSoon);
addEventListener("refresh", refreshSoon);
document.addEventListener("visibilitychange", refreshSoon);
refreshSoon();
