import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertVerbatim, extractOutputId, generateSource, FIND_TARGET as intent, startSession } from "./fixtures.mjs";
import {
  assertExcerpt,
  generateFiles,
  overwrite,
  REFUSED,
  NO_FOLDING as settings,
  WRITTEN,
} from "./guard-fixtures.mjs";

const generateIdenticalFiles = (...names) =>
  Object.fromEntries(names.map((name) => [`work/${name}`, generateSource()]));

test("a write over a file seen only as an excerpt is refused, by any of its names and after a resume", async (t) => {
  const { box, pi, start } = await startSession(t, { settings, files: generateIdenticalFiles("a.py", "b.py", "c.py") });
  await pi.use("read", { path: "a.py", intent });
  await pi.use("bash", { command: "cat b.py", intent });
  await pi.use("bash", { command: "ln -s a.py link.py", intent: "success" });
  await pi.close();
  const resumed = start(["--continue"]);
  for (const path of ["a.py", join(box.cwd, "b.py"), "link.py"]) assert.match(await overwrite(resumed, path), REFUSED);
  assert.equal(readFileSync(join(box.cwd, "a.py"), "utf8"), generateSource());
  assert.match(await overwrite(resumed, "c.py"), WRITTEN);
});

test("cat counts in its usual forms, and text that a compaction removed no longer counts as seen", async (t) => {
  const files = generateIdenticalFiles("sub/a.py", "b.py", "c.py", "d.py", "sp ace.py", "old.py");
  const script = [{ has: "summarization assistant", text: "summary", times: "always" }];
  const { box, pi } = await startSession(t, {
    settings: { ...settings, compaction: { keepRecentTokens: 1 } },
    files,
    script,
  });
  await pi.use("read", { path: "old.py", intent: "all" });
  for (const command of ["cd sub && cat a.py", 'cat "$PWD/b.py" 2>/dev/null', "cat c.py d*.py", "cat 'sp ace.py'"]) {
    extractOutputId(await pi.use("bash", { command, intent }));
  }
  assert.ok((await pi.send({ type: "compact" })).success);
  await pi.use("read", { path: "old.py", intent });
  for (const path of ["sub/a.py", "b.py", "c.py", "d.py", `file://${box.cwd}/sp%20ace.py`, "old.py"]) {
    assert.match(await overwrite(pi, path), REFUSED, path);
  }
});

test("every way of reading the rest permits the write", async (t) => {
  const files = {
    ...generateIdenticalFiles("a.py", "b.py", "c.py"),
    "work/d.py": `\ufeff${generateSource().replaceAll("\n", "\r\n")}`,
  };
  const { pi } = await startSession(t, { settings, files });
  const readMethods = {
    "a.py": (path) => pi.use("read", { path, intent: "all" }),
    "b.py": (_, id) => pi.use("expand", { id }),
    "c.py": (path) => pi.use("bash", { command: `nl -ba ${path} | sed -n 1,900p`, intent: "all" }),
    async "d.py"(path) {
      await pi.use("read", { path, limit: 300, intent });
      assert.match(await overwrite(pi, path), /lines 301-/);
      await pi.use("edit", { path, edits: [{ oldText: "[:7]", newText: "[:8]\n    # checked" }] });
      await pi.use("read", { path, offset: 302, intent });
    },
  };
  for (const [path, readRest] of Object.entries(readMethods)) {
    const id = extractOutputId(await pi.use("read", { path, intent }));
    assert.match(await overwrite(pi, path), REFUSED);
    await readRest(path, id);
    assert.match(await overwrite(pi, path), WRITTEN, path);
  }
});

test("what the model wrote counts as seen, until someone else adds to it", async (t) => {
  const { box, pi } = await startSession(t, { settings });
  await pi.use("write", { path: "a.py", content: generateSource() });
  await pi.use("read", { path: "a.py", intent });
  assert.match(await pi.use("write", { path: "a.py", content: generateSource() }), WRITTEN);
  box.write("work/a.py", `def added_by_hand():\n    return 1\n\n${generateSource()}`);
  await pi.use("read", { path: "a.py", intent });
  assert.match(await overwrite(pi, "a.py"), /lines 1-2\)/);
});

test("any command that prints the file counts, also one that fails, and one that only runs it does not", async (t) => {
  const commands = {
    "a.log": "cat a.log missing.log",
    "b.py": "sed -n '1,900p' b.py",
    "c.py": "head -n 1000 c.py",
    "d.py": "cat {d,none}.py 2>/dev/null; true",
    "g.py": "D=$PWD; cat $D/g.py",
  };
  const { box, pi } = await startSession(t, {
    settings,
    // The output of a failed command is returned whole unless it exceeds Pi's size limit.
    files: { ...generateIdenticalFiles(...Object.keys(commands), "a.py", "ran.py"), "work/a.log": generateSource(700) },
  });
  for (const [path, command] of Object.entries(commands)) {
    extractOutputId(await pi.use("bash", { command, intent }));
    assert.match(await overwrite(pi, path), REFUSED, command);
  }
  box.write("work/ran.py", "unseen = 1\n");
  const others = ["true ran.py; cat a.py", "true head ran.py; cat a.py | awk '$1 != 0'"];
  for (const command of others) {
    extractOutputId(await pi.use("bash", { command, intent }));
    assert.match(await overwrite(pi, "ran.py"), WRITTEN, command);
    box.write("work/ran.py", "unseen = 1\n");
  }
});

