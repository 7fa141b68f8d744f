/** @file One labelled control for a value that a JSON Schema describes. */

/** @import { Json } from "./types.js" */
import { h } from "./dom.js";
import { messageOf, prose } from "./widgets.js";

let made = 0;

/**
 * A control with its label, its help, and a place for its error.
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [help]
 * @param {string[]} [path] The keys of the value that it edits.
 */
export function labelled(label, control, help, path) {
  control.id = `field-${++made}`;
  control.setAttribute("aria-describedby", `${control.id}-error ${control.id}-help`);
  return h(
    "div",
    { class: "field", "data-path": path?.join(".") },
    h("label", { for: control.id }, label),
    control,
    h("p", { class: "error", id: `${control.id}-error` }),
    h("p", { class: "soft small", id: `${control.id}-help` }, prose(help ?? "")),
  );
}

/**
 * @param {[value: string, label: string][]} options
 * @param {string} chosen
 * @param {(value: string) => unknown} changed
 */
export function select(options, chosen, changed) {
  const items = options.map(([value, label]) => {
    const option = h("option", { selected: value === chosen }, label);
    option.value = value;
    return option;
  });
  const element = h("select", "", items);
  element.addEventListener("change", () => changed(element.value));
  return element;
}

/**
 * How a value of each kind is written in a text box, and read back.
 * @type {Record<string, {write: (value: any) => string, read: (text: string) => unknown, hint?: string}>}
 */
const KINDS = {
  string: { write: String, read: (text) => text },
  // What is no number is sent as it is, so that the daemon says what is wrong with it.
  number: { write: String, read: (text) => (Number.isFinite(Number(text)) ? Number(text) : text) },
  list: {
    write: (value) => [value].flat().join("\n"),
    read: (text) => text.split("\n").filter((line) => line.trim()),
    hint: "One on each line.",
  },
  json: { write: (value) => JSON.stringify(value), read: (text) => JSON.parse(text), hint: "As JSON." },
};

/** @param {Json} schema */
function kindOf(schema) {
  const types = [schema.type].flat();
  if (types.includes("string")) return "string";
  if (types.includes("number") || types.includes("integer")) return "number";
  const isList = schema.items?.type === "string" || schema.anyOf?.[0]?.$ref === "#/$defs/List";
  return isList ? "list" : "json";
}

/**
 * The control that suits a schema. `changed` gets nothing for an empty one, and an Error for one that is unreadable.
 * @param {string} label
 * @param {string[]} path
 * @param {Json} schema
 * @param {unknown} value
 * @param {(value: unknown) => void} changed
 */
export function schemaField(label, path, schema, value, changed) {
  const help = typeof schema.description === "string" ? schema.description : "";
  const values = Array.isArray(schema.enum) ? schema.enum : [schema.type].flat().includes("boolean") && [true, false];
  if (values) {
    /** @type {[string, string][]} */
    const options = [["", "Default"]];
    for (const one of new Set([...values, value])) if (one !== undefined) options.push([JSON.stringify(one), `${one}`]);
    const control = select(options, JSON.stringify(value), (text) => changed(text ? JSON.parse(text) : undefined));
    return labelled(label, control, help, path);
  }
  const name = kindOf(schema);
  const kind = /** @type {typeof KINDS[string]} */ (KINDS[name]);
  const text = value === undefined || value === null ? "" : kind.write(value);
  const attributes = { spellcheck: "false", autocomplete: "off", class: name === "json" && "mono" };
  const isShort = name === "number" || path[0] === "id" || path[0] === "limit";
  const control = isShort ? h("input", attributes) : h("textarea", { ...attributes, rows: 1 });
  control.value = text;
  control.addEventListener("input", () => {
    try {
      changed(control.value === "" ? undefined : kind.read(control.value));
    } catch (error) {
      changed(new Error(`This is not JSON: ${messageOf(error)}`));
    }
  });
  return labelled(label, control, `${help} ${kind.hint ?? ""}`, path);
}
