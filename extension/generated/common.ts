// Generated from crates/pi by `npm run generate`. Do not edit.

export type CommandSpec = { name: string, description: string, };

/**
 * Requests completions of the argument prefix `typed` for the slash command `name`.
 */
export type CompleteArguments = { name: string, typed: string, };

export type Completion = { text: string,
/**
 * Pi's `stopReason`: `stop`, `length`, `error` or `aborted`.
 */
stopReason: string, error: string | null, usage: Usage, };

/**
 * One model call, with reasoning off or at [`Model::min_thinking_level`].
 */
export type CompletionRequest = { provider: string, model: string, system: string, prompt: string, maxTokens: number, timeoutMs: number, };

/**
 * The answer is `false` where Pi has no UI.
 */
export type Confirm = { title: string, message: string, };

/**
 * Amounts in US dollars.
 */
export type Cost = { input: number, output: number, cacheRead: number, cacheWrite: number, total: number, };

export type Feature = {
/**
 * `thresh.<name>.enabled: false` in Pi's settings disables the feature.
 */
name: string, tools: Array<ToolSpec>, commands: Array<CommandSpec>, };

export type Input = { title: string, placeholder: string, };

export type Level = "info" | "warning" | "error";

export type ListModels = { provider: string | null, };

/**
 * A delta of a streamed assistant message.
 */
export type MessageChunk = { thinking: boolean, startsBlock: boolean, text: string, };

/**
 * An entry of Pi's model catalog.
 */
export type Model = { provider: string, id: string,
/**
 * The wire protocol, such as `anthropic-messages`.
 */
api: string, contextWindow: number, prices: Prices, hasCredentials: boolean,
/**
 * The lowest thinking level of a model that cannot disable reasoning.
 */
minThinkingLevel?: string, };

export type Notify = { message: string, level: Level, };

/**
 * US dollars per million tokens, or zero if the catalog has no price.
 */
export type Prices = { input: number, output: number, cacheRead: number, cacheWrite: number, };

/**
 * The unparsed provider preference.
 */
export type RawPreference = {
/**
 * `--subagent-providers`.
 */
flag: string | null,
/**
 * `subagentProviderPreference` in Pi's settings.
 */
setting: unknown, };

export type ReadRawPreference = Record<symbol, never>;

/**
 * Runs a slash command. Its output is shown to the user and never to the model.
 */
export type RunCommand = { name: string, args: string, };

export type RunTool = { name: string, args: unknown, };

export type Select = { title: string, options: Array<string>, };

/**
 * Sent with every call, so that a restarted engine has current state.
 */
export type Session = { id: string,
/**
 * Identifies the Pi process. It stays the same when the session changes.
 */
process: string,
/**
 * The session file. `None` under `--no-session`.
 */
file: string | null,
/**
 * In a subagent, the directory of the parent's saved outputs. The parent owns it and decides its lifetime.
 */
outputDirectory?: string, cwd: string, agentDir: string,
/**
 * Whether the host can show dialogs.
 */
hasUi: boolean, model: Model | null, activeTools: Array<string>,
/**
 * The `thresh` key of Pi's settings: the user's, merged with a trusted project's.
 */
settings: unknown, };

export type SetSetting = { section: string, key: string, value: string, };

export type SetStatus = { key: string, text: string | null, };

export type SetWidget = { key: string, lines: Array<string>, };

export type ToolReply = { text: string, isError: boolean,
/**
 * Stored in the session for rendering. It is never sent to the model.
 */
details: unknown,
/**
 * The usage of nested model calls, which Pi adds to its totals.
 */
usage: Usage | null, };

export type ToolSpec = { name: string, description: string,
/**
 * A JSON Schema of the arguments.
 */
parameters: { type: "object"; properties: Record<string, object>; required?: string[] }, };

export type ToolUpdate = ToolReply;

/**
 * Tokens and their cost, in the shape that Pi adds to its totals.
 */
export type Usage = { input: number, output: number, cacheRead: number, cacheWrite: number, totalTokens: number, cost: Cost, };

export type EngineMethods = {
  "tool": { input: RunTool; output: ToolReply };
  "command": { input: RunCommand; output: string | null };
  "command/arguments": { input: CompleteArguments; output: Array<string> };
};

export type HostMethods = {
  "settings/set": { input: SetSetting; output: null };
  "models/list": { input: ListModels; output: Array<Model> };
  "models/complete": { input: CompletionRequest; output: Completion };
  "models/preference": { input: ReadRawPreference; output: RawPreference };
  "ui/confirm": { input: Confirm; output: boolean };
  "ui/select": { input: Select; output: string | null };
  "ui/input": { input: Input; output: string | null };
  "ui/notify": { input: Notify; output: null };
  "ui/status": { input: SetStatus; output: null };
  "ui/widget": { input: SetWidget; output: null };
  "tool/update": { input: ToolUpdate; output: null };
  "factory/chunk": { input: MessageChunk; output: null };
};
