// Registers the `expand` tool, its commands and the savings widget, and releases the saved outputs of a session without a session file.
import type { ExtensionContext, ExtensionToolContext } from "@earendil-works/pi-coding-agent";

import type { FeatureAdapter, Thresh } from "../thresh.ts";
import { extractText } from "../ui.ts";

/** Each update outlines the whole branch, so a long run updates the widget only at this interval. */
const WIDGET_TURN_INTERVAL = 10;

const pendingHookInputs = new Map<string, string>();

/** Returns `text` as the model would get it from `expand`, after other extensions have redacted it. */
export async function applyResultHooks(text: string, ctx: ExtensionToolContext, signal: AbortSignal): Promise<string> {
  const id = `candidates-${crypto.randomUUID()}`;
  pendingHookInputs.set(id, text);
  const { result, isError } = await ctx
    .executeTool("expand", { id }, { signal })
    .finally(() => pendingHookInputs.delete(id));
  if (isError) throw new Error("another extension blocked the expand call");
  return extractText(result.content);
}

function registerStatusUpdates(thresh: Thresh, startContext: ExtensionContext): void {
  const updateWidget = async (ctx: ExtensionContext): Promise<void> =>
    (await import("../browser/savings.ts")).showSavings(thresh, ctx);
  if (startContext.sessionManager.getBranch().some(({ type }) => type === "message")) void updateWidget(startContext);
  thresh.pi.on("turn_start", ({ turnIndex }, ctx) => {
    if (turnIndex > 0 && turnIndex % WIDGET_TURN_INTERVAL === 0) void updateWidget(ctx);
  });
  thresh.pi.on("session_tree", (_event, ctx) => updateWidget(ctx));
  thresh.pi.on("agent_settled", async (_event, ctx) => {
    if (!thresh.hasCalledEngine) return;
    if (ctx.mode === "tui") (await import("../browser/labels.ts")).labelAnchors(thresh.pi, ctx);
    await updateWidget(ctx);
  });
}

export const expand: FeatureAdapter = {
  name: "expand",
  start(thresh, definitions, startContext) {
    if (startContext.hasUI) registerStatusUpdates(thresh, startContext);
    for (const command of definitions.commands) {
      thresh.registerCommand(command, async (args, ctx) =>
        command.name === "unfold"
          ? (await import("../browser/unfold.ts")).restoreFoldedCalls(ctx)
          : (await import("../browser/index.ts")).runExpandCommand(thresh, args, ctx),
      );
    }
    thresh.addHostHandlers(({ sessionManager }) => ({
      "expand/cursor": async ({ id }) => (await import("./entries.ts")).findPageCursor(sessionManager.getBranch(), id),
    }));
    for (const spec of definitions.tools) {
      const executeInEngine = thresh.createToolExecutor(spec.name);
      thresh.forwardTool(spec, {
        execute(callId, args, ...rest) {
          const text = pendingHookInputs.get((args as { id: string }).id);
          if (text === undefined) return executeInEngine(callId, args, ...rest);
          return Promise.resolve({ content: [{ type: "text", text }], details: undefined });
        },
      });
    }
    thresh.pi.on("session_shutdown", async ({ reason }, ctx) => {
      if (ctx.sessionManager.getSessionFile() || (!thresh.hasCalledEngine && thresh.isFirstInstance)) return;
      await thresh.call("expand/release", { reason }, ctx, { timeoutMs: 2000 }).catch(() => {});
    });
  },
};
