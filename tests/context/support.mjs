// Script steps for long sessions, and helpers that inspect the resulting requests.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { listBlocks, listCachedBlocks, removeCacheMarker } from "../harness/provider-rules.mjs";
import { createSandbox, scriptToolCall } from "../harness/thresh.mjs";

export const ANTHROPIC = ["--provider", "fake-anthropic", "--model", "main"];

/** Generates `lineCount` lines of about ten tokens each. */
export const generateText = (tag, lineCount = 100) =>
  Array.from({ length: lineCount }, (_, n) => `${tag} line ${n} `.padEnd(39, "x")).join("\n");

/** Generates `count` files for `scriptRead`, named f0.txt, f1.txt and so on. */
export const generateSources = (count, lineCount) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, n) => [`work/f${n}.txt`, generateText(`source-${n}`, lineCount)]),
  );

/** Scripts a ranged read, which curation does not excerpt. */
export const scriptRead = (n, stepOptions) =>
  scriptToolCall("read", { path: `f${n}.txt`, offset: 1, intent: "" }, stepOptions);
export const scriptReads = (from, to, stepOptions = () => ({})) =>
  Array.from({ length: to - from }, (_, n) => scriptRead(from + n, stepOptions(from + n)));
export const scriptAnchor = (name, stepOptions) =>
  scriptToolCall("context", { action: "anchor", name, summary: `summary of ${name}` }, stepOptions);
export const scriptPivot = (target, carryover) => scriptToolCall("context", { action: "pivot", target, carryover });

/** Creates a sandbox whose model rejects requests without alternating roles. */
export const createStrictSandbox = (t, { script, ...options }) =>
  createSandbox(t, { ...options, script: script.map((step) => ({ strictRoles: true, ...step })) });

export function changeModels(box, change) {
  const models = JSON.parse(readFileSync(join(box.agentDir, "models.json"), "utf8"));
  change(models.providers);
  box.write("agent/models.json", JSON.stringify(models));
}

export const serializeMessages = (request) => JSON.stringify(request.body.messages);
export const serializeLastMessage = (request) => JSON.stringify(request.body.messages.at(-1));
export const extractOutputId = (request, subject) =>
  serializeMessages(request).match(new RegExp(`${subject}: [\\w ]+ id=(f-\\w+)`))[1];

export const listTextsByRole = (request, role) =>
  request.body.messages
    .filter((item) => item.role === role)
    .flatMap(({ content }) => listBlocks(content).map((item) => item.text));

const serializeParts = ({ api, body }) =>
  (api === "openai" ? [body.tools, ...body.messages] : listCachedBlocks(body).map(removeCacheMarker)).map((item) =>
    JSON.stringify(item),
  );

/** Returns the numbers of the requests that do not have the previous request as an exact prefix. */
export const findPrefixChanges = (requests) =>
  requests.slice(1).flatMap((request, index) => {
    const currentParts = serializeParts(request);
    return serializeParts(requests[index]).every((part, n) => part === currentParts[n]) ? [] : request.n;
  });

export function assertAccepted(box) {
  assert.deepEqual(
    box.requests.flatMap(({ n, step, fault }) => (fault || step < 0 ? `${n}: ${fault ?? "unscripted"}` : [])),
    [],
  );
}
