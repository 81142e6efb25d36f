// Two servers in front of a worker, on the PostgreSQL and Temporal that `.ci/services` starts.
import assert from "node:assert/strict";
import { test } from "node:test";
import { desk, until } from "./harness.mjs";

const INPUTS = 12;

test("two replicas serve one session, while one is killed", async (t) => {
  const { serve, start, model, read } = await desk(t);
  const { MINIDSH_TEST_POSTGRES: store, MINIDSH_TEST_TEMPORAL: temporal } = process.env;
  const flags = ["--store", store, "--temporal", temporal, "--task-queue", "replicas"];
  start(["worker", ...flags, ...model, "--permissions", "all", "--ask-user"]);
  const doomed = await serve({ flags });
  const survivor = await serve({ flags });
  await survivor.post("/sessions/shared/inputs", { content: "Hello, replicas" });

  const follow = async (server, seqs) => {
    const response = await server.request("/sessions/shared/events", { headers: { "last-event-id": seqs.at(-1) ?? "" } });
    let unfinished = "";
    for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
      const lines = (unfinished + text).split("\n");
      unfinished = lines.pop();
      seqs.push(...lines.filter((line) => line.startsWith("id: ")).map((line) => Number(line.slice(4))));
    }
  };
  const steady = [];
  const moved = [];
  follow(survivor, steady).catch(() => {});
  follow(doomed, moved).catch(() => follow(survivor, moved)).catch(() => {});

  let repeats = 0;
  const ask = async (number) => {
    const input = { id: `i${number}`, content: `shell {"command":"echo ${number} >>effects; sleep 0.1; echo ${number}"}` };
    const first = [doomed, survivor][number % 2];
    return first.post("/sessions/shared/inputs", input).catch(() => {
      repeats++;
      return survivor.post("/sessions/shared/inputs", input);
    });
  };
  const numbers = [...Array(INPUTS).keys()];
  const outcomes = Promise.all(numbers.map(ask));
  await until(() => read("effects")?.split("\n").length > 3);
  await doomed.stop("SIGKILL");

  assert.deepEqual((await outcomes).map(({ id, status }) => [id, status]), numbers.map((number) => [`i${number}`, "done"]));
  assert.ok(repeats > 0, "no request was under way when the replica was killed");
  assert.deepEqual(read("effects").trim().split("\n").map(Number).sort((a, b) => a - b), numbers);

  const asked = await survivor.post("/sessions/shared/inputs", { content: 'ask_user {"question":"Sure?"}' });
  const { sessions } = await (await survivor.request("/sessions?search=REPLICAS")).json();
  assert.deepEqual(sessions.map(({ id, title }) => [id, title]), [["shared", "Hello, replicas"]]);
  assert.equal((await survivor.post(`/sessions/shared/deliveries/${asked.waiting[0].id}`, { value: "Yes" })).status, "done");

  const { seq } = await (await survivor.request("/sessions/shared")).json();
  for (const seqs of [steady, moved]) {
    await until(() => seqs.at(-1) === seq);
    assert.deepEqual(seqs, Array.from({ length: seq }, (_, index) => index + 1));
  }
  assert.equal(await survivor.stop("SIGTERM"), 0);
});
