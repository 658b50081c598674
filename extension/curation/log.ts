// Forwards the session's tool results, of all branches, to the write guard.
import { existsSync, readFileSync } from "node:fs";
import type { ToolResultMessage } from "@earendil-works/pi-ai";
import { type ExtensionContext, parseSessionEntries, type SessionEntry } from "@earendil-works/pi-coding-agent";
import { PIVOT_MESSAGE_TYPE } from "../context/pivot.ts";
import type { ExcerptDetails, LogEvent, LoggedResult, LogPage } from "../generated/curation.ts";
import { extractText } from "../ui.ts";

interface ResultDetails {
  thresh?: ExcerptDetails & { fingerprint?: string };
  truncation?: { truncated?: boolean };
  patch?: string;
}

const MAX_PAGE_CHARS = 1_000_000;

let inherited: { sessionId: string; entries: SessionEntry[] } | undefined;

export const isPivot = (entry: SessionEntry): boolean =>
  entry.type === "custom_message" && entry.customType === PIVOT_MESSAGE_TYPE;

/** `/fork` copies one branch. Returns the other entries that the parent sessions had up to the fork point. */
function readAbandonedEntries(parentPath: string | undefined, entries: SessionEntry[]): SessionEntry[] {
  const hasLeftBranch = entries.some((entry) => isPivot(entry) || entry.type === "branch_summary");
  if (!hasLeftBranch || !parentPath || !existsSync(parentPath)) return [];
  const [header, ...rest] = parseSessionEntries(readFileSync(parentPath, "utf8"));
  const copiedIds = new Set(entries.map(({ id }) => id));
  const earlier = rest.slice(0, rest.findLastIndex(({ id }) => copiedIds.has(id)) + 1) as SessionEntry[];
  return mergeEntries(
    readAbandonedEntries(header?.type === "session" ? header.parentSession : undefined, earlier),
    earlier,
  );
}

function mergeEntries(earlier: SessionEntry[], later: SessionEntry[]): SessionEntry[] {
  if (earlier.length === 0) return later;
  const earlierIds = new Set(earlier.map(({ id }) => id));
  return earlier.concat(later.filter(({ id }) => !earlierIds.has(id)));
}

/** Returns the entries of all branches in file order. The list only grows. */
export function listEntries({ sessionManager }: ExtensionContext): SessionEntry[] {
  const [sessionId, entries] = [sessionManager.getSessionId(), sessionManager.getEntries()];
  if (inherited?.sessionId !== sessionId) {
    inherited = { sessionId, entries: readAbandonedEntries(sessionManager.getHeader()?.parentSession, entries) };
  }
  return mergeEntries(inherited.entries, entries);
}

function findArguments(entries: SessionEntry[], resultIndex: number, callId: string): unknown {
  for (let index = resultIndex - 1; index >= 0; index--) {
    const entry = entries[index];
    if (entry?.type !== "message" || entry.message.role !== "assistant") continue;
    const call = entry.message.content.find((block) => block.type === "toolCall" && block.id === callId);
    return call?.type === "toolCall" ? call.arguments : {};
  }
  return {};
}

function describeResult(entry: SessionEntry, message: ToolResultMessage, args: unknown): LoggedResult {
  const details = message.details as ResultDetails | undefined;
  return {
    entryId: entry.id,
    timeMs: Date.parse(entry.timestamp) || 0,
    call: { tool: message.toolName, args },
    nestedCalls: message.nestedCalls?.calls.map((call) => ({ tool: call.name, args: call.arguments ?? {} })) ?? [],
    text: extractText(message.content ?? ""),
    isError: Boolean(message.isError),
    isTruncated: details?.truncation?.truncated === true,
    patch: message.toolName === "edit" && typeof details?.patch === "string" ? details.patch : null,
    excerpt: details?.thresh ?? null,
    fingerprint: details?.thresh?.fingerprint ?? null,
  };
}

export function describeEntry(entries: SessionEntry[], index: number): LogEvent | undefined {
  const entry = entries[index] as SessionEntry;
  if (entry.type === "context_edit") return { kind: "edit", targetId: entry.targetId };
  if (isPivot(entry)) {
    // The first entry after the abandoned ones is the last whose parent is not its predecessor.
    const end = entries.findLastIndex(({ parentId }, other) => other <= index && parentId !== entries[other - 1]?.id);
    const start = entries.findIndex(({ id }) => id === entries[end]?.parentId) + 1;
    return { kind: "pivot", abandonedIds: entries.slice(start, end).map(({ id }) => id) };
  }
  if (entry.type !== "message" || entry.message.role !== "toolResult") return undefined;
  const args = findArguments(entries, index, entry.message.toolCallId);
  return { kind: "result", ...describeResult(entry, entry.message, args) };
}

export function readLogPage(entries: SessionEntry[], start: number): LogPage {
  const events: LogEvent[] = [];
  let end = start;
  for (let charCount = 0; end < entries.length && charCount < MAX_PAGE_CHARS; end++) {
    const event = describeEntry(entries, end);
    if (event) events.push(event);
    if (event?.kind === "result") charCount += event.text.length + JSON.stringify(event.call).length;
  }
  return { events, end, hasMore: end < entries.length };
}
