// Runs a slash command that asks the model to delegate.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isCommandContext, type Thresh } from "../thresh.ts";

const POLL_INTERVAL_MS = 100;
const START_TIMEOUT_MS = 10_000;

export async function runShortcut(thresh: Thresh, name: string, args: string, ctx: ExtensionContext): Promise<void> {
  const { pi } = thresh;
  pi.sendUserMessage(await thresh.call("subagents/shortcut", { name, args }, ctx), { deliverAs: "followUp" });
  if (ctx.hasUI) return;
  // Under -p, Pi reports that it is idle immediately after the message is sent, and would exit.
  const { promise: started, resolve } = Promise.withResolvers<void>();
  const [unsubscribe, timer] = [pi.on("agent_start", () => resolve()), setTimeout(resolve, START_TIMEOUT_MS)];
  await started;
  unsubscribe();
  clearTimeout(timer);
  if (isCommandContext(ctx)) await ctx.waitForIdle();
  else while (!ctx.isIdle()) await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
}
