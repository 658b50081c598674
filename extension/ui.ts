// Text output to the user in each of Pi's modes.
import { writeSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Level } from "./generated/common.ts";

export const REPORT_ENTRY_TYPE = "thresh-report";

/** Applied to all rendered text, so that pages, logs and subagents cannot control the terminal. */
export const stripControlSequences = (text: string): string =>
  stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");

export const formatError = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const extractText = (content: string | readonly { type: string; text?: string }[]): string =>
  typeof content === "string" ? content : content.flatMap(({ type, text }) => (type === "text" ? text : [])).join("\n");

export function notify(ctx: ExtensionContext, message: string, level: Level): void {
  if (ctx.hasUI) ctx.ui.notify(stripControlSequences(message), level);
  else process.stderr.write(`${stripControlSequences(message)}\n`);
}

export const isOneShotMode = (ctx: ExtensionContext): boolean => ctx.mode === "print" || ctx.mode === "json";

export function reportFailure(ctx: ExtensionContext, message: string): void {
  notify(ctx, message, "error");
  if (isOneShotMode(ctx)) process.exitCode = 1;
}

/** Shows `lines` below the editor. An empty list removes the widget `key`. */
export function showWidget(ctx: ExtensionContext, key: string, lines: string[]): void {
  ctx.ui.setWidget(key, lines.length > 0 ? lines.map(stripControlSequences) : undefined, { placement: "belowEditor" });
}

/** Shows text that the model never sees. */
export function showReport(pi: ExtensionAPI, ctx: ExtensionContext, text: string): void {
  // Under -p, Pi sends process.stdout to stderr.
  if (ctx.mode === "print") writeSync(1, `${stripControlSequences(text)}\n`);
  else if (ctx.mode === "rpc") ctx.ui.notify(stripControlSequences(text), "info");
  else pi.appendEntry(REPORT_ENTRY_TYPE, { text });
}
