/** @file Deciding on proposals and projects. */

import assert from "node:assert/strict";
import { pageTest, press, see } from "./suite.js";
import { assertAccessible } from "./world.js";

/** @param {string} program */
const refusing = (program) => ({ id: "stop", event: "tool.before", when: { runs: [program] }, do: "refuse" });

pageTest("one proposal is rejected and another allowed", [], async (world, page) => {
  await see(page, "Nothing waits for you");
  await assertAccessible(page);
  world.propose("add", "--template", "ping-when-done");
  world.propose("add", "no-make", "--event", "tool.before", "--runs", "make", "--do", "refuse");
  await see(page, "show desktop notifications");
  await see(page, /\+ +"id": "no-make"/);
  await assertAccessible(page);

  await press(page.getByRole("article").filter({ hasText: "ping-when-done" }), "Reject");
  await page.getByText("Add ping-when-done").waitFor({ state: "detached" });
  assert.equal(world.shell("make"), undefined);
  await press(page, "Allow");
  await see(page, "Nothing waits for you");
  assert.deepEqual(
    world.hooks().map((hook) => hook.id),
    ["no-make"],
  );
  assert.equal(world.shell("make"), "deny");
});

pageTest("a proposal whose outcome has changed is shown again", [refusing("make")], async (world, page) => {
  world.propose("rm", "stop");
  await see(page, '"make"');
  world.setHooks([refusing("terraform")]);
  await press(page, "Allow");
  await see(page, "no longer as they were shown");
  await see(page, '"terraform"');
  assert.equal(world.hooks().length, 1);
  await press(page, "Allow");
  await see(page, "Nothing waits for you");
  assert.deepEqual(world.hooks(), []);
});

pageTest("a project is allowed only as it was reviewed", [], async (world, page) => {
  const cwd = world.repository("billing", "main");
  world.setHooks([refusing("make")], cwd);
  assert.equal(world.shell("make", { cwd }), undefined);
  await press(page, "Review billing");
  await see(page, "stop the agent, or ask you");
  await assertAccessible(page);

  world.setHooks([refusing("make"), { event: "prompt", do: "context", with: { text: "Added later." } }], cwd);
  await press(page, "Allow");
  await see(page, "changed since they were shown");
  await see(page, "tell the model things");
  assert.equal(world.shell("make", { cwd }), undefined);
  await press(page, "Allow");
  await see(page, "Nothing waits for you");
  assert.equal(world.shell("make", { cwd }), "deny");
});
