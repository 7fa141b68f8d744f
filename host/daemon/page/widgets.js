/** @file Small pieces that several views use. */

/** @import { Attributes, Child } from "./dom.js" */
/** @import { Tone } from "./types.js" */
import { h, svg } from "./dom.js";

const ICONS = {
  waiting: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  hooks: "M16 7v9a4.5 4.5 0 0 1-9 0v-3M16 7a2 2 0 1 0 0-4a2 2 0 0 0 0 4",
  log: "M4 6h1M9 6h11M4 12h1M9 12h11M4 18h1M9 18h11",
  sessions: "M3 12h4l3-7l4 14l3-7h4",
  receipts: "M6 3h12v18l-3-2l-3 2l-3-2l-3 2zM9.5 8h5M9.5 12h5",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
}

/**
 * Text in which `backticks` mark code.
 * @param {string} text
 */
export function prose(text) {
  return text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? h("code", "", part) : part));
}

/**
 * @param {Tone} tone
 * @param {string} text
 */
export const badge = (tone, text) => h("span", `badge ${tone}`, text);

/**
 * @param {Tone} tone
 * @param {string} text
 */
export const note = (tone, text) => h("p", { class: `note ${tone}`, role: tone === "bad" && "alert" }, prose(text));

/** @type {Record<string, Tone>} */
const DECISIONS = { approve: "good", ask: "warn", refuse: "bad", error: "bad" };

/** @param {string} decision */
export const decisionBadge = (decision) => badge(DECISIONS[decision] ?? "plain", decision);

/**
 * A view's title, a line on what it is for, and its main controls.
 * @param {string} title
 * @param {string} about
 * @param {Child[]} controls
 */
export function heading(title, about, ...controls) {
  return h("div", "row", h("div", "grow", h("h1", "", title), h("p", "soft", prose(about))), ...controls);
}

/**
 * What a view shows while it has nothing to list.
 * @param {keyof typeof ICONS} name
 * @param {string} title
 * @param {string} next What to do next.
 */
export function empty(name, title, next) {
  return h("div", "card stack empty", icon(name), h("h2", "", title), h("p", "soft", prose(next)));
}

/**
 * Labelled values. Those with no value are left out.
 * @param {Record<string, Child>} entries
 */
export function facts(entries) {
  const present = Object.entries(entries).filter(([, value]) => value);
  return h("dl", "facts", ...present.map(([name, value]) => [h("dt", "", name), h("dd", "", value)]));
}

/**
 * @param {string} label
 * @param {string[]} columns
 * @param {Child[][]} rows
 */
export function table(label, columns, rows) {
  const head = h("tr", "", ...columns.map((column) => h("th", { scope: "col" }, column)));
  const body = rows.map((cells) => h("tr", "", ...cells.map((cell) => h("td", "", cell))));
  const region = { class: "card scroll", role: "group", "aria-label": label, tabindex: 0 };
  return h("div", region, h("table", "", h("thead", "", head), h("tbody", "", body)));
}

/** @param {string} text A unified diff. */
export function diff(text) {
  /** @type {Record<string, Tone>} */
  const tones = { "+": "good", "-": "bad", "@": "plain", "\\": "plain" };
  const lines = text.trimEnd().split(/\r?\n/);
  return h("pre", "diff", ...lines.map((line) => h("span", tones[line.charAt(0)], line)));
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * @param {Tone} tone
 * @param {string} text
 */
export function toast(tone, text) {
  const element = h("p", `toast ${tone}`, prose(text));
  document.getElementById("toasts")?.replaceChildren(element);
  setTimeout(() => element.remove(), tone === "bad" ? 12_000 : 4000);
}

/** Has the present view fetch its data again now. */
export const refreshNow = () => dispatchEvent(new Event("refresh"));

/**
 * A button that ignores presses while its action runs, and tells of a failure.
 * @param {Child} label
 * @param {() => unknown} action
 * @param {Attributes} [attributes]
 */
export function button(label, action, attributes) {
  const element = h("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", async ({ detail: clicks }) => {
    // The second half of a double click could land on the next thing to allow, which has moved up unread.
    if (element.ariaDisabled || (clicks > 1 && element.classList.contains("primary"))) return;
    element.ariaDisabled = "true";
    try {
      await action();
    } catch (error) {
      toast("bad", messageOf(error));
    }
    element.ariaDisabled = null;
  });
  return element;
}

/**
 * @param {string} label
 * @param {boolean} on
 * @param {(on: boolean) => Promise<unknown>} set Gives false if the owner thought better of it.
 */
export function toggle(label, on, set) {
  const attributes = { type: "checkbox", role: "switch", class: "switch", "aria-label": label, "data-key": label };
  const input = h("input", { ...attributes, checked: on });
  input.addEventListener("change", async () => {
    const done = await set(input.checked).catch((error) => {
      toast("bad", messageOf(error));
      return false;
    });
    if (done === false) input.checked = on;
    refreshNow();
  });
  return input;
}

/**
 * Opens a modal dialog, which is gone once it closes. Focus starts at its title, so that no stray key decides.
 * @param {string} title
 * @param {Child[]} content
 */
export function dialog(title, ...content) {
  const top = h("h2", { tabindex: -1, autofocus: true }, title);
  const element = h("dialog", { "aria-label": title }, h("div", "stack", top, ...content));
  element.addEventListener("close", () => element.remove());
  document.body.append(element);
  element.showModal();
  return element;
}

/**
 * @param {string} question
 * @param {string} consequence
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
export function confirmed(question, consequence, verb) {
  const cancel = button("Cancel", () => element.close());
  const accept = button(verb, () => element.close("yes"), { class: "danger" });
  const element = dialog(question, h("p", "soft", prose(consequence)), h("div", "row actions", cancel, accept));
  element.classList.add("narrow");
  return new Promise((resolve) => element.addEventListener("close", () => resolve(element.returnValue === "yes")));
}

/**
 * Steps through a list that comes newest first, a page at a time.
 * @template Item
 * @param {number} size
 * @param {(last: Item) => unknown} markOf Where the page after an item begins.
 */
export function pager(size, markOf) {
  /** Where each page that led here began. */
  const marks = /** @type {unknown[]} */ ([]);
  let next = /** @type {unknown} */ (undefined);
  const step = (/** @type {boolean} */ forth) => {
    if (!forth) marks.pop();
    else if (next !== undefined) marks.push(next);
    next = undefined;
    refreshNow();
  };
  const [newer, older] = [button("Newer", () => step(false)), button("Older", () => step(true))];
  const element = h("div", "row actions", newer, older);
  return {
    element,
    /** @param {(mark: unknown, limit: number) => Promise<Item[]>} fetch */
    async load(fetch) {
      const items = await fetch(marks.at(-1), size + 1);
      const last = items[size - 1];
      next = last && items.length > size ? markOf(last) : undefined;
      [newer.disabled, older.disabled] = [marks.length === 0, next === undefined];
      element.hidden = newer.disabled && older.disabled;
      return items.slice(0, size);
    },
  };
}
