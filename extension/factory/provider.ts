// The Pi provider that forwards requests to an ACP agent. It emits no tool calls, because Pi would execute them.
import {
  type AssistantMessage,
  type AssistantMessageEventStream,
  createAssistantMessageEventStream,
  type Message,
} from "@earendil-works/pi-ai";
import type { ExtensionContext, ProviderConfig } from "@earendil-works/pi-coding-agent";
import type { MessageChunk } from "../generated/common.ts";
import type { AcpMessage, AcpPhase, AcpStopReason, ModelReference } from "../generated/factory.ts";
import type { Thresh } from "../thresh.ts";
import { extractText, formatError, stripControlSequences } from "../ui.ts";

// The engine limits the context. Pi must not request a summary from the agent, which would execute its phase again.
const UNLIMITED_CONTEXT_WINDOW = 10_000_000;
// Pi retries errors whose message looks transient, which would repeat the agent's work, so this message is fixed.
const ERROR_MESSAGE = "The ACP agent did not finish.";
const ZERO_USAGE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

function toAcpMessage(message: Message): AcpMessage {
  const calls = message.role === "assistant" ? message.content.filter((block) => block.type === "toolCall") : [];
  return {
    role: message.role,
    text: extractText(message.content),
    toolCalls: calls.map((call) => ({ id: call.id, name: call.name, arguments: call.arguments })),
    toolCallId: message.role === "toolResult" ? message.toolCallId : null,
  };
}

function endBlock(stream: AssistantMessageEventStream, partial: AssistantMessage): void {
  const block = partial.content.at(-1);
  const position = { contentIndex: partial.content.length - 1, partial };
  if (block?.type === "text") stream.push({ type: "text_end", content: block.text, ...position });
  if (block?.type === "thinking") stream.push({ type: "thinking_end", content: block.thinking, ...position });
}

function appendChunk(stream: AssistantMessageEventStream, partial: AssistantMessage, chunk: MessageChunk): void {
  const { content } = partial;
  const type = chunk.thinking ? "thinking" : "text";
  if (chunk.startsBlock) {
    endBlock(stream, partial);
    content.push(type === "text" ? { type, text: "" } : { type, thinking: "" });
    stream.push({ type: `${type}_start`, contentIndex: content.length - 1, partial });
  }
  const block = content.at(-1);
  const delta = stripControlSequences(chunk.text);
  if (block?.type === "text") block.text += delta;
  if (block?.type === "thinking") block.thinking += delta;
  stream.push({ type: `${type}_delta`, contentIndex: content.length - 1, delta, partial });
}

/** Registers the provider for one turn only, so that it cannot be selected manually or as a default. */
export function registerAcpProvider(
  thresh: Thresh,
  { provider, id }: ModelReference,
  phase: AcpPhase,
  ctx: ExtensionContext,
) {
  let lastError: string | undefined;
  const streamSimple: ProviderConfig["streamSimple"] = (model, context, options = {}) => {
    const stream = createAssistantMessageEventStream();
    const { signal } = options;
    const usage = { ...ZERO_USAGE, totalTokens: 0, cost: { ...ZERO_USAGE, total: 0 } };
    const origin = { api: model.api, provider, model: id, timestamp: Date.now() };
    const message: AssistantMessage = { role: "assistant", content: [], usage, stopReason: "pending", ...origin };
    async function requestResponse(): Promise<AcpStopReason> {
      lastError = undefined;
      const payload = { messages: context.messages.filter(({ role }) => role !== "system").map(toAcpMessage) };
      const { messages } = ((await options.onPayload?.(payload, model)) ?? payload) as typeof payload;
      await options.onResponse?.({ status: 200, headers: {} }, model);
      stream.push({ type: "start", partial: message });
      const host = { "factory/chunk": (chunk: MessageChunk) => appendChunk(stream, message, chunk) };
      const end = await thresh.call("factory/acp", { phase, messages }, ctx, { signal, host });
      usage.cost.total = end.cost;
      lastError = end.error ?? undefined;
      return end.stopReason;
    }
    void requestResponse()
      .catch((error): AcpStopReason => {
        if (signal?.aborted) return "aborted";
        lastError = formatError(error);
        return "error";
      })
      .then((reason) => {
        endBlock(stream, message);
        message.stopReason = reason;
        if (reason === "stop" || reason === "length") stream.push({ type: "done", reason, message });
        else stream.push({ type: "error", reason, error: Object.assign(message, { errorMessage: ERROR_MESSAGE }) });
        stream.end();
      });
    return stream;
  };
  // Pi discards a response that is truncated below a known output limit.
  const limits = { contextWindow: UNLIMITED_CONTEXT_WINDOW, maxTokens: 0 };
  thresh.pi.registerProvider(provider, {
    api: provider,
    baseUrl: "acp:",
    apiKey: "unused",
    models: [{ id, name: id, reasoning: false, input: ["text"], cost: ZERO_USAGE, ...limits }],
    streamSimple,
  });
  const allowCompaction = thresh.pi.on("session_before_compact", () => ({ cancel: true }));
  return {
    /** Returns the error of the agent's last response, if any. */
    getError: () => lastError,
    unregister() {
      allowCompaction();
      thresh.pi.unregisterProvider(provider);
    },
  };
}
