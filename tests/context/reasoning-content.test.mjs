// DeepSeek and Kimi require each assistant message to be sent back with its own unchanged `reasoning_content`.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createSandbox } from "../harness/thresh.mjs";
import { assertAccepted, generateSources, scriptAnchor, scriptReads } from "./support.mjs";

test("after a fold, every remaining assistant message has its own reasoning_content", async (t) => {
  const steps = [
    ...scriptReads(0, 30),
    { text: "done" },
    scriptAnchor("base"),
    ...scriptReads(30, 33),
    { text: "done" },
  ];
  const script = steps.map((step, index) => ({ ...step, text: `Reply ${index}.`, thinking: `Plan ${index}.` }));
  const box = await createSandbox(t, { script, files: generateSources(40) });
  await box.print(["go", "next"]);
  assertAccepted(box);
  const listReplies = ({ body }) => body.messages.filter(({ role }) => role === "assistant");
  assert.equal(box.requests.length, steps.length);
  assert.ok(listReplies(box.requests.at(-1)).length < steps.length / 2);
  for (const { content, reasoning_content } of box.requests.flatMap(listReplies)) {
    assert.match(reasoning_content, /^Plan \d+\.$/);
    assert.ok(JSON.stringify(content).includes(reasoning_content.replace("Plan", "Reply")));
  }
});
