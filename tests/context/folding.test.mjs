import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { findEngineProcess } from "../harness/processes.mjs";
import { createSandbox, scriptToolCall, waitUntil } from "../harness/thresh.mjs";
import {
  ANTHROPIC,
  assertAccepted,
  changeModels,
  createStrictSandbox,
  extractOutputId,
  findPrefixChanges,
  generateSources,
  generateText,
  listTextsByRole,
  scriptAnchor,
  scriptRead,
  scriptReads,
  serializeLastMessage,
  serializeMessages,
} from "./support.mjs";

const findSessionFile = (box) => {
  const directory = join(box.agentDir, "sessions");
  return join(
    directory,
    readdirSync(directory, { recursive: true }).find((name) => name.endsWith(".jsonl")),
  );
};

test("a long session is folded in batches, and protected content is retained", async (t) => {
  const written = { path: "new.txt", content: generateText("written") };
  const expansion = scriptToolCall("expand", {});
  const script = [
    scriptToolCall("read", { path: "AGENTS.md", intent: "" }),
    scriptToolCall("write", written, { text: "prose-write" }),
    scriptToolCall("bash", { command: "echo early-$((1+1))-failure; cat f0.txt; exit 2", intent: "" }),
    { text: "first answer" },
    scriptToolCall("bash", { command: "echo late-$((1+1))-failure; exit 3", intent: "" }),
    ...scriptReads(1, 40, (n) => ({ text: `prose-${n}.` })),
    { text: "second answer" },
    { text: "stock Pi answers" },
    expansion,
    { text: "done" },
  ];
  const box = await createStrictSandbox(t, {
    script,
    files: { ...generateSources(40), "work/AGENTS.md": generateText("house-rule", 30) },
  });
  await box.print(["-nc", "first task", "second task"]);
  const last = box.requests.at(-1);

  const foldRequests = findPrefixChanges(box.requests);
  assert.ok(foldRequests.length >= 1 && foldRequests.length <= 3, `folds at ${foldRequests}`);
  for (const removedText of ["written line", "source-1 ", "early-2-failure"])
    assert.ok(!serializeMessages(last).includes(removedText), removedText);
  for (const retainedText of ["first task", "second task", "first answer", "house-rule line 29", "late-2-failure"])
    assert.ok(serializeMessages(last).includes(retainedText), retainedText);
  const assistantText = listTextsByRole(last, "assistant").join();
  const proseNumbers = assistantText.match(/(?<=prose-)\d+/g).map(Number);
  assert.deepEqual(proseNumbers.slice(-10), [30, 31, 32, 33, 34, 35, 36, 37, 38, 39]);
  assert.doesNotMatch(assistantText, /prose-write/);
  assert.match(serializeMessages(last), /Your text between earlier calls was folded/);
  assert.doesNotMatch(assistantText, /id=f-|folded/);
  assert.match(serializeMessages(last), /bash echo early.*?: exit 2 id=f-/);
  const scripted = script.flatMap((step) => step.tools ?? []).map(({ args }) => JSON.stringify(args));
  for (const request of box.requests) {
    const calls = request.body.messages.flatMap((message) => message.tool_calls ?? []);
    for (const { function: toolCall } of calls) assert.ok(scripted.includes(toolCall.arguments), toolCall.arguments);
    for (const earlier of box.requests.slice(Math.max(0, request.n - 3), request.n)) {
      const path = script[earlier.step].tools?.[0].args.path ?? "";
      if (/^f\d/.test(path))
        assert.ok(serializeMessages(request).includes(`source-${parseInt(path.slice(1), 10)} line 99`));
    }
  }

  await t.test("stock Pi opens the folded session and only appends to its file", async () => {
    const before = readFileSync(findSessionFile(box), "utf8");
    await box.print(["-ne", "-nc", "-c", "third task"]);
    assert.deepEqual(
      box.requests.at(-1).body.messages.slice(1, last.body.messages.length),
      last.body.messages.slice(1),
    );
    assert.ok(readFileSync(findSessionFile(box), "utf8").startsWith(before));
  });

  await t.test("an id expands to its call in a fork with the feature disabled", async () => {
    expansion.tools[0].args.id = extractOutputId(last, "write new.txt");
    const settings = JSON.parse(readFileSync(join(box.agentDir, "settings.json"), "utf8"));
    box.write("agent/settings.json", JSON.stringify({ ...settings, thresh: { context: { enabled: false } } }));
    await box.print(["-nc", "--fork", findSessionFile(box), "show it"]);
    const expandedText = box.requests.at(-1).body.messages.at(-1).content;
    assert.ok(expandedText.includes(written.content) && expandedText.includes("Successfully wrote"), expandedText);
    assert.match(expandedText, /prose-write/);
  });
  assertAccepted(box);
});

