// Prices Anthropic requests in o200k tokens, relative to the price of uncached input.
import { getEncoding } from "js-tiktoken";
import { joinStrings } from "./recording.mjs";

export const PRICE = { cacheRead: 0.1, cacheWrite: 1.25, output: 5 };
export const TOOL_BLOCK_OVERHEAD_TOKENS = 10;
const FOLDED_PATTERN = /<folded_calls>.*?<\/folded_calls>/gs;

const encoder = getEncoding("o200k_base");
const lineTokenCounts = new Map();

// Encoding is quadratic in the length of a word, so text is counted in cached pieces of at most one line.
export function countTokens(text) {
  let total = 0;
  for (const piece of text.match(/[^\n]{1,400}\n*|\n+/g) ?? []) {
    if (!lineTokenCounts.has(piece)) lineTokenCounts.set(piece, encoder.encode(piece, [], []).length);
    total += lineTokenCounts.get(piece);
  }
  return total;
}

export const sum = (values) => values.reduce((total, value) => total + value, 0);
export function addTo(totals, key, amount) {
  totals[key] = (totals[key] ?? 0) + amount;
}
const toBlocks = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));
const joinText = (content) =>
  toBlocks(content)
    .map((block) => block.text ?? "")
    .join("\n");

// Splits a request into blocks. `key` is compared for caching; `text` is what the model can copy from.
export function flattenRequest({ system, tools, messages }) {
  const preamble = JSON.stringify((tools ?? []).map(({ cache_control: _, ...tool }) => tool)) + joinText(system);
  const blocks = messages.flatMap(({ role, content }, messageIndex) =>
    toBlocks(content).map((block) => {
      const isCall = block.type === "tool_use";
      const text = isCall ? joinStrings(block.input) : (block.thinking ?? block.text ?? joinText(block.content));
      const category = {
        text: role === "user" ? "user text" : "prose",
        thinking: "thinking",
        tool_result: "tool results",
        tool_use: ["edit", "write"].includes(block.name) ? "edit/write arguments" : "other arguments",
      }[block.type];
      const id = block.id ?? block.tool_use_id;
      return {
        category,
        id,
        messageIndex,
        text,
        isError: block.is_error,
        key: isCall ? JSON.stringify(block.input) : text,
      };
    }),
  );
  return [{ category: "system+tools", text: preamble, key: preamble, messageIndex: -1 }, ...blocks];
}

// Returns a function that adds one request to `run.bill`, by component, and returns its input and cached token counts.
export function createBiller(run) {
  const blockTokenCounts = new Map();
  let previous = [];
  return (body, blocks, { isAfterPause, isSummary }) => {
    const newestReplyIndex = body.messages.findLastIndex(({ role }) => role === "assistant");
    let isCached = !isSummary;
    let [inputTokens, cachedTokens] = [0, 0];
    for (const [index, block] of blocks.entries()) {
      isCached &&= block.key === previous[index]?.key && block.id === previous[index].id;
      if (isCached) block.tokens = previous[index].tokens;
      else if (blockTokenCounts.has(block.key)) block.tokens = blockTokenCounts.get(block.key);
      else {
        const folded = countTokens((block.key.match(FOLDED_PATTERN) ?? []).join(""));
        block.tokens = { all: countTokens(block.key) + (block.id ? TOOL_BLOCK_OVERHEAD_TOKENS : 0), folded };
        blockTokenCounts.set(block.key, block.tokens);
      }
      const { all, folded } = block.tokens;
      inputTokens += all;
      if (isCached) {
        cachedTokens += all;
        addTo(run.bill, `read: ${block.category}`, PRICE.cacheRead * (all - folded));
        addTo(run.bill, "read: folded lines", PRICE.cacheRead * folded);
        if (isAfterPause) run.expirySurcharge += (PRICE.cacheWrite - PRICE.cacheRead) * all;
      } else {
        const fresh = block.category === "tool results" ? "fresh results" : "fresh other";
        const reason = isSummary ? "compaction" : block.messageIndex < newestReplyIndex ? "rewrite" : fresh;
        addTo(run.bill, `write: ${reason}`, PRICE.cacheWrite * all);
      }
    }
    if (!isSummary) previous = blocks;
    return { inputTokens, cachedTokens };
  };
}
