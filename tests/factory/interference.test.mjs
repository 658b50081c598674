// User and model actions during and after a workflow.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createGate } from "../harness/fake-model.mjs";
import { createSandbox, scriptToolCall, waitUntil } from "../harness/thresh.mjs";
import {
  APPROVE_ALWAYS,
  getLastUserText,
  listPromptRequests,
  parsePhaseName,
  scriptApproval,
  sendCommand,
  waitForNotification,
} from "./support.mjs";

async function startWorkflow(t, script, requestCount) {
  const box = await createSandbox(t, { script });
  const pi = box.rpc();
  await pi.send({ type: "prompt", message: "/feature-factory add a flag" });
  await waitUntil(() => box.requests.length >= requestCount);
  return { box, pi };
}

test("a question typed during planning does not replace the plan", async (t) => {
  const gate = createGate();
  const script = [scriptApproval("THE PLAN", { gate }), { text: "It is noon." }, APPROVE_ALWAYS];
  const { box, pi } = await startWorkflow(t, script, 1);
  await pi.send({ type: "prompt", message: "what time is it?", streamingBehavior: "followUp" });
  gate.release();
  assert.match(await waitForNotification(pi, /^Feature Factory/), /done/);
  assert.match(
    getLastUserText(listPromptRequests(box).find((turn) => parsePhaseName(turn) === "building")),
    /## Plan\s+<text>\s+THE PLAN/,
  );
});

test("a model selected during a phase persists", async (t) => {
  const gate = createGate();
  const { box, pi } = await startWorkflow(
    t,
    [scriptApproval("Plan."), scriptApproval("Built.", { gate }), APPROVE_ALWAYS],
    2,
  );
  await pi.send({ type: "set_model", provider: "fake", modelId: "small" });
  gate.release();
  assert.match(await waitForNotification(pi, /^Feature Factory/), /done/);
  assert.deepEqual(new Set(box.requests.slice(2).map(({ body }) => body.model)), new Set(["small"]));
  assert.equal((await pi.send({ type: "get_state" })).data.model.id, "small");
});

test("a pivot to a phase's anchor does not reactivate a finished workflow", async (t) => {
  const pivot = scriptToolCall("context", { action: "pivot", target: "planning", carryover: "C" }, { last: "GO BACK" });
  const { box, pi } = await startWorkflow(t, [pivot, APPROVE_ALWAYS], 5);
  await waitForNotification(pi, /^Feature Factory done/);
  await pi.prompt("GO BACK");
  await waitUntil(() => JSON.stringify(box.requests.at(-1).body).includes("You pivoted back"));
  assert.match(await sendCommand(pi, "/feature-factory status"), /^Feature Factory done/);
});

test("a mistyped subcommand or --help starts no workflow", async (t) => {
  const box = await createSandbox(t, { script: [] });
  const { code, stderr } = await box.print(["/feature-factory stauts", "/feature-factory --help"]);
  assert.match(stderr, /did you mean \/feature-factory status\?[\s\S]*usage: /);
  assert.deepEqual([code, box.requests.length], [1, 0]);
});

test("a changes_requested verdict survives a queued user message", async (t) => {
  const gate = createGate();
  const objection = { text: "OVERFLOW.\n\nPHASE_STATUS: changes_requested", gate };
  const { box, pi } = await startWorkflow(
    t,
    [scriptApproval(), scriptApproval(), objection, { text: "It is noon." }, APPROVE_ALWAYS],
    3,
  );
  await pi.send({ type: "prompt", message: "what time is it?", streamingBehavior: "followUp" });
  gate.release();
  assert.match(await waitForNotification(pi, /^Feature Factory/), /1 rework round/);
  assert.match(getLastUserText(listPromptRequests(box)[4]), /phase: building[\s\S]*OVERFLOW/);
});

test("resume followed by text does not replace a blocked workflow", async (t) => {
  const { box, pi } = await startWorkflow(t, [{ text: "Which one?\n\nPHASE_STATUS: blocked" }], 1);
  await waitForNotification(pi, /^Feature Factory blocked/);
  assert.match(await sendCommand(pi, "/feature-factory resume with Postgres"), /ff-follow-up/);
  assert.equal(box.requests.length, 1);
});
