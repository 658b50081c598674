import assert from "node:assert/strict";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createGate } from "../harness/fake-model.mjs";
import { findEngineProcess } from "../harness/processes.mjs";
import { createSandbox, listToolResults, scriptToolCall, waitUntil } from "../harness/thresh.mjs";
import {
  APPROVE_ALWAYS,
  getLastUserText,
  listPromptRequests,
  listToolNames,
  parsePhaseName,
  scriptApproval,
  sendCommand,
  waitForExit,
  waitForNotification,
} from "./support.mjs";

const RELOAD = `export default (pi) => pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() });`;
const SLOW_CHECK = "[ -e go ] || { sleep 300 & echo $! > pid; wait; }";

const waitForCheckPid = (box) =>
  waitUntil(() => existsSync(join(box.cwd, "pid")) && Number(readFileSync(join(box.cwd, "pid"), "utf8")));

test("after Pi is killed in a phase, the workflow is paused and the user's configuration is restored", async (t) => {
  const box = await createSandbox(t, {
    files: { "agent/ff-phases/building.md": "---\nmodel: small\ntools: read\n---\nBuild." },
    script: [{ text: "Hello." }, scriptApproval(), { gate: createGate() }, APPROVE_ALWAYS],
  });
  const first = box.rpc();
  await first.prompt("hello");
  await first.send({ type: "prompt", message: "/feature-factory Add a flag" });
  await waitUntil(() => box.requests.length === 3);
  process.kill(first.pid, "SIGKILL");
  await first.close();

  const pi = box.rpc(["--continue"]);
  assert.match(await waitForNotification(pi, /^Feature Factory/), /paused in building/);
  await pi.prompt("hello again");
  assert.deepEqual(
    [box.requests[3].body.model, listToolNames(box.requests[3])],
    ["main", listToolNames(box.requests[0])],
  );
  assert.equal(box.requests.length, 4, "an ordinary turn does not advance a paused workflow");
  assert.match(await sendCommand(pi, "/feature-factory resume"), /done/);
});

test("a reload or a stop during the check terminates its processes, and an engine crash loses no state", async (t) => {
  const box = await createSandbox(t, {
    settings: { thresh: { factory: { check: SLOW_CHECK } } },
    files: { "agent/extensions/again.ts": RELOAD },
    script: [APPROVE_ALWAYS],
  });
  const pi = box.rpc();
  const startCheck = async (start) => {
    box.write("work/pid", "");
    await start();
    return waitForCheckPid(box);
  };
  const createSender = (message) => () => pi.send({ type: "prompt", message });
  let pid = await startCheck(createSender("/feature-factory Add a flag"));
  assert.match(await sendCommand(pi, "/again"), /paused in code-reviewing/);
  await waitForExit(pid);

  pid = await startCheck(createSender("/feature-factory resume"));
  assert.match(await sendCommand(pi, "/feature-factory stop"), /stopped in code-reviewing/);
  await waitForExit(pid);
  assert.match(await sendCommand(pi, "/feature-factory resume"), /no workflow is under way/);
  await waitUntil(async () => (await pi.send({ type: "get_state" })).data.thinkingLevel === "medium");

  pid = await startCheck(createSender("/feature-factory Add another"));
  box.write("work/go", "");
  process.kill(findEngineProcess(pi.pid).pid, "SIGKILL");
  await waitForNotification(pi, /^Feature Factory done: Add another/);
  await waitForExit(pid);
  assert.equal(listPromptRequests(box).length, 7);
});

test("the workflow waits for Pi's retry and blocks a pivot during a phase", async (t) => {
  const box = await createSandbox(t, {
    settings: { retry: { enabled: true, baseDelayMs: 1 } },
    script: [
      scriptApproval(),
      { status: 503, text: "overloaded" },
      scriptToolCall("context", { action: "pivot", target: "planning", carryover: "Start over." }),
      APPROVE_ALWAYS,
    ],
  });
  const run = await box.print(["/feature-factory Add a flag"]);
  assert.match(run.stdout, /done[\s\S]*5 turns/, run.stderr);
  assert.match(listToolResults(box.requests[3]).at(-1), /cannot pivot/);
  assert.equal(
    listPromptRequests(box).map(parsePhaseName).join(" "),
    "planning building building code-reviewing documenting full-reviewing",
  );
});

