// Recall through the real Pi, against ripgrep printing the lines that hold the same word.
import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { ROOT } from "../../tests/harness/run-pi.mjs";
import { scriptToolCall } from "../../tests/harness/thresh.mjs";
import { median, table, time } from "../common.mjs";
import { sessionLog } from "./sessions.mjs";
import { probed } from "./turns.mjs";

const RUNS = 7;
const TOPICS = ["parser", "login", "cache", "billing", "migration", "layout", "deploy"];

function ripgrep() {
  if (!spawnSync("rg", ["--version"]).error) return "rg";
  const home = join(ROOT, ".tools/ripgrep");
  execFileSync("cargo", ["install", "--quiet", "--locked", "--root", home, "ripgrep"], { stdio: "inherit" });
  return join(home, "bin/rg");
}

/** Writes `count` sessions of twenty projects, and returns their size in bytes. */
function writeSessions(box, count) {
  let bytes = 0;
  for (let n = 0; n < count; n++) {
    const topic = (turn) => TOPICS[(n + turn) % TOPICS.length];
    const anchorAt = (turn) =>
      turn % 20 === 5 ? { name: `${topic(turn)}-${n}`, summary: `Fixed the ${topic(turn + 1)}.` } : undefined;
    const cwd = n % 20 ? `/project${n % 20}` : box.cwd;
    const log = sessionLog({ id: `s${n}`, cwd, messages: 200, resultLines: 120, anchorAt });
    box.write(`agent/sessions/--project${n % 20}--/${n}.jsonl`, log);
    bytes += log.length;
  }
  return bytes;
}

export async function recall() {
  const rg = ripgrep();
  const rows = [];
  for (const sessions of [200, 2000]) {
    let bytes;
    const prepare = (box) => {
      bytes = writeSessions(box, sessions);
    };
    const search = (scope) =>
      scriptToolCall("context", { action: "recall", keyword: "billing", scope }, { times: RUNS });
    const script = [search("all"), search("cwd"), { text: "done" }];
    const { tools, result: peer } = await probed({ script, prepare }, async (pi, box) => {
      const peer = await time(
        () => execFileSync(rg, ["billing", join(box.agentDir, "sessions")], { maxBuffer: 1e9 }),
        RUNS,
      );
      await pi.prompt("go");
      return peer;
    });
    const all = median(tools.slice(0, RUNS));
    rows.push([sessions, bytes / 1e6, peer, all, all / peer, median(tools.slice(RUNS))]);
  }
  table("Recall, in milliseconds", ["Sessions", "MB", "ripgrep", "Scope `all`", "Ratio", "Scope `cwd`"], rows);
}
