/** @file Pictures of every view in both themes, with made-up projects: `node screenshots.js FOLDER`. */

import path from "node:path";
import { go, launch, World } from "./world.js";

const world = new World([]);
const browser = await launch();
try {
  for (const name of ["protect-main", "keep-env-unread", "npm-to-pnpm", "ping-when-waiting"]) {
    world.barbless(["hooks", "add", "--template", name]);
  }
  const billing = world.repository("billing-api", "main");
  const reason = "Migrations run in production.";
  const when = { files: ["migrations/**"] };
  world.setHooks([{ id: "ask-migrations", event: "tool.before", when, do: "ask", with: { reason } }], billing);
  const other = { cwd: billing, session_id: "7c1f02aa-5d0e-4b1b-9d57-1f6f3c0de421", turn_id: "1" };
  for (const line of ["rg TODO src", "git push origin main", "cargo test --workspace"])
    world.shell(line, other, "codex");
  const transcript_path = world.transcript("session-1", ["Plan", "Explore"]);
  world.send("UserPromptSubmit", { prompt: "Fix the cart.", prompt_id: "1", transcript_path });
  for (const line of ["git status", "cat .env", "npm install", "git diff --stat | tail -5"]) world.shell(line);
  world.send("Stop", { last_assistant_message: "Done.", prompt_id: "1" });
  world.propose("add", "--template", "ping-when-done");

  const page = await world.open(browser);
  /** @param {string} name */
  const shoot = async (name) => {
    for (const [colorScheme, width] of [
      ["light", 1200],
      ["dark", 1200],
      ["light", 390],
    ]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 720 });
      await page.screenshot({
        path: path.join(process.argv[2], `${name}-${colorScheme}-${width}.png`),
        fullPage: true,
      });
    }
    await page.setViewportSize({ width: 1200, height: 720 });
  };
  await shoot("waiting");
  await page.getByRole("button", { name: "Review" }).click();
  await page.getByRole("dialog").waitFor();
  await shoot("review");
  await page.keyboard.press("Escape");
  await go(page, "Log");
  await page.locator("summary", { hasText: "judge" }).filter({ hasText: "cargo" }).click();
  await shoot("log");
  await go(page, "Sessions");
  await shoot("sessions");
  await page.getByRole("link", { name: "storefront" }).click();
  await page.getByText("Timeline").waitFor();
  await shoot("session");
  await go(page, "Receipts");
  await page.getByText(/checks? passed/).waitFor();
  await shoot("receipts");
  await go(page, "Hooks");
  await shoot("hooks");
  await page.getByRole("button", { name: "Add a hook" }).click();
  await page.getByText("Pick a template").waitFor();
  await shoot("templates");
  await page.getByRole("button", { name: "ask-before-push" }).click();
  await page.getByRole("button", { name: "Run test" }).click();
  await page.getByText("It ran in").waitFor();
  await shoot("editor");
} finally {
  await world.close();
  await browser.close();
}
