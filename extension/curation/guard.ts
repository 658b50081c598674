// Asks the engine whether a `write` or `bash` call would delete lines that Thresh withheld from the model,
// and for the lines that a failed `edit` needs.
import type {
  ExtensionContext,
  SessionEntry,
  ToolCallEvent,
  ToolCallEventResult,
  ToolResultEvent,
} from "@earendil-works/pi-coding-agent";
import { getExcerptDetails } from "../expand/entries.ts";
import type { ToolCall } from "../generated/curation.ts";
import { FOLD_ENTRY } from "../generated/definitions.ts";
import type { Thresh } from "../thresh.ts";
import { extractText } from "../ui.ts";
import { isPivot, listEntries, readLogPage } from "./log.ts";

const GUARD_TIMEOUT_MS = 20_000;

const isOmission = (entry: SessionEntry): boolean =>
  Boolean(getExcerptDetails(entry)) || isPivot(entry) || (entry.type === "custom" && entry.customType === FOLD_ENTRY);

/** Returns the calls that precede `callId` in the newest reply and have no result yet. */
function findConcurrentCalls(entries: SessionEntry[], callId: string): ToolCall[] {
  const replyIndex = entries.findLastIndex((entry) => entry.type === "message" && entry.message.role === "assistant");
  const [reply, ...results] = entries
    .slice(replyIndex)
    .flatMap((entry) => (entry.type === "message" ? entry.message : []));
  const calls = reply?.role === "assistant" ? reply.content.filter((block) => block.type === "toolCall") : [];
  // The id of a nested call is `<parent id>/<n>`.
  const callIndex = calls.findIndex(({ id }) => callId === id || callId.startsWith(`${id}/`));
  return calls
    .slice(0, Math.max(callIndex, 0))
    .filter(({ id }) => !results.some((result) => result.role === "toolResult" && result.toolCallId === id))
    .map((call) => ({ tool: call.name, args: call.arguments }));
}

const createCallOptions = (entries: SessionEntry[], { signal }: ExtensionContext) => ({
  signal,
  timeoutMs: GUARD_TIMEOUT_MS,
  host: { "curation/log": ({ start }: { start: number }) => readLogPage(entries, start) },
});

export async function explainFailedEdit(
  thresh: Thresh,
  { toolName, input, content }: ToolResultEvent,
  ctx: ExtensionContext,
): Promise<Pick<ToolResultEvent, "content"> | undefined> {
  const entries = listEntries(ctx);
  if (!entries.some(isOmission)) return undefined;
  const call = { tool: toolName, args: input };
  const lines = await thresh.tryCall("curation/failed-edit", { call }, ctx, createCallOptions(entries, ctx));
  return lines ? { content: [{ type: "text", text: extractText(content) + lines }] } : undefined;
}

export async function guardCall(
  thresh: Thresh,
  event: ToolCallEvent,
  ctx: ExtensionContext,
): Promise<ToolCallEventResult | undefined> {
  const entries = listEntries(ctx);
  const concurrentCalls = findConcurrentCalls(entries, event.toolCallId);
  if (concurrentCalls.length === 0 && !entries.some(isOmission)) return undefined;
  const call = { tool: event.toolName, args: event.input };
  const engineVerdict = await thresh.tryCall(
    "curation/guard",
    { call, concurrentCalls },
    ctx,
    createCallOptions(entries, ctx),
  );
  const reason =
    engineVerdict === undefined
      ? (await import("./guard-fallback.ts")).checkCall(call, entries, ctx.cwd)
      : engineVerdict;
  return reason ? { block: true, reason } : undefined;
}
