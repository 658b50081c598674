// Scripted responses, git setup and request accessors for the Feature Factory tests.
import { execFileSync } from "node:child_process";
import { findProcess } from "../harness/processes.mjs";
import { waitUntil } from "../harness/thresh.mjs";

export const COMPLETE = "PHASE_STATUS: complete";
export const scriptApproval = (text = "Fine.", options = {}) => ({ text: `${text}\n\n${COMPLETE}`, ...options });
export const APPROVE_ALWAYS = scriptApproval("Fine.", { times: "always" });

export const getLastUserText = ({ body }) => {
  const { content } = body.messages.findLast((message) => message.role === "user");
  return typeof content === "string" ? content : content.map((block) => block.text).join("\n");
};
export const listToolNames = ({ body }) => (body.tools ?? []).map((tool) => tool.function.name).sort();

/** The requests that begin a turn, as opposed to those that carry a tool's result. */
export const listPromptRequests = (box) => box.requests.filter(({ body }) => body.messages.at(-1).role !== "tool");
export const parsePhaseName = (request) =>
  /^# Feature Factory phase: (\S+)/m.exec(getLastUserText(request))?.[1] ?? "-";

export const runGit = (box, ...args) =>
  execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
    cwd: box.cwd,
    env: box.env,
    encoding: "utf8",
  });

export function commitAll(box) {
  runGit(box, "init", "--quiet", "--initial-branch=main");
  runGit(box, "add", "--all");
  runGit(box, "commit", "--quiet", "--message=Start");
}

/** Sends `message` over RPC and returns the first later notification that matches `pattern`. */
export async function sendCommand(pi, message, pattern = /^Feature Factory/) {
  const from = pi.events.length;
  await pi.send({ type: "prompt", message });
  return waitForNotification(pi, pattern, from);
}

export const waitForNotification = async (pi, pattern, from = 0) =>
  (await pi.waitFor((event) => event.method === "notify" && pattern.test(event.message), from)).message;

export const waitForExit = (pid) => waitUntil(() => !findProcess(pid));
