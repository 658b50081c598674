// Cases in which Thresh must return exactly the baseline, the result of stock Pi.
import assert from "node:assert/strict";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { buildLog, FIND_TARGET, generateSource, runCalls, WHY } from "./fixtures.mjs";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const intent = FIND_TARGET;
const secrets = `${Array.from({ length: 900 }, (_, n) => `KEY_${n}=value-${n * 7919}\n`).join("")}DB_URL=hunter2\n`;
const files = {
  "work/app.py": generateSource(),
  "work/small.py": generateSource(2),
  "work/AGENTS.md": generateSource(),
  "work/skills/x/SKILL.md": generateSource(),
  "work/.env": secrets,
  "work/dot.png": Buffer.from(PIXEL, "base64"),
  "work/build.log": buildLog(),
};

test("short, ranged, whole-intent, instruction and secret outputs equal the baseline", async (t) => {
  const calls = [
    ["read", { path: "small.py", intent }],
    ["read", { path: "app.py", offset: 2, intent }],
    ["read", { path: "app.py", limit: 700, intent }],
    ["read", { path: "app.py" }],
    ["read", { path: "app.py", intent: "all" }],
    ["read", { path: "app.py", intent: "review this file before rewriting it" }],
    ["read", { path: "dot.png", intent }],
    ["read", { path: "AGENTS.md", intent }],
    ["read", { path: "skills/x/SKILL.md", intent }],
    ["bash", { command: "cat AGENTS.md", intent }],
    ["read", { path: ".env", intent: "DB_URL" }],
    ["bash", { command: "cat .env", intent: "DB_URL" }],
    ["bash", { command: "ln -s .env linked", intent: "success" }],
    ["read", { path: "linked", intent: "DB_URL" }],
    ["bash", { command: "grep -n 'def ' app.py", intent }],
    ["bash", { command: "exit 4", intent: WHY }],
  ];
  const settings = { thresh: { context: { enabled: false }, curator: { model: "fake/small" } } };
  const [thresh, baseline] = await Promise.all([
    runCalls(t, calls, { files, settings }),
    runCalls(t, calls, { files, settings: { packages: [] } }),
  ]);
  const listResults = (box) => box.messages().map(({ content, details, isError }) => ({ content, details, isError }));
  assert.deepEqual(listResults(thresh), listResults(baseline));
  assert.ok(!existsSync(join(thresh.agentDir, "thresh/originals")), "nothing was saved");
  assert.ok(thresh.requests.every(({ body }) => body.model === "main"));
});

const read = [["read", { path: "app.py", intent }]];

test("nothing is omitted if expand is inactive or curation is disabled for the tool", async (t) => {
  for (const options of [{ args: ["--tools", "read"] }, { settings: { thresh: { curation: { read: false } } } }]) {
    assert.deepEqual((await runCalls(t, read, { files, ...options })).results, [generateSource()]);
  }
});

test("nothing is omitted if the output cannot be saved, and the user is warned once", async (t) => {
  const { results, stderr } = await runCalls(t, [...read, ...read], { files: { ...files, "agent/thresh": "a file" } });
  assert.deepEqual(results, [generateSource(), generateSource()]);
  assert.equal(stderr.match(/cannot save the output/g).length, 1);
});

test("a codemode script gets the whole output", async (t) => {
  const code = `const text = await tools.read({ path: "app.py", intent: "${intent}" }); return text.length;`;
  const box = await runCalls(t, [["codemode", { code }]], { files, args: ["--tools", "read,expand,codemode"] });
  assert.match(box.results[0], new RegExp(`\\b${generateSource().length}\\b`));
  assert.ok(!existsSync(join(box.agentDir, "thresh/originals")));
});

const formatHelloCommand = (version) => `echo '{"jsonrpc":"2.0","method":"hello","params":{"version":"${version}"}}'`;
const version = /BUILD = "(.+)"/.exec(
  readFileSync(new URL("../../extension/generated/definitions.ts", import.meta.url)),
)[1];
const brokenEngines = {
  missing: [undefined, /cannot start/],
  "of another version": [`${formatHelloCommand("0.0.0")}; cat >/dev/null`, /is version 0\.0\.0/],
  "killed mid-call": [`${formatHelloCommand(version)}; read line; kill -9 $$`, /SIGKILL/],
};

for (const [fault, [script, notice]] of Object.entries(brokenEngines)) {
  test(`with the engine ${fault}, calls return Pi's result and run once`, async (t) => {
    const command = "echo run >> runs; cat build.log";
    const directory = mkdtempSync(join(tmpdir(), "thresh-engine-"));
    t.after(() => rmSync(directory, { recursive: true }));
    const THRESH_BIN = join(directory, "thresh");
    if (script) writeFileSync(THRESH_BIN, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    const box = await runCalls(t, [["bash", { command, intent: WHY }], ...read], { files, env: { THRESH_BIN } });
    assert.deepEqual(box.results, [buildLog(), generateSource()]);
    assert.equal(readFileSync(join(box.cwd, "runs"), "utf8"), "run\n");
    assert.match(box.stderr, notice);
    assert.equal(box.stderr.trim().split("\n").length, 1, box.stderr);
  });
}
