// Registers the `context` tool, performs the pivot that it requests, and shows the footer status.
import {
  calculateContextTokens,
  type ExtensionCommandContext,
  type ExtensionContext,
  type SessionEntry,
} from "@earendil-works/pi-coding-agent";

import type { Feature } from "../generated/common.ts";
import type { Anchor, PivotRequest } from "../generated/context.ts";
import { ANCHOR_ENTRY } from "../generated/definitions.ts";
import type { Thresh } from "../thresh.ts";
import { stripControlSequences } from "../ui.ts";
import type { Message } from "./message.ts";

type Details = { pivot?: Omit<PivotRequest, "callId"> } | undefined;

function parseAnchor(container: unknown): Anchor | null {
  const { name, summary } = (container as { anchor?: Partial<Anchor> } | undefined)?.anchor ?? {};
  return typeof name === "string" && typeof summary === "string" ? { name, summary } : null;
}

export const findMessageAnchor = (message: Message): Anchor | null =>
  message.role === "toolResult" && message.toolName === "context" ? parseAnchor(message.details) : null;

export function findEntryAnchor(entry: SessionEntry): Anchor | null {
  if (entry.type === "message") return findMessageAnchor(entry.message);
  return entry.type === "custom" && entry.customType === ANCHOR_ENTRY ? parseAnchor(entry.data) : null;
}

/**
 * Returns a handler for `/context` that performs a pending pivot and resolves to false if there is none. Pi allows
 * tree navigation only from a command.
 */
export function registerAnchorTool(
  thresh: Thresh,
  definitions: Feature,
): (ctx: ExtensionCommandContext) => Promise<boolean> {
  const { pi } = thresh;
  const execute = thresh.createToolExecutor<Details>("context");
  let requestedPivot: PivotRequest | undefined;
  let pendingPivot: PivotRequest | undefined;

  for (const tool of thresh.listEnabledTools(definitions)) {
    thresh.forwardTool<Details>(tool, {
      // Calls nested in a script are not session entries, and the duplicate-name check requires sequential calls.
      exposure: "model-only",
      executionMode: "sequential",
      async execute(callId, ...rest) {
        const result = await execute(callId, ...rest);
        if (!result.details?.pivot) return result;
        requestedPivot = { ...result.details.pivot, callId };
        return { ...result, terminate: true };
      },
    });
  }

  pi.events.on("thresh:anchor", (anchor) => pi.appendEntry(ANCHOR_ENTRY, { version: 1, anchor: anchor as Anchor }));

  pi.on("agent_settled", ({ aborted }) => {
    [pendingPivot, requestedPivot] = [aborted ? undefined : requestedPivot, undefined];
    if (!pendingPivot) return;
    // Matches by description, because the name differs if another extension registers `/context`.
    const contextCommand = pi
      .getCommands()
      .find(({ description }) => description === definitions.commands[0]?.description);
    if (contextCommand) pi.sendUserMessage(`/${contextCommand.name}`, { expandPromptTemplates: true });
  });

  return async (ctx) => {
    const pivot = pendingPivot;
    pendingPivot = undefined;
    if (!pivot) return false;
    await (await import("./pivot.ts")).performPivot(thresh, pivot, ctx);
    return true;
  };
}

export function showFooter({ pi }: Thresh, startContext: ExtensionContext): void {
  let anchor: Anchor | null = null;
  let tokenCount: number | null = null;
  let displayedText: string | undefined;

  function renderStatus(ctx: ExtensionContext): void {
    const window = ctx.model?.contextWindow;
    const usedPercent = tokenCount !== null && window ? `${Math.round((100 * tokenCount) / window)}%` : "?";
    const anchorStatus = stripControlSequences(`anchor:${anchor?.name ?? "none"}`);
    // The terminal's own footer has the percentage.
    const text = ctx.mode === "tui" ? (anchor ?? undefined) && anchorStatus : `ctx ${usedPercent} · ${anchorStatus}`;
    if (text !== displayedText) ctx.ui.setStatus("thresh-context", text);
    displayedText = text;
  }

  // Scans the entire branch, which is too slow to do on every turn.
  function refreshStatus(_event: unknown, ctx: ExtensionContext): void {
    const branch = ctx.sessionManager.getBranch();
    const anchorEntry = branch.findLast(findEntryAnchor);
    anchor = anchorEntry ? findEntryAnchor(anchorEntry) : null;
    const needsEstimate = ctx.mode !== "tui" && branch.some(({ type }) => type === "message");
    tokenCount = needsEstimate ? (ctx.getContextUsage()?.tokens ?? null) : 0;
    renderStatus(ctx);
  }

  refreshStatus(undefined, startContext);
  pi.on("agent_start", refreshStatus);
  pi.on("agent_settled", refreshStatus);
  pi.on("session_tree", refreshStatus);
  pi.on("session_compact", refreshStatus);
  pi.on("model_select", refreshStatus);
  pi.on("message_end", ({ message }, ctx) => {
    anchor = findMessageAnchor(message) ?? anchor;
    if (message.role === "assistant") tokenCount = calculateContextTokens(message.usage) || tokenCount;
    renderStatus(ctx);
  });
}
