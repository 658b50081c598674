// Line numbers, titles, overwritten text and changed files, through the real binary and the real Pi.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, renameSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { THRESH_BIN } from "../harness/thresh.mjs";
import {
  assertVerbatim,
  buildLog,
  extractOutputId,
  FAILURE,
  FIND_TARGET,
  generateSource,
  startSession,
  TARGET,
  WHY,
} from "./fixtures.mjs";

const APP = generateSource(250, 152);
const TARGET_LINE = 609;
const ROWS = Array.from({ length: 300 }, (_, index) => `${index},customer_${index},${index % 90}%`);

function createWorkspace(t, files) {
  const cwd = mkdtempSync(join(tmpdir(), "thresh-positions-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  const options = { cwd, env: { PATH: process.env.PATH, PI_CODING_AGENT_DIR: cwd }, encoding: "utf8" };
  const runThresh = (...args) => {
    const { stdout, stderr } = spawnSync(THRESH_BIN, args, options);
    return (stdout + stderr).trimEnd();
  };
  return { cwd, runThresh, runShell: (command, intent) => runThresh("run", "-i", intent, "--", "sh", "-c", command) };
}

test("a range of a file has the file's line numbers in the excerpt and in expand", (t) => {
  const { runThresh, runShell } = createWorkspace(t, { "a.py": APP });
  for (const command of [
    "sed -n '301,800p' a.py",
    "tail -n +301 a.py | head -n 500",
    "head -n 800 a.py | tail -n +301",
    "awk 'NR>=301 && NR<=800' a.py",
  ]) {
    const excerpt = runShell(command, FIND_TARGET);
    assert.ok(excerpt.includes(TARGET), command);
    assertVerbatim(excerpt, APP);
    assert.match(excerpt, /of 500 lines shown; the output is file lines 301-800; /);
    const runExpand = (...args) => runThresh("expand", extractOutputId(excerpt), ...args);
    assert.match(runExpand("--lines", `${TARGET_LINE}`), /^@@ 609-609\ndef compute_backoff/);
    assert.match(runExpand("--lines", "5"), /line 5 is not in this output, which is file lines 301-800/);
    assert.match(runExpand(), /^@@ 301-800\n/);
    const section = runExpand("--intent", "load_comet_83");
    assertVerbatim(section, APP);
    const [, name, line] = section.match(/not shown: (load_\w+) (\d+)-/);
    assert.ok(APP.split("\n")[line - 1].startsWith(`def ${name}(`));
  }
  const excerpt = runShell("sed -n '301,1000p' a.py", "load_comet_83 and line 609");
  assert.ok(excerpt.includes(TARGET), excerpt);
});

test("unknown file positions are labelled, and an intent's line number is not answered by position", (t) => {
  const { runThresh, runShell } = createWorkspace(t, { "a.py": APP });
  const excerpt = runShell("tail -n 700 a.py", FIND_TARGET);
  assert.match(excerpt, /numbers are output lines, not file lines/);
  assert.match(
    runThresh("expand", extractOutputId(excerpt), "--lines", "3"),
    /numbers are output lines, not file lines/,
  );
  const expected = APP.split("\n").slice(-701).join("\n").trimEnd();
  assert.equal(runShell("tail -n 700 a.py", "load_comet_83 and line 609"), expected);
  assert.doesNotMatch(runShell("cat a.py", FIND_TARGET), /output lines/);
});

test("each block of several files is below its file's title", (t) => {
  const { runThresh, runShell } = createWorkspace(t, {
    "x.py": generateSource(60).replace("compute_backoff", "other"),
    "a.py": APP,
  });
  for (const [command, title] of [
    ["tail -n +1 x.py a.py", "==> a.py <=="],
    ["head -n 700 x.py a.py", "==> a.py <=="],
    ['for f in x.py a.py; do echo "== $f"; cat $f; done', "== a.py"],
    ['echo "File: x.py"; cat x.py; echo "File: a.py"; cat a.py', "File: a.py"],
  ]) {
    const output = runShell(command, FIND_TARGET);
    const titleOffset = output.indexOf(`\n${title}\n`);
    assert.ok(titleOffset >= 0 && titleOffset < output.indexOf(TARGET), `${command}\n${output}`);
    // A loop over files is returned in full, without an id.
    if (command.startsWith("for")) continue;
    const [header] = runThresh("expand", extractOutputId(output), "--lines", "500").split("\n");
    assert.ok(header.startsWith("@@ (after line ") && header.endsWith(`: ${title})`), header);
  }
});

test("overwritten states are counted in an excerpt and returned by expand", (t) => {
  const progress = "Fetching 10%\rFetching 60%\rFetching 100%";
  const log = buildLog().replace(FAILURE, `${progress}\n${FAILURE}`).replace("error:", "xx\b\berror:");
  const { runThresh, runShell } = createWorkspace(t, { "build.log": log });
  const excerpt = runShell("cat build.log; exit 1", WHY);
  assert.ok(excerpt.includes(`\nFetching 100%\n${FAILURE}\n`), excerpt);
  assert.match(excerpt, /\n@@ \(not shown: 3 overwritten states, at 300, 301\)\n/);
  const lineCount = excerpt.split("\n").filter((line) => !/^(@@|\[)/.test(line)).length;
  assert.match(excerpt, new RegExp(`\\[${lineCount - 2} of 601 lines shown in full`));
  assert.ok(
    runThresh("expand", extractOutputId(excerpt), "--lines", "300-301").includes(
      `${progress}\nsrc/parse.c:88:5: xx\b\b`,
    ),
  );
});

test("search hits stay complete however the command is spelled", (t) => {
  const { runShell } = createWorkspace(t, { "a.py": APP });
  const expected = runShell("grep -n def a.py", "all");
  for (const command of ["# find\ngrep -n def a.py", "cd .&&grep -n def a.py", "sh -c 'grep -n def a.py'"]) {
    assert.equal(runShell(command, FIND_TARGET), expected, command);
  }
});

test("expand reports a changed or deleted file, also for metadata without fingerprints", (t) => {
  for (const hasFingerprints of [true, false]) {
    const { cwd, runThresh, runShell } = createWorkspace(t, { "a.py": APP, "old.py": APP.replace("60)", "99)") });
    const ids = [runThresh("read", "a.py", "-i", FIND_TARGET), runShell("tail -n 700 a.py", FIND_TARGET)].map(
      extractOutputId,
    );
    for (const path of hasFingerprints ? [] : ids.map((id) => join(cwd, "thresh/originals", `${id}.json`))) {
      writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), fingerprints: undefined }));
    }
    const assertFirstLine = (expected) => {
      for (const id of ids) assert.match(runThresh("expand", id, "--lines", "1").split("\n")[0], expected);
    };
    assertFirstLine(/^@@ 1-1$/);
    utimesSync(join(cwd, "old.py"), 1000, 1000);
    renameSync(join(cwd, "old.py"), join(cwd, "a.py"));
    assertFirstLine(/; changed since: .*a\.py\]$/);
    rmSync(join(cwd, "a.py"));
    assertFirstLine(/; deleted or moved since: .*a\.py\]$/);
  }
});

