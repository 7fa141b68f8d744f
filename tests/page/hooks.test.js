/** @file Adding, editing and testing hooks, and watching them run. */

import assert from "node:assert/strict";
import fs from "node:fs";
import { pageTest, press, see } from "./suite.js";
import { assertAccessible, go } from "./world.js";

const NO_SUDO = {
  id: "no-sudo",
  event: "tool.before",
  when: { runs: ["sudo"] },
  do: "refuse",
  with: { reason: "No." },
};

pageTest("a template is tested, saved, and then seen to refuse a real event", [], async (world, page) => {
  await go(page, "Hooks");
  await see(page, "No hooks of your own yet");
  await press(page, "Add a hook");
  await see(page, "Pick a template");
  await assertAccessible(page);
  await page.getByRole("button", { name: "protect-main" }).click();
  await see(page, /A hook can refuse, ask you/);

  await page.getByLabel("Command", { exact: true }).fill("git push origin topic");
  await press(page, "Run test");
  await see(page, "when.branches does not hold");
  await page.getByLabel("Command", { exact: true }).fill("git push origin main");
  await press(page, "Run test");
  await see(page, "instead of changing main");
  await assertAccessible(page);
  assert.deepEqual(world.hooks(), []);
  await press(page, "Save");
  await page.getByRole("switch", { name: "protect-main" }).waitFor();
  await assertAccessible(page);

  await go(page, "Log");
  await see(page, "No hook has run yet");
  assert.equal(world.shell("git push origin main"), "deny");
  await page.locator("summary", { hasText: "protect-main" }).click();
  await see(page, "instead of changing main");
  await assertAccessible(page);
  world.shell("ls");
  await page.getByLabel("Decision").selectOption("refuse");
  await see(page, /^1 of \d runs match/);
});

pageTest("the form and the JSON keep in step, and an error stands at its field", [NO_SUDO], async (world, page) => {
  const file = `${world.home}/hooks.json`;
  fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace('"do"', '// Keep me.\n"do"'));
  await go(page, "Hooks");
  await page.getByRole("button", { name: "Edit no-sudo" }).click();
  await page.getByLabel("Tool", { exact: true }).fill("(");
  await page.locator('[data-path="when.tool"] [aria-invalid]').waitFor();
  await page.getByLabel("Tool", { exact: true }).fill("Bash");
  await press(page, "JSON");
  const box = page.getByLabel("The hook as JSON");
  assert.deepEqual(JSON.parse(await box.inputValue()).when, { runs: ["sudo"], tool: "Bash" });

  await box.fill("{");
  await press(page, "Save");
  await see(page.locator('[data-path="json"]'), "This is not JSON");
  await box.fill(JSON.stringify({ ...NO_SUDO, when: { runs: ["doas"] }, with: undefined }));
  await press(page, "Form");
  assert.equal(await page.getByLabel("Runs").inputValue(), "doas");
  await press(page, "Save");
  await see(page, "Saved no-sudo");
  assert.match(fs.readFileSync(file, "utf8"), /Keep me/);
  assert.equal(world.shell("doas ls"), "deny");
});

pageTest("an action's fields come from its manifest, and a hook can be kept in a project", [], async (world, page) => {
  await page.goto(page.url().replace(/#.*/, "#hooks/templates"));
  await press(page, "Start from nothing");
  await page.getByLabel("Action", { exact: true }).selectOption("context");
  await see(page, "What the model reads.");
  await page.getByLabel("Text (required)").fill("Use tabs.");
  await page.getByLabel("Keep it in").selectOption(world.project);
  await press(page, "Save");
  await page.getByRole("switch", { name: "context in the project storefront" }).waitFor();
  const reply = world.send("PreToolUse", { tool_name: "Bash", tool_input: { command: "make" } });
  assert.equal(reply.hookSpecificOutput.additionalContext, "Use tabs.");
  assert.deepEqual(world.hooks(), []);
});

pageTest("a hook is switched off and removed by keyboard", [NO_SUDO], async (world, page) => {
  await go(page, "Hooks");
  const saved = page.waitForResponse((response) => response.request().postData()?.includes('"ask":"change"'));
  await page.getByRole("switch", { name: "no-sudo" }).press("Space");
  await saved;
  assert.equal(world.hooks()[0].enabled, false);
  await page.locator('[data-key^="no-sudo"]:not([checked])').waitFor();
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await see(page, "Remove no-sudo?");
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await see(page, "No hooks of your own yet");
  assert.deepEqual(world.hooks(), []);
});

pageTest("a judge's pass is drafted into an approve entry", [], async (world, page) => {
  const line = "ls && cargo test --workspace | tail -5";
  assert.equal(world.shell(line), undefined);
  await go(page, "Log");
  await page.locator("summary", { hasText: "judge" }).click();
  await press(page, "Approve this from now on…");
  assert.equal(await page.getByLabel("Approve", { exact: true }).inputValue(), "cargo test");
  assert.equal(world.shell(line), undefined);
  await press(page, "Save");
  await see(page, "Saved judge");
  assert.equal(world.shell(line), "allow");
});

pageTest("a pass that no entry would mend offers none", [], async (world, page) => {
  world.shell("RUSTC_WRAPPER=x cargo publish");
  await go(page, "Log");
  await page.locator("summary", { hasText: "judge" }).click();
  await page.locator(".note.plain").first().waitFor();
  assert.equal(await page.getByRole("button", { name: "Approve this from now on…" }).count(), 0);
});

const unnamed = (reason) => ({ event: "tool.before", do: "refuse", with: { reason } });

pageTest("a draft outlasts a look elsewhere, and never lands on another hook", [unnamed("A")], async (world, page) => {
  await go(page, "Hooks");
  await page.getByRole("button", { name: "Edit refuse-1" }).click();
  await page.getByLabel("Reason").fill("Edited.");
  await go(page, "Log");
  await page.goBack();
  assert.equal(await page.getByLabel("Reason").inputValue(), "Edited.");
  const hooks = [unnamed("B"), unnamed("A")];
  fs.writeFileSync(`${world.home}/hooks.json`, JSON.stringify({ hooks }));
  await press(page, "Save");
  await see(page, /was changed, moved or removed meanwhile/);
  assert.deepEqual(world.hooks(), hooks);
});
