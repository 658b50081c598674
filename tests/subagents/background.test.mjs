import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createGate } from "../harness/fake-model.mjs";
import { findEngineProcess } from "../harness/processes.mjs";
import { createSandbox, scriptToolCall, THRESH_BIN, waitUntil } from "../harness/thresh.mjs";
import {
  commitWorkingTree,
  FINAL_REPLY,
  getLastResult,
  LINUX_ONLY,
  listChildPis,
  listChildProcesses,
  listChildRequests,
  listParentRequests,
  listResultMessages,
  listRunIds,
  listToolNames,
  scriptChildReply,
  scriptDelegation,
  WITHOUT_STANDBY,
} from "./support.mjs";

const OPTIONS = { settings: WITHOUT_STANDBY, timeoutMs: 180_000 };
const WAIT_TIMEOUT_MS = 90_000;
const startInBackground = (task) => scriptDelegation({ agent: "worker", task, background: true });
const listCosts = (box) => box.readSessionEntries().filter(({ type }) => type === "usage");
const waitForResults = (box, count) => waitUntil(() => listResultMessages(box).length === count, WAIT_TIMEOUT_MS);

test("a background run survives Esc, reads a message, and wakes the idle parent once", async (t) => {
  const [childGate, parentGate] = [createGate(), createGate()];
  const script = [
    startInBackground("count"),
    scriptChildReply("Task: count", { text: "one", gate: childGate, usage: { input: 100, output: 1 } }),
    scriptChildReply("Message: add two", { text: "three", usage: { input: 200, output: 1 } }),
    { last: "Started in the background", text: "never sent", gate: parentGate },
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { ...OPTIONS, script });
  const pi = box.rpc();
  await pi.send({ type: "prompt", message: "GO" });
  await Promise.all([childGate.reached, parentGate.reached]);
  await pi.send({ type: "abort" });
  await pi.waitFor((event) => /worker count/.test(event.widgetLines?.[0]));
  const [id] = listRunIds(box);
  await pi.prompt(`/subagents message ${id} add two`);
  const eventCount = pi.events.length;
  childGate.release();
  await pi.waitFor((event) => event.type === "agent_settled", eventCount);
  await pi.prompt("again");

  const [message, ...otherMessages] = listResultMessages(box);
  assert.match(message, new RegExp(`^Subagent ${id} \\(worker: count\\) is done.\none\n\nthree\n\\[transcript`));
  assert.deepEqual(otherMessages, []);
  assert.deepEqual(
    listCosts(box).map(({ usage }) => usage.input),
    [300],
  );
  const [, before, after] = listParentRequests(box).map(({ body }) => body.messages);
  assert.deepEqual(after.slice(0, before.length), before);
});

test("-p waits for a background run, which uses the call's model and the parent's conversation", async (t) => {
  const script = [
    scriptDelegation({ agent: "scout", task: "recall", background: true, fork: true, model: "fake/small" }),
    scriptChildReply("Task: recall", { text: "it is teal" }),
    { last: "it is teal", text: "final answer" },
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { ...OPTIONS, script });
  const { code, stdout } = await box.print(["GO, the color is teal"]);
  assert.deepEqual([code, stdout], [0, "final answer\n"]);
  const [request] = listChildRequests(box);
  assert.equal(request.body.model, "small");
  assert.match(JSON.stringify(request.body.messages), /the color is teal.*Task: recall/);
  assert.ok(!listToolNames(request).includes("bash"));
});

test("a run continues after a restart from a redacted, owner-only record, until it is purged", async (t) => {
  const secret = "q7Zp2Lx9Vt4Rk8Mw";
  const followUp = { action: "message", task: "and then?" };
  const script = [
    scriptDelegation({ agent: "worker", task: "look" }),
    scriptChildReply("Task: look", {
      tools: [
        { name: "read", args: { path: ".env", intent: "" } },
        { name: "write", args: { path: "notes.txt", content: "first note\n" } },
      ],
    }),
    scriptChildReply("notes.txt", { text: `the value is ${secret}` }),
    scriptDelegation(followUp, "MORE"),
    scriptChildReply("and then?", { text: "second answer" }),
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { ...OPTIONS, script, files: { "work/.env": `API_TOKEN=${secret}\n` } });
  commitWorkingTree(box);
  await box.print(["GO"]);
  const [, diffId] = /during the run: notes.txt \[diff: expand id=(\w+)\]/.exec(getLastResult(box));
  assert.match(readFileSync(join(box.agentDir, "thresh/originals", diffId), "utf8"), /^\+first note$/m);
  [followUp.id] = listRunIds(box);
  await box.print(["--continue", "MORE"]);
  assert.match(getLastResult(box), /^second answer\n/);
  assert.match(JSON.stringify(listChildRequests(box).at(-1).body), /Task: look.*first note.*the value is.*and then\?/);

  const runsDirectory = join(box.agentDir, "thresh/originals/runs-v1");
  for (const name of readdirSync(join(runsDirectory, followUp.id))) {
    const path = join(runsDirectory, followUp.id, name);
    assert.ok(!readFileSync(path, "utf8").includes(secret), name);
    assert.equal(statSync(path).mode & 0o077, 0);
  }
  execFileSync(THRESH_BIN, ["purge"], { env: box.env });
  assert.deepEqual(readdirSync(runsDirectory), []);
});

