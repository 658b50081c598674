// The prompt cache of GPT-5.6 and later, as OpenAI's prompt caching guide describes it for the implicit mode.
import { createHash } from "node:crypto";

const LIFETIME_MS = 30 * 60_000;
const MIN_TOKENS = 1024;
const LOOKBACK_MESSAGE_COUNT = 20;
const LOOKBACK_BREAKPOINT_COUNT = 50;
const WRITTEN_BREAKPOINT_COUNT = 3;

/** Serializes `value` without its breakpoints, which are not part of the prefix. */
export const serializeWithoutBreakpoints = (value) =>
  JSON.stringify(value, (key, field) => (key === "prompt_cache_breakpoint" ? undefined : field));

export const hasBreakpoint = (item) => JSON.stringify(item) !== serializeWithoutBreakpoints(item);

const isInstruction = (item) => ["developer", "system"].includes(item?.role);
const isOutput = (item) => item?.type === "function_call_output";

/** Returns a function from a request body and its time to its `input`, `cacheRead` and `cacheWrite` token counts. */
export function createOpenAiCache(countTokens = (text) => Math.ceil(text.length / 4)) {
  const expiryTimes = new Map();
  return ({ model, instructions, tools, input }, timeMs) => {
    const preamble = JSON.stringify([model, instructions, tools]);
    const hash = createHash("sha1").update(preamble);
    let tokenCount = countTokens(preamble);
    const prefixes = input.map((item, index) => {
      const text = serializeWithoutBreakpoints(item);
      tokenCount += countTokens(text);
      const isEligible = item.role === "user" || (isOutput(item) && !isOutput(input[index + 1]));
      return { key: hash.update(text).copy().digest("hex"), tokenCount, isEligible, isExplicit: hasBreakpoint(item) };
    });
    const eligible = prefixes.filter(({ isEligible }) => isEligible);
    const explicit = prefixes.filter(({ isExplicit }) => isExplicit);
    const instructionsEnd = prefixes[input.findIndex((item) => !isInstruction(item)) - 1] ?? [];
    const boundaries = eligible
      .slice(-LOOKBACK_MESSAGE_COUNT - 1)
      .concat(explicit.slice(0, 2), explicit.slice(-LOOKBACK_BREAKPOINT_COUNT), instructionsEnd);
    const hits = boundaries.filter(({ key }) => expiryTimes.get(key) >= timeMs);
    const written = eligible
      .slice(-1)
      .concat(explicit.slice(-WRITTEN_BREAKPOINT_COUNT), instructionsEnd)
      .filter((prefix) => prefix.tokenCount >= MIN_TOKENS);
    const findLongest = (list) => Math.max(0, ...list.map((prefix) => prefix.tokenCount));
    const cacheRead = findLongest(hits);
    const cacheWrite = Math.max(0, findLongest(written) - cacheRead);
    for (const { key } of written.concat(hits.filter((prefix) => prefix.tokenCount === cacheRead)))
      expiryTimes.set(key, timeMs + LIFETIME_MS);
    return { input: tokenCount - cacheRead - cacheWrite, cacheRead, cacheWrite };
  };
}
