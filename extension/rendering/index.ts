// Terminal renderers for Thresh's tools.
import type { ExtensionAPI, ExtensionContext, ToolRenderers } from "@earendil-works/pi-coding-agent";
import { Box, Container, Text, TruncatedText } from "@earendil-works/pi-tui";
import { type FoldIndex, indexFolds } from "../expand/entries.ts";
import { FEATURES, FOLD_ENTRY } from "../generated/definitions.ts";
import { isInPackage } from "../thresh.ts";
import { extractText, stripControlSequences } from "../ui.ts";
import { addIntentRendering, createDynamicLine, type FoldPredicate } from "./curated.ts";
import { hideAttachedLines } from "./edit.ts";
import { createExcerptRenderer } from "./excerpt.ts";
import { registerMessageRenderers } from "./messages.ts";
import { renderRuns } from "./subagents.ts";

type Args = Record<string, string | undefined>;

const PREVIEW_LINE_COUNT = 4;

/** Renders a tool call as `name` and `subject`, with `detail` on a second line. */
function createCallRenderer(
  name: string,
  describe: (args: Args) => [subject: unknown[], detail?: unknown],
): ToolRenderers {
  return {
    renderCall(args, theme) {
      const [subject, detail] = describe((args ?? {}) as Args);
      const subjectText = theme.fg("accent", stripControlSequences(subject.filter(Boolean).join(" · ")));
      const detailLine = detail ? `\n${theme.fg("muted", stripControlSequences(`↳ ${detail}`))}` : "";
      return new Text(`${theme.fg("toolTitle", theme.bold(name))} ${subjectText}${detailLine}`, 0, 0);
    },
  };
}

/** Renders a collapsed result as one row per line that `selectLines` returns. */
function createPreviewRenderer(
  selectLines: (lines: string[]) => string[],
): Required<Pick<ToolRenderers, "renderResult">> {
  return {
    renderResult({ content }, { expanded }, theme, { isError }) {
      const text = stripControlSequences(extractText(content));
      if (expanded || isError) return new Text(theme.fg("toolOutput", text), 0, 0);
      const view = new Container();
      for (const line of selectLines(text.split("\n").filter(Boolean))) {
        view.addChild(new TruncatedText(theme.fg("toolOutput", line), 0, 0));
      }
      return view;
    },
  };
}

const headAndTailPreview = createPreviewRenderer((lines) =>
  lines.length > PREVIEW_LINE_COUNT + 2 ? [...lines.slice(0, PREVIEW_LINE_COUNT), "…", ...lines.slice(-1)] : lines,
);

const createRenderers = (isFolded: FoldPredicate): Record<string, ToolRenderers> => ({
  expand: {
    ...createCallRenderer("expand", ({ id, lines, pattern, intent }) => [[id, lines, pattern], intent]),
    renderResult: createExcerptRenderer(isFolded, headAndTailPreview.renderResult),
  },
  context: createCallRenderer("context", ({ action, name, target, keyword, summary }) => [
    [action, name || target || keyword],
    summary,
  ]),
  subagent: {
    ...createCallRenderer("subagent", ({ action, id }) => [[action === "start" ? "" : action, id]]),
    renderResult: renderRuns,
  },
  web_search: { ...createCallRenderer("web_search", ({ query }) => [[query]]), ...headAndTailPreview },
  web_fetch: {
    ...createCallRenderer("web_fetch", ({ url, intent }) => [[url], intent]),
    renderResult: createExcerptRenderer(isFolded, headAndTailPreview.renderResult),
  },
});

/** Marks each committed fold batch. Returns a predicate for the ids of folded tool calls. */
function registerFoldMarker(pi: ExtensionAPI): FoldPredicate {
  let sessionManager: ExtensionContext["sessionManager"] | undefined;
  let index: FoldIndex | undefined;
  const getIndex = (): FoldIndex | undefined => (index ??= sessionManager && indexFolds(sessionManager.getBranch()));
  const resetIndex = (_event: unknown, ctx: ExtensionContext): void => {
    [sessionManager, index] = [ctx.sessionManager, undefined];
  };
  pi.on("session_start", resetIndex);
  pi.on("session_tree", resetIndex);
  pi.registerEntryRenderer<{ state?: string }>(FOLD_ENTRY, ({ id, data }, _options, theme) => {
    if (data?.state !== "kept") return undefined;
    if (!index?.callCounts.has(id)) index = undefined;
    const marker = new Box(1, 0);
    marker.addChild(
      createDynamicLine(() => {
        const count = getIndex()?.callCounts.get(id);
        const subject = count ? `${count} earlier call${count === 1 ? "" : "s"}` : "earlier context";
        return theme.fg("dim", `Folded ${subject} · /expand to browse`);
      }),
    );
    return marker;
  });
  return (callId) => getIndex()?.foldedCallIds.has(callId) ?? false;
}

export function registerRenderers(pi: ExtensionAPI): void {
  const isFolded = registerFoldMarker(pi);
  const renderers = createRenderers(isFolded);
  registerMessageRenderers(pi);
  const isOwnedByOtherExtension = (tool: string): boolean => {
    const owner = pi.getAllTools().find(({ name }) => name === tool)?.sourceInfo;
    return owner !== undefined && owner.source !== "builtin" && !isInPackage(owner.path);
  };
  pi.registerToolRenderer((tool, next) => {
    if (tool === "edit") return hideAttachedLines(next());
    const isCurated = FEATURES.curation.tools.some(({ name }) => name === tool);
    if (!(isCurated || tool in renderers) || isOwnedByOtherExtension(tool)) return next();
    return isCurated ? addIntentRendering(next(), isFolded) : renderers[tool];
  });
}
