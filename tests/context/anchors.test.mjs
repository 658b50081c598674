import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createGate } from "../harness/fake-model.mjs";
import { createSandbox, listToolResults, scriptToolCall, waitUntil } from "../harness/thresh.mjs";
import {
  assertAccepted,
  createStrictSandbox,
  findPrefixChanges,
  generateSources,
  generateText,
  scriptAnchor,
  scriptPivot,
  scriptRead,
  serializeLastMessage,
  serializeMessages,
} from "./support.mjs";

const listStatuses = (pi) =>
  pi.events.filter((event) => event.statusKey === "thresh-context").map((event) => event.statusText);

test("an anchor folds earlier calls, is listed, and persists across a resume", async (t) => {
  const script = [
    scriptRead(0),
    scriptToolCall("read", { path: "skill/SKILL.md", intent: "" }),
    scriptToolCall("write", { path: "w.txt", content: generateText("written") }),
    scriptAnchor("Survey"),
    scriptRead(1),
    scriptAnchor("survey"),
    scriptToolCall("context", { action: "anchor", name: "other" }),
    scriptPivot("nowhere", "nothing"),
    { text: "done" },
    scriptToolCall("context", { action: "view" }),
    { text: "seen" },
  ];
  const box = await createStrictSandbox(t, {
    script,
    files: { ...generateSources(2), "work/skill/SKILL.md": generateText("skill-step") },
  });
  await box.print(["go"]);
  assert.doesNotMatch(serializeMessages(box.requests[4]), /source-0|written line/);
  assert.match(serializeMessages(box.requests[4]), /skill-step line 99.*summary of Survey/);
  assert.deepEqual(listToolResults(box.requests.at(-1)).slice(-3), [
    'There is already an anchor "survey"; choose another name. Anchors on this branch: Survey.',
    "anchor needs a summary",
    'There is no anchor "nowhere". Anchors on this branch: Survey.',
  ]);

  const pi = box.rpc(["-c"]);
  await pi.prompt("look");
  assert.match(serializeLastMessage(box.requests.at(-1)), /k of 200.0k tokens \(\d+%\).*- Survey: summary of Survey/);
  assert.match(listStatuses(pi).at(-1), /^ctx \d+% · anchor:Survey$/);
  assert.doesNotMatch(serializeMessages(box.requests.at(-1)), /anchor:Survey/);
  assert.deepEqual(findPrefixChanges(box.requests), [4]);
  assertAccepted(box);
});

test("a pivot retains only the carry-over and continues, under -p and with another /context", async (t) => {
  const script = [
    scriptRead(0),
    scriptAnchor("base"),
    scriptRead(1, { text: "a dead end" }),
    scriptToolCall("write", { path: "tried.txt", content: "attempt" }),
    scriptToolCall("bash", { command: "echo changed > by-shell.txt", intent: "" }),
    scriptPivot("base", "keep $& this"),
    scriptRead(2),
    { text: "finished" },
  ];
  const otherExtension = `export default (pi) => pi.registerCommand("context", { handler() {} });`;
  const box = await createStrictSandbox(t, {
    script,
    files: { ...generateSources(3), "agent/extensions/other.ts": otherExtension },
  });
  const run = await box.print(["go"]);
  assert.equal(run.stdout.trim(), "finished");
  assertAccepted(box);
  assert.doesNotMatch(serializeMessages(box.requests[6]), /source-0|source-1|dead end/);
  assert.match(serializeLastMessage(box.requests[6]), /keep \$& this.*not rolled back: tried.txt, by-shell.txt/);
  assert.deepEqual(findPrefixChanges(box.requests), [2, 6]);
  assert.equal(readFileSync(join(box.cwd, "tried.txt"), "utf8"), "attempt");

  const entries = box.readSessionEntries();
  assert.match(JSON.stringify(entries), /a dead end/);
  const anchorEntry = entries.find((entry) => entry.message?.details?.anchor);
  assert.equal(entries.filter((entry) => entry.parentId === anchorEntry.id).length, 2);
});

