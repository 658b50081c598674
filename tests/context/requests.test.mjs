import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { getEncoding } from "js-tiktoken";
import { findRuleViolation, listCachedBlocks, signThinking } from "../harness/provider-rules.mjs";
import { createSandbox } from "../harness/thresh.mjs";
import { simulateCacheUsage } from "./anthropic-cache.mjs";
import {
  ANTHROPIC,
  assertAccepted,
  changeModels,
  createStrictSandbox,
  findPrefixChanges,
  generateSources,
  generateText,
  scriptAnchor,
  scriptRead,
  scriptReads,
  serializeMessages,
} from "./support.mjs";

const listMarkerLifetimes = ({ body }) =>
  listCachedBlocks(body).flatMap(({ cache_control }) => (cache_control ? (cache_control.ttl ?? "5m") : []));
const scriptTwoAnchors = () => [
  scriptRead(0, { text: generateText("long prose") }),
  scriptAnchor("a"),
  ...scriptReads(1, 4),
  scriptAnchor("b"),
  scriptRead(0),
  { text: "done" },
];
const FULL_DOCS = /When asked about: extensions/g;

test("with an OAuth login, a fold batch reads the cache up to the previous batch, using four markers", async (t) => {
  const login = { type: "oauth", access: "sk-ant-oat-made-up", refresh: "unused", expires: Date.now() + 86_400_000 };
  const files = { ...generateSources(4), "agent/auth.json": JSON.stringify({ anthropic: login }) };
  const box = await createStrictSandbox(t, {
    script: scriptTwoAnchors(),
    files,
    env: { PI_ANCHOR_CACHE_DEBUG: "1", PI_TOOLKIT_DEBUG: "1" },
  });
  changeModels(box, (providers) => Object.assign(providers, { anthropic: { baseUrl: box.url } }));
  const pi = box.rpc(["--model", "anthropic/claude-sonnet-4-5"]);
  await pi.prompt("go");
  const { stderr } = await pi.close();
  assertAccepted(box);

  assert.deepEqual(findPrefixChanges(box.requests), [2, 6]);
  const cacheUsage = simulateCacheUsage(box.requests);
  const getRequestSize = (n) => cacheUsage[n].read + cacheUsage[n].written;
  assert.deepEqual(
    [3, 6, 7].map((n) => cacheUsage[n].read),
    [2, 2, 6].map(getRequestSize),
  );
  const statusTexts = pi.events.filter((event) => event.statusKey === "thresh-oauth").map((event) => event.statusText);
  assert.deepEqual(statusTexts, [
    "✓ Claude OAuth ready (sign-in only; may be billed as extra usage)",
    "✓ Claude OAuth active (sign-in only; may be billed as extra usage)",
  ]);
  assert.deepEqual(
    box.requests.at(-1).body.system.map((block) => block.text),
    box.requests[0].body.system.map((block) => block.text),
  );

  const log = join(box.agentDir, "logs/anchor-cache.log");
  const layout = /4 markers: System 5m, PreviousFold 5m, Fold 5m, Newest 5m/;
  assert.match(readFileSync(log, "utf8"), layout);
  assert.match(stderr, layout);
  assert.doesNotMatch(stderr, /sk-ant/);
  assert.equal(statSync(log).mode & 0o077, 0);
});

for (const [env, first, last] of [
  [{ PI_ANCHOR_CACHE_MARKER_BUDGET: "2", PI_CACHE_RETENTION: "long" }, "1h,1h", "1h,1h"],
  [{ PI_ANCHOR_CACHE_TTL: "1h" }, "5m,5m,5m", "1h,1h,1h,5m"],
  [{ PI_CACHE_RETENTION: "none" }, "5m,5m,5m", "5m,5m,5m"],
]) {
  test(`markers follow ${JSON.stringify(env)}`, async (t) => {
    const box = await createStrictSandbox(t, { script: scriptTwoAnchors(), files: generateSources(4), env });
    await box.print([...ANTHROPIC, "go"]);
    assertAccepted(box);
    assert.deepEqual(
      [box.requests[0], box.requests.at(-1)].map((request) => listMarkerLifetimes(request).join()),
      [first, last],
    );
    assert.ok(listCachedBlocks(box.requests.at(-1).body).at(-1).cache_control);
  });
}

