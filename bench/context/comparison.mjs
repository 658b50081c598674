// The bill and the misses of recorded sessions, against stock Pi and against masking old results.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../tests/harness/run-pi.mjs";
import { tableOf } from "../common.mjs";
import { sum } from "./bill.mjs";
import { loadSession } from "./recording.mjs";
import { replaySession } from "./replay.mjs";

const ARMS = {
  "Masking old results": { extensions: [join(import.meta.dirname, "mask.mjs")] },
  Thresh: { extensions: [ROOT] },
  "Thresh as `claude-opus-5-5`": { extensions: [ROOT], model: "claude-opus-5-5" },
  "Thresh, counting identifiers too": { extensions: [ROOT], identifiers: true },
  "Thresh, with cache expiry": { extensions: [ROOT], pauses: true },
};

export async function compareBills(directory) {
  const names = readdirSync(directory).filter((name) => /\.jsonl(\.gz)?$/.test(name));
  const sessions = names.map((name) => loadSession(join(directory, name)));
  const calls = sessions.flatMap(({ replies }) => replies.flatMap((reply) => reply.calls));
  const editCount = calls.filter((call) => call.tool === "edit" && !call.is_error).length;
  const stockRuns = await Array.fromAsync(sessions, (session) => replaySession(session, { identifiers: true }));
  const rows = [];
  for (const [name, options] of Object.entries(ARMS)) {
    const runs = await Array.fromAsync(sessions, (session, index) =>
      replaySession(session, { ...options, baseline: stockRuns[index], recover: true }),
    );
    const sumBills = (arm) => sum(arm.map((run) => run.total + (options.pauses ? run.expirySurcharge : 0)));
    const missCount = sum(runs.map((run) => run.misses.length));
    rows.push({
      Policy: name,
      Bill: sumBills(runs) / sumBills(stockRuns),
      "Misses per 100 edits": (100 * missCount) / editCount,
    });
  }
  tableOf(`${sessions.length} sessions with ${editCount} edits, against stock Pi`, rows);
}