test("a pivot works across a compaction and in a turn with another call", async (t) => {
  const combineSteps = (...steps) => ({ tools: steps.flatMap((step) => step.tools) });
  const script = [
    { has: "context summarization assistant", times: "always", text: "compacted-away" },
    scriptRead(0),
    combineSteps(scriptAnchor("base"), scriptRead(1)),
    { text: "first answer" },
    { text: generateText("second answer", 20) },
    combineSteps(scriptPivot("base", "the lesson"), scriptRead(2)),
    { text: "stopping" },
    { text: "finished" },
  ];
  const box = await createSandbox(t, {
    script,
    files: generateSources(3),
    settings: { compaction: { keepRecentTokens: 100 } },
  });
  const pi = box.rpc();
  await pi.prompt("first");
  await pi.prompt("second");
  assert.ok((await pi.send({ type: "compact" })).success);
  await pi.prompt("third");
  const last = await waitUntil(() => box.requests.find((request) => request.step === script.length - 1));
  assert.match(serializeMessages(last), /summary of base.*source-1 line 99.*the lesson/);
  assert.doesNotMatch(serializeMessages(last), /compacted-away|source-0|source-2/);
  assertAccepted(box);
});

test("a compaction receives the entire carry-over, although Pi truncates tool results", async (t) => {
  const script = [
    { has: "context summarization assistant", times: "always", text: "the summary" },
    scriptRead(0),
    scriptAnchor("base"),
    scriptPivot("base", `${generateText("lesson")} the last word`),
    { text: "finished" },
    { text: generateText("second answer", 20) },
  ];
  const box = await createSandbox(t, {
    script,
    files: generateSources(1),
    settings: { compaction: { keepRecentTokens: 100 } },
  });
  await box.print(["first"]);
  const pi = box.rpc(["-c"]);
  await pi.prompt("second");
  assert.ok((await pi.send({ type: "compact" })).success);
  const summarized = box.requests
    .filter((request) => request.step === 0)
    .map(serializeMessages)
    .join();
  assert.match(summarized, /read f0.txt: ok.*Anchor ..?base.*the last word/);
});

test("a pivot never drops a message that the user sent after it", async (t) => {
  const gate = createGate();
  const script = [scriptAnchor("base"), { ...scriptPivot("base", "the lesson"), gate }, { text: "heard you" }];
  const box = await createSandbox(t, { script });
  const pi = box.rpc();
  await pi.send({ type: "prompt", message: "go" });
  await gate.reached;
  await pi.send({ type: "steer", message: "wait" });
  gate.release();
  const { message } = await pi.waitFor((event) => event.method === "notify" && /pivot/.test(event.message));
  assert.match(message, /failed: it would discard a message/);
  assert.equal(box.requests.length, 3);
});

test("a pending pivot is discarded when its session ends", async (t) => {
  const gate = createGate();
  const pivotWithRead = { tools: [...scriptPivot("base", "the lesson").tools, ...scriptRead(0).tools] };
  const script = [scriptAnchor("base"), pivotWithRead, { text: "slow", gate }, { text: "fresh" }];
  const box = await createSandbox(t, { script, files: generateSources(1) });
  const pi = box.rpc();
  await pi.send({ type: "prompt", message: "go" });
  await gate.reached;
  await pi.send({ type: "new_session" });
  await pi.prompt("something else");
  await pi.close();
  assert.equal(box.requests.length, 4);
  assert.doesNotMatch(serializeMessages(box.requests[3]), /the lesson/);
});

test("another extension can set an anchor while Pi is idle", async (t) => {
  const markExtension = `export default (pi) => pi.registerCommand("mark", {
    handler: () => pi.events.emit("thresh:anchor", { name: "plan", summary: "the plan is written" }),
  });`;
  const script = [
    scriptRead(0),
    { text: "planned" },
    { text: "built" },
    scriptToolCall("context", { action: "recall", keyword: "plan" }),
    { text: "found" },
  ];
  const box = await createStrictSandbox(t, {
    script,
    files: { ...generateSources(1), "agent/extensions/mark.ts": markExtension },
  });
  await box.print(["plan", "/mark", "build"]);
  assert.doesNotMatch(serializeMessages(box.requests[2]), /source-0/);
  await box.print(["remember"]);
  assert.match(serializeLastMessage(box.requests.at(-1)), /- plan \(.*\): the plan is written/);
  assertAccepted(box);
});

