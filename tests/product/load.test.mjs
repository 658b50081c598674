// Many parallel calls: bounded memory and threads, and a response for each.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Client } from "../../extension/engine/client.ts";
import { generateSource, FIND_TARGET as intent, TARGET } from "../curation/fixtures.mjs";
import { findEngineProcess } from "../harness/processes.mjs";
import { createSandbox, listToolResults, THRESH_BIN } from "../harness/thresh.mjs";

const LINUX_ONLY = { skip: process.platform !== "linux" };
/** Raise it with a release build to measure. */
const CALL_COUNT = Number(process.env.THRESH_TEST_CALL_COUNT ?? 30);
const MAX_PEAK_MEGABYTES = 300;

const readStatus = (pid, field) =>
  Number(new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]);

test("parallel reads and commands all get their excerpt within the memory limit", LINUX_ONLY, async (t) => {
  const tools = Array.from({ length: CALL_COUNT }, (_, index) =>
    index % 5
      ? { name: "read", args: { path: "app.py", intent } }
      : { name: "bash", args: { command: "cat app.py", intent } },
  );
  const box = await createSandbox(t, {
    timeoutMs: 900_000,
    settings: { compaction: { enabled: false }, thresh: { context: { enabled: false } } },
    files: { "work/app.py": generateSource(3500) },
    script: [{ tools }, { text: "done" }],
  });
  const pi = box.rpc();
  await pi.prompt("go");
  const peakMegabytes = readStatus(findEngineProcess(pi.pid).pid, "VmHWM") / 1024;
  t.diagnostic(`peak RSS for ${CALL_COUNT} calls: ${Math.round(peakMegabytes)} MB`);
  const excerpts = listToolResults(box.requests.at(-1)).filter(
    (result) => result.includes(TARGET) && /id=o/.test(result),
  );
  assert.equal(excerpts.length, CALL_COUNT);
  assert.ok(peakMegabytes < MAX_PEAK_MEGABYTES, `${peakMegabytes} MB`);
});

test("more curate calls than may run at once all pass through a nested expand and the curator model", async (t) => {
  const box = await createSandbox(t, {
    settings: { thresh: { curator: { model: "fake/small", timeoutMs: 60_000 } } },
    files: { "work/app.py": generateSource() },
    script: [
      { model: "small", text: "401-402", times: "always" },
      { tools: Array(20).fill({ name: "read", args: { path: "app.py", intent } }) },
      { text: "done" },
    ],
  });
  await box.print(["go"]);
  assert.equal(box.requests.filter(({ body }) => body.model === "small").length, 20);
  assert.equal(listToolResults(box.requests.at(-1)).filter((result) => result.includes(TARGET)).length, 20);
});

test("a queued call has no thread and no timeout, and can be cancelled", LINUX_ONLY, async (t) => {
  const box = await createSandbox(t);
  process.env.THRESH_BIN = THRESH_BIN;
  const client = new Client(() => ({}));
  t.after(() => client.close());
  const session = {
    ...{ id: "session", process: "1", file: "session.jsonl", cwd: box.cwd, agentDir: box.agentDir },
    ...{ hasUi: false, model: null, activeTools: ["expand"], settings: {} },
  };
  const gate = Promise.withResolvers();
  let startedCount = 0;
  const emptyBranch = { isIncremental: false, entries: [] };
  const host = { "context/branch": () => (startedCount++ ? emptyBranch : gate.promise) };
  const requestExpansion = (options) =>
    client
      .call("tool", { name: "expand", args: { id: "f-0000" } }, session, { host, ...options })
      .catch((error) => error.message);

  t.mock.timers.enable({ apis: ["setTimeout"] });
  const controller = new AbortController();
  const calls = Array.from({ length: 1000 }, (_, index) => requestExpansion(index ? { timeoutMs: 1000 } : {}));
  const cancelledCall = requestExpansion({ signal: controller.signal });
  controller.abort();
  assert.equal(await cancelledCall, "cancelled");
  t.mock.timers.tick(60_000);
  assert.ok(readStatus(findEngineProcess(process.pid).pid, "Threads") < 10);

  gate.resolve(emptyBranch);
  assert.deepEqual(
    new Set(await Promise.all(calls)),
    new Set(["there is no folded call f-0000; such an id works only inside its own Pi session"]),
  );
  assert.equal(startedCount, 1000);
});
