// Collects the inputs of the session's net savings, and shows the engine's line in a widget.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { getModelTraits } from "../context/model-traits.ts";
import { affectsSavings, EXPANSION_MESSAGE_TYPE, getExcerptDetails, getSubagentDetails } from "../expand/entries.ts";
import type { SavingsRequest } from "../generated/views.ts";
import { REQUEST_TIMEOUT, type Thresh } from "../thresh.ts";
import { showWidget } from "../ui.ts";

const WIDGET_KEY = "thresh-curation";

export async function describeSavings(thresh: Thresh, ctx: ExtensionContext): Promise<string | null> {
  const branch = ctx.sessionManager.getBranch();
  const request: SavingsRequest = {
    traits: getModelTraits(thresh.pi, ctx),
    savedTokens: {},
    runs: {},
    curatorUsd: 0,
    prices: {},
  };
  for (const entry of branch) {
    const isExpansion = entry.type === "custom_message" && entry.customType === EXPANSION_MESSAGE_TYPE;
    const details = isExpansion ? (entry.details as { savedTokens?: number } | undefined) : getExcerptDetails(entry);
    if (details?.savedTokens) request.savedTokens[entry.id] = details.savedTokens;
    const runSavings = getSubagentDetails(entry)?.savings;
    if (runSavings) request.runs[entry.id] = runSavings;
    if (entry.type !== "message") continue;
    const { message } = entry;
    if (message.role === "toolResult" && details) request.curatorUsd += message.usage?.cost.total ?? 0;
    if (message.role !== "assistant") continue;
    const name = `${message.provider}/${message.model}`;
    const prices = request.prices[name] ?? ctx.modelRegistry.find(message.provider, message.model)?.cost;
    if (prices) request.prices[name] = prices;
  }
  const hasSavings = Object.keys(request.savedTokens).length > 0 || branch.some(affectsSavings);
  return hasSavings ? thresh.call("views/savings", request, ctx, REQUEST_TIMEOUT) : null;
}

/** A failure removes the widget without a warning, because the tools report an unavailable engine. */
export async function showSavings(thresh: Thresh, ctx: ExtensionContext): Promise<void> {
  if (thresh.isClosed || thresh.readSwitches("curation").widget === false) return;
  const line = await describeSavings(thresh, ctx).catch(() => null);
  if (!thresh.isClosed) showWidget(ctx, WIDGET_KEY, line ? [line] : []);
}