test("a pivot reports deletions, renames and changes outside the working directory", async (t) => {
  const scriptCommand = (command) => scriptToolCall("bash", { command, intent: "" });
  const script = [
    scriptAnchor("base"),
    scriptCommand("rm old.txt && mv before.txt after.txt && echo x > ../outside.txt"),
    scriptCommand("sh clean.sh"),
    scriptCommand("false && rm kept.txt"),
    scriptPivot("base", "the lesson"),
    { text: "finished" },
  ];
  const names = ["old.txt", "before.txt", "kept.txt", "src/generated.txt", "lib/a.txt"];
  const files = Object.fromEntries(names.map((name) => [`work/${name}`, "text"]));
  files["work/clean.sh"] = "rm src/generated.txt; mv lib/a.txt lib/b.txt";
  const box = await createSandbox(t, { script, files });
  await box.print(["go"]);
  const report = serializeLastMessage(box.requests.at(-1));
  for (const expected of ["old.txt (now absent)", "before.txt (now absent)", "after.txt", "outside.txt", "lib/b.txt"])
    assert.ok(report.includes(expected), `${expected} in ${report}`);
  assert.match(report, /deleted or renamed in: [^\\]*src.*outside the working directory are otherwise unknown/);
  assert.doesNotMatch(report, /kept.txt|clean.sh/);
});

test("recall finds an anchor on a long line, and gives a single summary in full", async (t) => {
  const script = [scriptToolCall("context", { action: "recall", keyword: "parser" }), { text: "done" }];
  const box = await createSandbox(t, { script });
  const details = {
    anchor: { name: "parser", summary: `${generateText("summary")} last word` },
    padding: "x".repeat(2 << 20),
  };
  const entries = [
    { type: "session", id: "s1", cwd: box.cwd },
    { type: "message", message: { toolName: "context", details } },
  ];
  box.write("agent/sessions/--old--/long.jsonl", entries.map((entry) => JSON.stringify(entry)).join("\n"));
  await box.print(["go"]);
  assert.match(listToolResults(box.requests.at(-1))[0], /- parser .* last word$/);
});

test("recall ranks past anchors, including pi-toolkit's, and tolerates invalid log files", async (t) => {
  const scriptRecall = (args) => scriptToolCall("context", { action: "recall", ...args });
  const script = [
    scriptRecall({ keyword: "Token refresh" }),
    scriptRecall({ keyword: "token", scope: "all", limit: 1 }),
    scriptRecall({ keyword: "absent" }),
    { text: "done" },
  ];
  const box = await createSandbox(t, { script });
  const formatHeader = (id, cwd = box.cwd) => JSON.stringify({ type: "session", version: 3, id, cwd });
  const formatAnchorEntry = (name, summary, day, toolName = "context") =>
    JSON.stringify({
      type: "message",
      timestamp: `2026-03-0${day}T00:00:00.000Z`,
      message: { role: "toolResult", toolName, content: [], details: { anchor: { name, summary, targetId: "x" } } },
    });
  const bestMatch = formatAnchorEntry("token-refresh", "expiry was in seconds", 1);
  const logs = {
    truncated: [
      formatHeader("s1"),
      formatAnchorEntry("parser", "counts each token", 2),
      bestMatch,
      bestMatch.slice(0, -9),
    ].join("\n"),
    fork: `\ufeff${formatHeader("s2")}\r\n\r\n${bestMatch}\r\n`,
    huge: [
      formatHeader("s3"),
      `{"anchor":"${"x".repeat(5_000_000)}"}`,
      formatAnchorEntry("login", "refresh the token early", 3),
    ].join("\n"),
    otherTool: [formatHeader("s4"), formatAnchorEntry("token", "another tool's", 4, "other"), "\0\0"].join("\n"),
    otherDirectory: [formatHeader("s5", "/elsewhere"), formatAnchorEntry("token", "a token elsewhere", 5)].join("\n"),
    headerless: `not a session\n${formatAnchorEntry("token", "foreign", 6)}`,
    empty: "",
  };
  for (const [name, text] of Object.entries(logs)) box.write(`agent/sessions/--old--/${name}.jsonl`, text);
  await box.print(["go"]);
  const [cwdResult, allResult, emptyResult] = listToolResults(box.requests.at(-1));
  assert.deepEqual(cwdResult.match(/(?<=^- )\S+/gm), ["token-refresh", "login", "parser"]);
  assert.match(
    allResult,
    /^1 of 4 .*\n- token \(2026-03-05, \/elsewhere, session s5\): a token elsewhere\nNot searched: 1 session record /,
  );
  assert.match(emptyResult, /^No anchor/);
  assert.equal(readFileSync(join(box.agentDir, "sessions/--old--/truncated.jsonl"), "utf8"), logs.truncated);
});