test("a project's check runs only once the project is trusted, and one that hangs counts as failed", async (t) => {
  const factory = { check: "echo started; sleep 300", checkTimeoutSeconds: 1 };
  const box = await createSandbox(t, {
    env: { FF_PI_MAX_ITERATIONS: "3" },
    files: { "work/.pi/settings.json": JSON.stringify({ thresh: { factory } }) },
    script: [APPROVE_ALWAYS],
  });
  await box.print(["/feature-factory Add a flag"]);
  assert.equal(parsePhaseName(box.requests[2]), "code-reviewing");
  const trusted = await box.print(["--approve", "--no-session", "/feature-factory Add a flag"]);
  assert.match(getLastUserText(box.requests[5]), /phase: building[\s\S]*unfinished, after 1 s/);
  assert.match(trusted.stdout, /capped[\s\S]*Open findings from the check/);
});

test("a stop aborts a prompt that has not reached the model yet", async (t) => {
  const slow = `import { existsSync, writeFileSync } from "node:fs";
    export default (pi) => pi.on("before_agent_start", async () => {
      writeFileSync("waiting", "");
      while (!existsSync("go")) await new Promise((resolve) => setTimeout(resolve, 20));
    });`;
  const box = await createSandbox(t, { files: { "agent/extensions/slow.ts": slow }, script: [APPROVE_ALWAYS] });
  const pi = box.rpc();
  await pi.send({ type: "prompt", message: "/feature-factory Add a flag" });
  await waitUntil(() => existsSync(join(box.cwd, "waiting")));
  await sendCommand(pi, "/feature-factory stop");
  box.write("work/go", "");
  assert.equal((await pi.waitFor((event) => event.type === "agent_settled")).aborted, true);
});

test("the check runs in a shell under ~, while Pi has the user's own model", async (t) => {
  const box = await createSandbox(t, {
    settings: { shellPath: "~/shell", thresh: { factory: { check: SLOW_CHECK } } },
    files: {
      "home/shell": '#!/bin/sh\nexec bash "$@"\n',
      "agent/ff-phases/building.md": "---\nmodel: small\n---\n",
    },
    script: [APPROVE_ALWAYS],
  });
  chmodSync(join(box.env.HOME, "shell"), 0o755);
  const pi = box.rpc();
  await pi.send({ type: "prompt", message: "/feature-factory Add a flag" });
  await waitForCheckPid(box);
  await pi.prompt("a question meanwhile");
  assert.equal(box.requests.map(({ body }) => body.model).join(), "main,small,main");
});

test("a command that another extension owns is not intercepted, even if a line break follows its name", async (t) => {
  const other = `export default (pi) => pi.registerCommand("architect", { handler() {} });`;
  const box = await createSandbox(t, { files: { "agent/extensions/other.ts": other }, script: [APPROVE_ALWAYS] });
  await box.print(["/architect\nthe store"]);
  assert.equal(getLastUserText(box.requests[0]), "/architect\nthe store");
});

test("an abort during the compaction after a phase pauses, and keeps the phase's result", async (t) => {
  const box = await createSandbox(t, {
    settings: { compaction: { keepRecentTokens: 1 } },
    script: [scriptApproval("THE PLAN", { usage: { input: 199_000, output: 9 } }), { gate: createGate() }],
  });
  const pi = box.rpc();
  await pi.send({ type: "prompt", message: "/feature-factory Add a flag" });
  await waitUntil(() => box.requests.length === 2);
  await pi.send({ type: "abort" });
  assert.match(await waitForNotification(pi, /^Feature Factory/), /paused in building[\s\S]*Phases: planning/);
  assert.equal(box.requests.length, 2);
});
