// Converts session entries to outlines, which omit their text. Each entry is sent to the engine once.
import { calculateContextTokens, type ExtensionContext, type SessionEntry } from "@earendil-works/pi-coding-agent";
import { getPinRecord } from "../expand/entries.ts";
import type {
  BlockOutline,
  BranchUpdate,
  CallOutline,
  EntryOutline,
  EntryShape,
  FoldRecord,
  PromptAuthor,
} from "../generated/context.ts";
import { FOLD_ENTRY } from "../generated/definitions.ts";
import { extractText } from "../ui.ts";
import { findEntryAnchor, findMessageAnchor } from "./anchors.ts";
import { type Block, type Content, type Message, toBlocks } from "./message.ts";
import { PIVOT_MESSAGE_TYPE } from "./pivot.ts";
import { extractUserInputFields, hasDroppedReasoning, hasFailedSubcall } from "./provenance.ts";

const MAX_ARGUMENT_CHARS = 500;
const ERROR_SUFFIX_CHARS = 400;
/** A workflow's phase prompt begins a turn, as a user's prompt does. */
const AUTHORS_BY_MESSAGE_TYPE = new Map<string, PromptAuthor>([
  [PIVOT_MESSAGE_TYPE, "pivot"],
  ["thresh-factory-prompt", "user"],
]);

function outlineCall({ id, name, arguments: args }: { id: string; name: string; arguments?: object }): CallOutline {
  const scalarEntries = Object.entries(args ?? {})
    .filter(([, value]) => typeof value !== "object")
    .map(([key, value]) => [key, typeof value === "string" ? value.slice(0, MAX_ARGUMENT_CHARS) : value]);
  return { id, tool: name, charCount: JSON.stringify(args ?? {}).length, args: Object.fromEntries(scalarEntries) };
}

function outlineBlock(block: Block): BlockOutline {
  if (block.type === "text") return { type: "text", charCount: block.text.trim().length };
  if (block.type === "toolCall") return { type: "call", ...outlineCall(block) };
  if (block.type !== "thinking") return { type: "image" };
  return { type: "thinking", charCount: block.thinking.length, isSigned: Boolean(block.thinkingSignature) };
}

const outlineBlocks = (content: Content): BlockOutline[] => toBlocks(content).map(outlineBlock);

function outlineMessage(message: Message): EntryShape {
  switch (message.role) {
    case "system":
      if (message.toolsRemoved?.length) return { kind: "configChange", change: "toolRemoval" };
      return { kind: "configChange", change: message.toolsAdded?.length ? "toolAddition" : "prompt" };
    case "user":
    case "custom":
      return {
        kind: "prompt",
        blocks: outlineBlocks(message.content),
        author: message.role === "user" ? "user" : "pi",
      };
    case "assistant":
      return {
        kind: "reply",
        blocks: outlineBlocks(message.content),
        model: `${message.provider}/${message.model}`,
        api: message.api ?? "",
        hasFailed: message.stopReason === "error" || message.stopReason === "aborted",
        tokenCount: Math.round((message.usage && calculateContextTokens(message.usage)) || 0),
        inputTokens: Math.round(message.usage?.input || 0),
        cacheReadTokens: Math.round(message.usage?.cacheRead || 0),
        cacheWriteTokens: Math.round(message.usage?.cacheWrite || 0),
        hasDroppedReasoning: hasDroppedReasoning(message),
      };
    case "toolResult":
      return {
        kind: "result",
        blocks: outlineBlocks(message.content),
        callId: message.toolCallId,
        isError: Boolean(message.isError),
        errorSuffix: message.isError ? extractText(toBlocks(message.content)).slice(-ERROR_SUFFIX_CHARS) : "",
        anchor: findMessageAnchor(message),
        nested: message.nestedCalls?.calls.map(outlineCall) ?? [],
        ...extractUserInputFields(message),
        hasFailedSubcall: hasFailedSubcall(message),
      };
    case "bashExecution":
      if (message.excludeFromContext) return { kind: "other" };
      return { kind: "prompt", blocks: outlineBlocks(message.command + message.output), author: "pi" };
    default:
      return { kind: "other" };
  }
}

function outlineEntry(entry: SessionEntry): EntryShape {
  switch (entry.type) {
    case "message":
      return outlineMessage(entry.message);
    case "custom_message": {
      const author = AUTHORS_BY_MESSAGE_TYPE.get(entry.customType) ?? "extension";
      return { kind: "prompt", blocks: outlineBlocks(entry.content), author };
    }
    case "branch_summary":
      return { kind: "prompt", blocks: outlineBlocks(entry.summary), author: "pi" };
    case "context_edit": {
      const content = entry.replacement?.content;
      const firstBlockText = extractText(toBlocks(content).slice(0, 1));
      return {
        kind: "edit",
        target: entry.targetId,
        blocks: content === undefined ? null : outlineBlocks(content),
        firstBlockText,
      };
    }
    case "compaction":
      return { kind: "compaction", firstKeptId: entry.firstKeptEntryId ?? entry.id, charCount: entry.summary.length };
    case "usage":
      return { kind: entry.kind === "cache_warm" ? "cacheWarmed" : "other" };
    case "custom": {
      const anchor = findEntryAnchor(entry);
      const record = entry.data as FoldRecord | undefined;
      const pin = getPinRecord(entry);
      if (pin) return { kind: "pin", target: pin.target, isPinned: pin.pinned };
      if (anchor) return { kind: "anchor", anchor };
      return entry.customType === FOLD_ENTRY && record?.version === 1 ? { kind: "fold", record } : { kind: "other" };
    }
    default:
      return { kind: "other" };
  }
}

export function readBranchSince(knownId: string | null, { sessionManager }: ExtensionContext): BranchUpdate {
  const entries: EntryOutline[] = [];
  let entry = sessionManager.getLeafEntry();
  while (entry && entry.id !== knownId) {
    entries.push({ id: entry.id, timestampMs: Date.parse(entry.timestamp) || 0, shape: outlineEntry(entry) });
    entry = entry.parentId ? sessionManager.getEntry(entry.parentId) : undefined;
  }
  return { isIncremental: entry !== undefined, entries: entries.reverse() };
}