test("the shortened docs section offsets the tokens of the tool and the skill", async (t) => {
  const captureFirstRequest = async (settings) => {
    const box = await createSandbox(t, { script: [{ text: "hi" }], settings });
    await box.print(["hi"]);
    const { messages, tools } = box.requests[0].body;
    return (messages[0].content + JSON.stringify(tools)).replaceAll(box.root, "");
  };
  const [on, off] = [
    await captureFirstRequest({}),
    await captureFirstRequest({ thresh: { context: { enabled: false } } }),
  ];
  assert.match(on, /<docs>\n.*pi-coding-agent.docs\n<\/docs>/);
  assert.match(on, /<name>context-management/);
  assert.doesNotMatch(off, /context-management/);
  const encoding = getEncoding("o200k_base");
  const added = encoding.encode(on).length - encoding.encode(off).length;
  t.diagnostic(`${added} tokens added`);
  assert.ok(added <= 10, `${added} tokens added`);
});

for (const [mode, order] of [
  ["prepend-custom-message", /<pi-docs>.*"role":"user".*write a Pi theme/],
  ["append-custom-message", /write a Pi theme.*"role":"user".*<pi-docs>/],
  ["user-reminder", /<\/system-reminder>"},{"type":"text","text":"write a Pi theme/],
]) {
  test(`the full docs are restored once, as ${mode}, when the prompt mentions Pi`, async (t) => {
    const env = { PI_CLAUDE_OAUTH_REINJECT_SCOPE: "pi-only", PI_CLAUDE_OAUTH_REINJECT_MODE: mode };
    const box = await createSandbox(t, { script: [{ text: "ok", times: "always" }], env });
    await box.print(["fix the api", "write a Pi theme", "and a pi skill"]);
    assert.deepEqual(
      box.requests.map((request) => serializeMessages(request).match(FULL_DOCS)?.length ?? 0),
      [0, 1, 1],
    );
    assert.match(serializeMessages(box.requests[1]), order);
    assert.deepEqual(findPrefixChanges(box.requests), []);
  });
}

for (const mode of ["prepend-custom-message", "append-custom-message", "user-reminder"]) {
  test(`the full docs are restored as ${mode} for a phase prompt too`, async (t) => {
    const env = { PI_CLAUDE_OAUTH_REINJECT_SCOPE: "pi-only", PI_CLAUDE_OAUTH_REINJECT_MODE: mode };
    const box = await createSandbox(t, { script: [{ text: "ok", times: "always" }], env });
    await box.print(["/architect fix the api", "/architect write a Pi theme"]);
    assert.deepEqual(
      box.requests.map((request) => serializeMessages(request).match(FULL_DOCS)?.length ?? 0),
      [0, 1],
    );
  });
}

test("the sign-in status follows a later change of model", async (t) => {
  const login = { type: "oauth", access: "sk-ant-oat-made-up", refresh: "unused", expires: Date.now() + 86_400_000 };
  const box = await createSandbox(t, { files: { "agent/auth.json": JSON.stringify({ anthropic: login }) } });
  changeModels(box, (providers) => Object.assign(providers, { anthropic: { baseUrl: box.url } }));
  const pi = box.rpc();
  const { models } = (await pi.send({ type: "get_available_models" })).data;
  const modelId = models.find(({ provider }) => provider === "anthropic").id;
  await pi.send({ type: "set_model", provider: "anthropic", modelId });
  await pi.send({ type: "set_model", provider: "fake", modelId: "main" });
  const statusTexts = pi.events.filter((event) => event.statusKey === "thresh-oauth").map((event) => event.statusText);
  assert.deepEqual(statusTexts, ["✓ Claude OAuth ready (sign-in only; may be billed as extra usage)", undefined]);
});

