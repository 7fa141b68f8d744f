/** @file Times each view's load with ten sessions stored and with 10,000, side by side: `node timing.js`. */

import { launch, World } from "./world.js";

const [SIZES, ROUNDS] = [[10, 10_000], 7];
const VIEWS = ["waiting", "hooks", "log", "sessions", "sessions/one?id=s0", "receipts"];

/**
 * Milliseconds from the start of a fresh page's navigation until its view is in the document with its data.
 * @param {import("playwright-core").Page} page
 * @param {string} view
 */
async function load(page, view) {
  const address = page.url().replace(/#.*/, `#${view}`);
  await page.goto("about:blank");
  await page.goto(address);
  return page.evaluate("shown");
}

function watchForView() {
  globalThis.shown = new Promise((resolve) => {
    const observer = new MutationObserver(() => document.querySelector("main h1") && resolve(performance.now()));
    observer.observe(document, { childList: true, subtree: true });
  });
}

const browser = await launch();
const worlds = SIZES.map(() => new World([]));
try {
  const pages = [];
  for (const [at, world] of worlds.entries()) {
    // Each session ends a turn, so it leaves a receipt too. Both logs are full.
    for (let number = 0; number < SIZES[at]; number++) {
      world.send("Stop", { session_id: `s${number}`, last_assistant_message: "Done." });
    }
    for (let number = 0; number < 100; number++) world.shell("ls", { session_id: "s0" });
    pages.push(await world.open(browser));
    await pages[at].addInitScript(watchForView);
  }
  console.log(`${"median ms with".padEnd(20)}${SIZES.map((size) => String(size).padStart(8)).join("")}   ratio`);
  for (const view of VIEWS) {
    const times = SIZES.map(() => []);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [at, page] of pages.entries()) times[at].push(await load(page, view));
    }
    const [few, many] = times.map((all) => all.sort((left, right) => left - right)[ROUNDS >> 1]);
    console.log(view.padEnd(20) + [few, many, many / few].map((figure) => figure.toFixed(2).padStart(8)).join(""));
  }
} finally {
  for (const world of worlds) await world.close();
  await browser.close();
}
