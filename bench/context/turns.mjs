// Time in a long session, measured inside the real Pi.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import {
  ANTHROPIC,
  changeModels,
  generateSources,
  scriptAnchor,
  scriptPivot,
  scriptRead,
} from "../../tests/context/support.mjs";
import { ROOT } from "../../tests/harness/run-pi.mjs";
import { createSandbox, scriptToolCall, waitUntil } from "../../tests/harness/thresh.mjs";
import { gap, lastGap, mean, median, sideBySide, table, tableOf, time } from "../common.mjs";
import { sessionLog } from "./sessions.mjs";

const SIZES = [1000, 10_000];
const TURNS = 60;

// Loaded before and after Thresh, so the two clock its handlers and each tool call.
const probe = (handler, rest = "") => `import { writeFileSync } from "node:fs";
const probe = (globalThis.probe ??= { turns: [0], tools: [] });
export default (pi) => pi.on("session_start", () => {
  for (const name of ["context_with_system", "before_provider_request", "after_provider_response", "message_end"])
    pi.on(name, () => { ${handler} });
  ${rest}
});`;
const PROBES = {
  "before.ts": probe("probe.since = performance.now();"),
  "after.ts": probe(
    "probe.turns[0] += performance.now() - probe.since;",
    `pi.on("turn_start", () => { probe.turns.unshift(0); });
     pi.on("tool_call", () => { probe.called = performance.now(); });
     pi.on("tool_result", () => { probe.tools.push(performance.now() - probe.called); });
     pi.on("session_shutdown", () => writeFileSync("../probe.json", JSON.stringify(probe)));`,
  ),
};

/** Runs `work` on a Pi that has resumed `log`, and returns the probe's figures and the requests. */
export async function probed({ log, script, thresh, prepare }, work) {
  const files = { ...generateSources(1, 20), ...PROBES };
  const box = await createSandbox(null, { script, files, settings: { packages: [], thresh }, timeoutMs: 600_000 });
  try {
    changeModels(box, (providers) => Object.assign(providers["fake-anthropic"].models[0], { contextWindow: 1e7 }));
    if (log) box.write("long/session.jsonl", sessionLog({ id: "long", cwd: box.cwd, ...log }));
    await prepare?.(box);
    const extensions = [join(box.root, "before.ts"), ROOT, join(box.root, "after.ts")].flatMap((path) => ["-e", path]);
    const pi = box.rpc([
      ...ANTHROPIC,
      ...extensions,
      ...(log ? ["--session", join(box.root, "long/session.jsonl")] : []),
    ]);
    const result = await work(pi, box);
    await pi.close();
    return { ...JSON.parse(readFileSync(join(box.root, "probe.json"), "utf8")), requests: box.requests, result };
  } finally {
    await box.close();
  }
}

async function timeTurns(messages, context) {
  const script = [scriptRead(0, { times: TURNS }), { text: "done" }];
  const { turns, requests } = await probed({ log: { messages }, script, thresh: { context } }, (pi) => pi.prompt("go"));
  const gaps = requests.slice(1).map((request, n) => gap(requests[n], request));
  // The probe lists the newest turn first, and ends with what came before any turn.
  return {
    handlers: { median: median(turns), mean: mean(turns.slice(0, -2)), first: turns.at(-2) },
    turn: { median: median(gaps), mean: mean(gaps) },
  };
}

export async function turns() {
  const rows = [];
  for (const messages of SIZES) {
    const [off, on] = [await timeTurns(messages, { enabled: false }), await timeTurns(messages, {})];
    rows.push({
      Messages: messages,
      "Pi's turn, feature off": off.turn.median,
      "Our handlers, median": on.handlers.median,
      Mean: on.handlers.mean,
      "Mean as a share": `${((100 * on.handlers.mean) / off.turn.median).toFixed(1)}%`,
      "Ours, first turn after resume": on.handlers.first,
      "Turn, feature on": on.turn.median,
      "Mean turn with cuts, on / off": on.turn.mean / off.turn.mean,
    });
  }
  tableOf("Milliseconds per turn", rows);
}

async function timeActions(messages) {
  const names = ["a", "b", "c", "d", "e"];
  const steps = [
    () => scriptToolCall("context", { action: "view" }),
    scriptAnchor,
    () => scriptToolCall("expand", { id: "f-m3" }),
  ];
  const script = [
    ...steps.flatMap((step) => names.map((name) => step(name))),
    { text: "done" },
    scriptPivot("a", "lesson"),
    { text: "done" },
  ];
  const { tools, requests, result } = await probed({ log: { messages }, script }, async (pi, box) => {
    await pi.prompt("go");
    const report = await time(() => pi.prompt("/context"));
    await pi.prompt("go back");
    await waitUntil(() => box.requests.length === script.length);
    return report;
  });
  const ofStep = (n) => median(tools.slice(n * names.length, (n + 1) * names.length));
  return {
    "`view`": ofStep(0),
    "`anchor`": ofStep(1),
    "`expand` of a folded call": ofStep(2),
    "`pivot`, until the next request": lastGap(requests),
    "`/context`": result,
  };
}

export async function actions() {
  const columns = [];
  for (const messages of SIZES) columns.push(await timeActions(messages));
  table("Milliseconds per action", ["Action", ...SIZES.map((size) => `${size} messages`)], sideBySide(...columns));
}
