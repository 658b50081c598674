// Script steps for a delegating parent, and queries for the requests and processes of a sandbox.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { listToolResults, scriptToolCall } from "../harness/thresh.mjs";

const CHILD_PROMPT_PREFIX = "You are working as a subagent";

/** Scripts the parent's `subagent` call in response to `prompt`. */
export const scriptDelegation = (args, prompt = "GO", options = {}) =>
  scriptToolCall("subagent", args, { last: prompt, ...options });

/** Scripts a child's `reply` to a last message that contains `last`. */
export const scriptChildReply = (last, reply) => ({ has: CHILD_PROMPT_PREFIX, last, ...reply });

/** The parent's final reply. It must be the last step of a script. */
export const FINAL_REPLY = { text: "parent done", times: "always" };

export const formatAgentFile = (frontMatter, prompt = "Do it.") => `---\n${frontMatter}\n---\n${prompt}\n`;

const isChildRequest = (request) => JSON.stringify(request.body).includes(CHILD_PROMPT_PREFIX);
export const listChildRequests = (box) => box.requests.filter(isChildRequest);
export const listParentRequests = (box) => box.requests.filter((request) => !isChildRequest(request));

/** Returns the last tool result that the parent's model received. */
export const getLastResult = (box) => listToolResults(listParentRequests(box).at(-1)).at(-1);

export const listToolNames = (request) =>
  (request.body.tools ?? []).map((tool) => tool.function?.name ?? tool.name).sort();

export const findToolEndEvent = (events) =>
  events.findLast((event) => event.type === "tool_execution_end" && event.toolName === "subagent");

/** Waits for the next dialog with `method`, sends `response` if it is defined, and returns the request. */
export async function waitForDialog(pi, method, response, from = pi.events.length) {
  const request = await pi.waitFor((event) => event.method === method, from);
  if (response) pi.write({ type: "extension_ui_response", id: request.id, ...response });
  return request;
}

/** Waits for a progress update that contains `text`, starting at the event index `from`. */
export const waitForProgress = (pi, text, from = 0) =>
  pi.waitFor((event) => JSON.stringify(event.partialResult ?? "").includes(text), from);

/** Options for tests that read /proc. */
export const LINUX_ONLY = { skip: process.platform !== "linux" };

/** Lists the sandbox's Pi and its descendants, identified by their inherited environment. */
export function listProcesses(box) {
  const readProcFile = (pid, file) => readFileSync(`/proc/${pid}/${file}`, "utf8");
  return readdirSync("/proc").flatMap((pid) => {
    try {
      const environment = readProcFile(pid, "environ").split("\0");
      if (!environment.includes(`PI_CODING_AGENT_DIR=${box.agentDir}`)) return [];
      const isInChild = environment.some((entry) => entry.startsWith("PI_SUBAGENT_DEPTH="));
      return [{ pid: Number(pid), name: readProcFile(pid, "comm").trim(), isInChild }];
    } catch {
      return [];
    }
  });
}

export const listChildProcesses = (box) => listProcesses(box).filter(({ isInChild }) => isInChild);
export const listChildPis = (box) => listChildProcesses(box).filter(({ name }) => name === "pi");

/** Settings without a standby child, for tests that count processes. */
export const WITHOUT_STANDBY = { thresh: { subagents: { keepWarmSeconds: 0 } } };

/** Returns the run ids in the newest session, oldest first. */
export const listRunIds = (box) => [
  ...new Set(box.readSessionEntries().flatMap((entry) => (entry.customType === "thresh-runs" ? entry.data.ids : []))),
];

/** Returns the background result messages in the newest session. */
export const listResultMessages = (box) =>
  box.readSessionEntries().flatMap((entry) => (entry.customType === "thresh-subagent" ? [entry.content] : []));

export const runGit = (box, ...args) =>
  execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], {
    cwd: box.cwd,
    env: box.env,
    encoding: "utf8",
  });

export function commitWorkingTree(box) {
  for (const args of [
    ["init", "-q"],
    ["add", "."],
    ["commit", "-qm", "initial"],
  ])
    runGit(box, ...args);
}
