// What an excerpt holds whatever the scores, through the real binary. Most texts exceed Pi's limit, so they are cut.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { generateSource } from "./fixtures.mjs";
import { createWorkspace } from "./workspace.mjs";

const repeatText = (count, format) => Array.from({ length: count }, (_, index) => format(index)).join("");
const encodeBlob = (count) =>
  Buffer.concat(Array.from({ length: count }, (_, index) => createHash("sha256").update(`${index}`).digest())).toString(
    "base64",
  );

function curateText(t, { text, intent, command = "", path = "", exitCode = 0 }) {
  const options = ["--intent", intent, "--command", command, "--path", path, "--exit-code", `${exitCode}`];
  const { stdout } = createWorkspace(t).thresh(["curate", ...options], text);
  assert.ok(stdout.startsWith("@@ ") && stdout.length * 3 < Math.min(text.length, 51200), stdout.slice(0, 2000));
  return stdout;
}

for (const [tool, formatHeading, indentation] of [
  ["eslint", (path) => `\n${path}`, "  "],
  ["pylint", (path) => `************* Module ${path}`, ""],
  ["phpcs", (path) => `\nFILE: ${path}\n${"-".repeat(40)}`, " "],
  ["ktlint", (path) => path, ""],
]) {
  test(`an error of ${tool} follows the heading of its own file`, (t) => {
    const formatWarning = (line) => `${indentation}${line + 1}:7  warning  'g' is never used  no-unused-vars\n`;
    const formatFile = (index) =>
      `${formatHeading(`src/unit${index}.js`)}\n${repeatText(12, formatWarning)}` +
      (index === 77 ? `${indentation}20:3  error  'totl' is not defined  no-undef\n` : "");
    const text = repeatText(200, formatFile);
    const excerpt = curateText(t, { text, intent: "lint errors", command: `npx ${tool} src`, exitCode: 1 });
    assert.ok(excerpt.includes("totl"), excerpt);
    assert.equal(
      excerpt
        .slice(0, excerpt.indexOf("totl"))
        .match(/unit\d+/g)
        .at(-1),
      "unit77",
    );
  });
}

const formatNote = (index) => (index === 123 ? "disk quota exceeded" : "none");
const formatFields = (format) => repeatText(14, (index) => format(`field_${index}`, "x".repeat(30)));
const RECORD_FORMATS = {
  "psql -x": (n) =>
    `-[ RECORD ${n} ]-----\nid       | ${n}\nname     | job-${n}\n${formatFields((key, value) => `${key} | ${value}\n`)}note     | ${formatNote(n)}\n`,
  mysql: (n) =>
    `****** ${n}. row ******\n        id: ${n}\n      name: job-${n}\n${formatFields((key, value) => `${key.padStart(10)}: ${value}\n`)}      note: ${formatNote(n)}\n`,
  "kubectl describe pods": (n) =>
    `Name:  job-${n}\n${formatFields((key, value) => `${key}:  ${value}\n`)}Events:\n  Note:  ${formatNote(n)}\n\n\n`,
  "helm template .": (n) =>
    `---\napiVersion: v1\nkind: Job\nmetadata:\n  name: job-${n}\nspec:\n${formatFields((key, value) => `  ${key}: ${value}\n`)}  note: ${formatNote(n)}\n`,
  "kubectl get jobs -o yaml": (n) =>
    `- apiVersion: v1\n  metadata:\n    name: job-${n}\n  spec:\n${formatFields((key, value) => `    ${key}: ${value}\n`)}    note: ${formatNote(n)}\n`,
  "docker inspect": (n) =>
    `${n ? "" : "[\n"}  {\n${formatFields((key, value) => `    "${key}": "${value}",\n`)}    "Name": "job-${n}",\n    "Size": 1,\n    "State": {\n${formatFields((key, value) => `      "${key}": "${value}",\n`)}      "Note": "${formatNote(n)}"\n    }\n  },\n`,
};
for (const [command, formatRecord] of Object.entries(RECORD_FORMATS)) {
  test(`a field printed by ${command} comes with the name of its record`, (t) => {
    const excerpt = curateText(t, { text: repeatText(200, formatRecord), intent: "the disk quota message", command });
    assert.match(excerpt, /job-123\b[\s\S]*disk quota exceeded/);
  });
}

for (const preamble of [
  "sep=,\r\n",
  "\ufeffOrders of March\r\n\r\n",
  "Orders,,,\r\n,,,\r\n",
  "# exported\r\n# by hand\r\n",
]) {
  test(`a row comes with the header row below ${JSON.stringify(preamble)}, and with the row that differs`, (t) => {
    const formatRow = (n) => `${n},${n === 900 ? "zanzibar" : "acme"},${n % 97}.50,${n === 1500 ? "void" : "paid"}\r\n`;
    const text = `${preamble}number,customer,amount,state\r\n${repeatText(3000, formatRow)}`;
    const excerpt = curateText(t, { text, intent: "the zanzibar order", path: "orders.csv" });
    assert.match(excerpt, /number,customer,amount,state[\s\S]*900,zanzibar[\s\S]*1500,acme,45.50,void/);
  });
}

