// Generated from crates/pi by `npm run generate`. Do not edit.
import type { Usage } from "./common.ts";

export type BackgroundStatus = { revision: number, activeCount: number, widgetLines: Array<string>, results: Array<PendingResult>, costs: Array<PendingCost>, };

export type BlockKind = "user" | "assistant" | "call" | "output";

/**
 * The model, prompt and tools that turn an idle child into a specific agent.
 */
export type ChildConfig = { provider: string, model: string, thinking: string | null,
/**
 * Appended to the system prompt.
 */
prompt: string, tools: Array<string>,
/**
 * If false, tools that extensions register later are also allowed.
 */
isToolListFixed: boolean,
/**
 * Calls of these tools are blocked even if they become active.
 */
deniedTools: Array<string>,
/**
 * The serialized permission to delegate, which is opaque to the host.
 */
grant: string | null,
/**
 * Becomes the child's `Session::output_directory`, so that its ids stay valid in the parent.
 */
outputDirectory: string | null, };

/**
 * The value of `--api-key`, and its provider.
 */
export type CommandLineKey = { provider: string, key: string, };

/**
 * Sent on the child's standard input, so that `key` is in neither its arguments nor its environment.
 */
export type ConfigureChild = { config: ChildConfig, key: CommandLineKey | null, };

export type ConfiguredExtension = { path: string, enabled: boolean,
/**
 * `project` or `user`.
 */
scope: string,
/**
 * The source of its package, as written in the settings.
 */
source: string, };

/**
 * Returns the tool's description, including the user's agents.
 */
export type DescribeAgents = Record<symbol, never>;

/**
 * The `subagent` calls in an assistant message that may still be streaming.
 */
export type DraftCalls = {
/**
 * The partial arguments of each call.
 */
calls: unknown[], complete: boolean, };

/**
 * Returns the user message for a slash command that runs agents.
 */
export type ExpandShortcut = { name: string, args: string, };

export type JsonValue = number | string | boolean | Array<JsonValue> | { [key in string]: JsonValue } | null;

/**
 * Lists the extensions that Pi discovers in the directories and settings of the user and the project.
 */
export type ListExtensions = Record<symbol, never>;

/**
 * The invocation of the parent Pi. It does not implement `Debug`, because it can contain an API key.
 */
export type ParentPi = {
/**
 * Node, Bun or a compiled program.
 */
executable: string, script: string | null, packageDir: string,
/**
 * The base directory of the relative paths in `flags`.
 */
startDirectory: string, flags: PiFlags,
/**
 * The extension that handles `ConfigureChild` in the child.
 */
childExtension: string,
/**
 * `None` if the project had no resource that requires trust when the session started.
 */
trusted: boolean | null, thinking: string, tools: ToolSet,
/**
 * `PI_SUBAGENT_DEPTH`.
 */
depth: string | null,
/**
 * `THRESH_SUBAGENT_GRANT`.
 */
grant: string | null, key: CommandLineKey | null, };

export type PendingCost = { key: string, provider: string, model: string, usage: Usage, };

export type PendingResult = { key: string, text: string, view: RunView, savings: RunSavings, };

/**
 * A subset of the result of Pi's `parseArgs`.
 */
export type PiFlags = { provider?: string, model?: string, extensions?: Array<string>, skills?: Array<string>, tools?: Array<string>, noTools?: boolean, noBuiltinTools?: boolean, excludeTools?: Array<string>, noExtensions?: boolean, noMcp?: boolean, noSkills?: boolean, noContextFiles?: boolean, projectTrustOverride?: boolean, extensionFlags: Record<string, string | boolean>, };

/**
 * Returns the status of the background runs, after a short wait if it is still at `revision`.
 */
export type PollBackground = { revision: number | null, };

/**
 * Sent when the model starts a `subagent` call. Returns once the children started for it are acquired or terminated.
 */
export type PrepareChildren = Record<symbol, never>;

export type ReadConversation = Record<symbol, never>;

export type ReadDraft = Record<symbol, never>;

export type ReadParent = Record<symbol, never>;

/**
 * Returns the content of the `/subagents` view, with the transcript of the run `id`.
 */
export type ReadRunsView = { id: string | null, };

export type ReadSessionRuns = Record<symbol, never>;

export type RunRow = { id: string,
/**
 * `None` for a worktree without a run in this session.
 */
state: RunState | null, label: string, statistics: string,
/**
 * The `/subagents` actions that apply to this row.
 */
actions: Array<string>, };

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

export type RunState = "waiting" | "running" | "done" | "failed" | "skipped" | "stopped" | "interrupted" | "background";

export type RunView = { id: string, state: RunState, agent: string,
/**
 * The start of the task, on one line.
 */
task: string,
/**
 * Model, turns, tokens, cost and time.
 */
figures: string,
/**
 * The latest tool calls and text during the run, then the start of the answer or the cause of failure.
 */
lines: Array<string>, };

/**
 * The data of a `thresh-runs` session entry. A key is `<run id>:<turn>`, and identifies one result.
 */
export type RunsEntry = { version: number, ids: Array<string>, background: Array<string>, };

/**
 * The content of the `/subagents` view.
 */
export type RunsView = { rows: Array<RunRow>, blocks: Array<TranscriptBlock>, };

/**
 * Collected from the entries of all branches.
 */
export type SessionRuns = {
/**
 * Oldest first, without duplicates.
 */
ids: Array<string>, backgroundKeys: Array<string>,
/**
 * The keys of the results that a message or a tool result contains.
 */
deliveredKeys: Array<string>,
/**
 * The keys of the background results whose usage is in the session's totals.
 */
countedKeys: Array<string>, };

/**
 * The `details` of the tool's updates and result.
 */
export type SubagentDetails = { runs: Array<RunView>,
/**
 * The keys of the results that this tool result contains.
 */
delivered: Array<string>,
/**
 * One for each of `delivered`. In an update, one for each started run.
 */
savings: Array<RunSavings>, };

/**
 * The registered and the active tools of a session.
 */
export type ToolSet = { all: Array<string>, active: Array<string>, };

export type TranscriptBlock = { kind: BlockKind, text: string, };

export type EngineMethods = {
  "subagents/describe": { input: DescribeAgents; output: string };
  "subagents/prepare": { input: PrepareChildren; output: null };
  "subagents/shortcut": { input: ExpandShortcut; output: string };
  "subagents/poll": { input: PollBackground; output: BackgroundStatus };
  "subagents/view": { input: ReadRunsView; output: RunsView };
};

export type HostMethods = {
  "subagents/parent": { input: ReadParent; output: ParentPi };
  "subagents/extensions": { input: ListExtensions; output: Array<ConfiguredExtension> };
  "subagents/draft": { input: ReadDraft; output: DraftCalls };
  "subagents/record": { input: RunsEntry; output: null };
  "subagents/runs": { input: ReadSessionRuns; output: SessionRuns };
  "subagents/conversation": { input: ReadConversation; output: Array<JsonValue> };
  "subagents/configure": { input: ConfigureChild; output: ToolSet };
  "subagents/details": { input: SubagentDetails; output: null };
};
