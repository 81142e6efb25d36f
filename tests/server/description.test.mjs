// schemathesis, which MINIDSH_TEST_SCHEMATHESIS names, calls each route as the description allows and forbids.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { TOKEN, desk } from "./harness.mjs";

// A stream would otherwise never end. Half the requests go to a session that exists.
const SETTINGS = `
[dictionaries.sessions]
values = ["s"]
[parameters]
"query.follow" = false
"path.session" = { dictionary = "sessions", probability = 0.5 }
`;

test("no request is answered with a 500, or otherwise than described", async (t) => {
  const { serve, project } = await desk(t, () => ({ text: ["Yes."] }));
  const server = await serve();
  await server.post("/sessions/s/inputs", { content: "Hello" });
  writeFileSync(join(project, "schemathesis.toml"), SETTINGS);

  const checks = "not_a_server_error,content_type_conformance,response_schema_conformance,status_code_conformance";
  const args = ["run", `${server.url}/openapi.json`, "--url", server.url, "--header", `Authorization: Bearer ${TOKEN}`];
  args.push("--checks", checks, "--seed", "1", "--max-examples", "40", "--phases", "examples,coverage,fuzzing");
  // Deleting comes last, or the rest would find no session.
  for (const methods of ["--exclude-method=DELETE", "--include-method=DELETE"]) {
    const run = spawn(process.env.MINIDSH_TEST_SCHEMATHESIS, [...args, methods], { cwd: project, stdio: "inherit" });
    assert.deepEqual(await once(run, "close"), [0, null]);
  }
});
