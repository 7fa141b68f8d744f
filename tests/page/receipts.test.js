/** @file Receipts, the capture settings and the doctor. */

import assert from "node:assert/strict";
import { pageTest, press, see } from "./suite.js";
import { assertAccessible, go } from "./world.js";

pageTest("a turn's receipt is listed, and the log verifies", [], async (world, page) => {
  await go(page, "Receipts");
  await see(page, "No receipts yet");
  world.send("UserPromptSubmit", { prompt: "Fix it.", prompt_id: "1" });
  world.send("Stop", { last_assistant_message: "Done.", prompt_id: "1" });
  await see(page.getByRole("table"), JSON.parse(world.barbless(["receipts", "list", "--json"]))[0].id);
  await press(page, "Verify");
  await see(page, "The log verifies: 1 receipt.");
  await see(page, /checks? passed/);
  await assertAccessible(page);
});

pageTest("capture goes on only once it is confirmed", [], async (world, page) => {
  const isOn = () => JSON.parse(world.barbless(["capture", "--json"])).settings.content;
  await go(page, "Receipts");
  await page.getByRole("switch", { name: "Capture content" }).click();
  await press(page, "Cancel");
  await page.getByRole("switch", { name: "Capture content", checked: false }).click();
  assert.equal(isOn(), false);
  await press(page, "Turn on");
  await page.locator('[data-key="Capture content"][checked]').waitFor();
  assert.equal(isOn(), true);
});
