// The list and the pager of the `/expand` browser.
import type { ExtensionContext, Theme } from "@earendil-works/pi-coding-agent";
import { type Component, matchesKey, SelectList, truncateToWidth } from "@earendil-works/pi-tui";
import { stripControlSequences } from "../ui.ts";

export interface Row {
  title: string;
  state: string;
}

type Selection = { index: number; action: "open" | "give" | "pin" };

const MAX_VISIBLE_ROWS = 12;
/** The height of the pager's frame and of Pi's footer. */
const RESERVED_ROWS = 10;

function renderFrame(title: string, body: string[], keys: string, width: number, theme: Theme): string[] {
  const border = theme.fg("border", "─".repeat(width));
  const [heading = "", footer = ""] = [theme.bold(stripControlSequences(title)), theme.fg("dim", keys)].map((line) =>
    truncateToWidth(line, width),
  );
  return [border, heading, ...body, footer, border];
}

export function selectRow(ctx: ExtensionContext, rows: Row[], selectedIndex: number): Promise<Selection | undefined> {
  return ctx.ui.custom<Selection | undefined>((tui, theme, _keybindings, done) => {
    const accent = (text: string): string => theme.fg("accent", text);
    const muted = (text: string): string => theme.fg("muted", text);
    const list = new SelectList(
      rows.map(({ title, state }, index) => ({
        value: `${index}`,
        label: stripControlSequences(title),
        description: state,
      })),
      MAX_VISIBLE_ROWS,
      { selectedPrefix: accent, selectedText: accent, description: muted, scrollInfo: muted, noMatch: muted },
      { minPrimaryColumnWidth: 24, maxPrimaryColumnWidth: 48 },
    );
    const selectAction = (action: Selection["action"]): void =>
      done({ index: Number(list.getSelectedItem()?.value), action });
    list.setSelectedIndex(selectedIndex);
    list.onSelect = () => selectAction("open");
    list.onCancel = () => done(undefined);
    const keys = "enter open · g give to the model · p pin or unpin · esc close";
    return {
      render: (width) => renderFrame("Calls and transcripts, newest first", list.render(width), keys, width, theme),
      invalidate: () => list.invalidate(),
      handleInput(data) {
        if (matchesKey(data, "g")) selectAction("give");
        else if (matchesKey(data, "p")) selectAction("pin");
        else list.handleInput(data);
        tui.requestRender();
      },
    };
  });
}

export function showPager(ctx: ExtensionContext, title: string, body: Component): Promise<void> {
  return ctx.ui.custom<void>((tui, theme, keybindings, done) => {
    const getHeight = (): number => Math.max(tui.terminal.rows - RESERVED_ROWS, 3);
    let offset = 0;
    return {
      render(width) {
        const lines = body.render(width);
        offset = Math.max(Math.min(offset, lines.length - getHeight()), 0);
        const page = lines.slice(offset, offset + getHeight());
        const keys = `${offset + page.length}/${lines.length} · ↑↓ scroll · space, b page · g, G start, end · esc back`;
        return renderFrame(title, page, keys, width, theme);
      },
      invalidate: () => body.invalidate(),
      handleInput(data) {
        if (keybindings.matches(data, "tui.select.cancel")) return done();
        if (keybindings.matches(data, "tui.select.up")) offset -= 1;
        else if (keybindings.matches(data, "tui.select.down")) offset += 1;
        else if (matchesKey(data, "space")) offset += getHeight();
        else if (matchesKey(data, "b")) offset -= getHeight();
        else if (matchesKey(data, "shift+g")) offset = Number.MAX_SAFE_INTEGER;
        else if (matchesKey(data, "g")) offset = 0;
        tui.requestRender();
      },
    };
  });
}