test("a passing run keeps the summary of every target that ran tests", (t) => {
  const formatTarget = (count, index) =>
    `     Running tests/part${index}.rs (target/debug/part${index})\n\nrunning ${count} tests\n` +
    `${repeatText(count, (n) => `test case_${n} ... ok\n`)}\ntest result: ok. ${count} passed; 0 failed; 0 ignored\n\n`;
  const text = [1200, 900, 31, 0, 0, 0, 0, 0, 0].map(formatTarget).join("");
  const excerpt = curateText(t, { text, intent: "did the tests pass", command: "cargo test" });
  assert.match(excerpt, /1200 passed[\s\S]*900 passed[\s\S]*31 passed/);
});

test("a stream of JSON events keeps its failure and the output of the failed test", (t) => {
  const formatEvent = (Action, n, Output) =>
    `${JSON.stringify({ Action, Package: "shop", Test: `Test${n}`, Output })}\n`;
  const formatTest = (n) =>
    formatEvent("run", n) +
    (n === 400 ? formatEvent("output", n, "cart_test.go:9: got 3\n") + formatEvent("fail", n) : formatEvent("pass", n));
  const text = repeatText(1200, formatTest);
  const excerpt = curateText(t, { text, intent: "did Test77 pass", command: "go test -json | cat" });
  assert.match(excerpt, /got 3[\s\S]*"fail"/);
});

test("a large git status keeps its state", (t) => {
  const state = "You are currently rebasing branch 'topic' on '1a2b3c4'.";
  const files = repeatText(2500, (n) => `\tmodified:   ${n === 700 ? "src/zanzibar" : `lib/unit${n}`}.py\n`);
  const text = `interactive rebase in progress; onto 1a2b3c4\nNo commands remaining.\n${state}\n\nChanges to be committed:\n${files}`;
  assert.ok(curateText(t, { text, intent: "is zanzibar staged", command: "git status" }).includes(state));
});

test("the failure that differs is shown among identical ones", (t) => {
  const formatTest = (n) =>
    `____ test_case_${n} ____\n\n    def test_case_${n}(database):\n>       database.connect()\n` +
    `E       ${n === 211 ? "KeyError: no such region" : "ConnectionError: connection refused by the server"}\n\n`;
  const text = `${repeatText(400, formatTest)}==== 400 failed in 3.1s ====\n`;
  const excerpt = curateText(t, { text, intent: "why do the tests fail", command: "pytest", exitCode: 1 });
  assert.match(excerpt, /____ test_case_211 ____[^_]*(test_case_211[^_]*)?KeyError: no such region/);
});

test("encoded data is replaced by a note, unless the intent asks for it", (t) => {
  const blob = encodeBlob(30);
  const text = `${generateSource(800)}def draw_logo():\n    image = "${blob}"\n    return render(image)\n`;
  const excerpt = curateText(t, { text, intent: "the draw_logo function", path: "app.py" });
  assert.match(excerpt, /image = "\n@@ \(not shown: 1280 bytes of encoded data, at 3206-3206\)\n@@ 3207-3207\n/);
  assert.ok(curateText(t, { text, intent: "the base64 in draw_logo", path: "app.py" }).includes(blob));
});

test("the notes of a large search are smaller than its hits", (t) => {
  const formatHit = (n) => `src/package${n}/module${n}.py:3:    ${n % 100 ? "load(path)" : "load(zanzibar)"}\n`;
  const text = repeatText(3000, formatHit);
  const lines = curateText(t, { text, intent: "the zanzibar call", command: "grep -rn load src" }).split("\n");
  const measureLines = (isNote) => lines.filter((line) => line.startsWith("@@ (") === isNote).join("").length;
  assert.ok(measureLines(true) <= measureLines(false), lines.join("\n"));
});

test("a table inside a log keeps its header row and the row that differs", (t) => {
  const formatRow = (n) => `shop/unit${n}.py      20      ${n === 800 ? "7    65%   18-24" : "0   100%"}\n`;
  const header = "Name               Stmts   Miss  Cover   Missing";
  const text = `collected 9 items\n\n${header}\n${"-".repeat(48)}\n${repeatText(2100, formatRow)}\n9 passed in 1s\n`;
  const excerpt = curateText(t, { text, intent: "the coverage of unit33.py", command: "pytest --cov" });
  assert.ok(excerpt.includes(header) && excerpt.includes(formatRow(800)), excerpt);
});
