// Folds under the cache rules and prices of the models in Pi's catalogue, with every endpoint on the test server.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { hasBreakpoint } from "../harness/openai-cache.mjs";
import { createSandbox, scriptToolCall } from "../harness/thresh.mjs";
import { assertAccepted, changeModels, generateSources, generateText, scriptRead, scriptReads } from "./support.mjs";

const GPT = "openai/gpt-6.1-sol";
const DEEPSEEK = "deepseek/deepseek-flash";
const ANSWER = { text: "done", times: "always" };
const ADD_TOOL = `export default (pi) => pi.registerCommand("add-tool", {
  handler: async () => pi.setActiveTools([...pi.getActiveTools(), "ls"]),
});`;

async function createCatalogSandbox(t, options) {
  const box = await createSandbox(t, options);
  changeModels(box, (providers) => {
    providers.openai = providers.deepseek = { baseUrl: `${box.url}/v1`, apiKey: "unused" };
    providers.anthropic = { baseUrl: box.url, apiKey: "unused" };
  });
  return box;
}

const isFolded = ({ body }) => JSON.stringify(body.input ?? body.messages).includes("<folded_calls>");

/** Scripts commands whose output, of about 1,000 tokens, is unlikely to be used again. */
const scriptCommands = (count) =>
  Array.from({ length: count }, (_, n) => scriptToolCall("bash", { command: `seq ${n}0001 ${n}0700`, intent: "all" }));

/** Returns a script and files whose old turns are too small for a fold to recover its rewrite cost. */
function createUnprofitableRun() {
  return { script: [...scriptCommands(12), ...scriptReads(0, 3), ANSWER], files: generateSources(3, 1200) };
}

/** Resumes `entries` as if `minutes` had passed since them, and returns the request. */
async function resumeAfter(box, model, entries, minutes) {
  const shiftTime = ({ timestamp }) => new Date(Date.parse(timestamp) - minutes * 60_000);
  const lines = entries.map((entry) => `${JSON.stringify({ ...entry, timestamp: shiftTime(entry) })}\n`);
  box.write("resumed.jsonl", lines.join(""));
  await box.print(["--session", join(box.root, "resumed.jsonl"), "--model", model, "again"]);
  assertAccepted(box);
  return box.requests.at(-1);
}

for (const [model, isCacheKept] of [
  [GPT, true],
  [DEEPSEEK, false],
]) {
  test(`a new tool ${isCacheKept ? "keeps" : "empties"} the cache of ${model}`, async (t) => {
    const { script, files } = createUnprofitableRun();
    const box = await createCatalogSandbox(t, { script, files: { ...files, "agent/extensions/add.ts": ADD_TOOL } });
    await box.print(["--model", model, "go", "/add-tool", "next"]);
    assertAccepted(box);
    const [before, after] = box.requests.slice(-2);
    assert.match(JSON.stringify(after.body), /"name":"ls"/);
    assert.deepEqual([isFolded(before), isFolded(after)], [false, !isCacheKept]);
    if (isCacheKept) assert.equal(after.usage.cacheRead, before.usage.cacheRead + before.usage.cacheWrite);
  });
}

for (const [model, warmMinutes, coldMinutes] of [
  [GPT, 29, 31],
  [DEEPSEEK, 600, 6000],
]) {
  test(`the cache of ${model} is warm after ${warmMinutes} minutes and cold after ${coldMinutes}`, async (t) => {
    const box = await createCatalogSandbox(t, createUnprofitableRun());
    await box.print(["--model", model, "go"]);
    const entries = box.readSessionEntries();
    assert.equal(isFolded(await resumeAfter(box, model, entries, warmMinutes)), false);
    assert.equal(isFolded(await resumeAfter(box, model, entries, coldMinutes)), true);
  });
}

test("a cache hit after the documented lifetime ends the trust in that lifetime", async (t) => {
  const box = await createCatalogSandbox(t, createUnprofitableRun());
  await box.print(["--model", GPT, "go"]);
  const entries = box.readSessionEntries();
  const pauseIndex = entries.findLastIndex((entry) => entry.message?.role === "toolResult");
  for (const entry of entries.slice(0, pauseIndex)) entry.timestamp = new Date(Date.now() - 3_600_000).toISOString();
  assert.equal(isFolded(await resumeAfter(box, GPT, entries, 45)), false);
});

test("GPT-5.6 and later read the prefix before a batch from the cache, up to a breakpoint", async (t) => {
  const box = await createCatalogSandbox(t, { script: [...scriptCommands(75), ANSWER] });
  await box.print(["--model", GPT, generateText("specification", 600)]);
  assertAccepted(box);
  assert.ok(box.requests.every((request) => request.body.input.some(hasBreakpoint) === isFolded(request)));
  const entries = box.readSessionEntries();
  const batches = entries.flatMap(({ data }, index) => {
    const findUsage = () => entries.slice(index).find(({ message }) => message?.usage).message.usage;
    return data?.state === "tried" ? { ...data, cacheRead: findUsage().cacheRead } : [];
  });
  const reusingBatches = batches.filter(({ reusedTokens }) => reusedTokens > 6000);
  assert.ok(reusingBatches.length > 0, readFileSync(join(box.agentDir, "logs/context.log"), "utf8"));
  for (const { cacheRead, reusedTokens } of reusingBatches)
    assert.ok(cacheRead >= reusedTokens, `${cacheRead} read, ${reusedTokens} expected`);
});

test("a run of a model that binds its thinking is folded before the higher price tier", async (t) => {
  const steps = Array.from({ length: 45 }, (_, n) => scriptRead(n, { thinking: "a plan", binds: true }));
  const box = await createCatalogSandbox(t, { script: [...steps, ANSWER], files: generateSources(45, 450) });
  await box.print(["--model", "anthropic/claude-haiku-5-5", "go"]);
  assertAccepted(box);
  assert.equal(box.requests.length, 46);
  assert.ok(Math.max(...box.requests.map(({ usage }) => usage.input)) <= 100_000);
});
