import assert from "node:assert/strict";
import { test } from "node:test";
import { createSandbox, scriptToolCall } from "../harness/thresh.mjs";
import { APPROVE_ALWAYS, commitAll, listPromptRequests, parsePhaseName, scriptApproval } from "./support.mjs";

const scriptCommandAndApproval = (command) => [scriptToolCall("bash", { command, intent: "build" }), scriptApproval()];
const countBuildingTurns = (box) =>
  listPromptRequests(box).filter((request) => parsePhaseName(request) === "building").length;

async function runWorkflow(t, check, script = [APPROVE_ALWAYS], settings = {}) {
  const files = { "work/test.sh": "true\n" };
  const box = await createSandbox(t, { settings: { thresh: { factory: { check } }, ...settings }, files, script });
  commitAll(box);
  return { box, run: await box.print(["/feature-factory Add scripts/verify.sh"]) };
}

test("a setup error stops the workflow at once, with its cause", async (t) => {
  const cases = [
    ["no-such-runner --all", /status 127[\s\S]*no-such-runner: command not found/],
    ["./test.sh", /status 126[\s\S]*Permission denied/],
    ["if true; then", /has a syntax error[\s\S]*unexpected end of file/],
    ["true", /no-such-shell/, { shellPath: "/no-such-shell" }],
  ];
  for (const [check, expected, settings] of cases) {
    const { box, run } = await runWorkflow(t, check, [APPROVE_ALWAYS], settings);
    assert.match(run.stdout, /^Feature Factory failed/m);
    assert.match(run.stdout, expected);
    assert.deepEqual([run.code, countBuildingTurns(box)], [1, 1]);
  }
});

test("the workflow resumes at the check after a setup error is fixed", async (t) => {
  const { box, run } = await runWorkflow(t, "bash ../runner.sh");
  assert.equal(run.code, 1);
  box.write("runner.sh", "true\n");
  assert.equal((await box.print(["-c", "/feature-factory resume"])).code, 0);
  assert.equal(countBuildingTurns(box), 1);
});

test("a script that the change must create, or has broken, gets one building turn", async (t) => {
  const cases = [
    ["bash scripts/verify.sh", "true", "mkdir scripts; touch scripts/verify.sh", 0],
    // The first command is folded by then, so the write guard would refuse a second overwrite.
    ["bash test.sh", "echo mistyped-command > test.sh", "sed -i.bak s/mistyped-command/true/ test.sh", 0],
    ["bash test.sh", "rm test.sh", "touch unrelated", 1],
  ];
  for (const [check, firstCommand, secondCommand, expectedCode] of cases) {
    const script = [
      scriptApproval(),
      ...scriptCommandAndApproval(firstCommand),
      ...scriptCommandAndApproval(secondCommand),
      APPROVE_ALWAYS,
    ];
    const { box, run } = await runWorkflow(t, check, script);
    assert.deepEqual([run.code, countBuildingTurns(box)], [expectedCode, 2], run.stdout);
  }
});

test("a check that keeps failing while building changes nothing blocks the workflow", async (t) => {
  const cases = [
    ["echo failed in $$ ms | tee -a check.log; false", 2],
    ["echo x >> check.log; cat check.log; false", 3],
  ];
  for (const [check, expectedTurnCount] of cases) {
    const { box, run } = await runWorkflow(t, check);
    assert.match(run.stdout, /blocked[\s\S]*failed again[\s\S]*Open findings from the check/);
    assert.equal(countBuildingTurns(box), expectedTurnCount);
  }
});
