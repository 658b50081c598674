// Process lookup by pid or parent pid.
import { execFileSync } from "node:child_process";

function listProcesses() {
  const rows = execFileSync("ps", ["-A", "-o", "pid=,ppid=,rss=,stat=,args="], { encoding: "utf8" }).trim().split("\n");
  return rows.map((row) => {
    const [pid, parent, kilobytes, state, ...args] = row.trim().split(/\s+/);
    return { pid: Number(pid), parent: Number(parent), megabytes: kilobytes / 1024, state, args };
  });
}

/** Returns the running processes whose parent is `pid`. */
export const listChildProcesses = (pid) =>
  listProcesses().filter(({ parent, state }) => parent === pid && !state.startsWith("Z"));

/** Returns the running engine process whose parent is `pid`, if any. */
export const findEngineProcess = (pid) => listChildProcesses(pid).find(({ args }) => args.at(-1) === "serve");

export const findProcess = (pid) => listProcesses().find((entry) => entry.pid === pid && !entry.state.startsWith("Z"));
