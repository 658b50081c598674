// Each version-1 directory is what one commit stored, without Pi's system prompt and with $ROOT for the sandbox directory:
// version-1/ by 633f3c2, version-1-f9bdd01/ by f9bdd01 through stored-formats.mjs. They never change.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { FAILURE, startSession, TARGET } from "../curation/fixtures.mjs";
import { THRESH_BIN } from "../harness/thresh.mjs";
import { parseJsonLines, readTree } from "./stored-formats.mjs";

/** Copies the directory `name` into a sandbox and resumes its session. */
async function openFixture(t, name, options) {
  const { box, pi: fresh, start } = await startSession(t, options);
  await fresh.close();
  const files = readTree(join(import.meta.dirname, name));
  for (const [path, content] of Object.entries(files)) box.write(path, content.replaceAll("$ROOT", box.root));
  return { box, files, pi: start(["--session", join(box.root, "session.jsonl")]) };
}

test("a session, an output and a usage log written by 633f3c2 load completely", async (t) => {
  const { pi } = await openFixture(t, "version-1");
  assert.match(await pi.command("/curation-stats"), /THIS SESSION.*\nCalls +3 /);
  assert.match(
    await pi.command("/feature-factory status"),
    /paused in planning: add a flag\n.*waits for your approval/,
  );
  assert.match(await pi.command("/thresh"), /pinned to brave/);
  assert.match(await pi.command("/context"), /3 calls folded in 1 /);
  assert.match(await pi.use("context", { action: "view" }), /- looked: Looked at the backoff\.\n- planning: /);
  assert.match(await pi.use("expand", { id: "f-222d" }), /command: seq 1 60\n[\s\S]*\n59\n60\n/);
  assert.ok((await pi.use("expand", { id: "o424166762372561" })).includes(TARGET));
});

test("every format written by f9bdd01 loads completely", async (t) => {
  // With this key, an unpinned search would use brave.
  const { box, files, pi } = await openFixture(t, "version-1-f9bdd01", { env: { BRAVE_API_KEY: "unused" } });
  const runThresh = (...args) => execFileSync(THRESH_BIN, args, { cwd: box.cwd, env: box.env, encoding: "utf8" });
  assert.partialDeepStrictEqual(JSON.parse(runThresh("stats", "--json")), JSON.parse(files["stats.json"]));
  assert.doesNotMatch(runThresh("deploy", "-y"), /kept as you edited it/);
  assert.match(await pi.command("/feature-factory status"), /paused in planning: add a third flag\n.*your approval/);
  assert.match(await pi.command("/thresh"), /Search +duckduckgo .*brave/);
  assert.match(await pi.command("/context"), /16 calls folded in 3 /);
  assert.match(await pi.use("context", { action: "view" }), /- first: summary of first\n- second: summary of second/);

  const foldId = /f0\.txt[^\n]*? id=(f-\w+)/.exec(files["session.jsonl"])[1];
  assert.match(await pi.use("expand", { id: foldId }), /source-0 line 0 [\s\S]*source-0 line 99 /);
  const details = parseJsonLines(files["session.jsonl"]).flatMap(({ message }) => message?.details?.thresh ?? []);
  assert.ok((await pi.use("expand", { id: details[0].id, lines: "395-405" })).includes(TARGET));
  assert.ok((await pi.use("expand", { id: details[1].id })).includes(FAILURE));
  const transcriptId = /transcript: expand id=(o\d+)/.exec(files["session.jsonl"])[1];
  assert.match(await pi.use("expand", { id: transcriptId }), /It is in app\.py\./);
});
