// Test inputs, and helpers that run tool calls in sequence and return the results that the model received.
import assert from "node:assert/strict";
import { createSandbox, listToolResults, scriptToolCall } from "../harness/thresh.mjs";

const NOUNS = ["apple", "harbor", "violin", "comet", "ledger", "meadow", "turbine", "saddle", "glacier", "pepper"];
const formatFunction = (n) =>
  `def load_${NOUNS[n % 10]}_${n}(path):\n    with open(path) as handle:\n        return handle.read()[:${n}]\n\n`;

export const TARGET = "def compute_backoff(attempt):\n    return min(2 ** attempt, 60)";
export const FIND_TARGET = "the compute_backoff function";

/** Python with `count` functions of four lines, and TARGET after `before` of them. */
export function generateSource(count = 200, before = count / 2) {
  const parts = Array.from({ length: count }, (_, n) => formatFunction(n));
  parts.splice(before, 0, `${TARGET}\n\n\n`);
  return parts.join("");
}

export const FAILURE = "src/parse.c:88:5: error: unknown type name 'tokn_t'";
export const WHY = "why does the build fail";

/** A build log of `count` lines whose only error is at line `errorLine`. */
export const buildLog = (count = 600, errorLine = count / 2) =>
  Array.from({ length: count }, (_, n) => (n + 1 === errorLine ? `${FAILURE}\n` : `CC build/obj/unit_${n}.o\n`)).join(
    "",
  );

export const extractOutputId = (excerpt) =>
  excerpt
    .split("\n")
    .at(-1)
    .match(/id=([\w-]+)/)[1];

/** Checks that every block of an excerpt is the lines of `fullText` that its header names. */
export function assertVerbatim(excerpt, fullText) {
  const [lines, shown] = [fullText.split("\n"), excerpt.split("\n")];
  const headers = shown.flatMap((line, index) =>
    /^@@ \d+-\d+/.test(line) ? [[index, ...line.match(/\d+/g).map(Number)]] : [],
  );
  assert.ok(headers.length > 0, excerpt);
  for (const [index, first, last] of headers) {
    assert.deepEqual(shown.slice(index + 1, index + 2 + last - first), lines.slice(first - 1, last));
  }
}

/** Runs `calls` in one prompt, and returns the sandbox with the `results` that the model received. */
export async function runCalls(t, calls, { args = [], script = [], ...options } = {}) {
  const steps = calls.map(([name, input]) => scriptToolCall(name, input, { model: "main" }));
  const box = await createSandbox(t, { script: [...script, ...steps, { model: "main", text: "done" }], ...options });
  const run = await box.print([...args, "go"]);
  assert.equal(run.stdout, "done\n", run.stderr);
  const messages = () =>
    box.readSessionEntries().flatMap(({ message }) => (message?.role === "toolResult" ? message : []));
  return { ...box, stderr: run.stderr, results: listToolResults(box.requests.at(-1)), messages };
}

/** Starts a long-lived Pi whose `use` runs one tool call as a prompt of its own, and returns its result. */
export async function startSession(t, { args = [], script = [], ...options } = {}) {
  const next = scriptToolCall("", {}, { model: "main", last: "use a tool", times: "always" });
  const box = await createSandbox(t, {
    script: [...script, next, { model: "main", text: "ok", times: "always" }],
    ...options,
  });
  function start(extraArgs = []) {
    const pi = box.rpc([...args, ...extraArgs]);
    async function use(name, input) {
      next.tools = [{ name, args: input }];
      await pi.prompt("use a tool");
      return listToolResults(box.requests.at(-1)).at(-1);
    }
    const notices = () => pi.events.filter(({ method }) => method === "notify").map(({ message }) => message);
    async function command(text) {
      await pi.prompt(text);
      return notices().at(-1);
    }
    return { ...pi, use, notices, command };
  }
  return { box, start, pi: start() };
}
