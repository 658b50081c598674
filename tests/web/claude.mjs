// A mock `claude` executable that prints scripted events and records its invocations.
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export function createMockClaude(t, events, { shouldHang = false } = {}) {
  const directory = mkdtempSync(join(tmpdir(), "mock-claude-"));
  t.after(() => rmSync(directory, { recursive: true, force: true }));
  const [command, logPath] = [join(directory, "claude.cjs"), join(directory, "runs")];
  const source = `#!${process.execPath}
    const fs = require("node:fs");
    const args = process.argv.slice(2);
    const run = { args, pid: process.pid, prompt: fs.readFileSync(0, "utf8"), files: fs.readdirSync("."), env: process.env };
    fs.appendFileSync(${JSON.stringify(logPath)}, JSON.stringify(run) + "\\n");
    for (const event of ${JSON.stringify(events)}) console.log(JSON.stringify(event));
    if (${shouldHang}) setInterval(() => {}, 1000);`;
  writeFileSync(command, source, { mode: 0o755 });
  const readInvocations = () =>
    existsSync(logPath) ? readFileSync(logPath, "utf8").trim().split("\n").map(JSON.parse) : [];
  return { settings: { claudeBridge: { command } }, readInvocations };
}

export const createToolResultEvent = (result) => ({ type: "user", tool_use_result: result });

export const createResultEvent = (result, overrides) => ({
  type: "result",
  subtype: "success",
  is_error: false,
  result,
  ...overrides,
});
