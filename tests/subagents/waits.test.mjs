import assert from "node:assert/strict";
import { test } from "node:test";
import { createSandbox, scriptToolCall, waitUntil } from "../harness/thresh.mjs";
import {
  FINAL_REPLY,
  findToolEndEvent,
  getLastResult,
  LINUX_ONLY,
  listChildProcesses,
  listChildRequests,
  scriptChildReply,
  scriptDelegation,
  waitForDialog,
} from "./support.mjs";

const createWorkerStep = (task) => ({ agent: "worker", task });
const READ_STEP = scriptToolCall("read", { path: "x", intent: "" });

test("a child's dialogs reach the user, and a dialog during startup does not block it", async (t) => {
  const dialogExtension = `export default (pi) => {
    let early;
    pi.on("session_start", async (_event, { ui }) => {
      if (process.env.PI_SUBAGENT_DEPTH) early = await ui.confirm("Early?", "");
    });
    pi.on("tool_call", async ({ toolName }, { ui }) => {
      if (toolName !== "read") return;
      const answers = [early, await ui.select("Which?", ["a", "b"]), await ui.input("Why?", "hint"), await ui.input("More?"), await ui.editor("Edit", "draft")];
      return { block: true, reason: "received " + answers.map(String).join() };
    });
  };`;
  const script = [
    scriptDelegation(createWorkerStep("ask")),
    scriptChildReply("Task: ask", READ_STEP),
    scriptChildReply("received false,b,because,undefined,draft", { text: "all received" }),
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { script, files: { "agent/extensions/asker.js": dialogExtension } });
  const pi = box.rpc();
  const settled = pi.prompt("GO");
  const choice = await waitForDialog(pi, "select", { value: "b" }, 0);
  const question = await waitForDialog(pi, "input", { value: "because" });
  await waitForDialog(pi, "input", { cancelled: true });
  const edit = await waitForDialog(pi, "input", { value: "" });
  await settled;
  assert.match(edit.title, /^worker: Edit\ndraft\n/);
  assert.deepEqual([choice.title, choice.options, question.placeholder], ["worker: Which?", ["a", "b"], "hint"]);
  assert.match(getLastResult(box), /^all received/);
});

test("a child that never finishes starting times out, even if it keeps emitting events", LINUX_ONLY, async (t) => {
  const hangingExtension = `export default (pi) => pi.on("session_start", (_event, { ui }) =>
    process.env.PI_SUBAGENT_DEPTH && new Promise(() => setInterval(() => ui.notify("waiting"), 100)));`;
  const box = await createSandbox(t, {
    script: [scriptDelegation(createWorkerStep("t")), FINAL_REPLY],
    files: { "agent/extensions/stuck.js": hangingExtension },
    settings: { thresh: { subagents: { startSeconds: 2 } } },
  });
  await box.rpc().prompt("GO");
  assert.match(getLastResult(box), /^Failed: its Pi did not start within 2 s/);
  assert.deepEqual(listChildProcesses(box), []);
});

test("Esc cancels a confirmation, a child's dialog and the queue, and the next call works", LINUX_ONLY, async (t) => {
  const dialogExtension = `export default (pi) => pi.on("tool_call", async ({ toolName }, { ui }) => {
    if (toolName === "read") await ui.select("Which?", ["a"]);
  });`;
  const script = [
    scriptDelegation({ agent: "local", task: "t", agentScope: "project" }, "CONFIRM"),
    scriptDelegation(
      { tasks: [createWorkerStep("quick"), createWorkerStep("ask"), createWorkerStep("queued")] },
      "QUEUE",
    ),
    scriptDelegation(createWorkerStep("ask"), "AGAIN"),
    scriptChildReply("Task: quick", { text: "quick answer" }),
    scriptChildReply("Task: ask", { ...READ_STEP, times: 2 }),
    scriptChildReply("", { text: "answered" }),
    FINAL_REPLY,
  ];
  const files = { "agent/extensions/asker.js": dialogExtension, "work/.pi/agents/local.md": "Be local." };
  const box = await createSandbox(t, { script, files, settings: { thresh: { subagents: { concurrency: 1 } } } });
  const pi = box.rpc();
  const abortAtDialog = async (method, prompt) => {
    const [shown, settled] = [waitForDialog(pi, method), pi.prompt(prompt)];
    await shown;
    await pi.send({ type: "abort" });
    return findToolEndEvent(await settled).result.content[0].text;
  };
  assert.match(await abortAtDialog("confirm", "CONFIRM"), /cancelled/);
  assert.equal(listChildRequests(box).length, 0);
  assert.match(
    await abortAtDialog("select", "QUEUE"),
    /^1 of 3.*quick answer.*Failed: the run was aborted.*Not started\.$/s,
  );
  await waitUntil(() => listChildProcesses(box).length === 0);

  await Promise.all([waitForDialog(pi, "select", { value: "a" }), pi.prompt("AGAIN")]);
  assert.match(getLastResult(box), /^answered/);
});

test("a new session terminates the active runs, and the tool works after it and a reload", LINUX_ONLY, async (t) => {
  const reloadExtension =
    'export default (pi) => pi.registerCommand("again", { handler: (_args, ctx) => ctx.reload() });';
  const script = [
    scriptDelegation(createWorkerStep("hang"), "HANG"),
    scriptChildReply("Task: hang", scriptToolCall("bash", { command: "sleep 600", intent: "" })),
    scriptDelegation(createWorkerStep("t")),
    scriptChildReply("Task: t", { text: "answered" }),
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { script, files: { "agent/extensions/reloader.js": reloadExtension } });
  const pi = box.rpc();
  await pi.send({ type: "prompt", message: "HANG" });
  await waitUntil(() => listChildProcesses(box).some(({ name }) => name === "sleep"), 50_000);
  await pi.send({ type: "new_session" });
  assert.deepEqual(listChildProcesses(box), []);
  await pi.prompt("/again");
  await pi.prompt("GO");
  assert.match(getLastResult(box), /^answered/);
  assert.ok(!pi.events.some((event) => event.type === "extension_error"));
});
