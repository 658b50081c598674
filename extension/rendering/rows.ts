// A component for text that is wrapped by its own rules.
import type { Component } from "@earendil-works/pi-tui";

/** Calls `layOutRows` once for each width. */
export function createRows(layOutRows: (width: number) => string[]): Component {
  let cached: { width: number; rows: string[] } | undefined;
  return {
    render(width) {
      if (cached?.width !== width) cached = { width, rows: layOutRows(width) };
      return cached.rows;
    },
    invalidate() {
      cached = undefined;
    },
  };
}
