// Generated from crates/pi by `npm run generate`. Do not edit.
import type { Prices } from "./common.ts";

export type BrowserItem = {
/**
 * The id of the result entry.
 */
entryId: string,
/**
 * The id that expands to the call and its result.
 */
callId: string, title: string, isFolded: boolean,
/**
 * True if a compaction summary replaced the call.
 */
isCompacted: boolean, };

/**
 * The prices of a whole request that has more than `input_tokens_above` tokens.
 */
export type CatalogTier = { inputTokensAbove: number, prices: Prices, };

/**
 * A provider that can append one kind of change to a request can also append the kinds before it.
 */
export type ConfigChangeKind = "prompt" | "toolAddition" | "toolRemoval";

export type ListItems = Record<symbol, never>;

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

export type OutputPage = { text: string, tokenCount: number, };

/**
 * The user requests `lines` of the output or the run's transcript `id`, or its first page.
 */
export type ReadOutput = { id: string, lines: string | null, };

/**
 * Relative to a parent that makes the same calls itself, and so pays as much for them.
 */
export type RunSavings = {
/**
 * The tokens of the child's calls and results, which the parent's later requests do not contain.
 */
contextTokens: number,
/**
 * The input of the child's first request or, for a run without an answer, of all its requests.
 */
overheadTokens: number, overheadUsd: number, };

export type SavingsRequest = { traits: ModelTraits,
/**
 * The `savedTokens` of each excerpt, fetch and expansion, by entry id.
 */
savedTokens: Record<string, number>,
/**
 * The subagent runs whose results each entry contains, by entry id.
 */
runs: { [key in string]: Array<RunSavings> },
/**
 * The cost of the curator model requests.
 */
curatorUsd: number,
/**
 * The prices of the models that replied, by `provider/id`.
 */
prices: { [key in string]: Prices }, };

export type EngineMethods = {
  "views/items": { input: ListItems; output: Array<BrowserItem> };
  "views/read": { input: ReadOutput; output: OutputPage };
  "views/savings": { input: SavingsRequest; output: string | null };
};

export type HostMethods = unknown;
