/** @file A hook as a form. Its fields come from the hook file's schema and from the action's manifest. */

/** @import { Child } from "./dom.js" */
/** @import { Json, Reference } from "./types.js" */
import { fill, h } from "./dom.js";
import { isObject, valueAt } from "./draft.js";
import { labelled, schemaField, select } from "./field.js";
import { facts, prose } from "./widgets.js";

/** The conditions that are shown before they are used. */
const COMMON_CONDITIONS = ["runs", "branches", "files", "tool"];

/** @type {Record<string, string>} */
const POWERS = {
  refuse: "refuse",
  ask: "ask you",
  approve: "approve",
  rewrite: "change the command",
  context: "tell the model",
  output: "replace the output",
};

/** @typedef {{reference: Reference, hook: () => Json, set: (path: string[], value: unknown) => void}} Editing */

/**
 * The events that a hook runs on: its own, or else its action's.
 * @param {Json} hook
 * @param {Reference} reference
 * @returns {string[]}
 */
export function eventsOf(hook, reference) {
  return [hook.event ?? reference.actions[hook.do ?? hook.id]?.events ?? []].flat();
}

/** @param {Editing} editing */
export function hookForm(editing) {
  const { Hook, When, Limit } = editing.reference.schema.$defs;
  const conditions = Object.keys(When.properties);
  const isShown = (/** @type {string} */ key) => valueAt(editing.hook(), ["when", key]) !== undefined;
  const common = new Set([...COMMON_CONDITIONS, ...conditions.filter(isShown)]);
  const others = conditions.filter((key) => !common.has(key));
  const advanced = ["enabled", "background", "timeout", "grant"];
  const hasAdvanced = ["limit", ...advanced].some((key) => key in editing.hook());
  return [
    section("On", "", fields(editing, [], Hook, ["id"]), eventPicker(editing)),
    section(
      "When",
      "when",
      h("div", "pair", fields(editing, ["when"], When, [...common])),
      others.length > 0 && more("More conditions", false, fields(editing, ["when"], When, others)),
    ),
    section("Do", "with", actionPicker(editing)),
    h(
      "div",
      "card padded",
      more("Limits and more", hasAdvanced, [
        ...fields(editing, ["limit"], Limit, Object.keys(Limit.properties)),
        ...fields(editing, [], Hook, advanced),
      ]),
    ),
  ];
}

/**
 * @param {string} title
 * @param {string} path The key whose errors it shows, unless one of its fields does.
 * @param {Child[]} content
 */
function section(title, path, ...content) {
  return h(
    "section",
    { class: "card padded stack", "data-path": path },
    h("h2", "", title),
    ...content,
    h("p", "error"),
  );
}

/**
 * @param {string} title
 * @param {boolean} open
 * @param {import("./dom.js").Leaf[]} content
 */
function more(title, open, content) {
  return h("details", { open }, h("summary", "soft", title), h("div", "pair inset", content));
}

/**
 * @param {Editing} editing
 * @param {string[]} under
 * @param {Json} schema An object's.
 * @param {string[]} keys
 */
function fields({ hook, set }, under, schema, keys) {
  return keys.map((key) => {
    const [path, own] = [[...under, key], schema.properties[key]];
    const label = key.charAt(0).toUpperCase() + key.slice(1).replaceAll("_", " ");
    const required = Array.isArray(schema.required) && schema.required.includes(key) ? " (required)" : "";
    return schemaField(label + required, path, isObject(own) ? own : {}, valueAt(hook(), path), (it) => set(path, it));
  });
}

/** @param {Editing} editing */
function eventPicker({ reference, hook, set }) {
  const powers = h("div", "stack small");
  const explain = () => {
    const chosen = reference.events.filter(({ event }) => eventsOf(hook(), reference).includes(event));
    fill(powers, chosen.map(eventPowers));
  };
  const boxes = reference.events.map(({ event }) =>
    h("input", { type: "checkbox", value: event, checked: eventsOf(hook(), reference).includes(event) }),
  );
  const onchange = () => {
    const events = boxes.filter((box) => box.checked).map((box) => box.value);
    set(["event"], events.length > 1 ? events : events[0]);
    explain();
  };
  explain();
  const chips = h("div", "row", ...boxes.map((box) => h("label", "chip mono", box, box.value)));
  const attributes = { class: "field", "data-path": "event", onchange };
  return [h("fieldset", attributes, h("legend", "", "Events"), chips, h("p", "error")), powers];
}

/** @param {Reference["events"][number]} event */
function eventPowers({ event, about, agents }) {
  const lines = Object.entries(agents).map(([agent, powers]) => {
    const can = powers?.map((power) => POWERS[power] ?? power).join(", ");
    return [agent, powers ? `A hook can ${can || "only watch"}.` : "It does not send this event itself."];
  });
  return h("div", "note plain", h("p", "", h("strong", "", event), ` ${about}`), facts(Object.fromEntries(lines)));
}

/** @param {Editing} editing */
function actionPicker(editing) {
  const { reference, hook, set } = editing;
  const settings = h("div", "stack");
  const chosen = () => String(hook().do ?? (Object.hasOwn(reference.actions, hook().id) ? hook().id : ""));
  const schema = () => {
    const own = reference.actions[chosen()]?.with;
    return { ...own, properties: isObject(own?.properties) ? own.properties : {} };
  };
  const draw = () => {
    const about = reference.actions[chosen()]?.description ?? "";
    fill(settings, h("p", "soft", prose(about)), fields(editing, ["with"], schema(), Object.keys(schema().properties)));
  };
  const names = [...new Set([...Object.keys(reference.actions), chosen()])];
  const control = select(
    names.map((name) => [name, name || "Choose one"]),
    chosen(),
    (name) => {
      set(["do"], name || undefined);
      // Settings that the new action has too, such as a reason, are kept.
      const kept = Object.entries(hook().with ?? {}).filter(([key]) => key in schema().properties);
      set(["with"], kept.length ? Object.fromEntries(kept) : undefined);
      draw();
    },
  );
  draw();
  return [labelled("Action", control, "", ["do"]), settings];
}

/**
 * Shows a problem at the field that it is about, or as near as there is one, and says whether there was.
 * @param {HTMLElement} form
 * @param {string[]} path
 * @param {string} [problem] With none, errors are only cleared.
 */
export function markProblem(form, path, problem) {
  for (const old of form.querySelectorAll(".error")) old.replaceChildren();
  for (const old of form.querySelectorAll("[aria-invalid]")) old.removeAttribute("aria-invalid");
  const places = path.map((_, at) =>
    form.querySelector(`[data-path="${CSS.escape(path.slice(0, at + 1).join("."))}"]`),
  );
  const place = places.findLast(Boolean);
  const error = place?.querySelector(":scope > .error");
  if (!problem || !place || !error) return false;
  fill(error, prose(problem));
  place.querySelector(":scope > :is(input, select, textarea)")?.setAttribute("aria-invalid", "true");
  place.closest("details")?.setAttribute("open", "");
  return true;
}
