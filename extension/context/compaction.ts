// Adds the file paths and lines of folded calls to the input of Pi's compaction.
import type { ExtensionContext, SessionBeforeCompactEvent } from "@earendil-works/pi-coding-agent";
import type { CompactionAdvice } from "../generated/context.ts";
import { REQUEST_TIMEOUT, type Thresh } from "../thresh.ts";
import { getMessageKey, type Message } from "./message.ts";
import { getModelTraits } from "./model-traits.ts";

export function registerCompactionHook(thresh: Thresh): void {
  thresh.pi.on("session_before_compact", async ({ preparation, reason, signal }, ctx) => {
    const request = { traits: getModelTraits(thresh.pi, ctx), canDefer: reason === "threshold" };
    const advice = await thresh.tryCall("context/compacting", request, ctx, { ...REQUEST_TIMEOUT, signal });
    if (advice) applyAdvice(advice, preparation, ctx);
    return advice?.shouldDefer ? { cancel: true } : undefined;
  });
}

function applyAdvice(
  advice: CompactionAdvice,
  preparation: SessionBeforeCompactEvent["preparation"],
  ctx: ExtensionContext,
): void {
  for (const path of advice.readPaths) preparation.fileOps.read.add(path);
  for (const path of advice.modifiedPaths) preparation.fileOps.edited.add(path);

  const outputRanges = new Map<string, [number, number]>();
  for (const { entry, output } of advice.mixedResults) {
    const resultEntry = ctx.sessionManager.getEntry(entry);
    if (resultEntry?.type === "message") outputRanges.set(getMessageKey(resultEntry.message), output);
  }
  const splitResult = (message: Message): Message[] => {
    const output = outputRanges.get(getMessageKey(message));
    if (!output || message.role !== "toolResult") return [message];
    const { content, timestamp } = message;
    const parts = [
      { role: "user" as const, content: content.slice(0, output[0]), timestamp },
      { ...message, content: content.slice(...output) },
      { role: "user" as const, content: content.slice(output[1]), timestamp },
    ];
    return parts.filter((part) => part.content.length > 0);
  };
  preparation.messagesToSummarize = preparation.messagesToSummarize.flatMap(splitResult);
  preparation.turnPrefixMessages = preparation.turnPrefixMessages.flatMap(splitResult);
}
