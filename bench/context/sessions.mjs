// Made-up session logs.
import { generateText } from "../../tests/context/support.mjs";

const USAGE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0 };

/** A log of about this many messages. Every tenth turn ends a prompt, and `anchorAt` may give a turn an anchor. */
export function sessionLog({ id, cwd, messages, resultLines = 20, anchorAt = () => undefined }) {
  const timestamp = new Date().toISOString();
  const lines = [{ type: "session", version: 3, id, timestamp, cwd }];
  const add = (message) => {
    const n = lines.length;
    lines.push({
      type: "message",
      id: `m${n}`,
      parentId: n > 1 ? `m${n - 1}` : null,
      timestamp,
      message: { ...message, timestamp: n },
    });
  };
  const usage = { ...USAGE, cost: { ...USAGE, total: 0 } };
  const reply = (content, stopReason) =>
    add({
      role: "assistant",
      content,
      api: "anthropic-messages",
      provider: "fake-anthropic",
      model: "main",
      usage,
      stopReason,
    });
  const text = (text) => [{ type: "text", text }];
  const output = text(generateText("output", resultLines));

  for (let turn = 0; turn < messages / 2; turn++) {
    if (turn % 10 === 0) add({ role: "user", content: text(`task ${turn}`) });
    if (turn % 10 === 9) {
      reply(text(generateText("answer", 5)), "stop");
      continue;
    }
    const anchor = anchorAt(turn);
    const [name, args] = anchor ? ["context", { action: "anchor", ...anchor }] : ["read", { path: `src/f${turn}.ts` }];
    reply([...text("Next file."), { type: "toolCall", id: `c${turn}`, name, arguments: args }], "toolUse");
    add({
      role: "toolResult",
      toolCallId: `c${turn}`,
      toolName: name,
      content: output,
      isError: false,
      details: { anchor },
    });
  }
  return lines.map((line) => `${JSON.stringify(line)}\n`).join("");
}
