// Saved outputs are deleted when they expire, and by purge.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startSession } from "../curation/fixtures.mjs";
import { createSandbox, THRESH_BIN, waitUntil } from "../harness/thresh.mjs";

const AGE_IN_DAYS = {
  "originals/o000000000000001": 31,
  "originals/o000000000000001.json": 31,
  "originals/o000000000000002.json": 1,
  "originals/.draft1": 1,
  "temporary/pi-1/o000000000000003": 31,
  "snapshots-v1/change-a.diff": 15,
  "snapshots-v1/objects/12/3456": 15,
  "originals/o000000000000004": 29,
  "originals/o000000000000004.json": 29,
  "temporary/pi-2/o000000000000005": 1,
  "snapshots-v1/change-b.diff": 13,
  "snapshots-v1/objects/ab/cdef": 13,
};
const ALL_PATHS = Object.keys(AGE_IN_DAYS);
const UNEXPIRED_PATHS = ALL_PATHS.slice(7);

function populateStore(box) {
  for (const [path, days] of Object.entries(AGE_IN_DAYS)) {
    box.write(`agent/thresh/${path}`, "x".repeat(1000));
    const seconds = Date.now() / 1000 - days * 86_400;
    utimesSync(join(box.agentDir, "thresh", path), seconds, seconds);
  }
}

const listRemaining = (box) => ALL_PATHS.filter((path) => existsSync(join(box.agentDir, "thresh", path)));
const runThresh = (box, ...args) => spawnSync(THRESH_BIN, args, { cwd: box.cwd, env: box.env, encoding: "utf8" });

test("a command deletes what has expired, and purge deletes the rest", async (t) => {
  const box = await createSandbox(t);
  assert.equal(runThresh(box, "purge").stdout, "Deleted 0 saved outputs (0 bytes).\n");
  populateStore(box);
  assert.match(runThresh(box, "expand", "o000000000000001").stderr, /has expired/);
  assert.deepEqual(listRemaining(box), UNEXPIRED_PATHS);
  assert.equal(runThresh(box, "purge").stdout, "Deleted 3 saved outputs (3.0 KB).\n");
  assert.deepEqual(listRemaining(box), ["snapshots-v1/objects/ab/cdef"]);
});

test("a longer maxDays applies even while the settings file is invalid", async (t) => {
  const box = await createSandbox(t, { settings: { thresh: { expand: { maxDays: 60 } } } });
  populateStore(box);
  runThresh(box, "stats");
  box.write("agent/settings.json", '// comment\n{ "thresh": { "expand": { "maxDays": 60 } } }');
  runThresh(box, "stats");
  assert.ok(listRemaining(box).includes("originals/o000000000000001"));
});

test("the engine deletes what has expired without saving anything, and /thresh purge deletes the rest", async (t) => {
  const { box, pi: first, start } = await startSession(t);
  await first.close();
  populateStore(box);
  const pi = start();
  assert.match(await pi.command("/thresh prge"), /unknown argument "prge"/);
  await waitUntil(() => listRemaining(box).length === UNEXPIRED_PATHS.length);
  assert.deepEqual(listRemaining(box), UNEXPIRED_PATHS);
  assert.equal(await pi.command("/thresh purge"), "Deleted 3 saved outputs (3.0 KB).");
  assert.deepEqual(listRemaining(box), ["snapshots-v1/objects/ab/cdef"]);
});
