// One `thresh serve` process: spawning, line framing, and detection of an exit or a hang.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { findBinary } from "../../launcher/engine.mjs";
import { BUILD } from "../generated/definitions.ts";

export interface Message {
  id?: number;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { code: number; message: string };
}

const PING_INTERVAL_MS = 500;
// A count instead of a duration, so that system suspend or a blocked event loop is not mistaken for a hang.
const MAX_UNANSWERED_PINGS = 8;
const MAX_STDERR_CHARS = 500;

// The engine's JSON parser rejects a lone surrogate, which slicing a string can leave behind.
const replaceLoneSurrogates = (_key: string, value: unknown): unknown =>
  typeof value === "string" ? value.toWellFormed() : value;

function encodeMessage(message: Message): string {
  const json = JSON.stringify({ jsonrpc: "2.0", ...message });
  return json.includes("\\ud") ? JSON.stringify(JSON.parse(json), replaceLoneSurrogates) : json;
}

export class Child {
  readonly #process: ChildProcessWithoutNullStreams;
  readonly #onMessage: (message: Message) => void;
  #onExit: ((cause: string) => void) | undefined;
  /** Outgoing lines, buffered until the engine's `hello` passes the version check. */
  #bufferedLines: string[] | undefined = [];
  #pingTimer: NodeJS.Timeout | undefined;
  #unansweredPingCount = 0;

  constructor(onMessage: (message: Message) => void, onExit: (cause: string) => void) {
    this.#onMessage = onMessage;
    this.#onExit = onExit;
    const binary = findBinary();
    // Detached, so that a signal to Pi's process group lets the engine terminate its own children.
    this.#process = spawn(binary, ["serve"], { detached: process.platform !== "win32", windowsHide: true });
    const { stdin, stdout, stderr } = this.#process;
    let stderrTail = "";
    let partialLine = "";
    const hint = process.env.THRESH_BIN ? ". Correct or unset THRESH_BIN" : "";
    this.#process.on("error", (error) => this.kill(`cannot start ${binary} (${error.message})${hint}`));
    this.#process.on("close", (code, signal) => this.kill(`it exited with ${signal ?? code} ${stderrTail}`.trim()));
    stdin.on("error", () => {});
    stderr.setEncoding("utf8").on("data", (text: string) => {
      stderrTail = (stderrTail + text).slice(-MAX_STDERR_CHARS);
      if (process.env.PI_DEBUG || process.env.PI_TOOLKIT_DEBUG) process.stderr.write(text);
    });
    stdout.setEncoding("utf8").on("data", (text: string) => {
      this.#unansweredPingCount = 0;
      const lines = text.split("\n");
      lines[0] = partialLine + lines[0];
      partialLine = lines.pop() ?? "";
      for (const line of lines) this.#handleLine(line, binary);
    });
    this.#process.unref();
    for (const pipe of [stdin, stdout, stderr]) (pipe as Partial<Socket>).unref?.();
  }

  send(message: Message): void {
    const line = `${encodeMessage(message)}\n`;
    if (this.#bufferedLines) this.#bufferedLines.push(line);
    else this.#process.stdin.write(line);
  }

  /** While `isBusy`, the engine is pinged, and the ping timer keeps Pi's event loop alive. */
  setBusy(isBusy: boolean): void {
    if (isBusy === (this.#pingTimer !== undefined)) return;
    clearInterval(this.#pingTimer);
    this.#unansweredPingCount = 0;
    this.#pingTimer = isBusy ? setInterval(() => this.#sendPing(), PING_INTERVAL_MS) : undefined;
  }

  /** Closes stdin, on which the engine exits. It is killed if it does not. */
  close(): void {
    this.#process.stdin.end();
    this.#notifyExit("Pi closed it");
    setTimeout(() => this.#process.kill("SIGKILL"), PING_INTERVAL_MS * MAX_UNANSWERED_PINGS).unref();
  }

  kill(cause: string): void {
    this.#process.kill("SIGKILL");
    this.#notifyExit(cause);
  }

  #notifyExit(cause: string): void {
    const onExit = this.#onExit;
    this.#onExit = undefined;
    this.setBusy(false);
    onExit?.(cause);
  }

  #sendPing(): void {
    if (++this.#unansweredPingCount > MAX_UNANSWERED_PINGS) this.kill("it stopped answering");
    else this.send({ method: "ping" });
  }

  #handleLine(line: string, binary: string): void {
    if (!this.#onExit) return;
    let message: Message;
    try {
      message = JSON.parse(line);
    } catch {
      this.kill(`${binary} does not speak Thresh's protocol`);
      return;
    }
    if (!this.#bufferedLines) {
      this.#onMessage(message);
      return;
    }
    const version = (message?.params as { version?: string } | undefined)?.version;
    if (version !== BUILD) {
      this.kill(`${binary} is version ${version}, and this package needs ${BUILD}. Build or install it again`);
      return;
    }
    this.#process.stdin.write(this.#bufferedLines.join(""));
    this.#bufferedLines = undefined;
  }
}
