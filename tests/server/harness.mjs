// Runs `minidsh serve` against a stand-in model, both on loopback.
// MINIDSH_BIN names the command, and MINIDSH_TEST_NPM the folder in which the npm packages are.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export const TOKEN = "a-token-for-the-tests";
export const require = createRequire(join(process.env.MINIDSH_TEST_NPM ?? process.cwd(), "/"));

/** The model calls a tool when told `NAME {ARGUMENTS}` on the prompt's last line. Otherwise it echoes. */
export function obedient(messages) {
  const isNote = (message) => message.content?.startsWith("The user interrupted");
  const last = messages.findLast((message) => message.role !== "system" && !isNote(message));
  if (last.role === "tool") return { text: ["The tool ", "has answered."] };
  const [, name, args] = last.content.match(/^(\w+) (\{.*\})$/m) ?? [];
  return name ? { name, args } : { text: ["You said: ", last.content] };
}

/** A piece of text may be a promise, which holds the rest back, or `null`, which cuts the stream. */
async function startModel(t, script) {
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(404).end();
    const { messages } = await json(request);
    const { text = [], name, args } = script(messages);
    const send = (delta, finish_reason, usage) =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }], usage })}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const piece of text) {
      const content = await piece;
      if (content === null) return response.destroy();
      send({ content });
    }
    if (name) send({ tool_calls: [{ index: 0, id: "c", type: "function", function: { name, arguments: args } }] });
    send({}, name ? "tool_calls" : "stop", { prompt_tokens: 600 + 150 * messages.length, completion_tokens: 40 });
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/v1`;
}

/** A home, a project and a model, in which to start processes. */
export async function desk(t, script = obedient) {
  const root = mkdtempSync(join(tmpdir(), "minidsh-serve-"));
  const project = join(root, "project");
  mkdirSync(project);
  const children = [];
  t.after(async () => {
    await Promise.all(children.map((child) => child.stop("SIGKILL")));
    rmSync(root, { recursive: true });
  });
  const model = ["--provider", "openai", "--model", "m", "--sandbox", "off", "--base-url", await startModel(t, script)];

  const start = (args, variables = {}) => {
    const env = { PATH: process.env.PATH, HOME: root, MINIDSH_HOME: join(root, "home"), MINIDSH_TOKEN: TOKEN, ...variables };
    const child = spawn(process.env.MINIDSH_BIN, args, { cwd: project, env, stdio: ["ignore", "ignore", "pipe"] });
    const ended = once(child, "close").then(([code]) => code);
    const handle = { printed: "", ended, stop: (signal) => (child.kill(signal), ended) };
    child.stderr.on("data", (text) => (handle.printed += text));
    children.push(handle);
    return handle;
  };

  const serve = async ({ flags = model, port = 0, variables } = {}) => {
    const server = start(["serve", "--listen", String(port), ...flags], variables);
    await until(() => server.printed.includes("console:"), () => server.printed);
    const url = server.printed.match(/serving (\S+)/)[1];
    const request = (path, options = {}) =>
      fetch(url + path, { ...options, headers: { authorization: `Bearer ${TOKEN}`, ...options.headers } });
    const post = async (path, body) => (await request(path, { method: "POST", body: JSON.stringify(body) })).json();
    return Object.assign(server, { url, port: new URL(url).port, request, post });
  };

  const read = (name) => {
    try {
      return readFileSync(join(project, name), "utf8");
    } catch {
      return undefined;
    }
  };
  return { project, model, start, serve, read };
}

export async function until(holds, explain = () => String(holds)) {
  for (let tries = 0; tries < 3000; tries++) {
    if (await holds()) return;
    await sleep(20);
  }
  throw new Error(`gave up waiting: ${explain()}`);
}
