// Errors, aborts and crashes in the turn that attempts a fold batch.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { createGate } from "../harness/fake-model.mjs";
import { findEngineProcess } from "../harness/processes.mjs";
import { createSandbox, waitUntil } from "../harness/thresh.mjs";
import {
  ANTHROPIC,
  assertAccepted,
  generateSources,
  scriptAnchor,
  scriptRead,
  scriptReads,
  serializeMessages,
} from "./support.mjs";

const FOLDED_TAG = "<folded_calls>";
const listFoldedFlags = (box) => box.requests.map((request) => serializeMessages(request).includes(FOLDED_TAG));
const hasEdits = (box) => box.readSessionEntries().some((entry) => entry.replacement?.content);

for (const [status, attemptCount] of [
  [409, 1],
  [500, 2],
]) {
  test(`a fold batch that always gets status ${status} is rolled back, regardless of the message`, async (t) => {
    const rejection = { has: FOLDED_TAG, status, text: "the template wants another order", times: "always" };
    const script = [rejection, scriptRead(0), scriptAnchor("a"), scriptRead(0), { text: "done" }];
    const box = await createSandbox(t, { script, files: generateSources(1), settings: { retry: { baseDelayMs: 1 } } });
    const run = await box.print(["go"]);
    assert.deepEqual([run.code, run.stdout.trim()], [0, "done"]);
    assert.deepEqual(listFoldedFlags(box), [false, false, ...Array(attemptCount).fill(true), false, false]);
  });
}

test("an error that also occurs without the fold batch causes no backoff", async (t) => {
  const script = [scriptRead(0), scriptAnchor("a"), { status: 401, text: "expired", times: 2 }, { text: "done" }];
  const box = await createSandbox(t, { script, files: generateSources(1) });
  const pi = box.rpc();
  await pi.prompt("go");
  await pi.prompt("signed in again");
  assert.deepEqual(listFoldedFlags(box), [false, false, true, false, true]);
});

test("a fold batch is not committed if the request is aborted before the response", async (t) => {
  const gate = createGate();
  const script = [scriptRead(0), scriptAnchor("a"), { text: "slow", gate }, { text: "done" }];
  const box = await createSandbox(t, { script, files: generateSources(1) });
  const pi = box.rpc(ANTHROPIC);
  await pi.send({ type: "prompt", message: "go" });
  await gate.reached;
  await pi.send({ type: "abort" });
  assert.ok(!hasEdits(box));
  await pi.prompt("again");
  assert.ok(hasEdits(box));
  assertAccepted(box);
});

test("a fold batch is committed if the engine is killed during the request", async (t) => {
  const gate = createGate();
  const script = [scriptRead(0), scriptAnchor("a"), scriptRead(1, { gate }), { text: "done" }];
  const box = await createSandbox(t, { script, files: generateSources(2) });
  const pi = box.rpc(ANTHROPIC);
  const settled = pi.prompt("go");
  await gate.reached;
  process.kill(findEngineProcess(pi.pid).pid, "SIGKILL");
  await waitUntil(() => !findEngineProcess(pi.pid));
  gate.release();
  await settled;
  assert.deepEqual(listFoldedFlags(box), [false, false, true, true]);
  assertAccepted(box);
});

test("a fold batch is rolled back if the engine is killed before the provider rejects it", async (t) => {
  const gate = createGate();
  const script = [{ has: FOLDED_TAG, status: 400, gate }, scriptRead(0), scriptAnchor("a"), { text: "done" }];
  const box = await createSandbox(t, { script, files: generateSources(1) });
  const pi = box.rpc();
  const settled = pi.prompt("go");
  await gate.reached;
  process.kill(findEngineProcess(pi.pid).pid, "SIGKILL");
  await waitUntil(() => !findEngineProcess(pi.pid));
  gate.release();
  await settled;
  assert.deepEqual(listFoldedFlags(box), [false, false, true, false]);
});

test("a session truncated within a batch's edits is valid and retains all assistant text", async (t) => {
  const script = [scriptRead(0, { text: "said-0" }), scriptAnchor("a"), { text: "done", times: "always" }];
  const box = await createSandbox(t, { script, files: generateSources(1) });
  await box.print(["go"]);
  const entries = box.readSessionEntries();
  const retainedEntries = entries.slice(0, entries.findIndex((entry) => entry.replacement === null) + 1);
  box.write("truncated.jsonl", retainedEntries.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
  await box.print(["--session", join(box.root, "truncated.jsonl"), "again"]);
  assert.match(serializeMessages(box.requests[3]), /said-0/);
  assertAccepted(box);
});

test("a folded result that another extension restores is omitted again", async (t) => {
  const pruner = `export default (pi) => {
    const pruned = new Set();
    pi.on("turn_end", ({ entries }, { sessionManager }) => {
      const results = sessionManager.getBranch().filter(({ message }) => message?.role === "toolResult");
      const due = results.slice(0, -4).filter(({ id }) => !pruned.has(id) && pruned.add(id));
      const edits = due.map(({ id }) => ({ type: "context_edit", targetId: id, replacement: { content: "[pruned]" } }));
      return { entries: [...entries, ...edits] };
    });
  };`;
  const script = [...scriptReads(0, 3), scriptAnchor("a"), ...scriptReads(3, 9), { text: "done" }];
  const box = await createSandbox(t, {
    script,
    files: { ...generateSources(9, 150), "agent/extensions/pruner.ts": pruner },
  });
  assert.equal((await box.print(["go"])).stdout, "done\n");
  assertAccepted(box);
  assert.match(serializeMessages(box.requests.at(-1)), /\[pruned\]/);
});
