import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createGate } from "../harness/fake-model.mjs";
import { startTerminal } from "../harness/terminal.mjs";
import { createSandbox, scriptToolCall, waitUntil } from "../harness/thresh.mjs";
import {
  commitWorkingTree,
  FINAL_REPLY,
  LINUX_ONLY,
  listChildProcesses,
  listResultMessages,
  listRunIds,
  runGit,
  scriptChildReply,
  scriptDelegation,
  WITHOUT_STANDBY,
} from "./support.mjs";

const WAIT_TIMEOUT_MS = 90_000;
const scriptCommand = (last, command, options) =>
  scriptChildReply(last, { ...scriptToolCall("bash", { command, intent: "" }), ...options });
const scriptEdit = (last, color, options) =>
  scriptCommand(last, `echo ${color} > color.txt; echo wrote-${color}`, options);

// Registers a tool, so that a child which loaded it twice would exit.
const GUARD_EXTENSION = `export default (pi) => {
  pi.registerTool({ name: "project_tool", label: "", description: "x", parameters: { type: "object", properties: {} } });
  pi.on("tool_call", ({ input }) => (input.command === "forbidden" ? { block: true, reason: "guard-blocked" } : undefined));
};`;

test("three background workers in worktrees: steered, stopped, continued and conflicting", LINUX_ONLY, async (t) => {
  const gates = [createGate(), createGate(), createGate()];
  const tasks = ["paint", "serve", "polish"].map((task) => ({ agent: "worker", task }));
  const script = [
    scriptDelegation({ tasks, background: true, worktree: true }, "repaint"),
    scriptCommand("Task: paint", "cat draft.txt", { gate: gates[0] }),
    scriptEdit("Message: use red", "red"),
    scriptChildReply("wrote-red", { text: "It is **red** now." }),
    scriptCommand("Task: serve", "echo listening-$((40+2)); sleep 600", { gate: gates[1] }),
    scriptCommand("Task: polish", "forbidden", { gate: gates[2] }),
    scriptEdit("guard-blocked", "blue"),
    scriptChildReply("wrote-blue", { text: "It is blue." }),
    scriptEdit("resolve it", "purple", { has: "wrote-blue" }),
    scriptChildReply("wrote-purple", { text: "Resolved." }),
    FINAL_REPLY,
  ];
  const files = { "work/color.txt": "white\n", "work/.pi/extensions/guard.js": GUARD_EXTENSION };
  const box = await createSandbox(null, { script, files, settings: WITHOUT_STANDBY });
  let terminal;
  t.after(async () => {
    terminal?.close();
    await box.close();
  });
  commitWorkingTree(box);
  box.write("work/draft.txt", "uncommitted-text\n");
  const readGitState = () => [readFileSync(join(box.cwd, ".git/index")), runGit(box, "for-each-ref")];
  const gitState = readGitState();
  const readColor = () => readFileSync(join(box.cwd, "color.txt"), "utf8");
  const waitForResult = (pattern) => waitUntil(() => pattern.test(listResultMessages(box).join("\n")), WAIT_TIMEOUT_MS);
  async function pressAndWait(keys, pattern) {
    terminal.press(...keys);
    return terminal.waitFor(pattern);
  }
  async function sendMessage(text) {
    await pressAndWait(["m"], /^Message:/m);
    terminal.submit(text);
    await terminal.waitFor(/Sent to r/);
  }

  terminal = await startTerminal(box, ["--approve"]);
  terminal.submit("/implement repaint the wall");
  const screen = await terminal.waitFor(/3 in the background/);
  assert.match(screen, /\/implement repaint the wall/);
  assert.doesNotMatch(screen, /For this, call/);
  await Promise.all(gates.map(({ reached }) => reached));
  const ids = listRunIds(box);

  terminal.submit("/subagents");
  await terminal.waitFor(/› r\w+ worker \(running, has a worktree\): paint/);
  await pressAndWait(["Enter"], /> Task: paint/);
  await sendMessage("use red");
  for (const { release } of gates) release();
  await terminal.waitFor(/uncommitted-text.*> Message: use red.*wrote-red.*It is red now\./s);
  await waitForResult(/paint\) is done/);
  await pressAndWait(["d"], /-white\s+\+red/);
  assert.equal(readColor(), "white\n");
  await pressAndWait(["a"], /Applied to \S+ color.txt/);

  await pressAndWait(["Escape"], /enter open/);
  await pressAndWait(["Down", "Enter"], /^\s+listening-42/m);
  await pressAndWait(["s"], new RegExp(`^${ids[1]} is stopped`, "m"));
  await pressAndWait(["x", "y"], /Discarded the worktree/);
  await waitForResult(/polish\) is done/);
  await pressAndWait(["Escape"], /enter open/);
  await pressAndWait(["Down", "a"], /nothing was applied, because of conflicts/);
  assert.equal(readColor(), "red\n");
  const worktrees = join(box.agentDir, "thresh/worktrees-v1");
  assert.match(readFileSync(join(worktrees, ids[2], "tree/color.txt"), "utf8"), /^<{7} .*\nred\n={7}\nblue\n>{7} /);
  await waitForResult(/serve\) is stopped/);
  terminal.close();
  terminal = undefined;
  await waitUntil(() => listChildProcesses(box).length === 0);

  terminal = await startTerminal(box, ["--approve", "--continue"]);
  terminal.submit(`/subagents message ${ids[2]} resolve it`);
  await waitForResult(/Resolved\./);
  terminal.submit(`/subagents apply ${ids[2]}`);
  await terminal.waitFor(/The worktree is removed/);
  assert.equal(readColor(), "purple\n");
  assert.deepEqual([readGitState(), readdirSync(worktrees)], [gitState, []]);
  assert.equal(
    listResultMessages(box)
      .join("\n")
      .match(/^Subagent r/gm).length,
    4,
  );
});
