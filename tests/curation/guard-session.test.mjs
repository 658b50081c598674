// The write guard across replies, folds, branches and engine failures.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createSandbox } from "../harness/thresh.mjs";
import { FIND_TARGET as intent, startSession } from "./fixtures.mjs";
import { assertExcerpt, generateFiles, NO_FOLDING, overwrite, REFUSED, WRITTEN } from "./guard-fixtures.mjs";

const createReadCall = (path, readIntent = intent) => ({ name: "read", args: { path, intent: readIntent } });
const createWriteCall = (path) => ({ name: "write", args: { path, content: "pass\n" } });
const createAnchorCall = (name) => ({ name: "context", args: { action: "anchor", name, summary: "Done." } });
const createReply = (...tools) => ({ tools });

/** Runs `script` in one prompt, and returns the results of its `write` calls. */
async function runScript(t, script, options) {
  const box = await createSandbox(t, { script: [...script, { text: "done" }], ...options });
  const run = await box.print(["go"]);
  assert.equal(run.stdout.trim(), "done", run.stderr);
  const results = box.readSessionEntries().filter(({ message }) => message?.toolName === "write");
  return results.map(({ message }) => message.content[0].text);
}

// The `context` tool makes Pi run all calls of its reply in sequence.
for (const [mode, extraCalls] of [
  ["parallel", []],
  ["sequential", [{ name: "context", args: { action: "view" } }]],
]) {
  test(`a read in the same reply as the write is not seen yet, in ${mode} execution`, async (t) => {
    const script = [
      createReply(createReadCall("a.py")),
      createReply(createReadCall("a.py", "all"), createWriteCall("a.py"), ...extraCalls),
      createReply(createWriteCall("a.py")),
      createReply(createReadCall("b.py"), createWriteCall("b.py"), ...extraCalls),
      createReply(createReadCall("c.py", "all"), createWriteCall("c.py"), ...extraCalls),
    ];
    const results = await runScript(t, script, { files: generateFiles("a.py", "b.py", "c.py") });
    assert.equal(results.length, 4);
    for (const [index, expected] of [REFUSED, WRITTEN, REFUSED, WRITTEN].entries())
      assert.match(results[index], expected);
  });
}

test("a write and a move of its file in the same reply count as one overwrite", async (t) => {
  const move = { name: "bash", args: { command: "mv draft a.py", intent: "all" } };
  const box = await createSandbox(t, {
    script: [createReply(createReadCall("a.py")), createReply(createWriteCall("draft"), move), { text: "done" }],
    files: generateFiles("a.py"),
  });
  await box.print(["go"]);
  assert.match(
    box.readSessionEntries().find(({ message }) => message?.toolName === "bash").message.content[0].text,
    REFUSED,
  );
});

test("a fold counts on the request that tries it, and not after the provider rejects it", async (t) => {
  const createScript = () => [
    createReply(createReadCall("a.py", "all")),
    createReply(createAnchorCall("read")),
    createReply(createWriteCall("a.py")),
  ];
  const options = { files: generateFiles("a.py") };
  assert.match((await runScript(t, createScript(), options))[0], REFUSED);
  const rejection = { has: "<folded_calls>", status: 400, text: "invalid message order", times: "always" };
  assert.match((await runScript(t, [rejection, ...createScript()], options))[0], WRITTEN);
});

test("a result that a fold edits but keeps is seen on the request that tries the fold", async (t) => {
  const files = { ...generateFiles("a.py"), "work/small.py": "value = 1\n" };
  const script = [
    createReply(createReadCall("a.py", "all")),
    createReply(createReadCall("small.py", "all"), createReadCall("AGENTS.md")),
    createReply(createAnchorCall("read")),
  ];
  const results = await runScript(t, [...script, createReply(createWriteCall("small.py"), createWriteCall("a.py"))], {
    files,
  });
  assert.match(results[0], WRITTEN);
  assert.match(results[1], REFUSED);
});

