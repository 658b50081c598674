// Adds the intent and line counts to Pi's built-in renderers, and renders excerpts.
import { closeSync, openSync, readSync } from "node:fs";
import type { AgentToolResult, BashToolDetails, Theme, ToolRenderers } from "@earendil-works/pi-coding-agent";
import { type Component, Container, Text, TruncatedText, wrapTextWithAnsi } from "@earendil-works/pi-tui";

import type { ExcerptDetails, ToolArgs } from "../generated/curation.ts";
import { extractText, stripControlSequences } from "../ui.ts";
import { createRows } from "./rows.ts";

export type Details = BashToolDetails & { thresh?: ExcerptDetails & { fingerprint?: string | null } };

// Pi lays out every line of an expanded result again on each resize.
const MAX_RENDERED_BYTES = 512 * 1024;
const PREVIEW_LINE_COUNT = 6;
const EXPIRED_NOTICE = "The whole output has expired or was purged. The model got this:";

/** Calls `getText` on each render, because a call can be folded after Pi has created its component. */
export function createDynamicLine(getText: () => string): Component {
  let cached: { text: string; line: Component } | undefined;
  return {
    render(width) {
      const text = getText();
      if (cached?.text !== text) cached = { text, line: text ? new TruncatedText(text, 0, 0) : new Container() };
      return cached.line.render(width);
    },
    invalidate() {
      cached = undefined;
    },
  };
}

/** Pi's renderers reuse their last component, so this wrapper exposes it as `builtin`. */
class CaptionedComponent extends Container {
  readonly builtin: Component | undefined;

  constructor(builtin: Component | undefined, ...captions: Component[]) {
    super();
    this.builtin = builtin;
    for (const child of builtin ? [builtin, ...captions] : captions) this.addChild(child);
  }
}

const unwrapLastComponent = <Context extends { lastComponent: Component | undefined }>(context: Context): Context => ({
  ...context,
  lastComponent: context.lastComponent instanceof CaptionedComponent ? context.lastComponent.builtin : undefined,
});

/** Returns lines that are numbered like the engine's: only a line feed ends one, and a carriage return overwrites it. */
function readSavedLines(path: string): string[] | undefined {
  try {
    const file = openSync(path, "r");
    const bytes = Buffer.allocUnsafe(MAX_RENDERED_BYTES);
    const length = readSync(file, bytes);
    closeSync(file);
    const lines = bytes.toString("utf8", 0, length).replace(/\n$/, "").split("\n");
    return lines.map((line) => stripControlSequences(line.split("\r").findLast(Boolean) ?? ""));
  } catch {
    return undefined;
  }
}

/** Renders the saved output, in which the lines outside `shownRanges` are dimmed and lack the bar in the margin. */
export function renderSavedOutput(
  { saved, shownRanges, totalLines }: ExcerptDetails,
  resultText: string,
  theme: Theme,
): Component | undefined {
  const lines = saved && shownRanges ? readSavedLines(saved) : undefined;
  if (!lines || !shownRanges) return undefined;
  const isShown = lines.map(() => false);
  for (const [first, last] of shownRanges) isShown.fill(true, first - 1, last);
  const hasUnreadRange = shownRanges.some(([, last]) => last > lines.length);
  if (lines.length < totalLines) {
    lines.push(`[The rest is in ${saved}${hasUnreadRange ? ". The model got:" : ""}]`);
    for (const line of hasUnreadRange ? stripControlSequences(resultText).split("\n") : [])
      isShown[lines.push(line) - 1] = true;
  }
  return createRows((width) =>
    lines.flatMap((line, index) =>
      wrapTextWithAnsi(line.replaceAll("\t", "   "), Math.max(width - 2, 1)).map((row) =>
        isShown[index] ? `${theme.fg("accent", "▌")} ${theme.fg("text", row)}` : theme.fg("dim", `  ${row}`),
      ),
    ),
  );
}

/** Renders the lines of `text` at `indices`, one row each. */
export function renderPreview(text: string, indices: number[], theme: Theme): Component[] {
  const lines = text.split("\n");
  const formatLine = (line: string): string =>
    theme.fg("toolOutput", stripControlSequences(line).replaceAll("\t", "   "));
  return indices.flatMap((index) => lines[index] ?? []).map((line) => new TruncatedText(formatLine(line), 0, 0));
}

