// Reads the model properties that the engine's cache policy depends on.
import { DEFAULT_COMPACTION_SETTINGS, type ExtensionAPI, type ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { ConfigChangeKind, ModelTraits } from "../generated/context.ts";

/** Follows `resolveTranscript` and `resolveTranscriptTools` in pi-ai. */
function findMaxAppendedChange(compat: Record<string, unknown>): ConfigChangeKind | null {
  if (!compat.supportsMidConvoSystemMessages) return null;
  if (compat.supportsMidConvoToolChanges || compat.supportsAdditionalTools) return "toolRemoval";
  return compat.supportsMidConvoToolAdditions || compat.supportsToolSearch ? "toolAddition" : "prompt";
}

/** Returns true if the model accepts `prompt_cache_breakpoint`. A ChatGPT sign-in rejects prompt cache options. */
export function acceptsBreakpoints({ model, modelRegistry }: ExtensionContext): boolean {
  const compat: Record<string, unknown> = { ...model?.compat };
  return (
    model?.api === "openai-responses" &&
    compat.supportsExplicitPromptCacheMode === true &&
    !modelRegistry.isUsingOAuth(model)
  );
}

export function getModelTraits(pi: ExtensionAPI, ctx: ExtensionContext): ModelTraits {
  const { model } = ctx;
  const compat: Record<string, unknown> = { ...model?.compat };
  const compaction = { ...DEFAULT_COMPACTION_SETTINGS, ...pi.getSettings().compaction };
  return {
    shortCacheSeconds: model?.promptCache?.short ?? null,
    longCacheSeconds: model?.promptCache?.long ?? null,
    hasBindingControls: compat.supportsMidConvoEffort === true,
    maxAppendedChange: findMaxAppendedChange(compat),
    acceptsBreakpoints: acceptsBreakpoints(ctx),
    priceTiers: (model?.cost.tiers ?? []).map(({ inputTokensAbove, ...prices }) => ({ inputTokensAbove, prices })),
    reserveTokens:
      compaction.modelOverrides?.[`${model?.provider}/${model?.id}`]?.reserveTokens ?? compaction.reserveTokens,
  };
}