test("a folded read stays guarded after a compaction", async (t) => {
  const script = [{ has: "summarization assistant", text: "summary", times: "always" }];
  const settings = { compaction: { keepRecentTokens: 1 } };
  const { pi } = await startSession(t, { script, settings, files: generateFiles("folded.py", "compacted.py") });
  await pi.use("read", createReadCall("folded.py", "all").args);
  await pi.use("context", createAnchorCall("read").args);
  await pi.use("read", createReadCall("compacted.py", "all").args);
  assert.ok((await pi.send({ type: "compact" })).success);
  assert.match(await overwrite(pi, "folded.py"), REFUSED);
  assert.match(await overwrite(pi, "compacted.py"), WRITTEN);
});

test("files read on the branch that a pivot abandoned stay guarded, also in a fork", async (t) => {
  const { pi } = await startSession(t, { files: generateFiles("a.py", "b.py", "c.py") });
  await pi.use("context", createAnchorCall("start").args);
  await assertExcerpt(pi.use("read", createReadCall("a.py").args));
  await pi.use("read", createReadCall("b.py", "all").args);
  const eventIndex = pi.events.length;
  await pi.use("context", { action: "pivot", target: "start", carryover: "Rewrite a.py and b.py." });
  const pivot = await pi.waitFor(({ message }) => message?.customType === "thresh-pivot", eventIndex);
  await pi.waitFor(({ type }) => type === "agent_settled", pi.events.indexOf(pivot));
  for (const path of ["a.py", "b.py"]) assert.match(await overwrite(pi, path), REFUSED, path);
  const { data } = await pi.send({ type: "get_fork_messages" });
  assert.ok((await pi.send({ type: "fork", entryId: data.messages.at(-1).entryId })).success);
  for (const path of ["a.py", "b.py"]) assert.match(await overwrite(pi, path), REFUSED, path);
  assert.match(await overwrite(pi, "c.py"), WRITTEN);
});

test("after /tree, an excerpt on the other branch guards its file and a whole read does not", async (t) => {
  const extension = `export default (pi) => pi.registerCommand("rewind", { handler: (_, ctx) =>
    ctx.navigateTree(ctx.sessionManager.getBranch().find(({ message }) => message?.role === "user").id) });`;
  const files = { ...generateFiles("a.py", "b.py"), "agent/extensions/rewind.ts": extension };
  const { pi } = await startSession(t, { settings: NO_FOLDING, files });
  await assertExcerpt(pi.use("read", createReadCall("a.py").args));
  await pi.use("read", createReadCall("a.py", "all").args);
  await pi.use("read", createReadCall("b.py", "all").args);
  await pi.prompt("/rewind");
  assert.match(await overwrite(pi, "a.py"), REFUSED);
  assert.match(await overwrite(pi, "b.py"), WRITTEN);
});

test("without the engine, only calls that replace a withheld file are refused", async (t) => {
  const files = generateFiles("sub/a.py", "b.py", "a.py", "c.py");
  const { box, pi, start } = await startSession(t, { settings: NO_FOLDING, files });
  await assertExcerpt(pi.use("read", createReadCall("sub/a.py").args));
  await assertExcerpt(pi.use("bash", { command: `python3 -c "print(open('b.py').read())"`, intent }));
  await pi.close();
  box.env.THRESH_BIN = join(box.root, "missing");
  const resumed = start(["--continue"]);
  const runCommand = (command) => resumed.use("bash", { command, intent: "all" });
  const refusal = /^Refused: parts of .* may have been left out/;
  for (const path of ["sub/a.py", "b.py"]) assert.match(await overwrite(resumed, path), refusal, path);
  for (const command of ["cd sub && cat > a.py <<EOF\npass\nEOF", "echo pass | tee 'b.py'"]) {
    assert.match(await runCommand(command), refusal, command);
  }
  assert.match(await overwrite(resumed, "a.py"), WRITTEN);
  for (const command of ["echo '# end' >> b.py 2>&1", "cat > c.py <<EOF\necho pass > b.py\nEOF"]) {
    assert.equal(await runCommand(command), "(no output)", command);
  }
  assert.equal(readFileSync(join(box.cwd, "b.py"), "utf8"), `${files["work/b.py"]}# end\n`);
});
