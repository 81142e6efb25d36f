// A local MCP server whose one tool tells how the server was started.
import { createInterface } from "node:readline";
import { answer } from "./mcp.mjs";

for await (const line of createInterface({ input: process.stdin })) {
  const reply = answer(JSON.parse(line), `${process.argv[2]} ${process.env.COLOUR} ${process.cwd()}`);
  if (reply) console.log(reply);
}
