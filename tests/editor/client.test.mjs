// `minidsh acp`, driven by the protocol's official TypeScript client.
import * as acp from "@agentclientprotocol/sdk";
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { Readable, Writable } from "node:stream";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { answer } from "./mcp.mjs";
import { call, provider, say, stall } from "./provider.mjs";

const limit = { timeout: 60_000 };
const choose = (kind) => ({ options }) => ({ outcome: "selected", optionId: options.find((option) => option.kind === kind).optionId });

/** A home, a workspace and a provider. */
async function world(t, script) {
  const root = realpathSync(mkdtempSync("world-"));
  const [home, cwd] = ["home", "work space"].map((name) => join(root, name));
  [home, cwd].forEach((folder) => mkdirSync(folder));
  return { home, cwd, ...(await provider(t, script)) };
}

/** Starts the command, from a folder that is not the workspace, and connects to it. */
async function start(t, { home, cwd, url }) {
  const flags = ["--provider", "openai", "--model", "m", "--base-url", url, "--sandbox", "off"];
  const env = { PATH: process.env.PATH, HOME: home, MINIDSH_HOME: home };
  const child = spawn(process.env.MINIDSH_BIN, ["acp", ...flags], { cwd: home, env, stdio: ["pipe", "pipe", "inherit"] });
  t.after(() => child.kill());
  const editor = { updates: [], asked: [], answer: choose("allow_once"), onUpdate() {} };
  const { agent } = acp
    .client({ name: "test" })
    .onNotification("session/update", ({ params }) => void (editor.updates.push(params.update), editor.onUpdate(params.update)))
    .onRequest("session/request_permission", async ({ params }) => (editor.asked.push(params), { outcome: await editor.answer(params) }))
    .connect(acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  return Object.assign(editor, {
    hello: await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} }),
    open: async (mcpServers = []) => (await agent.request("session/new", { cwd, mcpServers })).sessionId,
    load: (sessionId) => agent.request("session/load", { sessionId, cwd, mcpServers: [] }),
    prompt: async (sessionId, text) => (await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] })).stopReason,
    cancel: (sessionId) => agent.notify("session/cancel", { sessionId }),
    quit: async () => (child.stdin.end(), (await once(child, "exit"))[0]),
    kill: () => (child.kill("SIGKILL"), once(child, "exit")),
    /** Takes the updates so far, each as its text, title or status. */
    story: () => editor.updates.splice(0).flatMap((update) => update.content?.text ?? update.title ?? update.status ?? []),
  });
}

test("a prompt with a permission request, a cancel and a reload", limit, async (t) => {
  const edit = call("edit_file", { path: "a.txt", old: "two", new: "três" });
  const here = await world(t, [edit, say("It is ", "done."), stall("Let me think"), say("Still here.")]);
  const file = join(here.cwd, "a.txt");
  writeFileSync(file, "one\ntwo\n");
  const editor = await start(t, here);
  assert.deepEqual([editor.hello.protocolVersion, editor.hello.agentCapabilities.loadSession], [1, true]);
  const session = await editor.open();

  editor.answer = (request) => {
    assert.equal(readFileSync(file, "utf8"), "one\ntwo\n");
    return choose("allow_once")(request);
  };
  assert.equal(await editor.prompt(session, "Edit it"), "end_turn");
  const diff = { type: "diff", path: file, oldText: "one\ntwo\n", newText: "one\ntrês\n" };
  assert.deepEqual(editor.asked.map(({ toolCall }) => toolCall.content[0]), [diff]);
  assert.equal(readFileSync(file, "utf8"), diff.newText);
  assert.equal(editor.updates.find((update) => update.sessionUpdate === "usage_update").used, 100);
  assert.deepEqual(editor.story(), ["edit_file a.txt", "in_progress", "completed", "It is ", "done."]);

  editor.onUpdate = () => editor.cancel(session);
  assert.equal(await editor.prompt(session, "Think"), "cancelled");
  assert.equal(await editor.quit(), 0);

  const again = await start(t, here);
  await again.load(session);
  assert.deepEqual(again.updates.find((update) => update.status === "completed").content, [diff]);
  assert.deepEqual(again.story(), ["Edit it", "edit_file a.txt", "in_progress", "completed", "It is done.", "Think", "Let me think"]);
  assert.equal(await again.prompt(session, "Hello?"), "end_turn");
  assert.match(JSON.stringify(here.requests.at(-1).messages), /Edit it.*It is done.*Let me think.*Hello\?/);

  const env = { HOME: here.home, MINIDSH_HOME: here.home };
  for (const format of ["--html", "--markdown"]) {
    const page = execFileSync(process.env.MINIDSH_BIN, ["sessions", "export", session, format], { env, encoding: "utf8" });
    assert.match(page, /Edit it.*Approved after.*\+três.*Ended: interrupted.*Still here/s);
  }
});

