// A sandbox whose Pi has this checkout installed, and helpers for inspecting model requests.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createStockSandbox, ROOT } from "./run-pi.mjs";

const profile = process.argv[1]?.startsWith(join(ROOT, "bench")) ? "release" : "debug";
export const THRESH_BIN = process.env.THRESH_BIN ?? join(ROOT, `target/${profile}/thresh`);

// Node's and jiti's caches live in TMPDIR. Sharing them halves the time that Pi takes to start.
const TMPDIR = join(ROOT, "target/pi-tmp");
mkdirSync(TMPDIR, { recursive: true });

/** Takes the options of `createStockSandbox`, and closes the sandbox when the test `t` ends. */
export async function createSandbox(t, { settings, env, ...options } = {}) {
  const box = await createStockSandbox({
    ...options,
    settings: { packages: [ROOT], ...settings },
    env: { THRESH_BIN, TMPDIR, ...env },
  });
  t?.after(box.close);
  return box;
}

/** Returns a script step that calls the tool `name` with `args`. */
export const scriptToolCall = (name, args, filters) => ({ tools: [{ name, args }], ...filters });

/** Returns the tool results in an OpenAI-style `request`, oldest first. */
export const listToolResults = (request) =>
  request.body.messages.filter((message) => message.role === "tool").map((message) => message.content);

/** Polls `check` until it returns a truthy value, and returns that value. */
export async function waitUntil(check, timeoutMs = 20_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(20)) {
    const found = await check();
    if (found) return found;
  }
  throw new Error(`timed out after ${timeoutMs} ms waiting for ${check}`);
}
