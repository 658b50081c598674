import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import {
  createCli,
  createCodexToken,
  createOauthEntry,
  createPiSandbox,
  findLastNotification,
  startMockServer,
} from "../web/service.mjs";

const API_KEY = "key-0123456789abcdef";
const COOKIE = 'api-platform_serviceToken="tok-0123456789abcdef"; userId=12';
const RESET_TIME = "2099-01-02T03:04:05Z";
const RESET_TIME_MS = Date.parse(RESET_TIME);
const VARIABLES = ["KIMI", "MINIMAX", "CROFAI", "OPENROUTER", "ZAI", "DEEPSEEK"].map((name) => [
  `${name}_API_KEY`,
  API_KEY,
]);
const ALL_CREDENTIALS = {
  env: { ...Object.fromEntries(VARIABLES), XIAOMI_MIMO_SESSION_COOKIE: `Cookie: ${COOKIE}` },
  files: { ".codex/auth.json": { tokens: { access_token: API_KEY, account_id: "acct" } } },
};
const PATHS = {
  "kimi-coding": "/kimi/coding/v1/usages",
  minimax: "/minimax/v1/token_plan/remains",
  xiaomi: "/xiaomi/api/v1/tokenPlan/usage",
  crofai: "/crofai/usage_api/",
  openrouter: "/openrouter/api/v1/key",
  zai: "/zai/api/monitor/usage/quota/limit",
  deepseek: "/deepseek/user/balance",
  "openai-codex": "/codex/wham/usage",
};
const KIMI_RESPONSE = {
  usage: { limit: "100", used: "40", remaining: "60", resetTime: "2099-01-02T03:04:05.123456789Z" },
};

/** Queries `provider`, which responds with `json`. Returns its report, with meters by name and formatted amounts. */
async function fetchQuota(t, provider, json, { routes, ...options } = {}) {
  const server = await startMockServer(t, { [PATHS[provider]]: { json }, ...routes });
  const [report] = JSON.parse(
    (await createCli(t, server, { ...ALL_CREDENTIALS, ...options })("usage", provider, "--json")).stdout,
  ).providers;
  const used = Object.fromEntries(
    report.meters.map((meter) => [meter.name, meter.unlimited ? "unlimited" : meter.usedPercent]),
  );
  const formattedAmounts = report.amounts.map(({ name, amount, currency }) => `${name} ${amount} ${currency}`.trim());
  return { ...report, used, formattedAmounts, headers: server.requests[0].headers };
}

test("Kimi: omitted zeros, and the higher of two conflicting formats", async (t) => {
  const fiveHours = {
    window: { duration: 300, timeUnit: "TIME_UNIT_MINUTE" },
    detail: { limit: "100", remaining: "100" },
  };
  const countsOnly = await fetchQuota(t, "kimi-coding", {
    ...KIMI_RESPONSE,
    limits: [fiveHours],
    user: { membership: { level: "LEVEL_BASIC" } },
  });
  assert.deepEqual(
    [countsOnly.used, countsOnly.plan, countsOnly.meters[1].resetsAt],
    [{ "5 hours": 0, week: 40 }, "basic", RESET_TIME],
  );
  const usages = { limit_5h: { used_ratio: 0.25 }, limit_7d: { used_ratio: 0 }, limit_month_total: {} };
  const both = await fetchQuota(t, "kimi-coding", {
    usage: { limit: "100", used: "100" },
    limits: [fiveHours],
    usages,
  });
  assert.deepEqual(both.used, { "5 hours": 25, week: 100, month: null });
});

