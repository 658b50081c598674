import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createGate } from "../harness/fake-model.mjs";
import { createSandbox, scriptToolCall, waitUntil } from "../harness/thresh.mjs";
import {
  APPROVE_ALWAYS,
  commitAll,
  getLastUserText,
  listPromptRequests,
  listToolNames,
  parsePhaseName,
  runGit,
  scriptApproval,
  sendCommand,
  waitForNotification,
} from "./support.mjs";

const scriptEdit = (path, oldText, newText) => scriptToolCall("edit", { path, edits: [{ oldText, newText }] });

test("a request becomes a reviewed change, through a failed check, a rework round, a pause and a restart", async (t) => {
  const box = await createSandbox(t, {
    settings: { defaultThinkingLevel: "minimal", thresh: { factory: { check: "node check.mjs" } } },
    files: {
      "work/sum.mjs": "export const sum = (list) => 0;\n",
      "work/check.mjs": `import { sum } from "./sum.mjs";
        for (let n = 0; n < 3000; n++) console.log("ok " + n + " - an earlier case");
        if (sum([1, 2]) !== 3) { console.error("error: sum([1, 2]) gave " + sum([1, 2])); process.exitCode = 1; }`,
      "work/README.md": "# Sums\n",
      "agent/ff-phases/code-reviewing.md": "---\nmodel: small\n---\n",
    },
    script: [
      scriptApproval("Criterion 1: sum adds its numbers."),
      scriptEdit("sum.mjs", "=> 0", "=> list.length"),
      scriptApproval("Built."),
      scriptEdit("sum.mjs", "list.length", "list.reduce((a, b) => a + b)"),
      scriptApproval("Fixed."),
      { text: "1. sum.mjs:1 throws on an empty list.\n\n**REWORK_REQUIRED: true**" },
      { text: "Never delivered.", gate: createGate() },
      scriptEdit("sum.mjs", "a + b)", "a + b, 0)"),
      scriptToolCall("write", { path: ".env", content: "API_KEY=hunter2hunter2\n" }),
      scriptApproval("Handles the empty list."),
      { text: "Resolved.\nrework_required: false" },
      scriptEdit("README.md", "# Sums\n", "# Sums\n\n`sum` adds.\n"),
      scriptApproval("Documented."),
      scriptApproval("Ready."),
    ],
  });
  commitAll(box);
  box.write("work/notes.txt", "EARLIER untracked work\n");
  box.write("work/staged.txt", "EARLIER staged work\n");
  runGit(box, "add", "staged.txt");
  const readGitState = () => [readFileSync(join(box.cwd, ".git/index")), runGit(box, "for-each-ref")];
  const before = readGitState();

  const pi = box.rpc();
  await pi.send({ type: "prompt", message: "/feature-factory Make  sum\nadd up a list of numbers" });
  await waitUntil(() => box.requests.length === 7);
  await pi.send({ type: "abort" });
  assert.match(await waitForNotification(pi, /^Feature Factory/), /paused in building[\s\S]*throws on an empty list/);
  const { model, thinkingLevel, sessionName } = (await pi.send({ type: "get_state" })).data;
  assert.deepEqual([model.id, thinkingLevel, sessionName], ["main", "minimal", "Make sum add up a list of..."]);
  const widget = pi.events.findLast((event) => event.widgetKey === "thresh-factory").widgetLines.join("\n");
  assert.match(widget, /paused[\s\S]*✓ planning {2}‖ building {2}○ code-reviewing/);
  await pi.close();
  assert.equal(box.requests.length, 7, "an abort starts no further turn");

  const run = await box.print(["--continue", "/feature-factory resume"]);
  assert.equal(run.code, 0, run.stdout + run.stderr);
  assert.match(
    run.stdout,
    /Feature Factory done[\s\S]*9 turns · 2 rework rounds\nOpen findings: none\nCost: \$0\.\d*[1-9]/,
  );
  const sent = listPromptRequests(box);
  const [planning, , afterCheck, review, , resumed, secondReview, , lastReview] = sent.map(getLastUserText);
  assert.equal(
    sent.map(parsePhaseName).join(" "),
    "planning building building code-reviewing building building code-reviewing documenting full-reviewing",
  );
  assert.match(planning, /Make {2}sum\nadd up/);
  assert.match(afterCheck, /exited with status 1[\s\S]*error: sum\(\[1, 2\]\) gave 2[\s\S]*id=/);
  assert.ok(afterCheck.length < 20_000, "the check's output is curated");
  assert.match(review, /Criterion 1[\s\S]*\+export const sum = \(list\) => list.reduce/);
  assert.match(resumed, /Criterion 1[\s\S]*throws on an empty list/);
  assert.match(secondReview, /throws on an empty list[\s\S]*\.env[\s\S]*second review/);
  assert.match(lastReview, /\+`sum` adds/);
  assert.doesNotMatch(review + secondReview + lastReview, /EARLIER|hunter2/);
  assert.deepEqual(readGitState(), before);

  assert.deepEqual(
    sent.slice(0, 5).map(({ body }) => `${body.model} ${body.reasoning_effort}`),
    ["main high", "main medium", "main medium", "small high", "main medium"],
  );
  assert.deepEqual(listToolNames(sent[3]), ["bash", "expand", "find", "grep", "ls", "read"]);
  assert.deepEqual(listToolNames(sent[5]), listToolNames(sent[1]));
  assert.ok(listToolNames(sent[1]).includes("write") && !listToolNames(sent[0]).includes("write"));
});

