// The `/expand` command: shows one output, or opens the browser of the session's calls and transcripts.
import type { ExtensionContext, Theme } from "@earendil-works/pi-coding-agent";
import { type Component, Text } from "@earendil-works/pi-tui";
import {
  EXPANSION_MESSAGE_TYPE,
  getExcerptDetails,
  getPinRecord,
  getSubagentDetails,
  PIN_ENTRY_TYPE,
  type PinRecord,
} from "../expand/entries.ts";
import { renderSavedOutput } from "../rendering/curated.ts";
import type { Thresh } from "../thresh.ts";
import { extractText, notify, showReport, stripControlSequences } from "../ui.ts";
import { type Row, selectRow, showPager } from "./screens.ts";

interface Item extends Row {
  /** The id that `/expand` accepts. */
  id: string;
  /** The result entry, if a pin can still protect it. */
  pinTarget?: string;
  isPinned?: boolean;
  renderBody(theme: Theme): Promise<Component>;
}

const renderText = (text: string): Component => new Text(stripControlSequences(text), 0, 0);

async function listItems(thresh: Thresh, ctx: ExtensionContext): Promise<Item[]> {
  const pinRecords = ctx.sessionManager.getBranch().flatMap((entry) => getPinRecord(entry) ?? []);
  const pins = new Map(pinRecords.map(({ target, pinned }) => [target, pinned]));
  const calls = await thresh.call("views/items", {}, ctx);
  const listedRunIds = new Set<string>();
  return calls.flatMap(({ entryId, callId, title, isFolded, isCompacted }): Item[] => {
    const entry = ctx.sessionManager.getEntry(entryId);
    if (entry?.type !== "message" || entry.message.role !== "toolResult") return [];
    const { content } = entry.message;
    const excerpt = getExcerptDetails(entry);
    const id = excerpt?.id || callId;
    const isPinned = pins.get(entryId) ?? false;
    const states = [
      excerpt?.totalLines && `${excerpt.shownLines} / ${excerpt.totalLines} lines`,
      isCompacted ? "compacted" : isFolded ? "folded" : isPinned && "pinned",
    ];
    const runs = getSubagentDetails(entry)?.runs ?? [];
    const call: Item = {
      id,
      title: runs.length > 0 ? `subagent ${runs.map(({ agent }) => agent).join(", ")}` : title,
      state: states.filter(Boolean).join(" · "),
      pinTarget: isFolded || isCompacted ? undefined : entryId,
      isPinned,
      renderBody: async (theme) =>
        (excerpt && renderSavedOutput(excerpt, extractText(content), theme)) ?? renderText(extractText(content)),
    };
    const transcripts = runs
      .filter((run) => run.id && run.state !== "skipped" && !listedRunIds.has(run.id))
      .map(
        ({ id, agent, task }): Item => ({
          id,
          title: `${agent}: ${task}`,
          state: "transcript",
          renderBody: async () =>
            renderText((await thresh.call("command", { name: "subagents", args: `show ${id}` }, ctx)) ?? ""),
        }),
      );
    for (const transcript of transcripts) listedRunIds.add(transcript.id);
    return [...transcripts, call];
  });
}

async function sendToModel({ pi, call }: Thresh, item: Item, ctx: ExtensionContext): Promise<void> {
  const { text, tokenCount } = await call("views/read", { id: item.id, lines: null }, ctx);
  const content = `The user added the output of ${item.title}\n${text}`;
  pi.sendMessage({
    customType: EXPANSION_MESSAGE_TYPE,
    content,
    display: true,
    details: { title: `Gave the model the output of ${item.title}`, savedTokens: -tokenCount },
  });
}

async function runBrowser(thresh: Thresh, ctx: ExtensionContext): Promise<void> {
  for (let selectedIndex = 0; ;) {
    const items = await listItems(thresh, ctx);
    if (items.length === 0) return notify(ctx, "This session has no tool calls yet.", "info");
    if (ctx.mode !== "tui") {
      const rows = items.map(({ id, title, state }) => [id, title, state].filter(Boolean).join("  "));
      return showReport(thresh.pi, ctx, rows.join("\n"));
    }
    const selection = await selectRow(ctx, items, selectedIndex);
    const item = selection && items[selection.index];
    if (!selection || !item) return;
    selectedIndex = selection.index;
    if (selection.action === "give") return sendToModel(thresh, item, ctx);
    if (selection.action === "open")
      await showPager(ctx, `${item.title} · ${item.id}`, await item.renderBody(ctx.ui.theme));
    else if (!item.pinTarget) notify(ctx, "Only a call that is still in the context can be pinned.", "warning");
    else
      thresh.pi.appendEntry<PinRecord>(PIN_ENTRY_TYPE, { version: 1, target: item.pinTarget, pinned: !item.isPinned });
  }
}

/** Runs `/expand [id [lines]]`. */
export async function runExpandCommand(thresh: Thresh, args: string, ctx: ExtensionContext): Promise<void> {
  const [id, ...ranges] = args.trim().split(/\s+/);
  if (!id) return runBrowser(thresh, ctx);
  const { text } = await thresh.call("views/read", { id, lines: ranges.join(" ") }, ctx);
  showReport(thresh.pi, ctx, text);
}
