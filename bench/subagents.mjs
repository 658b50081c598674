// How soon subagents start, beside the example that ships with Pi and pi-subagents, and what the commands take.
//   node bench/subagents.mjs [rounds] [--single]    (--single: only the calls with one task)
import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { PI_CLI } from "../tests/harness/run-pi.mjs";
import { createSandbox, scriptToolCall } from "../tests/harness/thresh.mjs";
import { gap, installTool, lastGap, many, median, runCommand, sideBySide, table, time } from "./common.mjs";

const ROUNDS = Number(process.argv[2]) || 5;
const EXAMPLE = join(dirname(PI_CLI), "../../examples/extensions/subagent/index.ts");
const WRITING_MS = 1000;

const agentFile = (name) => `---\nname: ${name}\ndescription: Works\ntools: read, bash\n---\nDo the task.\n`;
const steps = (count, task = "step") => many(count, () => ({ agent: "helper", task }));

const SINGLE_ONLY = process.argv.includes("--single");
const THRESH = { settings: {} };
const PI_EXAMPLE = { settings: { packages: [], extensions: [EXAMPLE] } };
// Its foreground mode starts sooner than its default background mode.
const PI_SUBAGENTS = { settings: { packages: [installTool("pi-subagents", "0.88.1")] }, extraArgs: { async: false } };

/** The requests of the last of `callCount` calls in a fresh Pi: the parent's first and last, and the children's. */
async function delegate({ settings, extraArgs }, args, { argsMs, workMs = 0, answer = "answer", callCount = 1 }) {
  const script = [
    scriptToolCall(
      "subagent",
      { ...args, ...extraArgs },
      { argsMs, last: "DELEGATE", times: callCount, delayMs: WRITING_MS * (callCount - 1) * 2 },
    ),
    { has: "Do the task.", text: answer, delayMs: workMs, times: "always" },
    { text: "done", times: "always" },
  ];
  const box = await createSandbox(null, {
    script,
    settings,
    files: { "agent/agents/helper.md": agentFile("helper") },
    timeoutMs: 300_000,
  });
  const pi = box.rpc();
  for (let call = 0; call < callCount; call++) await pi.prompt("DELEGATE");
  await box.close();
  const [first, ...children] = box.requests.slice(box.requests.findLastIndex(({ step }) => step === 0));
  const last = children.pop();
  const diagnosis = JSON.stringify({ settings, result: last?.body.messages.at(-1) });
  assert.equal(children.length, (args.tasks ?? args.chain)?.length ?? 1, diagnosis);
  return { first, children, last };
}

const toLastChild = ({ first, children }) => gap(first, children.at(-1));
const lastHandOver = ({ children }) => lastGap(children);
const backToParent = ({ children, last }) => gap(children[0], last);

/** A name, the call, how fast the models are, and what is measured. */
const STARTS = [
  ["One task", steps(1)[0], { argsMs: WRITING_MS }, toLastChild],
  ["Eight tasks, to the last child", { tasks: steps(8) }, { argsMs: 8 * WRITING_MS }, toLastChild],
  ["Hand-over in a chain of two", { chain: steps(2) }, { argsMs: 2 * WRITING_MS }, lastHandOver],
  ["Last hand-over of five steps of 1 s", { chain: steps(5) }, { argsMs: 5 * WRITING_MS, workMs: 1000 }, lastHandOver],
  ["One task, written in no time", steps(1)[0], { argsMs: 0 }, toLastChild],
  ["The same, as a session's second call", steps(1)[0], { argsMs: 0, callCount: 2 }, toLastChild],
];

async function starts() {
  // This warms the caches.
  for (const product of [PI_EXAMPLE, PI_SUBAGENTS, THRESH]) await delegate(product, steps(1)[0], {});
  const rows = [];
  for (const [name, args, pace, measure] of STARTS.filter(([, args]) => args.task || !SINGLE_ONLY)) {
    // pi-subagents has its own syntax for several tasks.
    const products = [PI_EXAMPLE, args.task && PI_SUBAGENTS, THRESH];
    const times = products.map(() => []);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, product] of products.entries()) {
        if (product) times[index].push(measure(await delegate(product, args, pace)));
      }
    }
    const [example, peer, thresh] = times.map(median);
    rows.push([name, example, peer ?? "not run", thresh, thresh / Math.min(example, peer ?? Infinity)]);
  }
  table(
    "To the child's first request (ms)",
    ["Call", "Pi's example", "pi-subagents", "Thresh", "Ratio to the faster"],
    rows,
  );
}

async function atScale(scale) {
  const text = "a line of a task or an answer\n".repeat(700 * scale);
  const calls = [];
  for (let round = 0; round < ROUNDS; round++) {
    calls.push(await delegate(THRESH, steps(1, text)[0], { argsMs: WRITING_MS, answer: text }));
  }
  const agents = many(10 * scale, (at) => [`agent/agents/a${at}.md`, agentFile(`a${at}`)]);
  const box = await createSandbox(null, {
    script: [{ text: "ok", times: "always" }],
    files: Object.fromEntries(agents),
  });
  const pi = box.rpc();
  const times = {
    "`subagent`, a 21 KB task to the child's request": median(calls.map(toLastChild)),
    "`subagent`, a 21 KB answer to the parent's request": median(calls.map(backToParent)),
    "`/subagent-config`, 10 agent files": await time(() => pi.prompt("/subagent-config")),
    "`/implement`, 20 words, through one model turn": await time(() =>
      runCommand(pi, `/implement ${"word ".repeat(20 * scale)}`),
    ),
  };
  await box.close();
  return times;
}

await starts();
if (!SINGLE_ONLY)
  table("Tool and commands (ms)", ["Step", "Usual", "Ten times that"], sideBySide(await atScale(1), await atScale(10)));