test("nothing is folded if expand is not active", async (t) => {
  const box = await createStrictSandbox(t, {
    script: [...scriptReads(0, 3), scriptAnchor("a"), { text: "done" }],
    files: generateSources(3),
  });
  await box.print(["--tools", "read,context", "go"]);
  assert.deepEqual([box.requests.length, findPrefixChanges(box.requests)], [5, []]);
});

test("a file whose content was folded cannot be overwritten without a new read", async (t) => {
  const script = [
    scriptRead(0),
    scriptAnchor("a"),
    scriptToolCall("write", { path: "f0.txt", content: "gone" }),
    { text: "done" },
  ];
  const box = await createStrictSandbox(t, { script, files: generateSources(1) });
  await box.print(["go"]);
  assert.equal(readFileSync(join(box.cwd, "f0.txt"), "utf8"), generateText("source-0"));
});

test("an expired cache triggers an otherwise unprofitable fold, unless Pi refreshed it", async (t) => {
  const script = [...scriptReads(0, 13), { text: "answer", times: "always" }];
  const box = await createStrictSandbox(t, { script, files: generateSources(13) });
  changeModels(box, ({ fake }) => Object.assign(fake.models[0], { promptCache: { short: 600 } }));
  await box.print(["go"]);
  const stale = box
    .readSessionEntries()
    .map((entry) => ({ ...entry, timestamp: new Date(Date.now() - 7_200_000).toISOString() }));
  const { usage } = stale.findLast((entry) => entry.message?.usage).message;
  const warmed = {
    type: "usage",
    kind: "cache_warm",
    id: "warm",
    parentId: stale.at(-1).id,
    timestamp: new Date(),
    usage,
  };
  const isFolded = async (entries) => {
    writeFileSync(findSessionFile(box), entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
    await box.print(["-c", "again"]);
    return !serializeMessages(box.requests.at(-1)).includes("source-1 ");
  };
  assert.deepEqual(
    [findPrefixChanges(box.requests), await isFolded([...stale, warmed]), await isFolded(stale)],
    [[], false, true],
  );
  assertAccepted(box);
});

test("folding defers compaction", async (t) => {
  const box = await createStrictSandbox(t, {
    script: [...scriptReads(0, 30), { text: "done" }],
    files: generateSources(30),
  });
  changeModels(box, ({ fake }) =>
    Object.assign(fake.models[0], { contextWindow: 36_000, cost: { ...fake.models[0].cost, cacheRead: 0.001 } }),
  );
  assert.equal((await box.print(["go"])).stdout.trim(), "done");
  assertAccepted(box);
  assert.ok(!box.readSessionEntries().some((entry) => entry.type === "compaction"));
});

test("a fold batch cancels the compaction that one large result triggers", async (t) => {
  const files = { ...generateSources(26), "work/f25.txt": generateText("large", 1200) };
  const box = await createStrictSandbox(t, { script: [...scriptReads(0, 26), { text: "done" }], files });
  changeModels(
    box,
    ({
      fake: {
        models: [main],
      },
    }) => Object.assign(main, { contextWindow: 54_000, cost: { ...main.cost, cacheRead: 0.001 } }),
  );
  const { events } = await box.json(["go"]);
  assertAccepted(box);
  assert.deepEqual(
    events.filter((event) => event.type === "compaction_end").map((event) => event.aborted),
    [true],
  );
  assert.deepEqual(findPrefixChanges(box.requests), [26]);
});

test("request prefixes stay stable when the engine is killed", async (t) => {
  const script = [scriptRead(0), scriptAnchor("a"), { text: "one" }, scriptRead(1), scriptAnchor("b"), { text: "two" }];
  const box = await createStrictSandbox(t, { script, files: generateSources(2) });
  const pi = box.rpc(ANTHROPIC);
  await pi.prompt("first");
  process.kill(findEngineProcess(pi.pid).pid, "SIGKILL");
  await waitUntil(() => !findEngineProcess(pi.pid));
  await pi.prompt("second");
  assertAccepted(box);
  assert.deepEqual(findPrefixChanges(box.requests), [2, 5]);
});

test("compaction keeps the folded calls' files, and their ids can be found after it", async (t) => {
  const expansion = scriptToolCall("expand", {});
  const script = [
    { has: "context summarization assistant", times: "always", text: "the summary" },
    scriptRead(0),
    scriptToolCall("write", { path: "made.txt", content: generateText("made") }),
    scriptAnchor("a"),
    { text: "first answer" },
    { text: generateText("second answer", 20) },
    scriptToolCall("expand", { id: "f-all" }),
    expansion,
    { text: "done" },
  ];
  const box = await createSandbox(t, {
    script,
    files: generateSources(1),
    settings: { compaction: { keepRecentTokens: 100 } },
  });
  const pi = box.rpc();
  await pi.prompt("first");
  expansion.tools[0].args.id = extractOutputId(box.requests.at(-1), "read f0.txt");
  await pi.prompt("second");
  const { data } = await pi.send({ type: "compact" });
  assert.deepEqual(data.details, { readFiles: ["f0.txt"], modifiedFiles: ["made.txt"] });
  await pi.prompt("third");
  const [after, listed, expanded] = box.requests.slice(-3);
  assert.match(serializeMessages(after), /expand id=f-all/);
  assert.equal(extractOutputId(after, "read f0.txt"), expansion.tools[0].args.id);
  assert.match(serializeLastMessage(listed), /write made.txt: ok id=f-/);
  assert.match(serializeLastMessage(expanded), /source-0 line 99/);
  assert.deepEqual(findPrefixChanges([after, listed, expanded]), []);
  assertAccepted(box);
});

const createThinkingSteps = (binds) => (n) => ({ thinking: `thought ${n}`, text: `prose ${n}`, binds });
const listThoughts = (request) => serializeMessages(request).match(/thought \d+/g) ?? [];

test("signed thinking is retained unchanged or removed with its turn", async (t) => {
  const script = [
    ...scriptReads(0, 35, createThinkingSteps(false)),
    scriptAnchor("a", createThinkingSteps(false)(99)),
    { text: "done" },
  ];
  const box = await createStrictSandbox(t, { script, files: generateSources(35) });
  await box.print([...ANTHROPIC, "go"]);
  assertAccepted(box);
  const [first] = findPrefixChanges(box.requests);
  assert.ok(
    first < 35 &&
      listThoughts(box.requests[first]).includes("thought 0") &&
      listThoughts(box.requests[first]).length < 14,
  );
  const anchorReply = box.requests.at(-1).body.messages.at(-2).content;
  assert.deepEqual(
    anchorReply.map((block) => block.thinking ?? block.text ?? block.name),
    ["thought 99", "prose 99", "context"],
  );
});

test("a model that binds thinking is folded only at a user prompt or an anchor", async (t) => {
  const createBoundStep = createThinkingSteps(true);
  const script = [
    ...scriptReads(0, 35, createBoundStep),
    { ...createBoundStep(50) },
    ...scriptReads(0, 2, createBoundStep),
    scriptAnchor("a", createBoundStep(51)),
    scriptRead(3, createBoundStep(52)),
    createBoundStep(53),
    createBoundStep(54),
  ];
  const toggle = `export default (pi) => pi.registerCommand("narrow", { handler: () => pi.setActiveTools(["read", "expand"]) });`;
  const box = await createStrictSandbox(t, {
    script,
    files: { ...generateSources(35), "agent/extensions/narrow.ts": toggle },
  });
  changeModels(box, (providers) => Object.assign(providers["fake-anthropic"].models[0], { id: "claude-fable-5-1" }));
  await box.print(["--model", "fake-anthropic/claude-fable-5-1", "first", "second", "/narrow", "third"]);
  assertAccepted(box);
  assert.deepEqual(findPrefixChanges(box.requests), [36, 39, 41]);
  assert.deepEqual(
    [36, 39, 40, 41].map((n) => listThoughts(box.requests[n])),
    [[], [], ["thought 52"], []],
  );
});

test("a rejected fold batch is rolled back, and the next one respects bound thinking", async (t) => {
  const createBoundStep = createThinkingSteps(true);
  const script = [...scriptReads(0, 35, createBoundStep), { text: "first answer" }, { text: "second answer" }];
  const box = await createStrictSandbox(t, { script, files: generateSources(35) });
  const run = await box.print([...ANTHROPIC, "first", "second"]);
  assert.deepEqual([run.code, run.stdout.trim()], [0, "second answer"]);
  const rejected = box.requests.filter((request) => request.fault);
  assert.equal(rejected.length, 1);
  assert.deepEqual(findPrefixChanges(box.requests.filter((request) => !request.fault)), [box.requests.length - 1]);
});

test("a fold batch is retried after a transient error, and a missing engine has no effect", async (t) => {
  const createScript = () => [scriptRead(0), scriptAnchor("a"), { status: 503, text: "overloaded" }, { text: "done" }];
  const box = await createStrictSandbox(t, {
    script: createScript(),
    files: generateSources(1),
    settings: { retry: { baseDelayMs: 1 } },
  });
  await box.print(["go"]);
  assert.deepEqual([box.requests.length, findPrefixChanges(box.requests)], [4, [2]]);

  const boxWithoutEngine = await createStrictSandbox(t, {
    script: [scriptRead(0), { text: "done" }],
    files: generateSources(1),
    env: { THRESH_BIN: "/missing" },
  });
  assert.equal((await boxWithoutEngine.print(["go"])).stdout.trim(), "done");
});
