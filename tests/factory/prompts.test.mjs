// How phase prompts are displayed and deduplicated, and the contents of the final report.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startTerminal } from "../harness/terminal.mjs";
import { createSandbox, scriptToolCall } from "../harness/thresh.mjs";
import { APPROVE_ALWAYS, commitAll, getLastUserText, scriptApproval, sendCommand } from "./support.mjs";

const PLAN = `**Goal**: export sixty constants.

**Acceptance criteria**
1. values.mjs exports UNIQUE_CRITERION.
2. The README describes the module.

**Steps**
1. Write values.mjs.
2. Extend README.md.`;
const SOURCE = Array.from({ length: 60 }, (_, index) => `export const value${index} = ${index};\n`).join("");
const SUMMARY = { text: "A summary.", has: "summarization", times: "always" };

const countOccurrences = (request, text) => JSON.stringify(request.body.messages).split(text).length - 1;

async function createWorkflowSandbox(t) {
  const box = await createSandbox(t, {
    files: { "work/README.md": "# Values\n" },
    script: [
      scriptApproval(PLAN),
      scriptToolCall("write", { path: "values.mjs", content: SOURCE }),
      scriptApproval("Built."),
      scriptApproval("Criterion 1: met, read the file.\nCriterion 2: not checked"),
      scriptToolCall("write", { path: "README.md", content: "# Values\n\nSixty constants.\n" }),
      scriptApproval("Documented."),
      scriptApproval("- **Criterion 1:** met, imported the module."),
    ],
  });
  commitAll(box);
  return box;
}

test("the plan and each diff are sent once, and the report quotes only the last review", async (t) => {
  const box = await createWorkflowSandbox(t);
  const { stdout, stderr } = await box.print(["/feature-factory Add constants"]);
  const expected = `Feature Factory done: Add constants
Changed files:
  README.md
  values.mjs
Acceptance criteria:
  1. values.mjs exports UNIQUE_CRITERION.
     Last review: met, imported the module.
  2. The README describes the module.
     Last review: not stated
`;
  assert.ok(stdout.includes(expected), stdout + stderr);
  const request = box.requests.at(-1);
  for (const text of ["UNIQUE_CRITERION", "+export const value59", "+Sixty constants"])
    assert.equal(countOccurrences(request, text), 1, text);
  assert.match(getLastUserText(request), /latest diffs above:\s+```\na\/values.mjs b\/values.mjs\n```/);

  box.write("work/later.txt", "Not part of the workflow.\n");
  assert.ok((await box.print(["--continue", "/feature-factory status"])).stdout.includes(expected));
});

test("a plan that was compacted between phases is sent once more", async (t) => {
  const box = await createSandbox(t, {
    settings: { compaction: { keepRecentTokens: 1 } },
    script: [SUMMARY, scriptApproval(PLAN), { text: "Which name?\nPHASE_STATUS: blocked" }, APPROVE_ALWAYS],
  });
  const pi = box.rpc();
  assert.match(await sendCommand(pi, "/feature-factory Add constants"), /blocked in building/);
  assert.equal((await pi.send({ type: "compact" })).error, undefined);
  assert.match(await sendCommand(pi, "/feature-factory resume"), /done/);
  const requests = box.requests.filter(({ step }) => step === 3);
  assert.match(getLastUserText(requests[0]), /UNIQUE_CRITERION/);
  assert.deepEqual(
    requests.map((request) => countOccurrences(request, "UNIQUE_CRITERION")),
    [1, 1, 1, 1],
  );
});

test("a plan that is compacted during a phase reaches the next request", async (t) => {
  const box = await createSandbox(t, {
    settings: { compaction: { keepRecentTokens: 50 } },
    script: [
      SUMMARY,
      scriptApproval(PLAN),
      scriptToolCall("write", { path: "values.mjs", content: SOURCE }, { usage: { input: 5_000_000, output: 10 } }),
      APPROVE_ALWAYS,
    ],
  });
  assert.equal((await box.print(["/feature-factory Add constants"])).code, 0);
  const requests = box.requests.filter(({ step }) => step === 3);
  assert.match(getLastUserText(requests[0]), /^Repeated after compaction/);
  assert.deepEqual(
    requests.map((request) => countOccurrences(request, "UNIQUE_CRITERION")),
    [1, 1, 1, 1],
  );
});

test("the terminal shows each prompt as one line that expands", async (t) => {
  const box = await createWorkflowSandbox(t);
  const terminal = await startTerminal(box, [], { columns: 80, rows: 900 });
  try {
    terminal.submit("/feature-factory Add constants");
    const screen = await terminal.waitFor(/Feature Factory done/);
    t.diagnostic(`${screen.split("\n").filter((line) => line.trim()).length} non-blank screen lines`);
    assert.deepEqual(
      Array.from(screen.matchAll(/^ Feature Factory: (\S+) \(ctrl\+o to expand\)/gm), ([, phase]) => phase),
      ["planning", "building", "code-reviewing", "documenting", "full-reviewing"],
    );
    assert.doesNotMatch(screen, /## Request|\+export const/);
    terminal.press("C-o");
    await terminal.waitFor(/# Feature Factory phase: code-reviewing[\s\S]*\+export const value59/);
  } finally {
    terminal.close();
  }
});
