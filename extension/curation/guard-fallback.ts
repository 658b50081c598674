// The write guard while the engine is down. It cannot tell which lines the model has seen, so it refuses to replace
// any file that an excerpt or a folded call shows.
import { readFileSync, type Stats, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import type { LoggedResult, ToolArgs, ToolCall } from "../generated/curation.ts";
import { FOLD_ENTRY } from "../generated/definitions.ts";
import { describeEntry } from "./log.ts";

const HEREDOC_BODY = /(<<-?\s*\\?["']?(\w+)["']?.*)\n[\s\S]*?^\s*\2$/gm;
const LITERAL_SOURCE = /<<|^\s*(echo|printf|:|true)\s|^\s*>/;
const OUTPUT_OPERAND = /(?:(?<![>\d])>\|?\s*|\btee\s+)(?:"([^"]+)"|'([^']+)'|([^\s;&|<>()-][^\s;&|<>()]*))/g;
const CHANGE_DIRECTORY = /^\s*\(?cd\s+["']?([^"']+?)["']?\s*$/;
const MAX_COMPARED_BYTES = 16 << 20;
const SAMPLE_LINE_COUNT = 16;
const MIN_SAMPLE_LINE_CHARS = 12;

function resolvePath(path: string, cwd: string): string {
  if (path.startsWith("file://")) return fileURLToPath(path);
  const native = process.platform === "win32" ? path.replace(/^\/(?:mnt\/|cygdrive\/)?([a-z])\//i, "$1:/") : path;
  return resolve(cwd, native.replace(/^~(?=[/\\])/, homedir));
}

function statFile(path: string): Stats | undefined {
  try {
    return [statSync(path)].find((stats) => stats.isFile());
  } catch {
    return undefined;
  }
}

const readText = (path: string): string =>
  (statFile(path)?.size ?? Infinity) <= MAX_COMPARED_BYTES ? readFileSync(path, "utf8") : "";

/** Finds the operands of `>` and `tee` in the parts of `command` that print literal text. */
function findOverwrittenPaths(command: string, cwd: string): string[] {
  let directory = cwd;
  return command
    .replace(HEREDOC_BODY, "$1")
    .split(/&&|\|\||[;\n]/)
    .flatMap((part) => {
      directory = resolvePath(CHANGE_DIRECTORY.exec(part)?.[1] ?? ".", directory);
      const operands = LITERAL_SOURCE.test(part) ? [...part.matchAll(OUTPUT_OPERAND)] : [];
      return operands.map((match) => resolvePath(match.slice(1).join(""), directory));
    });
}

function listWithheldResults(entries: SessionEntry[]): LoggedResult[] {
  const events = entries.flatMap((_, index) => describeEntry(entries, index) ?? []);
  const lastFoldRecord = entries.findLast((entry) => entry.type === "custom" && entry.customType === FOLD_ENTRY);
  const hiddenIds = new Set([
    ...events.flatMap((event) =>
      event.kind === "edit" ? event.targetId : event.kind === "pivot" ? event.abandonedIds : [],
    ),
    ...((lastFoldRecord as { data?: { targets?: string[] } } | undefined)?.data?.targets ?? []),
  ]);
  return events
    .filter((event) => event.kind === "result")
    .filter(({ excerpt, entryId }) => excerpt || hiddenIds.has(entryId));
}

function isWithheld(path: string, entries: SessionEntry[], cwd: string): boolean {
  const target = statFile(path);
  if (!target) return false;
  const isTarget = (other: string) => {
    const stats = statFile(resolvePath(other, cwd));
    return stats?.ino === target.ino && stats.dev === target.dev;
  };
  const lines = readText(path)
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line.length >= MIN_SAMPLE_LINE_CHARS);
  const sample = lines.filter((_, index) => index % Math.ceil(lines.length / SAMPLE_LINE_COUNT) === 0);
  return listWithheldResults(entries).some(({ call, excerpt, text }) => {
    const args = call.args as ToolArgs;
    const paths = excerpt?.files.length
      ? excerpt.files
      : ["read", "write"].includes(call.tool)
        ? [String(args.path)]
        : [];
    if (paths.some(isTarget)) return true;
    if (paths.length > 0 && paths.every((other) => statFile(resolvePath(other, cwd)))) return false;
    const output = (excerpt?.saved && readText(excerpt.saved)) || text;
    return 2 * sample.filter((line) => output.includes(line)).length > sample.length;
  });
}

/** Returns the reason to refuse `call`, if any. */
export function checkCall({ tool, args }: ToolCall, entries: SessionEntry[], cwd: string): string | undefined {
  const { path = "", command = "" } = args as ToolArgs;
  const paths = tool === "write" ? [resolvePath(path, cwd)] : findOverwrittenPaths(command, cwd);
  const withheld = paths.find((candidate) => isWithheld(candidate, entries, cwd));
  return withheld && `Refused: parts of ${path || basename(withheld)} may have been left out for you. Use edit.`;
}