test("a folded read expands with the file's own line numbers, and then counts as seen", async (t) => {
  const { box, pi } = await startSession(t, { files: generateIdenticalFiles("a.py") });
  await pi.use("read", { path: "a.py", intent: "all" });
  await pi.use("context", { action: "anchor", name: "read", summary: "Read it." });
  assert.match(await overwrite(pi, "a.py"), REFUSED);
  const [, id] = /read a\.py: ok id=(f-\w+)/.exec(JSON.stringify(box.requests.at(-1).body));
  const excerpt = await pi.use("expand", { id, intent });
  assert.match(excerpt, /^call: read\npath: a\.py\nintent: all\nresult:\n/);
  assertVerbatim(excerpt, generateSource());
  assert.match(await overwrite(pi, "a.py"), REFUSED);
  await pi.use("expand", { id });
  assert.match(await overwrite(pi, "a.py"), WRITTEN);
});

const PYTHON_CAT = (path) => `python3 -c "print(open('${path}').read())"`;

test("the guard holds after a command whose source has an unusual or unknown path", async (t) => {
  const commands = {
    "a.py": "timeout 5 cat a.py",
    "app/(auth)/b.py": "cat 'app/(auth)/b.py'",
    "c.py": 'name=$(ls | grep -o ^c); cat "$name.py"',
    "e.py": PYTHON_CAT("e.py"),
  };
  const { pi } = await startSession(t, { settings, files: generateFiles(...Object.keys(commands), "unrelated.py") });
  for (const [path, command] of Object.entries(commands)) {
    await assertExcerpt(pi.use("bash", { command, intent }));
    assert.match(await overwrite(pi, path), REFUSED, command);
  }
  assert.match(await overwrite(pi, "unrelated.py"), WRITTEN);
});

test("an output of unknown files is either whole or guarded, also once it is folded", async (t) => {
  const commands = {
    "a.py": "cat $(find . -name 'a.p?')",
    "b.py": "ls | grep ^b | xargs cat",
    "c.py": "awk 1 <(cat c.py)",
  };
  const files = generateFiles(...Object.keys(commands));
  const { pi } = await startSession(t, { files });
  for (const [path, command] of Object.entries(commands)) {
    const isWhole = (await pi.use("bash", { command, intent })) === files[`work/${path}`];
    if (!isWhole) assert.match(await overwrite(pi, path), REFUSED, command);
  }
  await pi.use("context", { action: "anchor", name: "read", summary: "Read them." });
  for (const path of Object.keys(commands)) assert.match(await overwrite(pi, path), REFUSED, path);
});

test("the guard holds after reformatted JSON and after search hits", async (t) => {
  const packages = Array.from({ length: 300 }, (_, index) => [`package_${index}`, { version: `1.${index}.0` }]);
  const files = {
    ...generateFiles("src/a.py", "other.py"),
    "work/f.json": JSON.stringify(Object.fromEntries(packages)),
  };
  const { pi } = await startSession(t, { settings, files });
  const command = "jq . f.json 2>/dev/null || python3 -m json.tool f.json";
  await assertExcerpt(pi.use("bash", { command, intent: "the version of package_150" }));
  assert.match(await overwrite(pi, "f.json"), REFUSED);
  await assertExcerpt(pi.use("bash", { command: "grep -rn '' src", intent }));
  assert.match(await overwrite(pi, "src/a.py"), REFUSED);
  assert.match(await overwrite(pi, "other.py"), WRITTEN);
});

test("the guard follows links, copies and renames, also after an edit", async (t) => {
  const cases = [
    ["real/a.py", "ln -s real linked", "linked/a.py"],
    ["b.py", "ln b.py hard.py", "hard.py"],
    ["c.py", "cp c.py copy.py", "copy.py"],
    ["d.py", "mv d.py moved.py && sed -i.bak 's/[a-z]/x/' moved.py", "moved.py"],
    ["e.py", `python3 -c "import os; os.rename('e.py', 'renamed.py')"; echo 'x = 1' >> renamed.py`, "renamed.py"],
    ["old/f.py", "mv old new", "new/f.py"],
    ["g.py", "true", "missing/../g.py"],
  ];
  const { pi } = await startSession(t, { settings, files: generateFiles(...cases.map(([path]) => path)) });
  for (const [path, command, newPath] of cases) {
    await assertExcerpt(pi.use("read", { path, intent }));
    await pi.use("bash", { command, intent: "all" });
    assert.match(await overwrite(pi, newPath), REFUSED, command);
  }
});

test("a file that read found under another spelling is guarded, or returned in full", async (t) => {
  const { box, pi } = await startSession(t, { settings, files: generateFiles("a b.py") });
  const fullText = readFileSync(join(box.cwd, "a b.py"), "utf8");
  const isWhole = (await pi.use("read", { path: "a\u00a0b.py", intent })).includes(fullText.trim());
  assert.match(await overwrite(pi, "a b.py"), isWhole ? WRITTEN : REFUSED);
});

