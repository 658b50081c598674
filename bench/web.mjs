// Times search, fetch and /usage against loopback servers: in Pi beside pi-web-access, and on the command line.
import assert from "node:assert/strict";
import { join } from "node:path";
import { getEncoding } from "js-tiktoken";
import { createStockSandbox, ROOT } from "../tests/harness/run-pi.mjs";
import { listToolResults, scriptToolCall } from "../tests/harness/thresh.mjs";
import { createManualPage, createPdf, createTypedResponse } from "../tests/web/pages.mjs";
import { createCli, createPiSandbox, startMockServer } from "../tests/web/service.mjs";
import { lastGap, many, median, table, tableOf, time } from "./common.mjs";
import { PEER_SETTINGS, peerFolder } from "./web/peer.mjs";

const RUNS = 9;
const INTENT = "the retry timeout";

const cleanups = [];
const scope = { after: (cleanup) => cleanups.push(cleanup) };
const outside = await startMockServer(scope);
const env = { PI_SEARCH_ALLOW_PRIVATE_HOSTS: "1", SEARXNG_BASE_URL: outside.url, ZAI_API_KEY: "key" };
const encoding = getEncoding("o200k_base");

/** Has the service answer with inputs of `size` times the usual, and returns the calls that ask for them. */
function inputs(size) {
  const line = (n) =>
    n === 150 ? "The retry timeout is 45 seconds." : `Option ${n} is read once, as the service starts.`;
  const drawn = many(300 * size, (n) => `(${line(n)}) Tj 0 -14 Td`).join("\n");
  const hit = (n) => ({ title: `Page ${n}`, url: `https://a.test/${n}`, content: `${line(n)} `.repeat(5) });
  const limit = (n) => ({ type: "TOKENS_LIMIT", unit: 3, number: n + 1, percentage: n });
  const documents = {
    HTML: createTypedResponse("text/html", createManualPage(200 * size)),
    PDF: createTypedResponse("application/pdf", createPdf(`BT /F 12 Tf 70 700 Td ${drawn} ET`)),
    JSON: createTypedResponse("application/json", JSON.stringify(many(600 * size, (id) => ({ id, text: line(id) })))),
  };
  Object.assign(outside.routes, {
    "/search": { json: { results: many(20 * size, hit) } },
    "/zai/api/monitor/usage/quota/limit": {
      json: { code: 200, success: true, data: { limits: many(3 * size, limit) } },
    },
  });
  const fetches = Object.entries(documents).map(([kind, reply]) => {
    const url = `${outside.url}/${kind}`;
    outside.routes[`/${kind}`] = reply;
    return {
      name: `fetch ${kind}, ${Math.round(reply.body.length / 1000)} KB`,
      ours: scriptToolCall("web_fetch", { url, intent: INTENT }),
      theirs: scriptToolCall("fetch_content", { url }),
      words: ["fetch", url, "--intent", INTENT],
    };
  });
  const search = scriptToolCall("web_search", { query: "retry" });
  return [...fetches, { name: `search, ${20 * size} hits`, ours: search, theirs: search, words: ["search", "retry"] }];
}

function peerBox(script) {
  return createStockSandbox({
    script,
    settings: { packages: [peerFolder] },
    files: { "agent/web-search.json": PEER_SETTINGS },
    env: { SEARXNG_BASE_URL: outside.url, HTTPS_PROXY: outside.url },
    timeoutMs: 600_000,
  });
}

/** Makes one call in a Pi of its own, again and again. */
async function caller(open, step) {
  const box = await open(many(RUNS + 1, () => [step, { text: "done" }]).flat());
  const session = box.rpc();
  const times = [];
  return {
    async again() {
      const { isError, result } = (await session.prompt("go")).find((event) => event.type === "tool_execution_end");
      assert.ok(!isError && !result.details?.error, JSON.stringify(result));
      times.push(lastGap(box.requests));
    },
    async close() {
      await box.close();
      const tokens = encoding.encode(listToolResults(box.requests[1])[0]).length;
      return { first: times[0], later: median(times.slice(1)), tokens };
    },
  };
}

async function besideThePeer() {
  const rows = [];
  for (const size of [1, 10]) {
    for (const { name, ours, theirs } of inputs(size)) {
      const callers = [
        await caller((script) => createPiSandbox(scope, outside, { script, env }), ours),
        await caller(peerBox, theirs),
        await caller(
          (script) => createStockSandbox({ script }),
          scriptToolCall("read", { path: join(ROOT, ".gitignore") }),
        ),
      ];
      // In turn, so that a busy moment falls on all of them.
      for (let run = 0; run <= RUNS; run++) for (const each of callers) await each.again();
      const [thresh, peer, stock] = await Promise.all(callers.map((each) => each.close()));
      rows.push({
        Call: name,
        "Thresh ms": thresh.later,
        "Peer ms": peer.later,
        "Times faster": peer.later / thresh.later,
        "Stock Pi's read of a tiny file, ms": stock.later,
        "First call, ms": thresh.first,
        "Peer's first call": peer.first,
        Tokens: thresh.tokens,
        "Peer's tokens": peer.tokens,
      });
    }
  }
  tableOf("Search and fetch in Pi, beside pi-web-access", rows);
}

async function commands() {
  const rows = [];
  const thresh = createCli(scope, outside, { env });
  const session = (await createPiSandbox(scope, outside, { env })).rpc();
  const run = (words) => time(async () => assert.equal((await thresh(...words)).code, 0));
  for (const size of [1, 10]) {
    for (const { name, words } of inputs(size)) rows.push([`thresh ${name}`, await run(words)]);
    rows.push([`thresh usage, ${3 * size} windows`, await run(["usage", "all"])]);
    rows.push([`/usage all, ${3 * size} windows`, await time(() => session.prompt("/usage all"))]);
  }
  rows.push(["/search provider auto", await time(() => session.prompt("/search provider auto"))]);
  table("Web and quota commands", ["Command", "ms"], rows);
}

await besideThePeer();
await commands();
for (const cleanup of cleanups.reverse()) await cleanup();
