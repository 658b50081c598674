import assert from "node:assert/strict";
import test from "node:test";
import { getEncoding } from "js-tiktoken";
import { listToolResults, scriptToolCall, waitUntil } from "../harness/thresh.mjs";
import { createMockClaude } from "./claude.mjs";
import { createManualPage, createPdf, createTypedResponse } from "./pages.mjs";
import { ROUTES } from "./responses.mjs";
import {
  createCodexToken,
  createOauthEntry,
  createPiSandbox,
  DUCKDUCKGO_ROUTES,
  findLastNotification,
  startMockServer,
} from "./service.mjs";

const API_KEY = "key-0123456789abcdef";
const ALLOW_PRIVATE_ENV = { PI_SEARCH_ALLOW_PRIVATE_HOSTS: "1" };
const done = { text: "done" };
const search = scriptToolCall("web_search", { query: "the answer" });
const getLastToolResult = (sandbox) => listToolResults(sandbox.requests.at(-1)).at(-1);

test("the model searches, fetches and expands, and an invalid PDF fails only its own tool call", async (t) => {
  const site = await startMockServer(t, {
    ...DUCKDUCKGO_ROUTES,
    "/manual": { body: createManualPage() },
    "/bad": createTypedResponse("application/pdf", createPdf("/Self Do")),
  });
  const fetches = ["bad", "manual"].map((path) => ({
    name: "web_fetch",
    args: { url: `${site.url}/${path}`, intent: "retry timeout" },
  }));
  const expandArguments = { id: "", lines: "700-" };
  const script = [{ tools: [...search.tools, ...fetches] }, done, scriptToolCall("expand", expandArguments), done];
  const sandbox = await createPiSandbox(t, site, { script, env: ALLOW_PRIVATE_ENV });
  const session = sandbox.rpc();
  await session.prompt("go");
  const [searchResult, pdfError, page] = listToolResults(sandbox.requests[1]);
  assert.match(searchResult, /^\[Untrusted.*\n1\. Duck\n/);
  assert.match(pdfError, /PDF/);
  assert.match(page, /^\[Untrusted.*45 seconds/s);
  const failed = sandbox.readSessionEntries().filter((entry) => entry.message?.isError);
  assert.deepEqual(
    failed.map(({ message }) => message.content[0].text),
    [pdfError],
  );

  expandArguments.id = page.match(/id=([\w-]+)\S*$/)[1];
  await session.prompt("more");
  assert.match(getLastToolResult(sandbox), /Option 199 /);
  assert.equal(site.filterRequests("/manual").length, 1);

  const webTools = sandbox.requests[0].body.tools.filter((tool) => tool.function.name.startsWith("web_"));
  assert.equal(webTools.length, 2);
  assert.ok(getEncoding("o200k_base").encode(JSON.stringify(webTools)).length <= 145);
});

test("without expand, the full page is returned", async (t) => {
  const site = await startMockServer(t, { "/": { body: createManualPage(400) } });
  const sandbox = await createPiSandbox(t, site, {
    script: [scriptToolCall("web_fetch", { url: site.url, intent: "retry timeout" }), done],
    env: ALLOW_PRIVATE_ENV,
  });
  await sandbox.print(["--tools", "web_fetch", "go"]);
  assert.equal(getLastToolResult(sandbox).match(/Option \d+ /g).length, 399);
});

test("a pin is independent of the model, reports usage, survives resume and can be reset", async (t) => {
  const server = await startMockServer(t, { ...ROUTES, ...DUCKDUCKGO_ROUTES });
  const auth = {
    openai: { type: "api_key", key: API_KEY },
    "openai-codex": createOauthEntry(createCodexToken("acct")),
    xai: createOauthEntry(API_KEY),
  };
  const script = [
    { ...done, last: "Untrusted", times: "always" },
    { ...search, times: "always" },
  ];
  const sandbox = await createPiSandbox(t, server, {
    script,
    files: { "agent/auth.json": JSON.stringify(auth) },
    env: { ANTHROPIC_API_KEY: API_KEY },
  });
  const first = sandbox.rpc();
  // The cost is the tokens at Pi's catalog prices plus the per-search fee.
  for (const [name, tokens, costUsd] of [
    ["anthropic", 1100, 0.02015],
    ["xai", 1100, 0.03],
    ["codex", 1100, 0.000132],
    ["openai", 1100, 0.010132],
  ]) {
    assert.match(
      findLastNotification(await first.prompt(`/search provider ${name}`)),
      new RegExp(`pinned to ${name} for`),
    );
    await first.prompt("go");
    const { content, usage } = sandbox
      .readSessionEntries()
      .findLast((entry) => entry.message?.role === "toolResult").message;
    assert.match(content[0].text, new RegExp(`^\\[Untrusted web content from ${name}`));
    assert.deepEqual([usage.totalTokens, +usage.cost.total.toFixed(6)], [tokens, costUsd]);
  }
  assert.match(findLastNotification(await first.prompt("/search provider nope")), /not a search backend/);
  await first.close();

  const resumed = sandbox.rpc(["--continue", "--model", "fake/small"]);
  await resumed.prompt("go");
  assert.match(getLastToolResult(sandbox), /from openai/);
  assert.match(
    findLastNotification(await resumed.prompt("/search provider auto")),
    /automatic, and now uses duckduckgo/,
  );
  await resumed.prompt("go");
  assert.match(getLastToolResult(sandbox), /from duckduckgo/);
  assert.ok(!JSON.stringify([sandbox.requests, sandbox.readSessionEntries()]).includes(API_KEY));
});

test("resolving a key does not count toward the search timeout", async (t) => {
  const server = await startMockServer(t, ROUTES);
  const auth = { openai: { type: "api_key", key: `!sleep 3; echo ${API_KEY}` } };
  const sandbox = await createPiSandbox(t, server, {
    script: [search, done],
    files: { "agent/auth.json": JSON.stringify(auth) },
    web: { provider: "openai", searchSeconds: 3 },
  });
  await sandbox.print(["go"]);
  assert.match(getLastToolResult(sandbox), /^\[Untrusted web content from openai/);
});

test("the menu marks usable backends, and excludes a Claude subscription's OAuth token", async (t) => {
  const server = await startMockServer(t, DUCKDUCKGO_ROUTES);
  const claude = createMockClaude(t, []);
  const files = { "agent/auth.json": JSON.stringify({ anthropic: createOauthEntry("plan-token-0123456789") }) };
  const sandbox = await createPiSandbox(t, server, {
    script: [search, done],
    files,
    env: { BRAVE_API_KEY: API_KEY },
    web: claude.settings,
  });
  const session = sandbox.rpc();
  const commandEvents = session.prompt("/search");
  const { id, options } = await session.waitFor((event) => event.method === "select");
  const usable = options.filter((row) => row.startsWith("✓")).map((row) => row.split(" ")[1]);
  assert.deepEqual(usable, ["auto", "claude-bridge", "brave", "duckduckgo"]);
  assert.match(options[0], /now brave/);
  session.write({ type: "extension_ui_response", id, value: options.find((row) => row.includes("ANTHROPIC_API_KEY")) });
  assert.match(findLastNotification(await commandEvents), /pinned to anthropic, which is not usable yet/);
  await session.prompt("go");
  assert.match(getLastToolResult(sandbox), /^anthropic failed: no credential: set ANTHROPIC_API_KEY.*Fell back/);
  assert.deepEqual([server.filterRequests("/anthropic"), claude.readInvocations()], [[], []]);
});

test("Esc cancels a download, a search and claude, with no fallback", async (t) => {
  const server = await startMockServer(t, { ...DUCKDUCKGO_ROUTES, "/slow": () => {}, "/exa/search": () => {} });
  const claude = createMockClaude(t, [], { shouldHang: true });
  const script = [scriptToolCall("web_fetch", { url: `${server.url}/slow` }), search, search].map((step, index) => ({
    ...step,
    last: `go ${index}`,
  }));
  const web = { ...claude.settings, fetchSeconds: 600, searchSeconds: 600 };
  const sandbox = await createPiSandbox(t, server, {
    script,
    web,
    env: { ...ALLOW_PRIVATE_ENV, EXA_API_KEY: API_KEY },
  });
  const session = sandbox.rpc();
  for (const [index, isWaiting] of [
    () => server.filterRequests("/slow")[0],
    () => server.filterRequests("/exa")[0],
    () => claude.readInvocations()[0],
  ].entries()) {
    if (index === 2) await session.prompt("/search provider claude-bridge");
    const run = session.prompt(`go ${index}`);
    await waitUntil(isWaiting);
    await session.send({ type: "abort" });
    await run;
  }
  assert.throws(() => process.kill(claude.readInvocations()[0].pid, 0), { code: "ESRCH" });
  assert.deepEqual(server.filterRequests("/duckduckgo"), []);
});

test("Exa's charge and OpenAI's cache writes are added to Pi's totals", async (t) => {
  const usage = { input_tokens: 1000, input_tokens_details: { cached_tokens: 200, cache_write_tokens: 700 } };
  const server = await startMockServer(t, {
    "/exa/search": { json: { results: [], costDollars: { total: 0.007 } } },
    "/openai/responses": { json: { output: [{ type: "web_search_call" }], usage } },
  });
  const env = { EXA_API_KEY: API_KEY, OPENAI_API_KEY: API_KEY };
  const sandbox = await createPiSandbox(t, server, { script: [search, done, search, done], env });
  const session = sandbox.rpc();
  for (const message of ["/search provider exa", "go", "/search provider openai", "go"]) await session.prompt(message);
  const [exa, openai] = sandbox
    .readSessionEntries()
    .flatMap(({ message }) => (message?.role === "toolResult" ? message.usage : []));
  assert.equal(exa.cost.total, 0.007);
  assert.deepEqual([openai.input, openai.cacheRead, openai.cacheWrite], [100, 200, 700]);
});
