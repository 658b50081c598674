// Labels anchors, because `/tree` shows an extension's tool call only as truncated JSON.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { truncateToWidth } from "@earendil-works/pi-tui";
import { findEntryAnchor } from "../context/anchors.ts";
import { stripControlSequences } from "../ui.ts";

const MAX_LABEL_COLUMNS = 64;

/** Skips an entry that has ever had a label, so that the user can change or remove it. */
export function labelAnchors(pi: ExtensionAPI, { sessionManager }: ExtensionContext): void {
  const labeledIds = new Set(
    sessionManager.getEntries().flatMap((entry) => (entry.type === "label" ? entry.targetId : [])),
  );
  for (const entry of sessionManager.getBranch()) {
    const anchor = findEntryAnchor(entry);
    if (!anchor || labeledIds.has(entry.id)) continue;
    const label = stripControlSequences(`anchor ${anchor.name}: ${anchor.summary}`).replace(/\s+/g, " ");
    pi.setLabel(entry.id, stripControlSequences(truncateToWidth(label, MAX_LABEL_COLUMNS, "…")));
  }
}
