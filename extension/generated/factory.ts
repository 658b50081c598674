// Generated from crates/pi by `npm run generate`. Do not edit.

/**
 * A message of the conversation that precedes an ACP prompt.
 */
export type AcpMessage = { role: string, text: string, toolCalls: Array<AcpToolCall>,
/**
 * Set for a tool result.
 */
toolCallId: string | null, };

/**
 * The configuration of a phase that runs on an ACP agent.
 */
export type AcpPhase = { agent: string, model: string | null, thinking: string | null,
/**
 * The Pi tools whose ACP equivalents need no permission dialog.
 */
tools: Array<string>,
/**
 * Whether thinking and tool calls are shown.
 */
isVerbose: boolean,
/**
 * The size limit of the prompt. Older messages are dropped to meet it.
 */
maxPromptChars: number,
/**
 * The phase's complete prompt, which is never dropped.
 */
phasePrompt: string, };

export type AcpRequest = { phase: AcpPhase, messages: Array<AcpMessage>, };

export type AcpResponse = {
/**
 * The cost in USD, or 0 if the agent reports none.
 */
cost: number, stopReason: AcpStopReason, error: string | null, };

/**
 * Why an ACP agent stopped, as a Pi `stopReason`.
 */
export type AcpStopReason = "stop" | "length" | "aborted" | "error";

export type AcpToolCall = { id: string, name: string, arguments: unknown, };

export type AgentConfig = { model: ModelReference | null, tools: Array<string>, thinking: string, };

/**
 * One assistant message in response to a phase's prompt.
 */
export type AssistantReply = { provider: string, texts: Array<string>,
/**
 * Pi's `stopReason`.
 */
stopReason: string, error: string | null, };

/**
 * A tool call that is rejected during a phase.
 */
export type BlockedToolCall = { tool: string, action: string, reason: string, };

export type CheckFailure = {
/**
 * The command, its exit status and its curated output, with secret values redacted.
 */
text: string,
/**
 * Equal for failures that differ at most in the digits of their output.
 */
fingerprint: number,
/**
 * For exit statuses 126 and 127, the command and then the line of output that gives the cause.
 */
launchError: string | null, };

export type CheckRequest = {
/**
 * The shell of Pi's `bash` tool.
 */
shell: string,
/**
 * Pi's `shellCommandPrefix`.
 */
prefix: string | null, };

/**
 * The data of a `thresh-factory` session entry.
 */
export type FactoryRecord = { version: number,
/**
 * Whether opening the session requires a step.
 */
open: boolean,
/**
 * The user's configuration, saved while a phase's configuration is active.
 */
own: AgentConfig | null, workflow: unknown,
/**
 * The working tree at the start of a running read-only turn.
 */
readOnlyTurn?: unknown, };

export type ModelReference = { provider: string, id: string, };

export type PhaseAnchor = { name: string, summary: string, };

export type PhaseMessage = {
/**
 * The line that the terminal shows while the message is collapsed.
 */
title: string, text: string,
/**
 * The plan and diffs that `text` only refers to. The host sends them after a compaction.
 */
omittedText: string, };

export type StepRequest = { event: WorkflowEvent,
/**
 * The latest [`FactoryRecord`] on the session's branch, or null.
 */
record: unknown,
/**
 * Whether the task of an earlier step is still running.
 */
isBusy: boolean, thinking: string,
/**
 * Every tool that Pi could activate.
 */
allTools: Array<string>,
/**
 * The total cost of the branch in USD.
 */
branchCost: number, visibleContext: VisibleContext, };

export type UserOverrides = { model: boolean, thinking: boolean, };

/**
 * The texts in the model's context that folding does not remove, oldest first.
 */
export type VisibleContext = { prompts: Array<string>, replies: Array<string>, };

export type WorkflowActions = {
/**
 * The record to append to the session, if the state changed.
 */
record: FactoryRecord | null, sessionName: string | null, anchor: PhaseAnchor | null, widget: Array<string>,
/**
 * Whether to abort the running task.
 */
interrupt: boolean, restore: AgentConfig | null, report: string | null,
/**
 * The exit code of `pi -p`.
 */
exitCode: number | null, task: WorkflowTask | null, };

export type WorkflowEvent = { "kind": "command", name: string, args: string, } | { "kind": "opened" } | { "kind": "settled", replies: Array<AssistantReply>, aborted: boolean,
/**
 * The settings that the user changed during the prompt.
 */
overrides: UserOverrides,
/**
 * The ACP agent's error, which the provider withholds from Pi to prevent a retry.
 */
acpError: string | null, } | { "kind": "checked", failure: CheckFailure | null, } | { "kind": "aborted" } | { "kind": "failed", cause: string, };

export type WorkflowTask = { "kind": "prompt", prompt: PhaseMessage, config: AgentConfig, acp: AcpPhase | null, blockedCall: BlockedToolCall, } | { "kind": "check" };

export type EngineMethods = {
  "factory/step": { input: StepRequest; output: WorkflowActions };
  "factory/check": { input: CheckRequest; output: WorkflowEvent };
  "factory/acp": { input: AcpRequest; output: AcpResponse };
};

export type HostMethods = unknown;
