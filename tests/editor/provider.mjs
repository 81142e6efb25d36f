// A stand-in for a Chat Completions server, on the loopback address.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

export const say = (...pieces) => ({ deltas: pieces.map((content) => ({ content })), finish: "stop" });
/** Says something, and then never finishes. */
export const stall = (content) => ({ deltas: [{ content }] });
export const call = (name, args) => ({
  deltas: [{ tool_calls: [{ index: 0, id: "c", type: "function", function: { name, arguments: JSON.stringify(args) } }] }],
  finish: "tool_calls",
});

/** Gives the replies in `script` in order, and keeps each request's body. */
export async function provider(t, script) {
  const requests = [];
  const server = createServer(async (request, response) => {
    if (request.url !== "/v1/chat/completions" || script.length === 0) return response.writeHead(404).end();
    requests.push(await json(request));
    const { deltas, finish } = script.shift();
    const send = (event) => response.write(`data: ${JSON.stringify(event)}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const delta of deltas) send({ choices: [{ index: 0, delta }] });
    if (!finish) return;
    send({ choices: [{ index: 0, delta: {}, finish_reason: finish }], usage: { prompt_tokens: 90, completion_tokens: 10 } });
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { requests, url: `http://127.0.0.1:${server.address().port}/v1` };
}