test("MiniMax: usage_count is the remaining count, unless the percentage contradicts it", async (t) => {
  const createRow = (model_name, fields) => ({
    model_name,
    start_time: RESET_TIME_MS - 18e6,
    end_time: RESET_TIME_MS,
    ...Object.fromEntries(Object.entries(fields).map(([name, value]) => [`current_${name}`, value])),
  });
  const model_remains = [
    createRow("left", { interval_total_count: 1500, interval_usage_count: 1440, weekly_total_count: 0 }),
    createRow("used", {
      interval_total_count: 200,
      interval_usage_count: 21,
      interval_remaining_percent: 90,
      weekly_status: 3,
    }),
    createRow("neither", { interval_total_count: 200, interval_usage_count: 20, interval_remaining_percent: 55 }),
    {
      ...createRow("general", {
        interval_total_count: 0,
        interval_remaining_percent: 81,
        weekly_remaining_percent: 80,
      }),
      weekly_boost_permille: 1500,
    },
    createRow("video", {
      interval_status: 3,
      weekly_status: 3,
      interval_total_count: 0,
      interval_remaining_percent: 100,
    }),
  ];
  const { used, meters, notes } = await fetchQuota(t, "minimax", { model_remains, base_resp: { status_code: 0 } });
  assert.deepEqual(used, {
    "left, 5 hours": 4,
    "used, 5 hours": 10.5,
    "used, week": "unlimited",
    "neither, 5 hours": 45,
    "general, 5 hours": 19,
    "general, week": 20,
  });
  assert.deepEqual([meters[0].detail, meters[0].resetsAt, meters[3].detail], ["60 of 1500", RESET_TIME, null]);
  assert.match(meters.at(-1).detail, /120% of a plain week left/);
  assert.deepEqual(notes, ["not in this plan: video"]);

  const routes = { "/minimax/account/query_balance": { json: { available_amount: "12.5" } } };
  assert.deepEqual(
    (await fetchQuota(t, "minimax", {}, { routes, env: { MINIMAX_API_KEY: "sk-api-1" } })).formattedAmounts,
    ["balance 12.5"],
  );
});

test("Xiaomi: a cookie, and a percent that is a fraction", async (t) => {
  const items = [
    { name: "plan_total_token", used: 10_100_000, limit: 200_000_000, percent: 0.0505 },
    { name: "compensation_total_token", used: 0, limit: 0, percent: 0 },
  ];
  const data = { usage: { items }, monthUsage: { items: [{ name: "month_total_token", percent: 0.25 }] } };
  const plan = { code: 0, data: { planCode: "pro", currentPeriodEnd: "2099-01-02 03:04:05" } };
  const report = await fetchQuota(
    t,
    "xiaomi",
    { code: 0, data },
    { routes: { "/xiaomi/api/v1/tokenPlan/detail": { json: plan } } },
  );
  assert.deepEqual(
    [report.used, report.plan, report.meters[0].resetsAt],
    [{ plan: 5.05, month: 25 }, "pro", RESET_TIME],
  );
  assert.deepEqual([report.headers.cookie, report.headers.authorization], [COOKIE, undefined]);
});

test("Xiaomi: a plan's key reads its credits, and the cookie is the fallback", async (t) => {
  const planPath = "/xiaomi/v1/platform/token_plan";
  const json = {
    object: "token_plan",
    plan_code: "pro",
    quota: { total_credits: 200, used_credits: 50, remaining_credits: 150 },
    period: { start_at: "2098-12-02 03:04:05", end_at: "2099-01-02 03:04:05" },
  };
  const consoleResponse = { code: 0, data: { usage: { items: [{ name: "plan_total_token", used: 1, limit: 10 }] } } };
  const server = await startMockServer(t, { [planPath]: { json }, [PATHS.xiaomi]: { json: consoleResponse } });
  const env = { XIAOMI_TOKEN_PLAN_SGP_API_KEY: API_KEY };
  for (const provider of ["xiaomi-token-plan-sgp", "xiaomi", "all"]) {
    const { providers } = JSON.parse((await createCli(t, server, { env })("usage", provider, "--json")).stdout);
    assert.deepEqual(
      providers.map(({ plan, meters: [meter] }) => [plan, meter.usedPercent, meter.resetsAt]),
      [["pro", 25, RESET_TIME]],
    );
  }
  assert.ok(server.requests.every(({ headers }) => headers.authorization === `Bearer ${API_KEY}` && !headers.cookie));

  server.routes[planPath] = { status: 401 };
  const rejected = await createCli(t, server, { env })("usage", "xiaomi-token-plan-sgp");
  assert.match(rejected.stdout, /refused.*XIAOMI_TOKEN_PLAN_SGP_API_KEY/);
  const runWithCookie = createCli(t, server, { env: { ...env, XIAOMI_MIMO_SESSION_COOKIE: COOKIE } });
  const { code, stdout } = await runWithCookie("usage", "xiaomi-token-plan-sgp");
  assert.deepEqual([code, /10% used/.test(stdout)], [0, true], stdout);
});

