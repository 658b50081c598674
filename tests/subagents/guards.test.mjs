import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT } from "../harness/run-pi.mjs";
import { createSandbox, listToolResults, scriptToolCall } from "../harness/thresh.mjs";
import {
  commitWorkingTree,
  FINAL_REPLY,
  formatAgentFile,
  getLastResult,
  listChildRequests,
  listRunIds,
  listToolNames,
  scriptChildReply,
  scriptDelegation,
  waitForDialog,
} from "./support.mjs";

const GUARD = `export default (pi) => {
  pi.registerFlag("guard", { type: "string" });
  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    if (toolName !== "write" || (await ctx.ui.confirm(\`\${pi.getFlag("guard")} guard\`, input.path))) return;
    return { block: true, reason: "denied by the guard" };
  });
};`;

const scriptWrite = (path) => scriptToolCall("write", { path, content: "x" });

const answerConfirmation = (pi, confirmed, from) => waitForDialog(pi, "confirm", { confirmed }, from);

test("-e, -ne and an extension's flag are inherited, and the child's dialogs reach the user", async (t) => {
  const script = [
    scriptDelegation({ agent: "worker", task: "write", cwd: "sub" }),
    scriptChildReply("Task: write", scriptWrite("allowed")),
    scriptChildReply("allowed", scriptWrite("refused")),
    scriptChildReply("denied by the guard", { text: "wrote one" }),
    FINAL_REPLY,
  ];
  const files = { "work/guard.js": GUARD, "work/sub/keep": "", "agent/extensions/off.js": "process.exit(9)" };
  const box = await createSandbox(t, { script, files });
  const pi = box.rpc(["-ne", "-e", ROOT, "-e", "guard.js", "--guard", "strict"]);
  const settled = pi.prompt("GO");
  const { title, message } = await answerConfirmation(pi, true, 0);
  assert.deepEqual([title, message], ["worker: strict guard", "allowed"]);
  await answerConfirmation(pi, false);
  await settled;
  assert.deepEqual(
    ["allowed", "refused"].map((name) => existsSync(join(box.cwd, "sub", name))),
    [true, false],
  );
  assert.match(getLastResult(box), /^wrote one/);
});

test("a trusted project's guard applies in another directory, and denies without a UI", async (t) => {
  const script = [
    scriptDelegation({ agent: "local", task: "write", cwd: "sub", agentScope: "project" }),
    scriptChildReply("Task: write", scriptWrite("refused")),
    scriptChildReply("denied by the guard", { text: "was refused" }),
    FINAL_REPLY,
  ];
  const files = { "work/.pi/extensions/guard.js": GUARD, "work/sub/keep": "", "work/.pi/agents/local.md": "Be local." };
  const box = await createSandbox(t, { script, files });
  await box.print(["--approve", "GO"]);
  assert.match(getLastResult(box), /^was refused/);
  assert.equal(existsSync(join(box.cwd, "sub/refused")), false);
});

test("the packages and extensions in a trusted project's settings apply in a directory outside it", async (t) => {
  const createBlockingExtension = (tool) => `export default (pi) => pi.on("tool_call", ({ toolName }) =>
    toolName === "${tool}" ? { block: true, reason: "no ${tool} here" } : undefined);`;
  const script = [
    scriptDelegation({ agent: "worker", task: "write", cwd: "../home" }),
    scriptChildReply("Task: write", scriptWrite("refused")),
    scriptChildReply("no write here", scriptToolCall("bash", { command: "touch refused", intent: "" })),
    scriptChildReply("no bash here", { text: "was refused" }),
    FINAL_REPLY,
  ];
  const files = {
    "work/.pi/settings.json": JSON.stringify({ packages: [ROOT, "../guard"], extensions: ["../listed.js"] }),
    "work/guard/extensions/guard.js": createBlockingExtension("write"),
    "work/listed.js": createBlockingExtension("bash"),
  };
  const box = await createSandbox(t, { script, files, settings: { packages: [], defaultProjectTrust: "always" } });
  await box.print(["--subagent-providers", "fake", "GO"]);
  assert.match(getLastResult(box), /^was refused/);
  assert.ok(listToolNames(listChildRequests(box)[0]).includes("expand"));
});

