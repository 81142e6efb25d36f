// The console in Chromium. With MINIDSH_TEST_PICTURES set, screenshots are left in that folder.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { TOKEN, desk, obedient, require, until } from "./harness.mjs";

const { chromium } = require("playwright-core");

async function browse(t, url, options = {}) {
  const executablePath = execSync("command -v chromium", { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage(options);
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  t.after(async () => {
    await browser.close();
    assert.deepEqual(errors, []);
  });
  page.setDefaultTimeout(15000);
  await page.goto(url);
  return page;
}

const signedIn = (t, server, query = "", options = {}) => browse(t, `${server.url}/console${query}#token=${TOKEN}`, options);
const button = (page, name) => page.getByRole("button", { name, exact: true });

test("one signs in once, and edits and approves by keyboard", async (t) => {
  const { serve, read } = await desk(t);
  const server = await serve();
  await server.post("/sessions/s/inputs", { content: 'shell {"command":"echo model >out"}' });
  const page = await browse(t, server.url);

  await page.getByLabel("Token").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("does not take that token").waitFor();
  await page.keyboard.type(`${TOKEN}\n`);
  await page.getByText("See and edit the arguments").press("Enter");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Control+A");
  await page.keyboard.type('{"command": "echo edited >out"}');

  // Another card arrives, which must cost this one neither its text, its focus nor its place.
  await server.post("/sessions/later/inputs", { content: 'ask_user {"question":"Which?","choices":["red","blue"]}' });
  await button(page, "blue").waitFor();
  assert.equal(await page.locator(".waits").first().getAttribute("data-session"), "s");
  for (const key of ["Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await until(() => read("out") === "edited\n");

  await page.reload();
  await button(page, "blue").click();
  await page.getByText("Nothing waits.").waitFor();
});

test("a card that has slid under the pointer is not approved in another's place", async (t) => {
  const server = await (await desk(t)).serve();
  for (const id of ["lower", "upper"]) await server.post(`/sessions/${id}/inputs`, { content: 'shell {"command":"true"}' });
  const page = await signedIn(t, server);
  await button(page, "Deny").first().waitFor();

  await page.evaluate(() => {
    const clickAgain = () => document.querySelector("[value=approve]").click();
    new MutationObserver(clickAgain).observe(document.querySelector("#view"), { childList: true });
  });
  await button(page, "Deny").first().click();
  await page.getByText("only just come here").waitFor();
  assert.equal((await (await server.request("/sessions/lower")).json()).status, "suspended");
});

test("a session streams, can be cancelled, and goes on after a restart", async (t) => {
  const never = new Promise(() => {});
  const script = (messages) => (messages.at(-1).content === "Stall." ? { text: ["Half a", never] } : obedient(messages));
  const { serve } = await desk(t, script);
  const server = await serve();
  const page = await signedIn(t, server, "?view=sessions");
  const write = async (text) => {
    await page.getByLabel("Message").fill(text);
    await page.keyboard.press("Control+Enter");
  };

  await write("Stall.");
  await page.locator("#draft", { hasText: "Half a" }).waitFor();
  await button(page, "Cancel").click();
  await button(page, "Resume").waitFor();
  assert.equal(await page.locator("#draft").textContent(), "");

  await server.stop("SIGKILL");
  await page.getByText("Reconnecting…").waitFor();
  await serve({ port: server.port });
  await write("Still there?");
  await page.locator("main").getByText("You said: Still there?").waitFor();
  await button(page, "What the model saw").last().click();
  await page.locator("dialog .message.new", { hasText: "Still there?" }).waitFor();
});

test("text stays text, and nothing is loaded from elsewhere", async (t) => {
  const server = await (await desk(t)).serve();
  const markup = `</textarea></title><img class=planted src=x>'"\u202e`;
  await server.post("/sessions/a/inputs", { content: `${markup}\nshell ${JSON.stringify({ command: markup })}` });
  await server.post("/sessions/b/inputs", { content: `ask_user ${JSON.stringify({ question: markup, choices: [markup] })}` });
  const page = await signedIn(t, server);
  const origins = new Set();
  page.on("request", (request) => origins.add(new URL(request.url()).origin));

  for (const query of ["?view=sessions", "?session=a", "?session=b", ""]) {
    await page.goto(`${server.url}/console${query}`);
    await page.getByText("<img class=planted").first().waitFor();
    assert.equal(await page.locator(".planted").count(), 0, query);
    assert.ok(!(await page.locator("body").innerText()).includes("\u202e"), query);
  }
  assert.deepEqual([...origins], [server.url]);

  await page.locator("[value=choice]").click();
  await until(async () => (await (await server.request("/sessions/b")).json()).status === "done");
});

test("another site's page can neither read nor post", async (t) => {
  const server = await (await desk(t)).serve();
  const page = await signedIn(t, server);
  await page.getByText("Nothing waits.").waitFor();
  const other = createServer((_, response) => response.end("another site"));
  await once(other.listen(0, "127.0.0.1"), "listening");
  t.after(() => other.close().closeAllConnections());

  await page.goto(`http://127.0.0.1:${other.address().port}`);
  const couldRead = await page.evaluate(async (url) => {
    const post = { method: "POST", mode: "no-cors", credentials: "include", body: '{"content":"Hi"}' };
    await fetch(`${url}/sessions/s/inputs`, post).catch(() => {});
    return fetch(`${url}/sessions`, { credentials: "include" }).then(() => true, () => false);
  }, server.url);
  assert.equal(couldRead, false);
  assert.equal((await server.request("/sessions/s")).status, 404);
});

test("every view fits a phone and a desk, in light and dark", async (t) => {
  const calls = {
    "Round the invoice's total once, not on each line.": [
      "edit_file",
      { path: "total.py", old: "    return sum(round(line.price * rate, 2) for line in lines)", new: "    exact = sum(line.price * rate for line in lines)\n    return round(exact, 2)" },
    ],
    "Publish the release.": ["shell", { command: "git push origin v2.4.0" }],
    "Add a cache to the price list.": ["ask_user", { question: "How long may a price be out of date?", choices: ["a minute", "an hour", "a day"] }],
  };
  const script = (messages) => {
    const [name, args] = calls[messages.at(-1).content] ?? [];
    return name ? { name, args: JSON.stringify(args) } : obedient(messages);
  };
  const { serve, project } = await desk(t, script);
  writeFileSync(join(project, "total.py"), "def total(lines, rate):\n    return sum(round(line.price * rate, 2) for line in lines)\n");
  const server = await serve();
  for (const [number, content] of ["Hello.", ...Object.keys(calls).reverse()].entries()) {
    await server.post(`/sessions/s${number}/inputs`, { content });
  }

  for (const [width, colorScheme] of [[1100, "light"], [390, "dark"]]) {
    const page = await signedIn(t, server, "", { viewport: { width, height: 800 }, colorScheme });
    for (const [name, query] of [["inbox", ""], ["sessions", "?view=sessions"], ["session", "?session=s3"]]) {
      await page.goto(`${server.url}/console${query}`);
      await page.locator("#view h1").waitFor();
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, name);
      const folder = process.env.MINIDSH_TEST_PICTURES;
      if (folder) await page.screenshot({ path: join(folder, `${name}-${width}.png`), fullPage: true });
    }
  }
});
