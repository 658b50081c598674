// Applies the engine's fold batches. Pi accepts edits only at the end of a turn, so a batch is first applied to the
// request alone. A batch can therefore start at a user prompt, and no entry needs a rollback if the provider rejects
// it.
import { isContextOverflow, isRetryableAssistantError } from "@earendil-works/pi-ai";
import {
  type ContextEditEntryDraft,
  type ExtensionContext,
  estimateTokens,
  type SessionBoundaryDraft,
  type TurnEndEvent,
} from "@earendil-works/pi-coding-agent";
import type { EntryOutline, FoldBatch, MessageEdit, RequestPlan } from "../generated/context.ts";
import { FOLD_ENTRY } from "../generated/definitions.ts";
import { REQUEST_TIMEOUT, type Thresh } from "../thresh.ts";
import { extractText } from "../ui.ts";
import { type Block, type Content, getMessageKey, type Message, toBlocks } from "./message.ts";
import { getModelTraits } from "./model-traits.ts";
import { readBranchSince } from "./outline.ts";
import { trackUserInput } from "./provenance.ts";

/** OpenAI's signature field for text between tool calls. Without it, such text counts as a final answer. */
const COMMENTARY_PHASE = '"phase":"commentary"';

/** Pi walks the whole branch for each `context_edit`, so a larger batch is stored over several turns. */
const MAX_EDITS_PER_TURN = 200;

function buildContent({ target, firstBlockText, parts }: MessageEdit, getContent: (id: string) => Block[]): Block[] {
  const blocks = parts.flatMap((part): Block | Block[] => {
    if (typeof part === "number") return getContent(target)[part] ?? [];
    const sources = part.entries.map(getContent);
    const text = sources.map((source) => extractText(source).trimEnd()).join("\n\n");
    if (!text.trim()) return [];
    const isCommentary = sources
      .flat()
      .some((block) => block.type === "text" && block.textSignature?.includes(COMMENTARY_PHASE));
    const signature = isCommentary && { textSignature: `{"v":1,"id":"",${COMMENTARY_PHASE}}` };
    return { type: "text", text: part.prefix + text + part.suffix, ...signature };
  });
  return firstBlockText === null ? blocks : [{ type: "text", text: firstBlockText }, ...blocks];
}

function applyBatch(
  batch: FoldBatch,
  messages: Message[],
  ctx: ExtensionContext,
): [Message[], ContextEditEntryDraft[]] {
  const projectedMessages = ctx.sessionManager
    .buildSessionProjection()
    .entries.flatMap(({ sourceEntry, messages }) => messages.map((message) => ({ id: sourceEntry.id, message })));
  const sources = Map.groupBy(projectedMessages, ({ message }) => getMessageKey(message));
  const requestMessages = messages.map((message) => ({
    id: sources.get(getMessageKey(message))?.shift()?.id,
    message,
  }));
  const buildContents = (sourceMessages: typeof requestMessages): Map<string, Block[]> => {
    const byId = new Map(sourceMessages.map(({ id, message }) => [id, (message as { content?: Content }).content]));
    return new Map(batch.edits.map((edit) => [edit.target, buildContent(edit, (id) => toBlocks(byId.get(id)))]));
  };
  // Built from the hook's `messages`, which preserves other extensions' redactions.
  const requestContents = buildContents(requestMessages);
  const request = requestMessages.flatMap(({ id, message }) => {
    const content = id === undefined ? undefined : requestContents.get(id);
    if (!content) return [message];
    return content.length > 0 ? [{ ...message, content } as Message] : [];
  });
  const drafts = [...buildContents(projectedMessages)].slice(0, MAX_EDITS_PER_TURN).map(([targetId, content]) => ({
    type: "context_edit",
    targetId,
    replacement: content.length > 0 ? { content } : null,
  }));
  return [request, drafts as ContextEditEntryDraft[]];
}

function isRegularEntry({ shape }: EntryOutline): boolean {
  if (shape.kind === "reply") return !shape.hasFailed;
  if (shape.kind === "result") return !shape.anchor;
  return shape.kind === "other" || shape.kind === "edit" || shape.kind === "fold";
}

/** Returns true if `newEntries` are only regular turns and the request is within the plan's thresholds. */
function canSkipPlanning(
  { replanThresholds, batch }: RequestPlan,
  newEntries: EntryOutline[],
  messages: Message[],
): boolean {
  const replies = newEntries.map(({ shape }) => shape).filter((shape) => shape.kind === "reply");
  const results = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  const tokenCount = results.reduce((sum, result) => sum + estimateTokens(result), replies.at(-1)?.tokenCount ?? 0);
  const hasOnlyOurEdits = newEntries.filter(({ shape }) => shape.kind === "edit").length <= (batch?.edits.length ?? 0);
  return (
    hasOnlyOurEdits &&
    newEntries.every(isRegularEntry) &&
    replies.length <= replanThresholds.maxTurnCount &&
    tokenCount < replanThresholds.maxTokens &&
    Date.now() < replanThresholds.deadlineMs
  );
}

