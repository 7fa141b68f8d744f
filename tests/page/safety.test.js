/** @file Others' words stay text, and other origins stay out. */

import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { pageTest, press, see } from "./suite.js";
import { go } from "./world.js";

/** @param {string} name Valid in a branch's name too. */
const markup = (name) => `<img/src=x/onerror=alert(1)><marquee>${name}</marquee>`;

const HOOKS = [
  { id: markup("id"), event: "tool.before", do: "ask", with: { reason: "On {branch}" } },
  { id: "print", event: "tool.before", do: "run", with: { command: `echo '${markup("output")}'` } },
];

pageTest("markup in a command, a branch, an id and a plugin's output shows as text", HOOKS, async (world, page) => {
  const assertText = async (...names) => {
    for (const name of names) await see(page, markup(name));
    assert.equal(await page.locator("marquee, main img, dialog img").count(), 0);
  };
  const cwd = world.repository("<marquee>folder", markup("branch"));
  world.setHooks([{ id: markup("project"), event: "prompt", do: "refuse" }], cwd);
  world.shell(`echo '${markup("command")}' \u202e`, { cwd });
  world.propose("add", markup("proposal"), "--event", "prompt", "--do", "refuse");
  await assertText("proposal");
  await press(page, "Review <marquee>folder");
  await assertText("project");
  await press(page, "Not now");

  await go(page, "Hooks");
  await assertText("id", "output");
  await go(page, "Log");
  for (const row of await page.locator("summary").all()) await row.click();
  await assertText("command", "branch", "id", "output");
  await see(page, "\\u{202e}");
});

pageTest("another origin on loopback can neither read nor change anything", [], async (world, page) => {
  const ours = new URL(page.url()).origin;
  const cookies = [];
  const server = http.createServer((request, response) => {
    cookies.push(request.headers.cookie);
    response.end("<!doctype html><title>Another server</title>");
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const other = await world.context.newPage();
  await other.goto(`http://127.0.0.1:${server.address().port}/ui/api`);
  const [cookie] = cookies;
  assert.match(cookie, /^barbless-\d+=/, "the browser gives the other port our cookie");
  assert.deepEqual(await other.evaluate(() => [document.cookie, localStorage.length]), ["", 0]);

  // From the browser, even with the key in hand.
  const key = await page.evaluate(() => localStorage.getItem("barbless-page-key"));
  const hook = { event: "prompt", do: "refuse" };
  const body = JSON.stringify({ ask: "change", target: { scope: "owner" }, change: { change: "add", hook } });
  const headers = { "content-type": "application/json", "barbless-page-key": key };
  for (const mode of ["cors", "no-cors"]) {
    const request = [`${ours}/ui/api`, { method: "POST", mode, credentials: "include", headers, body }];
    const read = await other.evaluate(
      (call) =>
        fetch(...call).then(
          (reply) => reply.text(),
          () => "",
        ),
      request,
    );
    assert.equal(read, "");
  }
  await other.setContent(`<iframe src="${ours}/ui/"></iframe>`);
  assert.equal(await other.frames()[1].getByRole("navigation").count(), 0);

  // From the server, which has the cookie and can claim any origin.
  const status = async (route, given, sent = body) =>
    (await fetch(ours + route, { method: "POST", headers: { ...headers, cookie, ...given }, body: sent })).status;
  assert.equal(await status("/ui/api", { origin: ours, "barbless-page-key": cookie.split("=")[1] }), 401);
  assert.equal(await status("/ui/api", { origin: ours, cookie: "" }), 401);
  assert.equal(await status("/ui/api", { origin: new URL(other.url()).origin }), 403);
  assert.equal(await status("/ui/api", {}), 403);
  assert.deepEqual(world.hooks(), []);
  assert.equal(await status("/ui/api", { origin: ours }), 200, "with all three, the same request is good");
  server.close();
});

pageTest("a link works once", [], async (world, page) => {
  const link = world.link();
  for (const expected of ["Nothing waits for you", "Open a new link"]) {
    const context = await page.context().browser().newContext();
    const fresh = await context.newPage();
    await fresh.goto(link);
    await see(fresh, expected);
    assert.ok(!fresh.url().includes("enter"));
    await context.close();
  }
  const [{ httpOnly, sameSite }] = await world.context.cookies();
  assert.deepEqual([httpOnly, sameSite], [true, "Strict"]);
});
