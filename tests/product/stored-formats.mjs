// Makes the real Pi and binary write every format in docs/formats.md, and reduces each format to its schema.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { generateSources, scriptAnchor, scriptPivot, scriptReads } from "../context/support.mjs";
import { buildLog, FIND_TARGET, generateSource, WHY } from "../curation/fixtures.mjs";
import { commitAll, scriptApproval, sendCommand } from "../factory/support.mjs";
import { createSandbox, listToolResults, scriptToolCall, THRESH_BIN, waitUntil } from "../harness/thresh.mjs";
import { createCli, DUCKDUCKGO_ROUTES, startMockServer } from "../web/service.mjs";

const ENUM_KEYS = new Set(["v", "version", "thresh", "state", "outcome", "phase", "history"]);
const KIMI_USAGE = { usage: { limit: "100", used: "40", resetTime: "2099-01-02T03:04:05Z" } };
const DEEPSEEK_BALANCE = { is_available: true, balance_infos: [{ currency: "USD", total_balance: "1.50" }] };

/** Returns the sorted `path: type` lines of `values`. Versions and enums have their value instead of a type. */
export function describeSchema(values) {
  function describeValue(value, path, key) {
    if (Array.isArray(value))
      return [`${path}: array`, ...value.flatMap((item) => describeValue(item, `${path}[]`, key))];
    if (value === null) return [`${path}: null`];
    if (typeof value !== "object") return [`${path}: ${ENUM_KEYS.has(key) ? JSON.stringify(value) : typeof value}`];
    return Object.entries(value).flatMap(([name, child]) => describeValue(child, `${path}.${name}`, name));
  }
  return [...new Set(values.flatMap((value) => describeValue(value, "", "")))].sort();
}

/** Returns the content of each file under `directory` by its relative path. */
export const readTree = (directory) =>
  Object.fromEntries(
    readdirSync(directory, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name))
      .map((path) => [relative(directory, path), readFileSync(path, "utf8")]),
  );

export const parseJsonLines = (text) => text.trimEnd().split("\n").map(JSON.parse);

