import assert from "node:assert/strict";
import { test } from "node:test";
import { getEncoding } from "js-tiktoken";
import { createGate } from "../harness/fake-model.mjs";
import { createSandbox, listToolResults, scriptToolCall } from "../harness/thresh.mjs";
import {
  FINAL_REPLY,
  findToolEndEvent,
  getLastResult,
  listChildRequests,
  listParentRequests,
  listToolNames,
  scriptChildReply,
  scriptDelegation,
  waitForProgress,
} from "./support.mjs";

const createNumberedLines = (count, word) =>
  Array.from({ length: count }, (_, index) => `${word} number ${index + 1}`).join("\n");

test("a scout has its own context and curated tools, and its answer, progress and usage reach the parent", async (t) => {
  const answer = createNumberedLines(4000, "finding");
  const gate = createGate();
  const usage = { input: 1000, output: 100 };
  const script = [
    scriptDelegation({ agent: "scout", task: "/find the needle" }, "GO", { usage }),
    scriptChildReply("Task: /find the needle", {
      ...scriptToolCall("read", { path: "log", intent: "find the needle" }),
      usage,
    }),
    scriptChildReply("needle is here", { text: answer, usage, gate }),
    { last: "finding number 1", text: "parent done", usage },
  ];
  const files = {
    "work/log": `${createNumberedLines(900, "hay")}\nthe needle is here\n${createNumberedLines(900, "straw")}`,
  };
  const expandSteps = [
    scriptToolCall("expand", {}, { last: "REST" }),
    scriptToolCall("expand", {}, { last: "TRANSCRIPT" }),
  ];
  const box = await createSandbox(t, { script: [...script, ...expandSteps, FINAL_REPLY], files });
  const pi = box.rpc();
  const settled = pi.prompt("GO private");
  await waitForProgress(pi, "→ read log");
  gate.release();
  const events = await settled;

  const [first, second] = listChildRequests(box);
  assert.deepEqual(listToolNames(first), ["expand", "find", "grep", "ls", "read"]);
  assert.match(first.body.messages[0].content, /You are a scout/);
  assert.doesNotMatch(JSON.stringify(first.body), /GO private/);
  assert.match(listToolResults(second)[0], /^@@ .*the needle is here.*id=/s);

  const updates = events.filter((event) => event.type === "tool_execution_update");
  const progress = updates.map((update) => update.partialResult.content[0].text).join("\n");
  assert.match(progress, /scout: fake\/main · 1 turn · ↑1\.0k ↓100 · \$0\.0150 · \d+s \[run id=r\w+\]\n {2}→ read log/);
  const { data: stats } = await pi.send({ type: "get_session_stats" });
  assert.deepEqual([stats.tokens.input, stats.tokens.output, stats.cost.toFixed(3)], [4000, 400, "0.060"]);

  const result = getLastResult(box);
  assert.ok(result.includes("finding number 1\n") && result.length < answer.length / 3);
  const [answerId, transcriptId] = [...result.matchAll(/id=([\w-]+)/g)].map((match) => match[1]);
  expandSteps[0].tools[0].args = { id: answerId, lines: "4000" };
  expandSteps[1].tools[0].args = { id: transcriptId, lines: "1-40" };
  await pi.prompt("REST");
  assert.match(getLastResult(box), /finding number 4000/);
  await pi.prompt("TRANSCRIPT");
  assert.match(getLastResult(box), /## user\nTask: \/find the needle\n## call of read\n\{"path":"log"/);
  const [, childOutputId] = listToolResults(second)[0].match(/id=(\w+)/);
  assert.ok(getLastResult(box).includes(`expand id=${childOutputId}]`));

  const definition = listParentRequests(box)[0].body.tools.find((tool) => tool.function.name === "subagent");
  const tokens = getEncoding("o200k_base").encode(JSON.stringify(definition)).length;
  t.diagnostic(`the definition takes ${tokens} tokens`);
  assert.ok(tokens <= 320);
});

test("parallel runs keep their order and the concurrency limit, and fail independently", async (t) => {
  const tasks = [
    { agent: "worker", task: "slow one" },
    { agent: "worker", task: "broken one" },
    { agent: "nobody", task: "lost one" },
    { agent: "worker", task: "quick one" },
  ];
  const [slowGate, failingGate, quickGate] = [createGate(), createGate(), createGate()];
  Promise.all([slowGate.reached, failingGate.reached]).then(failingGate.release);
  quickGate.reached.then(quickGate.release).then(slowGate.release);
  const script = [
    scriptDelegation({ tasks }),
    scriptChildReply("slow one", { text: `slow answer ${"in full ".repeat(50)}END`, gate: slowGate }),
    scriptChildReply("broken one", { status: 402, text: "out of credit", gate: failingGate }),
    scriptChildReply("quick one", { text: "quick answer", gate: quickGate }),
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { script, settings: { thresh: { subagents: { concurrency: 2 } } } });
  const { events } = await box.json(["GO"]);
  assert.match(
    getLastResult(box),
    /^2 of 4 tasks finished.*## 1\. worker\nslow answer.*END.*## 2\. worker\nFailed: .*out of credit.*## 3\. nobody\nFailed: there is no agent "nobody"\. Available: scout, planner, worker, reviewer.*## 4\. worker\nquick answer/s,
  );
  const [one, two, three] = listChildRequests(box);
  assert.ok(three.at >= Math.min(one.repliedAt, two.repliedAt), "the third run started before a permit was released");
  const { isError, result } = findToolEndEvent(events);
  assert.deepEqual(
    [isError, ...result.details.runs.map((run) => run.state)],
    [false, "done", "failed", "failed", "done"],
  );
});

test("a chain passes a large answer on once and literally, and a failed one returns what finished", async (t) => {
  const specialCharacters = "$& $' $$ $1 {previous} \u2028 é";
  const large = "x".repeat(300_000);
  const chain = [
    { agent: "scout", task: `first${"{previous}"} ${large}` },
    { agent: "planner", task: "second <{previous}>" },
    { agent: "worker", task: "third" },
  ];
  const script = [
    scriptDelegation({ chain }),
    scriptChildReply("Task: first x", { text: specialCharacters }),
    scriptChildReply("Task: second", { status: 400, text: "prompt refused" }),
    scriptDelegation({ chain: [chain[2], { agent: "wroker", task: "t" }] }, "TYPO"),
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { script });
  const pi = box.rpc();
  const events = await pi.prompt("GO");
  const tasks = listChildRequests(box).map((request) => request.body.messages.at(-1).content[0].text);
  assert.deepEqual(tasks, [`Task: first ${large}`, `Task: second <${specialCharacters}>`]);
  assert.ok(
    getLastResult(box).startsWith(`The chain stopped at step 2 of 3 (planner).\n\n## 1. scout\n${specialCharacters}\n`),
  );
  assert.match(getLastResult(box), /Failed: .*prompt refused.*## 3\. worker\nNot started\./s);
  assert.equal(findToolEndEvent(events).isError, true);

  await pi.prompt("TYPO");
  assert.match(getLastResult(box), /^The chain stopped at step 2 of 2 \(wroker\)/);
  assert.equal(listChildRequests(box).length, 2);
});

test("a slash command has the model run its chain, also under -p", async (t) => {
  const chain = [
    { agent: "scout", task: "look" },
    { agent: "planner", task: "plan {previous}" },
  ];
  const script = [
    scriptDelegation({ chain }, "add a cache\\n\\nFor this, call subagent now with a chain"),
    scriptChildReply("Task: look", { text: "FINDINGS" }),
    scriptChildReply("Task: plan FINDINGS", { text: "THE PLAN" }),
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { script });
  const { code, stdout, stderr } = await box.print(["/scout", "/scout-and-plan\nadd a cache"]);
  assert.deepEqual([code, stdout], [1, "parent done\n"]);
  assert.match(stderr, /\/scout: the request is missing/);
  assert.match(getLastResult(box), /^The chain finished\.\n\n## 1\. scout\nFinished\.\n.*## 2\. planner\nTHE PLAN\n/s);
});

test("a run continues after the child pivots, in the Anthropic protocol too", async (t) => {
  const script = [
    scriptDelegation({ agent: "worker", task: "try" }),
    scriptChildReply(
      "Task: try",
      scriptToolCall("context", { action: "anchor", name: "base", summary: "nothing yet" }),
    ),
    scriptChildReply("", scriptToolCall("context", { action: "pivot", target: "base", carryover: "the lesson" })),
    { has: "the lesson", text: "the second try worked" },
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { script });
  const { events } = await box.json(["--model", "fake-anthropic/main", "GO"]);
  assert.match(findToolEndEvent(events).result.content[0].text, /^the second try worked\n/);
  assert.ok(box.requests.every(({ api, fault }) => api === "anthropic" && !fault));
});
