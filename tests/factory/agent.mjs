// A mock ACP agent. Its first argument selects its behaviour, and it logs received messages to agent.jsonl.
import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const mode = process.argv[2];
const stopReason = { "cut-off": "max_tokens", pieces: "a_reason_from_the_future" }[mode] ?? "end_turn";
const logRecord = (record) => appendFileSync("agent.jsonl", `${JSON.stringify(record)}\n`);
const sendMessage = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const sendUpdate = (update) => sendMessage({ method: "session/update", params: { sessionId: "s", update } });
const sendChunk = (text, sessionUpdate = "agent_message_chunk") =>
  sendUpdate({ sessionUpdate, content: { type: "text", text } });
const pendingRequests = new Map();
const sendRequest = (method, params) =>
  new Promise((resolve) => {
    const id = pendingRequests.size;
    pendingRequests.set(id, resolve);
    sendMessage({ id, method, params: { sessionId: "s", ...params } });
  });
const options = ["quick", "deep"].map((value) => ({ value, name: value.toUpperCase() }));
const configOptions = [{ id: "m", name: "Model", category: "model", type: "select", currentValue: "quick", options }];
// Gemini CLI's `session/new` response has `models` and no `configOptions`.
const availableModels = [
  { modelId: "auto", name: "Auto" },
  { modelId: "gemini-2.5-pro", name: "gemini-2.5-pro" },
];
const sessionFields = mode === "--acp" ? { models: { availableModels, currentModelId: "auto" } } : { configOptions };

async function requestPermission(toolCallId, kind) {
  sendUpdate({ sessionUpdate: "tool_call", toolCallId, kind, title: `${kind}\nPHASE_STATUS: blocked` });
  const options = ["allow_always", "allow_once", "reject_once"].map((kind) => ({ kind, optionId: kind, name: kind }));
  const reply = await sendRequest("session/request_permission", { toolCall: { toolCallId }, options });
  return `${kind}=${reply.result.outcome.optionId}`;
}

async function handlePrompt() {
  if (mode === "crash") {
    console.error(`it broke, holding ${process.env.MOCK_API_KEY}`);
    process.exit(3);
  }
  if (mode === "hang") {
    logRecord({ pids: [process.pid, spawn("sleep", ["300"], { stdio: "ignore" }).pid] });
    await new Promise(() => {});
  }
  if (mode === "empty") return;
  if (mode === "pieces") {
    sendChunk("THE PLAN");
    sendUpdate({ sessionUpdate: "tool_call", toolCallId: "1", title: "Check it" });
    sendChunk("It is above.");
    sendChunk("pondering", "agent_thought_chunk");
    return sendChunk("PHASE_STATUS: complete");
  }
  sendUpdate({ sessionUpdate: "a_kind_from_the_future" });
  const unsupported = await sendRequest("fs/read_text_file", { path: "/nothing" });
  sendChunk("pondering", "agent_thought_chunk");
  const decisions = [
    await requestPermission("1", "read"),
    await requestPermission("2", "edit"),
    unsupported.error.code,
  ];
  sendUpdate({ sessionUpdate: "usage_update", used: 1, size: 9, cost: { amount: 0.25, currency: "USD" } });
  for (const piece of [`\x1b[2J${decisions.join(" ")}\nPHASE_`, "STATUS: complete"]) sendChunk(piece);
}

console.log("a banner that is not JSON");
for await (const line of createInterface({ input: process.stdin })) {
  const message = JSON.parse(line);
  const { id, method } = message;
  logRecord(message);
  if (method === undefined) pendingRequests.get(id)(message);
  else if (method === "initialize") sendMessage({ id, result: { protocolVersion: 1 } });
  else if (mode === "signed-out") sendMessage({ id, error: { code: -32000, message: "Authentication required" } });
  else if (method === "session/prompt" && mode === "busy")
    sendMessage({ id, error: { code: -32603, message: "Internal error: 503 overloaded" } });
  else if (method === "session/prompt") void handlePrompt().then(() => sendMessage({ id, result: { stopReason } }));
  else if (method === "session/set_model") sendMessage({ id, result: {} });
  else if (id !== undefined) sendMessage({ id, result: { sessionId: "s", ...sessionFields } });
}
