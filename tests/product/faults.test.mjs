import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  buildLog,
  extractOutputId,
  FAILURE,
  FIND_TARGET,
  generateSource,
  startSession,
  TARGET,
  WHY,
} from "../curation/fixtures.mjs";
import { createGate } from "../harness/fake-model.mjs";
import { findEngineProcess, findProcess } from "../harness/processes.mjs";
import { waitUntil } from "../harness/thresh.mjs";

const files = { "work/app.py": generateSource(), "work/build.log": buildLog() };
const read = ["read", { path: "app.py", intent: FIND_TARGET }];
const reloadExtension = {
  "agent/extensions/reload.ts":
    'export default (pi) => pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() });',
};
// The gate is never released.
const blockedCurator = {
  script: [{ model: "small", text: "1", gate: createGate(), times: "always" }],
  settings: { thresh: { curator: { model: "fake/small", timeoutMs: 60_000 } } },
};

for (const signal of ["SIGKILL", "SIGSTOP"]) {
  test(`after ${signal} to the engine a command runs once, gives Pi's result, and the next call has a new engine`, async (t) => {
    const { box, pi } = await startSession(t, { files, ...blockedCurator });
    const result = pi.use("bash", { command: "echo run >> runs; cat build.log", intent: WHY });
    await waitUntil(() => box.requests.some(({ body }) => body.model === "small"));
    const { pid } = findEngineProcess(pi.pid);
    process.kill(pid, signal);
    assert.equal(await result, buildLog());
    assert.equal(readFileSync(join(box.cwd, "runs"), "utf8"), "run\n");
    await waitUntil(() => !findProcess(pid));
    await pi.command("/curator-model local");
    assert.match(await pi.use(...read), /id=o\d+/);
    assert.equal(pi.notices().filter((notice) => notice.includes("engine failed")).length, 1);
  });
}

test("Esc cancels the curator request", async (t) => {
  const { box, pi } = await startSession(t, { files, ...blockedCurator });
  const result = pi.use(...read);
  await waitUntil(() => box.requests.some(({ body }) => body.model === "small"));
  await pi.send({ type: "abort" });
  await result;
  const end = pi.events.find(({ type, toolName }) => type === "tool_execution_end" && toolName === "read");
  assert.ok(end.result.content[0].text.includes(TARGET));
  assert.deepEqual(pi.notices(), []);
});

test("/new during a call terminates the old engine, and the new session works", async (t) => {
  const { box, pi } = await startSession(t, { files, ...blockedCurator });
  pi.use(...read).catch(() => {});
  await waitUntil(() => box.requests.some(({ body }) => body.model === "small"));
  const { pid } = findEngineProcess(pi.pid);
  await pi.send({ type: "new_session" });
  await waitUntil(() => !findProcess(pid));
  await pi.command("/curator-model local");
  assert.match(await pi.use(...read), /id=o\d+/);
  assert.deepEqual(
    pi.events.filter(({ type }) => type === "extension_error"),
    [],
  );
});

test("/reload starts a new engine, which has the saved outputs even under --no-session", async (t) => {
  const { pi } = await startSession(t, { files: { ...files, ...reloadExtension }, args: ["--no-session"] });
  const id = extractOutputId(await pi.use(...read));
  const { pid } = findEngineProcess(pi.pid);
  await pi.command("/again");
  await waitUntil(() => !findProcess(pid));
  await pi.send({ type: "new_session" });
  assert.match(await pi.use("expand", { id, lines: "1" }), /def load_apple_0/);
  assert.match(await pi.use(...read), /id=o\d+/);
});

test("the engine exits when Pi is killed", async (t) => {
  const { pi } = await startSession(t, { files });
  await pi.use(...read);
  const { pid } = findEngineProcess(pi.pid);
  process.kill(pi.pid, "SIGKILL");
  await waitUntil(() => !findProcess(pid));
});

test("a usage log on a full disk does not affect the result", {
  skip: !existsSync("/dev/full") && "needs /dev/full",
}, async (t) => {
  const { box, pi } = await startSession(t, { files });
  mkdirSync(join(box.agentDir, "curated-tools"));
  symlinkSync("/dev/full", join(box.agentDir, "curated-tools/token-usage.jsonl"));
  assert.ok((await pi.use("bash", { command: "cat build.log; false", intent: WHY })).includes(FAILURE));
});
