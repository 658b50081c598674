// Models whose provider silently discards reasoning that follows a changed prefix.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createSandbox } from "../harness/thresh.mjs";
import { assertAccepted, changeModels, generateSources, scriptAnchor, scriptReads } from "./support.mjs";

const TURN_COUNT = 40;
const REASONING = { thinking: "a plan", binds: true };
const FILES = generateSources(TURN_COUNT);

const ROUTER = `export default (pi) => pi.registerVirtualModel({
  provider: "router", id: "auto", name: "Auto",
  route: (_request, ctx) => ({ model: ctx.modelRegistry.find("gateway", "gpt-6.2-sol"), thinkingLevel: "medium" }),
});`;
const REMINDER = `export default (pi) => pi.on("turn_end", ({ toolResults }) => {
  if (toolResults.length > 0) pi.sendMessage({ customType: "reminder", content: "keep going" }, { deliverAs: "steer" });
});`;

async function runPrompts(t, { modelId, selectedModel = `gateway/${modelId}`, steps, prompts = ["go"], extension }) {
  const files = { ...FILES, ...(extension && { "agent/extensions/other.ts": extension }) };
  const box = await createSandbox(t, { script: steps.map((step) => ({ ...REASONING, ...step })), files });
  changeModels(box, (providers) => {
    const models = [{ ...providers.fake.models[0], id: modelId }];
    providers.gateway = { ...providers.fake, api: "openai-responses", models };
  });
  const { stderr } = await box.print(["--model", selectedModel, ...prompts]);
  assertAccepted(box);
  assert.equal(box.requests.length, steps.length, stderr);
  return box.requests;
}

const createLongRun = () => [...scriptReads(0, TURN_COUNT), { text: "done" }];
const isFolded = (request) => JSON.stringify(request.body.input).includes("<folded_calls>");

/** Returns the numbers of the requests that lost a reasoning item which the request before had not lost. */
const findLossRequests = (requests) =>
  requests.flatMap(({ n, droppedReasoning }) =>
    droppedReasoning.some((id) => !requests[n - 1].droppedReasoning.includes(id)) ? n : [],
  );

for (const [name, options] of Object.entries({
  "GPT-6.2": { modelId: "gpt-6.2-sol" },
  "a virtual model": { modelId: "gpt-6.2-sol", selectedModel: "router/auto", extension: ROUTER },
  "a later GPT with injected messages": { modelId: "openai/gpt-7", extension: REMINDER },
})) {
  test(`${name} keeps the reasoning of a run, and is folded at the next user turn`, async (t) => {
    const steps = [...createLongRun(), ...scriptReads(0, 2), { text: "done again" }];
    const requests = await runPrompts(t, { ...options, steps, prompts: ["go", "next"] });
    assert.equal(requests.findIndex(isFolded), TURN_COUNT + 1);
    assert.deepEqual(findLossRequests(requests), [TURN_COUNT + 1]);
  });
}

test("an anchor folds GPT-6.2, and later reasoning stays valid", async (t) => {
  const steps = [...scriptReads(0, 3), scriptAnchor("base"), ...scriptReads(3, 6), { text: "done" }];
  const requests = await runPrompts(t, { modelId: "gpt-6.2-sol", steps });
  assert.equal(requests.findIndex(isFolded), 4);
  assert.deepEqual(findLossRequests(requests), [4]);
});

test("an unknown model is not folded inside a run again after it reports dropped reasoning", async (t) => {
  const requests = await runPrompts(t, { modelId: "my-deployment", steps: createLongRun() });
  assert.deepEqual(findLossRequests(requests), [requests.findIndex(isFolded)]);
});

test("a model that does not bind reasoning is folded inside a run", async (t) => {
  const steps = createLongRun().map((step) => ({ ...step, binds: false }));
  const requests = await runPrompts(t, { modelId: "gpt-6.1-sol", steps });
  assert.doesNotMatch(JSON.stringify(requests.at(-1).body.input), /source-2 line/);
});
