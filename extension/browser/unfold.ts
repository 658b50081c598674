// The `/unfold` command. Pi lets a command write entries only to a new session, so it copies the branch without folds.
import type { ExtensionContext, SessionEntry, SessionManager } from "@earendil-works/pi-coding-agent";
import { getFoldRecord, getPinRecord, indexFolds } from "../expand/entries.ts";
import { isCommandContext } from "../thresh.ts";
import { notify } from "../ui.ts";

/** These APIs can reject a thinking block whose preceding messages have changed. */
const BOUND_THINKING_API = /anthropic|bedrock/;

/** Removes fold records and their edits. Other extensions' edits stay. */
function removeFolds(branch: SessionEntry[]): SessionEntry[] {
  let targetIds = new Set<string>();
  let hasFolded = false;
  return branch.flatMap((entry): SessionEntry | [] => {
    const record = getFoldRecord(entry);
    if (record) {
      targetIds = new Set(record.state === "tried" ? record.targets : []);
      hasFolded = true;
      return [];
    }
    if (entry.type === "context_edit" && targetIds.delete(entry.targetId)) return [];
    if (!hasFolded || entry.type !== "message") return entry;
    const { message } = entry;
    if (message.role !== "assistant" || !BOUND_THINKING_API.test(message.api)) return entry;
    return { ...entry, message: { ...message, content: message.content.filter(({ type }) => type !== "thinking") } };
  });
}

/** `copyIds` maps the ids of earlier entries to those of their copies. */
function copyEntry(entry: SessionEntry, session: SessionManager, copyIds: Map<string, string>): void {
  const getCopyId = (id: string): string => copyIds.get(id) ?? id;
  switch (entry.type) {
    case "message":
      return void session.appendMessage(entry.message as Parameters<SessionManager["appendMessage"]>[0]);
    case "custom_message":
      return void session.appendCustomMessageEntry(entry.customType, entry.content, entry.display, entry.details);
    case "custom": {
      const pin = getPinRecord(entry);
      return void session.appendCustomEntry(
        entry.customType,
        pin ? { ...pin, target: getCopyId(pin.target) } : entry.data,
      );
    }
    case "context_edit":
      return void session.appendContextEdit(getCopyId(entry.targetId), entry.replacement);
    case "compaction": {
      const { summary, firstKeptEntryId, tokensBefore, details, fromHook, usage } = entry;
      const firstKeptId = copyIds.get(firstKeptEntryId) ?? null;
      return void session.appendCompaction(summary, firstKeptId, tokensBefore, details, fromHook, usage);
    }
    case "branch_summary":
      return void session.branchWithSummary(
        session.getLeafId(),
        entry.summary,
        entry.details,
        entry.fromHook,
        entry.usage,
      );
    case "model_change":
      return void session.appendModelChange(entry.provider, entry.modelId);
    case "thinking_level_change":
      return void session.appendThinkingLevelChange(entry.thinkingLevel);
  }
}

function copyBranch(branch: SessionEntry[], session: SessionManager): void {
  const retainedEntries = new Map(removeFolds(branch).map((entry) => [entry.id, entry]));
  const copyIds = new Map<string, string>();
  // A compaction can keep the entries from one that is not copied, which then maps to the next copy.
  let unmappedIds: string[] = [];
  for (const { id } of branch) {
    const [entry, previousLeafId] = [retainedEntries.get(id), session.getLeafId()];
    unmappedIds.push(id);
    if (entry) copyEntry(entry, session, copyIds);
    const leafId = session.getLeafId();
    if (!leafId || leafId === previousLeafId) continue;
    for (const unmappedId of unmappedIds) copyIds.set(unmappedId, leafId);
    unmappedIds = [];
  }
}

export async function restoreFoldedCalls(ctx: ExtensionContext): Promise<void> {
  if (!isCommandContext(ctx)) throw new Error("the command accepts no arguments");
  await ctx.waitForIdle();
  const branch = ctx.sessionManager.getBranch();
  if (!branch.some(getFoldRecord)) return notify(ctx, "Nothing is folded.", "info");
  const callCount = indexFolds(branch).foldedCallIds.size;
  const message =
    `Restored ${callCount} folded call${callCount === 1 ? "" : "s"} in this new session. ` +
    "Thresh will fold again unless you remove it or set thresh.context.enabled to false.";
  await ctx.newSession({
    parentSession: ctx.sessionManager.getSessionFile(),
    setup: async (session) => copyBranch(branch, session),
    withSession: async (newContext) => notify(newContext, message, "info"),
  });
}
