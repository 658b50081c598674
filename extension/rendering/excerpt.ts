// Renders the result of a `web_fetch` or `expand` call.
import type { ToolRenderers } from "@earendil-works/pi-coding-agent";
import { Container, Text } from "@earendil-works/pi-tui";
import type { FetchDetails } from "../generated/web.ts";
import { extractText, stripControlSequences } from "../ui.ts";
import { type FoldPredicate, renderExcerpt, renderExcerptCaption, renderPreview } from "./curated.ts";

type ResultRenderer = NonNullable<ToolRenderers["renderResult"]>;

/** `renderPlainResult` renders an error, and a result without a stored preview. */
export function createExcerptRenderer(isFolded: FoldPredicate, renderPlainResult: ResultRenderer): ResultRenderer {
  return (result, options, theme, context) => {
    const details = (result.details ?? {}) as Partial<FetchDetails>;
    const { thresh: excerpt, preview = excerpt?.preview, notices, supplement } = details;
    if (!preview?.length) return renderPlainResult(result, options, theme, context);
    const text = extractText(result.content);
    const renderLines = (start: number, end?: number): Text =>
      new Text(theme.fg("toolOutput", stripControlSequences(text).split("\n").slice(start, end).join("\n")), 0, 0);
    const rows = !options.expanded
      ? renderPreview(text, preview, theme)
      : excerpt?.shownRanges
        ? [
            renderLines(0, notices),
            ...renderExcerpt(text, excerpt, true, theme),
            ...(supplement ? [renderLines(supplement)] : []),
          ]
        : [renderLines(0)];
    if (excerpt) rows.push(renderExcerptCaption(excerpt, context, isFolded, theme));
    else if (!options.expanded)
      rows.push(new Text(theme.fg("dim", `${context.keyText("app.tools.expand")} for all`), 0, 0));
    const view = new Container();
    for (const row of rows) view.addChild(row);
    return view;
  };
}
