import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { THRESH_BIN } from "../harness/thresh.mjs";
import { extractOutputId, generateSource, runCalls, startSession, TARGET } from "./fixtures.mjs";

const PROJECT = {
  "src/retry.py": generateSource(),
  "src/client.py": "from retry import compute_backoff\n\ndef send(request):\n    sleep(compute_backoff(1))\n",
  "src/cookies.py":
    'class CookieJar:\n    """Stores cookies until they expire."""\n    def clear(self):\n        pass\n',
  "tests/test_cookies.py": "def test_cookies_expire():\n    jar = CookieJar()\n    assert not jar.cookies\n",
  "docs/cookies.md": "# Cookies\n\nCookies expire after a day.\nThe jar stores them.\n",
  ".github/workflows/ci.yml": "jobs:\n  test:\n    python-version: 3.14\n",
};
const listPaths = (result) => [...result.matchAll(/^### (.*)/gm)].map(([, path]) => path);
const addPrefix = (files) => Object.fromEntries(Object.entries(files).map(([path, text]) => [`work/${path}`, text]));

function createProject(t, files = PROJECT) {
  const root = mkdtempSync(join(tmpdir(), "thresh-directory-"));
  t.after(() => rmSync(root, { recursive: true }));
  for (const [path, text] of Object.entries(addPrefix(files))) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  const [cwd, env] = [join(root, "work"), { PI_CODING_AGENT_DIR: join(root, "agent") }];
  const run = (...args) => spawnSync(THRESH_BIN, args, { cwd, env, encoding: "utf8" });
  function thresh(...args) {
    const { status, stdout, stderr } = run(...args);
    assert.equal(status, 0, stderr);
    return stdout.trimEnd();
  }
  return { root, cwd, run, thresh, read: (intent, path = ".") => thresh("read", path, "--intent", intent) };
}

test("a name gets its definition first, and source precedes the other kinds unless they are requested", (t) => {
  const { read } = createProject(t);
  assert.ok(read("compute_backoff").startsWith(`### src/retry.py\n@@ 401-402\n${TARGET}\n`));
  const intents = ["how cookies expire", "tests for cookie expiry", "docs on cookies", "which Python does CI use"];
  assert.deepEqual(
    intents.map((intent) => listPaths(read(intent))[0]),
    ["src/cookies.py", "tests/test_cookies.py", "docs/cookies.md", ".github/workflows/ci.yml"],
  );
});

test("nothing matches an absent name or subject", (t) => {
  const { read } = createProject(t);
  for (const intent of ["computeShippingCost", "callers of send_invoice", "Kafka partition rebalancing"])
    assert.match(read(intent), /^\[Nothing matches in 6 files/);
});

test("every reference is shown or counted, and the pages show each one once", (t) => {
  const calls = Array.from({ length: 60 }, (_, n) => `value_${n} = compute_backoff(${n})\npass\n`).join("");
  const callers = Object.fromEntries(Array.from({ length: 6 }, (_, n) => [`src/job_${n}.py`, calls]));
  const { read, thresh } = createProject(t, { ...PROJECT, ...callers, "src/other.py": "compute_backoff_v2()\n" });
  const pages = [read("callers of compute_backoff")];
  const countShown = (page) => page.split("\n").filter((line) => /compute_backoff(\(|$)/.test(line)).length;
  const omittedCounts = [...pages[0].matchAll(/^@@ \((\d+) not shown\)/gm)].map(([, count]) => Number(count));
  assert.equal(listPaths(pages[0])[0], "src/retry.py");
  assert.ok(omittedCounts.length > 1);
  assert.equal(countShown(pages[0]) + omittedCounts.reduce((a, b) => a + b), 363);
  while (pages.at(-1).includes("expand id=")) pages.push(thresh("expand", extractOutputId(pages.at(-1))));
  assert.equal(countShown(pages.join("\n")), 363);
  assert.match(pages.at(-1), /363 lines in 8 files, all shown/);
});

test("no intent gives a map", (t) => {
  const { read, thresh, run } = createProject(t);
  for (const map of [thresh("read", "."), read("how is this organised?")]) {
    assert.match(map, /^src\/ \(3 files\)$/m);
    assert.match(map, /^### src\/cookies.py\n@@ \(4 lines: CookieJar:1, clear:3\)$/m);
  }
  assert.match(run("read", "src/retry.py").stderr, /--intent <TEXT> is required for a file/);
});

test("a glob narrows the search, and a file whose name resembles one is read as a file", (t) => {
  const { read, run } = createProject(t, { ...PROJECT, "app/[id]/page.py": "CookieJar()\n", "[a].md": "text\n" });
  assert.deepEqual(listPaths(read("cookies", "*.md")), ["docs/cookies.md"]);
  assert.deepEqual(listPaths(read("cookies", "tests/**/*.py")), ["tests/test_cookies.py"]);
  assert.deepEqual(listPaths(read("CookieJar", "app/[id]/*.py")), ["app/[id]/page.py"]);
  assert.match(read("cookies", "docs"), /^### cookies.md\n.*paths are relative to .*docs\]$/s);
  assert.equal(read("cookies", "[a].md"), "text");
  assert.match(run("read", "src/[", "-i", "x").stderr, /unclosed character class/);
});

test("ignored, binary, generated, linked and secret files are skipped, and secrets are redacted", (t) => {
  const use = "connect_database()\n";
  const { root, cwd, read } = createProject(t, {
    ".gitignore": "build/\n",
    "build/out.py": use,
    "node_modules/a/index.js": use,
    "data.bin": `\0${use}`,
    "schema.py": `# Code generated by protoc. DO NOT EDIT.\n${use}`,
    "bundle.js": `${"a();".repeat(2000)}${use}`,
    ".env": `HOOK=${use}`,
    "../outside/private.py": use,
    "db.py": 'def connect_database():\n    DB_PASSWORD = "swordfish"\n    return DB_PASSWORD\n',
  });
  symlinkSync(join(root, "outside"), join(cwd, "linked"), "junction");
  symlinkSync(join(root, "outside/private.py"), join(cwd, "linked.py"));
  for (const result of [read("connect_database"), read("uses of connect_database")]) {
    assert.deepEqual(listPaths(result), ["db.py"]);
    assert.match(result, /^\[Secrets in this output are redacted\]\n.*DB_PASSWORD = "\[REDACTED\]"/s);
  }
  const entries = readdirSync(join(root, "agent"), { recursive: true, withFileTypes: true });
  for (const file of entries.filter((entry) => entry.isFile()))
    assert.doesNotMatch(readFileSync(join(file.parentPath, file.name), "utf8"), /swordfish/);
});

test("CRLF and a byte order mark do not change the result", (t) => {
  const convert = ([path, text]) => [path, `\ufeff${text.replaceAll("\n", "\r\n")}`];
  const projects = [PROJECT, Object.fromEntries(Object.entries(PROJECT).map(convert))];
  const [expected, actual] = projects.map((files) =>
    createProject(t, files)
      .read("CookieJar")
      .replace(/id=\w+/, ""),
  );
  assert.equal(actual, expected);
});

test("in Pi, read takes a directory, expand continues it, and other errors stay Pi's", async (t) => {
  const { box, pi } = await startSession(t, { files: addPrefix(PROJECT) });
  const first = await pi.use("read", { path: ".", intent: "how a path is opened and loaded" });
  const id = extractOutputId(first);
  const pages = [first, await pi.use("expand", { id }), await pi.use("expand", { id })];
  const definitions = pages.map((page) => page.match(/^def load_\w+/gm));
  assert.equal(new Set(definitions.flat()).size, definitions.flat().length);
  assert.ok(definitions.every((names) => names.length > 5));
  assert.match(await pi.use("expand", { id, intent: "CookieJar" }), /^### src\/cookies.py\n@@ 1-4\n/);
  assert.match(await pi.use("expand", { id, lines: "1-5" }), /read that file with offset and limit/);
  assert.match(await pi.use("read", { path: "src" }), /Map of 3 files/);
  assert.match(await pi.use("read", { path: "missing.py", intent: "x" }), /ENOENT/);
  assert.match(await pi.use("read", { path: "*.java", intent: "x" }), /no file in .* matches/);
  assert.match(JSON.stringify(box.requests[0].body.tools), /Given a directory or glob/);
});

test("the write guard protects a file that a directory read showed in part", async (t) => {
  const calls = [
    ["read", { path: "src", intent: "compute_backoff" }],
    ["write", { path: "src/retry.py", content: "pass\n" }],
    ["read", { path: "src", intent: "CookieJar" }],
    ["write", { path: "src/cookies.py", content: "pass\n" }],
  ];
  const { results } = await runCalls(t, calls, { files: addPrefix(PROJECT) });
  assert.match(results[1], /^Refused: you have not seen all of src\/retry.py/);
  assert.match(results[3], /^Successfully wrote/);
});