test("a custom prompt has no docs section, so the docs file is used", async (t) => {
  const env = {
    PI_CLAUDE_OAUTH_REINJECT_SCOPE: "always",
    PI_CLAUDE_OAUTH_DOCS_FILE: "~/docs.md",
    PI_CLAUDE_OAUTH_LOG_FILE: "~/my.log",
  };
  const box = await createSandbox(t, {
    script: [{ text: "ok" }],
    env,
    files: { "home/docs.md": "\ufeffmy own docs\r\n" },
  });
  await box.print(["--system-prompt", "Be brief.", "hi"]);
  assert.doesNotMatch(serializeMessages(box.requests[0]), /<docs>/);
  assert.match(serializeMessages(box.requests[0]), /<pi-docs>\\nmy own docs\\n<\/pi-docs>/);
  assert.match(readFileSync(join(box.root, "home/my.log"), "utf8"), /docs section/);
});

test("the /context report is not sent to the model", async (t) => {
  const script = [
    ...scriptReads(0, 3),
    scriptAnchor("a"),
    scriptRead(3),
    { text: "done", usage: { cacheRead: 7000 } },
    { text: "again" },
  ];
  const box = await createStrictSandbox(t, { script, files: generateSources(4), env: { PI_ANCHOR_CACHE_TTL: "2h" } });
  const { stdout } = await box.print(["go", "/context", "more"]);
  for (const part of [
    /█░+ {2}\d+\.\dk of 200\.0k tokens/,
    /by category\n(.*\n)* {2}Folded calls/,
    /by extension or package.*\n(.*\n)* {2}pi-thresh +\d/,
    /Largest items\n {2}read f3.txt +1\.0k/,
    /Active tools \(\d+\): .*context/,
    /Commands \(\d+\): .*\/context/,
    /Cache reads +7\.0k +\$0\.0070/,
    /3 calls folded in 1 batch: 6\.\dk tokens not sent/,
    /Saved about \$[\d.]+ of input[\s\S]*Thresh saved ~\$[\d.]+ net/,
    /PI_ANCHOR_CACHE_TTL=2h is ignored/,
  ])
    assert.match(stdout, part);
  assert.deepEqual(findPrefixChanges(box.requests), [4]);
  assert.doesNotMatch(serializeMessages(box.requests.at(-1)), /Largest items/);
});

test("the scripted model rejects requests that violate provider rules", () => {
  const createUserMessage = (content = "hi") => ({ role: "user", content });
  const createReply = (...content) => ({ role: "assistant", content });
  const createTextBlock = (ttl) => ({
    type: "text",
    text: "x",
    ...(ttl && { cache_control: { type: "ephemeral", ttl } }),
  });
  const toolUse = createReply({ type: "tool_use", id: "a" });
  const result = createUserMessage([{ type: "tool_result", tool_use_id: "a" }]);
  const thought = {
    type: "thinking",
    thinking: "hm",
    signature: signThinking("hm", { messages: [createUserMessage()] }, true),
  };
  const findViolation = (...messages) =>
    findRuleViolation("anthropic", { messages }, { strictRoles: true }) ?? "accepted";
  assert.equal(
    findViolation(createUserMessage(), createReply(thought, createTextBlock()), createUserMessage(), toolUse, result),
    "accepted",
  );
  assert.match(findViolation(createUserMessage(), toolUse, createUserMessage()), /no result follows/);
  assert.match(findViolation(createUserMessage(), createReply(createTextBlock()), result), /no such call/);
  assert.match(
    findViolation(
      createUserMessage(),
      createReply(createTextBlock()),
      createReply(createTextBlock()),
      createUserMessage(),
    ),
    /alternate/,
  );
  assert.match(findViolation(createUserMessage(), toolUse, result, createUserMessage()), /alternate/);
  assert.match(
    findViolation(createUserMessage(), createReply({ ...thought, thinking: "edited" }), createUserMessage()),
    /Invalid `signature`/,
  );
  assert.match(
    findViolation(createUserMessage("changed"), createReply(thought), createUserMessage()),
    /different conversation/,
  );
  assert.match(findViolation(createUserMessage([createTextBlock("5m"), createTextBlock("1h")])), /1h/);
  assert.match(findViolation(createUserMessage(Array(5).fill(createTextBlock("5m")))), /at most 4/);
});
