/** @file Runs each test in a world of its own, in one browser. */

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { launch, World } from "./world.js";

const browser = await launch();
after(() => browser.close());

/**
 * A test of the page, which fails on any error in its console that the test leaves in `world.errors`.
 * @param {string} name
 * @param {object[]} hooks The owner's.
 * @param {(world: World, page: import("playwright-core").Page) => Promise<void>} body
 */
export function pageTest(name, hooks, body) {
  test(name, async (context) => {
    const world = new World(hooks);
    context.after(() => world.close());
    await body(world, await world.open(browser));
    assert.deepEqual(world.errors, []);
  });
}

/**
 * @param {import("playwright-core").Page | import("playwright-core").Locator} within
 * @param {string} name
 */
export const press = (within, name) => within.getByRole("button", { name, exact: true }).click();

/**
 * Waits until a text is shown.
 * @param {import("playwright-core").Page | import("playwright-core").Locator} within
 * @param {string | RegExp} text
 */
export const see = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();