test("under -p only done exits with 0, and each other outcome has its own report", async (t) => {
  const outcomes = [
    [/blocked in planning[\s\S]*Which database\?/, 1, { script: [{ text: "Which database?\nPHASE_STATUS: blocked" }] }],
    [/paused in planning[\s\S]*asked twice/, 2, { script: [{ text: "> PHASE_STATUS: complete", times: "always" }] }],
    [/paused in building[\s\S]*out of order/, 2, { script: [scriptApproval(), { status: 400, text: "out of order" }] }],
    [/capped in code-reviewing/, 2, { script: [APPROVE_ALWAYS], env: { FF_PI_MAX_ITERATIONS: "2" } }],
    [/failed before the first phase[\s\S]*FF_PI_MAX_ITERATIONS.*"5x"/, 0, { env: { FF_PI_MAX_ITERATIONS: "5x" } }],
    [
      /failed before the first phase[\s\S]*full-reviewing.md.*"fake\/missing"/,
      0,
      { files: { "agent/ff-phases/full-reviewing.md": "---\nmodel: fake/missing\n---\nReview." } },
    ],
  ];
  for (const [report, requestCount, options] of outcomes) {
    const box = await createSandbox(t, options);
    const run = await box.print(["/feature-factory\nAdd a flag"]);
    assert.match(run.stdout, report, run.stderr);
    assert.deepEqual([run.code, box.requests.length], [1, requestCount]);
  }
});

test("a plan waits for approval, and follow-ups are queued until idle and apply to later phases", async (t) => {
  const box = await createSandbox(t, {
    settings: { thresh: { factory: { approvePlan: true } }, compaction: { keepRecentTokens: 1 } },
    files: { "agent/ff-phases/documenting.md": "---\nworkflow_phase: false\n---\n" },
    script: [
      scriptApproval("First plan."),
      scriptApproval("Smaller plan."),
      { text: "A summary.", has: "summarization", times: "always" },
      scriptToolCall("bash", { command: "until [ -e go ]; do sleep 0.05; done", intent: "wait" }),
      APPROVE_ALWAYS,
    ],
  });
  const pi = box.rpc();
  assert.match(await sendCommand(pi, "/feature-factory Add a flag"), /paused in planning[\s\S]*approval/);
  assert.match(await sendCommand(pi, "/feature-factory Another thing"), /a workflow is paused/);
  assert.match(await sendCommand(pi, "/ff-follow-up keep it small"), /paused in planning[\s\S]*approval/);
  assert.equal((await pi.send({ type: "compact" })).error, undefined);
  const from = pi.events.length;
  await pi.send({ type: "prompt", message: "/feature-factory resume" });
  await pi.waitFor((event) => event.type === "tool_execution_start", from);
  assert.match(await sendCommand(pi, "/feature-factory status"), /running in building/);
  await sendCommand(pi, "/feature-factory follow-up name it $& --dry", /follow-up is saved/);
  box.write("work/go", "");
  await waitForNotification(pi, /^Feature Factory done/);
  const sent = listPromptRequests(box).filter((request) => request.step !== 2);
  assert.equal(sent.map(parsePhaseName).join(" "), "planning planning building - code-reviewing full-reviewing");
  assert.match(getLastUserText(sent[3]), /^Follow-up[\s\S]*name it \$& --dry/);
  assert.match(getLastUserText(sent[5]), /Add a flag[\s\S]*keep it small[\s\S]*name it \$& --dry[\s\S]*Smaller plan/);

  await pi.send({ type: "new_session" });
  assert.match(await sendCommand(pi, "/feature-factory status", /workflow/), /This session has no workflow/);
});

test("a single phase runs one turn with its own configuration, and the user's is restored", async (t) => {
  const box = await createSandbox(t, {
    files: {
      "agent/ff-phases/audit.md": "---\r\nmodel: small\r\ntools: Read\r\nthinking: low\r\n---\r\nAudit it.\r\n",
    },
    script: [APPROVE_ALWAYS],
  });
  const run = await box.print(["hello", "/architect split the store?", "/ff-phase audit the login", "hello again"]);
  assert.equal(run.code, 0, run.stderr);
  const [first, architect, audit, last, ...options] = box.requests;
  assert.match(getLastUserText(architect), /Advise on the design[\s\S]*split the store\?/);
  assert.match(getLastUserText(audit), /Audit it\.[\s\S]*the login/);
  assert.deepEqual(
    [audit.body.model, audit.body.reasoning_effort, listToolNames(audit)],
    ["small", "low", ["expand", "read"]],
  );
  const getAgentConfig = (request) => [request.body.model, request.body.reasoning_effort, listToolNames(request)];
  assert.deepEqual([getAgentConfig(last), options], [getAgentConfig(first), []]);
  assert.doesNotMatch(JSON.stringify(first.body), /Feature Factory|PHASE_STATUS/);
  assert.equal(existsSync(join(box.agentDir, "ff-phases/planning.md")), false);
});

test("a phase's tool calls are folded when it ends, and the workflow runs without folding too", async (t) => {
  for (const enabled of [true, false]) {
    const box = await createSandbox(t, {
      settings: { thresh: { context: { enabled } } },
      files: { "work/notes.txt": "A line that only planning needs.\n".repeat(300) },
      script: [scriptToolCall("read", { path: "notes.txt", limit: 300, intent: "all of it" }), APPROVE_ALWAYS],
    });
    assert.equal((await box.print(["/feature-factory Add a flag"])).code, 0);
    const containsNotes = box.requests.map(({ body }) => JSON.stringify(body).includes("only planning needs"));
    assert.deepEqual(containsNotes, [false, true, !enabled, !enabled, !enabled, !enabled]);
  }
});
