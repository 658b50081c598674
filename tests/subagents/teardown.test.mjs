import assert from "node:assert/strict";
import { test } from "node:test";
import { createGate } from "../harness/fake-model.mjs";
import { findEngineProcess } from "../harness/processes.mjs";
import { createSandbox, scriptToolCall, waitUntil } from "../harness/thresh.mjs";
import {
  FINAL_REPLY,
  findToolEndEvent,
  getLastResult,
  LINUX_ONLY,
  listChildPis,
  listChildProcesses,
  listChildRequests,
  listProcesses,
  scriptChildReply,
  scriptDelegation,
  waitForProgress,
} from "./support.mjs";

const HANGING_COMMAND = "(trap '' TERM; setsid tail -f /dev/null >/dev/null 2>&1 &); sleep 600";

const hangingScript = [
  scriptDelegation({ agent: "worker", task: "hang" }, "GO", { times: "always" }),
  scriptChildReply("Task: hang", {
    text: "half of the work",
    ...scriptToolCall("bash", { command: HANGING_COMMAND, intent: "wait" }),
    times: "always",
  }),
  FINAL_REPLY,
];

/** Prompts the parent, and waits until its child runs a command that has orphaned a process in a new session. */
async function startHangingRun(box, pi) {
  const from = pi.events.length;
  await pi.send({ type: "prompt", message: "GO" });
  await waitUntil(() => listChildProcesses(box).some(({ name }) => name === "tail"), 50_000);
  await waitForProgress(pi, "→ bash", from);
  return async () => {
    await pi.waitFor((event) => event.type === "agent_settled", from);
    return findToolEndEvent(pi.events).result;
  };
}

test("Esc and killing the child, the engine or Pi each terminate the process tree", LINUX_ONLY, async (t) => {
  const box = await createSandbox(t, { script: hangingScript, timeoutMs: 180_000 });
  const pi = box.rpc();

  let waitForResult = await startHangingRun(box, pi);
  await pi.send({ type: "abort" });
  const aborted = await waitForResult();
  assert.deepEqual(listChildProcesses(box), []);
  assert.match(aborted.content[0].text, /^Failed: the run was aborted/);
  assert.ok(aborted.usage.input > 0);

  waitForResult = await startHangingRun(box, pi);
  process.kill(listChildPis(box)[0].pid, "SIGKILL");
  assert.equal((await waitForResult()).details.runs[0].state, "failed");
  assert.deepEqual(listChildProcesses(box), []);
  assert.match(getLastResult(box), /^Failed: its Pi exited with code 137/);

  waitForResult = await startHangingRun(box, pi);
  process.kill(findEngineProcess(pi.pid).pid, "SIGKILL");
  assert.ok((await waitForResult()).usage.input > 0);
  assert.match(getLastResult(box), /engine failed.*→ bash/s);
  await waitUntil(() => listChildProcesses(box).length === 0);

  await startHangingRun(box, pi);
  process.kill(pi.pid, "SIGKILL");
  await waitUntil(() => listProcesses(box).length === 0);
});

test("a timeout terminates the process tree and returns the partial work", LINUX_ONLY, async (t) => {
  const box = await createSandbox(t, {
    script: hangingScript,
    settings: { thresh: { subagents: { timeoutSeconds: 10 } } },
  });
  await box.rpc().prompt("GO");
  assert.deepEqual(listChildProcesses(box), []);
  assert.match(
    getLastResult(box),
    /^Failed: the run timed out after 10 s.*\nLast activity:\n- bash .*sleep 600\nPartial answer:\nhalf of the work\n\[transcript/,
  );
});

test("the answer of a child that does not exit is returned", LINUX_ONLY, async (t) => {
  const hangingExtension = `export default (pi) => {
    if (process.env.PI_SUBAGENT_DEPTH) pi.on("session_shutdown", () => new Promise(() => setInterval(() => {}, 1000)));
  };`;
  const script = [
    scriptDelegation({ agent: "worker", task: "answer" }),
    scriptChildReply("Task: answer", { text: "good work" }),
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { script, files: { "agent/extensions/stubborn.js": hangingExtension } });
  assert.equal((await box.print(["GO"])).code, 0);
  assert.match(getLastResult(box), /^good work\n/);
  await waitUntil(() => listProcesses(box).length === 0);
});

test(
  "children start while the call streams and while the previous step runs, and unused ones are terminated",
  LINUX_ONLY,
  async (t) => {
    const createStep = (task) => ({ agent: "worker", task });
    const argsGate = createGate();
    const script = [
      scriptDelegation({ chain: [createStep("one"), createStep("two")] }, "GO", { argsGate }),
      scriptChildReply("Task: one", { text: "never sent", gate: createGate() }),
      scriptDelegation(createStep("unfinished"), "WRITE", { argsGate: createGate() }),
      FINAL_REPLY,
    ];
    const box = await createSandbox(t, { script });
    const pi = box.rpc();
    await pi.send({ type: "prompt", message: "GO" });
    await waitUntil(() => listChildPis(box).length > 0, 50_000);
    argsGate.release();
    await waitUntil(() => listChildRequests(box).length === 1 && listChildPis(box).length === 2, 50_000);
    await pi.send({ type: "abort" });
    await waitUntil(() => listChildProcesses(box).length === 0);

    await pi.send({ type: "prompt", message: "WRITE" });
    await waitUntil(() => listChildPis(box).length > 0);
    await pi.send({ type: "abort" });
    await waitUntil(() => listChildProcesses(box).length === 0);
    assert.equal(listChildRequests(box).length, 1);
  },
);
