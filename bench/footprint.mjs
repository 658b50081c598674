// What Thresh costs with every feature on, against stock Pi, and the times of curation's tools and commands.
import { spawnSync } from "node:child_process";
import {
  buildLog,
  extractOutputId,
  FIND_TARGET,
  generateSource,
  startSession,
  WHY,
} from "../tests/curation/fixtures.mjs";
import { findEngineProcess } from "../tests/harness/processes.mjs";
import { ROOT } from "../tests/harness/run-pi.mjs";
import { createSandbox, THRESH_BIN } from "../tests/harness/thresh.mjs";
import { measureAddedTokens } from "../tests/harness/tokens.mjs";
import { lastGap, many, median, sideBySide, table, time } from "./common.mjs";

const PAIRS = 101;
const CALLS = 15;
const READ = { path: "app.py", intent: FIND_TARGET };
const BASH = { command: "cat log; false", intent: WHY };

async function tokens() {
  const { stock, added, box } = await measureAddedTokens();
  await box.close();
  return ["Tokens in the first request", `${stock}`, `${stock + added}`, `+${added}`];
}

async function start() {
  const script = [{ text: "ok", times: "always" }];
  const stock = { box: await createSandbox(null, { script, settings: { packages: [] } }), times: [] };
  const ours = { box: await createSandbox(null, { script }), times: [] };
  for (let pair = 0; pair <= PAIRS; pair++) {
    for (const { box, times } of pair % 2 ? [stock, ours] : [ours, stock]) {
      const pi = box.rpc();
      await pi.prompt("hello");
      if (pair > 0) times.push(box.requests.at(-1).at - pi.startedAt);
      await pi.close();
    }
  }
  await Promise.all([stock.box.close(), ours.box.close()]);
  const ratio = median(ours.times.map((ms, pair) => ms / stock.times[pair]));
  return ["Start to first request, ms", median(stock.times), median(ours.times), `${ratio.toFixed(3)}x`];
}

async function idleMemory() {
  const { box, pi } = await startSession(null, {
    files: { "work/app.py": generateSource(500), "work/log": buildLog(5000) },
  });
  await pi.use("read", READ);
  await pi.use("bash", BASH);
  const { megabytes } = findEngineProcess(pi.pid);
  await box.close();
  return ["Idle engine after a read and a bash, MB", "", megabytes, ""];
}

const ledgerLine = (n) =>
  `{"thresh":1,"at":1798900000,"session":"019b7e5c-0000-7000-8000-${`${n >> 8}`.padStart(12, "0")}","tool":"${n % 2 ? "read" : "bash"}","outcome":"cut","stock":5000,"sent":700}\n`;

async function timeTool({ box, pi }, name, args) {
  const waits = [];
  for (let run = 0; run < CALLS; run++) {
    await pi.use(name, args);
    waits.push(lastGap(box.requests));
  }
  return median(waits);
}

/** Milliseconds for each tool and command, on inputs `scale` times the usual size. */
async function timings(scale) {
  const files = {
    "work/app.py": generateSource(250 * scale),
    "work/log": buildLog(2000 * scale),
    "agent/curated-tools/token-usage.jsonl": many(100_000 * scale, ledgerLine).join(""),
  };
  const open = (settings) => startSession(null, { files, settings, timeoutMs: 600_000 });
  const ours = await open({ thresh: { context: { enabled: false } } });
  const stock = await open({ packages: [] });
  const { box, pi } = ours;
  const env = { ...box.env, PATH: `${ROOT}/node_modules/.bin:${box.env.PATH}` };
  const cli = (args, input) => time(() => spawnSync(THRESH_BIN, args, { cwd: box.cwd, env, input }));
  const id = extractOutputId(await pi.use("bash", BASH));
  const times = {
    "`read`, stock Pi": await timeTool(stock, "read", READ),
    "`read`": await timeTool(ours, "read", READ),
    "`bash`, stock Pi": await timeTool(stock, "bash", BASH),
    "`bash`": await timeTool(ours, "bash", BASH),
    "`expand` of 100 lines": await timeTool(ours, "expand", { id, lines: "1500-1599" }),
    "`write`, refused by the guard": await timeTool(ours, "write", { path: "app.py", content: "" }),
    "`/curation-stats`": await time(() => pi.command("/curation-stats")),
    "`/curator-model local`": await time(() => pi.command("/curator-model local")),
    "`/thresh`": await time(() => pi.command("/thresh")),
    "`thresh --version`": await cli(["--version"]),
    "`thresh read`": await cli(["read", "app.py", "-i", FIND_TARGET]),
    "`thresh run`": await cli(["run", "-i", WHY, "--", "sh", "-c", BASH.command]),
    "`thresh curate`": await cli(["curate", "-i", WHY, "--exit-code", "1"], files["work/log"]),
    "`thresh expand`": await cli(["expand", id, "--lines", "1500-1599"]),
    "`thresh stats`": await cli(["stats"]),
    "`thresh completions bash`": await cli(["completions", "bash"]),
    "`thresh doctor`, which starts Pi": await cli(["doctor"]),
  };
  await Promise.all([box.close(), stock.box.close()]);
  return times;
}

table("Footprint", ["", "Stock Pi", "With Thresh", "Difference"], [await tokens(), await start(), await idleMemory()]);
table("Curation's tools and commands, ms", ["", "Usual", "Ten times"], sideBySide(await timings(1), await timings(10)));
