/** @file Waiting for you: agents' proposals, and projects whose hooks are not allowed yet. */

/** @import { Listed, Overview, Proposed, Review, View } from "./types.js" */
import { ask } from "./api.js";
import { asJson, capabilities, sentence, whose } from "./describe.js";
import { fill, h, redrawing } from "./dom.js";
import { dateAndTime, folderName, shortPath } from "./format.js";
import { badge, button, dialog, diff, empty, facts, heading, messageOf, note, refreshNow, toast } from "./widgets.js";

const NOTHING_WAITS =
  "Ask your agent for a hook, such as “ping me when you finish”, and its proposal appears here. " +
  "So does a project that brings hooks of its own.";

/** @returns {View} */
export function waitingView() {
  /** A card is drawn once, so that it never changes between being read and being allowed. */
  const cards = /** @type {Map<string, {element: HTMLElement, load: () => Promise<void>}>} */ (new Map());
  const [proposals, rest] = [h("div", "view"), h("div", "view")];
  const reloadAll = () => Promise.allSettled([...cards.values()].map((card) => card.load()));
  const drawRest = redrawing(rest, (/** @type {[Overview["waiting"], boolean]} */ [projects, none]) => [
    none && empty("waiting", "Nothing waits for you", NOTHING_WAITS),
    projects.length > 0 &&
      h("section", "stack", h("h2", "", "Projects"), h("ul", "card list", projects.map(projectRow))),
  ]);
  const about = "Agents propose and projects ask. None of it takes effect until you allow it.";
  return {
    element: h("div", "view", heading("Waiting for you", about), proposals, rest),
    async refresh(overview) {
      for (const [id, card] of cards) {
        if (overview.proposals.includes(id)) continue;
        if (card.element.contains(document.activeElement)) proposals.closest("main")?.focus();
        card.element.remove();
        cards.delete(id);
      }
      for (const id of overview.proposals.filter((id) => !cards.has(id))) {
        const card = proposalCard(id, reloadAll);
        await card.load();
        cards.set(id, card);
        proposals.append(card.element);
      }
      drawRest([overview.waiting, cards.size + overview.waiting.length === 0]);
    },
  };
}

/**
 * @param {string} id
 * @param {() => Promise<unknown>} allowed Allowing one proposal may change what the others would do.
 */
function proposalCard(id, allowed) {
  const element = h("article", "card padded stack");
  const reject = async () => {
    await ask("reject_proposal", { id });
    toast("plain", "Rejected. Nothing changed.");
    refreshNow();
  };
  /** @param {string} [warning] */
  async function load(warning) {
    const shown = await ask("proposal", { id }).catch(messageOf);
    if (typeof shown === "string") {
      fill(element, note("warn", shown), h("div", "row actions", button("Reject", reject)));
      return;
    }
    const allow = async () => {
      try {
        const edited = await ask("allow_proposal", { id, digest: shown.edited?.digest });
        toast("good", `Allowed the change to \`${edited.id}\`.`);
        element.closest("main")?.focus();
        await allowed();
      } catch (error) {
        await load(messageOf(error));
      }
      refreshNow();
    };
    const choices = [button("Reject", reject), shown.edited && button("Allow", allow, { class: "primary" })];
    fill(element, ...proposalBody(shown), warning && note("bad", warning), h("div", "row actions", choices));
  }
  return { element, load };
}

/** @param {Proposed} shown */
function proposalBody({ proposal, edited, problem, before }) {
  const { change } = proposal;
  const name = change.change === "add" ? (edited?.id ?? change.hook.id ?? "a hook") : change.id;
  const isOff = change.change === "edit" && change.fields.enabled === false;
  const edit = [isOff ? "Switch off" : "Change", "in"];
  const [verb, link] = { add: ["Add", "to"], edit, remove: ["Remove", "from"] }[change.change];
  const where = edited?.file ? shortPath(edited.file) : proposal.scope === "session" && "until that session ends";
  return [
    h("div", "row", h("h2", "grow", `${verb} ${name} ${link} ${whose(proposal)}`), badge("info", "Agent's proposal")),
    h("p", "soft small", dateAndTime(proposal.time), where && ` · ${where}`),
    problem && note("warn", `This cannot be done any more: ${problem}`),
    edited && diff(edited.diff || " It is like that already."),
    before &&
      change.change === "edit" &&
      h("details", "", h("summary", "soft", "The whole hook as it is now"), h("pre", "", asJson(before))),
    edited && change.change !== "remove" && !isOff && capabilities(edited.may),
    edited?.waits && note("info", "This project's hooks will still wait for your review."),
  ];
}

/** @param {{project: string}} waiting */
function projectRow({ project }) {
  const name = folderName(project);
  const about = h("p", "soft", `${shortPath(project)} has hooks that you have not allowed as they are now.`);
  const labels = { "aria-label": `Review ${name}`, "data-key": project };
  const open = button("Review", () => review(project), labels);
  return h("li", "row item", h("div", "grow", h("h3", "", name), about), open);
}

/**
 * @param {string} project
 * @param {string} [warning]
 */
async function review(project, warning) {
  const shown = await ask("review", { project });
  const allow = async () => {
    const failure = await ask("allow_project", { project, digest: shown.digest }).catch(messageOf);
    element.close();
    refreshNow();
    if (failure) await review(project, `${failure}. This is how they are now.`);
    else toast("good", `Allowed the hooks of ${folderName(project)}. Any change to them asks again.`);
  };
  const choices = [
    button("Not now", () => element.close()),
    shown.problems.length === 0 && button("Allow", allow, { class: "primary" }),
  ];
  const content = [warning && note("bad", warning), ...reviewBody(shown), h("div", "row actions", choices)];
  const element = dialog(`Hooks of ${folderName(project)}`, ...content);
}

/** @param {Review} review */
function reviewBody({ project, hooks, components, problems, remarks, digest, diff: changes }) {
  return [
    h("p", "soft", shortPath(project)),
    problems.map((problem) => note("bad", `These hooks cannot be allowed: ${problem}`)),
    remarks.map((remark) => note("warn", remark)),
    hooks.length > 0 && h("ul", "card list", hooks.map(reviewedHook)),
    hooks.length + problems.length === 0 && h("p", "", "It has no hooks."),
    changes && [h("h3", "", "Changed since the version that you allowed"), diff(changes)],
    facts({ ...components, Digest: h("span", "mono", digest) }),
  ];
}

/** @param {Listed} hook */
function reviewedHook(hook) {
  const { id, scope, of, event, do: action, enabled, barred, may, version, ...rest } = hook;
  const written = Object.entries(rest).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  return h(
    "li",
    "stack item",
    h("div", "", h("h3", "row", id, !enabled && badge("plain", "off")), sentence(hook)),
    written.length > 0 && h("pre", "", written.join("\n")),
    barred ? note("warn", `It will not run: ${barred}.`) : capabilities(may),
  );
}
