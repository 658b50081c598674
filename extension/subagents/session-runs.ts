// Reads what the session records about its runs.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { getSubagentDetails } from "../expand/entries.ts";
import { RUNS_ENTRY, SUBAGENT_TOOL } from "../generated/definitions.ts";
import type { RunsEntry, SessionRuns } from "../generated/subagents.ts";

/** Reads all branches, so that neither a pivot nor a compaction causes a second delivery. */
export function readSessionRuns({ sessionManager }: ExtensionContext): SessionRuns {
  const runs: SessionRuns = { ids: [], backgroundKeys: [], deliveredKeys: [], countedKeys: [] };
  for (const entry of sessionManager.getEntries()) {
    if (entry.type === "custom" && entry.customType === RUNS_ENTRY) {
      const data = entry.data as RunsEntry | undefined;
      if (data?.version !== 1) continue;
      runs.ids.push(...data.ids);
      runs.backgroundKeys.push(...data.background);
    } else if (entry.type === "usage" && entry.kind === SUBAGENT_TOOL && entry.note) {
      runs.countedKeys.push(entry.note);
    }
    const keys = getSubagentDetails(entry)?.delivered;
    if (Array.isArray(keys)) runs.deliveredKeys.push(...keys);
  }
  return { ...runs, ids: [...new Set(runs.ids)] };
}
