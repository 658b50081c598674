// An in-memory session whose entries go to the real planner, through the adapter's own outlines.
import { spawn, spawnSync } from "node:child_process";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { readBranchSince } from "../../extension/context/outline.ts";
import { THRESH_BIN } from "../../tests/harness/thresh.mjs";

const PLANNER_BIN = join(dirname(THRESH_BIN), "examples/plan");
/** Shorter results are never excerpted, which saves a process. */
const MIN_CURATED_CHARS = 2400;

export const toTextBlocks = (text) => (text ? [{ type: "text", text }] : []);

/** Returns the result text of a recorded `call` after curation. */
export function curateResult({ tool, args, intent, result = "", exit_code }) {
  if (!intent || result.length < MIN_CURATED_CHARS || args.offset || args.limit) return result;
  const source = tool === "read" ? [`--path=${args.path}`] : [`--command=${args.command}`, `--exit-code=${exit_code}`];
  return spawnSync(THRESH_BIN, ["curate", `--intent=${intent}`, ...source], { input: result, encoding: "utf8" }).stdout;
}

export function createPlannerSession(modelId) {
  const child = spawn(PLANNER_BIN, { stdio: ["pipe", "pipe", "inherit"] });
  const responses = createInterface(child.stdout)[Symbol.asyncIterator]();
  const entries = new Map();
  let [leafId, sentId] = [null, null];
  const sessionManager = { getLeafEntry: () => entries.get(leafId), getEntry: (id) => entries.get(id) };

  function appendEntry(entry) {
    const id = entries.size.toString(16).padStart(4, "0").padEnd(8, "0");
    entries.set(id, { ...entry, id, parentId: leafId });
    leafId = id;
    return entries.get(id);
  }
  const appendMessage = (message) => appendEntry({ type: "message", message });

  async function sendRequest(request) {
    const update = readBranchSince(sentId, { sessionManager });
    sentId = leafId;
    child.stdin.write(`${JSON.stringify({ ...request, entries: update.entries })}\n`);
    return JSON.parse((await responses.next()).value);
  }

  return {
    appendEntry,
    appendPrompt: (text) => appendMessage({ role: "user", content: toTextBlocks(text) }),
    /** Appends a recorded reply and its results. Each call needs an `id` and its `delivered` text. */
    appendTurn({ text, thinking = "", hidden_thinking_tokens = 0, calls }) {
      const thought = thinking + " abc".repeat(hidden_thinking_tokens);
      const content = [
        ...(thought ? [{ type: "thinking", thinking: thought, thinkingSignature: "signed" }] : []),
        ...toTextBlocks(text),
        ...calls.map(({ id, tool, args, intent }) => ({
          type: "toolCall",
          id,
          name: tool,
          arguments: { ...args, ...(intent && { intent }) },
        })),
      ];
      const reply = appendMessage({ role: "assistant", provider: "replay", model: modelId, content });
      const results = calls.map(({ id, tool, is_error, result = "", delivered }) =>
        appendMessage({
          role: "toolResult",
          toolCallId: id,
          toolName: tool,
          isError: is_error,
          content: toTextBlocks(delivered),
          durationMs: 0,
          details: delivered.length < 0.95 * result.length ? { thresh: {} } : undefined,
        }),
      );
      return [reply, ...results];
    },
    planBatch: () => sendRequest({ modelId }),
    listFeatures: () => sendRequest({}),
    close: () => child.stdin.end(),
  };
}
