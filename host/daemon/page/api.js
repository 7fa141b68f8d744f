/** @file Talks to the daemon. The cookie rides along by itself; the key is kept where only this origin can read it. */

/** @import { Answers } from "./types.js" */

const KEY = "barbless-page-key";

/** The visit is over, or never began. */
export class SignedOut extends Error {}

/**
 * @param {string} route
 * @param {unknown} body
 */
async function post(route, body) {
  const headers = { "content-type": "application/json", [KEY]: localStorage.getItem(KEY) ?? "" };
  const response = await fetch(route, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The daemon does not answer. Run `barbless ui` for a new link.");
  });
  if (response.status === 401) throw new SignedOut("This visit is over. Run `barbless ui` for a new link.");
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/**
 * Spends a link's code. If it is spent already, an earlier visit may still be good.
 * @param {string} code
 */
export async function enter(code) {
  const key = await post("enter", code).catch(() => null);
  if (key) localStorage.setItem(KEY, key);
}

/**
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {object} [details]
 * @returns {Promise<Answers[Name]>}
 */
export async function ask(name, details) {
  if (!localStorage.getItem(KEY)) throw new SignedOut();
  const { value, error } = await post("api", { ask: name, ...details });
  if (error !== undefined) throw new Error(error.charAt(0).toUpperCase() + error.slice(1));
  return value;
}
