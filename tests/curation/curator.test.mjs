import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createGate } from "../harness/fake-model.mjs";
import {
  assertVerbatim,
  extractOutputId,
  generateSource,
  FIND_TARGET as intent,
  runCalls,
  startSession,
  TARGET,
  WHY,
} from "./fixtures.mjs";

const files = { "work/app.py": generateSource() };
const read = ["read", { path: "app.py", intent }];
const createCuratorSettings = (overrides) => ({ thresh: { curator: { model: "fake/small", ...overrides } } });
const listCuratorRequests = (box) => box.requests.filter(({ body }) => body.model !== "main");

test("a named model selects the lines, its reply text is discarded, and its cost is counted once", async (t) => {
  const script = [{ model: "small", text: "Sure! SMUGGLED: 401-402", usage: { input: 1000, output: 10 } }];
  const box = await runCalls(t, [read], { files, script, settings: createCuratorSettings() });
  assert.match(box.results[0], /^@@ 401-402/m);
  assert.ok(box.results[0].includes(TARGET) && !box.results[0].includes("SMUGGLED"));
  assertVerbatim(box.results[0], generateSource());
  const [{ body }] = listCuratorRequests(box);
  assert.deepEqual(
    [body.max_completion_tokens ?? body.max_tokens, body.reasoning_effort, body.tools],
    [256, undefined, undefined],
  );
  assert.deepEqual(
    box.messages().map(({ usage }) => [usage.input, usage.output]),
    [[1000, 10]],
  );
  assert.ok(!box.readSessionEntries().some(({ type }) => type === "usage"));
});

test("an error, an unparsable reply or a timeout falls back to the embedded selector", async (t) => {
  const script = [{ status: 500 }, { text: "I cannot say." }, { text: "1-3", gate: createGate() }];
  const options = {
    files,
    script: script.map((step) => ({ model: "small", ...step })),
    settings: createCuratorSettings({ timeoutMs: 1500 }),
  };
  const [failing, local] = await Promise.all([
    runCalls(t, [read, read, read], options),
    runCalls(t, [read], { files }),
  ]);
  const stripId = (excerpt) => excerpt.replace(extractOutputId(excerpt), "");
  assert.deepEqual(failing.results.map(stripId), Array(3).fill(stripId(local.results[0])));
  assert.equal(failing.stderr.match(/the curator model fake\/small failed/g).length, 1);
  assert.deepEqual([listCuratorRequests(failing).length, listCuratorRequests(local).length], [3, 0]);
});

test("auto reranks only at low confidence, and only with the fast model of the session's own provider", async (t) => {
  const { box, pi, start } = await startSession(t, {
    files,
    script: [{ model: "claude-haiku-4-5", text: "1-3", times: "always" }],
  });
  await pi.close();
  const models = JSON.parse(readFileSync(join(box.agentDir, "models.json"), "utf8"));
  const fast = { ...models.providers.fake.models[1], id: "claude-haiku-4-5" };
  const generateWord = (n) => n.toString(26).replace(/\d/g, (digit) => "qrstuvwxyz"[digit]);
  const failures = Array.from(
    { length: 1200 },
    (_, n) => `error: ${generateWord(n * 7919)} lacks ${generateWord(n * 104_729)}\nnext\n`,
  );
  box.write("work/failures.log", failures.join(""));
  const ambiguousCall = ["bash", { command: "cat failures.log; false", intent: WHY }];
  async function listRequestsAfterAddingModel(provider) {
    models.providers[provider].models.push(fast);
    box.write("agent/models.json", JSON.stringify(models));
    const { use } = start();
    for (const call of [read, ambiguousCall]) extractOutputId(await use(...call));
    return listCuratorRequests(box).map(({ api, body }) => [
      api,
      JSON.stringify(body).includes(ambiguousCall[1].intent),
    ]);
  }
  assert.deepEqual(await listRequestsAfterAddingModel("fake-anthropic"), []);
  assert.deepEqual(await listRequestsAfterAddingModel("fake"), [["openai", true]]);
});

