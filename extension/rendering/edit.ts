// Renders a failed `edit` without repeating its error.
import type { ToolRenderers } from "@earendil-works/pi-coding-agent";
import { ATTACHMENT_HEADER } from "../generated/definitions.ts";
import { extractText } from "../ui.ts";

/** Pi omits an error that equals the one in the call's preview, so the lines attached for the model appear only if expanded. */
export function hideAttachedLines(builtin: ToolRenderers | undefined): ToolRenderers | undefined {
  const renderResult = builtin?.renderResult;
  if (!renderResult) return builtin;
  return {
    ...builtin,
    renderResult(result, options, theme, context) {
      if (!context.isError || options.expanded) return renderResult(result, options, theme, context);
      const [text = ""] = extractText(result.content).split(`\n${ATTACHMENT_HEADER}`, 1);
      return renderResult({ ...result, content: [{ type: "text", text }] }, options, theme, context);
    },
  };
}
