import assert from "node:assert/strict";
import { test } from "node:test";
import { createSandbox, scriptToolCall } from "../harness/thresh.mjs";
import {
  APPROVE_ALWAYS,
  commitAll,
  getLastUserText,
  listPromptRequests,
  parsePhaseName,
  scriptApproval,
} from "./support.mjs";

const scriptCommandAndApproval = (command) => [scriptToolCall("bash", { command, intent: "run" }), scriptApproval()];
const files = { "work/app.txt": "old\n", "work/.gitignore": "coverage\n" };

test("a review that changes files is repeated, and ignored artifacts do not count", async (t) => {
  const box = await createSandbox(t, {
    files,
    script: [
      ...scriptCommandAndApproval("echo PLANNED > notes.txt"),
      scriptApproval(),
      ...scriptCommandAndApproval("echo REVIEWER > app.txt"),
      ...scriptCommandAndApproval("echo 1 > coverage; touch app.txt; git add app.txt"),
      APPROVE_ALWAYS,
    ],
  });
  commitAll(box);
  const run = await box.print(["/feature-factory Change it"]);
  assert.match(run.stdout, /done[\s\S]*phase planning: notes\.txt\n.*phase code-reviewing: app\.txt\n/);
  const phases = listPromptRequests(box).map(parsePhaseName).join(" ");
  assert.equal(phases, "planning building code-reviewing code-reviewing documenting full-reviewing");
  assert.match(getLastUserText(listPromptRequests(box)[2]), /\+PLANNED/);
  assert.match(
    getLastUserText(listPromptRequests(box)[3]),
    /\+REVIEWER[\s\S]*latest diffs above[\s\S]*b\/notes.txt[\s\S]*Changes outside building/,
  );
});

test("a review that changes files twice pauses the workflow, with or without git", async (t) => {
  for (const hasRepository of [true, false]) {
    const scriptEdit = () => scriptCommandAndApproval("echo more >> app.txt; echo 1 >> coverage");
    const script = [scriptApproval("Fine.", { times: 4 }), ...scriptEdit(), ...scriptEdit(), APPROVE_ALWAYS];
    const box = await createSandbox(t, { files, script });
    if (hasRepository) commitAll(box);
    const run = await box.print(["/feature-factory Change it"]);
    assert.match(run.stdout, /paused in full-reviewing[\s\S]*does not count[\s\S]*full-reviewing: app\.txt\n/);
    assert.equal(run.code, 1);
    assert.equal((await box.print(["-c", "/feature-factory resume"])).code, 0);
  }
});

test("a one-turn phase reports changed files only if it is read-only", async (t) => {
  const box = await createSandbox(t, {
    files,
    script: [...scriptCommandAndApproval("rm app.txt"), ...scriptCommandAndApproval("touch a.md")],
  });
  commitAll(box);
  const run = await box.print(["/architect Split it?", "/documenting"]);
  assert.deepEqual(run.stdout.match(/Files changed.*/g), [
    "Files changed during the read-only phase architect: app.txt",
  ]);
});
