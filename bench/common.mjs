// What the Node benchmarks share.
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT } from "../tests/harness/run-pi.mjs";

export const many = (count, make) => Array.from({ length: count }, (_, n) => make(n));
export const mean = (values) => values.reduce((a, b) => a + b) / values.length;
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** The milliseconds of one call of `work`. */
export async function timeOnce(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The median milliseconds of `runs` calls of `work`, after one that warms the caches. */
export async function time(work, runs = 9) {
  const times = [];
  for (let run = 0; run <= runs; run++) times.push(await timeOnce(work));
  return median(times.slice(1));
}

/** From the end of the model's reply to the request after it, which is the wait that a user feels. */
export const gap = (earlier, later) => later.at - earlier.endedAt;
export const lastGap = (requests) => gap(...requests.slice(-2));

/** Collects figures under names, and gives each name's median. */
export function samples() {
  const found = {};
  return {
    add(name, value) {
      found[name] = [...(found[name] ?? []), value];
    },
    medians: () => Object.fromEntries(Object.entries(found).map(([name, values]) => [name, median(values)])),
  };
}

/** Sends a command that starts a run by itself, and waits for the end of that run. */
export async function runCommand(pi, message) {
  const from = pi.events.length;
  await pi.send({ type: "prompt", message });
  await pi.waitFor((event) => event.type === "agent_settled", from);
}

/** A new directory that is deleted when this program ends. */
export function createScratchDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "thresh-bench-"));
  process.on("exit", () => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** Installs an npm package under .tools/ as Pi would, with no copy of Pi beside it. Returns the package's directory. */
export function installTool(name, version) {
  const prefix = join(ROOT, ".tools", `${name}-${version}`);
  if (!existsSync(join(prefix, "node_modules/.package-lock.json")))
    execFileSync("npm", [
      "install",
      "--prefix",
      prefix,
      "--legacy-peer-deps",
      "--ignore-scripts",
      `${name}@${version}`,
    ]);
  return join(prefix, "node_modules", name);
}

/** Prints a Markdown table. Numbers get three significant digits. */
export function table(title, head, rows) {
  const cell = (value) => (typeof value === "number" ? Number(value.toPrecision(3)).toLocaleString("en") : value);
  const rule = head.map((_, column) => (typeof rows[0][column] === "number" ? "---:" : "---"));
  console.log(`\n### ${title}\n`);
  for (const row of [head, rule, ...rows]) console.log(`| ${row.map(cell).join(" | ")} |`);
}

/** The same, from rows that each map the columns' names to figures. */
export const tableOf = (title, rows) => table(title, Object.keys(rows[0]), rows.map(Object.values));

/** The rows of a table, from columns that each map the rows' names to figures. */
export const sideBySide = (...columns) =>
  Object.keys(columns[0]).map((name) => [name, ...columns.map((column) => column[name])]);
