// Long runs under faults. Each checks that nothing was lost, and fails if anything was.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  buildLog,
  extractOutputId,
  FAILURE,
  FIND_TARGET,
  generateSource,
  startSession,
  WHY,
} from "../tests/curation/fixtures.mjs";
import { findEngineProcess, findProcess, listChildProcesses } from "../tests/harness/processes.mjs";
import { createSandbox, listToolResults, scriptToolCall, THRESH_BIN, waitUntil } from "../tests/harness/thresh.mjs";
import { table } from "./common.mjs";

const log = buildLog(1500);
const files = { "work/app.py": generateSource(), "work/log": log };
const timeoutMs = 3_000_000;
const summaries = { has: "context summarization assistant", text: "summary", times: "always" };

async function killedAndFrozen() {
  const { box, pi } = await startSession(null, { files, timeoutMs, script: [summaries] });
  let seed = 1;
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  const engines = [];
  let [calls, uncut] = [0, 0];
  while (engines.length < 200) {
    const engine = findEngineProcess(pi.pid);
    // A frozen engine takes seconds to notice, so most are killed.
    const strike = sleep(random() * 25).then(() => {
      if (!engine || engines.includes(engine.pid)) return;
      process.kill(engine.pid, engines.length % 8 ? "SIGKILL" : "SIGSTOP");
      engines.push(engine.pid);
    });
    const result = await pi.use("bash", { command: "echo >> runs; cat log", intent: "the error" });
    await strike;
    calls++;
    if (result === log) uncut++;
    else
      assert.ok(
        result.includes(FAILURE) &&
          readFileSync(join(box.agentDir, "thresh/originals", extractOutputId(result)), "utf8") === log,
      );
  }
  assert.equal(readFileSync(join(box.cwd, "runs"), "utf8").length, calls);
  await pi.close();
  await waitUntil(() => !engines.some(findProcess));
  await box.close();
  return `${calls} calls, each run once; ${uncut} gave Pi's result and the rest an excerpt whose saved output was whole`;
}

async function sixteenAtOnce() {
  const step = scriptToolCall("bash", { command: "echo $RANDOM $PPID; cat log; false", intent: WHY });
  const { box, start, pi } = await startSession(null, { files, timeoutMs });
  const all = [pi, ...Array.from({ length: 15 }, () => start())];
  const useTool = async (one) => {
    for (let n = 0; n < 25; n++) await one.use(step.tools[0].name, step.tools[0].args);
  };
  await Promise.all(all.map(useTool));
  const run = (...args) => spawnSync(THRESH_BIN, args, { env: box.env, encoding: "utf8" }).stdout;
  const { lifetime, unreadLines } = JSON.parse(run("stats", "--json"));
  assert.deepEqual([lifetime.cutCalls, unreadLines], [400, 0]);
  const ends = all.flatMap(({ events }) => events.filter(({ type }) => type === "tool_execution_end"));
  for (const { result } of ends) assert.ok(run("expand", result.details.thresh.id, "--lines", "751").includes(FAILURE));
  await box.close();
  return "400 calls, 400 usage log lines, every saved output opens";
}

async function fiveThousandCalls() {
  const tools = [
    ...Array(5).fill(["read", { path: "app.py", intent: FIND_TARGET }]),
    ...Array(5).fill(["bash", { command: "echo $RANDOM; cat log", intent: "the error" }]),
  ];
  const turn = { tools: tools.map(([name, args]) => ({ name, args })), last: "go on", times: "always" };
  const box = await createSandbox(null, {
    files,
    timeoutMs,
    script: [summaries, turn, { text: "ok", times: "always" }],
  });
  const pi = box.rpc();
  const memory = [];
  for (let prompt = 1; prompt <= 500; prompt++) {
    await pi.prompt("go on");
    assert.ok(
      listToolResults(box.requests.findLast(({ step }) => step === 2))
        .at(-1)
        .includes(FAILURE),
    );
    if (prompt === 50 || prompt === 250 || prompt === 500)
      memory.push({ ...findEngineProcess(pi.pid), host: findProcess(pi.pid).megabytes });
    pi.events.length = 0;
    for (const request of box.requests) request.body = undefined;
  }
  assert.deepEqual(
    listChildProcesses(pi.pid).flatMap(({ pid }) => [pid, ...listChildProcesses(pid)]),
    [memory[0].pid],
  );
  await pi.close();
  await waitUntil(() => !findProcess(memory[0].pid));
  await box.close();
  const sizes = (key) => memory.map((sample) => sample[key].toFixed(key === "host" ? 0 : 1)).join(", ");
  return `After 500, 2,500 and 5,000 calls the engine holds ${sizes("megabytes")} MB and Pi ${sizes("host")} MB. No process is left`;
}

/** Puts what Thresh stores on a small file system of its own. */
async function badDisk(options, fill) {
  if (process.platform !== "linux" || process.getuid() !== 0) return "not run: mounting needs root on Linux";
  const { box, pi } = await startSession(null, { files });
  const directories = ["thresh", "curated-tools", "logs"].map((name) => join(box.agentDir, name));
  for (const directory of directories) {
    mkdirSync(directory, { recursive: true });
    execFileSync("mount", ["-t", "tmpfs", "-o", options, "none", directory]);
    if (fill) writeFileSync(join(directory, "filler"), Buffer.alloc(64 * 1024));
  }
  try {
    for (let n = 0; n < 3; n++) assert.equal(await pi.use("bash", { command: "cat log", intent: "the error" }), log);
    assert.equal(pi.notices().length, 1);
    return "Pi's own results, and one notice";
  } finally {
    await pi.close();
    execFileSync("umount", ["--lazy", ...directories]);
    await box.close();
  }
}

const runs = {
  "The engine killed (175) or frozen (25) at random moments": killedAndFrozen,
  "16 Pi processes on one usage log and store": sixteenAtOnce,
  "5,000 calls in one session": fiveThousandCalls,
  "A full disk": () => badDisk("size=64k", true),
  "A read-only store, usage log and log": () => badDisk("ro", false),
};
const rows = [];
for (const [name, run] of Object.entries(runs)) {
  if (name.includes(process.env.ONLY ?? "")) rows.push([name, await run()]);
}
table("Faults", ["Fault", "Outcome"], rows);