test("a command is cancelled while it asks, and while it runs", limit, async (t) => {
  const here = await world(t, [call("shell", { command: "touch ran" }), call("shell", { command: "echo began; sleep 600" })]);
  const editor = await start(t, here);
  const session = await editor.open();
  editor.answer = async () => (await editor.cancel(session), { outcome: "cancelled" });
  assert.equal(await editor.prompt(session, "Touch"), "cancelled");
  assert.deepEqual([editor.story(), existsSync(join(here.cwd, "ran"))], [["touch ran", "failed"], false]);

  editor.answer = choose("allow_once");
  editor.onUpdate = (update) => update.content?.[0]?.content.text === "```\nbegan\n```" && editor.cancel(session);
  assert.equal(await editor.prompt(session, "Sleep"), "cancelled");
  assert.deepEqual(editor.story(), ["echo began; sleep 600", "in_progress", "failed"]);
});

test("a session is loaded after a crash in the middle of a permission request", limit, async (t) => {
  const here = await world(t, [call("write_file", { path: "b.txt", content: "b" }), say("Fine.")]);
  const editor = await start(t, here);
  const session = await editor.open();
  let killed;
  editor.answer = () => ((killed = editor.kill()), new Promise(() => {}));
  await assert.rejects(editor.prompt(session, "Write"));
  await killed;

  const again = await start(t, here);
  await again.load(session);
  assert.equal(await again.prompt(session, "Never mind"), "end_turn");
  assert.deepEqual([again.story(), existsSync(join(here.cwd, "b.txt"))], [["Write", "write_file b.txt", "failed", "Fine."], false]);
});

test("the editor's MCP server is started as it says", limit, async (t) => {
  const here = await world(t, [call("notes__whoami", {}), say("Told.")]);
  const editor = await start(t, here);
  const server = { name: "notes", command: process.execPath, args: [resolve("mcp-server.mjs"), "first"], env: [{ name: "COLOUR", value: "teal" }] };
  assert.equal(await editor.prompt(await editor.open([server]), "Ask it"), "end_turn");
  assert.equal(here.requests[1].messages.at(-1).content, `first teal ${here.cwd}`);
});

test("the editor's remote MCP server gets its headers", limit, async (t) => {
  const remote = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const reply = answer(await json(request), request.headers["x-colour"]);
    response.writeHead(reply ? 200 : 202, { "content-type": "application/json" }).end(reply);
  });
  await once(remote.listen(0, "127.0.0.1"), "listening");
  t.after(() => remote.close().closeAllConnections());
  const here = await world(t, [call("notes__whoami", {}), say("Told.")]);
  const editor = await start(t, here);
  const server = { type: "http", name: "notes", url: `http://127.0.0.1:${remote.address().port}/`, headers: [{ name: "X-Colour", value: "teal" }] };
  assert.equal(await editor.prompt(await editor.open([server]), "Ask it"), "end_turn");
  assert.equal(here.requests[1].messages.at(-1).content, "teal");
});

test("loading a session that does not exist is an error", limit, async (t) => {
  const editor = await start(t, await world(t, []));
  await assert.rejects(editor.load("absent"), /there is no session "absent"/);
});
