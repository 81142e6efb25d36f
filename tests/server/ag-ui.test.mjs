// The official AG-UI client, which checks each event and their order.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { TOKEN, desk, require } from "./harness.mjs";

const { HttpAgent } = require("@ag-ui/client");

const connect = (server) =>
  new HttpAgent({ url: `${server.url}/ag-ui`, threadId: "thread", headers: { authorization: `Bearer ${TOKEN}` } });
const story = (agent) =>
  agent.messages.map((message) => `${message.role}: ${message.toolCalls?.[0].function.name ?? message.content}`);
const resolve = (agent, payload) =>
  agent.runAgent({ resume: [{ interruptId: agent.pendingInterrupts[0].id, status: "resolved", payload }] });

test("a tool call is approved after a restart", async (t) => {
  const { serve, read } = await desk(t);
  const server = await serve();
  const agent = connect(server);
  const prompt = 'shell {"command":"echo x >>count; echo counted"}';
  agent.addMessage({ id: "m1", role: "user", content: prompt });
  await agent.runAgent();
  assert.equal(agent.pendingInterrupts[0].toolCallId, agent.messages[1].toolCalls[0].id);

  await server.stop("SIGKILL");
  await serve({ port: server.port });
  await resolve(agent, { approved: true });

  assert.deepEqual(story(agent), [`user: ${prompt}`, "assistant: shell", "tool: counted\n[exit status 0]", "assistant: The tool has answered."]);
  assert.deepEqual([agent.pendingInterrupts, read("count")], [[], "x\n"]);

  const anotherTab = connect(server);
  await anotherTab.runAgent();
  assert.deepEqual(story(anotherTab), story(agent));
});

test("a question is an interrupt, and one that is dismissed ends the turn", async (t) => {
  const agent = connect(await (await desk(t)).serve());
  const content = 'ask_user {"question":"Which?","choices":["red","blue"]}';
  agent.addMessage({ id: "m1", role: "user", content });
  await agent.runAgent();
  assert.deepEqual(agent.pendingInterrupts[0].responseSchema.enum, ["red", "blue"]);
  await resolve(agent, "blue");
  assert.equal(story(agent)[2], "tool: The user answered: blue");

  agent.addMessage({ id: "m2", role: "user", content });
  await agent.runAgent();
  agent.addMessage({ id: "m3", role: "user", content: "Never mind." });
  await agent.runAgent({ resume: [{ interruptId: agent.pendingInterrupts[0].id, status: "cancelled" }] });
  assert.equal(story(agent).at(-1), "assistant: You said: Never mind.");
});

test("the text of a request that broke off does not stay", async (t) => {
  const replies = [() => ["A false", sleep(200, null)], () => ["A true ", sleep(200, "start.")]];
  const agent = connect(await (await desk(t, () => ({ text: replies.shift()() }))).serve());
  agent.addMessage({ id: "m1", role: "user", content: "Go." });
  const deltas = [];
  await agent.runAgent({}, { onTextMessageContentEvent: ({ event }) => void deltas.push(event.delta) });

  assert.equal(deltas[0], "A false");
  assert.deepEqual(story(agent), ["user: Go.", "assistant: A true start."]);
});
