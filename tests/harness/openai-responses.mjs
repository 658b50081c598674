// The OpenAI Responses protocol for fake-model.mjs.
//
// A step's `thinking` becomes a reasoning item. With `binds: true` the item is bound to the input before it, as from
// GPT-6.2 on: after a change of that prefix the request succeeds, and `input_transformations` lists the item as removed.
import { serializeWithoutBreakpoints } from "./openai-cache.mjs";
import { computeDigest } from "./provider-rules.mjs";

const isReasoning = ({ type }) => type === "reasoning";
const hashPrefix = ({ instructions, tools }, items) =>
  computeDigest(serializeWithoutBreakpoints([instructions, tools, items]));

/** Returns the ids of the reasoning items in `body` whose prefix has changed. */
export function findDroppedReasoning(body) {
  return body.input.flatMap((item, index) => {
    const prefixHash = isReasoning(item) && JSON.parse(item.encrypted_content ?? "{}").prefixHash;
    return prefixHash && prefixHash !== hashPrefix(body, body.input.slice(0, index)) ? item.id : [];
  });
}

/** Returns the reason for which OpenAI would reject `body`, if any. */
export function findResponsesViolation({ input }) {
  const listCallIds = (type) => input.flatMap((item) => (item.type === type ? item.call_id : [])).join();
  if (listCallIds("function_call") !== listCallIds("function_call_output")) return "calls and outputs do not pair up";
  const reasoningIds = new Set(input.filter(isReasoning).map(({ id }) => id));
  for (const [index, item] of input.entries()) {
    const requiredId = item.id?.match(/_(rs_reply_\d+)$/)?.[1];
    if (requiredId && !reasoningIds.has(requiredId)) return `${item.id} lacks its required reasoning item`;
    if (isReasoning(item) && !input[index + 1]?.id?.endsWith(item.id)) return `${item.id} lacks its following item`;
  }
}

export function* generateResponsesEvents({ text, thinking, calls, usage, model, id }, body, { binds }) {
  // An item's id ends with that of its reasoning item, so the pairing can be checked without state.
  const idSuffix = thinking ? `rs_${id}` : id;
  const output = [];
  if (thinking) {
    const encrypted_content = JSON.stringify(binds ? { prefixHash: hashPrefix(body, body.input) } : {});
    const summary = [{ type: "summary_text", text: thinking }];
    output.push({ type: "reasoning", id: idSuffix, summary, encrypted_content });
  }
  if (text) {
    const content = [{ type: "output_text", text, annotations: [] }];
    const phase = calls.length > 0 ? "commentary" : "final_answer";
    output.push({ type: "message", id: `msg_${idSuffix}`, role: "assistant", status: "completed", phase, content });
  }
  for (const [index, { id: call_id, name, json }] of calls.entries())
    output.push({ type: "function_call", id: `fc_${index}_${idSuffix}`, call_id, name, arguments: json });

  yield { type: "response.created", response: { id, model, status: "in_progress" } };
  for (const [output_index, item] of output.entries()) {
    yield { type: "response.output_item.added", output_index, item };
    yield { type: "response.output_item.done", output_index, item };
  }
  const input_tokens = usage.input + usage.cacheRead + (usage.cacheWrite ?? 0);
  const removal = { type: "reasoning", action: "removed", reason: "prefix_mismatch" };
  yield {
    type: "response.completed",
    response: {
      id,
      model,
      status: "completed",
      output,
      input_transformations: findDroppedReasoning(body).map((id) => ({ ...removal, id })),
      usage: {
        input_tokens,
        input_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
        output_tokens: usage.output,
        total_tokens: input_tokens + usage.output,
      },
    },
  };
}
