import assert from "node:assert/strict";
import { test } from "node:test";
import { measureAddedTokens } from "../harness/tokens.mjs";

test("with every feature on, the first request grows by at most 650 tokens", async (t) => {
  const { added, tools } = await measureAddedTokens(t);
  assert.deepEqual(tools.sort(), [
    "bash",
    "context",
    "edit",
    "expand",
    "read",
    "subagent",
    "web_fetch",
    "web_search",
    "write",
  ]);
  assert.ok(added <= 650, `it grows by ${added}`);
});
