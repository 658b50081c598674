// Makes Pi's own tools reproduce recorded results. Recorded commands are never executed.
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

// Pi's shellPath: prints the recorded output of the command in $2.
export const SHELL_STUB = `#!/bin/bash
for file in "\${0%/*}"/*.command; do
  IFS= read -rd '' command < "$file"
  if [[ $command == "$2" ]]; then cat "\${file%.*}.output"; exit "$(< "\${file%.*}.status")"; fi
done
echo "no recorded output for this command"; exit 127`;

// Substitutes recorded results for calls other than read and bash, and reports the cache as expired after a pause.
export const HELPER_EXTENSION = `import { readFileSync } from "node:fs";
const readTurn = () => JSON.parse(readFileSync("../recorded/turn.json", "utf8"));
const getRealTime = Date.now;
export default function (pi) {
  const parameters = { type: "object", properties: {}, additionalProperties: true };
  pi.registerTool({ name: "other", label: "other", description: "Other tools.", parameters, execute: async () => ({ content: [] }) });
  pi.on("tool_result", ({ toolCallId }) => readTurn().results[toolCallId]);
  // Date.now jumps past the cache lifetime, so that an extension does not reuse a decision made before the pause.
  pi.on("context", (_event, { model }) => {
    const { isCacheExpired } = readTurn();
    model.promptCache = { short: isCacheExpired ? 0 : 86400 };
    Date.now = isCacheExpired ? () => getRealTime() + 2 * 86400000 : getRealTime;
  });
}`;

function readSandboxLines(box, path) {
  const file = join(box.cwd, path);
  return existsSync(file) && statSync(file).isFile() ? readFileSync(file, "utf8").split("\n") : [];
}

// Writes the files and outputs from which Pi's own tools reproduce the recorded results of `calls`.
export function stageCalls(box, calls, isCacheExpired) {
  const results = {};
  const bashCalls = calls.filter((call) => call.tool === "bash");
  for (const [index, call] of bashCalls.entries()) {
    const files = { command: call.args.command, output: call.result, status: String(call.exit_code) };
    for (const [suffix, data] of Object.entries(files))
      box.write(`recorded/${String(index).padStart(3, "0")}.${suffix}`, data);
  }
  for (const { id, tool, args, result, is_error } of calls) {
    if (tool === "bash" || result === undefined) continue;
    if (tool !== "read" || is_error) {
      results[id] = { content: [{ type: "text", text: result }], isError: is_error };
      continue;
    }
    const [existing, lines, start] = [readSandboxLines(box, args.path), result.split("\n"), (args.offset ?? 1) - 1];
    const before = Array.from({ length: start }, (_, index) => existing[index] ?? "");
    const after = lines.length >= args.limit ? existing.slice(start + lines.length) : [];
    box.write(`work/${args.path}`, [...before, ...lines, ...after].join("\n"));
  }
  box.write("recorded/turn.json", JSON.stringify({ results, isCacheExpired }));
}

// Returns a ranged read of the lines around `miss.strings`: from the edited file, or else from a copy of their source.
export function createRecoveryCall(box, miss, margin) {
  const current = miss.path ? readSandboxLines(box, miss.path) : [];
  const isInFile = miss.strings.every((string) => current.some((line) => line.includes(string)));
  const path = isInFile ? miss.path : `recovered/${miss.source.id}.txt`;
  const lines = isInFile ? current : miss.source.text.split("\n");
  if (!isInFile) box.write(`work/${path}`, miss.source.text);
  const indexes = miss.strings
    .map((string) => lines.findIndex((line) => line.includes(string)))
    .filter((index) => index >= 0);
  const start = Math.max(0, Math.min(...indexes) - margin);
  const limit = Math.min(lines.length, Math.max(...indexes) + margin + 1) - start;
  return { tool: "read", args: { path, offset: start + 1, limit }, intent: "the exact lines" };
}