test("Z.AI: usage is the limit, and one minute of tool calls is a month", async (t) => {
  const nextResetTime = Math.floor(Date.now() / 1000 + 3600) * 1000;
  const limits = [
    { type: "TOKENS_LIMIT", unit: 3, number: 5, percentage: 12, nextResetTime },
    { type: "CREDIT_LIMIT", unit: 6, number: 1, usage: 1000, remaining: 900, nextResetTime: RESET_TIME_MS },
    { type: "TIME_LIMIT", unit: 5, number: 1, usage: 100, currentValue: 7, percentage: 7 },
  ];
  const { used, meters } = await fetchQuota(t, "zai", { code: 200, success: true, data: { limits } });
  assert.deepEqual(used, { "5 hours": 12, week: 10, "tool calls, month": 7 });
  // A reset time beyond the length of the window is omitted.
  assert.deepEqual([Date.parse(meters[0].resetsAt), meters[1].resetsAt], [nextResetTime, null]);
});

test("Codex: a window is named by its length", async (t) => {
  const primary_window = { used_percent: 100, limit_window_seconds: 604_800, reset_at: RESET_TIME_MS / 1000 };
  const rate_limit = { limit_reached: true, primary_window, secondary_window: null };
  const { used, meters, notes, plan, headers } = await fetchQuota(t, "openai-codex", { plan_type: "plus", rate_limit });
  assert.deepEqual(
    [used, meters[0].resetsAt, notes, plan],
    [{ week: 100 }, RESET_TIME, ["the limit is reached"], "plus"],
  );
  assert.equal(headers["chatgpt-account-id"], "acct");
});

test("OpenRouter, DeepSeek and CrofAI report balances", async (t) => {
  const key = { limit: 10, limit_remaining: 7.5, limit_reset: "monthly", usage: 80 };
  assert.deepEqual((await fetchQuota(t, "openrouter", { data: key })).used, { "key limit": 25 });
  const routes = { "/openrouter/api/v1/credits": { json: { data: { total_credits: 100, total_usage: 80 } } } };
  const unlimitedKey = await fetchQuota(t, "openrouter", { data: { limit: null, usage: 80 } }, { routes });
  assert.deepEqual([unlimitedKey.used, unlimitedKey.formattedAmounts], [{}, ["balance 20 USD", "spent in all 80 USD"]]);
  const deepseek = await fetchQuota(t, "deepseek", { balance_infos: [{ currency: "CNY", total_balance: "110.00" }] });
  assert.deepEqual(deepseek.formattedAmounts, ["balance 110 CNY"]);
  const crofai = await fetchQuota(t, "crofai", { credits: 2, requests_plan: 500, usable_requests: 450 });
  assert.deepEqual([crofai.used, crofai.formattedAmounts], [{ "requests, day": 10 }, ["balance 2 USD"]]);
});

test("an unrecognized response is reported as unknown, never 0%", async (t) => {
  const emptyFields = {
    code: 200,
    success: true,
    usage: {},
    model_remains: [{}],
    data: { limits: [{}] },
    rate_limit: { primary_window: {} },
  };
  for (const mockResponse of [
    { json: { code: 0, data: 1 } },
    { json: [] },
    { body: "<h1>Hello</h1>" },
    { json: emptyFields },
  ]) {
    const server = await startMockServer(
      t,
      Object.fromEntries(Object.values(PATHS).map((path) => [path, mockResponse])),
    );
    const { code, stdout } = await createCli(t, server, ALL_CREDENTIALS)("usage", "all");
    assert.deepEqual([code, stdout.match(/quota unknown/g).length, stdout.includes("%")], [1, 8, false], stdout);
  }
});

