/** @file Sessions, their subagents and their timelines. */

import assert from "node:assert/strict";
import { pageTest, press, see } from "./suite.js";
import { assertAccessible, go } from "./world.js";

pageTest("a session appears live, with its totals, subagents and timeline", [], async (world, page) => {
  await go(page, "Sessions");
  await see(page, "No sessions yet");
  const cwd = world.repository("billing", "<marquee>topic</marquee>");
  const session = { cwd, transcript_path: world.transcript("session-1", ["Explore"]) };
  world.send("UserPromptSubmit", { ...session, prompt: "Fix it." });
  for (const line of ["ls", "git status", "rm -rf ~"]) world.shell(line, session);
  const row = page.getByRole("row", { name: "billing" });
  await see(row, "<marquee>topic</marquee>");
  await see(page.locator(".card", { hasText: "Prompts saved" }).locator(".figure"), /^2$/);
  await see(page.locator(".card", { hasText: "Commands stopped" }).locator(".figure"), /^1$/);
  await assertAccessible(page);

  await row.getByRole("link").click();
  await see(page, "Explore");
  await see(page.locator(".card", { hasText: "Output tokens" }), "1.6K");
  await see(page.getByRole("table"), "refuse");
  world.send("SessionEnd", session);
  await see(page.getByRole("heading", { level: 1 }), "completed");
  await assertAccessible(page);
  assert.equal(await page.locator("marquee").count(), 0);
});

pageTest("older sessions are a page away", [], async (world, page) => {
  for (let number = 0; number < 13; number++) world.send("SessionStart", { session_id: `s${number}` });
  await go(page, "Sessions");
  const oldest = page.locator('a[data-key="s0"]');
  assert.equal(await oldest.count(), 0);
  await press(page, "Older");
  await oldest.waitFor();
  assert.equal(await page.getByRole("table").getByRole("link").count(), 1);
  await press(page, "Newer");
  await oldest.waitFor({ state: "detached" });
});
