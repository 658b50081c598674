// Generated from crates/pi by `npm run generate`. Do not edit.
import type { ToolReply, Usage } from "./common.ts";

export type ApplyResultHooks = { text: string, };

/**
 * A tool call that Pi has executed, with the result that stock Pi would send.
 */
export type BaselineResult = { tool: string, args: ToolArgs, text: string, isError: boolean, exitCode: number | null,
/**
 * True if Pi's size limit truncated `text`.
 */
truncated: boolean,
/**
 * The file in which Pi stored a command's complete output.
 */
fullOutputPath: string | null, };

export type CuratedResult = {
/**
 * `None` keeps the baseline result.
 */
replacement: Replacement | null,
/**
 * A sample of the saved output's line hashes. It is stored in the session, so the guard outlasts the output.
 */
fingerprint: string | null, usage: Usage | null,
/**
 * A message for the user.
 */
warning: string | null, };

/**
 * `details.thresh` of a result that shows part of a saved output.
 */
export type ExcerptDetails = { id: string, shownLines: number, totalLines: number,
/**
 * The path of the saved output. `None` for a folded call.
 */
saved: string | null,
/**
 * The files whose content the output contains.
 */
files: Array<string>,
/**
 * The line and byte offset at which the next page starts. `None` if this result does not advance pagination.
 */
next: [number, number] | null,
/**
 * The inclusive ranges of the saved output's lines that the result contains in full, numbered from 1.
 */
shownRanges?: Array<[number, number]>,
/**
 * The indices of the result's lines that a collapsed call shows.
 */
preview?: Array<number>,
/**
 * Estimated tokens of stock Pi's result minus those of this one. Negative for an expansion.
 */
savedTokens?: number, };

/**
 * An `edit` call whose result is an error.
 */
export type FailedEdit = { call: ToolCall, };

export type LogEvent = { "kind": "result" } & LoggedResult | { "kind": "edit", targetId: string, } | { "kind": "pivot", abandonedIds: Array<string>, };

export type LogPage = { events: Array<LogEvent>,
/**
 * The `start` of the next page.
 */
end: number, hasMore: boolean, };

export type LoggedResult = { entryId: string, timeMs: number, call: ToolCall,
/**
 * The calls that a script made.
 */
nestedCalls: Array<ToolCall>, text: string, isError: boolean,
/**
 * True if Pi's size limit truncated `text`.
 */
isTruncated: boolean,
/**
 * The unified diff of an `edit`.
 */
patch: string | null, excerpt: ExcerptDetails | null,
/**
 * The encoded sample of the saved output's line hashes.
 */
fingerprint: string | null, };

/**
 * A `write` or `bash` call that has not run yet.
 */
export type PendingToolCall = { call: ToolCall,
/**
 * The earlier calls of the same reply that have no result yet, because Pi runs them in parallel with `call`.
 */
concurrentCalls: Array<ToolCall>, };

/**
 * Pi's `read` failed on `path`, which may be a directory or a glob.
 */
export type ReadDirectory = { path: string, intent: string, };

export type ReadLog = { start: number, };

export type Replacement = { text: string, details: ExcerptDetails, };

/**
 * The arguments of Pi's built-in tools that curation uses.
 */
export type ToolArgs = { intent?: string, path?: string, command?: string, pattern?: string, offset?: number, limit?: number, };

export type ToolCall = { tool: string,
/**
 * As the model wrote them, so not validated against the tool's schema.
 */
args: unknown, };

export type EngineMethods = {
  "curation/curate": { input: BaselineResult; output: CuratedResult };
  "curation/directory": { input: ReadDirectory; output: ToolReply | null };
  "curation/failed-edit": { input: FailedEdit; output: string | null };
  "curation/guard": { input: PendingToolCall; output: string | null };
};

export type HostMethods = {
  "curation/apply-hooks": { input: ApplyResultHooks; output: string };
  "curation/log": { input: ReadLog; output: LogPage };
};
