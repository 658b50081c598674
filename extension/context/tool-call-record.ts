// Reads the arguments and result text of a folded call from the session.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { ToolCallRecord } from "../generated/context.ts";
import { extractText } from "../ui.ts";

type Details = { thresh?: unknown; truncation?: { truncated?: boolean } } | undefined;

export function readToolCallRecord(
  resultIndex: number,
  { sessionManager }: ExtensionContext,
): ToolCallRecord | undefined {
  const entries = sessionManager.getBranch().slice(0, resultIndex + 1);
  const messages = entries.flatMap((entry) => (entry.type === "message" ? entry.message : []));
  const result = messages.at(-1);
  if (result?.role !== "toolResult") return undefined;
  const reply = messages.findLast((message) => message.role === "assistant");
  const call = reply?.content.find((block) => block.type === "toolCall" && block.id === result.toolCallId);
  const details = result.details as Details;
  return {
    tool: result.toolName,
    args: call?.type === "toolCall" ? call.arguments : {},
    prose: extractText(reply?.content ?? "").trim(),
    isError: Boolean(result.isError),
    result: extractText(result.content ?? ""),
    // Pi truncates the end of a `read` but the start of a command's output.
    isPartial: Boolean(details?.thresh || (result.toolName !== "read" && details?.truncation?.truncated)),
    timestampMs: Math.round(result.timestamp) || null,
  };
}
