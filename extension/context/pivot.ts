// Navigates to an anchor, and continues from there with the carry-over.
import type { ExtensionCommandContext } from "@earendil-works/pi-coding-agent";
import type { PivotRequest } from "../generated/context.ts";
import type { Thresh } from "../thresh.ts";
import { formatError, notify, stripControlSequences } from "../ui.ts";

export const PIVOT_MESSAGE_TYPE = "thresh-pivot";

export async function performPivot(thresh: Thresh, pivot: PivotRequest, ctx: ExtensionCommandContext): Promise<void> {
  const { pi } = thresh;
  try {
    const { entry, message } = await thresh.call("context/pivot", pivot, ctx);
    pi.events.emit("thresh:pivot", true);
    const { cancelled } = await ctx.navigateTree(entry).finally(() => pi.events.emit("thresh:pivot", false));
    if (cancelled) throw new Error("another extension cancelled the navigation");
    pi.sendMessage(
      {
        customType: PIVOT_MESSAGE_TYPE,
        content: stripControlSequences(message),
        display: true,
        details: { title: `Pivoted to anchor ${pivot.target}; files are not rolled back` },
      },
      { triggerTurn: true },
    );
    await ctx.waitForIdle();
  } catch (error) {
    if (!thresh.isClosed) notify(ctx, `The pivot to "${pivot.target}" failed: ${formatError(error)}`, "warning");
  }
}
