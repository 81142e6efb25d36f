// `minidsh serve` as a process: its token, its stop, and what it takes up at its start.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { desk, until } from "./harness.mjs";

const shell = (command) => `shell ${JSON.stringify({ command })}`;

test("with no token given, one is made, and a guessable one is refused", async (t) => {
  const { serve, start, model } = await desk(t);
  const server = await serve({ variables: { MINIDSH_TOKEN: "" } });
  const authorization = `Bearer ${server.printed.match(/token: (\w+)/)[1]}`;
  assert.equal((await server.request("/sessions")).status, 401);
  assert.equal((await server.request("/sessions", { headers: { authorization } })).status, 200);

  assert.equal(await start(["serve", "--listen", "0", ...model], { MINIDSH_TOKEN: "secret" }).ended, 2);
});

test("SIGTERM lets the step end, and the next server finishes the turn", async (t) => {
  const { serve, model, read } = await desk(t);
  const flags = [...model, "--permissions", "all"];
  const server = await serve({ flags });
  const asked = server.post("/sessions/s/inputs", { id: "a", content: shell("touch began; sleep 1; echo x >>count") });
  await until(() => read("began") !== undefined);

  assert.equal(await server.stop("SIGTERM"), 0);
  assert.equal((await asked).code, "shutting_down");
  const outcome = await (await (await serve({ flags })).request("/sessions/s/inputs/a")).json();
  assert.deepEqual([outcome.text, read("count")], ["The tool has answered.", "x\n"]);
});

test("a run that was killed does not go on because a server starts", async (t) => {
  const { serve, start, model, read } = await desk(t);
  const run = start(["run", shell("touch began; sleep 30"), "--session", "old", "--permissions", "all", ...model]);
  await until(() => read("began") !== undefined);
  await run.stop("SIGKILL");

  const server = await serve();
  assert.equal((await server.post("/sessions/old/approvals/none", { approved: true })).code, "refused");
  await sleep(1000);
  assert.equal((await (await server.request("/sessions/old")).json()).status, "running");
  assert.equal((await server.post("/sessions/old/resume", {})).status, "done");
});

test("a run's turn that was approved here is finished after a restart", async (t) => {
  const { serve, start, model, read } = await desk(t);
  assert.equal(await start(["run", shell("touch began; sleep 30"), "--session", "s", ...model]).ended, 3);
  const server = await serve();
  const { waiting } = await (await server.request("/sessions/s")).json();
  await server.post(`/sessions/s/approvals/${waiting[0].id}?wait=false`, { id: "yes", approved: true });
  await until(() => read("began") !== undefined);
  await server.stop("SIGKILL");

  assert.equal((await (await (await serve()).request("/sessions/s/inputs/yes")).json()).status, "done");
});

test("a subagent's call is approved through its parent, and only there", async (t) => {
  const server = await (await desk(t)).serve();
  const { waiting } = await server.post("/sessions/s/inputs", { content: `task ${JSON.stringify({ prompt: shell("true") })}` });
  const log = await (await server.request("/sessions/s/events?internals=true&follow=false")).text();
  const [, child] = log.match(/"session":"([^"]+)"/);

  const direct = await server.post(`/sessions/${child}/approvals/${waiting[0].id.split("/")[1]}`, { approved: true });
  assert.match(direct.message, /use its parent, s/);
  assert.equal((await server.request(`/sessions/${child}`, { method: "DELETE" })).status, 422);
  assert.equal((await server.post(`/sessions/s/approvals/${waiting[0].id}`, { approved: true })).status, "done");
});
