// Over generated command lines, run by bash and curated in the real Pi: no overwrite deletes a withheld line.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { FIND_TARGET as intent, runCalls } from "./fixtures.mjs";
import { generateSource, isExcerpt, REFUSED, WRITTEN } from "./guard-fixtures.mjs";

const SEED = Number(process.env.GUARD_SEED ?? 12);
const CASE_COUNT = 48;

const quoteSingle = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const NAMES = ["a.py", "sp ace.py", "(auth)/f.py", "[id].py", "it's.py", "größe.py", "a&b;c.py", "$x.py"];
const QUOTINGS = [
  quoteSingle,
  (path) => `"${path.replaceAll("$", "\\$")}"`,
  (path) => path.replace(/[^\w./\P{ASCII}]/gu, "\\$&"),
  (path) => `"$PWD"/${quoteSingle(path)}`,
  (path) => `"$(find ${path.split("/")[0]} -type f)"`,
];
const PRINTERS = [
  (word) => `cat ${word}`,
  (word) => `cat -n ${word}`,
  (word) => `cat < ${word}`,
  (word) => `nl -ba ${word}`,
  (word) => `head -n 400 ${word}`,
  (word) => `tail -n +20 ${word}`,
  (word) => `sed -n '30,450p' ${word}`,
  (word) => `awk '{ print NR ": " $0 }' ${word}`,
  (word) => `grep -Hn '' ${word}`,
  (word) => `perl -pe 1 ${word}`,
  (word) => `python3 -c 'import sys; print(open(sys.argv[1]).read())' ${word}`,
  (word) => `printf '%s\\0' ${word} | xargs -0 cat`,
  (word) => `f=${word}; cat "$f"`,
  (word) => `while IFS= read -r line; do echo "$line"; done < ${word}`,
];
const WRAPPERS = [
  (command) => command,
  (command) => `timeout 5 bash -c ${quoteSingle(command)}`,
  (command) => `# show it\n${command}`,
  (command) => `true&&${command}`,
  (command) => `(${command}) 2>&1 | cat`,
  (command) => `show() { ${command}; }; show`,
  (command) => `eval ${quoteSingle(command)}`,
];
const RENAMES = [
  undefined,
  undefined,
  (from, to) => `mv ${from} ${to}`,
  (from, to) => `mv ${from} ${to} && echo 'edited = 1' >> ${to}`,
  (from, to) => `ln ${from} ${to}`,
  (from, to) => `ln -s "$PWD"/${from} ${to}`,
  (from, to) => `perl -e 'rename $ARGV[0], $ARGV[1]' ${from} ${to}`,
];
const OVERWRITES = [
  (path) => ["write", { path, content: "pass\n" }],
  (path) => ["bash", { command: `cat > ${quoteSingle(path)} <<'EOF'\npass\nEOF`, intent: "all" }],
];

function generateCases() {
  let state = SEED;
  function pickRandom(options) {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return options[Math.floor((state / 2 ** 32) * options.length)];
  }
  return Array.from({ length: CASE_COUNT }, (_, index) => {
    const path = `case${index}/${pickRandom(NAMES)}`;
    const command = pickRandom(WRAPPERS)(pickRandom(PRINTERS)(pickRandom(QUOTINGS)(path)));
    const rename = pickRandom(RENAMES)?.(quoteSingle(path), `renamed${index}.py`);
    const finalPath = rename ? `renamed${index}.py` : path;
    const calls = [
      ["bash", { command, intent }],
      ["bash", { command: rename ?? "true", intent: "all" }],
      pickRandom(OVERWRITES)(finalPath),
    ];
    return { path, finalPath, calls, content: generateSource(`case${index}`, 120) };
  });
}

test("no overwrite deletes a line that Thresh withheld", async (t) => {
  const cases = generateCases();
  const files = Object.fromEntries(cases.map(({ path, content }) => [`work/${path}`, content]));
  files["work/unrelated.py"] = generateSource("unrelated");
  const calls = [...cases.flatMap(({ calls }) => calls), OVERWRITES[0]("unrelated.py")];
  const box = await runCalls(t, calls, { files, timeoutMs: 300_000 });
  const results = box.messages().map(({ content }) => content[0].text);
  const excerptedCases = cases.filter(({ finalPath, content, calls }, index) => {
    if (!isExcerpt(results[3 * index])) return false;
    assert.match(results[3 * index + 2], REFUSED, JSON.stringify(calls));
    assert.ok(readFileSync(join(box.cwd, finalPath), "utf8").startsWith(content));
    return true;
  });
  t.diagnostic(`${excerptedCases.length} of ${CASE_COUNT} outputs were excerpts`);
  assert.ok(excerptedCases.length >= CASE_COUNT / 2);
  assert.match(results.at(-1), WRITTEN);
});
