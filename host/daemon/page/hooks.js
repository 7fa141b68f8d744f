/** @file Hooks: those in force, grouped by where they are kept, and the templates for a new one. */

/** @import { Listed, Overview, Target, View } from "./types.js" */
import { ask } from "./api.js";
import { sentence, targetOf, whose } from "./describe.js";
import { h, redrawing } from "./dom.js";
import { openEditor } from "./editor.js";
import { folderName, shortPath } from "./format.js";
import { badge, button, confirmed, empty, heading, note, prose, refreshNow, toast, toggle } from "./widgets.js";

const NO_HOOKS = "Choose “Add a hook” to protect a branch, get a ping when a turn ends, or format after each edit.";

/** @returns {View} */
export function hooksView() {
  const groups = h("div", "view");
  const add = button("Add a hook", () => location.assign("#hooks/templates"), { class: "primary" });
  const about = "They run in this order. The first refusal stops the rest.";
  return { element: h("div", "view", heading("Hooks", about, add), groups), refresh: redrawing(groups, drawGroups) };
}

/** @param {Overview} overview */
function drawGroups({ hooks, notices, waiting, about }) {
  const groups = ["owner", "project", "session", "built-in"].flatMap((scope) => {
    const ofScope = hooks.filter((hook) => hook.scope === scope);
    return [...Map.groupBy(ofScope, (hook) => hook.of).values()];
  });
  return [
    notices.map((notice) => note("warn", notice)),
    waiting.map(({ project }) =>
      h("p", "note info", `The hooks of ${folderName(project)} wait. `, h("a", { href: "#waiting" }, "Review them")),
    ),
    hooks.every((hook) => hook.scope === "built-in") && empty("hooks", "No hooks of your own yet", NO_HOOKS),
    groups.map((own) => group(own, about, waiting)),
  ];
}

/**
 * @param {Listed[]} hooks
 * @param {Overview["about"]} actions
 * @param {Overview["waiting"]} waiting
 */
function group(hooks, actions, waiting) {
  const { scope, of = "" } = /** @type {Listed} */ (hooks[0]);
  const [title, about] = {
    owner: ["Yours", "In every project"],
    project: [folderName(of), shortPath(of)],
    session: ["One session", `Until ${of} ends`],
    "built-in": ["Built in", "On unless you switch them off"],
  }[scope];
  const top = h("div", "row", h("h2", "", title), h("span", "soft small", about));
  const waits = waiting.some(({ project }) => project === of);
  const rows = hooks.map((hook) => hookRow(hook, actions[hook.do] ?? "", waits));
  return h("section", "stack", top, h("ul", "card list", rows));
}

/**
 * @param {Listed} hook
 * @param {string} about What its action does.
 * @param {boolean} waits Whether its file holds another version than the one in force, which has yet to be reviewed.
 */
function hookRow(hook, about, waits) {
  const [target, { id, version: seen }] = [targetOf(hook), hook];
  const [name, key] = [`${id} in ${whose(target)}`, JSON.stringify([target, id])];
  /** @param {boolean} enabled */
  const set = (enabled) => ask("change", { target, change: { change: "edit", id, seen, fields: { enabled } } });
  const edit = button("Edit", () => openEditor(target, { id, seen }), {
    class: "quiet",
    "aria-label": `Edit ${name}`,
    "data-key": `edit ${key}`,
  });
  const labels = { class: "quiet", "aria-label": `Remove ${name}`, "data-key": `remove ${key}` };
  const said = hook.with?.reason ?? hook.with?.message ?? hook.with?.text ?? hook.with?.command;
  return h(
    "li",
    "row item",
    !waits && toggle(name, hook.enabled, set),
    h(
      "div",
      "grow",
      h("h3", "row", id, hook.barred && badge("bad", "cannot run")),
      sentence(hook),
      h("p", "soft small clip", typeof said === "string" ? `“${said}”` : about),
      hook.barred && h("p", "error", prose(hook.barred)),
    ),
    waits
      ? h("div", "end", h("a", { href: "#waiting" }, "Review first"))
      : h("div", "end", edit, hook.scope !== "built-in" && button("Remove", () => remove(target, hook), labels)),
  );
}

/**
 * @param {Target} target
 * @param {Listed} hook
 */
async function remove(target, { id, version: seen }) {
  const consequence = `It is taken out of ${whose(target)}. To keep it for later, switch it off instead.`;
  if (!(await confirmed(`Remove ${id}?`, consequence, "Remove"))) return;
  await ask("change", { target, change: { change: "remove", id, seen } });
  toast("good", `Removed \`${id}\`.`);
  refreshNow();
}

/** @returns {Promise<View>} */
export async function templatesView() {
  const target = /** @type {Target} */ ({ scope: "owner" });
  const { templates } = await ask("reference", { target });
  const choices = templates.map(({ name, about, hook }) => {
    const label = [h("strong", "", name), h("span", "soft small", about)];
    return button(label, () => openEditor(target, { start: { id: name, ...hook } }), { class: "card choice" });
  });
  const blank = button("Start from nothing", () => openEditor(target, {}));
  const about = "Pick a template. You can change and test it before it is saved.";
  return { element: h("div", "view", heading("Add a hook", about, blank), h("div", "pair even", choices)) };
}
