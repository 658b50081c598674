// The terminal view of `/subagents`: the list of runs, and the live transcript of one.
import { type ExtensionContext, getMarkdownTheme, type Theme } from "@earendil-works/pi-coding-agent";
import { type Component, Input, Markdown, matchesKey, Text, type TUI, truncateToWidth } from "@earendil-works/pi-tui";
import type { RunsView, TranscriptBlock } from "../generated/subagents.ts";
import type { Thresh } from "../thresh.ts";
import { formatError, stripControlSequences } from "../ui.ts";

const REFRESH_INTERVAL_MS = 300;
const RESERVED_ROWS = 12;
const MAX_OUTPUT_LINES = 12;
const KEY_ACTIONS: Record<string, string> = { s: "stop", b: "background", a: "apply" };
const formatActionHint = (action: string): string => `${action === "discard" ? "x" : action[0]} ${action}`;

class RunsPanel implements Component {
  focused = false;
  readonly #thresh: Thresh;
  readonly #ctx: ExtensionContext;
  readonly #tui: TUI;
  readonly #theme: Theme;
  readonly #close: () => void;
  #view: RunsView;
  #selectedId: string | undefined;
  #page: "list" | "transcript" | "diff" = "list";
  #diff = "";
  /** The number of lines between the visible ones and the end of a transcript, or the start of a diff. */
  #scrollOffset = 0;
  #input: Input | undefined;
  #isConfirmingDiscard = false;
  #notice = "";
  #timer: NodeJS.Timeout | undefined;
  #isDisposed = false;
  #blockCache = new Map<string, Component>();

