// `expand` with a regular expression, and its notices for searches.
import assert from "node:assert/strict";
import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { buildLog, extractOutputId, FAILURE, FIND_TARGET, generateSource, startSession, WHY } from "./fixtures.mjs";
import { createWorkspace } from "./workspace.mjs";

/** Saves `text`, which must exceed Pi's limit, and returns a function that expands it. */
function saveOutput(t, text) {
  const { thresh } = createWorkspace(t);
  const id = extractOutputId(thresh(["curate", "--intent", "all"], text).stdout.trim());
  return (...options) => {
    const { stdout, stderr } = thresh(["expand", id, ...options]);
    return (stdout + stderr).replace(id, "ID");
  };
}

test("a pattern returns the matching lines with context and a count, also with a BOM and CRLF", (t) => {
  const expand = saveOutput(t, `\ufeff${buildLog(3000).replaceAll("\n", "\r\n")}`);
  assert.equal(
    expand("--pattern", "^CC.*_(0|70)\\.o$").replace(/[\r\ufeff]/g, ""),
    `@@ 1-2
CC build/obj/unit_0.o
CC build/obj/unit_1.o
@@ 70-72
CC build/obj/unit_69.o
CC build/obj/unit_70.o
CC build/obj/unit_71.o
[5 of 3000 lines shown; 2 matching lines; expand id=ID]
`,
  );
  assert.equal(expand("--pattern", "^$"), "[0 of 3000 lines shown; 0 matching lines; expand id=ID]\n");
  assert.match(expand("--pattern", "unit_7", "--lines", "1-100"), /; 11 matching lines;/);
  assert.match(expand("--pattern", "unit_(7"), /pattern is not a valid regular expression[\s\S]*unclosed group/);
});

for (const [name, separator] of [
  ["many lines", "\n"],
  ["one long line", " "],
]) {
  test(`the pages of a pattern in ${name} hold every match and fit Pi's limits`, (t) => {
    const items = Array.from({ length: 9000 }, (_, n) => (n % 6 ? `filler ${"é".repeat(30)}` : `<item${n}>`));
    const expand = saveOutput(t, items.join(separator));
    const found = new Set();
    let pageCount = 0;
    for (let lines = "1-"; lines; pageCount++) {
      const page = expand("--pattern", "<item\\d+>", "--lines", lines);
      assert.ok(Buffer.byteLength(page) <= 51200 && page.split("\n").length <= 2000);
      if (pageCount === 0 && separator === "\n") assert.match(page, /; 1500 matching lines;/);
      for (const [item] of page.matchAll(/<item\d+>/g)) found.add(item);
      lines = page.match(/expand lines="(.*)"/)?.[1];
    }
    assert.ok(pageCount > 1);
    assert.equal(found.size, 1500);
  });
}

test("the expand tool takes a pattern in Pi", async (t) => {
  const { use } = (await startSession(t, { files: { "work/build.log": buildLog(3000) } })).pi;
  const id = extractOutputId(await use("bash", { command: "cat build.log; exit 2", intent: WHY }));
  const result = await use("expand", { id, pattern: "(?i)ERROR", lines: "", intent: "" });
  assert.ok(result.includes(`@@ 1499-1501\nCC build/obj/unit_1498.o\n${FAILURE}\n`), result);
  assert.match(await use("expand", { id, pattern: "[" }), /not a valid regular expression/);
});

test("an expansion of a recursive search names the shown files that have changed", (t) => {
  const { cwd, thresh } = createWorkspace(t, { "app/src/a.py": generateSource(600), "app/src/b.py": "pass\n" });
  const { stdout } = thresh(["run", "-i", FIND_TARGET, "--", "sh", "-c", "cd app && grep -rn '' src"]);
  const id = extractOutputId(stdout.trim());
  const expand = (pattern) => thresh(["expand", id, "--pattern", pattern]).stdout;
  assert.match(expand("compute_backoff"), /^@@ /);
  appendFileSync(join(cwd, "app/src/a.py"), "# edited\n");
  rmSync(join(cwd, "app/src/b.py"));
  assert.match(expand("compute_backoff"), /^\[This is the text of the earlier call; changed since: \S+a\.py\]\n/);
  assert.match(expand("pass"), /deleted or moved since: \S+b\.py\]\n/);
});

test("the lines that a filter prints from one file are labelled as output lines", (t) => {
  const { thresh } = createWorkspace(t, { "a.py": generateSource(900) });
  const { stdout } = thresh(["run", "-i", FIND_TARGET, "--", "grep", "-v", "^$", "a.py"]);
  assert.match(stdout, /numbers are output lines/);
  assert.match(thresh(["expand", extractOutputId(stdout.trim()), "--lines", "5"]).stdout, /numbers are output lines/);
});