export function renderExcerpt(text: string, details: ExcerptDetails, isExpanded: boolean, theme: Theme): Component[] {
  const formatText = (part: string): string => theme.fg("toolOutput", stripControlSequences(part));
  if (isExpanded) {
    const markedOutput = renderSavedOutput(details, text, theme);
    if (markedOutput) return [markedOutput];
    // Without ranges, the saved output is longer for an excerpt from an earlier version, and shorter for a directory.
    const savedText = details.saved ? readSavedLines(details.saved)?.join("\n") : "";
    const notice = savedText === undefined ? `${theme.fg("muted", EXPIRED_NOTICE)}\n` : "";
    return [new Text(notice + formatText(savedText && savedText.length > text.length ? savedText : text), 0, 0)];
  }
  const length = Math.min(Math.max(text.split("\n").length - 1, 1), PREVIEW_LINE_COUNT);
  return renderPreview(text, details.preview ?? Array.from({ length }, (_, index) => index), theme);
}

type RenderContext = Parameters<NonNullable<ToolRenderers["renderResult"]>>[3];

export type FoldPredicate = (callId: string) => boolean;

/** Renders `counts`, followed by `suffix` or, once the call is folded, by that word. */
function renderCaption(counts: string, isFolded: () => boolean, theme: Theme, suffix = "", hint = ""): Component {
  return createDynamicLine(() => {
    const text = isFolded() ? [counts, "folded"].filter(Boolean).join(" · ") : (counts + suffix).trimStart();
    return text && theme.fg("dim", text + hint);
  });
}

export function renderExcerptCaption(
  { id, shownLines, totalLines }: ExcerptDetails,
  { toolCallId, isError, expanded, keyText }: RenderContext,
  isFolded: FoldPredicate,
  theme: Theme,
): Component {
  const hint =
    (isError ? " · failed" : "") + (expanded ? id && ` · ${id}` : ` · ${keyText("app.tools.expand")} for all`);
  return renderCaption(
    totalLines > 0 ? `${shownLines} / ${totalLines} lines` : "",
    () => isFolded(toolCallId),
    theme,
    shownLines === 0 && totalLines > 0 ? " shown to the model in full" : " shown to the model",
    hint,
  );
}

function formatLineCounts({ content, details }: AgentToolResult<Details | undefined>): string {
  if (content.some(({ type }) => type !== "text")) return "";
  const { outputLines = extractText(content).trimEnd().split("\n").length, totalLines = outputLines } =
    details?.truncation ?? {};
  return `${outputLines} / ${totalLines} lines`;
}

export function addIntentRendering(
  builtin: ToolRenderers | undefined,
  isFolded: FoldPredicate,
): ToolRenderers | undefined {
  const { renderCall, renderResult } = builtin ?? {};
  if (!renderCall || !renderResult) return builtin;
  return {
    ...builtin,
    renderCall(args, theme, context) {
      const intent = (args as ToolArgs | undefined)?.intent;
      const caption = intent ? theme.fg("muted", `↳ ${stripControlSequences(String(intent))}`) : "";
      return new CaptionedComponent(renderCall(args, theme, unwrapLastComponent(context)), new Text(caption, 0, 0));
    },
    renderResult(result: AgentToolResult<Details | undefined>, options, theme, context) {
      const excerpt = result.details?.thresh;
      // Called for an excerpt too, because Pi's shell renderer stops its timer on the final result.
      const builtinResult = excerpt ? { content: [], details: undefined } : result;
      const component = renderResult(builtinResult, options, theme, unwrapLastComponent(context));
      if (!excerpt) {
        const showsCounts = !options.isPartial && (context.args as ToolArgs | undefined)?.intent && !context.isError;
        const counts = showsCounts ? formatLineCounts(result) : "";
        return new CaptionedComponent(
          component,
          renderCaption(counts, () => isFolded(context.toolCallId), theme),
        );
      }
      return new CaptionedComponent(
        undefined,
        ...renderExcerpt(extractText(result.content), excerpt, options.expanded, theme),
        renderExcerptCaption(excerpt, context, isFolded, theme),
        component,
      );
    },
  };
}
