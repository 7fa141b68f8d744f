/** @file A scratch home with the real binaries, and Chromium on its page. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";

const TARGET = path.resolve(process.env.CARGO_TARGET_DIR ?? path.join(import.meta.dirname, "../../target"));
const PROGRAMS = path.join(TARGET, process.env.BARBLESS_TEST_PROFILE ?? "debug");
const PATIENCE = Number(process.env.BARBLESS_TEST_PATIENCE ?? 60_000);

/** Starts the Chromium that is on PATH, with its own use of the network off. */
export function launch() {
  const candidates = process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, "chromium"));
  const executablePath = candidates.find((file) => fs.existsSync(file));
  assert.ok(executablePath, "there is no chromium on PATH");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** A user's home folder with a barbless home in it. */
export class World {
  /** @param {object[]} [hooks] The owner's. */
  constructor(hooks) {
    this.folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "barbless-page-")));
    this.home = path.join(this.folder, ".barbless");
    this.project = this.repository("storefront", "checkout-redesign");
    // All suites share one code cache, or each test would compile the built-ins again.
    fs.mkdirSync(path.join(TARGET, "tmp/cache"), { recursive: true });
    fs.mkdirSync(this.home, { mode: 0o700 });
    fs.symlinkSync(path.join(TARGET, "tmp/cache"), path.join(this.home, "cache"));
    if (hooks) this.setHooks(hooks);
    this.daemon = JSON.parse(this.barbless(["daemon", "start", "--json"]));
  }

  /**
   * @param {string} program
   * @param {string[]} args
   * @param {{cwd?: string, env?: object, input?: string}} [options]
   */
  run(program, args, { cwd = this.project, env, input = "" } = {}) {
    const own = { HOME: this.folder, PATH: "/usr/bin:/bin", DBUS_SESSION_BUS_ADDRESS: `unix:path=${this.folder}/none` };
    return execFileSync(program, args, { cwd, input, env: { ...own, ...env }, encoding: "utf8", stdio: "pipe" });
  }

  /**
   * @param {string[]} args
   * @param {object} [options]
   */
  barbless(args, options) {
    return this.run(path.join(PROGRAMS, "barbless"), ["--home", this.home, ...args], options);
  }

  /**
   * Runs `barbless hooks` as an agent's shell would.
   * @param {string[]} args
   */
  propose(...args) {
    this.barbless(["hooks", ...args], { env: { CLAUDECODE: "1", CLAUDE_CODE_SESSION_ID: "session-1" } });
  }

  /**
   * @param {string} name
   * @param {string} branch
   */
  repository(name, branch) {
    const cwd = path.join(this.folder, "code", name);
    fs.mkdirSync(cwd, { recursive: true });
    this.run("git", ["init", "-q", "-b", branch], { cwd });
    return cwd;
  }

  /**
   * @param {object[]} hooks
   * @param {string} [project] By default they are the owner's.
   */
  setHooks(hooks, project = this.folder) {
    fs.mkdirSync(path.join(project, ".barbless"), { recursive: true });
    fs.writeFileSync(path.join(project, ".barbless/hooks.json"), `${JSON.stringify({ hooks }, null, 2)}\n`);
  }

  /** The owner's hooks as they are in the file. */
  hooks() {
    return JSON.parse(fs.readFileSync(path.join(this.home, "hooks.json"), "utf8")).hooks;
  }

  /**
   * Sends an event through the client, and gives the reply.
   * @param {string} event
   * @param {object} [fields]
   * @param {string} [agent]
   */
  send(event, fields, agent = "claude") {
    const payload = { hook_event_name: event, session_id: "session-1", cwd: this.project, ...fields };
    const args = ["--agent", agent, "--event", event, "--home", this.home];
    return JSON.parse(this.run(path.join(PROGRAMS, "barbless-hook"), args, { input: JSON.stringify(payload) }) || "{}");
  }

  /**
   * Sends the event before a shell line, which is never run, and gives the decision.
   * @param {string} command
   * @param {object} [fields]
   * @param {string} [agent]
   */
  shell(command, fields, agent) {
    const reply = this.send("PreToolUse", { tool_name: "Bash", tool_input: { command }, ...fields }, agent);
    return reply.hookSpecificOutput?.permissionDecision;
  }

  /**
   * Writes a Claude Code transcript in which each subagent starts the next, and gives its path.
   * @param {string} session
   * @param {string[]} subagents Their types.
   */
  transcript(session, subagents) {
    const base = path.join(this.folder, ".claude/projects/code", session);
    const usage = { input_tokens: 4200, output_tokens: 800, cache_read_input_tokens: 61_000 };
    /** @param {number} at */
    const line = (at) => {
      const message = { id: `message-${at}`, usage, content: [{ id: `call-${at}` }] };
      return `${JSON.stringify({ type: "assistant", message })}\n`;
    };
    fs.mkdirSync(`${base}/subagents`, { recursive: true });
    fs.writeFileSync(`${base}.jsonl`, line(0));
    for (const [at, agentType] of subagents.entries()) {
      const own = `${base}/subagents/agent-a${at}f3c9`;
      fs.writeFileSync(`${own}.jsonl`, line(at + 1));
      fs.writeFileSync(`${own}.meta.json`, JSON.stringify({ agentType, toolUseId: `call-${at}`, finished: true }));
    }
    return `${base}.jsonl`;
  }

  /** @returns {string} */
  link() {
    return JSON.parse(this.barbless(["ui", "--json"])).link;
  }

  /**
   * Opens the page in a profile of its own. `errors` collects what its console complains of.
   * @param {import("playwright-core").Browser} browser
   * @param {import("playwright-core").BrowserContextOptions} [options]
   */
  async open(browser, options) {
    this.context = await browser.newContext({ viewport: { width: 1200, height: 800 }, locale: "en-GB", ...options });
    this.context.setDefaultTimeout(PATIENCE);
    this.errors = [];
    const page = await this.context.newPage();
    page.on("console", (message) => message.type() === "error" && this.errors.push(message.text()));
    page.on("pageerror", (error) => this.errors.push(error.message));
    await page.goto(this.link());
    await page.getByRole("heading", { name: "Waiting for you" }).waitFor();
    return page;
  }

  async close() {
    await this.context?.close();
    this.barbless(["daemon", "stop", "--yes"]);
    fs.rmSync(this.folder, { recursive: true, maxRetries: 5 });
  }
}

/**
 * Follows a link of the navigation, and waits for its view.
 * @param {import("playwright-core").Page} page
 * @param {string} name
 */
export async function go(page, name) {
  await page.getByRole("navigation").getByRole("link", { name }).click();
  await page.getByRole("heading", { name, level: 1 }).waitFor();
}

/**
 * Asserts that axe finds nothing serious in either theme, and that a narrow window needs no sideways scrolling.
 * @param {import("playwright-core").Page} page
 */
export async function assertAccessible(page) {
  await page.evaluate(`globalThis.axe || (() => { ${axe.source} })()`);
  const size = page.viewportSize();
  for (const [colorScheme, width] of [
    ["dark", 360],
    ["light", size.width],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ ...size, width });
    const { violations } = await page.evaluate("axe.run({ preload: false })");
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    assert.deepEqual(
      serious.map(({ id, nodes }) => `${colorScheme} ${id}: ${nodes[0].html}`),
      [],
    );
    assert.ok((await page.evaluate("document.documentElement.scrollWidth")) <= width, `it is wider than ${width}`);
  }
}