/** Returns a getter for the suffixes of the last fold batches. */
export function registerFolding(thresh: Thresh): () => string[] {
  const { pi } = thresh;
  trackUserInput(thresh);
  /** The last plan, the id of the newest entry that it covers, and the entries appended since. */
  let lastPlan: { plan: RequestPlan; leafId: string | null; newEntries: EntryOutline[] } | undefined;
  /** The edits of the last batch that are not stored yet. Each request applies them until they are. */
  let unstoredBatch: FoldBatch | undefined;

  async function resolveTurnEntries(commitEntries: SessionBoundaryDraft[], event: TurnEndEvent, ctx: ExtensionContext) {
    const reply = event.message;
    if (reply.role !== "assistant" || !["error", "aborted"].includes(reply.stopReason)) return commitEntries;
    const failure = {
      error: reply.stopReason === "error" ? (reply.errorMessage ?? "") : null,
      hasPartialReply: reply.content.length > 0,
      isRetryable: isRetryableAssistantError(reply),
      isOverflow: isContextOverflow(reply),
    };
    const action = await thresh.tryCall("context/failed", failure, ctx, REQUEST_TIMEOUT);
    if (action?.kind !== "rollback") return action?.kind === "commit" ? commitEntries : [];
    const unsubscribe = pi.on("agent_before_settle", ({ context, outcome }) => {
      unsubscribe();
      return outcome === "error" && context.canContinue ? { continue: true } : undefined;
    });
    return [
      { type: "custom", customType: FOLD_ENTRY, data: action.record },
      { type: "context_edit", targetId: event.messageEntryId, replacement: null },
    ] satisfies SessionBoundaryDraft[];
  }

  function attemptBatch(batch: FoldBatch, messages: Message[], ctx: ExtensionContext): { messages: Message[] } {
    const [request, drafts] = applyBatch(batch, messages, ctx);
    const remainingEdits = batch.edits.slice(drafts.length);
    const commitEntries: SessionBoundaryDraft[] = [...drafts];
    if (remainingEdits.length === 0)
      commitEntries.push({ type: "custom", customType: FOLD_ENTRY, data: batch.committedRecord });
    pi.appendEntry(FOLD_ENTRY, batch.attemptedRecord);
    // Registered for this turn only, because Pi rebuilds the session projection for each `turn_end` handler.
    const unsubscribe = pi.on("turn_end", async (event, ctx) => {
      unsubscribe();
      const entries = await resolveTurnEntries(commitEntries, event, ctx);
      if (entries === commitEntries && remainingEdits.length > 0) unstoredBatch = { ...batch, edits: remainingEdits };
      return { entries: [...event.entries, ...entries] };
    });
    return { messages: request };
  }

  pi.on("context_with_system", async ({ messages }, ctx) => {
    const update = lastPlan && readBranchSince(lastPlan.newEntries.at(-1)?.id ?? lastPlan.leafId, ctx);
    lastPlan =
      lastPlan && update?.isIncremental
        ? { ...lastPlan, newEntries: lastPlan.newEntries.concat(update.entries) }
        : undefined;
    const batch = unstoredBatch;
    unstoredBatch = undefined;
    if (batch && lastPlan?.newEntries.every(({ shape }) => !["compaction", "configChange", "pin"].includes(shape.kind)))
      return attemptBatch(batch, messages, ctx);
    if (lastPlan && canSkipPlanning(lastPlan.plan, lastPlan.newEntries, messages)) return;
    const branchDelta = { lastKnownId: lastPlan?.leafId ?? null, newEntries: lastPlan?.newEntries ?? [] };
    lastPlan = undefined;
    if (!messages.some(({ role }) => role === "assistant" || role === "compactionSummary")) return;
    const leafId = ctx.sessionManager.getLeafId();
    const planRequest = { traits: getModelTraits(pi, ctx), ...branchDelta };
    const plan = await thresh.tryCall("context/plan", planRequest, ctx, { ...REQUEST_TIMEOUT, signal: ctx.signal });
    lastPlan = plan && { plan, leafId, newEntries: [] };
    return plan?.batch ? attemptBatch(plan.batch, messages, ctx) : undefined;
  });

  // The thresholds depend on the model's cache policy.
  pi.on("model_select", () => {
    if (lastPlan) lastPlan.plan.replanThresholds.deadlineMs = 0;
    unstoredBatch = undefined;
  });

  return () => lastPlan?.plan.breakpointTexts ?? [];
}