test("what another extension redacts reaches neither the curator model nor expand", async (t) => {
  const redactingExtension = `export default (pi) => pi.on("tool_result", ({ content }) => ({
    content: content.map((block) => ({ ...block, text: block.text.replaceAll("2 ** attempt", "[hidden]") })) }));`;
  const { box, pi } = await startSession(t, {
    files: { ...files, "agent/extensions/redact.ts": redactingExtension },
    script: [{ model: "small", text: "401-402" }],
    settings: createCuratorSettings(),
  });
  const id = extractOutputId(await pi.use(...read));
  assert.match(await pi.use("expand", { id, lines: "402" }), /\[hidden\]/);
  assert.match(JSON.stringify(listCuratorRequests(box)), /\[hidden\]/);
  assert.doesNotMatch(JSON.stringify(box.requests), /2 \*\* attempt/);
});

test("/curator-model offers a short list, accepts a pattern, applies immediately and persists", async (t) => {
  const { box, pi } = await startSession(t, { files, script: [{ model: "small", text: "401-402" }] });
  const pendingCommand = pi.prompt("/curator-model");
  const dialog = await pi.waitFor(({ method }) => method === "select");
  assert.deepEqual(dialog.options.slice(0, 3), ["auto", "local", "fake/main"]);
  pi.write({ type: "extension_ui_response", id: dialog.id, value: "local" });
  await pendingCommand;
  assert.match(await pi.command("/curator-model no-such-thing"), /no-such-thing/);
  assert.match(await pi.command("/curator-model fake sma"), /Curator model: fake\/small/);
  await pi.use(...read);
  assert.equal(listCuratorRequests(box).length, 1);
  const saved = JSON.parse(readFileSync(join(box.agentDir, "settings.json"), "utf8"));
  assert.deepEqual([saved.thresh, saved.defaultModel], [{ curator: { model: "fake/small" } }, "main"]);
});

test("the usage log contains no output text, and the stats and the widget are net of expansions", async (t) => {
  const foreignLines = '{"tool":"read","saved":5}\n{"thresh":1,"at":17';
  const { box, pi } = await startSession(t, {
    files: { ...files, "agent/curated-tools/token-usage.jsonl": foreignLines },
  });
  const waitForWidget = (pattern) =>
    pi.waitFor(({ widgetKey, widgetLines }) => widgetKey === "thresh-curation" && pattern.test(widgetLines?.[0]));
  const id = extractOutputId(await pi.use(...read));
  await waitForWidget(/^Thresh saved ~\$\S+ net \(\S+ fewer input tokens in 2 requests\)$/);
  await pi.use("expand", { id });
  // The excerpt was in three requests, and the expansion in one. No request used the cache, at $10 per million tokens.
  const [excerpt, expansion] = box.readSessionEntries().flatMap(({ message }) => message?.details?.thresh ?? []);
  assert.ok(expansion.savedTokens < 0);
  const netTokens = 3 * excerpt.savedTokens + expansion.savedTokens;
  const [line] = (await waitForWidget(/in 4 requests/)).widgetLines;
  const [usd, kilotokens] = line.match(/\d+\.\d+/g).map(Number);
  assert.ok(Math.abs(kilotokens - netTokens / 1e3) <= 0.05 && Math.abs(usd - netTokens / 1e5) <= 0.005, line);
  const stats = await pi.command("/curation-stats");
  assert.match(
    stats,
    /THIS SESSION +all +read\nCalls +1 +1\n[\s\S]*expanded.* 1 \(100%\)[\s\S]*LIFETIME[\s\S]*2 lines/,
  );
  const usageLog = readFileSync(join(box.agentDir, "curated-tools/token-usage.jsonl"), "utf8");
  assert.ok(usageLog.startsWith(`${foreignLines}\n`));
  assert.doesNotMatch(usageLog, /backoff|app\.py/);
  await pi.prompt("anything");
  assert.doesNotMatch(JSON.stringify(box.requests), /LIFETIME|Thresh saved/);
});
