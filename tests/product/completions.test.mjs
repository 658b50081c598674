// Only Pi's terminal UI requests completions, so this test calls the engine directly.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { createSandbox, THRESH_BIN } from "../harness/thresh.mjs";

test("a command completes an argument prefix, and returns nothing for a complete argument", async (t) => {
  const { cwd, agentDir, env } = await createSandbox(t, { files: { "agent/ff-phases/release.md": "Tag it." } });
  const session = { id: "", process: "", cwd, agentDir, hasUi: true, activeTools: [], settings: null };
  const engine = spawn(THRESH_BIN, ["serve"], { env });
  t.after(() => engine.stdin.end());
  const lines = createInterface({ input: engine.stdout })[Symbol.asyncIterator]();
  await lines.next();
  async function requestCompletions(name, typed) {
    const params = { session, input: { name, typed } };
    engine.stdin.write(`${JSON.stringify({ id: 1, method: "command/arguments", params })}\n`);
    return JSON.parse((await lines.next()).value).result;
  }
  assert.deepEqual(await requestCompletions("feature-factory", "st"), ["status", "stop"]);
  assert.deepEqual(await requestCompletions("ff-phase", "rel"), ["release"]);
  assert.deepEqual(await requestCompletions("search", "provider b"), ["provider brave"]);
  assert.deepEqual(await requestCompletions("usage", "zai"), []);
  assert.deepEqual(await requestCompletions("curator-model", ""), []);
});

test("bash completes a subcommand with the script that thresh prints", () => {
  const script = 'source <("$0" completions bash); COMP_WORDS=(thresh ex); COMP_CWORD=1; _thresh thresh ex thresh';
  const completions = execFileSync("bash", ["-c", `${script}; echo $COMPREPLY`, THRESH_BIN], { encoding: "utf8" });
  assert.equal(completions, "expand\n");
});
