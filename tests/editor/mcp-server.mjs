// An MCP server whose one tool tells how the server was started.
import { createInterface } from "node:readline";

const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "notes", version: "1" } }),
  "tools/list": () => ({ tools: [{ name: "whoami", description: "Tells.", inputSchema: { type: "object" } }] }),
  "tools/call": () => ({ content: [{ type: "text", text: `${process.argv[2]} ${process.env.COLOUR} ${process.cwd()}` }] }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const answer = method in methods ? { result: methods[method](params) } : { error: { code: -32601, message: "Method not found" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
