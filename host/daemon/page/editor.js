/** @file The editor: one hook as a form or as JSON, checked by the daemon as it is typed. */

/** @import { Change, Json, Overview, Preview, Target, View } from "./types.js" */
import { ask } from "./api.js";
import { asJson, capabilities, targetOf, whose } from "./describe.js";
import { fill, h } from "./dom.js";
import { changedFields, isObject, withValue } from "./draft.js";
import { labelled, select } from "./field.js";
import { eventsOf, hookForm, markProblem } from "./form.js";
import { folderName, shortPath } from "./format.js";
import { trialPanel } from "./trial.js";
import { button, diff, heading, messageOf, note, toast } from "./widgets.js";

const CHECK_AFTER_MILLISECONDS = 250;

/** What the next editor starts from. It is kept out of the address, so that no link can put words into a hook. */
let pending = /** @type {Json | undefined} */ (undefined);
/** The draft that was neither saved nor cancelled. Its editor takes it up again, if the hook is still the same. */
let unsaved = /** @type {{address: string, hook: Json} | undefined} */ (undefined);

/**
 * @param {Target} target
 * @param {{id?: string, seen?: string, start?: Json}} what The hook's id and version if it exists, and a first draft.
 */
export function openEditor({ scope, of }, { id, seen, start }) {
  pending = start;
  if (!id) unsaved = undefined;
  const query = new URLSearchParams({ scope, ...(of && { of }), ...(id && { id }), ...(seen && { seen }) });
  location.assign(`#hooks/edit?${query}`);
}

/**
 * @param {URLSearchParams} query
 * @param {Overview} overview
 * @returns {Promise<View>}
 */
export async function editorView(query, overview) {
  const scope = /** @type {Target["scope"]} */ (query.get("scope") ?? "owner");
  const [id, seen, address] = [query.get("id"), query.get("seen") ?? undefined, String(query)];
  const start = pending ?? (unsaved?.address === address ? unsaved.hook : undefined);
  pending = undefined;
  let target = targetOf({ scope, of: query.get("of") ?? undefined });
  const isKnown = target.scope === "owner" || target.scope === "session" || overview.projects.includes(target.of ?? "");
  if (!isKnown) throw new Error("The daemon knows no such project. Run `barbless ui` in its folder.");
  let reference = await ask("reference", { target });
  const written = id === null ? {} : await ask("written", { target, id });
  let hook = start ?? (id === null ? { event: "tool.before", do: "ask" } : written);
  let asForm = true;
  let [timer, checks] = [0, 0];
  /** Text that is not JSON, by the path of its field. While there is any, `hook` lags behind what is shown. */
  const unreadable = /** @type {Map<string, string>} */ (new Map());
  const [body, outcome] = [h("div", "stack"), h("div", { class: "stack", "aria-live": "polite" })];

  /** @returns {Change} */
  function change() {
    for (const problem of unreadable.values()) throw new Error(problem);
    return id === null ? { change: "add", hook } : { change: "edit", id, seen, fields: changedFields(written, hook) };
  }

  /** @returns {Promise<Preview>} */
  async function preview() {
    for (const [path, problem] of unreadable) return { problem, path: path.split(".") };
    return ask("preview", { target, change: change() }).catch((error) => ({ problem: messageOf(error) }));
  }

  async function check() {
    const number = ++checks;
    const { edited, problem, path = [] } = await preview();
    if (number !== checks) return !problem;
    markProblem(body, asForm ? path : ["json"], problem);
    fill(
      outcome,
      problem && note("warn", `This cannot be saved yet: ${problem}`),
      edited && capabilities(edited.may),
      edited?.diff && id !== null && diff(edited.diff),
      edited?.waits && note("info", "This project's hooks will still wait for your review."),
    );
    trial.suit(eventsOf(hook, reference), hook);
    return !problem;
  }

  /**
   * @param {string[]} path
   * @param {unknown} value
   */
  function set(path, value) {
    unreadable.delete(path.join("."));
    if (value instanceof Error) unreadable.set(path.join("."), value.message);
    else hook = path.length ? withValue(hook, path, value) : /** @type {Json} */ (value);
    unsaved = { address, hook };
    clearTimeout(timer);
    timer = setTimeout(check, CHECK_AFTER_MILLISECONDS);
  }

  /** @param {boolean} form */
  function show(form) {
    for (const problem of unreadable.values()) throw new Error(`Mend this first. ${problem}`);
    asForm = form;
    formTab.ariaPressed = String(form);
    jsonTab.ariaPressed = String(!form);
    fill(body, form ? hookForm({ reference, hook: () => hook, set }) : jsonBox(hook, (value) => set([], value)));
    return check();
  }

  async function save() {
    if (!(await check())) return body.querySelector("[aria-invalid]")?.scrollIntoView({ block: "center" });
    const isChanged = id === null || asJson(hook) !== asJson(written);
    if (isChanged) toast("good", `Saved \`${(await ask("change", { target, change: change() })).id}\`.`);
    close();
  }

  function close() {
    unsaved = undefined;
    location.assign("#hooks");
  }

  /** @param {Target} chosen */
  async function move(chosen) {
    target = chosen;
    reference = await ask("reference", { target });
    await (unreadable.size ? check() : show(asForm));
  }

  const formTab = button("Form", () => show(true), { class: "quiet" });
  const jsonTab = button("JSON", () => show(false), { class: "quiet" });
  const trial = trialPanel(reference, overview.projects, () => ({ target, change: change() }));
  const choices = [button("Cancel", close), button("Save", save, { class: "primary" })];
  const place = id === null && placePicker(overview.projects, move);
  const saving = h(
    "section",
    "card padded stack",
    h("h2", "", "Save"),
    place,
    outcome,
    h("div", "row actions", choices),
  );
  const tabs = h("div", { role: "group", "aria-label": "Edit as" }, formTab, jsonTab);
  const [title, about] =
    id === null ? ["New hook", "Nothing is in force until you save."] : [id, `In ${whose(target)}.`];
  await show(true);
  const side = h("div", "stack sticky", saving, trial.element);
  return { element: h("div", "view", heading(title, about, tabs), h("div", "split", body, side)) };
}

/**
 * @param {Json} hook
 * @param {(hook: Json | Error) => void} changed
 */
function jsonBox(hook, changed) {
  const box = h("textarea", { class: "mono", rows: 18, spellcheck: "false" });
  box.value = asJson(hook);
  box.addEventListener("input", () => {
    try {
      const value = JSON.parse(box.value);
      changed(isObject(value) ? value : new Error("A hook is an object."));
    } catch (error) {
      changed(new Error(`This is not JSON: ${messageOf(error)}`));
    }
  });
  return h("div", "card padded", labelled("The hook as JSON", box, "As it stands in a hook file.", ["json"]));
}

/**
 * @param {string[]} projects
 * @param {(target: Target) => unknown} chosen
 */
function placePicker(projects, chosen) {
  /** @type {[string, string][]} */
  const options = projects.map((folder) => [folder, `${folderName(folder)} (${shortPath(folder)})`]);
  const control = select([["", "Your hooks, for every project"], ...options], "", (of) =>
    chosen(of ? { scope: "project", of } : { scope: "owner" }),
  );
  return labelled("Keep it in", control);
}
