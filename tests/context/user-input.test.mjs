// User input in a tool result is never folded, regardless of its source.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createSandbox, scriptToolCall } from "../harness/thresh.mjs";
import {
  assertAccepted,
  generateSources,
  generateText,
  scriptAnchor,
  scriptPivot,
  scriptRead,
  scriptReads,
  serializeMessages,
} from "./support.mjs";

const EXTENSION = `export default (pi) => {
  const register = (name, getText, { description = "A tool.", details } = {}) => pi.registerTool({
    name, label: name, description, parameters: { type: "object", properties: { topic: { type: "string" } } },
    execute: async (_id, { topic }, _signal, _update, ctx) =>
      ({ content: [{ type: "text", text: (await getText(ctx.ui, topic)) + " padding".repeat(100) }], details }),
  });
  const echo = (_ui, topic) => "answer-" + topic;
  register("by_input", (ui, topic) => ui.input(topic));
  register("by_editor", (ui, topic) => ui.editor(topic), { details: ["not an object"] });
  register("by_select", (ui, topic) => ui.select(topic, ["answer-" + topic]));
  register("by_confirm", async (ui, topic) => (await ui.confirm(topic, "")) && "answer-" + topic);
  register("AskUserQuestion", echo);
  register("by_details", echo, { details: { answers: [] } });
  register("by_description", echo, { description: "Ask the user by chat message." });
  register("bulk_data", echo, { description: "Lists rows. Ask the user before you call it." });
  pi.on("tool_call", async ({ input }, { ui }) => {
    if (input.command === "echo blocked") return { block: true, reason: await ui.input("blocked") };
    if (input.command === "echo remote") return { block: true, reason: "answer-remote" };
    if (input.command === "seq 700 800") await ui.confirm("allowed", "");
  });
};`;
const FILES = { ...generateSources(30), "agent/extensions/other.ts": EXTENSION };
const DIALOG_METHODS = ["input", "editor", "select", "confirm"];

async function promptAndAnswer(pi, dialogCount) {
  const settled = pi.prompt("go");
  const answeredIds = new Set();
  while (answeredIds.size < dialogCount) {
    const { id, title } = await pi.waitFor(
      (event) => DIALOG_METHODS.includes(event.method) && !answeredIds.has(event.id),
    );
    answeredIds.add(id);
    pi.write({ type: "extension_ui_response", id, value: `answer-${title}`, confirmed: true });
  }
  await settled;
}

test("answers and their questions survive automatic folds, a resume and an anchor", async (t) => {
  const dialogTools = ["by_input", "by_editor", "by_select", "by_confirm"];
  const questionTools = [...dialogTools, "AskUserQuestion", "by_details", "by_description"];
  const script = [
    ...[...questionTools, "bulk_data"].map((name) => scriptToolCall(name, { topic: name })),
    ...["echo blocked", "echo remote", "seq 700 800"].map((command) => scriptToolCall("bash", { command, intent: "" })),
    scriptToolCall("codemode", { code: 'return await tools.by_input({ topic: "nested" });' }),
    ...scriptReads(0, 30),
    { text: "done" },
    scriptAnchor("base"),
    { text: "done again" },
  ];
  const box = await createSandbox(t, { script, files: FILES });
  const toolArgs = ["--tools", [...questionTools, "bulk_data,read,bash,expand,context,codemode"].join()];
  const pi = box.rpc(toolArgs);
  await promptAndAnswer(pi, dialogTools.length + 3);
  await pi.close();
  const lastRequestOfRun = box.requests.at(-1);
  await box.print(["-c", ...toolArgs, "next"]);
  assertAccepted(box);
  for (const messages of [lastRequestOfRun, box.requests.at(-1)].map(serializeMessages)) {
    for (const topic of [...questionTools, "blocked", "remote", "nested"])
      assert.match(messages, new RegExp(`"arguments":"[^}]*${topic}.*answer-${topic}`));
    assert.doesNotMatch(messages, /answer-bulk_data|750\\n751|source-0 line/);
  }
});

test("answers in a session without marks are not folded", async (t) => {
  const box = await createSandbox(t, { script: [scriptAnchor("base"), { text: "done" }], files: FILES });
  const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0, cost: { total: 0 } };
  const reply = { role: "assistant", api: "openai-completions", provider: "fake", model: "main", usage };
  const results = {
    ask_user: {},
    by_description: {},
    uninstalled: { details: { answer: "a" } },
    bash: { isError: true, details: {} },
    codemode: { nestedCalls: { complete: true, calls: [{ id: "1", name: "interview", status: "ok" }] } },
    bulk_data: {},
  };
  const messages = Object.entries(results).flatMap(([name, fields]) => [
    { ...reply, content: [{ type: "toolCall", id: name, name, arguments: {} }], stopReason: "toolUse" },
    {
      role: "toolResult",
      toolCallId: name,
      toolName: name,
      content: [{ type: "text", text: generateText(name) }],
      ...fields,
    },
  ]);
  const timestamp = new Date().toISOString();
  const entries = [{ role: "user", content: "the task" }, ...messages].map((message, index) => ({
    type: "message",
    id: `entry${index}`,
    parentId: index ? `entry${index - 1}` : null,
    timestamp,
    message: { ...message, timestamp: index },
  }));
  const header = { type: "session", version: 3, id: "old", timestamp, cwd: box.cwd };
  box.write("old.jsonl", [header, ...entries].map((entry) => `${JSON.stringify(entry)}\n`).join(""));
  await box.print(["--session", `${box.root}/old.jsonl`, "next"]);
  assert.deepEqual(
    serializeMessages(box.requests.at(-1)).match(/[a-z_]+(?= line 0 )/g),
    Object.keys(results).slice(0, -1),
  );
});

test("a pivot does not discard an answer that the model has not yet received", async (t) => {
  const tools = [
    ...scriptToolCall("AskUserQuestion", { topic: "late" }).tools,
    ...scriptPivot("base", "the lesson").tools,
  ];
  const box = await createSandbox(t, {
    script: [scriptRead(0), scriptAnchor("base"), { tools }, { text: "stopping" }],
    files: FILES,
  });
  const pi = box.rpc();
  await pi.prompt("go");
  const { message } = await pi.waitFor((event) => event.method === "notify" && /pivot/.test(event.message));
  assert.match(message, /would discard an answer/);
});