/** Returns the schema of each format in `files`, which maps paths to contents as `writeAllFormats` does. */
export function describeFormats(files) {
  const entries = parseJsonLines(files["session.jsonl"]);
  const results = entries.flatMap(({ message }) => (message?.role === "toolResult" ? message : []));
  const getDetails = (tool) => results.filter(({ toolName }) => toolName === tool).map(({ details }) => details ?? {});
  const readJson = (pattern) =>
    Object.keys(files).flatMap((path) => (pattern.test(path) ? JSON.parse(files[path]) : []));
  const customEntries = entries.filter(({ customType }) => customType?.startsWith("thresh-"));
  const formats = {
    "output metadata": readJson(/originals\/o\d{15}\.json$/),
    "details.thresh": results.flatMap(({ details }) => details?.thresh ?? []),
    "context details": getDetails("context"),
    "subagent details": getDetails("subagent"),
    context_edit: entries.filter(({ type }) => type === "context_edit").map(({ id, parentId, ...edit }) => edit),
    ledger: parseJsonLines(files["agent/curated-tools/token-usage.jsonl"]),
    "duckduckgo.json": readJson(/duckduckgo\.json$/),
    "stats --json": readJson(/^stats\.json$/),
    "usage --json": readJson(/^usage\.json$/),
  };
  for (const { type, customType, data, content } of customEntries) {
    const name = `${type} ${customType}`;
    formats[name] = [...(formats[name] ?? []), data ?? { content }];
  }
  return {
    ...Object.fromEntries(Object.entries(formats).map(([name, values]) => [name, describeSchema(values)])),
    "folded calls": [...new Set(files["session.jsonl"].match(/<\/?folded_calls>|id=f-(?=\w{4})/g))].sort(),
    "deploy stamp": [/^# thresh deploy.*/m.exec(files["agent/ff-phases/planning.md"])[0].replace(/\w{8}\./, "<crc>.")],
  };
}

/** Runs Pi through every feature. Returns what was stored by path, with `$ROOT` for the sandbox directory. */
export async function writeAllFormats(t) {
  const forMainModel = (steps) => steps.map((step) => ({ model: "main", ...step }));
  const expansion = scriptToolCall("expand", {}, { model: "main" });
  const box = await createSandbox(t, {
    timeoutMs: 180_000,
    env: { PI_CLAUDE_OAUTH_REINJECT_SCOPE: "always", FF_PI_MAX_ITERATIONS: "5" },
    settings: { thresh: { curator: { model: "fake/small" }, factory: { check: "test -f built", approvePlan: true } } },
    files: { ...generateSources(12), "work/app.py": generateSource(), "work/build.log": buildLog() },
    script: [
      { model: "small", text: "401-402", times: "always" },
      ...forMainModel([
        scriptToolCall("read", { path: "app.py", intent: FIND_TARGET }),
        scriptToolCall("bash", { command: "cat build.log; exit 2", intent: WHY }),
        { text: "read" },
      ]),
      expansion,
      ...forMainModel([
        scriptToolCall("subagent", { agent: "scout", task: "Find the backoff." }),
        { text: "It is in app.py." },
        ...scriptReads(0, 6),
        scriptAnchor("first"),
        { text: "The provider accepts this fold." },
        ...scriptReads(6, 12),
        scriptAnchor("second"),
        { status: 400, text: "The provider rejects this fold." },
        { text: "unfolded" },
        scriptPivot("second", "Continue with the flag."),
        { text: "pivoted" },
        { text: "Which flag?\nPHASE_STATUS: blocked" },
        scriptApproval("The plan."),
        { text: "An answer without a status." },
        scriptApproval("The check fails."),
        scriptToolCall("write", { path: "built", content: "yes\n" }),
        scriptApproval("Built."),
        { text: "1. The flag is missing.\nREWORK_REQUIRED: true" },
        { status: 400, text: "out of order" },
        scriptApproval("Fine.", { times: "always" }),
      ]),
    ],
  });
  const runThresh = (...args) => execFileSync(THRESH_BIN, args, { cwd: box.cwd, env: box.env, encoding: "utf8" });
  commitAll(box);
  box.write("work/.env", "API_KEY=hunter2hunter2\n");
  runThresh("deploy", "-y");

  const createPiSandbox = box.rpc();
  await createPiSandbox.prompt("Find the backoff.");
  expansion.tools[0].args = { id: /id=(o\d+)/.exec(listToolResults(box.requests.at(-1))[0])[1] };
  for (const prompt of ["Expand it.", "Read more.", "Pivot."]) await createPiSandbox.prompt(prompt);
  await waitUntil(() => JSON.stringify(box.readSessionEntries()).includes('"pivoted"'));
  await createPiSandbox.prompt("/search provider duckduckgo");
  const haltedPattern = /^Feature Factory (blocked|paused|capped|done|failed)/;
  let report = await sendCommand(createPiSandbox, "/feature-factory add a flag", haltedPattern);
  while (!/^Feature Factory (done|failed)/.test(report))
    report = await sendCommand(createPiSandbox, "/feature-factory resume", haltedPattern);
  await sendCommand(createPiSandbox, "/feature-factory add a second flag", haltedPattern);
  await sendCommand(createPiSandbox, "/feature-factory stop");
  await sendCommand(createPiSandbox, "/feature-factory add a third flag", haltedPattern);
  await createPiSandbox.close();
  // In RPC mode a report is a notification instead of an entry.
  await box.json(["--continue", "/curation-stats"]);

  const mockService = await startMockServer(t, {
    ...DUCKDUCKGO_ROUTES,
    "/kimi/coding/v1/usages": { json: KIMI_USAGE },
    "/deepseek/user/balance": { json: DEEPSEEK_BALANCE },
  });
  const webCli = createCli(t, mockService, {
    env: { KIMI_API_KEY: "key-1", DEEPSEEK_API_KEY: "key-2", ZAI_API_KEY: "key-3" },
  });
  await webCli("search", "query", "--provider", "duckduckgo");
  const storedFiles = Object.entries(readTree(box.agentDir))
    .filter(([path]) => /^(thresh\/originals\/|curated-tools\/|ff-phases\/planning)/.test(path))
    .map(([path, content]) => [`agent/${path}`, content]);
  const files = {
    ...Object.fromEntries(storedFiles),
    "agent/thresh/duckduckgo.json": readFileSync(join(webCli.home, "agent/thresh/duckduckgo.json"), "utf8"),
    "session.jsonl": box
      .readSessionEntries()
      .map((entry) => `${JSON.stringify(entry)}\n`)
      .join(""),
    "stats.json": runThresh("stats", "--json"),
    "usage.json": (await webCli("usage", "--json")).stdout,
  };
  return Object.fromEntries(Object.entries(files).map(([path, text]) => [path, text.replaceAll(box.root, "$ROOT")]));
}
