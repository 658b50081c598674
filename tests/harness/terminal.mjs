// Runs Pi's terminal UI in a private tmux server.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { PI_CLI } from "./run-pi.mjs";
import { waitUntil } from "./thresh.mjs";

/** Starts Pi in `box`. Call `close` before closing the box. */
export async function startTerminal(box, args = [], size = {}) {
  const terminal = startTmux(box, [process.execPath, PI_CLI, ...args], size);
  await terminal.waitFor(/\d%\/|\?\/\d/);
  return terminal;
}

/** Runs `command` in `box`. The tmux server exits with it. */
export function startTmux(box, command, { columns = 110, rows = 50 } = {}) {
  const env = { ...box.env, LANG: "C.UTF-8", TERM: "xterm-256color" };
  const tmux = (...words) =>
    execFileSync("tmux", ["-u", "-S", join(box.root, "tmux"), ...words], { env, encoding: "utf8" });
  // Without extended keys, Pi prints a warning.
  const setup = ["start-server", ";", "set", "-s", "extended-keys", "on", ";"];
  tmux(...setup, "new-session", "-d", "-x", `${columns}`, "-y", `${rows}`, "-c", box.cwd, ...command);
  const screen = (...flags) => tmux("capture-pane", "-p", ...flags);
  const waitFor = (pattern) =>
    waitUntil(() => pattern.test(screen()) && screen()).catch(() => {
      throw new Error(`${pattern} is not on the screen:\n${screen()}`);
    });
  return {
    screen,
    waitFor,
    /** Sends `keys` by their tmux names, such as "Escape" or "C-o". */
    press: (...keys) => tmux("send-keys", ...keys),
    submit(text) {
      tmux("send-keys", "-l", "--", text);
      tmux("send-keys", "Enter");
    },
    close: () => tmux("kill-server"),
  };
}
