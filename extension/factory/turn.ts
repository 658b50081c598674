// Runs one phase prompt in Pi, with the phase's model, tools and thinking level.
import { setTimeout as sleep } from "node:timers/promises";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { AgentConfig, VisibleContext, WorkflowEvent, WorkflowTask } from "../generated/factory.ts";
import type { Thresh } from "../thresh.ts";
import { extractText } from "../ui.ts";

const POLL_INTERVAL_MS = 100;
const MAX_IDLE_POLL_COUNT = 300;

export async function applyAgentConfig(
  pi: ExtensionAPI,
  { model, tools, thinking }: AgentConfig,
  ctx: ExtensionContext,
) {
  if (tools.join() !== pi.getActiveTools().join()) pi.setActiveTools(tools);
  if (model && (model.provider !== ctx.model?.provider || model.id !== ctx.model.id)) {
    const found = ctx.modelRegistry.find(model.provider, model.id);
    if (!found || !(await pi.setModel(found))) throw new Error(`Pi cannot use ${model.provider}/${model.id}`);
  }
  pi.setThinkingLevel(thinking as ReturnType<ExtensionAPI["getThinkingLevel"]>);
}

/** Returns the phase prompts and final replies that remain after compaction and context edits. */
export function readVisibleContext(messageType: string, ctx: ExtensionContext): VisibleContext {
  const context: VisibleContext = { prompts: [], replies: [] };
  for (const message of ctx.sessionManager.buildSessionProjection().messages) {
    if (message.role === "custom" && message.customType === messageType)
      context.prompts.push(extractText(message.content));
    if (message.role === "assistant" && message.stopReason === "stop")
      context.replies.push(extractText(message.content));
  }
  return context;
}

type PromptTask = Extract<WorkflowTask, { kind: "prompt" }>;

export interface RunControl {
  signal: AbortSignal;
  /** Resolves when no task remains and the user's configuration is restored. */
  completion: Promise<void>;
  /** The `customType` of the prompt's message. */
  messageType: string;
}

/** Sends `prompt` and waits until Pi has settled, past its own retries and compaction. */
async function sendPromptAndWait(
  pi: ExtensionAPI,
  { prompt, blockedCall }: PromptTask,
  ctx: ExtensionContext,
  { signal, completion, messageType }: RunControl,
) {
  const replies: AssistantMessage[] = [];
  const { promise, resolve, reject } = Promise.withResolvers<boolean>();
  const overrides = { model: false, thinking: false };
  const createMessage = (title: string, content: string) => ({
    customType: messageType,
    content,
    display: true,
    details: { title },
  });
  let { omittedText } = prompt;
  let idlePollCount = 0;
  // Pi does not notify the sender when a prompt fails to start a run. A queued prompt
  // cannot be withdrawn either, so an abort is deferred until the agent has started.
  const checkProgress = () => {
    try {
      if (signal.aborted && !ctx.isIdle()) ctx.abort();
      if (ctx.isIdle() && ++idlePollCount > MAX_IDLE_POLL_COUNT) throw new Error("Pi did not start the turn");
    } catch (error) {
      reject(error);
    }
  };
  const timer = setInterval(checkProgress, POLL_INTERVAL_MS);
  signal.addEventListener("abort", checkProgress);
  const subscriptions = [
    pi.on("agent_start", checkProgress),
    pi.on("message_end", ({ message }) => void (message.role === "assistant" && replies.push(message))),
    pi.on("agent_settled", async ({ aborted }) => {
      resolve(aborted);
      // /compact, /fork and /new abort and then continue, which requires the user's model to be restored first.
      if (aborted) await completion;
    }),
    pi.on("session_compact", ({ willRetry }) => {
      if (!omittedText) return;
      // Steering reaches the next request, but would add a turn to a run that has ended.
      const isRunContinuing = !signal.aborted && (willRetry || replies.at(-1)?.stopReason === "toolUse");
      const message = createMessage(`${prompt.title}, context repeated after compaction`, omittedText);
      pi.sendMessage(message, isRunContinuing ? { deliverAs: "steer" } : { triggerTurn: false });
      omittedText = "";
    }),
    pi.on("model_select", () => void Object.assign(overrides, { model: true })),
    pi.on("thinking_level_select", () => void Object.assign(overrides, { thinking: true })),
    pi.on("tool_call", ({ toolName, input }) =>
      toolName === blockedCall.tool && "action" in input && input.action === blockedCall.action
        ? { block: true, reason: blockedCall.reason }
        : undefined,
    ),
  ];
  try {
    // An idle Pi starts a run. `deliverAs` queues the message behind a concurrent prompt from the user.
    pi.sendMessage(createMessage(prompt.title, prompt.text), { triggerTurn: true, deliverAs: "followUp" });
    return { replies, overrides, aborted: (await promise) || signal.aborted };
  } finally {
    clearInterval(timer);
    signal.removeEventListener("abort", checkProgress);
    for (const unsubscribe of subscriptions) unsubscribe();
  }
}

export async function runPhasePrompt(
  thresh: Thresh,
  task: PromptTask,
  ctx: ExtensionContext,
  control: RunControl,
): Promise<WorkflowEvent> {
  const { signal } = control;
  const { config, acp } = task;
  while (!ctx.isIdle()) await sleep(POLL_INTERVAL_MS, undefined, { signal });
  signal.throwIfAborted();
  const acpProvider =
    acp && config.model && (await import("./provider.ts")).registerAcpProvider(thresh, config.model, acp, ctx);
  try {
    await applyAgentConfig(thresh.pi, config, ctx);
    signal.throwIfAborted();
    const { replies, aborted, overrides } = await sendPromptAndWait(thresh.pi, task, ctx, control);
    return {
      kind: "settled",
      aborted,
      overrides,
      acpError: acpProvider?.getError() ?? null,
      replies: replies.map(({ provider, content, stopReason, errorMessage }) => ({
        provider,
        texts: content.flatMap((block) => (block.type === "text" ? block.text : [])),
        stopReason,
        error: errorMessage ?? null,
      })),
    };
  } finally {
    acpProvider?.unregister();
  }
}
