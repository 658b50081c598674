// A mock HTTP server on loopback, and CLI and Pi sandboxes that send every request to it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { createSandbox, THRESH_BIN } from "../harness/thresh.mjs";

const SEARCH_BACKENDS = "zai google openai xai anthropic codex brave tavily exa duckduckgo".split(" ");
const QUOTA_PROVIDERS = "kimi minimax xiaomi crofai openrouter zai deepseek codex".split(" ");

/**
 * `routes` maps a path to a response, `{ status, headers, json | events | body }`, or to a handler that takes
 * `(request, response)`. If the handler returns nothing, the server writes no response for it.
 */
export async function startMockServer(t, routes = {}, host = "127.0.0.1") {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const { pathname: path, searchParams: query } = new URL(incoming.url, "http://base");
    const body = await text(incoming);
    const request = { path, query, target: incoming.url, headers: incoming.headers, json: body && JSON.parse(body) };
    requests.push({ ...request, receivedAt: performance.now() });
    const route = routes[path] ?? { status: 404 };
    const mockResponse = typeof route === "function" ? await route(request, response) : route;
    if (!mockResponse) return;
    const events = mockResponse.events
      ?.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
      .join("");
    const type = mockResponse.json ? "application/json" : events ? "text/event-stream" : "text/html";
    response.writeHead(mockResponse.status ?? 200, { "content-type": type, ...mockResponse.headers });
    response.end(mockResponse.json ? JSON.stringify(mockResponse.json) : (events ?? mockResponse.body));
  });
  await once(server.listen(0, host), "listening");
  t.after(() => new Promise((resolve) => server.close(resolve).closeAllConnections()));
  const { port } = server.address();
  const filterRequests = (prefix) => requests.filter(({ path }) => path.startsWith(prefix));
  return { url: `http://${host}:${port}`, port, routes, requests, filterRequests, server };
}

/** Points each backend at `<url>/<name>`. The server is also `HTTPS_PROXY`, so no request can reach a vendor. */
function createConfig({ url }, { web = {}, quota = {}, env = {} }) {
  const createSections = (names, overrides) =>
    Object.fromEntries(names.map((name) => [name, { baseUrl: `${url}/${name}`, ...overrides[name] }]));
  const duckduckgo = { secondsApart: 0, perTenMinutes: 1000, ...web.duckduckgo };
  return {
    thresh: {
      web: {
        claudeBridge: { command: "no-such-claude" },
        ...web,
        ...createSections(SEARCH_BACKENDS, { ...web, duckduckgo }),
      },
      quota: createSections(QUOTA_PROVIDERS, quota),
    },
    env: { HTTPS_PROXY: url, ...env },
  };
}

/**
 * Returns a function that runs `thresh` in a temporary home. `files` are relative to it; `agent/` is the agent
 * directory.
 */
export function createCli(t, server, { settings = {}, files = {}, ...options } = {}) {
  const home = mkdtempSync(join(tmpdir(), "thresh-web-"));
  t.after(() => rmSync(home, { recursive: true, force: true }));
  const { thresh, env } = createConfig(server, options);
  for (const [path, content] of Object.entries({ "agent/settings.json": { thresh, ...settings }, ...files })) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), typeof content === "string" ? content : JSON.stringify(content));
  }
  const runThresh = async (...args) => {
    const child = spawn(THRESH_BIN, args, { env: { HOME: home, PI_CODING_AGENT_DIR: join(home, "agent"), ...env } });
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    return { code, stdout: stdout.trimEnd(), stderr: stderr.trimEnd() };
  };
  return Object.assign(runThresh, { home });
}

export function createPiSandbox(t, server, { script, files, settings, ...options } = {}) {
  const { thresh, env } = createConfig(server, options);
  return createSandbox(t, { script, files, env, settings: { thresh, ...settings } });
}

export const createDuckDuckGoResponse = (...hits) => ({
  body: hits
    .map(
      ([title, url, snippet = ""]) => `<div class="result web-result"><h2><a class="result__a"
        href="//duckduckgo.com/l/?uddg=${encodeURIComponent(url)}&amp;rut=1f">${title}</a></h2>
        <a class="result__snippet">${snippet}</a></div>`,
    )
    .join(""),
});

export const DUCKDUCKGO_ROUTES = {
  "/duckduckgo/html/": createDuckDuckGoResponse(["Duck", "https://duck.test/", "Quack"]),
};

/** Creates a ChatGPT access token whose JWT claims contain `accountId`. */
export const createCodexToken = (accountId) => {
  const claims = JSON.stringify({ "https://api.openai.com/auth": { chatgpt_account_id: accountId } });
  return `head.${Buffer.from(claims).toString("base64url")}.signature`;
};

/** Creates an OAuth entry for Pi's auth.json. */
export const createOauthEntry = (access, expires = Date.now() + 86_400_000) => ({
  type: "oauth",
  access,
  refresh: "r",
  expires,
});

/** Returns the output of a slash command: the last non-warning notification in `events`. */
export const findLastNotification = (events) =>
  events.findLast((event) => event.method === "notify" && event.notifyType !== "warning").message;
