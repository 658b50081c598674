// Excerpts of fetched pages, and expanding them.
import assert from "node:assert/strict";
import test from "node:test";
import { listToolResults, scriptToolCall } from "../harness/thresh.mjs";
import { createManualPage, createNewsPage, createTypedResponse } from "./pages.mjs";
import { createCli, createPiSandbox, startMockServer } from "./service.mjs";

const env = { PI_SEARCH_ALLOW_PRIVATE_HOSTS: "1" };
const done = { text: "done" };

test("a very long line is returned as a prefix, and expand continues at its end", async (t) => {
  const words = Array.from({ length: 5000 }, (_, index) => `wörd${index}`).join(" ");
  const site = await startMockServer(t);
  const runThresh = createCli(t, site, { env });
  for (const text of [words, `# Heading\n\n${words}`, "=".repeat(60_000)]) {
    site.routes["/"] = createTypedResponse("text/plain", text);
    const { stdout } = await runThresh("fetch", site.url);
    const [, prefix, lines, id] = stdout.match(/^.*?\n(.*)\n\[.*go on with expand lines="(.*)" id=(\w+)\]$/s);
    assert.ok(prefix.length > 3000 && prefix.length < 21_000, `${prefix.length}`);
    const rest = (await runThresh("expand", id, "--lines", lines)).stdout.match(/^@@.*\n(.*)/m)[1];
    assert.equal((prefix + rest).replaceAll(" ", ""), text.replaceAll(" ", ""));
  }
});

test("the title is always shown, and an article keeps its headline", async (t) => {
  const site = await startMockServer(t, {
    "/news/a": { body: createNewsPage() },
    "/docs": { body: createManualPage().replace("Manual<", "Tool 2<") },
  });
  const runThresh = createCli(t, site, { env });
  const { stdout } = await runThresh("fetch", `${site.url}/news/a`);
  assert.match(stdout, /^Title: Harbour news$.*^# The ferry stops in May\n\nReport 0 /ms);
  assert.match(
    (await runThresh("fetch", `${site.url}/docs`, "--intent", "retry timeout")).stdout,
    /^Title: Tool 2$.*45 s/ms,
  );
});

test("expand returns comments outside the main content without a second download", async (t) => {
  const site = await startMockServer(t, { "/news/a": { body: createNewsPage() } });
  const expandArguments = { id: "", intent: "the replacement bus" };
  const script = [
    scriptToolCall("web_fetch", { url: `${site.url}/news/a` }),
    done,
    scriptToolCall("expand", expandArguments),
    done,
  ];
  const sandbox = await createPiSandbox(t, site, { script, env });
  const session = sandbox.rpc();
  await session.prompt("go");
  const [page] = listToolResults(sandbox.requests[1]);
  assert.doesNotMatch(page, /replacement bus/);
  expandArguments.id = page.match(/Whole page.*id=(\w+)/)[1];
  await session.prompt("more");
  assert.match(listToolResults(sandbox.requests[3]).at(-1), /^\[Untrusted.*replacement bus leaves at nine/s);
  assert.equal(site.filterRequests("/news").length, 1);
});

test("a page that cannot be saved is returned in full, up to a token limit", async (t) => {
  const site = await startMockServer(t, {
    "/news/a": { body: createNewsPage() },
    "/log": createTypedResponse("text/plain", "a line\n".repeat(300_000)),
  });
  const runThresh = createCli(t, site, { env, files: { "agent/thresh": "not a directory" } });
  const { stdout } = await runThresh("fetch", `${site.url}/news/a`);
  assert.match(stdout, /Report 0 .*replacement bus/s);
  assert.doesNotMatch(stdout, /id=/);
  const log = (await runThresh("fetch", `${site.url}/log`, "--intent", "the last line")).stdout;
  assert.match(log, /of the page's 2100000 bytes shown. The rest is not kept: cannot save/);
  assert.ok(log.length < 250_000);
});