  constructor(thresh: Thresh, ctx: ExtensionContext, view: RunsView, tui: TUI, theme: Theme, close: () => void) {
    [this.#thresh, this.#ctx, this.#view, this.#tui, this.#theme, this.#close] = [thresh, ctx, view, tui, theme, close];
    this.#selectedId = view.rows[0]?.id;
    void this.#refreshView();
  }

  dispose(): void {
    this.#isDisposed = true;
    clearTimeout(this.#timer);
  }

  invalidate(): void {
    this.#blockCache.clear();
  }

  handleInput(data: string): void {
    const wasConfirmingDiscard = this.#isConfirmingDiscard;
    [this.#isConfirmingDiscard, this.#notice] = [false, ""];
    const steps = { up: -1, down: 1, pageUp: -this.#getBodyHeight(), pageDown: this.#getBodyHeight() };
    const step = Object.entries(steps).find(([key]) => matchesKey(data, key as keyof typeof steps))?.[1];
    const key = ["m", "s", "b", "d", "a", "x", "y"].find((key) => matchesKey(data, key as "m")) ?? "";
    if (this.#input) this.#input.handleInput(data);
    else if (wasConfirmingDiscard) void (key === "y" && this.#runAction("discard"));
    else if (matchesKey(data, "escape") || matchesKey(data, "ctrl+c")) {
      if (this.#page === "list") this.#close();
      else this.#openPage("list");
    } else if (matchesKey(data, "enter")) this.#openPage("transcript");
    else if (step) this.#moveCursor(step);
    else if (key === "m") this.#openInput();
    else if (key === "d") void this.#runAction("diff");
    else if (key === "x") [this.#isConfirmingDiscard, this.#notice] = [true, "Delete this worktree's changes? y/n"];
    else if (KEY_ACTIONS[key]) void this.#runAction(KEY_ACTIONS[key]);
    this.#tui.requestRender();
  }

  render(width: number): string[] {
    const theme = this.#theme;
    const row = this.#view.rows.find(({ id }) => id === this.#selectedId);
    const title = this.#page === "list" ? "Subagents" : (row?.label ?? "");
    const hints = [
      ...(this.#page === "list" ? ["enter open"] : []),
      ...(row?.actions.map(formatActionHint) ?? []),
      "esc back",
    ].join(" · ");
    if (this.#input) this.#input.focused = this.focused;
    const lines = [
      theme.fg("border", "─".repeat(width)),
      theme.bold(stripControlSequences(title)),
      ...this.#renderBody(width),
      theme.fg("dim", stripControlSequences(row?.statistics ?? "")),
      ...new Text(theme.fg("warning", stripControlSequences(this.#notice)), 0, 0).render(width),
    ].map((line) => truncateToWidth(line, width));
    return [...lines, ...(this.#input?.render(width) ?? new Text(theme.fg("muted", hints), 0, 0).render(width))];
  }

  #getBodyHeight(): number {
    return Math.max(3, this.#tui.terminal.rows - RESERVED_ROWS);
  }

  #renderBody(width: number): readonly string[] {
    const [theme, height, { rows, blocks }] = [this.#theme, this.#getBodyHeight(), this.#view];
    if (this.#page === "list") {
      const start = Math.max(0, rows.findIndex(({ id }) => id === this.#selectedId) + 1 - height);
      return rows.slice(start, start + height).map(({ id, label }) => {
        const text = stripControlSequences(label);
        return id === this.#selectedId ? theme.fg("accent", `› ${text}`) : `  ${text}`;
      });
    }
    const lines = this.#page === "diff" ? this.#renderDiff(width) : this.#renderBlocks(blocks, width);
    const maxOffset = Math.max(0, lines.length - height);
    this.#scrollOffset = Math.min(this.#scrollOffset, maxOffset);
    const start = this.#page === "diff" ? this.#scrollOffset : maxOffset - this.#scrollOffset;
    return lines.slice(start, start + height);
  }

  #renderDiff(width: number): readonly string[] {
    const colors = { "+": "toolDiffAdded", "-": "toolDiffRemoved" } as const;
    const colorLine = (line: string): string => this.#theme.fg(colors[line[0] as "+"] ?? "toolDiffContext", line);
    return new Text(stripControlSequences(this.#diff).split("\n").map(colorLine).join("\n"), 0, 0).render(width);
  }

  #renderBlocks(blocks: TranscriptBlock[], width: number): string[] {
    const previousCache = this.#blockCache;
    this.#blockCache = new Map();
    return blocks.flatMap((block) => {
      const cacheKey = block.kind + block.text;
      const component = previousCache.get(cacheKey) ?? this.#createBlock(block);
      this.#blockCache.set(cacheKey, component);
      return component.render(width);
    });
  }

  #createBlock(block: TranscriptBlock): Component {
    const [theme, text] = [this.#theme, stripControlSequences(block.text).trimEnd()];
    if (block.kind === "assistant") return new Markdown(text, 0, 0, getMarkdownTheme());
    if (block.kind === "user") return new Text(theme.fg("accent", `> ${text}`), 0, 0);
    if (block.kind === "call") return new Text(theme.fg("toolTitle", `→ ${text}`), 0, 0);
    const lines = text.split("\n");
    const omission = lines.length > MAX_OUTPUT_LINES ? [`… ${lines.length - MAX_OUTPUT_LINES} earlier lines`] : [];
    return new Text(theme.fg("toolOutput", [...omission, ...lines.slice(-MAX_OUTPUT_LINES)].join("\n")), 2, 0);
  }

  #moveCursor(step: number): void {
    const { rows } = this.#view;
    const index = rows.findIndex(({ id }) => id === this.#selectedId) + step;
    if (this.#page === "list") this.#selectedId = rows[Math.max(0, Math.min(index, rows.length - 1))]?.id;
    else this.#scrollOffset = Math.max(0, this.#scrollOffset + (this.#page === "diff" ? step : -step));
  }

  #openPage(page: "list" | "transcript" | "diff"): void {
    [this.#page, this.#scrollOffset, this.#view.blocks] = [page, 0, []];
    void this.#refreshView();
  }

  #openInput(): void {
    this.#input = new Input({ prompt: "Message: " });
    this.#input.onEscape = () => {
      this.#input = undefined;
    };
    this.#input.onSubmit = (text) => {
      this.#input = undefined;
      void this.#runAction("message", text);
    };
  }

  async #runAction(action: string, text = ""): Promise<void> {
    try {
      const args = `${action} ${this.#selectedId} ${text}`;
      const reply = (await this.#thresh.call("command", { name: "subagents", args }, this.#ctx)) ?? "";
      if (action !== "diff") this.#notice = reply;
      else [this.#diff, this.#page, this.#scrollOffset] = [reply, "diff", 0];
    } catch (error) {
      this.#notice = formatError(error);
    }
    await this.#refreshView();
  }

  async #refreshView(): Promise<void> {
    const id = this.#page === "transcript" ? (this.#selectedId ?? null) : null;
    const view = await this.#thresh.tryCall("subagents/view", { id }, this.#ctx);
    if (this.#isDisposed || this.#thresh.isClosed) return;
    this.#view = view ?? this.#view;
    this.#tui.requestRender();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.#refreshView(), REFRESH_INTERVAL_MS);
  }
}

export async function showRunsPanel(thresh: Thresh, ctx: ExtensionContext): Promise<void> {
  const view = await thresh.call("subagents/view", { id: null }, ctx);
  if (view.rows.length === 0) return ctx.ui.notify("This session has no subagent runs.", "info");
  await ctx.ui.custom<void>((tui, theme, _keybindings, close) => new RunsPanel(thresh, ctx, view, tui, theme, close));
}