test("a missing or rejected credential produces a setup hint and is never printed", async (t) => {
  const server = await startMockServer(t);
  const runWithoutKeys = createCli(t, server, {
    files: {
      "agent/auth.json": { "kimi-coding": createOauthEntry(API_KEY, 1), zai: { type: "api_key", key: "!vault" } },
    },
  });
  for (const [provider, expectedHint] of [
    ["deepseek", /no credential: set DEEPSEEK_API_KEY, or use \/login/],
    ["xiaomi-token-plan-ams", /Cookie header.*XIAOMI_MIMO_SESSION_COOKIE/],
    ["codex", /codex login/],
    ["kimi-coding", /login has expired.*\/login/],
    ["zai", /comes from a command.*set ZAI_API_KEY/],
  ])
    assert.match((await runWithoutKeys("usage", provider)).stdout, expectedHint);
  assert.match((await runWithoutKeys("usage", "opnrouter")).stderr, /did you mean openrouter/);
  assert.match((await createCli(t, server)("usage")).stdout, /^No provider with a quota has a credential/);
  assert.match((await createCli(t, server, { env: { ZAI_API_KEY: "“key”" } })("usage")).stdout, /outside ASCII/);
  assert.deepEqual(server.requests, []);

  const runThresh = createCli(t, server, ALL_CREDENTIALS);
  for (const [provider, mockResponse, expectedHint] of [
    [
      "deepseek",
      { status: 401, json: { error: { message: `${API_KEY} is invalid` } } },
      /\[credential\] is invalid.*DEEPSEEK_API_KEY/,
    ],
    [
      "minimax",
      { json: { base_resp: { status_code: 1004, status_msg: "login fail" } } },
      /login fail.*MINIMAX_API_KEY/,
    ],
    ["zai", { json: { code: 401, success: false, msg: "token expired" } }, /token expired.*ZAI_API_KEY/],
    ["xiaomi", { status: 302, headers: { location: "/sso" } }, /expired.*XIAOMI_MIMO_SESSION_COOKIE/],
    ["xiaomi", { json: { code: 401 } }, /expired.*XIAOMI_MIMO_SESSION_COOKIE/],
    ["openai-codex", { status: 401 }, /expired.*codex login/],
  ]) {
    server.routes[PATHS[provider]] = mockResponse;
    assert.match((await runThresh("usage", provider)).stdout, expectedHint);
  }
  assert.deepEqual(server.filterRequests("/sso"), []);
});

test("/usage shows the active provider's bars, /usage all queries all providers concurrently, and the model sees neither", async (t) => {
  const server = await startMockServer(t, { "/coding/v1/usages": { json: KIMI_RESPONSE } });
  // Each handler responds only after the other has received its request.
  const [deepseekRequested, codexRequested] = [Promise.withResolvers(), Promise.withResolvers()];
  const createBarrierHandler = (received, other, json) => () => {
    received.resolve();
    return other.promise.then(() => ({ json }));
  };
  server.routes[PATHS.deepseek] = createBarrierHandler(deepseekRequested, codexRequested, {
    balance_infos: [{ currency: "USD", total_balance: "3" }],
  });
  server.routes[PATHS["openai-codex"]] = createBarrierHandler(codexRequested, deepseekRequested, {
    rate_limit: { primary_window: { used_percent: 5 } },
  });
  const auth = { "kimi-coding": createOauthEntry(API_KEY), "openai-codex": createOauthEntry(createCodexToken("acct")) };
  const sandbox = await createPiSandbox(t, server, {
    script: [{ text: "hi" }],
    files: { "agent/auth.json": JSON.stringify(auth) },
    env: { DEEPSEEK_API_KEY: API_KEY },
    quota: { kimi: { baseUrl: null } },
  });
  const models = JSON.parse(readFileSync(join(sandbox.agentDir, "models.json"), "utf8"));
  models.providers["kimi-coding"] = { baseUrl: `${server.url}/coding/v1` };
  sandbox.write("agent/models.json", JSON.stringify(models));

  const { stdout } = await sandbox.print(["--provider", "kimi-coding", "--model", "kimi-for-coding", "/usage"]);
  assert.match(stdout, /^kimi-coding\n {2}week {2}█{4}░{6} {3}40% used · resets in \d+ d \d+ h \(Jan \d\)\n$/);
  assert.equal(server.requests[0].headers.authorization, `Bearer ${API_KEY}`);

  const session = sandbox.rpc();
  const runCommand = async (command) => findLastNotification(await session.prompt(command));
  assert.match(await runCommand("/usage"), /^No quota is available for fake\. `\/usage all` [a-z ]+\.$/);
  assert.match(
    await runCommand("/usage all"),
    /^kimi-coding\n.*\n\ndeepseek\n {2}balance {2}\$3.00\n\nopenai-codex\n.*5% used$/,
  );
  const statuses = (await session.prompt("/usage deepseek")).filter((event) => event.statusKey === "thresh-usage");
  assert.deepEqual(
    statuses.map((event) => event.statusText),
    ["asking for quota…", undefined],
  );
  await session.prompt("hello");
  assert.doesNotMatch(JSON.stringify(sandbox.requests[0].body), /% used|deepseek/);
});
