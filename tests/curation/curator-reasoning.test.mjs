import assert from "node:assert/strict";
import { test } from "node:test";
import { startMockServer } from "../web/service.mjs";
import { FIND_TARGET, generateSource, runCalls } from "./fixtures.mjs";

test("a curator model that cannot disable reasoning gets its lowest level and a budget, and `length` is reported", async (t) => {
  const replies = [
    { delta: { reasoning_content: "hm", content: "401-402" }, finish_reason: "stop" },
    { delta: { reasoning_content: "hm" }, finish_reason: "length" },
  ];
  const usage = { prompt_tokens: 10, completion_tokens: 2304 };
  const server = await startMockServer(t, {
    "/chat/completions": () => ({ events: [{ type: "message", choices: [{ index: 0, ...replies.shift() }], usage }] }),
  });
  const read = ["read", { path: "app.py", intent: FIND_TARGET }];
  // In Pi's catalog, this model has `thinkingLevelMap: { off: null, minimal: null }`.
  const box = await runCalls(t, [read, read], {
    files: {
      "work/app.py": generateSource(),
      "agent/extensions/zai.ts": `export default (pi) => pi.registerProvider("zai", { baseUrl: "${server.url}" });`,
    },
    env: { ZAI_API_KEY: "unused", HTTPS_PROXY: server.url, NO_PROXY: "127.0.0.1" },
    settings: { thresh: { curator: { model: "zai/glm-5.3-flash", timeoutMs: 30_000 } } },
  });
  const { thinking, reasoning_effort, max_tokens, max_completion_tokens } = server.requests[0].json;
  assert.deepEqual([thinking.type, reasoning_effort, max_tokens ?? max_completion_tokens], ["enabled", "low", 2304]);
  assert.match(box.results[0], /^@@ 401-402/m);
  assert.match(box.stderr, /zai\/glm-5.3-flash failed.*reached the output limit after 2304 tokens/);
});
