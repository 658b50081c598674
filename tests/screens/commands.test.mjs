import assert from "node:assert/strict";
import { test } from "node:test";
import {
  ANTHROPIC,
  assertAccepted,
  changeModels,
  createStrictSandbox,
  generateSources,
  scriptAnchor,
  scriptReads,
  serializeMessages,
} from "../context/support.mjs";
import { startSession } from "../curation/fixtures.mjs";
import { listRunIds, scriptChildReply } from "../subagents/support.mjs";

const files = generateSources(4, 300);

test("after /unfold, Anthropic accepts the session without Thresh, and a fork has the same savings", async (t) => {
  const thinking = { thinking: "plan", binds: true };
  const script = [
    ...scriptReads(0, 4),
    scriptAnchor("survey"),
    { text: "first answer", ...thinking },
    { text: "stock answer" },
  ];
  const box = await createStrictSandbox(t, { script, files });
  const pi = box.rpc(ANTHROPIC);
  const waitForSavings = async (startIndex) =>
    (await pi.waitFor(({ widgetKey, widgetLines }) => widgetKey === "thresh-curation" && widgetLines, startIndex))
      .widgetLines;
  await pi.prompt("survey");
  assert.match(serializeMessages(box.requests.at(-1)), /folded_calls/);
  const savings = await waitForSavings(0);
  const forkIndex = pi.events.length;
  await pi.send({ type: "clone" });
  assert.deepEqual(await waitForSavings(forkIndex), savings);

  await pi.prompt("/unfold");
  await pi.close();
  await box.print([...ANTHROPIC, "--continue", "--no-extensions", "go on"]);
  assertAccepted(box);
  assert.match(serializeMessages(box.requests.at(-1)), /source-0 line 7.*first answer/);
});

test("/expand and /unfold explain an unknown id and an empty session, without a model request", async (t) => {
  const { box, pi } = await startSession(t);
  assert.match(await pi.command("/expand f-none"), /no folded call f-none/);
  assert.match(await pi.command("/expand"), /no tool calls yet/);
  assert.match(await pi.command("/unfold"), /Nothing is folded/);
  assert.deepEqual(box.requests, []);
});

test("/expand pages a long transcript like any output", async (t) => {
  const text = Array.from({ length: 3000 }, (_, index) => `finding ${index}`).join("\n");
  const { box, pi } = await startSession(t, { script: [scriptChildReply("Task: survey", { text })] });
  await pi.use("subagent", { agent: "scout", task: "survey" });
  const [id] = listRunIds(box);
  assert.match(await pi.command(`/expand ${id}`), /\[1\d{3} of 3002 lines shown; go on with expand lines="/);
  assert.match(await pi.command(`/expand ${id} 3002`), /^@@ 3002-3002\nfinding 2999\n/);
});

test("/context shows no cost for a model without prices", async (t) => {
  const { box, start } = await startSession(t);
  changeModels(box, (providers) => delete providers.fake.models[0].cost);
  const pi = start();
  await pi.prompt("hello");
  const report = await pi.command("/context");
  assert.match(report, /Total +\S+$/m);
  assert.doesNotMatch(report, /\$/);
});
