// The session state sent with every call, and the host handlers available during any call.

import { type Api, getSupportedThinkingLevels, type Model as PiModel, type ThinkingLevel } from "@earendil-works/pi-ai";
import { type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import { createCredentialHandlers } from "./credential.ts";
import type { HostHandlers } from "./engine/client.ts";
import type { Completion, CompletionRequest, Model, Session } from "./generated/common.ts";
import { inherited } from "./subagents/inherited.ts";
import { extractText, notify, showWidget, stripControlSequences } from "./ui.ts";

function findMinThinkingLevel(model: PiModel<Api>): ThinkingLevel | undefined {
  const [level] = getSupportedThinkingLevels(model);
  return level === "off" ? undefined : level;
}

function describeModel(model: PiModel<Api>, { modelRegistry }: ExtensionContext): Model {
  return {
    provider: model.provider,
    id: model.id,
    api: model.api,
    contextWindow: model.contextWindow,
    prices: model.cost,
    hasCredentials: modelRegistry.hasConfiguredAuth(model),
    minThinkingLevel: findMinThinkingLevel(model),
  };
}

export function describeSession(ctx: ExtensionContext): Omit<Session, "activeTools" | "settings"> {
  return {
    id: ctx.sessionManager.getSessionId(),
    process: `${process.pid}-${Math.round(performance.timeOrigin)}`,
    file: ctx.sessionManager.getSessionFile() ?? null,
    ...inherited,
    cwd: ctx.cwd,
    agentDir: getAgentDir(),
    hasUi: ctx.hasUI,
    model: ctx.model ? describeModel(ctx.model, ctx) : null,
  };
}

async function completePrompt(
  request: CompletionRequest,
  signal: AbortSignal,
  ctx: ExtensionContext,
): Promise<Completion> {
  const model = ctx.modelRegistry.find(request.provider, request.model);
  if (!model) throw new Error(`Pi has no model ${request.provider}/${request.model}`);
  // Omitting `reasoning` disables it. Passing "off" enables thinking on Anthropic.
  const reply = await ctx.modelRegistry
    .streamSimple(
      model,
      { systemPrompt: request.system, messages: [{ role: "user", content: request.prompt, timestamp: Date.now() }] },
      {
        maxTokens: request.maxTokens,
        reasoning: findMinThinkingLevel(model),
        cacheRetention: "none",
        signal: AbortSignal.any([signal, AbortSignal.timeout(request.timeoutMs)]),
      },
    )
    .result();
  const { content, stopReason, errorMessage, usage } = reply;
  return { text: extractText(content), stopReason, error: errorMessage ?? null, usage };
}

export function createCommonHandlers(ctx: ExtensionContext): HostHandlers {
  return {
    ...createCredentialHandlers(ctx),
    "models/list": ({ provider }) =>
      ctx.modelRegistry
        .getAll()
        .filter((model) => provider === null || model.provider === provider)
        .map((model) => describeModel(model, ctx)),
    "models/complete": (request, signal) => completePrompt(request, signal, ctx),
    "ui/confirm": ({ title, message }, signal) =>
      ctx.hasUI && ctx.ui.confirm(stripControlSequences(title), stripControlSequences(message), { signal }),
    "ui/select": async ({ title, options }, signal) => {
      const labels = options.map(stripControlSequences);
      const choice = await ctx.ui.select(stripControlSequences(title), labels, { signal });
      return choice === undefined ? undefined : options[labels.indexOf(choice)];
    },
    "ui/input": ({ title, placeholder }, signal) =>
      ctx.ui.input(stripControlSequences(title), stripControlSequences(placeholder), { signal }),
    "ui/notify": ({ message, level }) => notify(ctx, message, level),
    "ui/status": ({ key, text }) => ctx.ui.setStatus(key, text === null ? undefined : stripControlSequences(text)),
    "ui/widget": ({ key, lines }) => showWidget(ctx, key, lines),
  };
}
