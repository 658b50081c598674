// The doctor's verdict on a settings file agrees with Pi's own loader.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { SettingsManager } from "@earendil-works/pi-coding-agent";
import { startSession } from "../curation/fixtures.mjs";
import { PI_CLI } from "../harness/run-pi.mjs";
import { createSandbox, THRESH_BIN } from "../harness/thresh.mjs";

const REJECTED = [
  ['{\n  // comment\n  "theme": "dark"\n}', /line 2 column 3 \(comments are not allowed\)/],
  ['{\r\n  "theme": "dark" /* comment */\r\n}', /line 2 column 19 \(comments are not allowed\)/],
  ['{\n  "theme": "dark",\n}', /trailing comma at line 3/],
  ["{} {}", /trailing characters/],
  ["\n", /EOF while parsing/],
  ["\ufeff\ufeff{}", /line 1 column 1/],
  [Buffer.from("\ufeff{}", "utf16le"), /line 1 column 1/],
  ["null", /not a JSON object/],
  ['"text"', /not a JSON object/],
];
const ACCEPTED = ["", "\ufeff{}\r\n", '{"a":"\\ud800","b":1e999}', Buffer.from('{"a":"caf\xe9"}', "latin1")];

test("/thresh names each settings file that Pi ignores, with the line and cause", async (t) => {
  const { box, pi } = await startSession(t, { args: ["--approve"] });
  assert.match(await pi.command("/thresh"), /No problems found\.$/);
  const countPiErrors = () => SettingsManager.create(box.cwd, box.agentDir).drainErrors().length;
  for (const path of ["agent/settings.json", "work/.pi/settings.json"]) {
    for (const [content, expected] of REJECTED) {
      box.write(path, content);
      const report = await pi.command("/thresh");
      assert.equal(countPiErrors(), 1, content);
      assert.match(report, new RegExp(`Problems\\n- .*${path} is .*Pi ignores every setting in it`));
      assert.match(report, expected);
    }
    for (const content of ACCEPTED) {
      box.write(path, content);
      assert.equal(countPiErrors(), 0, content);
      assert.match(await pi.command("/thresh"), /No problems found\.$/);
    }
  }
  for (const [content, expected] of [
    ["[]", /not a JSON object/],
    ['{"thresh":false}', /thresh in .* has to be an object/],
    ['{"thresh":{"expand":{"maxDays":3}}}', /Pi has not loaded\. Run \/reload/],
  ]) {
    box.write("agent/settings.json", content);
    assert.match(await pi.command("/thresh"), expected);
  }
  rmSync(join(box.agentDir, "settings.json"));
  mkdirSync(join(box.agentDir, "settings.json"));
  assert.match(await pi.command("/thresh"), /settings\.json cannot be read/);
});

test("a check that failed is reported as unknown, and an untrusted project's settings as ignored", async (t) => {
  const { pi } = await startSession(t, {
    args: ["--no-approve"],
    settings: { thresh: { curator: { model: 3 } } },
    files: { "work/.pi/settings.json": '{"thresh":{"expand":{"maxDays":3}}}' },
  });
  await pi.command("/thresh");
  const report = pi.notices().find((notice) => notice.includes("Features on"));
  assert.match(report, /\(ignored: the project is not trusted\)[\s\S]*Curator model +unknown\n/);
});

test("thresh doctor exits with 1 for an invalid settings file, of which Pi warns at start", async (t) => {
  const box = await createSandbox(t, { files: { "agent/settings.json": "// comment\n{}" } });
  mkdirSync(join(box.root, "bin"));
  symlinkSync(PI_CLI, join(box.root, "bin/pi"));
  const env = { ...box.env, PATH: `${box.root}/bin:${box.env.PATH}` };
  const { status, stdout } = spawnSync(THRESH_BIN, ["doctor"], { cwd: box.cwd, env, encoding: "utf8" });
  assert.match(stdout, /unknown\n\nProblems\n- .*agent\/settings\.json is not valid JSON: .* line 1 .*comments/);
  assert.equal(status, 1);
  assert.match((await box.rpc().close()).stderr, /Invalid settings file .*agent\/settings\.json/);
});
