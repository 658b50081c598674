// Renders Thresh's reports and custom messages.
import type { ExtensionAPI, MessageRenderer } from "@earendil-works/pi-coding-agent";
import { Box, type Component, Text, TruncatedText, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { PIVOT_MESSAGE_TYPE } from "../context/pivot.ts";
import { EXPANSION_MESSAGE_TYPE } from "../expand/entries.ts";
import { PHASE_MESSAGE_TYPE } from "../factory/index.ts";
import { RESULT_MESSAGE, SHORTCUT_SEPARATOR } from "../generated/definitions.ts";
import { extractText, REPORT_ENTRY_TYPE, stripControlSequences } from "../ui.ts";
import { createRows } from "./rows.ts";
import { type Details, renderRuns } from "./subagents.ts";

/** Matches a line's indentation, and then its list marker, first column or label. */
const LINE_HEAD = /^ *(?:- |\d+\. |\S.{0,24}? {2,}|\w+: )?/;

/** Wraps `line` with a hanging indent. */
function wrapLine(line: string, width: number): string[] {
  const head = LINE_HEAD.exec(line)?.[0] ?? "";
  const indent = visibleWidth(head);
  if (2 * indent > width) return wrapTextWithAnsi(line, width);
  const rows = wrapTextWithAnsi(line.slice(head.length), width - indent);
  return rows.map((row, index) => (index === 0 ? head : " ".repeat(indent)) + row);
}

function renderReport(text: string): Component {
  const lines = stripControlSequences(text).replaceAll("\t", "   ").split("\n");
  return createRows((width) => lines.flatMap((line) => wrapLine(line, Math.max(width - 2, 1))).map((row) => ` ${row}`));
}

/** Renders a message for the model as one line, which expands to its text. */
const renderTitledMessage: MessageRenderer<{ title?: string }> = ({ content, details }, options, theme) => {
  const text = stripControlSequences(extractText(content));
  const title = theme.fg("accent", stripControlSequences(details?.title ?? text.split("\n", 1)[0] ?? ""));
  return options.expanded
    ? new Text(`${title}\n${text}`, options.outputPad, 0)
    : new TruncatedText(`${title} (${options.keyHint("app.tools.expand", "to expand")})`, options.outputPad, 0);
};

const renderBackgroundResult: MessageRenderer<Details> = (message, options, theme) => {
  const box = new Box(options.outputPad, 0);
  box.addChild(new Text(theme.fg("toolTitle", theme.bold("Background subagent")), 0, 0));
  box.addChild(renderRuns(message, options, theme));
  return box;
};

/** Returns what the user typed if `text` is the message of a shortcut. */
function stripShortcutInstruction(text: string): string {
  const index = text.lastIndexOf(`\n\n${SHORTCUT_SEPARATOR}`);
  if (index < 0 || text.includes("\n", index + 2)) return text;
  return `${/\((\/[\w-]+)\)$/.exec(text)?.[1] ?? ""} ${text.slice(0, index)}`.trimStart();
}

export function registerMessageRenderers(pi: ExtensionAPI): void {
  pi.registerMarkdownTransformer(stripShortcutInstruction, { messageTypes: ["user"] });
  pi.registerEntryRenderer<{ text: string }>(REPORT_ENTRY_TYPE, (entry) => renderReport(entry.data?.text ?? ""));
  for (const type of [PHASE_MESSAGE_TYPE, PIVOT_MESSAGE_TYPE, EXPANSION_MESSAGE_TYPE])
    pi.registerMessageRenderer(type, renderTitledMessage);
  pi.registerMessageRenderer(RESULT_MESSAGE, renderBackgroundResult);
}
