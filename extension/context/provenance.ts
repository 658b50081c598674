// Extracts message metadata for outlines: user input, failed nested calls and dropped reasoning.
import type { AssistantMessage, ToolResultMessage } from "@earendil-works/pi-ai";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { ResultOutline } from "../generated/context.ts";
import type { SubagentDetails } from "../generated/subagents.ts";
import { REQUEST_TIMEOUT, type Thresh } from "../thresh.ts";
import { extractText } from "../ui.ts";

/** The stored key that marks a result whose call overlapped a dialog or went to a question tool. */
const USER_INPUT_KEY = "threshUserInput";
/** After a confirmation or a selection, these tools return only their own output. */
const BUILT_IN_TOOLS = new Set(["read", "bash", "powershell", "edit", "write", "grep", "find", "ls"]);

const MAX_PREFIX_CHARS = 400;

/** The start of the first line of each installed tool's description. */
let descriptionsByTool = new Map<string, string>();

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Returns true if OpenAI discarded reasoning items of this reply's request because its prefix had changed. */
export function hasDroppedReasoning({ diagnostics }: AssistantMessage): boolean {
  return (diagnostics ?? []).some(({ type, details }) => {
    const transformations = details?.transformations as { reason?: string }[] | undefined;
    return (
      type === "openai_input_transformations" && transformations?.some(({ reason }) => reason === "prefix_mismatch")
    );
  });
}

function listToolDescriptions({ toolName, nestedCalls }: ToolResultMessage): string[] {
  const names = new Set([toolName, ...(nestedCalls?.calls.map(({ name }) => name) ?? [])]);
  return [...names].flatMap((name) => descriptionsByTool.get(name) ?? []);
}

type UserInputFields = Pick<ResultOutline, "hasUserInputMark" | "detailKeys" | "toolDescriptions" | "rejectionPrefix">;

/** Returns the fields from which the engine decides whether `message` contains user input. */
export function extractUserInputFields(message: ToolResultMessage): UserInputFields {
  const { isError, durationMs, details, content } = message;
  const detailKeys = isRecord(details) ? Object.keys(details) : undefined;
  const isRejected = isError && durationMs === undefined && detailKeys?.length === 0;
  return {
    hasUserInputMark: USER_INPUT_KEY in message || Boolean(detailKeys?.includes(USER_INPUT_KEY)),
    detailKeys: detailKeys ?? [],
    toolDescriptions: listToolDescriptions(message),
    rejectionPrefix: isRejected ? extractText(content ?? "").slice(0, MAX_PREFIX_CHARS) : null,
  };
}

/** Returns true if a nested call or a subagent run failed, did not finish or was not recorded. */
export function hasFailedSubcall({ toolName, nestedCalls, details }: ToolResultMessage): boolean {
  const runs = toolName === "subagent" ? (details as Partial<SubagentDetails> | undefined)?.runs : undefined;
  if (Array.isArray(runs) && runs.some(({ state }) => state !== "done")) return true;
  return nestedCalls !== undefined && (!nestedCalls.complete || nestedCalls.calls.some((call) => call.status !== "ok"));
}

function markUserInput(message: ToolResultMessage): ToolResultMessage {
  const details = message.details ?? {};
  const mark = { [USER_INPUT_KEY]: true };
  return { ...message, ...(isRecord(details) ? { details: { ...details, ...mark } } : mark) } as ToolResultMessage;
}

/** Stores the mark in the result, so that it survives a resume. Pi does not say which call opened a dialog. */
export function trackUserInput(thresh: Thresh): void {
  const { pi } = thresh;
  const isQuestionByDescription = new Map<string, boolean | undefined>();
  const runningCallIds = new Set<string>();
  /** For each call that overlapped a dialog, whether that dialog accepted free text. */
  const acceptsTextByCallId = new Map<string, boolean>();
  let isDialogOpen = false;

  function refreshDescriptions(): void {
    const getPrefix = (text = ""): string => text.slice(0, MAX_PREFIX_CHARS).replace(/\n.*/s, "");
    descriptionsByTool = new Map(pi.getAllTools().map(({ name, description }) => [name, getPrefix(description)]));
  }

  // The mark keeps protecting the answer after its tool is uninstalled.
  async function callsQuestionTool(message: ToolResultMessage, ctx: ExtensionContext): Promise<boolean> {
    for (const description of listToolDescriptions(message)) {
      const isQuestion =
        isQuestionByDescription.get(description) ??
        (await thresh.tryCall("context/question-tool", { description }, ctx, REQUEST_TIMEOUT));
      isQuestionByDescription.set(description, isQuestion);
      if (isQuestion) return true;
    }
    return false;
  }

  function recordDialog({ type, kind }: { type: string; kind: string }): void {
    isDialogOpen = type === "ui_prompt_start";
    const acceptsText = kind !== "confirm" && kind !== "select";
    for (const id of runningCallIds) acceptsTextByCallId.set(id, acceptsTextByCallId.get(id) || acceptsText);
  }

  refreshDescriptions();
  pi.on("turn_start", refreshDescriptions);
  pi.on("ui_prompt_start", recordDialog);
  pi.on("ui_prompt_end", recordDialog);
  pi.on("tool_execution_start", ({ toolCallId, parentToolCallId }) => {
    if (parentToolCallId !== undefined) return;
    runningCallIds.add(toolCallId);
    // Pi emits no event for a dialog that opens while another one, such as an overlay, is open.
    if (isDialogOpen) acceptsTextByCallId.set(toolCallId, false);
  });
  pi.on("tool_execution_end", ({ toolCallId }) => void runningCallIds.delete(toolCallId));
  pi.on("message_end", async ({ message }, ctx) => {
    if (message.role !== "toolResult") return;
    const acceptsText = acceptsTextByCallId.get(message.toolCallId);
    acceptsTextByCallId.delete(message.toolCallId);
    const isBuiltInOutput = BUILT_IN_TOOLS.has(message.toolName) && message.durationMs !== undefined;
    const followsDialog = acceptsText !== undefined && (acceptsText || !isBuiltInOutput);
    const hasUserInput = followsDialog || (!isBuiltInOutput && (await callsQuestionTool(message, ctx)));
    return hasUserInput ? { message: markUserInput(message) } : undefined;
  });
}
