// Starts a sandbox with a terminal, and compares regions of its screen with snapshots.
import { startTerminal } from "../harness/terminal.mjs";

export const WIDTHS = [80, 140];

/** Returns the lines from the first match of `start` to the next match of `end`, without run-dependent values. */
function extractRegion(screen, start, end) {
  const lines = screen.split("\n").map((line) => line.trimEnd());
  const rest = lines.slice(lines.findIndex((line) => start.test(line)));
  return rest
    .slice(0, rest.findIndex((line) => end.test(line)) + 1)
    .join("\n")
    .replace(/\bo\d{15}\b/g, "<id>")
    .replace(/127\.0\.0\.1:\d+/g, "<host>")
    .replace(/\br[0-9a-f]{6}\b/g, "<run>")
    .replace(/ · \d+s\b/g, " · <duration>")
    .replace(/Took .*/g, "Took <duration>");
}

/** Closes the terminal and `box` when `t` ends, so `box` must be created without `t`. */
export async function openTerminal(t, box, { args = [], columns = 110, rows = 70 } = {}) {
  const terminal = await startTerminal(box, args, { columns, rows });
  t.after(async () => {
    terminal.close();
    await box.close();
  });
  const assertScreen = async (start, end) =>
    t.assert.snapshot(extractRegion(await terminal.waitFor(end), start, end), { serializers: [String] });
  return { ...terminal, assertScreen };
}
