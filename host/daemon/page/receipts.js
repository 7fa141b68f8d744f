/** @file Receipts: the log and its state, what is captured, and what the doctor finds. */

/** @import { Answers, Finding, Receipt, Tone, View } from "./types.js" */
import { ask } from "./api.js";
import { fill, h, redrawing } from "./dom.js";
import { counted, dateAndTime } from "./format.js";
import {
  badge,
  button,
  confirmed,
  empty,
  facts,
  heading,
  messageOf,
  note,
  pager,
  prose,
  table,
  toggle,
} from "./widgets.js";

const PAGE = 10;
const NO_RECEIPTS = "Each turn of an agent leaves one. `barbless receipts prove` then shows a stranger what was said.";

/** @type {Record<Finding["level"], Tone>} */
const TONES = { problem: "bad", warning: "warn", note: "info", ok: "good" };

/** @returns {View} */
export function receiptsView() {
  const [state, capture, list, verdict] = [h("div"), h("div", "stack"), h("div", "stack"), h("div", "stack")];
  verdict.role = "status";
  const pages = pager(PAGE, (/** @type {Receipt} */ last) => last.position);
  const drawState = redrawing(state, logFacts);
  const drawCapture = redrawing(capture, captureSettings);
  const drawList = redrawing(list, (/** @type {Receipt[]} */ receipts) => {
    const columns = ["Time", "Id", "Pairing", "Prompt's commitment", "Answer's commitment"];
    return receipts.length
      ? table("Receipts", columns, receipts.map(row))
      : empty("receipts", "No receipts yet", NO_RECEIPTS);
  });
  const verify = button("Verify", async () => {
    fill(verdict, note("plain", "Checking every receipt…"));
    const { sound, problem, caveat } = await ask("verify").finally(() => fill(verdict));
    const result = problem
      ? note("bad", `The log does not verify: ${problem}.`)
      : note("good", `The log verifies: ${counted(sound, "receipt")}.`);
    fill(verdict, result, caveat && note("warn", `Note: ${caveat}.`));
  });
  const log = h(
    "section",
    "card padded stack",
    h("div", "row", h("h2", "grow short", "The log"), verify),
    state,
    verdict,
  );
  const kept = h("section", "card padded stack", h("h2", "", "Capture"), capture);
  const about = "Each turn leaves a receipt that can prove it, and that holds none of its text.";
  return {
    element: h(
      "div",
      "view",
      heading("Receipts", about),
      h("div", "pair even", log, kept),
      list,
      pages.element,
      doctor(),
    ),
    async refresh() {
      const [custody, receipts] = await Promise.all([
        ask("custody"),
        pages.load((before, limit) => ask("receipts", { before, limit })),
      ]);
      drawState(custody);
      drawCapture({ ...custody, count: 0 });
      drawList(receipts);
    },
  };
}

/** @param {Answers["custody"]} custody */
function logFacts({ count, key, key_place }) {
  return facts({
    Receipts: count.toLocaleString("en"),
    "Public key": key && h("span", "mono", key),
    "Custody key": key_place ? `In ${key_place}` : "None yet. The first turn makes one.",
  });
}

/** @param {Answers["custody"]} custody */
function captureSettings({ switches, notice, key_place }) {
  const rows = switches.map(({ name, about, on }) => {
    /** @param {boolean} on */
    const set = async (on) => {
      const key = `What is kept is encrypted under the custody key${key_place ? `, which is in ${key_place}` : ""}.`;
      if (on && !(await confirmed(`Capture ${name}?`, `With this on, barbless ${about}. ${key}`, "Turn on")))
        return false;
      return ask("capture", { switch: name, on });
    };
    const words = h("p", "grow short", h("strong", "", name), h("span", "soft", ` ${about}`));
    return h("div", "row", toggle(`Capture ${name}`, on, set), words);
  });
  return [rows, notice && note("warn", notice)];
}

/** @param {Receipt} receipt */
function row({ time, id, pairing, segment, prompt_commitment, answer_commitment }) {
  /** @param {string | null} hash */
  const start = (hash) =>
    h("span", { class: "mono soft", title: hash ?? undefined }, hash ? `${hash.slice(0, 12)}…` : "–");
  const paired = badge(pairing === "unpaired" ? "warn" : "plain", segment ? `${pairing}, segment ${segment}` : pairing);
  return [dateAndTime(time), h("span", "mono", id), paired, start(prompt_commitment), start(answer_commitment)];
}

/** The doctor's findings, the worst first. They take a moment, so the view does not wait for them. */
function doctor() {
  const findings = h("div", "stack", h("p", "soft", "Checking…"));
  const examine = async () => {
    const all = await ask("doctor");
    const of = (/** @type {string} */ level) => all.filter((finding) => finding.level === level).map(findingRow);
    const [open, good] = [["problem", "warning", "note"].flatMap(of), of("ok")];
    const passed = h("summary", "soft", `${counted(good.length, "check")} passed`);
    fill(findings, open.length > 0 && h("ul", "card list", open), h("details", "", passed, h("ul", "list", good)));
  };
  examine().catch((error) => fill(findings, note("bad", messageOf(error))));
  return h(
    "section",
    "stack",
    h("div", "row", h("h2", "grow short", "Doctor"), button("Check again", examine)),
    findings,
  );
}

/** @param {Finding} finding */
function findingRow({ level, area, message, remedy }) {
  const words = h(
    "div",
    "grow",
    h("p", "wrap", h("strong", "", area), " ", prose(message)),
    remedy && h("p", "soft", prose(remedy)),
  );
  return h("li", "row item", badge(TONES[level], level), words);
}