test("an expired output still guards its file, and no other", async (t) => {
  const { box, pi, start } = await startSession(t, { settings, files: generateFiles("a.py", "b.py") });
  await assertExcerpt(pi.use("bash", { command: PYTHON_CAT("a.py"), intent }));
  await pi.close();
  rmSync(join(box.agentDir, "thresh/originals"), { recursive: true });
  const resumed = start(["--continue"]);
  assert.match(await overwrite(resumed, "a.py"), REFUSED);
  assert.match(await overwrite(resumed, "b.py"), WRITTEN);
});

test("a command may transform a guarded file, but not replace it with literal text", async (t) => {
  const { box, pi } = await startSession(t, { settings, files: generateFiles("sub/a.py", "b.py") });
  const runCommand = (command) => pi.use("bash", { command, intent: "all" });
  const readTarget = () => readFileSync(join(box.cwd, "sub/a.py"), "utf8");
  const fullText = readTarget();
  await assertExcerpt(pi.use("read", { path: "sub/a.py", intent }));
  for (const command of [
    "cat > sub/a.py <<EOF\npass\nEOF",
    "cd sub && cat <<'EOF' >a.py\npass\nEOF",
    "echo pass | tee sub/a.py",
    "printf 'pass\\n' > sub/a.py",
    ": > sub/a.py",
    "echo pass > draft && mv draft sub/a.py",
    "mv sub/a.py c.py; echo pass > c.py",
  ]) {
    assert.match(await runCommand(command), REFUSED, command);
  }
  assert.equal(readTarget(), fullText);
  for (const command of [
    "sed -i.bak s/attempt/retry/g sub/a.py",
    "sed s/60/90/ sub/a.py > draft && mv draft sub/a.py",
    "echo '# end' >> sub/a.py",
    "echo pass > new.py; echo pass > b.py",
  ]) {
    assert.equal(await runCommand(command), "(no output)", command);
  }
  assert.equal(readTarget(), `${fullText.replaceAll("attempt", "retry").replaceAll("60", "90")}# end\n`);
});

test("literal text that an earlier call wrote to another file may not be moved over a guarded file", async (t) => {
  const { box, pi } = await startSession(t, { settings, files: generateFiles("sub/a.py", "b.py") });
  const runCommand = (command) => pi.use("bash", { command, intent: "all" });
  const readTarget = () => readFileSync(join(box.cwd, "sub/a.py"), "utf8");
  const fullText = readTarget();
  await assertExcerpt(pi.use("read", { path: "sub/a.py", intent }));
  await overwrite(pi, "a.py");
  await runCommand("cat > first <<'EOF'\npass\nEOF");
  await runCommand("mv first draft");
  for (const command of [
    "mv a.py sub/a.py",
    "cp a.py sub && head sub/a.py",
    "cd sub && cp ../draft a.py",
    "mv draft second && mv second sub/a.py",
    "echo pass >> draft && mv draft sub/a.py",
  ]) {
    assert.match(await runCommand(command), REFUSED, command);
  }
  assert.equal(readTarget(), fullText);
  await pi.use("write", { path: "complete.py", content: `${fullText}# end\n` });
  for (const command of [
    "cp a.py b.py",
    "cp complete.py sub/a.py",
    "sed s/60/90/ sub/a.py > draft && mv draft sub/a.py",
    "sed s/handle/stream/ sub/a.py > a.py",
    "mv a.py sub/a.py",
  ]) {
    assert.equal(await runCommand(command), "(no output)", command);
  }
});

test("a write that keeps every unseen line is allowed, and a nested write is guarded", async (t) => {
  const { pi } = await startSession(t, {
    settings,
    files: generateIdenticalFiles("a.py"),
    args: ["--tools", "read,write,expand,codemode"],
  });
  await assertExcerpt(pi.use("read", { path: "a.py", intent }));
  const code = 'return await tools.write({ path: "a.py", content: "pass" })';
  assert.match(await pi.use("codemode", { code }), /Refused: you have not seen all of a\.py/);
  assert.match(
    await pi.use("write", { path: "a.py", content: generateSource().replace("attempt, 60", "attempt, 90") }),
    WRITTEN,
  );
});

test("a redacted line is unseen until a ranged read shows it", async (t) => {
  const token = `ghp_${"aB3dE5gH7jK9mN1pQ2sT4vW6yZ8bC0eF1hJ3"}`;
  const { pi } = await startSession(t, { settings, files: { "work/a.py": `TOKEN = "${token}"\n${generateSource()}` } });
  const id = extractOutputId(await assertExcerpt(pi.use("read", { path: "a.py", intent })));
  assert.ok(!(await pi.use("expand", { id })).includes(token));
  assert.match(await overwrite(pi, "a.py"), /\(lines 1-1\)/);
  await pi.use("read", { path: "a.py", limit: 1, intent });
  assert.match(await overwrite(pi, "a.py"), WRITTEN);
});
