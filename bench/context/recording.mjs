// Loads recorded sessions, and lists the text that each reply copies from its request. docs/benchmarks.md has the format.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { gunzipSync } from "node:zlib";

const CACHE_LIFETIME_SECONDS = 300;
const TOOLS = ["read", "bash", "edit", "write", "other"];
const IDENTIFIER_PATTERN = /\b(?=\w{8})[A-Za-z]\w*(?:_[A-Za-z]|[a-z][A-Z])\w*/g;

export const joinStrings = (value) =>
  typeof value === "object"
    ? Object.values(value ?? {})
        .map(joinStrings)
        .join("\n")
    : String(value);
const selectLines = (text, minimumLength) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line.length >= minimumLength && /\w/.test(line));

// Confines a recorded path to the working directory, outside the directories that Pi and git load settings from.
const toSandboxPath = (path) =>
  path
    .split("/")
    .filter((part) => part && part !== ".")
    .map((part) => part.replace(/^(\.\.|\.pi|\.git)$|^[~@]|:/g, "_"))
    .join("/") || "_";

export function loadSession(path) {
  const data = path.endsWith(".gz") ? gunzipSync(readFileSync(path)) : readFileSync(path);
  const [header, ...rows] = data
    .toString()
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const prompts = [];
  const replies = [];
  for (const [index, row] of rows.entries()) {
    if (row.role === "user") {
      prompts.push(row.text.replace(/^\//, "Command /"));
      continue;
    }
    for (const { tool, args } of row.calls) {
      if (!TOOLS.includes(tool)) throw new Error(`${path}, line ${index + 2}: tool "${tool}" is not one of ${TOOLS}`);
      if (tool !== "other" && args.path) args.path = toSandboxPath(args.path);
    }
    replies.push({ ...row, text: row.text || (row.calls.length ? "" : "Done.") });
    // A run that was interrupted after a tool call still needs a closing reply.
    if (row.calls.length && rows[index + 1]?.role !== "assistant")
      replies.push({ at: row.at, text: "Done.", calls: [] });
  }
  for (const [index, reply] of replies.entries())
    reply.isAfterPause = reply.at - replies[index - 1]?.at > CACHE_LIFETIME_SECONDS;
  return { ...header, name: basename(path).split(".")[0], prompts, replies };
}

// Returns the strings that a reply copies from its request, in groups that each count as at most one miss.
export function listDependencies({ text, calls }, withIdentifiers) {
  const groups = calls
    .filter((call) => call.tool === "edit" && !call.is_error)
    .map(({ args }) => ({
      kind: "edit",
      path: args.path,
      strings: args.edits.flatMap(({ oldText }) => selectLines(oldText, 10)),
    }));
  groups.push({
    kind: "quote",
    strings: (text.match(/```.*?```|`[^`\n]+`/gs) ?? []).flatMap((code) =>
      selectLines(code.replace(/^`+|`+$/g, ""), 30),
    ),
  });
  const identifiers = withIdentifiers && joinStrings(calls.map((call) => call.args)).match(IDENTIFIER_PATTERN);
  if (identifiers) groups.push({ kind: "identifier", strings: [...new Set(identifiers)] });
  return groups;
}
