// Background runs in the real Pi under seeded random messages, stops and engine kills.
//   node bench/subagent-faults.mjs [runs]
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { findEngineProcess } from "../tests/harness/processes.mjs";
import { createSandbox, waitUntil } from "../tests/harness/thresh.mjs";
import {
  FINAL_REPLY,
  listChildProcesses,
  listChildRequests,
  listResultMessages,
  listRunIds,
  scriptChildReply,
  scriptDelegation,
  WITHOUT_STANDBY,
} from "../tests/subagents/support.mjs";
import { table } from "./common.mjs";

const RUN_COUNT = Number(process.argv[2]) || 200;
const BATCH_SIZE = 4;
const TIMEOUT_MS = 120_000;

let seed = 1;
function drawInteger(limit) {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed % limit;
}

const tasks = Array.from({ length: BATCH_SIZE }, () => ({ agent: "scout", task: "work" }));
const script = [
  scriptDelegation({ tasks, background: true }, "DELEGATE", { times: "always" }),
  scriptChildReply("Task: work", { text: "task answer", delayMs: 500, times: "always" }),
  scriptChildReply(": more", { text: "message answer", times: "always" }),
  FINAL_REPLY,
];
const box = await createSandbox(null, { script, settings: WITHOUT_STANDBY, timeoutMs: 3_600_000 });
const pi = box.rpc();
const listStartedKeys = () =>
  box.readSessionEntries().flatMap((entry) => (entry.customType === "thresh-runs" ? entry.data.background : []));
const listDeliveredKeys = () =>
  box.readSessionEntries().flatMap((entry) => (entry.customType === "thresh-subagent" ? entry.details.delivered : []));
const counts = { Runs: 0, Messages: 0, Stops: 0, "Engine kills": 0 };
try {
  for (; counts.Runs < RUN_COUNT; counts.Runs += BATCH_SIZE) {
    const requestCount = listChildRequests(box).length;
    await pi.prompt("DELEGATE");
    if (drawInteger(4) > 0) await waitUntil(() => listChildRequests(box).length > requestCount, TIMEOUT_MS);
    for (const id of listRunIds(box).slice(-BATCH_SIZE)) {
      await sleep(drawInteger(400));
      const choice = drawInteger(12);
      const engine = choice === 0 && findEngineProcess(pi.pid);
      if (engine) process.kill(engine.pid, "SIGKILL");
      else if (choice < 6) await pi.prompt(`/subagents message ${id} more`);
      else if (choice < 9) await pi.prompt(`/subagents stop ${id}`);
      if (choice < 9) counts[engine ? "Engine kills" : choice < 6 ? "Messages" : "Stops"]++;
    }
    await waitUntil(() => listDeliveredKeys().length >= listStartedKeys().length, TIMEOUT_MS);
    await waitUntil(() => listChildProcesses(box).length === 0, TIMEOUT_MS);
    await waitUntil(async () => !(await pi.send({ type: "get_state" })).data.isStreaming, TIMEOUT_MS);
  }
  assert.deepEqual(listDeliveredKeys().sort(), listStartedKeys().sort());
  const costKeys = box.readSessionEntries().flatMap((entry) => (entry.type === "usage" ? [entry.note] : []));
  assert.equal(new Set(costKeys).size, costKeys.length);
  for (const result of listResultMessages(box).flatMap((message) => message.split(/^(?=Subagent r)/m))) {
    const [, state] = /is (\w+)\.$/m.exec(result);
    assert.match(result, /is (done\.\n(task|message) answer|stopped|interrupted)/);
    counts[state] = (counts[state] ?? 0) + 1;
  }
  table("Every result was delivered once, and no process was left", Object.keys(counts), [Object.values(counts)]);
} finally {
  await box.close();
}
