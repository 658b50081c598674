// Checks the payloads that Pi builds from a folded history for APIs that the scripted model does not implement.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { signThinking } from "../harness/provider-rules.mjs";
import { createSandbox } from "../harness/thresh.mjs";
import { assertAccepted, changeModels, generateText } from "./support.mjs";

const TURN_COUNT = 36;
const EXPECTED_TEXTS = Array.from({ length: TURN_COUNT }, (_, n) => `said-${n}`).filter((_, n) => n % 4 !== 3);
const USAGE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0, cost: { total: 0 } };

// Saves the payload and exits Pi before the request is sent.
const CAPTURE_EXTENSION = `import { writeFileSync } from "node:fs";
export default (pi) => pi.on("before_provider_request", ({ payload }) => {
  writeFileSync("payload.json", JSON.stringify(payload));
  process.exit(0);
});`;

const createTextBlock = (text) => ({ type: "text", text });

/** Creates messages with thinking, text, parallel calls, a failure, a steering message and an aborted reply. */
function createHistory({ api, model, thinking = () => ({}), prose = () => ({}), call = () => ({}) }) {
  const createReply = (content, stopReason) => ({
    role: "assistant",
    content,
    api,
    provider: "other",
    model,
    stopReason,
  });
  const messages = [{ role: "user", content: "the task" }];
  for (let n = 0; n < TURN_COUNT; n++) {
    const calls = (n % 5 === 0 ? [0, 1] : [0]).map((callIndex) => ({
      type: "toolCall",
      id: `call${n}x${callIndex}`,
      name: "read",
      // The smallest turn is the merge target. These paths make it differ from the last turn.
      arguments: { path: n % 9 === 4 ? "a" : `a/longer/path/${n}` },
      ...call(n, callIndex),
    }));
    const textBlocks = n % 4 === 3 ? [] : [{ ...createTextBlock(`said-${n}`), ...prose(n) }];
    messages.push(
      createReply([{ type: "thinking", thinking: "hm", ...thinking(n) }, ...textBlocks, ...calls], "toolUse"),
    );
    for (const { id } of calls) {
      const content = [createTextBlock(generateText(`output-${n}`))];
      messages.push({ role: "toolResult", toolCallId: id, toolName: "read", content, isError: n === 18 });
    }
    if (n === 8)
      messages.push(createReply([createTextBlock("cut off")], "aborted"), { role: "user", content: "go on" });
    if (n === 16) messages.push({ role: "user", content: "a steer" });
  }
  return [...messages, createReply([createTextBlock("the answer")], "stop")];
}

