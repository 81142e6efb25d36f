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
async function start(t, { home, cwd, url, model = ["--model", "m"], clientCapabilities = {} }) {
  const flags = ["--provider", "openai", ...model, "--base-url", url, "--sandbox", "off"];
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
    hello: await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities }),
    request: (method, params) => agent.request(method, params),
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

const valuesOf = ({ configOptions }) => Object.fromEntries(configOptions.map((option) => [option.category, option.currentValue]));
const updatesOf = (editor, kind) => editor.updates.filter((update) => update.sessionUpdate === kind);

test("the model, the effort and the mode are options", limit, async (t) => {
  const here = await world(t, [call("write_file", { path: "b.txt", content: "b" }), say("Done.")]);
  const editor = await start(t, here);
  const opened = await editor.request("session/new", { cwd: here.cwd, mcpServers: [] });
  const { sessionId } = opened;
  assert.deepEqual(valuesOf(opened), { mode: "ask", model: "openai/m", thought_level: "default" });
  assert.equal(opened.modes.currentModeId, "ask");
  for (const option of opened.configOptions) assert.ok(option.options.some(({ value }) => value === option.currentValue));

  const set = (configId, value) => editor.request("session/set_config_option", { sessionId, configId, value });
  await set("model", "openai/other");
  await editor.request("session/set_mode", { sessionId, modeId: "edit" });
  assert.deepEqual(valuesOf(await set("effort", "low")), { mode: "edit", model: "openai/other", thought_level: "low" });
  await assert.rejects(set("mode", "wild"), { code: -32602 });
  await assert.rejects(set("colour", "teal"), { code: -32602 });

  assert.equal(await editor.prompt(sessionId, "Write"), "end_turn");
  assert.deepEqual([editor.asked, here.requests[0].model, here.requests[0].reasoning_effort], [[], "other", "low"]);
});

test("with no model the editor is told to sign in, and can go on once it has", limit, async (t) => {
  const here = await world(t, []);
  const editor = await start(t, { ...here, model: [], clientCapabilities: { auth: { terminal: true } } });
  const [inTerminal, fromSettings] = editor.hello.authMethods;
  assert.deepEqual([inTerminal.type, inTerminal.args], ["terminal", ["--setup"]]);
  await assert.rejects(editor.open(), { code: -32000, message: /no model is set/ });
  await assert.rejects(editor.request("authenticate", { methodId: fromSettings.id }), { code: -32000 });

  writeFileSync(join(here.home, "config.toml"), "model = 'm'");
  await editor.request("authenticate", { methodId: fromSettings.id });
  assert.ok(await editor.open());
});

test("sessions are listed, resumed without a replay, and deleted", limit, async (t) => {
  const here = await world(t, [say("One."), say("Two.")]);
  const editor = await start(t, here);
  const sessionId = await editor.open();
  await editor.prompt(sessionId, "First\nof two lines");
  await editor.quit();

  const again = await start(t, here);
  const list = async (cwd) => (await again.request("session/list", { cwd })).sessions;
  const [listed] = await list(here.cwd);
  assert.deepEqual([listed.sessionId, listed.cwd, listed.title], [sessionId, here.cwd, "First"]);
  assert.ok(Math.abs(Date.parse(listed.updatedAt) - Date.now()) < limit.timeout);
  assert.deepEqual(await list(here.home), []);
  await assert.rejects(again.request("session/list", { cursor: "?" }), { code: -32602 });

  await again.request("session/resume", { sessionId, cwd: here.cwd, mcpServers: [] });
  await again.prompt(sessionId, "Second");
  assert.deepEqual(again.story(), ["Two."]);
  assert.match(JSON.stringify(here.requests[1].messages), /First.*One.*Second/);

  await again.request("session/delete", { sessionId });
  await again.request("session/delete", { sessionId });
  assert.deepEqual(await list(undefined), []);
});

test("slash commands are announced and run, and a plan is shown", limit, async (t) => {
  const here = await world(t, [call("propose_plan", { plan: "1. Look\n2. Mend" }), say("Done.")]);
  mkdirSync(join(here.cwd, ".claude/commands"), { recursive: true });
  writeFileSync(join(here.cwd, ".claude/commands/fix.md"), "Fix issue $1.");
  const editor = await start(t, here);
  const announced = new Promise((done) => (editor.onUpdate = (update) => update.availableCommands && done(update.availableCommands)));
  const session = await editor.open();
  const names = (await announced).map(({ name }) => name);
  assert.deepEqual(["fix", "compact", "new"].map((name) => names.includes(name)), [true, true, false]);

  assert.equal(await editor.prompt(session, "/mode plan"), "end_turn");
  assert.deepEqual([editor.story(), here.requests.length], [["```\nthe mode is plan\n```"], 0]);

  assert.equal(await editor.prompt(session, "/fix 7"), "end_turn");
  assert.match(JSON.stringify(here.requests[0].messages), /Fix issue 7\./);
  assert.deepEqual(updatesOf(editor, "plan").map(({ entries }) => entries.map(({ content }) => content)), [["Look", "Mend"], []]);
  assert.equal(updatesOf(editor, "current_mode_update").at(-1).currentModeId, "auto");
});