test("in Pi: CR-separated rows, file line numbers, source files and a later edit", async (t) => {
  const files = { "work/a.py": APP, "work/b.py": generateSource(40), "work/mac.csv": ROWS.join("\r") };
  const { box, pi } = await startSession(t, { files });
  const csv = await pi.use("bash", { command: "cat mac.csv; echo; wc -l mac.csv", intent: "the row of customer_17" });
  assert.ok(csv.includes(ROWS[17]), csv);
  const complete = csv.includes("expand id=") ? await pi.use("expand", { id: extractOutputId(csv) }) : csv;
  assert.ok(complete.includes(ROWS.join("\r")));

  const excerpt = await pi.use("bash", { command: "sed -n '301,800p' a.py", intent: FIND_TARGET });
  assertVerbatim(excerpt, APP);
  const runExpand = () => pi.use("expand", { id: extractOutputId(excerpt), lines: "610" });
  assert.match(await runExpand(), /^@@ 610-610\n {4}return min\(2 \*\* attempt, 60\)/);
  await pi.use("edit", { path: "a.py", edits: [{ oldText: "attempt, 60", newText: "attempt, 90" }] });
  assert.match(await runExpand(), /^\[.*changed since: .*a\.py\]\n@@ 610-610\n/);

  await pi.use("bash", { command: "timeout 5 tail -n +1 b.py a.py", intent: "load_comet_83" });
  const { details } = box.readSessionEntries().findLast(({ message }) => message?.role === "toolResult").message;
  assert.deepEqual(
    details.thresh.files.map((path) => path.split("/").at(-1)),
    ["a.py", "b.py"],
  );
});
