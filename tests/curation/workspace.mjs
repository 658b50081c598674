// A temporary directory in which tests run the real binary.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { THRESH_BIN } from "../harness/thresh.mjs";

export function createWorkspace(t, files = {}, overrides = {}) {
  const cwd = mkdtempSync(join(tmpdir(), "thresh-cli-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  for (const [name, data] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), data);
  }
  const env = { PATH: process.env.PATH, PI_CODING_AGENT_DIR: cwd, THRESH_BIN, ...overrides };
  const options = { cwd, env, encoding: "utf8", maxBuffer: 1 << 26 };
  return { cwd, options, thresh: (args, input) => spawnSync(THRESH_BIN, args, { ...options, input }) };
}