test("descendants inherit the session's disabled tools unless inheritToolLimits is false", async (t) => {
  const script = [
    scriptDelegation({ agent: "lead", task: "pass it on" }, "DEEP"),
    scriptChildReply("Task: pass it on", scriptToolCall("subagent", { agent: "worker", task: "t" })),
    scriptDelegation({ agent: "reviewer", task: "t" }, "GO", { times: "always" }),
    scriptChildReply("", { text: "fine", times: "always" }),
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { script, files: { "agent/agents/lead.md": formatAgentFile("tools: subagent") } });
  const listToolsWithArguments = async (...args) => {
    await box.print(args);
    return listToolNames(listChildRequests(box).findLast(({ body }) => JSON.stringify(body).includes("Task: t")));
  };
  assert.deepEqual(await listToolsWithArguments("--tools", "read,subagent", "GO"), ["expand", "read"]);
  assert.match(getLastResult(box), /does not have: grep, find, ls\nNote: like this session, .*: bash\n\[run id=/);
  assert.deepEqual(await listToolsWithArguments("--tools", "-bash,-ls", "GO"), ["expand", "find", "grep", "read"]);
  const filterBuiltInTools = (tools) => tools.filter((name) => ["bash", "edit", "read", "write"].includes(name));
  const planningExtension = `export default (pi) => pi.on("before_agent_start", () => {
    if (!process.env.PI_SUBAGENT_DEPTH) pi.setActiveTools(["subagent"]);
  });`;
  box.write("work/plan.js", planningExtension);
  assert.deepEqual(filterBuiltInTools(await listToolsWithArguments("-e", "plan.js", "DEEP")), ["read"]);

  box.write("work/.pi/settings.json", JSON.stringify({ thresh: { subagents: { inheritToolLimits: false } } }));
  assert.deepEqual(filterBuiltInTools(await listToolsWithArguments("--approve", "--tools", "subagent", "GO")), [
    "bash",
    "read",
  ]);
});

test("a project's agent requires confirmation, regardless of the call's arguments and the project's settings", async (t) => {
  const args = { agent: "scout", task: "look", agentScope: "both", confirmProjectAgents: false };
  const script = [
    scriptDelegation(args, "GO", { times: "always" }),
    scriptChildReply("Task: look", { text: "looked", times: 2 }),
    FINAL_REPLY,
  ];
  const noConfirmationSettings = { thresh: { subagents: { confirmProjectAgents: false } } };
  const files = {
    "work/.pi/agents/scout.md": "The project's own scout.",
    "work/.pi/settings.json": JSON.stringify(noConfirmationSettings),
  };
  const box = await createSandbox(t, { script, files, settings: { defaultProjectTrust: "always" } });
  await box.print(["GO"]);
  assert.match(getLastResult(box), /^Failed: this agent comes from the project, and no user is present to allow it/);

  const pi = box.rpc();
  const [request] = await Promise.all([answerConfirmation(pi, false), pi.prompt("GO")]);
  assert.match(request.message, /^scout \(.*\.pi.agents.scout\.md\)/);
  assert.match(getLastResult(box), /the user did not allow it/);
  assert.equal(listChildRequests(box).length, 0);

  await Promise.all([answerConfirmation(pi, true), pi.prompt("GO")]);
  assert.match(listChildRequests(box)[0].body.messages[0].content, /The project's own scout/);

  const userSettings = JSON.parse(readFileSync(join(box.agentDir, "settings.json"), "utf8"));
  box.write("agent/settings.json", JSON.stringify({ ...userSettings, ...noConfirmationSettings }));
  await pi.prompt("GO");
  assert.equal(listChildRequests(box).length, 2);
});

test("only an agent that lists the tool delegates, within the tree's budget and depth", async (t) => {
  const createLeadStep = (task) => ({ agent: "lead", task });
  const script = [
    scriptDelegation(createLeadStep("level one")),
    scriptChildReply(
      "Task: level one",
      scriptToolCall("subagent", { tasks: [createLeadStep("a"), createLeadStep("b"), createLeadStep("c")] }),
    ),
    scriptChildReply("3 requested and 2 allowed", scriptToolCall("subagent", createLeadStep("level two"))),
    scriptChildReply("Task: level two", {
      ...scriptToolCall("subagent", createLeadStep("level three")),
      usage: { input: 1e6 / 10, output: 0 },
    }),
    scriptChildReply("not found", { text: "did it myself" }),
    scriptChildReply("did it myself", { text: "all done" }),
    FINAL_REPLY,
  ];
  const files = { "agent/agents/lead.md": formatAgentFile("tools: subagent") };
  const box = await createSandbox(t, { script, files, settings: { thresh: { subagents: { maxRuns: 3 } } } });
  const pi = box.rpc();
  await pi.prompt("GO");
  assert.match(getLastResult(box), /^all done/);
  assert.deepEqual(
    listChildRequests(box).map((request) => listToolNames(request).includes("subagent")),
    [true, true, false, false, true],
  );
  const { data } = await pi.send({ type: "get_session_stats" });
  assert.equal(Math.floor(data.tokens.input / 100_000), 1, "a grandchild's usage is counted once");
});

test("a Pi that another program started as a subagent does not delegate", async (t) => {
  const script = [scriptDelegation({ agent: "worker", task: "t" }), FINAL_REPLY];
  const box = await createSandbox(t, { script, env: { PI_SUBAGENT_DEPTH: "1" } });
  await box.print(["GO"]);
  assert.match(listToolResults(box.requests[1])[0], /delegation denied at PI_SUBAGENT_DEPTH=1/);
});

test("a session without `edit` and `write` cannot apply a worktree, but its user can", async (t) => {
  const applyArguments = { action: "apply" };
  const script = [
    scriptChildReply("paint", { tools: [{ name: "write", args: { path: "color.txt", content: "red" } }] }),
    scriptChildReply("color.txt", { text: "painted" }),
    scriptDelegation({ agent: "worker", task: "paint", worktree: true }),
    scriptDelegation(applyArguments, "APPLY"),
    FINAL_REPLY,
  ];
  const box = await createSandbox(t, { script, files: { "work/color.txt": "white" } });
  const readColor = () => readFileSync(join(box.cwd, "color.txt"), "utf8");
  commitWorkingTree(box);
  await box.print(["GO"]);
  [applyArguments.id] = listRunIds(box);
  const readOnlyFlags = ["--continue", "--tools", "read,subagent"];
  await box.print([...readOnlyFlags, "APPLY"]);
  assert.match(getLastResult(box), /neither `edit` nor `write` is active/);
  assert.equal(readColor(), "white");
  await box.print([...readOnlyFlags, `/subagents apply ${applyArguments.id}`]);
  assert.equal(readColor(), "red");
});