async function createResumedSession(t, dialect, { extraMessages = [], script } = {}) {
  const env = { AWS_BEDROCK_SKIP_AUTH: "1", AWS_EC2_METADATA_DISABLED: "true" };
  const box = await createSandbox(t, { script, env, files: { "capture.ts": CAPTURE_EXTENSION } });
  changeModels(box, (providers) => {
    providers.other = {
      ...providers.fake,
      api: dialect.api,
      models: [{ ...providers.fake.models[0], id: dialect.model }],
    };
    providers["fake-anthropic"].models[0].id = "claude-fable-5-1";
  });
  const timestamp = new Date(0).toISOString();
  const entries = [...createHistory(dialect), ...extraMessages].map((message, n) => ({
    type: "message",
    id: `entry${n}`,
    parentId: n ? `entry${n - 1}` : null,
    timestamp,
    message: { ...message, timestamp: n, ...(message.role === "assistant" && { usage: USAGE }) },
  }));
  const lines = [{ type: "session", version: 3, id: "old", timestamp, cwd: box.cwd }, ...entries];
  box.write("old.jsonl", lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
  const runPrompt = (model, ...args) =>
    box.print(["--session", join(box.root, "old.jsonl"), "--model", model, ...args, "next"]);
  async function capturePayload() {
    await runPrompt(`other/${dialect.model}`, "-e", join(box.root, "capture.ts"));
    const json = readFileSync(join(box.cwd, "payload.json"), "utf8");
    // Old prose is folded. The rest keeps its order.
    const texts = json.match(/said-\d+/g);
    assert.deepEqual(
      texts,
      EXPECTED_TEXTS.filter((text) => texts.includes(text)),
    );
    assert.deepEqual(texts.slice(-6), EXPECTED_TEXTS.slice(-6));
    assert.match(json, /the task.*go on.*a steer.*output-18 line 99.*the answer/);
    assert.doesNotMatch(json, /output-(2|12|22) line/);
    return JSON.parse(json);
  }
  return { box, runPrompt, capturePayload };
}

/**
 * Asserts that calls and results are paired. Each message is { role, calls, resultIds }, and results have the role
 * "tool".
 */
function assertInOrder(messages) {
  let pendingIds = [];
  for (const [index, { role, calls = [], resultIds = [] }] of messages.entries()) {
    assert.deepEqual(resultIds, pendingIds.splice(0, resultIds.length));
    if (role !== "tool") assert.deepEqual(pendingIds, []);
    if (role === "assistant") assert.notEqual(messages[index - 1].role, "assistant");
    pendingIds = [...pendingIds, ...calls];
  }
}

const RESPONSES = {
  api: "openai-responses",
  model: "gpt-5.6",
  thinking: (n) => ({ thinkingSignature: JSON.stringify({ type: "reasoning", id: `rs_${n}`, summary: [] }) }),
  prose: (n) => ({ textSignature: JSON.stringify({ v: 1, id: `msg_${n}`, phase: "commentary" }) }),
  call: (n, callIndex) => ({ id: `call${n}x${callIndex}|fc_${n}_${callIndex}` }),
};

function assertResponses({ input }) {
  const ids = input.flatMap(({ id }) => id ?? []);
  const parseTurnNumber = (id) => id.split("_")[1];
  assert.equal(new Set(ids).size, ids.length);
  for (const [index, id] of ids.entries()) {
    if (id.startsWith("rs_"))
      assert.equal(parseTurnNumber(ids[index + 1]), parseTurnNumber(id), `${id} is before the item it led to`);
    else if (parseTurnNumber(id) !== "pi")
      assert.ok(ids.slice(0, index).includes(`rs_${parseTurnNumber(id)}`), `${id} has its reasoning`);
  }
  const listCallIds = (expectedType) => input.flatMap(({ type, call_id }) => (type === expectedType ? call_id : []));
  assert.deepEqual(listCallIds("function_call_output"), listCallIds("function_call"));
  for (const item of input) if (JSON.stringify(item).includes("said-")) assert.equal(item.phase, "commentary");
}

test("OpenAI Responses: reasoning precedes the items that it produced, and text remains commentary", async (t) => {
  assertResponses(await (await createResumedSession(t, RESPONSES)).capturePayload());
});

test("a model that binds thinking preserves another model's reasoning items", async (t) => {
  const thinking = { type: "thinking", thinking: "hm", thinkingSignature: signThinking("hm") };
  const claude = { api: "anthropic-messages", provider: "fake-anthropic", model: "claude-fable-5-1" };
  const extraMessages = [
    { role: "user", content: "over to you" },
    { role: "assistant", content: [thinking, createTextBlock("here")], stopReason: "stop", ...claude },
  ];
  const { box, runPrompt, capturePayload } = await createResumedSession(t, RESPONSES, {
    extraMessages,
    script: [{ text: "done" }],
  });
  await runPrompt("fake-anthropic/claude-fable-5-1");
  assertAccepted(box);
  assert.doesNotMatch(JSON.stringify(box.requests[0].body.messages), /"thinking"|output-2 line/);
  assertResponses(await capturePayload());
});

test("Gemini: each step's first call keeps its thought signature", async (t) => {
  const createCall = (n, callIndex) => (callIndex === 0 ? { thoughtSignature: btoa(`call${n}x0`) } : {});
  const { contents } = await (
    await createResumedSession(t, { api: "google-generative-ai", model: "gemini-3-pro", call: createCall })
  ).capturePayload();
  const listIds = (parts, key) => parts.flatMap((part) => part[key]?.id ?? []);
  const messages = contents.map(({ role, parts }) => {
    const [calls, resultIds] = [listIds(parts, "functionCall"), listIds(parts, "functionResponse")];
    if (calls[0]) assert.equal(parts.find((part) => part.functionCall).thoughtSignature, btoa(calls[0]));
    return { role: role === "model" ? "assistant" : resultIds[0] ? "tool" : role, calls, resultIds };
  });
  assertInOrder(messages);
  assert.ok(messages.some(({ calls }) => calls.length > 1));
});

test("Bedrock: signed thinking comes first, and no text is blank", async (t) => {
  const dialect = { api: "bedrock-converse-stream", model: "us.anthropic.claude-sonnet-4-5" };
  const { messages } = await (
    await createResumedSession(t, { ...dialect, thinking: () => ({ thinkingSignature: "s" }) })
  ).capturePayload();
  const listIds = (content, key) => content.flatMap((block) => block[key]?.toolUseId ?? []);
  assertInOrder(
    messages.map(({ role, content }) => {
      const [calls, resultIds] = [listIds(content, "toolUse"), listIds(content, "toolResult")];
      if (calls[0]) assert.deepEqual(content[0].reasoningContent.reasoningText, { text: "hm", signature: "s" });
      assert.ok(content.every((block) => block.text?.trim() !== ""));
      return { role: resultIds[0] ? "tool" : role, calls, resultIds };
    }),
  );
});

test("Mistral: calls and results pair up", async (t) => {
  const { messages } = await (
    await createResumedSession(t, { api: "mistral-conversations", model: "magistral" })
  ).capturePayload();
  assertInOrder(
    messages.map(({ role, toolCalls = [], toolCallId }) => ({
      role,
      calls: toolCalls.map(({ id }) => id),
      resultIds: toolCallId ? [toolCallId] : [],
    })),
  );
  assert.ok(messages.some(({ toolCallId }) => toolCallId));
});
