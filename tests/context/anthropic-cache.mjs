// Simulates Anthropic's prompt cache according to its documentation, without expiry.
import { createHash } from "node:crypto";
import { listCachedBlocks, removeCacheMarker } from "../harness/provider-rules.mjs";

const LOOKBACK_BLOCK_COUNT = 20;

/** Returns, for each request, the number of characters read from and written to the cache. */
export function simulateCacheUsage(requests) {
  const cached = new Set();
  return requests.map(({ body }) => {
    const hash = createHash("sha1");
    let size = 0;
    const prefixes = listCachedBlocks(body).map((block) => {
      const text = JSON.stringify(removeCacheMarker(block));
      size += text.length;
      return { key: hash.update(text).copy().digest("hex"), size, hasMarker: Boolean(block.cache_control) };
    });
    const reachable = prefixes.flatMap(({ hasMarker }, index) =>
      hasMarker ? prefixes.slice(Math.max(0, index + 1 - LOOKBACK_BLOCK_COUNT), index + 1) : [],
    );
    const read = Math.max(0, ...reachable.filter(({ key }) => cached.has(key)).map((prefix) => prefix.size));
    for (const { key, hasMarker } of prefixes) if (hasMarker) cached.add(key);
    return { read, written: size - read };
  });
}
