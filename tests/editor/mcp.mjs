/** The reply of an MCP server whose one tool says `text`. A notification gets none. */
export function answer({ id, method, params }, text) {
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "notes", version: "1" } },
    "tools/list": { tools: [{ name: "whoami", description: "Tells.", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text }] },
  }[method];
  const outcome = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  return id === undefined ? undefined : JSON.stringify({ jsonrpc: "2.0", id, ...outcome });
}
