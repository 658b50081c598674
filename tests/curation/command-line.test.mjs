import assert from "node:assert/strict";
import { execFile, spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { THRESH_BIN } from "../harness/thresh.mjs";
import {
  assertVerbatim,
  buildLog,
  extractOutputId,
  FAILURE,
  FIND_TARGET,
  generateSource,
  TARGET,
  WHY,
} from "./fixtures.mjs";
import { createWorkspace } from "./workspace.mjs";

test("run exits with the command's status, and expand returns its stdout and stderr in order", (t) => {
  const { thresh } = createWorkspace(t, { log: buildLog() });
  const run = thresh(["run", "--intent", WHY, "--", "sh", "-c", "cat log; echo one >&2; echo two; exit 7"]);
  assert.equal(run.status, 7);
  assert.ok(run.stdout.includes(FAILURE) && run.stdout.length < 2000);
  assert.match(
    thresh(["expand", extractOutputId(run.stdout.trim()), "--lines", "601-602"]).stdout,
    /^@@ 601-602\none\ntwo\n/,
  );
  assert.equal(thresh(["run", "-i", "x", "--", "sh", "-c", "kill -9 $$"]).status, 137);
  assert.equal(thresh(["run", "-i", "x", "--", "no-such-program"]).status, 127);
  assert.equal(thresh(["run", "-i", "x", "--", "echo", "$(date)", "--intent"]).stdout, "$(date) --intent\n");
});

test("run prints the output so far on SIGTERM, and terminates the command", (t) => {
  const { status, stdout } = createWorkspace(t).thresh([
    "run",
    "-i",
    WHY,
    "--",
    "sh",
    "-c",
    "echo $$; kill $PPID; exec sleep 600",
  ]);
  assert.equal(status, 143);
  assert.throws(() => process.kill(Number(stdout.match(/^\d+/)[0]), 0), /ESRCH/);
});

test("read and curate give the same excerpt, and an empty value means unknown", (t) => {
  const { thresh } = createWorkspace(t, { "app.py": generateSource() });
  const { stdout } = thresh(["read", "app.py", "--intent", FIND_TARGET]);
  assert.ok(stdout.includes(TARGET));
  assertVerbatim(stdout, generateSource());
  const piped = thresh(
    ["curate", "--intent", FIND_TARGET, "--path", "app.py", "--command", "", "--exit-code", ""],
    generateSource(),
  );
  const stripId = (excerpt) => excerpt.split("id=")[0];
  assert.equal(stripId(piped.stdout), stripId(stdout));
  assert.match(
    thresh(["expand", extractOutputId(stdout.trim()), "--intent", "load_comet_13"]).stdout,
    /def load_comet_13/,
  );
  assert.equal(thresh(["curate", "--intent", ""], generateSource()).stdout, generateSource());
  assert.equal(thresh(["curate", "--intent", WHY], "").stdout, "");
});

test("invalid arguments produce an error that names the cause", (t) => {
  const { thresh } = createWorkspace(t);
  const invalidInvocations = [
    [["read", "gone.py", "-i", "x"], /cannot read gone.py: No such file/],
    [["read", "*.missing", "-i", "x"], /no file in .* matches/],
    [["curate", "-i", "x", "--exit-code", "one"], /--exit-code takes a number/],
    [["expand", "o123456789012345"], /has expired/],
  ];
  for (const [args, message] of invalidInvocations) {
    const { status, stderr } = thresh(args, "");
    assert.equal(status, 1);
    assert.match(stderr, message);
  }
});

test("a closed pipe is not an error, and run does not wait for the command's background process", (t) => {
  const { options, thresh } = createWorkspace(t, { ".env": "A=1\n".repeat(100_000) });
  const piped = spawnSync(
    "bash",
    ["--norc", "-o", "pipefail", "-c", '"$THRESH_BIN" read .env -i A | head -1'],
    options,
  );
  assert.deepEqual([piped.status, piped.stdout, piped.stderr], [0, "A=1\n", ""]);
  const server = Number(thresh(["run", "-i", "the id", "--", "sh", "-c", "sleep 600 & echo $!"]).stdout);
  assert.ok(process.kill(server));
});

test("the oldest saved outputs are evicted at the size limit, and an oversized output is printed in full", (t) => {
  const { cwd, thresh } = createWorkspace(t, {
    "settings.json": JSON.stringify({ thresh: { expand: { maxMegabytes: 1 } } }),
  });
  const runCurate = (log) => thresh(["curate", "-i", WHY, "--exit-code", "1"], log).stdout;
  const ids = [1, 2, 3, 4].map((n) => extractOutputId(runCurate(buildLog(16_000, n)).trim()));
  assert.deepEqual(
    ids.map((id) => thresh(["expand", id, "--lines", "1"]).status),
    [1, 1, 0, 0],
  );
  assert.equal(runCurate(buildLog(50_000)), buildLog(50_000));
  assert.equal(readdirSync(join(cwd, "thresh/originals")).length, 5);
});

test("many processes share one usage log and one store", async (t) => {
  const env = { PI_CURATION_STATS_PATH: "elsewhere/ledger.jsonl", PI_SESSION_ID: "s" };
  const { cwd, options, thresh } = createWorkspace(t, { "app.py": generateSource() }, env);
  const runRead = () => promisify(execFile)(THRESH_BIN, ["read", "app.py", "-i", FIND_TARGET], options);
  const outputs = await Promise.all(Array.from({ length: 32 }, runRead));
  assert.equal(new Set(outputs.map(({ stdout }) => stdout)).size, 1);
  const { session, lifetime, unreadLines } = JSON.parse(thresh(["stats", "--json"]).stdout);
  assert.deepEqual([session.calls, lifetime.tools.read.cutCalls, unreadLines], [32, 32, 0]);
  assert.equal(lifetime.savedTokens, lifetime.stockTokens - lifetime.injectedTokens);

  const usageLog = join(cwd, env.PI_CURATION_STATS_PATH);
  writeFileSync(usageLog, `\ufeff${readFileSync(usageLog, "utf8").replaceAll("\n", "\r\n\r\n")}`);
  assert.deepEqual(JSON.parse(thresh(["stats", "--json"]).stdout), { session, lifetime, unreadLines });
});
