// The `subagent` tool and its commands.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { AssistantMessage } from "@earendil-works/pi-ai";
import {
  type AgentToolResult,
  type ExtensionContext,
  getAgentDir,
  hasTrustRequiringProjectResources,
} from "@earendil-works/pi-coding-agent";
import { RUNS_ENTRY, SUBAGENT_TOOL as TOOL } from "../generated/definitions.ts";
import type { DraftCalls } from "../generated/subagents.ts";
import type { Details } from "../rendering/subagents.ts";
import { createLazyLoader, type FeatureAdapter, type Thresh } from "../thresh.ts";
import { formatError, isOneShotMode, showReport } from "../ui.ts";
import type { BackgroundMonitor } from "./monitor.ts";

const PROVIDERS_FLAG = "subagent-providers";
const DESCRIBE_TIMEOUT_MS = 2000;

const loadParent = createLazyLoader(() => import("./parent.ts"));

/** Exposes the tool calls that the model is streaming to the engine, which starts their children early. */
function forwardDraftCalls(thresh: Thresh): void {
  let activeDraft: { message: AssistantMessage; complete: boolean } | undefined;
  const extractDraftCalls = ({ message, complete }: NonNullable<typeof activeDraft>): DraftCalls => {
    const blocks = ["error", "aborted"].includes(message.stopReason) ? [] : message.content;
    return {
      calls: blocks.flatMap((block) => (block.type === "toolCall" && block.name === TOOL ? [block.arguments] : [])),
      complete,
    };
  };
  thresh.pi.on("message_update", ({ message, assistantMessageEvent: update }, ctx) => {
    if (message.role !== "assistant") return;
    if (activeDraft) activeDraft.message = message;
    else if (update.type === "toolcall_start" || update.type === "toolcall_delta") {
      const draft = { message, complete: false };
      if (extractDraftCalls(draft).calls.length === 0) return;
      activeDraft = draft;
      void thresh.tryCall("subagents/prepare", {}, ctx, {
        host: { "subagents/draft": () => extractDraftCalls(draft) },
      });
    }
  });
  thresh.pi.on("message_end", ({ message }) => {
    if (!activeDraft || message.role !== "assistant") return;
    Object.assign(activeDraft, { message, complete: true });
    activeDraft = undefined;
  });
}

/** Creates an executor that returns the last progress update, including its usage, if the engine exits mid-call. */
function createExecutorWithProgressFallback(thresh: Thresh): ReturnType<typeof thresh.createToolExecutor<Details>> {
  return async (callId, args, signal, onUpdate, ctx) => {
    let progress: AgentToolResult<Details> | undefined;
    const recordProgress: typeof onUpdate = (update) => {
      progress = update;
      onUpdate?.(update);
    };
    try {
      return await thresh.createToolExecutor<Details>(TOOL)(callId, args, signal, recordProgress, ctx);
    } catch (error) {
      if (!progress) throw error;
      const content = [{ type: "text" as const, text: formatError(error) }, ...progress.content];
      const details = { runs: [], delivered: [], savings: progress.details?.savings ?? [] };
      return { ...progress, content, details, isError: true };
    }
  };
}

/** Connects the session's run entries to the engine, and returns the handler of `/subagents`. */
function registerBackgroundRuns(
  thresh: Thresh,
  startContext: ExtensionContext,
): (args: string, ctx: ExtensionContext) => Promise<void> {
  const { pi } = thresh;
  let monitorStarted: Promise<BackgroundMonitor> | undefined;
  const loadMonitor = createLazyLoader(
    async () => new (await import("./monitor.ts")).BackgroundMonitor(thresh, startContext),
  );
  thresh.addHostHandlers((ctx) => ({
    "subagents/runs": async () => (await import("./session-runs.ts")).readSessionRuns(ctx),
    "subagents/conversation": () => [ctx.sessionManager.getHeader(), ...ctx.sessionManager.getBranch()] as never,
    "subagents/record": (entry) => {
      pi.appendEntry(RUNS_ENTRY, entry);
      if (entry.background.length === 0) return;
      monitorStarted = loadMonitor();
      void monitorStarted.then((monitor) => monitor.startPolling());
    },
  }));
  // The monitor's handlers must exist before the turn that started a background run ends.
  pi.on("tool_execution_end", async () => void (await monitorStarted));
  const entries = startContext.sessionManager.getEntries();
  if (entries.some((entry) => entry.type === "custom" && entry.customType === RUNS_ENTRY)) {
    const unsubscribe = pi.on("before_agent_start", async () => {
      unsubscribe();
      const message = await (await loadMonitor()).collectEarlierResults();
      return message && { message };
    });
  }
  return async (args, ctx) => {
    if (ctx.mode === "tui" && args.trim() === "") return (await import("./view.ts")).showRunsPanel(thresh, ctx);
    showReport(pi, ctx, (await thresh.call("command", { name: "subagents", args }, ctx)) ?? "");
    if (isOneShotMode(ctx)) await (await monitorStarted)?.waitUntilInactive();
  };
}

export const subagents: FeatureAdapter = {
  name: "subagents",
  load(thresh) {
    const { pi } = thresh;
    pi.registerFlag(PROVIDERS_FLAG, { type: "string", description: "Providers to try first for a model, such as a,b" });
    thresh.addHostHandlers(() => ({
      "models/preference": () => ({
        flag: (pi.getFlag(PROVIDERS_FLAG) as string | undefined) ?? null,
        setting: (pi.getSettings() as { subagentProviderPreference?: unknown }).subagentProviderPreference ?? null,
      }),
    }));
  },
  async start(thresh, definitions, ctx) {
    const { pi } = thresh;
    // Evaluated at session start, because the user has not trusted files that the model writes later.
    const needsTrust = hasTrustRequiringProjectResources(ctx.cwd);
    thresh.addHostHandlers((ctx) => ({
      "subagents/parent": async () => (await loadParent()).describeParent(pi, ctx, needsTrust),
      "subagents/extensions": async () => (await loadParent()).listExtensions(ctx),
    }));
    const description =
      existsSync(join(getAgentDir(), "agents")) &&
      (await thresh.tryCall("subagents/describe", {}, ctx, { timeoutMs: DESCRIBE_TIMEOUT_MS }));
    const extras = { execute: createExecutorWithProgressFallback(thresh) };
    for (const tool of definitions.tools) thresh.forwardTool({ ...tool, ...(description && { description }) }, extras);
    const runRunsCommand = registerBackgroundRuns(thresh, ctx);
    for (const command of definitions.commands) {
      if (command.name === "subagent-config") thresh.forwardCommand(command);
      else if (command.name === "subagents") thresh.registerCommand(command, runRunsCommand);
      else
        thresh.registerCommand(command, async (args, ctx) =>
          (await import("./shortcut.ts")).runShortcut(thresh, command.name, args, ctx),
        );
    }
    forwardDraftCalls(thresh);
  },
};
