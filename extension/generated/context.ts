// Generated from crates/pi by `npm run generate`. Do not edit.
import type { Prices, Usage } from "./common.ts";

export type Anchor = { name: string, summary: string, };

/**
 * The blocks of an Anthropic request that have or can have a cache marker, in request order.
 */
export type AssignMarkers = Array<MarkerSlot>;

export type BlockOutline = { "type": "text", charCount: number, } | { "type": "thinking", charCount: number, isSigned: boolean, } | { "type": "image" } | { "type": "call" } & CallOutline;

export type BranchUpdate = {
/**
 * False if the known entry is not on the branch. `entries` is then the entire branch.
 */
isIncremental: boolean, entries: Array<EntryOutline>, };

/**
 * The message at which a fold batch ends. `text` identifies it in a provider payload.
 */
export type CacheBreakpoint = { entry: string, text: string, };

export type CacheLifetime = "5m" | "1h";

export type CallOutline = { id: string, tool: string, charCount: number,
/**
 * The scalar arguments. Long strings are truncated.
 */
args: Record<string, unknown>, };

/**
 * The prices of a whole request that has more than `input_tokens_above` tokens.
 */
export type CatalogTier = { inputTokensAbove: number, prices: Prices, };

/**
 * Requests whether the tool with this `description` asks the user for input.
 */
export type ClassifyTool = { description: string, };

export type CompactionAdvice = {
/**
 * True if the next request's fold batch frees enough tokens to cancel the compaction.
 */
shouldDefer: boolean,
/**
 * Paths of folded tool calls, which are missing from Pi's own file lists.
 */
readPaths: Array<string>, modifiedPaths: Array<string>, mixedResults: Array<MixedResult>, };

export type CompactionRequest = { traits: ModelTraits,
/**
 * False if the user requested the compaction or the provider rejected the request size.
 */
canDefer: boolean, };

/**
 * A provider that can append one kind of change to a request can also append the kinds before it.
 */
export type ConfigChangeKind = "prompt" | "toolAddition" | "toolRemoval";

export type ContentPart = number | { entries: Array<string>, prefix: string, suffix: string, };

/**
 * The inputs of `/context` other than the branch.
 */
export type ContextInventory = { traits: ModelTraits,
/**
 * Pi's token count, which is `None` directly after a compaction.
 */
tokenCount: number | null, systemPrompt: string, tools: Array<PromptContribution>, skills: Array<PromptContribution>, commands: Array<string>,
/**
 * The usage of every model call in the session.
 */
usage: Array<Usage>, };

/**
 * Relative to the user's message.
 */
export type DocsPosition = "before" | "after" | "inside";

/**
 * Sent before a user prompt if `PI_CLAUDE_OAUTH_REINJECT_SCOPE` is set.
 */
export type DocsRequest = { prompt: string,
/**
 * Includes Pi's unshortened docs section.
 */
systemPrompt: string, };

/**
 * A session entry without its text.
 */
export type EntryOutline = { id: string,
/**
 * Unix time of the entry.
 */
timestampMs: number, shape: EntryShape, };

export type EntryShape = { "kind": "prompt", blocks: Array<BlockOutline>, author: PromptAuthor, } | { "kind": "reply" } & ReplyOutline | { "kind": "result" } & ResultOutline | { "kind": "edit", target: string, blocks: Array<BlockOutline> | null, firstBlockText: string, } | { "kind": "compaction", firstKeptId: string, charCount: number, } | { "kind": "configChange", change: ConfigChangeKind, } | { "kind": "cacheWarmed" } | { "kind": "anchor", anchor: Anchor, } | { "kind": "fold", record: FoldRecord, } | { "kind": "pin", target: string, isPinned: boolean, } | { "kind": "other" };

/**
 * Edits that are applied to one request and become `context_edit` entries unless it fails.
 */
export type FoldBatch = { edits: Array<MessageEdit>, attemptedRecord: FoldRecord, committedRecord: FoldRecord, };

export type FoldFailureAction = { "kind": "commit" } | { "kind": "discard" } | { "kind": "rollback", record: FoldRecord, };

export type FoldMetadata = {
/**
 * Ids of the edited entries.
 */
targets: Array<string>,
/**
 * The subset of `target_ids` whose content stays in the request, because they only receive text or lose thinking.
 */
retainedTargets: Array<string>,
/**
 * Id of the last step that this batch or an earlier one has processed.
 */
through: string | null,
/**
 * Newest first.
 */
seams: Array<CacheBreakpoint>, removedTokens: number,
/**
 * Cached tokens that the batch invalidated and the provider had to write again.
 */
rewrittenTokens: number,
/**
 * Tokens of the messages before the batch that were expected to be read from the cache.
 */
reusedTokens: number,
/**
 * Cache read price in USD per million tokens. `write_price` has the same unit.
 */
readPrice: number, writePrice: number, };

/**
 * The data of a `thresh-batch` entry.
 */
export type FoldRecord = { version: number, } & ({ "state": "tried" } & FoldMetadata | { "state": "kept" } | { "state": "refused", model: string, overThinking: boolean, });

export type MarkerSlot = { part: RequestPart, marker: CacheLifetime | null,
/**
 * 0 at the end of the last fold batch, 1 at the end of the previous one.
 */
breakpoint: number | null, };

/**
 * Replacement content, derived from the message's projected content. Empty content omits the message.
 */
export type MessageEdit = { target: string,
/**
 * The rendered `<folded_calls>` block, which precedes `parts`.
 */
firstBlockText: string | null, parts: Array<ContentPart>, };

/**
 * A tool result that also contains folded-call lines or a carry-over. Pi truncates tool results for the summarizer, so
 * the adapter passes those blocks as separate messages.
 */
