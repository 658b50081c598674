// Reads excerpts, folds and subagent results from session entries.
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import type { FoldRecord } from "../generated/context.ts";
import type { ExcerptDetails } from "../generated/curation.ts";
import { FOLD_ENTRY, RESULT_MESSAGE, SUBAGENT_TOOL } from "../generated/definitions.ts";
import type { PageCursor } from "../generated/expand.ts";
import type { SubagentDetails } from "../generated/subagents.ts";

/** The type of a message with which the user gives an output to the model. */
export const EXPANSION_MESSAGE_TYPE = "thresh-expansion";

/** The type of an entry that pins or unpins the result entry `target`. */
export const PIN_ENTRY_TYPE = "thresh-pin";

export interface PinRecord {
  version: 1;
  target: string;
  pinned: boolean;
}

export const getPinRecord = (entry: SessionEntry): PinRecord | undefined =>
  entry.type === "custom" && entry.customType === PIN_ENTRY_TYPE ? (entry.data as PinRecord) : undefined;

export const getFoldRecord = (entry: SessionEntry): FoldRecord | undefined =>
  entry.type === "custom" && entry.customType === FOLD_ENTRY ? (entry.data as FoldRecord) : undefined;

export interface FoldIndex {
  foldedCallIds: Set<string>;
  /** The number of calls that each batch folded, by the id of its `kept` entry. */
  callCounts: Map<string, number>;
}

export function indexFolds(branch: SessionEntry[]): FoldIndex {
  const unfoldedCallIds = new Map<string, string>();
  const index: FoldIndex = { foldedCallIds: new Set(), callCounts: new Map() };
  let targetIds = new Set<string>();
  for (const entry of branch) {
    if (entry.type === "message" && entry.message.role === "toolResult")
      unfoldedCallIds.set(entry.id, entry.message.toolCallId);
    const record = getFoldRecord(entry);
    if (record?.state === "tried") {
      targetIds = new Set(record.targets).difference(new Set(record.retainedTargets));
    } else if (record?.state === "kept") {
      const resultIds = targetIds.intersection(unfoldedCallIds);
      for (const id of resultIds) {
        index.foldedCallIds.add(unfoldedCallIds.get(id) ?? "");
        unfoldedCallIds.delete(id);
      }
      index.callCounts.set(entry.id, resultIds.size);
    }
  }
  return index;
}

export function getExcerptDetails(entry: SessionEntry): ExcerptDetails | undefined {
  if (entry.type !== "message" || entry.message.role !== "toolResult") return undefined;
  return (entry.message.details as { thresh?: ExcerptDetails } | undefined)?.thresh;
}

/** Returns the details of a `subagent` result or of a message with background results. */
export function getSubagentDetails(entry: SessionEntry): Partial<SubagentDetails> | undefined {
  if (entry.type === "custom_message" && entry.customType === RESULT_MESSAGE) return entry.details as SubagentDetails;
  if (entry.type !== "message" || entry.message.role !== "toolResult") return undefined;
  return entry.message.toolName === SUBAGENT_TOOL ? (entry.message.details as Partial<SubagentDetails>) : undefined;
}

export const affectsSavings = (entry: SessionEntry): boolean =>
  Boolean(getExcerptDetails(entry) || getFoldRecord(entry) || getSubagentDetails(entry)?.savings?.length);

/** Finds the newest entry that sets the position in the output `id`: an excerpt, or an expansion that has `next`. */
export function findPageCursor(branch: SessionEntry[], id: string): PageCursor | undefined {
  for (const entry of branch.toReversed()) {
    const details = getExcerptDetails(entry);
    const isExpansion = entry.type === "message" && "toolName" in entry.message && entry.message.toolName === "expand";
    if (details?.id === id && (!isExpansion || details.next)) return { entryId: entry.id, nextPage: details.next };
  }
  return undefined;
}
