// The request validation rules of providers, for fake-model.mjs.
import { createHash } from "node:crypto";

const MAX_CACHE_MARKERS = 4;

export const computeDigest = (value) => createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 16);
const isThinking = (block) => block.type === "thinking";

export const listBlocks = (content) =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);

/** Returns every block of an Anthropic request in cache prefix order. */
export const listCachedBlocks = (body) => [
  ...(body.tools ?? []),
  ...listBlocks(body.system),
  ...body.messages.flatMap(({ content }) => listBlocks(content)),
];

export const removeCacheMarker = ({ cache_control: _, ...block }) => block;

/** Returns the prefix that a thinking block after `messages` is bound to, ignoring cache markers and earlier thinking. */
function computeBinding(body, messages) {
  const blocks = listCachedBlocks({ ...body, messages });
  const prefix = computeDigest(blocks.filter((block) => !isThinking(block)).map(removeCacheMarker));
  return { prefix, previous: blocks.findLast(isThinking)?.thinking };
}

/** Returns the signature of `thinking` in the reply to the request `body`. */
export function signThinking(thinking, body, binds) {
  return btoa(
    encodeURIComponent(
      JSON.stringify({ text: computeDigest(thinking), ...(binds && computeBinding(body, body.messages)) }),
    ),
  );
}

function* findThinkingViolations(body) {
  const dropsMismatches = body.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block";
  for (const [index, { content }] of body.messages.entries()) {
    const blocks = listBlocks(content);
    if (blocks.some(isThinking) && !isThinking(blocks[0])) yield `messages.${index}: thinking must be the first block`;
    for (const { thinking, signature } of blocks.filter(isThinking)) {
      const invalid = `messages.${index}: Invalid \`signature\` in \`thinking\` block.`;
      const signed = JSON.parse(decodeURIComponent(atob(signature)));
      if (signed.text !== computeDigest(thinking)) yield invalid;
      if (!signed.prefix || dropsMismatches) continue;
      const { prefix, previous } = computeBinding(body, body.messages.slice(0, index));
      if (prefix !== signed.prefix || (previous !== undefined && previous !== signed.previous))
        yield `${invalid} The block is bound to a different conversation.`;
    }
  }
}

function* findMarkerViolations(body) {
  const markers = [...listCachedBlocks(body), body].filter((block) => block.cache_control);
  const lifetimes = markers.map((block) => block.cache_control.ttl ?? "5m");
  if (markers.length > MAX_CACHE_MARKERS) yield `at most ${MAX_CACHE_MARKERS} blocks may have cache_control`;
  if (markers.some(isThinking)) yield "a thinking block cannot have cache_control";
  if (lifetimes.join().includes("5m,1h")) yield "a 1h cache_control must not come after a 5m one";
}

/** Converts `messages` of either protocol to { role, calls, resultIds }. Tool results have the role "tool". */
function normalizeMessages(api, messages) {
  const conversation = messages.filter(({ role }) => role !== "system" && role !== "developer");
  return conversation.map(({ role, content, tool_calls, tool_call_id }) => {
    const listIds = (type, key) => listBlocks(content).flatMap((block) => (block.type === type ? block[key] : []));
    const calls = api === "openai" ? (tool_calls ?? []).map(({ id }) => id) : listIds("tool_use", "id");
    const resultIds = tool_call_id ? [tool_call_id] : listIds("tool_result", "tool_use_id");
    return {
      role: resultIds.length > 0 ? "tool" : role,
      calls,
      resultIds,
      isEmpty: !content?.length && calls.length === 0,
    };
  });
}

function* findOrderViolations(messages, strictRoles) {
  const pendingCallIds = new Set();
  let previousRole = "start";
  for (const { role, calls, resultIds, isEmpty } of [...messages, { role: "end", calls: [], resultIds: [] }]) {
    for (const id of resultIds) if (!pendingCallIds.delete(id)) yield `the result of ${id} follows no such call`;
    if (role !== "tool" && pendingCallIds.size > 0) yield `no result follows the call ${[...pendingCallIds]}`;
    if (role === "assistant" && isEmpty) yield "an assistant message is empty";
    const isRepeated = role === "assistant" && previousRole === "assistant";
    const isOutOfOrder =
      role === "user"
        ? previousRole === "user" || previousRole === "tool"
        : role === "assistant" && previousRole === "start";
    if (isRepeated || (strictRoles && isOutOfOrder)) yield `roles must alternate, but ${role} follows ${previousRole}`;
    for (const id of calls) pendingCallIds.add(id);
    previousRole = role;
  }
}

/** Returns the first rule that `body` violates, if any. Pi itself violates `strictRoles` after an abort or a summary. */
export function findRuleViolation(api, body, { strictRoles }) {
  const violations = [...findOrderViolations(normalizeMessages(api, body.messages ?? []), strictRoles)];
  return (
    violations[0] ??
    (api === "anthropic" ? [...findMarkerViolations(body), ...findThinkingViolations(body)][0] : undefined)
  );
}