test("an engine crash, /reload and /fork each give an active run one final state", LINUX_ONLY, async (t) => {
  const reloadExtension = `export default (pi) => pi.registerCommand("restart", { handler: (_, ctx) => ctx.reload() });`;
  const script = [
    { ...startInBackground("hang"), times: "always" },
    scriptChildReply("Task: hang", { text: "never sent", gate: createGate(), times: "always" }),
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { ...OPTIONS, script, files: { "agent/extensions/reload.js": reloadExtension } });
  const pi = box.rpc();
  const interruptions = [
    async () => {
      const eventCount = pi.events.length;
      process.kill(findEngineProcess(pi.pid).pid, "SIGKILL");
      await pi.waitFor((event) => event.type === "agent_settled", eventCount);
    },
    () => pi.prompt("/restart"),
    () => pi.send({ type: "clone" }),
  ];
  for (const [index, interrupt] of interruptions.entries()) {
    await pi.prompt("GO");
    await waitUntil(() => listChildRequests(box).length === index + 1, WAIT_TIMEOUT_MS);
    await interrupt();
    await waitUntil(() => listChildProcesses(box).length === 0);
    await pi.prompt("next");
    await waitForResults(box, index + 1);
  }
  const headings = listResultMessages(box).map((message) => message.split("\n")[0]);
  assert.deepEqual(
    headings,
    listRunIds(box).map((id) => `Subagent ${id} (worker: hang) is interrupted.`),
  );
});

test("a foreground run moves to the background, and its answer outlasts a pivot", async (t) => {
  const [childGate, pivotGate] = [createGate(), createGate()];
  const script = [
    scriptToolCall("context", { action: "anchor", name: "start", summary: "nothing yet" }, { last: "ANCHOR" }),
    scriptDelegation({ agent: "scout", task: "slow" }),
    scriptChildReply("Task: slow", { text: "late answer", gate: childGate }),
    scriptToolCall(
      "context",
      { action: "pivot", target: "start", carryover: "carry" },
      { last: "PIVOT", gate: pivotGate },
    ),
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { ...OPTIONS, script });
  const pi = box.rpc();
  await pi.prompt("ANCHOR");
  const settled = pi.prompt("GO");
  await childGate.reached;
  await pi.prompt("/subagents background");
  await settled;
  assert.match(getLastResult(box), /^The user moved this to the background/);
  await pi.send({ type: "prompt", message: "PIVOT" });
  await pivotGate.reached;
  childGate.release();
  await waitUntil(() => listCosts(box).length === 1, WAIT_TIMEOUT_MS);
  pivotGate.release();
  const readLastRequest = () => JSON.stringify(listParentRequests(box).at(-1).body.messages);
  await waitUntil(() => readLastRequest().includes("late answer"), WAIT_TIMEOUT_MS);
  const messages = box.readSessionEntries().filter(({ type }) => type === "custom_message");
  assert.deepEqual(
    messages.map(({ customType }) => customType),
    ["thresh-pivot", "thresh-subagent"],
  );
});

test("the standby child serves the next call", LINUX_ONLY, async (t) => {
  const gate = createGate();
  const script = [
    scriptDelegation({ agent: "scout", task: "look" }, "GO", { times: 2 }),
    scriptChildReply("Task: look", { text: "first" }),
    scriptChildReply("Task: look", { text: "second", gate }),
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { timeoutMs: OPTIONS.timeoutMs, script });
  const pi = box.rpc();
  await pi.prompt("GO");
  const standbyChildren = await waitUntil(() => listChildPis(box).length === 1 && listChildPis(box), WAIT_TIMEOUT_MS);
  await pi.send({ type: "prompt", message: "GO" });
  await gate.reached;
  assert.deepEqual(listChildPis(box), standbyChildren);
});