export type MixedResult = { entry: string,
/**
 * The range of block indices that contains the tool output.
 */
output: [number, number], };

/**
 * Model properties from Pi's catalogue and settings that [`thresh_host::Model`] lacks.
 */
export type ModelTraits = { shortCacheSeconds: number | null, longCacheSeconds: number | null, hasBindingControls: boolean,
/**
 * Pi appends changes up to this kind to the request, which preserves its prefix.
 */
maxAppendedChange: ConfigChangeKind | null,
/**
 * True if the endpoint accepts OpenAI's `prompt_cache_breakpoint`.
 */
acceptsBreakpoints: boolean, priceTiers: Array<CatalogTier>,
/**
 * Pi compacts when fewer tokens than this are free.
 */
reserveTokens: number, };

/**
 * Sent once Pi is idle after the `context` tool call `call_id` requested a pivot.
 */
export type PivotRequest = { callId: string, target: string, carryover: string, };

export type PivotTarget = { entry: string, message: string, };

/**
 * Sent before a provider request.
 */
export type PlanRequest = { traits: ModelTraits,
/**
 * The id that `new_entries` follow. If it is the engine's newest entry, no fetch is needed.
 */
lastKnownId: string | null, newEntries: Array<EntryOutline>, };

export type PromptAuthor = "user" | "extension" | "pivot" | "pi";

/**
 * A tool or skill, its source package, and the text that it adds to each request.
 */
export type PromptContribution = { name: string, source: string, text: string, };

/**
 * Requests the entries after the entry with the id `known_id`.
 */
export type ReadBranch = { knownId: string | null, };

export type ReadToolCall = {
/**
 * Index of the tool call's result among the entries of the branch.
 */
resultIndex: number, };

/**
 * Limits within which the adapter may skip planning, provided that only tool calls, their results and this plan's
 * batch are appended.
 */
export type ReplanThresholds = { maxTurnCount: number,
/**
 * Exclusive limit on the request size.
 */
maxTokens: number,
/**
 * Unix time at which the prompt cache expires.
 */
deadlineMs: number, };

export type ReplyOutline = { blocks: Array<BlockOutline>,
/**
 * `provider/id`.
 */
model: string, api: string,
/**
 * True for an error or an abort. Pi omits such a reply from later requests.
 */
hasFailed: boolean,
/**
 * Tokens of the request and the reply, as reported by the provider.
 */
tokenCount: number,
/**
 * Request tokens that were neither read from the cache nor written to it.
 */
inputTokens: number, cacheReadTokens: number, cacheWriteTokens: number,
/**
 * True if the provider discarded earlier reasoning items because the request prefix had changed.
 */
hasDroppedReasoning: boolean, };

/**
 * The error or abort of a request that attempted a fold batch.
 */
export type RequestFailure = {
/**
 * `None` if the request was aborted.
 */
error: string | null,
/**
 * True if the provider had streamed part of the reply.
 */
hasPartialReply: boolean,
/**
 * True if `isRetryableAssistantError` classifies the error as transient.
 */
isRetryable: boolean,
/**
 * True if `isContextOverflow` classifies the request as too large.
 */
isOverflow: boolean, };

export type RequestPart = "tools" | "system" | "messages";

export type RequestPlan = { batch: FoldBatch | null,
/**
 * Suffixes of the last two fold batches, newest first, by which the adapter locates them in a payload.
 */
breakpointTexts: Array<string>, replanThresholds: ReplanThresholds, };

export type RestoredDocs = { text: string, position: DocsPosition, };

export type ResultOutline = { blocks: Array<BlockOutline>, callId: string, isError: boolean,
/**
 * The end of an error's text, which contains a command's exit code. Empty on success.
 */
errorSuffix: string, anchor: Anchor | null,
/**
 * Tool calls nested in a script.
 */
nested: Array<CallOutline>,
/**
 * True if the adapter stored the `threshUserInput` mark in the result.
 */
hasUserInputMark: boolean,
/**
 * The top-level keys of the result's `details`.
 */
detailKeys: Array<string>,
/**
 * The start of the description of the called tool and of each nested one, if it is installed.
 */
toolDescriptions: Array<string>,
/**
 * The start of the error's text if the tool did not run, for which Pi stores empty `details` and no duration.
 */
rejectionPrefix: string | null,
/**
 * True if a nested call or a subagent run did not succeed, or was not recorded.
 */
hasFailedSubcall: boolean, };

/**
 * Sent after the first successful request with an Anthropic OAuth login.
 */
export type SignedIn = Record<symbol, never>;

export type ToolCallRecord = { tool: string, args: unknown,
/**
 * The text of the reply that made the call.
 */
prose: string, isError: boolean, result: string,
/**
 * True if `result` is an excerpt of the output or lacks its start.
 */
isPartial: boolean,
/**
 * The Unix time of the result message.
 */
timestampMs: number | null, };

export type EngineMethods = {
  "context/plan": { input: PlanRequest; output: RequestPlan };
  "context/failed": { input: RequestFailure; output: FoldFailureAction };
  "context/markers": { input: AssignMarkers; output: Array<CacheLifetime | null> };
  "context/compacting": { input: CompactionRequest; output: CompactionAdvice };
  "context/pivot": { input: PivotRequest; output: PivotTarget };
  "context/docs": { input: DocsRequest; output: RestoredDocs | null };
  "context/question-tool": { input: ClassifyTool; output: boolean };
  "context/signed-in": { input: SignedIn; output: null };
  "context/report": { input: ContextInventory; output: string };
};

export type HostMethods = {
  "context/branch": { input: ReadBranch; output: BranchUpdate };
  "context/call": { input: ReadToolCall; output: ToolCallRecord };
};
