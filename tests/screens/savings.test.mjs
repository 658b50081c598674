import assert from "node:assert/strict";
import { test } from "node:test";
import { createSandbox, listToolResults, scriptToolCall } from "../harness/thresh.mjs";
import { FINAL_REPLY, scriptChildReply, scriptDelegation } from "../subagents/support.mjs";
import { createManualPage } from "../web/pages.mjs";
import { createPiSandbox, startMockServer } from "../web/service.mjs";

/** Returns the savings line at the end of `/context`. */
async function readSavingsLine(pi) {
  const events = await pi.prompt("/context");
  return events.findLast(({ method }) => method === "notify").message.match(/Thresh (saved|cost) .*/)?.[0];
}

const parseTokens = (line) => 1000 * Number(/\(([\d.]+)k fewer/.exec(line)[1]);

test("a fetch counts as a saving in each later request, and its expansion as a cost", async (t) => {
  const site = await startMockServer(t, { "/": { body: createManualPage() } });
  const expandArguments = { id: "" };
  const script = [
    scriptToolCall("web_fetch", { url: site.url, intent: "retry timeout" }),
    { text: "first" },
    { text: "second" },
    scriptToolCall("expand", expandArguments),
    FINAL_REPLY,
  ];
  const box = await createPiSandbox(t, site, { script, env: { PI_SEARCH_ALLOW_PRIVATE_HOSTS: "1" } });
  const pi = box.rpc();
  const promptAndReadTokens = async () => {
    await pi.prompt("go");
    return parseTokens(await readSavingsLine(pi));
  };
  const tokensPerRequest = await promptAndReadTokens();
  assert.ok(tokensPerRequest > 9000 && tokensPerRequest < 13_000, `${tokensPerRequest}`);
  assert.ok(Math.abs((await promptAndReadTokens()) - 2 * tokensPerRequest) <= 200);
  expandArguments.id = listToolResults(box.requests.at(-1))[0].match(/id=(\w+)\]$/)[1];
  assert.ok((await promptAndReadTokens()) < 3 * tokensPerRequest, "the request after the expansion saves nothing");
});

const scriptScout = (finalReply) => [
  scriptChildReply("survey", { ...scriptToolCall("ls", {}), usage: { input: 1000, output: 0 } }),
  { has: "You are working as a subagent", usage: { input: 21_000, output: 0 }, ...finalReply },
];
const SCOUT_TASK = { agent: "scout", task: "survey", model: "fake/main" };

for (const background of [false, true]) {
  test(`a ${background ? "background" : "foreground"} run saves its context, less its first request`, async (t) => {
    const script = [...scriptScout({ text: "found" }), scriptDelegation({ ...SCOUT_TASK, background }), FINAL_REPLY];
    const box = await createSandbox(t, { script });
    await box.print(["GO"]);
    // One request follows the result. Uncached input costs $10 per million tokens.
    assert.match(await readSavingsLine(box.rpc(["--continue"])), /saved ~\$0\.19 net \(19\.0k fewer/);
  });
}

test("a run without an answer counts as a cost", async (t) => {
  const box = await createSandbox(t, {
    script: [...scriptScout({ text: "" }), scriptDelegation(SCOUT_TASK), FINAL_REPLY],
  });
  const pi = box.rpc();
  await pi.prompt("GO");
  assert.match(await readSavingsLine(pi), /cost ~\$0\.22 net \(22\.0k more/);
});
