// Recovery in one request when the model needs text that an excerpt or a fold withheld.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { FIND_TARGET as intent, startSession } from "./fixtures.mjs";
import { assertExcerpt, generateFiles, generateSource, overwrite, REFUSED, WRITTEN } from "./guard-fixtures.mjs";

const SETTINGS = "host = db.internal\nretry_limit = 17\ntimeout_seconds = 45\n";
const PASSWORD_LINE = 'password = "tr0ub4dor-Xk29"';
const createEdit = (path, ...oldTexts) => ({ path, edits: oldTexts.map((oldText) => ({ oldText, newText: "x" })) });
const foldAll = (pi) => pi.use("context", { action: "anchor", name: "base", summary: "read the files" });

/** Returns the blocks that are attached to `result`, after checking each against `text`. */
function parseVerifiedBlocks(result, text) {
  const lines = text.split(/\r?\n/);
  return result
    .split(/\n@@ /)
    .slice(1)
    .map((block) => {
      const [header, ...shown] = block.split("\n");
      const [first, last] = header.split("-").map(Number);
      assert.deepEqual(shown, lines.slice(first - 1, last));
      return shown.join("\n");
    });
}

test("a failed edit of an excerpted file returns the closest lines for each failing oldText", async (t) => {
  const text = generateSource("a").replaceAll("\n", "\r\n");
  const { pi } = await startSession(t, { files: { "work/a.py": text, ...generateFiles("unread.py") } });
  await assertExcerpt(pi.use("read", { path: "a.py", intent }));
  const definitions = text.split("\r\n").filter((line) => line.startsWith("def load_"));
  const [first, second, correct] = [definitions[40], definitions[150], definitions[90]];
  const misremember = (line) => line.replace("(", "(self, ");
  const result = await pi.use("edit", createEdit("a.py", misremember(first), correct, misremember(second)));
  assert.match(result, /^Could not find edits\[0\].*\nCurrent lines of a.py:\n/);
  const blocks = parseVerifiedBlocks(result, text);
  assert.deepEqual([blocks.length, blocks[0].includes(first), blocks[1].includes(second)], [2, true, true]);
  assert.match(await pi.use("edit", createEdit("a.py", first, second)), /^Successfully/);
  assert.doesNotMatch(await pi.use("edit", createEdit("unread.py", misremember(first))), /Current lines/);
});

test("lines attached to a failed edit or a refusal count as seen, and no secret is attached", async (t) => {
  const files = {
    "work/a.ini": SETTINGS,
    "work/b.ini": SETTINGS.replaceAll("=", ":"),
    "work/sub/c.ini": SETTINGS.replaceAll(" = ", "="),
    "work/login.ini": `user_name = administrator\n${PASSWORD_LINE}\n`,
    "work/.env": "DATABASE_NAME=inventory\n",
    ...generateFiles("large.py"),
  };
  const { box, pi } = await startSession(t, { files });
  for (const path of Object.keys(files)) await pi.use("read", { path: path.slice("work/".length), intent: "all" });
  await foldAll(pi);

  const editError = await pi.use("edit", createEdit("a.ini", "retry_limit = 3"));
  assert.deepEqual(parseVerifiedBlocks(editError, SETTINGS), [SETTINGS.trimEnd()]);
  assert.match(await overwrite(pi, "a.ini"), WRITTEN);

  const refusal = await overwrite(pi, "b.ini");
  assert.match(refusal, REFUSED);
  assert.deepEqual(parseVerifiedBlocks(refusal, files["work/b.ini"]), [files["work/b.ini"].trimEnd()]);
  assert.match(await overwrite(pi, "b.ini"), WRITTEN);

  const command = { command: "cd sub && echo pass > c.ini", intent: "success" };
  assert.match(await pi.use("bash", command), /^Refused: .*\nCurrent lines of sub\/c.ini:\n@@ 1-3\n/);
  await pi.use("bash", command);
  assert.equal(readFileSync(join(box.cwd, "sub/c.ini"), "utf8"), "pass\n");

  for (const path of ["large.py", "login.ini", ".env"]) assert.match(await overwrite(pi, path), /^Refused: .*limit\.$/);
  assert.match(await pi.use("edit", createEdit("login.ini", "user_name = admin;")), /password = "\[REDACTED\]"/);
  assert.doesNotMatch(await pi.use("edit", createEdit(".env", "DATABASE_NAME=x")), /inventory/);
  assert.match(await overwrite(pi, "login.ini"), REFUSED);
});

test("inline code and a command group that replace an excerpted file are refused", async (t) => {
  const { pi } = await startSession(t, { files: generateFiles("a.py") });
  await assertExcerpt(pi.use("read", { path: "a.py", intent }));
  for (const command of [
    "(echo pass; date) > a.py",
    "python3 - <<'E'\nopen('a.py', 'w').write('pass')\nE",
    `node -e "fs.writeFileSync('a.py', 'pass')"`,
  ])
    assert.match(await pi.use("bash", { command, intent: "success" }), REFUSED, command);
  const command = `node -e "fs.writeFileSync('a.py', fs.readFileSync('a.py', 'utf8').trim())"`;
  assert.doesNotMatch(await pi.use("bash", { command, intent: "success" }), REFUSED);
});

test("expand searches the folded calls by pattern or intent, and names each matching call", async (t) => {
  const files = { "work/settings.ini": SETTINGS, ...generateFiles("a.py", "b.py") };
  const { pi } = await startSession(t, { files });
  for (const path of ["a.py", "settings.ini", "b.py"]) await pi.use("read", { path, intent: "all" });
  await pi.use("bash", { command: "seq 500; echo migration 0042 was skipped", intent: "all" });
  await foldAll(pi);
  const searchCalls = (query) => pi.use("expand", { id: "f-all", ...query });
  const listSubjects = (result) =>
    [...result.matchAll(/^### (\w+ \S+?):? .*id=f-\w+$/gm)].map(([, subject]) => subject);

  const byPattern = await searchCalls({ pattern: "^retry_\\w+ = \\d+$" });
  assert.deepEqual(listSubjects(byPattern), ["read settings.ini"]);
  assert.match(byPattern, /\nretry_limit = 17\n/);
  assert.match(await pi.use("expand", { id: byPattern.match(/id=(f-\w+)/)[1] }), /timeout_seconds = 45/);

  const byIntent = await searchCalls({ intent: "which migration was skipped" });
  assert.deepEqual(listSubjects(byIntent), ["bash seq"]);
  assert.match(byIntent, /\nmigration 0042 was skipped\n/);
  assert.match(await searchCalls({ intent: "the retry limit" }), /### read settings.ini[^#]*retry_limit = 17/);

  const frequent = await searchCalls({ pattern: "def load_" });
  assert.deepEqual(listSubjects(frequent), ["read b.py", "read a.py"]);
  assert.ok(frequent.length < 2000);
  assert.match(await searchCalls({ pattern: "absent_name" }), /^\[matches in 0 of 4 folded calls/);
  assert.match(await searchCalls({ pattern: "(" }), /not a valid regular expression/);
});
